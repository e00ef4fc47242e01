//! What a run has to tell.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use spvray_job::{Failure, Resource};

use crate::check::Finding;
use crate::code::print::Printed;
use crate::tape::coverage::Coverage;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The time taken to build acceleration structures.
    pub build_seconds: f64,
    /// The work done since the machine was made or restarted.
    pub shaders_lowered: usize,
    pub structures_built: usize,
    pub dispatches: Vec<DispatchStats>,
    pub findings: Vec<Finding>,
    /// How many expectations were checked, and those that failed.
    pub expectations: usize,
    pub failures: Vec<Failure>,
    pub printed: Vec<Printed>,
    /// Where a limit made the run tell less than it might have, a device might do otherwise, or the job is odd.
    pub warnings: BTreeSet<String>,
    /// Whether the step budget ran out or a dispatch was cancelled, and the rest of the job was left undone.
    pub halted: bool,
    pub rays_met_geometry: bool,
    /// The resources that shaders can write.
    pub writable: BTreeSet<Resource>,
    pub coverage: Coverage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DispatchStats {
    pub pipeline: String,
    pub seconds: f64,
    pub invocations: u64,
    /// Traces and ray queries.
    pub rays: u64,
    /// Of the lanes that were computed, the share whose results were wanted. `None` if spvray computed none.
    pub live_share: Option<f64>,
}
