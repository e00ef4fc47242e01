//! One instruction as a line of assembly, for messages.

use std::fmt;

use rspirv::grammar::OperandKind;
use spirv::Op;

use super::excerpt;
use super::names::{self, Enumeration, Expected};
use crate::module::instruction::grammar;
use crate::{Id, Instruction, Module, Scalar};

const MOST_OPERANDS: usize = 64;

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&disassemble(self))
    }
}

/// Words that do not fit the grammar are shown as numbers.
fn disassemble(it: &Instruction) -> String {
    let mut parts = Vec::new();
    if it.result != Id(0) {
        parts.push(format!("{} =", id(it.module, it.result)));
    }
    parts.push(format!("Op{:?}", it.op));
    if it.result_type != Id(0) {
        parts.push(id(it.module, it.result_type));
    }
    let (mut expected, mut position) = (Expected::default(), 0);
    if let Some(entry) = grammar(it.op as u32) {
        expected.push_inputs(entry);
    }
    while let Some(word) = it.operands.get(position) {
        if parts.len() > MOST_OPERANDS {
            parts.push("...".into());
            break;
        }
        let known = expected.next().and_then(|kind| operand(it, position, kind, &mut expected));
        let (part, after) = known.unwrap_or_else(|| (word.to_string(), position + 1));
        parts.push(part);
        position = after;
    }
    parts.join(" ")
}

/// The operand at `position`, and the position after it.
fn operand(it: &Instruction, position: usize, kind: OperandKind, expected: &mut Expected) -> Option<(String, usize)> {
    use OperandKind::*;
    let word = it.operands[position];
    let text = match kind {
        IdRef | IdScope | IdMemorySemantics => id(it.module, Id(word)),
        LiteralString => {
            let (text, _) = it.string(position);
            let last = it.rest(position).iter().position(|word| word.to_le_bytes().contains(&0));
            return Some((format!("\"{}\"", excerpt(&text)), last.map_or(it.operands.len(), |at| position + at + 1)));
        }
        LiteralFloat => Scalar::Float(32).decode(word.into()).to_string(),
        LiteralContextDependentNumber => {
            let scalar = literal_type(it)?;
            let words = it.rest(position).get(..scalar.size().div_ceil(4))?;
            let bits = words.iter().rfold(0, |bits, &word| bits << 32 | u64::from(word));
            return Some((scalar.decode(bits).to_string(), position + words.len()));
        }
        LiteralExtInstInteger => {
            expected.replace(None);
            let set = it.module.instruction_set(Id(*it.operands.first()?))?;
            names::instruction_set(set)?.lookup_opcode(word)?.opname.into()
        }
        LiteralSpecConstantOpInteger => {
            let entry = grammar(word)?;
            expected.replace(Some(&[]));
            expected.push_inputs(entry);
            entry.opname.into()
        }
        _ => {
            let enumeration = Enumeration::of(kind)?;
            expected.push(&enumeration.parameters(word));
            enumeration.name(word)?
        }
    };
    Some((text, position + 1))
}

/// The type of a constant, or of a switch's selector. It is read afresh: the module may be half decoded.
fn literal_type(it: &Instruction) -> Option<Scalar> {
    let typed = if it.op == Op::Switch { it.module.definition(Id(*it.operands.first()?))? } else { *it };
    let ty = it.module.definition(typed.result_type)?;
    match (ty.op, ty.operands) {
        (Op::TypeInt, &[width @ 8..=64, 0]) => Some(Scalar::Uint(width as u8)),
        (Op::TypeInt, &[width @ 8..=64, _]) => Some(Scalar::Int(width as u8)),
        (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => Some(Scalar::Float(width as u8)),
        _ => None,
    }
}

fn id(module: &Module, id: Id) -> String {
    let Some(name) = module.name_of(id) else { return id.to_string() };
    format!("%{}", excerpt(&name.replace(|character: char| !character.is_alphanumeric(), "_")))
}
