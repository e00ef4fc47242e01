//! Copies a module into an editor, less what ties it to its stage.

use std::collections::HashSet;

use spirv::{Decoration, ExecutionMode, ExecutionModel, NonsemanticShaderDebuginfo100Op as Debug, Op, StorageClass};
use spvray_job::Shader;
use spvray_module::{Id, Instruction, Module, Type};

use crate::harness::editor::{Editor, Section, Word};
use crate::{Place, Result};

/// What the copied functions do in place of ending an any-hit shader or reporting an intersection.
pub struct Hooks {
    /// The function that stores the results.
    pub finish: Word,
    /// The variables to set on ignoring the hit, and on terminating the ray.
    pub verdicts: Option<[Word; 2]>,
    pub report: Option<Word>,
    /// A function whose lines are in no file.
    pub prologue: Option<Id>,
}

/// The storage class that takes the place of another. A payload may be passed on, so it must remain one.
fn rehome(class: StorageClass, model: ExecutionModel) -> StorageClass {
    use StorageClass::*;
    match class {
        IncomingRayPayloadKHR if model != ExecutionModel::AnyHitKHR => RayPayloadKHR,
        IncomingCallableDataKHR => CallableDataKHR,
        IncomingRayPayloadKHR | HitAttributeKHR | Input | Output => Private,
        other => other,
    }
}

/// All that comes before the functions, but for the entry points and their modes.
pub fn declarations(shader: &Shader, model: ExecutionModel, reached: &HashSet<Id>) -> Result<Editor> {
    let module = &*shader.module;
    let last_id = module.instructions().map(|it| it.result.0).max().unwrap_or(0);
    if last_id > Word::MAX / 2 {
        return Err(Place::of_file(module.name().into()).error(format!("the id %{last_id} is too great")));
    }
    let mut e = Editor::new([0, 1, 2].map(|index| module.words()[index]), last_id + 1);
    for it in module.instructions().take_while(|it| it.op != Op::Function) {
        let Some(section) = section_of(it, model) else { continue };
        let mut operands = it.operands.to_vec();
        let position = usize::from(it.op == Op::TypeForwardPointer);
        if matches!(it.op, Op::TypePointer | Op::TypeForwardPointer | Op::Variable) {
            let class = rehome(it.enumerant(position, StorageClass::from_u32)?, model);
            operands[position] = class as Word;
            e.variables.extend((it.op == Op::Variable && reached.contains(&it.result)).then_some((it.result.0, class)));
        }
        if module.ty(it.result).is_some() {
            e.note_type(it.result.0, it.op, &operands);
        } else if let Some(default) = module.constant(it.result) {
            let given = module.decoration(it.result, Decoration::SpecId).and_then(|id| shader.specialization.get(&id));
            e.note_constant(it.result.0, given.copied().unwrap_or(default) as u32);
        }
        put(&mut e, section, it, it.op, &operands);
    }
    Ok(e)
}

fn section_of(it: Instruction, model: ExecutionModel) -> Option<Section> {
    Some(match it.op {
        Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId | Op::ModuleProcessed => return None,
        Op::Decorate if is_obsolete(it, model) => return None,
        Op::Capability => Section::Capabilities,
        Op::Extension => Section::Extensions,
        Op::ExtInstImport | Op::MemoryModel => Section::Imports,
        Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Section::Sources,
        Op::Name | Op::MemberName => Section::Names,
        op if op.is_annotation() => Section::Decorations,
        _ => Section::Globals,
    })
}

/// Whether a decoration no longer suits its target. `WorkgroupSize` on a constant would override our own size.
fn is_obsolete(decorate: Instruction, model: ExecutionModel) -> bool {
    let (module, target) = (decorate.module, Id(decorate.operands[0]));
    let variable = module.definition(target).filter(|it| it.op == Op::Variable);
    match variable.and_then(|it| module.ty(it.result_type)) {
        Some(&Type::Pointer { class, .. }) if class != StorageClass::Private => {
            rehome(class, model) == StorageClass::Private
        }
        _ => decorate.operands[1] == Decoration::BuiltIn as Word,
    }
}

pub fn functions(e: &mut Editor, module: &Module, hooks: &Hooks) {
    let mut current = Id(0);
    for it in module.instructions().skip_while(|it| it.op != Op::Function) {
        current = if it.op == Op::Function { it.result } else { current };
        let verdict = match it.op {
            Op::IgnoreIntersectionKHR | Op::IgnoreIntersectionNV => hooks.verdicts.map(|[ignored, _]| ignored),
            Op::TerminateRayKHR | Op::TerminateRayNV => hooks.verdicts.map(|[_, terminated]| terminated),
            _ => None,
        };
        if let Some(verdict) = verdict {
            let truth = e.truth(true);
            e.act(Op::Store, &[verdict, truth]);
            e.call(hooks.finish);
        }
        let is_line = it.op == Op::Line || matches!(it.debug_info(), Some((Debug::DebugLine, _)));
        match hooks.report {
            _ if is_line && hooks.prologue == Some(current) => {}
            Some(report) if it.op == Op::ReportIntersectionKHR => {
                put(e, Section::Functions, it, Op::FunctionCall, &[&[report], &it.operands[..2]].concat());
            }
            _ => put(e, Section::Functions, it, it.op, it.operands),
        }
    }
}

/// Gives `main` those of the entry point's modes that any stage may have.
pub fn execution_modes(e: &mut Editor, shader: &Shader, main: Word) {
    use ExecutionMode::*;
    let of_floats = [DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE, RoundingModeRTZ];
    for mode in of_floats.into_iter().chain([FPFastMathDefault, SubgroupUniformControlFlowKHR, MaximallyReconvergesKHR])
    {
        for it in shader.module.execution_modes(&shader.entry, mode) {
            e.put(Section::Entry, it.op, &[&[main], it.rest(1)].concat());
        }
    }
}

/// An instruction with the result of `it`.
fn put(e: &mut Editor, section: Section, it: Instruction, op: Op, operands: &[Word]) {
    let results = [it.result_type.0, it.result.0].into_iter().filter(|&id| id != 0);
    e.put(section, op, &results.chain(operands.iter().copied()).collect::<Vec<_>>());
}
