//! What a debugger needs beside lines: statements, the names of functions and variables, and lexical scopes.

use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use crate::module::source::{Inlined, MAX_INLINING};
use crate::{Id, Instruction, Module};

/// Scopes are linked by ids, which a bad module can tie in a ring.
const MAX_SCOPE_DEPTH: usize = 256;

/// A variable of the source, and what stands for it from here on.
pub struct Declaration {
    /// The `DebugLocalVariable`.
    pub variable: Id,
    pub name: String,
    pub scope: Id,
    /// A pointer to it, or its value.
    pub holder: Id,
}

/// A call that a compiler has replaced by the function's code.
#[derive(Clone, Debug, PartialEq)]
pub struct InlinedCall {
    /// The index of the `DebugInlinedAt`, whose line is that of the call.
    pub instruction: u32,
    /// The caller's.
    pub scope: Id,
    pub function: String,
}

impl Instruction<'_> {
    /// The inlined calls that this stands in, outermost first.
    pub fn inlined_calls(&self) -> Vec<InlinedCall> {
        let (module, mut calls) = (self.module, Vec::new());
        let mut inner = module.inlined(self.index);
        while let Some(Inlined { scope, at }) = inner.filter(|_| calls.len() < MAX_INLINING)
            && let Some(call) = module.definition(at)
            && let Some((Debug::DebugInlinedAt, &[_, caller, ref outer @ ..])) = call.debug_info()
        {
            let function = module.scopes_from(scope).find_map(|it| module.debug_function_name(it)).unwrap_or_default();
            calls.insert(0, InlinedCall { instruction: call.index, scope: Id(caller), function });
            inner = outer.first().map(|&at| Inlined { scope: Id(caller), at: Id(at) });
        }
        calls
    }

    /// Whether this does something that its line can be said to do.
    pub fn is_statement(&self) -> bool {
        match self.op {
            Op::Nop | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge | Op::Unreachable => false,
            Op::Label | Op::Variable | Op::Phi | Op::Undef => false,
            // A `break` has a line of its own. The jump that closes an `if` only inherits one.
            Op::Branch => {
                let previous = self.module.instruction(self.index - 1);
                previous.op == Op::Line || matches!(previous.debug_info(), Some((Debug::DebugLine, _)))
            }
            _ => self.debug_info().is_none(),
        }
    }

    /// What a `DebugDeclare`, or a `DebugValue` of a whole variable, says.
    pub fn declaration(&self) -> Option<Declaration> {
        let (Debug::DebugDeclare | Debug::DebugValue, &[variable, holder, _]) = self.debug_info()? else { return None };
        let (Debug::DebugLocalVariable, &[name, _, _, _, _, scope, ..]) = self.module.debug_operands(Id(variable))?
        else {
            return None;
        };
        let name = self.module.string(Id(name))?;
        Some(Declaration { variable: Id(variable), name, scope: Id(scope), holder: Id(holder) })
    }

    /// The scope that a `DebugScope` opens, or the caller's where inlined code ends.
    pub fn opened_scope(&self) -> Option<Id> {
        match self.debug_info()? {
            (Debug::DebugScope, &[scope, ..]) => Some(Id(scope)),
            (Debug::DebugNoScope, _) => Some(self.module.instruction(self.index - 1).inlined_calls().first()?.scope),
            _ => None,
        }
    }
}

impl Module {
    fn debug_operands(&self, id: Id) -> Option<(Debug, &[u32])> {
        self.definition(id)?.debug_info()
    }

    /// Whether the module says which of its variables are the source's.
    pub fn declares_variables(&self) -> bool {
        self.globals().any(|it| matches!(it.debug_info(), Some((Debug::DebugLocalVariable, _))))
    }

    /// A function's name, without the parameter types that glslang appends.
    pub fn function_name(&self, function: Id) -> String {
        let entry = || self.entry_points().iter().find(|entry| entry.function == function).map(|entry| &*entry.name);
        let name = self.name_of(function).and_then(|name| name.split('(').next()).filter(|name| !name.is_empty());
        name.or_else(entry).map_or_else(|| function.to_string(), String::from)
    }

    /// The name that a `DebugFunction` gives. The function may have been inlined.
    pub fn debug_function_name(&self, id: Id) -> Option<String> {
        if let (Debug::DebugFunction, &[name, ..]) = self.debug_operands(id)? { self.string(Id(name)) } else { None }
    }

    /// Whether a scope is a whole file, as that of a global variable's initialiser is.
    pub fn is_global_scope(&self, scope: Id) -> bool {
        matches!(self.debug_operands(scope), Some((Debug::DebugCompilationUnit, _)))
    }

    /// A lexical scope and those around it, innermost first.
    pub fn scopes_from(&self, scope: Id) -> impl Iterator<Item = Id> {
        let parent = |&scope: &Id| match self.debug_operands(scope)? {
            (Debug::DebugLexicalBlock, &[_, _, _, parent, ..])
            | (Debug::DebugLexicalBlockDiscriminator, &[_, _, parent]) => Some(Id(parent)),
            _ => None,
        };
        std::iter::successors(Some(scope), parent).take(MAX_SCOPE_DEPTH)
    }
}
