//! A module as a driver gets it: with the same meaning, in a form that more devices take.

use spirv::{ExecutionMode, Op};
use spvray_module::{Id, Instruction, Module};

pub(super) const NON_SEMANTIC: [&str; 2] = ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"];
pub(super) const UNIFORM_FLOW: &str = "SPV_KHR_subgroup_uniform_control_flow";
pub(super) const RECONVERGENCE: &str = "SPV_KHR_maximal_reconvergence";

/// Leaves out the non-semantic instructions. With `reconverge`, asks for maximal reconvergence in place of subgroup
/// uniform control flow, all of whose promises it keeps.
pub(super) fn words(module: &Module, reconverge: bool) -> Vec<u32> {
    const UNIFORM_MODE: u32 = ExecutionMode::SubgroupUniformControlFlowKHR as u32;
    let mut words = module.words()[..5].to_vec();
    for it in module.instructions().filter(|&it| !is_non_semantic(it) && !describes_non_semantic(it)) {
        let start = words.len();
        words.push(it.op as u32);
        words.extend([it.result_type.0, it.result.0].into_iter().filter(|&id| id != 0));
        match (it.op, it.operands) {
            (Op::Extension, _) if reconverge && it.string(0).0 == UNIFORM_FLOW => words.extend(literal(RECONVERGENCE)),
            (Op::ExecutionMode, &[entry, UNIFORM_MODE]) if reconverge => {
                words.extend([entry, ExecutionMode::MaximallyReconvergesKHR as u32]);
            }
            _ => words.extend(it.operands),
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words
}

fn literal(text: &str) -> Vec<u32> {
    let terminated = [text.as_bytes(), &[0; 4]].concat();
    terminated.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn is_non_semantic(it: Instruction) -> bool {
    let is_such_a_set = |id| it.module.instruction_set(id).is_some_and(|name| name.starts_with("NonSemantic."));
    match (it.op, it.operands) {
        (Op::Extension, _) => NON_SEMANTIC.contains(&it.string(0).0.as_str()),
        (Op::ExtInstImport, _) => is_such_a_set(it.result),
        (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, ..]) => is_such_a_set(Id(set)),
        _ => false,
    }
}

fn describes_non_semantic(it: Instruction) -> bool {
    matches!((it.op, it.operands), (Op::Name | Op::Decorate, &[target, ..])
        if it.module.definition(Id(target)).is_some_and(is_non_semantic))
}
