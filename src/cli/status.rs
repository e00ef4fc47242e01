//! The exit statuses, which are a promise.

use spvray_report::run::Run;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Fine = 0,
    Failed = 1,
    BadInput = 2,
    Finding = 3,
}

impl Status {
    /// A finding outranks a failure.
    pub fn of(has_finding: bool, has_failure: bool) -> Self {
        match (has_finding, has_failure) {
            (true, _) => Self::Finding,
            (false, true) => Self::Failed,
            (false, false) => Self::Fine,
        }
    }

    pub fn of_run(run: &Run) -> Self {
        Self::of(run.unexpected().next().is_some(), !run.failures().is_empty())
    }
}
