//! Runs a job where the flags say.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use spvray_interp::{Checks, DispatchStats, Machine, Options, Outcome};
use spvray_job::{Job, Resource, Step};
use spvray_oracle::vulkan;
use spvray_report::run::{Run, expected_findings, invocation_count};
use spvray_report::{engine_error, out_folder};
use spvray_scenes::{Error, Result};

use super::cluster::thaw;
use super::flags::{Device, Flags};
use super::progress::Bar;

/// The final bytes of the resources that shaders can write.
pub type Outputs = BTreeMap<Resource, Vec<u8>>;

/// The outputs may be left empty unless there is a folder for them. For a cluster, the job becomes its frozen twin.
pub fn execute(job: &mut Arc<Job>, flags: &Flags, out: Option<&Path>) -> Result<(Run, Outputs)> {
    // A misspelt kind is refused first, and on any device.
    let expected = expected_findings(job)?;
    if let Device::Vulkan(selector) = &flags.device {
        return on_vulkan(job, flags, selector.as_deref(), out);
    }
    let (original, mut files) = (job.clone(), Vec::new());
    if flags.cluster.is_some() {
        (files, *job) = thaw(&original).map(|(files, job)| (files, job.into()))?;
    }
    let mut machine = prepare(job, &flags.options(), out)?;
    let invocations = invocation_count(&machine, flags.region.is_some())?;
    let bar = (!flags.quiet).then(|| Bar::new(invocations));
    let advance = move |done| bar.iter().for_each(|bar| bar.advance(done));
    let run = match &flags.cluster {
        None => Run::on_cpu(&mut machine, &advance)?,
        Some(cluster) => {
            machine = cluster.run(machine, &files, Arc::new(advance))?;
            Run { outcome: machine.outcome(), device: "a cluster".into(), expected }
        }
    };
    let wanted = run.outcome.writable.iter().filter(|_| out.is_some());
    let outputs = wanted.map(|&resource| (resource, machine.read(resource))).collect();
    Ok((run, outputs))
}

fn prepare(job: &Arc<Job>, options: &Options, out: Option<&Path>) -> Result<Machine> {
    let machine = Machine::new(job.clone(), options).map_err(engine_error)?;
    out.map_or(Ok(()), |folder| out_folder::check(job, machine.outcome().writable, folder))?;
    Ok(machine)
}

/// A device makes no findings, so none are expected of it.
fn on_vulkan(job: &Arc<Job>, flags: &Flags, selector: Option<&str>, out: Option<&Path>) -> Result<(Run, Outputs)> {
    if flags.cluster.is_some() {
        return Err(Error::new("a cluster runs jobs on its processors, and on no Vulkan device"));
    }
    if flags.region.is_some() {
        return Err(Error::new("a Vulkan device cannot run a region of a launch"));
    }
    super::crash::watch();
    let device = vulkan::Device::open(selector).map_err(Error::new)?;
    // The interpreter refuses a missing binding, where a driver might crash.
    let machine = prepare(job, &Options { checks: Checks::Off, ..flags.options() }, out)?;
    let bar = (!flags.quiet).then(|| Bar::new(job.dispatches().count() as u64));
    let options = vulkan::RunOptions { time_limit: Duration::from_secs(flags.time_limit.into()) };
    let progress = |_: &vulkan::Snapshot| {
        bar.iter().for_each(|bar| bar.advance(1));
        Ok(())
    };
    let mut ran = device.run(job, &options, progress).map_err(Error::new)?;
    let stats = |((dispatch, &seconds), &size): ((&spvray_job::Dispatch, &f64), &[u32; 3])| DispatchStats {
        pipeline: job.pipelines[dispatch.pipeline].name.clone(),
        seconds,
        invocations: machine.invocations_of(dispatch, size),
        rays: 0,
        live_share: None,
    };
    let outcome = Outcome {
        build_seconds: 0.0,
        dispatches: job.dispatches().zip(&ran.seconds).zip(&ran.sizes).map(stats).collect(),
        expectations: job.steps.iter().filter(|step| matches!(step, Step::Expect(_))).count(),
        failures: ran.failures,
        ..machine.outcome()
    };
    ran.bytes.retain(|resource, _| outcome.writable.contains(resource));
    Ok((Run { outcome, device: device.name().into(), expected: Vec::new() }, ran.bytes.into_iter().collect()))
}
