//! Where instructions came from, by `OpLine` or by `NonSemantic.Shader.DebugInfo.100`.

use std::collections::HashMap;

use spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op};

use crate::declaration::Declarations;
use crate::{Id, Instruction, Location, Module, SourceLine};

/// The most files in which a global variable's declaration is looked for.
const MAX_SEARCHED_FILES: usize = 256;
/// Inlined calls are linked by ids, which a bad module can tie in a ring.
pub(crate) const MAX_INLINING: usize = 64;

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    /// The text, where the module carries it.
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Line {
    /// An index into [`Module::source_files`].
    pub file: u32,
    pub number: u32,
}

#[derive(Default)]
pub(crate) struct Sources {
    files: Vec<SourceFile>,
    /// Each instruction's line in the source.
    lines: Vec<Option<Line>>,
    /// The `DebugInlinedAt` of each instruction that a compiler has inlined, with its own scope.
    inlined: HashMap<u32, Inlined>,
    /// Each instruction's line in file 0, for a module that was read from text.
    listing: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Inlined {
    pub scope: Id,
    pub at: Id,
}

impl Sources {
    pub fn of_listing(name: &str, text: &str, listing: Vec<u32>) -> Self {
        Self { files: vec![SourceFile { name: name.into(), text: Some(text.into()) }], listing, ..Self::default() }
    }
}

impl Module {
    pub fn source_files(&self) -> &[SourceFile] {
        &self.sources.files
    }

    /// The text that it was read from, if it was.
    pub fn listing(&self) -> Option<&str> {
        self.sources.files.first().filter(|_| !self.sources.listing.is_empty())?.text.as_deref()
    }

    /// The source line of an instruction. A variable's line is that of its declaration.
    pub fn line(&self, instruction: u32) -> Option<Line> {
        *self.sources.lines.get(instruction as usize)?
    }

    pub fn has_inlined_calls(&self) -> bool {
        !self.sources.inlined.is_empty()
    }

    pub(crate) fn inlined(&self, instruction: u32) -> Option<Inlined> {
        self.sources.inlined.get(&instruction).copied()
    }

    /// An instruction's line in its source or, failing that, in the text that the module was read from.
    pub fn position(&self, instruction: u32) -> Option<Line> {
        let listed = || self.sources.listing.get(instruction as usize).map(|&number| Line { file: 0, number });
        self.line(instruction).or_else(listed)
    }

    /// An instruction's [position](Self::position), in words.
    pub fn locate(&self, index: u32) -> Location {
        let source = self.position(index).map(|Line { file, number }| {
            let file = &self.sources.files[file as usize];
            let text = file.text.as_ref().and_then(|text| text.lines().nth(number.checked_sub(1)? as usize));
            SourceLine { file: file.name.clone(), number, text: text.map(String::from) }
        });
        Location { module: self.name.clone(), index, instruction: self.instruction(index).to_string(), source }
    }

    pub(crate) fn read_sources(&mut self) {
        let files = std::mem::take(&mut self.sources.files);
        let mut reader =
            Reader { module: self, files, known: HashMap::new(), continued: None, current: None, inlined: None };
        let (mut lines, mut inlined) = (Vec::new(), HashMap::new());
        for it in self.instructions() {
            lines.push(reader.step(it));
            inlined.extend(reader.inlined.map(|place| (it.index, place)));
        }
        for text in reader.files.iter_mut().filter_map(|file| file.text.as_mut()) {
            // For SPIR-V 1.0, glslang puts its options above the source and restarts the count below them.
            if text.starts_with("// OpModuleProcessed")
                && let Some((_, source)) = text.split_once("#line 1\n")
            {
                *text = source.into();
            }
        }
        let texts = reader.files.iter().map(|file| file.text.as_deref().unwrap_or_default());
        let declared: Vec<_> = texts.map(Declarations::of).collect();
        for (variable, line) in self.instructions().filter_map(|it| reader.declaration(it, &declared)) {
            lines[variable as usize] = Some(line);
        }
        (self.sources.files, self.sources.lines, self.sources.inlined) = (reader.files, lines, inlined);
    }
}

impl<'m> Instruction<'m> {
    /// The operation and operands, if this is a `NonSemantic.Shader.DebugInfo.100` instruction.
    pub fn debug_info(&self) -> Option<(Debug, &'m [u32])> {
        let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, [set, op, operands @ ..]) = (self.op, self.operands) else {
            return None;
        };
        self.module.instruction_set(Id(*set)).filter(|name| name.starts_with("NonSemantic.Shader.DebugInfo."))?;
        Some((Debug::from_u32(*op)?, operands))
    }
}

struct Reader<'m> {
    module: &'m Module,
    files: Vec<SourceFile>,
    /// The file that an `OpString` or a `DebugSource` names.
    known: HashMap<u32, u32>,
    /// The file that a continuation adds to.
    continued: Option<u32>,
    current: Option<Line>,
    inlined: Option<Inlined>,
}

