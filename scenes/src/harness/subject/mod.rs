//! Rewrites a shader so that it, or one of its functions, runs alone on what a case gives.
//!
//! Built-ins, attributes and the payload become plain variables, which a new entry point fills before it calls the
//! subject. That entry point is a ray-generation or compute shader, so it needs no ray to start it. The exception is an
//! any-hit shader, which can end from within any function: it keeps its stage, and a ray is sent to run it.

mod copy;
mod ports;

use std::collections::HashSet;
use std::sync::Arc;

use spirv::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use spvray_job::Shader;
use spvray_module::{Id, Module, Scalar};

use self::copy::Hooks;
use self::ports::{Port, Ports, Report};
use super::editor::{Editor, Section, Word};
use super::rows::{Row, Rows};
use super::{Callee, Harness, Slots};
use crate::{Error, Result};

/// With no `callee`, the subject is the shader's entry point.
pub fn wrap(shader: &Shader, callee: Option<&Callee>, slots: &Slots) -> Result<Harness> {
    let (module, entry) = (&*shader.module, &shader.entry);
    let model = match entry.model {
        ExecutionModel::GLCompute | ExecutionModel::Fragment => ExecutionModel::GLCompute,
        ExecutionModel::AnyHitKHR => ExecutionModel::AnyHitKHR,
        _ => ExecutionModel::RayGenerationKHR,
    };
    // In a source that was compiled for its functions, the entry point only initialises global variables.
    let prologue = crate::shader::is_of_functions(module).then_some(entry.function);
    let subject = callee.map_or(entry.function, |callee| callee.id);
    let reached: HashSet<_> = prologue.into_iter().chain([subject]).flat_map(|it| module.ids_reached(it)).collect();
    refuse_fragment_work(module, &reached)?;

    let mut e = copy::declarations(shader, model, &reached)?;
    let ports = Ports::new(&mut e, shader, callee, &reached, slots)?;
    let rows = Rows::declare(&mut e, model, slots, &ports.interface);
    let (main, finish, report) = (e.id(), e.id(), e.id());
    let hooks = Hooks { finish, verdicts: ports.verdicts, report: ports.report.as_ref().map(|_| report), prologue };
    copy::functions(&mut e, module, &hooks);
    if let Some(state) = &ports.report {
        write_report(&mut e, report, state);
    }
    e.procedure(finish, "store the results", |e| {
        let row = rows.row(e);
        ports.globals.iter().for_each(|port| port.store(e, &rows, row));
    });
    e.procedure(main, "run the case", |e| {
        ports.locals.iter().for_each(|port| port.declare_local(e));
        let row = rows.row(e);
        ports.before_prologue().for_each(|port| port.load(e, &rows, row));
        prologue.into_iter().for_each(|prologue| e.call(prologue.0));
        ports.after_prologue().for_each(|port| port.load(e, &rows, row));
        ports.call(e, subject.0);
        ports.locals.iter().for_each(|port| port.store(e, &rows, row));
        e.call(finish);
    });
    copy::execution_modes(&mut e, shader, main);
    if model == ExecutionModel::AnyHitKHR {
        // The ray of `rays::shooter` carries this, and it must be declared.
        let uint = e.scalar(Scalar::Uint(32));
        e.global(spirv::StorageClass::IncomingRayPayloadKHR, uint, "unused");
    }
    if model == ExecutionModel::GLCompute {
        e.put(Section::Entry, Op::ExecutionMode, &[main, ExecutionMode::LocalSize as Word, 1, 1, 1]);
    }

    let module = Arc::new(e.finish(module.name(), model, main)?);
    let name = callee.map_or_else(|| format!("{}, alone", shader.name), |it| format!("{}.{}", shader.name, it.name));
    let shader = Shader { name, entry: module.entry_points()[0].clone(), module, ..shader.clone() };
    Ok(Harness { shader, interface: ports.interface })
}

