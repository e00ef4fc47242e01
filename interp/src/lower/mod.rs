//! From SPIR-V to a program: [`translate`] gives the flat form of `ir`, and [`passes`] optimise it and write it down.
//!
//! Nothing here knows about launches, so a shader is lowered once, whatever it is later bound to.

pub mod context;
mod order;
mod passes;
pub mod probed;
pub mod support;
mod translate;

use std::collections::HashMap;

use spvray_job::{Handle, Job, Shader};

use self::context::{Lowering, Pass, Purpose};
use crate::code::finding_kind::Checks;
use crate::code::program::Program;
use crate::{Error, Result};

pub fn lower(job: &Job, handle: Handle<Shader>, lowering: &mut Lowering) -> Result<Program> {
    let mut program = lower_alone(job, handle, lowering)?;
    if matches!(lowering.purpose, Purpose::Cover | Purpose::Record) {
        let plain = &mut Lowering::new(Purpose::Run, lowering.checks, lowering.subgroup_size);
        plain.skipped_passes.clone_from(&lowering.skipped_passes);
        copy_costs(&lower_alone(job, handle, plain)?, &mut program);
    }
    if lowering.purpose == Purpose::Run && lowering.runs(Pass::Regroup) {
        passes::stops::find(&mut program);
    }
    Ok(program)
}

/// Makes a program with probes take the steps of the `plain` one, so that watching a run cannot end it. To leave out
/// the probes' own cost would not do, since they also keep values from being merged or dropped.
///
/// Probes add no label. A block that the plain program lacks is never reached, or is paid for in the one before it.
fn copy_costs(plain: &Program, probed: &mut Program) {
    let costs: HashMap<_, _> = plain.blocks.iter().map(|block| (block.label, block.cost)).collect();
    probed.blocks.iter_mut().for_each(|block| block.cost = costs.get(&block.label).copied().unwrap_or(0));
}

fn lower_alone(job: &Job, handle: Handle<Shader>, lowering: &mut Lowering) -> Result<Program> {
    let shader = &job.shaders[handle];
    let (body, mut signature) = translate::translate(shader, handle, lowering)?;
    let body = passes::run(body, shader, handle, lowering)?;
    signature.compares_indices = lowering.checks == Checks::On && passes::uniformity::has_bare_index(&body);
    passes::emit::program(body, signature, lowering).ok_or_else(|| {
        let entry = shader.module.instruction(shader.entry.instruction);
        entry.unsupported("a shader whose live values and variables take over 256 KiB").into()
    })
}

/// One of a job's shaders as the passes leave it, before it gets its registers. The text may change between releases.
pub fn listing(job: &Job, handle: Handle<Shader>, checks: Checks, skipped_passes: &[Pass]) -> Result<String> {
    let lowering = &mut Lowering::new(Purpose::Run, checks, job.subgroup_size);
    lowering.skipped_passes = skipped_passes.into();
    let (body, _) = translate::translate(&job.shaders[handle], handle, lowering)?;
    Ok(passes::run(body, &job.shaders[handle], handle, lowering)?.to_string())
}

/// What keeps a shader from running: all the capabilities that it needs and spvray lacks, or else the first such instruction.
pub fn unsupported(shader: &Shader) -> Vec<Error> {
    let refusals = support::refusals(&shader.module, &shader.entry);
    if !refusals.is_empty() {
        return refusals.into_iter().map(Error::from).collect();
    }
    let mut job = Job::default();
    let handle = job.shaders.add(shader.clone());
    lower(&job, handle, &mut Lowering::new(Purpose::Run, Checks::Off, job.subgroup_size)).err().into_iter().collect()
}
