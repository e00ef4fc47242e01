//! Modules without their non-semantic instructions, which change no result and which some devices cannot take.

use spirv::Op;
use spvray_module::{Id, Instruction, Module};

pub(super) const EXTENSIONS: [&str; 2] = ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"];

pub(super) fn semantic_words(module: &Module) -> Vec<u32> {
    let mut words = module.words()[..5].to_vec();
    for it in module.instructions().filter(|&it| !is_non_semantic(it) && !describes_non_semantic(it)) {
        let ids = [it.result_type.0, it.result.0].into_iter().filter(|&id| id != 0);
        words.push(((1 + ids.clone().count() + it.operands.len()) as u32) << 16 | it.op as u32);
        words.extend(ids.chain(it.operands.iter().copied()));
    }
    words
}

fn is_non_semantic(it: Instruction) -> bool {
    let is_such_a_set = |id| it.module.instruction_set(id).is_some_and(|name| name.starts_with("NonSemantic."));
    match (it.op, it.operands) {
        (Op::Extension, _) => EXTENSIONS.contains(&it.string(0).0.as_str()),
        (Op::ExtInstImport, _) => is_such_a_set(it.result),
        (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, ..]) => is_such_a_set(Id(set)),
        _ => false,
    }
}

fn describes_non_semantic(it: Instruction) -> bool {
    matches!((it.op, it.operands), (Op::Name | Op::Decorate, &[target, ..])
        if it.module.definition(Id(target)).is_some_and(is_non_semantic))
}
