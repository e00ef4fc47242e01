//! Words to a [`Module`]: splits the instructions, and indexes what they declare.

use std::collections::HashMap;

use rspirv::grammar::{OperandKind, OperandQuantifier, reflect};
use spirv::{Capability, ExecutionModel, Op};

use crate::module::instruction::grammar;
use crate::module::source::Sources;
use crate::module::{Span, types};
use crate::{Block, EntryPoint, Error, Function, Id, Module, Result};

const HEADER_WORDS: usize = 5;
/// `RayTracingOpacityMicromapExecutionModeKHR`, which is newer than the grammar. It asks only that micromaps count.
const MICROMAP_MODE: u32 = 6032;

impl Module {
    pub(crate) fn decode(name: &str, words: Vec<u32>, sources: Sources) -> Result<Self> {
        let spans = split(&words).map_err(|cause| Error::Malformed { module: name.into(), cause })?;
        let mut module = Module { name: name.into(), words, spans, sources, ..Module::default() };
        module.index_definitions()?;
        for index in 0..module.spans.len() as u32 {
            module.declare(index)?;
        }
        module.read_sources();
        module.types = types::read(&module)?;
        (module.globals, module.functions) = module.read_functions()?;
        for entry in &module.entry_points {
            if module.function(entry.function).is_none() {
                let cause = format!("the module has no function {}; it may have been cut short", entry.function);
                return Err(module.instruction(entry.instruction).invalid(cause));
            }
        }
        Ok(module)
    }

    fn index_definitions(&mut self) -> Result<()> {
        for (span, index) in self.spans.iter().zip(0..) {
            if span.result != Id(0) && self.definitions.insert(span.result, index).is_some() {
                return Err(self.instruction(index).invalid(format!("{} is defined twice", span.result)));
            }
        }
        Ok(())
    }

    /// Takes note of one instruction of the module's preamble.
    fn declare(&mut self, index: u32) -> Result<()> {
        let it = self.instruction(index);
        let words = self.spans[index as usize].operands.clone();
        match it.op {
            Op::Capability if it.operands == [MICROMAP_MODE] => {}
            Op::Capability => {
                let capability = it.enumerant(0, Capability::from_u32)?;
                self.capabilities.push(capability);
            }
            Op::Extension => {
                let (extension, _) = it.string(0);
                self.extensions.push(extension);
            }
            Op::ExtInstImport => {
                let (id, (name, _)) = (it.result, it.string(0));
                self.instruction_sets.insert(id, name);
            }
            Op::EntryPoint => {
                let (model, function) = (it.enumerant(0, ExecutionModel::from_u32)?, it.id(1)?);
                let (name, after) = it.string(2);
                let listed = it.rest(after).iter().copied().map(Id).collect();
                self.entry_points.push(EntryPoint { name, model, function, listed, instruction: index });
            }
            Op::Name | Op::MemberName => {
                let member = (it.op == Op::MemberName).then_some(it.word(1)?);
                let (target, (name, _)) = ((it.id(0)?, member), it.string(1 + usize::from(member.is_some())));
                if !name.is_empty() {
                    self.names.insert(target, name);
                }
            }
            Op::Decorate | Op::DecorateId | Op::MemberDecorate => {
                let member = (it.op == Op::MemberDecorate).then_some(it.word(1)?);
                let position = 1 + usize::from(member.is_some());
                let (target, kind) = ((it.id(0)?, member), it.word(position)?);
                self.decorations.entry(target).or_default().push((kind, words.start + position + 1..words.end));
            }
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group = self.decorations.get(&(it.id(0)?, None)).map_or(&[][..], Vec::as_slice);
                // There are fewer kinds of decoration than this; the cap keeps repeats from multiplying.
                let group: Vec<_> = group.iter().take(256).cloned().collect();
                let step = if it.op == Op::GroupDecorate { 1 } else { 2 };
                let targets: Vec<_> = it.rest(1).chunks_exact(step).map(|t| (Id(t[0]), t.get(1).copied())).collect();
                for target in targets {
                    self.decorations.entry(target).or_default().extend(group.iter().cloned());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Sorts the instructions into those outside functions and the blocks of each function.
    fn read_functions(&self) -> Result<(Vec<u32>, HashMap<Id, Function>)> {
        let (mut globals, mut functions) = (Vec::new(), HashMap::new());
        let mut open: Option<Function> = None;
        let mut in_block = false;
        for it in self.instructions() {
            let Some(function) = &mut open else {
                match it.op {
                    Op::Function => open = Some(Function { instruction: it.index, ..Function::default() }),
                    _ => globals.push(it.index),
                }
                continue;
            };
            match (it.op, function.blocks.last_mut()) {
                (Op::Label | Op::Function | Op::FunctionEnd, _) if in_block => {
                    return Err(it.invalid("the block before this instruction has no terminator"));
                }
                (op, Some(block)) if in_block => {
                    block.instructions.end = it.index + 1;
                    in_block = !reflect::is_block_terminator(op);
                }
                (Op::FunctionParameter, None) => function.parameters.push(it.result),
                (Op::Label, _) => {
                    function.blocks.push(Block { label: it.result, instructions: it.index + 1..it.index + 1 });
                    in_block = true;
                }
                (Op::FunctionEnd, _) => {
                    functions.insert(self.instruction(function.instruction).result, std::mem::take(function));
                    open = None;
                }
                (Op::Line | Op::NoLine | Op::Nop | Op::ExtInst, _) => {}
                _ => return Err(it.invalid("this instruction stands outside any block")),
            }
        }
        match open {
            Some(function) => Err(self.instruction(function.instruction).invalid("the module ends in this function")),
            None => Ok((globals, functions)),
        }
    }
}

fn split(words: &[u32]) -> std::result::Result<Vec<Span>, String> {
    if words.len() < HEADER_WORDS {
        return Err("the module ends inside its header".into());
    }
    if words.len() > Module::MAX_WORDS {
        return Err(format!("the module is over the limit of {} MiB", Module::MAX_WORDS >> 18));
    }
    let mut spans = Vec::new();
    let mut start = HEADER_WORDS;
    while start < words.len() {
        let (length, opcode) = ((words[start] >> 16) as usize, words[start] & 0xFFFF);
        let place = || format!("instruction {} (byte {})", spans.len(), 4 * start);
        let entry = grammar(opcode).ok_or_else(|| format!("{} has the unknown opcode {opcode}", place()))?;
        let required = 1 + entry.operands.iter().filter(|it| it.quantifier == OperandQuantifier::One).count();
        if length < required {
            return Err(format!("{}, Op{}, has {length} words and needs {required}", place(), entry.opname));
        }
        if start + length > words.len() {
            return Err(format!("{}, Op{}, runs past the end of the module", place(), entry.opname));
        }
        let mut operands = start + 1..start + length;
        let mut take = |kind| match entry.operands.iter().any(|operand| operand.kind == kind) {
            true => operands.next().map_or(Id(0), |position| Id(words[position])),
            false => Id(0),
        };
        let (result_type, result) = (take(OperandKind::IdResultType), take(OperandKind::IdResult));
        spans.push(Span { op: entry.opcode, result_type, result, operands });
        start += length;
    }
    Ok(spans)
}
