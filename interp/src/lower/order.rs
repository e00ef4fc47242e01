//! The order in which a function's blocks are laid out.
//!
//! The executor always runs the earliest block at which lanes wait. In structured order a merge block follows all of its
//! construct and a continue block all of its loop's body, so lanes rejoin exactly where SPIR-V says they do.

use std::collections::HashMap;

use spirv::Op;
use spvray_module::{Block, Function, Id, Instruction, Module, Type};

/// The blocks that can be reached, in a reverse postorder that visits merge and continue targets first.
pub fn structured<'f>(module: &Module, function: &'f Function) -> Vec<&'f Block> {
    let mut unseen: HashMap<Id, &Block> = function.blocks.iter().map(|block| (block.label, block)).collect();
    let mut order = Vec::new();
    let entry = function.blocks.first().and_then(|block| unseen.remove(&block.label));
    let mut path = Vec::from_iter(entry.map(|block| (block, successors(module, block).into_iter())));
    while let Some((block, next)) = path.last_mut() {
        match next.find_map(|label| unseen.remove(&label)) {
            Some(next) => path.push((next, successors(module, next).into_iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

fn successors(module: &Module, block: &Block) -> Vec<Id> {
    let merges = block.instructions.clone().map(|index| module.instruction(index)).flat_map(|it| match it.op {
        Op::SelectionMerge => &it.operands[..1],
        Op::LoopMerge => &it.operands[..2],
        _ => &[],
    });
    let terminator = module.instruction(block.instructions.end - 1);
    merges.copied().map(Id).chain(targets(terminator).into_iter().rev()).collect()
}

/// The labels that a terminator names. A switch's default comes first.
pub fn targets(terminator: Instruction) -> Vec<Id> {
    match (terminator.op, terminator.operands) {
        (Op::Branch, &[to, ..]) => vec![Id(to)],
        (Op::BranchConditional, &[_, yes, no, ..]) => vec![Id(yes), Id(no)],
        (Op::Switch, &[_, default, ..]) => {
            [Id(default)].into_iter().chain(cases(terminator).map(|(_, to)| to)).collect()
        }
        _ => Vec::new(),
    }
}

/// A switch's literals and their labels.
pub fn cases<'m>(switch: Instruction<'m>) -> impl Iterator<Item = (u64, Id)> + 'm {
    let module = switch.module;
    let bits = match module.definition(Id(switch.operands[0])).and_then(|selector| module.ty(selector.result_type)) {
        Some(Type::Scalar(scalar)) => scalar.bits(),
        _ => 32,
    };
    switch.rest(2).chunks_exact(bits.div_ceil(32) as usize + 1).map(move |case| {
        let literal = u64::from(case[1]) << 32 | u64::from(case[0]);
        (literal & u64::MAX >> (64 - bits), Id(case[case.len() - 1]))
    })
}
