//! How a run went, and whether that is what its job expects.

use spvray_interp::{Checks, Finding, FindingKind, Machine, Outcome, Progress};
use spvray_job::Job;

use crate::error::{Error, Result};

pub struct Run {
    pub outcome: Outcome,
    pub device: String,
    /// The kinds of finding that the job lists.
    pub expected: Vec<FindingKind>,
}

pub fn expected_findings(job: &Job) -> Result<Vec<FindingKind>> {
    let kind = |name: &String| match name.parse::<FindingKind>().map_err(Error::new)? {
        kind if kind.is_warning() => Err(Error::new(format!("`{kind}` is a warning, which a job cannot expect"))),
        kind => Ok(kind),
    };
    job.expected_findings.iter().map(kind).collect()
}

/// The number of invocations that a run will have. A region must have some, lest an empty run pass.
pub fn invocation_count(machine: &Machine, is_cropped: bool) -> Result<u64> {
    match machine.invocation_counts().iter().sum() {
        0 if is_cropped => Err(Error::new("the region lies outside every launch")),
        count => Ok(count),
    }
}

impl Run {
    /// Takes every step of the machine's job.
    pub fn on_cpu(machine: &mut Machine, progress: Progress) -> Result<Self> {
        let job = machine.job().clone();
        let expected = expected_findings(&job)?;
        job.steps.iter().try_for_each(|step| machine.step(step, progress))?;
        Ok(Self { outcome: machine.outcome(), device: "cpu".into(), expected })
    }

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
}
