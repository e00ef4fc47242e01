//! How a job is run.

use serde::{Deserialize, Serialize};

use super::cancellation::Cancellation;
use crate::code::finding_kind::{Checks, FindingKind};
use crate::lower::context::Pass;

/// A crop of the launch IDs in x and y.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    pub origin: [u32; 2],
    pub size: [u32; 2],
}

#[derive(Clone, Debug)]
pub struct Options {
    pub checks: Checks,
    /// Kinds of finding to keep quiet about.
    pub allow: Vec<FindingKind>,
    /// 0 is one for each core.
    pub threads: usize,
    pub region: Option<Region>,
    /// The most steps that one wave may take. A step is about one operation on its 64 lanes.
    pub step_budget: u64,
    /// Whether to use the processor's widest instructions. The results are the same either way.
    pub simd: bool,
    /// Whether to count the lines and branches that invocations reach.
    pub coverage: bool,
    /// For tests of the optimiser.
    pub skipped_passes: Vec<Pass>,
    /// The flag that stops whatever runs with these options, or with a clone of them.
    pub cancellation: Cancellation,
}

impl Options {
    /// A few seconds of work.
    pub const DEFAULT_STEP_BUDGET: u64 = 1_000_000_000;
}

impl Default for Options {
    fn default() -> Self {
        let step_budget = Self::DEFAULT_STEP_BUDGET;
        Self {
            checks: Checks::default(),
            allow: Vec::new(),
            threads: 0,
            region: None,
            step_budget,
            simd: true,
            coverage: false,
            skipped_passes: Vec::new(),
            cancellation: Cancellation::default(),
        }
    }
}
