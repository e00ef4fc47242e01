//! The instructions at which probes stand. Translation places them by these, and their readers find them again.

use spirv::{Decoration, Op, StorageClass};
use spvray_module::{Id, Instruction, Type};

use super::order;
use crate::code::ops::TRUE;

/// Whether more or fewer invocations may come to `it` than to the instruction before.
pub fn starts_stretch(it: Instruction) -> bool {
    use Op::*;
    let previous = it.module.instruction(it.index - 1).op;
    matches!(previous, Label | FunctionCall | ReportIntersectionKHR | IgnoreIntersectionNV | TerminateRayNV)
}

/// The values of its first operand that send a branch down each arm but the last.
pub fn branch_cases(it: Instruction) -> Option<Vec<u64>> {
    match it.op {
        Op::BranchConditional => Some(vec![TRUE.into()]),
        Op::Switch => Some(order::cases(it).map(|(literal, _)| literal).collect()),
        _ => None,
    }
}

/// The payload or callable data of a trace or call, which NV and provisional modules name by its `Location`.
pub fn sent_variable(it: Instruction) -> Option<Id> {
    use StorageClass::*;
    let (position, classes) = match it.op {
        Op::ExecuteCallableKHR | Op::ExecuteCallableNV => (1, [CallableDataKHR, IncomingCallableDataKHR]),
        _ => (it.payload_position()?, [RayPayloadKHR, IncomingRayPayloadKHR]),
    };
    let (module, id) = (it.module, it.id(position).ok()?);
    if let Some(Type::Pointer { .. }) = module.ty(module.definition(id)?.result_type) {
        return Some(id);
    }
    let location = Some(module.constant(id)? as u32);
    let located = |class: StorageClass| {
        let mut variables = module.globals().filter(|it| it.op == Op::Variable && it.operands[0] == class as u32);
        variables.find(|it| module.decoration(it.result, Decoration::Location) == location).map(|it| it.result)
    };
    classes.into_iter().find_map(located)
}