impl Reader<'_> {
    /// Follows one instruction, and returns its line.
    fn step(&mut self, it: Instruction) -> Option<Line> {
        let module = self.module;
        match (it.op, it.operands, it.debug_info()) {
            (Op::Source, &[_, _, name, ..], _) => self.start(name, (it.operands.len() > 3).then(|| it.string(3).0)),
            (Op::SourceContinued, ..) => self.extend(&it.string(0).0),
            (Op::Line, &[name, number, ..], _) => self.current = self.file(name).map(|file| Line { file, number }),
            (.., Some((Debug::DebugSource, &[name, ref text @ ..]))) => {
                self.start(name, text.first().and_then(|&text| module.string(Id(text))));
                self.known.extend(self.continued.map(|file| (it.result.0, file)));
            }
            (.., Some((Debug::DebugSourceContinued, &[text]))) => self.extend(&module.string(Id(text))?),
            (.., Some((Debug::DebugLine, &[source, number, ..]))) => self.current = self.debug_line(source, number),
            (.., Some((Debug::DebugInlinedAt, _))) => return self.call_line(it.result),
            (.., Some((Debug::DebugScope, &[scope, at]))) => self.enter(Some(Inlined { scope: Id(scope), at: Id(at) })),
            (.., Some((Debug::DebugScope | Debug::DebugNoScope, _))) => self.enter(None),
            (Op::FunctionEnd, ..) => (self.current, self.inlined) = (None, None),
            // By the letter a line ends with its block, but compilers leave it out when the next block shares it.
            (Op::NoLine, ..) | (.., Some((Debug::DebugNoLine, _))) => self.current = None,
            _ => {}
        }
        self.current
    }

    /// Slang gives no line where inlined code starts or ends, so it is that of the function or of the call.
    fn enter(&mut self, new: Option<Inlined>) {
        let (old, at) = (std::mem::replace(&mut self.inlined, new).map(|it| it.at), new.map(|it| it.at));
        if old != at {
            let mut calls = std::iter::successors(old, |&call| self.outer_call(call)).take(MAX_INLINING);
            self.current = match calls.find(|&call| self.outer_call(call) == at) {
                Some(call) => self.call_line(call),
                None => new.and_then(|it| self.scope_line(it.scope, None)),
            };
        }
    }

    fn outer_call(&self, call: Id) -> Option<Id> {
        self.module.definition(call)?.debug_info()?.1.get(2).copied().map(Id)
    }

    fn call_line(&self, call: Id) -> Option<Line> {
        let &[number, scope, ..] = self.module.definition(call)?.debug_info()?.1 else { return None };
        self.scope_line(Id(scope), Some(number))
    }

    /// A line in the file of a scope: by default its first.
    fn scope_line(&self, scope: Id, number: Option<u32>) -> Option<Line> {
        match self.module.definition(scope)?.debug_info()? {
            (Debug::DebugFunction, &[_, _, source, first, ..]) | (Debug::DebugLexicalBlock, &[source, first, ..]) => {
                self.debug_line(source, number.unwrap_or(first))
            }
            _ => None,
        }
    }

    /// The index of the variable or parameter whose declaration `it` describes, and the line of that.
    fn declaration(&self, it: Instruction, declared: &[Declarations]) -> Option<(u32, Line)> {
        let (variable, name, source, number) = match it.debug_info()? {
            (Debug::DebugGlobalVariable, &[name, _, source, number, _, _, _, variable, ..]) => {
                (variable, name, source, number)
            }
            (Debug::DebugDeclare, &[local, variable, ..]) => match self.module.definition(Id(local))?.debug_info()? {
                (Debug::DebugLocalVariable, &[name, _, source, number, ..]) => (variable, name, source, number),
                _ => return None,
            },
            _ => return None,
        };
        let variable = self.module.definition(Id(variable))?;
        let variable = Some(variable).filter(|found| matches!(found.op, Op::Variable | Op::FunctionParameter))?;
        let (name, given) = (self.module.string(Id(name))?, self.debug_line(source, number)?);
        let in_text = if it.debug_info()?.0 == Debug::DebugDeclare {
            declared[given.file as usize].local(&name, given.number).map(|number| Line { number, ..given })
        } else {
            let mut files = std::iter::once(given.file).chain(0..declared.len().min(MAX_SEARCHED_FILES) as u32);
            files.find_map(|file| Some(Line { file, number: declared[file as usize].global(&name)? }))
        };
        Some((variable.index, in_text.unwrap_or(given)))
    }

    fn debug_line(&self, source: u32, number: u32) -> Option<Line> {
        let number = self.module.constant(Id(number)).filter(|&number| number > 0)? as u32;
        Some(Line { file: *self.known.get(&source)?, number })
    }

    fn file(&mut self, name: u32) -> Option<u32> {
        if !self.known.contains_key(&name) {
            self.files.push(SourceFile { name: self.module.string(Id(name))?, text: None });
            self.known.insert(name, self.files.len() as u32 - 1);
        }
        self.known.get(&name).copied()
    }

    fn start(&mut self, name: u32, text: Option<String>) {
        self.continued = self.file(name);
        if let (Some(file), Some(text)) = (self.continued, text.filter(|text| !text.is_empty())) {
            self.files[file as usize].text = Some(text);
        }
    }

    fn extend(&mut self, more: &str) {
        let text = self.continued.and_then(|file| self.files[file as usize].text.as_mut());
        if let Some(text) = text.filter(|text| text.len() < 4 * Module::MAX_WORDS) {
            text.push_str(more);
        }
    }
}
