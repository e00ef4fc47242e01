//! Functions, which are inlined, and their blocks.
//!
//! A phi becomes a variable that each predecessor sets before it branches and the phi's block reads at once. That needs
//! no split edges: a lane that goes elsewhere sets the variable again before it can arrive.

use std::collections::HashMap;

use spirv::{ExecutionModel, MemorySemantics, Op, Scope};
use spvray_module::{Block, Id, Result};

use super::Translator;
use super::values::{As, Val};
use crate::code::finding_kind::Checks;
use crate::code::ir::{Effect, Kind, Label, Rule, Vars};
use crate::code::origin::Cause;
use crate::lower::order;

const MAX_CALL_DEPTH: usize = 64;

/// One function, while it is being inlined.
struct Inlined<'a> {
    blocks: HashMap<Id, &'a Block>,
    /// The blocks that some translated branch goes to.
    labels: HashMap<Id, Label>,
    phis: HashMap<Id, Vars>,
    result: Option<Vars>,
    after: Label,
}

impl<'a> Translator<'a> {
    pub(super) fn call(&mut self) -> Result<()> {
        let (it, site, caller) = (self.it, self.b.site(), self.caller);
        let arguments = it.rest(1).iter().map(|&id| self.val(Id(id))).collect::<Result<_>>()?;
        let result = self.b.vars(self.result_shape()?.size / 4);
        self.caller = Some(site);
        self.inline(it.id(0)?, arguments, Some(result))?;
        (self.it, self.caller) = (it, caller);
        self.b.resume(site);
        self.define_words(self.b.get_all(result))
    }

    pub(super) fn inline(&mut self, id: Id, arguments: Vec<Val>, result: Option<Vars>) -> Result<()> {
        let function = self.module.function(id).filter(|function| !function.blocks.is_empty());
        let function = function.ok_or_else(|| self.it.invalid(format!("{id} is not a function with a body")))?;
        if arguments.len() != function.parameters.len() {
            return Err(self.it.invalid(format!("the function takes {} arguments", function.parameters.len())));
        }
        if self.scopes.iter().any(|(open, _)| *open == id) {
            return Err(self.it.invalid("the function calls itself, which Vulkan forbids"));
        }
        if self.scopes.len() == MAX_CALL_DEPTH {
            return Err(self.it.unsupported(format!("a chain of over {MAX_CALL_DEPTH} calls")));
        }
        self.work += function.blocks.iter().map(|block| block.instructions.len()).sum::<usize>();
        self.scopes.push((id, function.parameters.iter().copied().zip(arguments).collect()));
        let queries_before = self.query_count;
        let (start, after) = (self.b.label(), self.b.label());
        let mut inlined = Inlined {
            blocks: function.blocks.iter().map(|block| (block.label, block)).collect(),
            labels: HashMap::from([(function.blocks[0].label, start)]),
            phis: HashMap::new(),
            result,
            after,
        };
        self.b.mark(Kind::Jump(start));
        for block in order::structured(self.module, function) {
            if let Some(&label) = inlined.labels.get(&block.label) {
                self.b.mark(Kind::Label(label));
                self.block(block, &mut inlined)?;
            }
        }
        self.b.mark(Kind::Label(after));
        self.query_count = queries_before;
        self.scopes.pop();
        Ok(())
    }

    fn block(&mut self, block: &Block, function: &mut Inlined<'a>) -> Result<()> {
        for index in block.instructions.clone() {
            let it = self.module.instruction(index);
            self.observe_before(it)?;
            let annotation = matches!(it.op, Op::Nop | Op::Line | Op::NoLine | Op::SelectionMerge | Op::LoopMerge);
            if annotation || it.debug_info().is_some() {
                continue;
            }
            self.enter(it)?;
            match it.op {
                _ if index + 1 == block.instructions.end => return self.terminator(block.label, function),
                Op::Phi => {
                    let vars =
                        function.phis.get(&it.result).ok_or_else(|| it.invalid("no branch leads to this phi"))?;
                    self.define_words(self.b.get_all(*vars))?;
                }
                _ => self.instruction()?,
            }
            self.observe_after(it)?;
        }
        Ok(())
    }

