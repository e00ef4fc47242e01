//! How one run went, as data.

use spvray_interp::DispatchStats;

use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::finding::Finding;

/// How one run of a [`Session`](crate::Session) went, whether or not it passed.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a run may have findings and failures; `check` makes an error of them"]
pub struct Run {
    /// All its findings, with those that the job lists.
    pub findings: Vec<Finding>,
    /// The expectations that it missed, and the findings that the job lists and did not get.
    pub failures: Vec<String>,
    /// The text of each `debugPrintfEXT`, in the order of dispatches and launch IDs.
    pub printed: Vec<String>,
    /// Where a limit or a region made it tell less than it might have.
    pub warnings: Vec<String>,
    /// Those that ran, in order.
    pub dispatches: Vec<Dispatch>,
    /// False if the step budget ran out, and the rest of the job was left undone.
    pub complete: bool,
    /// How many shaders were lowered. Opening counts towards the first run, unless a reset comes first.
    pub shaders_lowered: usize,
    /// How many acceleration structures were built, counted in the same way.
    pub structures_built: usize,
    /// What it reached. It is empty unless the job asked for [`coverage`](crate::Job::coverage).
    pub coverage: Coverage,
    error: Option<Error>,
}

/// One dispatch of a [`Run`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dispatch {
    /// The name of its pipeline.
    pub pipeline: String,
    /// How many of its invocations were to run: all, or those in the region.
    pub invocations: u64,
    /// Traces and ray queries.
    pub rays: u64,
    /// The time that it took, which leaves out compiling, building and copying.
    pub seconds: f64,
}

impl Run {
    pub(crate) fn new(run: spvray_report::run::Run, coverage: Coverage) -> Self {
        let (unexpected, failures) = (Vec::from_iter(run.unexpected().map(Finding::new)), run.failures());
        let passed = unexpected.is_empty() && failures.is_empty();
        let dispatch = |DispatchStats { pipeline, seconds, invocations, rays, .. }| Dispatch {
            pipeline,
            invocations,
            rays,
            seconds,
        };
        let outcome = run.outcome;
        Self {
            error: (!passed).then(|| Error::of_run(unexpected, failures.clone())),
            findings: outcome.findings.iter().map(Finding::new).collect(),
            failures,
            printed: outcome.printed.into_iter().map(|printed| printed.text).collect(),
            warnings: Vec::from_iter(outcome.warnings),
            dispatches: outcome.dispatches.into_iter().map(dispatch).collect(),
            complete: !outcome.halted,
            shaders_lowered: outcome.shaders_lowered,
            structures_built: outcome.structures_built,
            coverage,
        }
    }

    /// Whether it passed.
    ///
    /// # Errors
    /// Wherever `spvray test` would fail it: for a failed expectation, or a finding that the job does not list.
    pub fn check(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }
}
