//! How what a resource holds differs from what was expected.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Mismatch {
    /// `count` of `total` values, bytes or pixels differ, where `allowed` may.
    Elements {
        unit: &'static str,
        from: String,
        count: usize,
        total: usize,
        allowed: usize,
        first: Vec<Difference>,
    },
    Distance {
        measure: &'static str,
        other: String,
        distance: f64,
        limit: f64,
    },
    /// The two sides cannot be compared at all.
    Shape(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub at: String,
    pub got: String,
    pub expected: String,
}

/// Counts comparisons, and keeps the first few that fail.
#[derive(Default)]
pub(super) struct Tally {
    count: usize,
    total: usize,
    first: Vec<Difference>,
}

impl Tally {
    const KEPT: usize = 5;

    pub fn record(&mut self, passed: bool, describe: impl FnOnce() -> Difference) {
        self.total += 1;
        self.count += usize::from(!passed);
        if !passed && self.first.len() < Self::KEPT {
            self.first.push(describe());
        }
    }

    pub fn finish(self, unit: &'static str, from: &str, allowed: usize) -> Result<(), Mismatch> {
        let Self { count, total, first } = self;
        if count <= allowed {
            return Ok(());
        }
        Err(Mismatch::Elements { unit, from: from.into(), count, total, allowed, first })
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Elements { unit, from, count, total, allowed, first } => {
                let (plural, verb) =
                    (if *total == 1 { "" } else { "s" }, if *count == 1 { "differs" } else { "differ" });
                write!(f, "{count} of {total} {unit}{plural} {verb} from {from}")?;
                if *allowed > 0 {
                    write!(f, ", and only {allowed} may")?;
                }
                first.iter().try_for_each(|it| write!(f, "\n  {}: got {}, expected {}", it.at, it.got, it.expected))
            }
            Self::Distance { measure, other, distance, limit } => {
                write!(f, "the {measure} against `{other}` is {distance}, and the limit is {limit}")
            }
            Self::Shape(cause) => f.write_str(cause),
        }
    }
}