    fn terminator(&mut self, from: Id, function: &mut Inlined<'a>) -> Result<()> {
        let (it, b) = (self.it, self.b);
        let mut entered = HashMap::new();
        let mut labels = Vec::new();
        for to in order::targets(it) {
            let label = match entered.get(&to) {
                Some(&label) => label,
                None => self.edge(from, to, function)?,
            };
            entered.insert(to, label);
            labels.push(label);
        }
        match it.op {
            Op::Branch => b.mark(Kind::Jump(labels[0])),
            Op::BranchConditional => {
                _ = b.emit(Kind::Branch([labels[0], labels[1]]), &[self.num(0, As::Bool)?.word()], 0)
            }
            Op::Switch => self.switch(labels[0], &labels[1..])?,
            Op::Return | Op::ReturnValue => {
                let words = if it.op == Op::ReturnValue { self.data(0)?.words } else { [].into() };
                if let Some(result) = function.result {
                    if words.len() != result.len as usize {
                        return Err(it.invalid("this does not return what the call expects"));
                    }
                    b.set_all(result, &words);
                }
                b.mark(Kind::Jump(function.after));
            }
            Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => self.end_any_hit()?,
            Op::Kill | Op::TerminateInvocation => b.mark(Kind::Exit),
            Op::Unreachable => {
                self.forbid(Rule::Unreachable);
                b.mark(Kind::Exit);
            }
            op => return Err(it.unsupported(format!("Op{op:?}"))),
        }
        Ok(())
    }

    /// Sets the phis of `to` for the edge from `from`, and returns its label.
    fn edge(&mut self, from: Id, to: Id, function: &mut Inlined<'a>) -> Result<Label> {
        let module = self.module;
        let block =
            function.blocks.get(&to).ok_or_else(|| self.it.invalid(format!("{to} is not a block of this function")))?;
        self.work += block.instructions.len() / 8;
        for phi in block.instructions.clone().map(|index| module.instruction(index)).filter(|it| it.op == Op::Phi) {
            let count = self.value_shape(phi.result_type)?.size / 4;
            self.work += phi.operands.len();
            let words = match phi.operands.chunks_exact(2).find(|pair| Id(pair[1]) == from) {
                Some(pair) => self.data_of(Id(pair[0]))?.words,
                None => vec![self.undefined(Cause::Poison("a phi with no value for this edge")); count as usize].into(),
            };
            if words.len() != count as usize {
                return Err(phi.invalid(format!("the value from {from} has another type")));
            }
            self.b.set_all(*function.phis.entry(phi.result).or_insert_with(|| self.b.vars(count)), &words);
            self.within_limits()?;
        }
        Ok(*function.labels.entry(to).or_insert_with(|| self.b.label()))
    }

    fn switch(&mut self, default: Label, labels: &[Label]) -> Result<()> {
        let mut selector = self.num(0, As::Unsigned)?;
        let mut literals: Vec<_> = order::cases(self.it).map(|(literal, _)| literal).collect();
        if selector.ty.bits() == 64 {
            // Switch on the number of the case instead.
            let mut number = self.uint(u32::MAX);
            for (literal, index) in literals.iter_mut().zip(0..) {
                number = selector.equals(selector.with_bits(*literal)).pick(self.uint(index), number);
                *literal = index.into();
            }
            selector = number;
        }
        let cases = literals.into_iter().map(|literal| literal as u32).zip(labels.iter().copied()).collect();
        self.b.emit(Kind::Switch { cases, default }, &[selector.word()], 0);
        Ok(())
    }

    pub(super) fn barrier(&mut self) -> Result<()> {
        let semantics = MemorySemantics::from_bits_truncate(self.constant(self.it.operands.len() - 1)?);
        // A control barrier orders workgroup memory by itself, with no help from atomics.
        let mut fenced = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        fenced.set(MemorySemantics::WORKGROUP_MEMORY, self.it.op == Op::MemoryBarrier);
        if semantics.intersects(fenced) {
            self.fence(false);
        }
        if self.it.op == Op::ControlBarrier {
            self.signature.cooperates = true;
            if self.constant(0)? == Scope::Subgroup as u32 {
                // A subgroup's lanes are already in step.
                self.fence(true);
            } else {
                self.require_stage(&[ExecutionModel::GLCompute])?;
                let next = self.b.label();
                self.b.mark(Kind::Barrier(next));
                self.b.mark(Kind::Label(next));
            }
        }
        Ok(())
    }

    pub(super) fn fence(&self, whole_subgroup: bool) {
        if self.lowering.checks == Checks::All {
            self.b.effect(Effect::Fence { whole_subgroup }, &[], 0);
        }
    }
}
