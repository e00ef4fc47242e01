//! What a replica is asked, and what it answers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::patch::Patch;
use crate::bind::options::Region;
use crate::check::Tally;
use crate::code::finding_kind::{Checks, FindingKind};
use crate::code::print::Printed;
use crate::exec::Work;

/// One of `count` equal parts of each launch in some steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// A dispatch.
    pub first_step: usize,
    pub end_step: usize,
    pub index: usize,
    pub count: usize,
}

/// The options that decide results.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub checks: Checks,
    pub allow: Vec<FindingKind>,
    pub region: Option<Region>,
    pub step_budget: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub shard: Shard,
    /// One for each dispatch, up to any that halted.
    pub parts: Vec<Part>,
    pub patch: Patch,
    /// Whether it wrote to a table or to a mesh's buffer, which a later launch of the round looks at as it starts.
    pub wrote_inputs: bool,
}

/// What a shard has to tell of one dispatch.
#[derive(Serialize, Deserialize)]
pub struct Part {
    pub tally: Tally,
    pub printed: Vec<Printed>,
    pub warnings: BTreeSet<String>,
    pub work: Work,
    pub seconds: f64,
    pub halted: bool,
}
