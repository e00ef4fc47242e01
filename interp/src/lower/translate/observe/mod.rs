//! The probes that translation adds for coverage and for recording. They read values and change none.

mod built_ins;
mod variables;

use spirv::Op;
use spvray_module::{Id, InlinedCall, Instruction, Line, Result};

use super::Translator;
use super::values::Val;
use crate::code::ir::{Effect, Value};
use crate::code::probe::{Mark, Probe, VariableKind};
use crate::lower::context::Purpose;
use crate::lower::probed::{branch_cases, sent_variable, starts_stretch};

/// What the probes of one shader share while it is translated.
#[derive(Default)]
pub struct Observations {
    /// Whether debug information names the variables, so that `OpName` need not.
    declared: bool,
    /// Whether the compiler has inlined any call.
    has_inlined: bool,
    /// The functions being inlined, outermost first.
    functions: Vec<Position>,
}

/// How far a function has come.
#[derive(Clone, Copy, Default)]
struct Position {
    /// The line of the block's last probe.
    line: Option<Line>,
    scope: Option<Id>,
    /// The innermost inlined call that the block has last told of, or `None` if it has not.
    call: Option<Option<u32>>,
}

impl<'a> Translator<'a> {
    /// Called before each instruction of a function, annotations and debug information included.
    pub(super) fn observe_before(&mut self, it: Instruction<'a>) -> Result<()> {
        match self.lowering.purpose {
            Purpose::Cover => self.cover(it),
            Purpose::Record => self.record_before(it),
            Purpose::Run | Purpose::Vary => {}
        }
        self.within_limits()
    }

    /// Called after each global variable, and after each instruction that does something and is no terminator.
    pub(super) fn observe_after(&mut self, it: Instruction<'a>) -> Result<()> {
        if self.lowering.purpose == Purpose::Record {
            self.record_after(it);
        }
        self.within_limits()
    }

    fn probe(&self, probe: Probe, operands: &[Value]) {
        self.b.effect(Effect::Observe(probe.into()), operands, 0);
    }

    fn cover(&self, it: Instruction) {
        if starts_stretch(it) {
            self.probe(Probe::Reach(it.index), &[]);
        }
        if let Some(cases) = branch_cases(it)
            && let Ok(Val::Data(selector)) = it.id(0).and_then(|id| self.val(id))
        {
            self.probe(Probe::Branch { instruction: it.index, cases }, &selector.words);
        }
    }

    fn position(&mut self) -> &mut Position {
        let depth = self.scopes.len().max(1);
        self.observations.functions.resize(depth, Position::default());
        &mut self.observations.functions[depth - 1]
    }

    fn mark(&mut self, it: Instruction) -> Mark {
        Mark { instruction: it.index, line: self.module.line(it.index), scope: self.position().scope }
    }

    fn record_before(&mut self, it: Instruction<'a>) {
        if self.module.instruction(it.index - 1).op == Op::Label {
            self.begin_block(it);
        }
        if let Some(scope) = it.opened_scope() {
            self.position().scope = Some(scope);
        }
        if self.observations.has_inlined && (it.is_statement() || it.declaration().is_some()) {
            self.follow_inlining(it);
        }
        if let Some(declaration) = it.declaration() {
            self.declare(declaration);
        }
        let mark = self.mark(it);
        let initialises = mark.scope.is_some_and(|scope| self.module.is_global_scope(scope));
        if it.is_statement() && !initialises && (mark.line.is_none() || mark.line != self.position().line) {
            self.position().line = mark.line;
            self.probe(Probe::Line(mark), &[]);
        }
        if let Some(cells) = sent_variable(it).and_then(|id| self.cells_of(id)) {
            self.probe(Probe::Lend(cells), &[]);
        }
    }

    fn follow_inlining(&mut self, it: Instruction) {
        let calls = it.inlined_calls();
        let innermost = Some(calls.last().map(|call| call.instruction));
        if std::mem::replace(&mut self.position().call, innermost) != innermost {
            self.position().line = None;
            let mark = |InlinedCall { instruction, scope, function }| {
                (Mark { instruction, line: self.module.line(instruction), scope: Some(scope) }, function.into())
            };
            self.probe(Probe::Inlined(calls.into_iter().map(mark).collect()), &[]);
        }
    }

    fn begin_block(&mut self, first: Instruction) {
        *self.position() = Position { scope: self.position().scope, ..Position::default() };
        let Some(&(id, _)) = self.scopes.last() else { return };
        let Some(function) = self.module.function(id).filter(|it| it.blocks[0].instructions.start == first.index)
        else {
            return;
        };
        if self.scopes.len() == 1 {
            self.observations.declared = self.module.declares_variables();
            self.observations.has_inlined = self.module.has_inlined_calls();
            self.show_constants();
            self.show_built_ins();
        }
        *self.position() = Position::default();
        self.probe(Probe::Enter(self.module.function_name(id).into()), &[]);
        if !self.observations.declared {
            function.parameters.iter().for_each(|&parameter| self.show_id(parameter, VariableKind::Argument));
        }
    }

    fn record_after(&mut self, it: Instruction<'a>) {
        if self.scopes.is_empty() {
            return self.show_global(it);
        }
        let written = match it.op {
            Op::Variable => vec![it.result],
            Op::Store | Op::CopyMemory => Vec::from_iter(it.id(0).ok()),
            // `Modf` and `Frexp` write through their last operand.
            Op::ExtInst => Vec::from_iter(it.operands.last().map(|&id| Id(id))),
            _ if format!("{:?}", it.op).starts_with("HitObject") && it.result == Id(0) => it.leading_ids(),
            _ => Vec::from_iter(sent_variable(it)),
        };
        written.into_iter().for_each(|pointer| self.show_contents(pointer));
        self.refresh_built_ins(it);
        let wanted = self.module.line(it.index).is_none() || it.op == Op::Variable || self.name(it.result).is_some();
        if !self.observations.declared && wanted && it.result != Id(0) {
            self.show_id(it.result, VariableKind::Local);
        }
        let from_function = it.op == Op::FunctionCall;
        if from_function || it.op == Op::ReportIntersectionKHR || sent_variable(it).is_some() {
            let (shape, words) = match self.val(it.result) {
                Ok(Val::Data(data)) if !data.words.is_empty() => (Some(data.shape), data.words),
                _ => (None, [].into()),
            };
            let mark = self.mark(it);
            self.probe(Probe::Return { mark, from_function, shape }, &words);
        }
    }
}
