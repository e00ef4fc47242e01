//! What is done with one input.

use std::path::Path;
use std::sync::Arc;

use spvray_interp::{Checks, Machine, Options, Region, unsupported};
use spvray_job::{Job, Shader};
use spvray_module::Module;

use crate::{Result, Target, pictures};

const MAX_STEPS: usize = 12;
const MAX_INVOCATIONS: u64 = 2048;
/// A job may ask for gigabytes. That is no fault, but it is no use to run.
const MAX_BYTES: usize = 32 << 20;

/// Runs `job`, of which `file` has been changed. Any refusal is a good answer.
pub fn run(target: Target, job: &Path, file: &Path) -> std::result::Result<(), String> {
    let attempt = || -> Result<()> {
        let levels: &[_] = match target {
            Target::Modules => lower(file).map(|()| &[Checks::Off, Checks::On, Checks::All])?,
            Target::Pictures if pictures::is_large(file, MAX_BYTES) => return Err("too large to run".into()),
            Target::Jobs | Target::Meshes | Target::Pictures => &[Checks::All],
        };
        let job = Arc::new(spvray_scenes::load(job).map_err(|error| error.message)?);
        levels.iter().try_for_each(|&checks| run_briefly(&job, checks))
    };
    attempt().map_err(|refusal| refusal.to_string().rsplit(": ").next().unwrap_or_default().into())
}

/// A module by itself, since a job may refuse it before it is lowered.
fn lower(file: &Path) -> Result<()> {
    let module = Arc::new(Module::read("module", &std::fs::read(file)?)?);
    for entry in module.entry_points() {
        let (module, entry) = (module.clone(), entry.clone());
        let shader = Shader { name: "shader".into(), module, entry, specialization: Default::default() };
        unsupported(&shader).into_iter().next().map_or(Ok(()), Err)?;
    }
    Ok(())
}

fn run_briefly(job: &Arc<Job>, checks: Checks) -> Result<()> {
    if job.resources().map(|resource| job.initial_bytes(resource).len()).sum::<usize>() > MAX_BYTES
        || job.steps.len() > 100 * MAX_STEPS
    {
        return Err("too large to run".into());
    }
    let is_small = |machine: &Machine| machine.invocation_counts().iter().all(|&count| count <= MAX_INVOCATIONS);
    let options =
        Options { checks, threads: 1, step_budget: 20_000, coverage: checks == Checks::On, ..Options::default() };
    let mut machine = Machine::new(job.clone(), &options)?;
    if !is_small(&machine) {
        // A crop skips expectations, so only large launches get one.
        machine = Machine::new(
            job.clone(),
            &Options { region: Some(Region { origin: [100, 100], size: [8, 8] }), ..options },
        )?;
    }
    if !is_small(&machine) {
        return Err("too large to run".into());
    }
    job.steps.iter().take(MAX_STEPS).try_for_each(|step| machine.step(step, &|_| {}))?;
    machine.outcome().failures.iter().for_each(|failure| drop(failure.to_string()));
    Ok(())
}
