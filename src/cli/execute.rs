//! Runs a job where the flags say, and sums up how it went.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use spvray_interp::{Checks, DispatchStats, Finding, FindingKind, Machine, Options, Outcome};
use spvray_job::{Job, Resource, Step};
use spvray_oracle::vulkan;
use spvray_scenes::{Error, Result};

use super::Status;
use super::flags::{Device, Flags};
use super::progress::Bar;

pub struct Run {
    pub outcome: Outcome,
    /// The final bytes of the resources that shaders can write, if they were asked for.
    pub outputs: BTreeMap<Resource, Vec<u8>>,
    pub device: String,
    /// The kinds of finding that the job lists.
    pub expected: Vec<FindingKind>,
}

pub fn engine_error(error: spvray_interp::Error) -> Error {
    match error {
        spvray_interp::Error::Module(error) => error.into(),
        error => Error::new(error),
    }
}

pub fn execute(job: &Arc<Job>, flags: &Flags, keep_outputs: bool) -> Result<Run> {
    let expected = job.expected_findings.iter().map(|name| name.parse().map_err(Error::new)).collect::<Result<_>>()?;
    if let Device::Vulkan(selector) = &flags.device {
        return on_vulkan(job, flags, selector.as_deref());
    }
    let mut machine = Machine::new(job.clone(), &flags.options()).map_err(engine_error)?;
    let invocations = machine.invocation_counts().iter().sum();
    if flags.region.is_some() && invocations == 0 {
        return Err(Error::new("the region lies outside every launch"));
    }
    let bar = (!flags.quiet).then(|| Bar::new(invocations));
    let progress = |done| bar.iter().for_each(|bar| bar.advance(done));
    job.steps.iter().try_for_each(|step| machine.step(step, &progress)).map_err(engine_error)?;
    let outcome = machine.outcome();
    let wanted = outcome.writable.iter().filter(|_| keep_outputs);
    let outputs = wanted.map(|&resource| (resource, machine.read(resource))).collect();
    Ok(Run { outcome, outputs, device: "cpu".into(), expected })
}

/// A device makes no findings, so none are expected of it.
fn on_vulkan(job: &Arc<Job>, flags: &Flags, selector: Option<&str>) -> Result<Run> {
    if flags.region.is_some() {
        return Err(Error::new("a Vulkan device cannot run a region of a launch"));
    }
    let device = vulkan::Device::open(selector).map_err(Error::new)?;
    // The interpreter refuses a missing binding, where a driver might crash.
    let machine =
        Machine::new(job.clone(), &Options { checks: Checks::Off, ..flags.options() }).map_err(engine_error)?;
    let bar = (!flags.quiet).then(|| Bar::new(job.dispatches().count() as u64));
    let options = vulkan::RunOptions { time_limit: Duration::from_secs(flags.time_limit.into()) };
    let progress = |_: &vulkan::Snapshot| {
        bar.iter().for_each(|bar| bar.advance(1));
        Ok(())
    };
    let mut ran = device.run(job, &options, progress).map_err(Error::new)?;
    let stats = |((dispatch, &seconds), &invocations): ((&spvray_job::Dispatch, &f64), &u64)| DispatchStats {
        pipeline: job.pipelines[dispatch.pipeline].name.clone(),
        seconds,
        invocations,
        rays: 0,
    };
    let outcome = Outcome {
        build_seconds: 0.0,
        dispatches: job.dispatches().zip(&ran.seconds).zip(machine.invocation_counts()).map(stats).collect(),
        expectations: job.steps.iter().filter(|step| matches!(step, Step::Expect(_))).count(),
        failures: ran.failures,
        ..machine.outcome()
    };
    ran.bytes.retain(|resource, _| outcome.writable.contains(resource));
    Ok(Run { outcome, outputs: ran.bytes.into_iter().collect(), device: device.name().into(), expected: Vec::new() })
}

impl Run {
    pub fn unexpected(&self) -> impl Iterator<Item = &Finding> {
        self.outcome.findings.iter().filter(|finding| !self.expected.contains(&finding.kind))
    }

    /// The failed expectations, and the findings that the job must get and did not.
    pub fn failures(&self) -> Vec<String> {
        let missing =
            self.expected.iter().filter(|&&kind| self.outcome.findings.iter().all(|finding| finding.kind != kind));
        let missing = missing.map(|kind| {
            let level = if kind.level() == Checks::All { " (it needs `--checks all`)" } else { "" };
            format!("the job expects the finding `{kind}`, and did not get it{level}")
        });
        self.outcome.failures.iter().map(ToString::to_string).chain(missing).collect()
    }

    pub fn status(&self) -> Status {
        match (self.unexpected().next(), self.failures().is_empty()) {
            (Some(_), _) => Status::Finding,
            (None, false) => Status::Failed,
            (None, true) => Status::Fine,
        }
    }
}
