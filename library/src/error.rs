//! What makes a test fail.

use std::fmt;

use spvray_report::diagnostic::{self, plain};

use crate::finding::Finding;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job did not run or did not pass, or why a result cannot be read.
///
/// `Debug` prints the same report as `Display`, so `?` and `unwrap` show it in a failed test.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    report: String,
    findings: Vec<Finding>,
}

/// The classes of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, a name or a value is wrong, or a shader needs something that is not supported.
    Input,
    /// An expectation of the job was not met, or a comparison failed.
    Expectation,
    /// A shader or the scene broke a rule, or the step budget ran out.
    Finding,
    /// A [`Cancellation`](crate::Cancellation) stopped it.
    Cancelled,
}

impl Error {
    /// What class of error it is. A finding outranks a failed expectation.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The findings that the job got and did not expect.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub(crate) fn input(report: impl ToString) -> Self {
        Self { kind: ErrorKind::Input, report: report.to_string(), findings: Vec::new() }
    }

    pub(crate) fn of_files(error: spvray_scenes::Error) -> Self {
        Self::input(plain(&diagnostic::error(&error)))
    }

    pub(crate) fn of_report(error: impl Into<spvray_report::Error>) -> Self {
        match error.into() {
            spvray_report::Error::Input(error) => Self::of_files(error),
            spvray_report::Error::Cancelled => {
                Self { kind: ErrorKind::Cancelled, ..Self::input(spvray_interp::Error::Cancelled) }
            }
        }
    }

    pub(crate) fn of_run(findings: Vec<Finding>, failures: Vec<String>) -> Self {
        let kind = if findings.is_empty() { ErrorKind::Expectation } else { ErrorKind::Finding };
        let reports: Vec<_> = findings.iter().map(ToString::to_string).chain(failures).collect();
        Self { kind, report: reports.join("\n\n"), findings }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl std::error::Error for Error {}