/// Whether a harness traces rays or executes callable shaders, and so needs the job's tables.
pub fn needs_tables(shader: &Shader) -> bool {
    let reached = shader.module.ids_reached(shader.entry.function);
    instructions(&shader.module, &reached)
        .any(|it| it.payload_position().is_some() || matches!(it.op, Op::ExecuteCallableKHR | Op::ExecuteCallableNV))
}

/// Those of the functions among `ids`, in the order of the module.
fn instructions<'m>(module: &'m Module, ids: &HashSet<Id>) -> impl Iterator<Item = spvray_module::Instruction<'m>> {
    let functions = module.instructions().filter(|it| ids.contains(&it.result));
    let blocks = functions.filter_map(|it| module.function(it.result)).flat_map(|function| &function.blocks);
    blocks.flat_map(|block| block.instructions.clone()).map(|index| module.instruction(index))
}

fn refuse_fragment_work(module: &Module, reached: &HashSet<Id>) -> Result<()> {
    let needs_fragments = |op: Op| {
        matches!(op, Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation | Op::IsHelperInvocationEXT)
            || (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32))
            || format!("{op:?}").ends_with("ImplicitLod")
    };
    let found = instructions(module, reached).find(|it| needs_fragments(it.op));
    found.map_or(Ok(()), |it| Err(Error::from(it.unsupported(format!("Op{:?} in a function that runs alone", it.op)))))
}

/// What stands in for `OpReportIntersectionKHR`: it accepts any hit within the ray's range, which then ends there.
fn write_report(e: &mut Editor, id: Word, state: &Report) {
    let [boolean, float, uint] = [Scalar::Bool, Scalar::Float(32), Scalar::Uint(32)].map(|scalar| e.scalar(scalar));
    e.function(id, "report the intersection", &[boolean, float, uint], |e, parameters| {
        let (t, kind) = (parameters[0], parameters[1]);
        let [t_min, t_max] = [state.t_min, state.t_max[0]].map(|variable| e.op(Op::Load, float, &[variable]));
        let bounds = [[t_min, t], [t, t_max]].map(|pair| e.test(Op::FOrdLessThanEqual, &pair));
        let accepted = e.test(Op::LogicalAnd, &bounds);
        e.when(accepted, |e| {
            let ends = state.t_max.iter().map(|&variable| [variable, t]);
            let stores = ends.chain([[state.hit, accepted], [state.t, t], [state.kind, kind]]);
            stores.for_each(|store| e.act(Op::Store, &store));
            state.attributes.iter().for_each(|&(ty, live, kept)| e.copy(ty, live, kept));
        });
        e.act(Op::ReturnValue, &[accepted]);
    });
}

impl Port {
    fn declare_local(&self, e: &mut Editor) {
        let pointer = e.pointer(StorageClass::Function, self.ty);
        e.act(Op::Variable, &[pointer, self.variable, StorageClass::Function as Word]);
        if e.definition(self.ty).0 == Op::TypePointer {
            e.decorate(self.variable, Decoration::AliasedPointer, &[]);
        }
    }

    fn load(&self, e: &mut Editor, rows: &Rows, row: Row) {
        let fill = |e: &mut Editor, offset| {
            let value = rows.load(e, row, self.ty, offset);
            e.act(Op::Store, &[self.variable, value]);
        };
        match self.source {
            ports::Source::None => {}
            ports::Source::Given(offset) => fill(e, offset),
            ports::Source::IfGiven(offset) => {
                let given = rows.is_set(e, row, offset - 4);
                e.when(given, |e| fill(e, offset));
            }
            ports::Source::Variable(variable) => e.copy(self.ty, variable, self.variable),
            ports::Source::Constant(constant) => e.act(Op::Store, &[self.variable, constant]),
        }
    }

    fn store(&self, e: &mut Editor, rows: &Rows, row: Row) {
        if let Some(offset) = self.result {
            let value = e.op(Op::Load, self.ty, &[self.variable]);
            rows.store(e, row, self.ty, value, offset);
        }
    }
}
