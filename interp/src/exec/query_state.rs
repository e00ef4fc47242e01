//! The states of a ray query, and the operations that are defined in each.

use spvray_accel::Hit;

use super::ray_state::Rays;
use crate::check::fault::QueryStatus;
use crate::code::ir::{Property, QueryOp};
use crate::code::lanes::{Mask, Register};

/// One query variable, in every lane.
#[derive(Default)]
pub struct Queries<'a> {
    pub rays: Rays<'a>,
    /// The descriptors of their scenes.
    pub scenes: Register,
    pub initialised: Mask,
    /// The last Proceed returned true.
    pub at_candidate: Mask,
    /// The last Proceed returned false.
    pub done: Mask,
    /// A fault was reported since the query was initialised, so any more are its consequences.
    pub spoilt: Mask,
}

impl Queries<'_> {
    pub fn committed(&self, lane: usize) -> Option<&Hit> {
        self.rays.cursors[lane].committed()
    }

    /// The lanes of `mask` in which `op` is defined.
    pub fn allows(&self, op: QueryOp, mask: Mask) -> Mask {
        use Property::*;
        let (started, candidates) = (mask & self.initialised, mask & self.at_candidate);
        let triangles = || candidates.such_that(|lane| self.rays.hits[lane].triangle);
        match op {
            QueryOp::Declare | QueryOp::Initialize => mask,
            QueryOp::Proceed | QueryOp::Terminate => started - self.done,
            QueryOp::Record => started,
            QueryOp::Confirm => triangles(),
            QueryOp::Generate | QueryOp::Get { property: AabbOpaque, .. } => candidates - triangles(),
            QueryOp::Get { property: RayTMin | RayFlags | WorldRayOrigin | WorldRayDirection, .. }
            | QueryOp::Get { property: Type, committed: true } => started,
            QueryOp::Get { property: T | Barycentrics | FrontFace | TriangleVertexPositions, committed: false } => {
                triangles()
            }
            QueryOp::Get { committed: false, .. } => candidates,
            QueryOp::Get { property: Barycentrics | FrontFace | TriangleVertexPositions, .. } => {
                started.such_that(|lane| self.committed(lane).is_some_and(|hit| hit.triangle))
            }
            QueryOp::Get { .. } => started.such_that(|lane| self.committed(lane).is_some()),
        }
    }

    /// Why `op` is not defined in a lane that it is not allowed in.
    pub fn status(&self, op: QueryOp, lane: usize) -> QueryStatus {
        let committed = matches!(op, QueryOp::Get { committed: true, .. });
        match () {
            _ if !self.initialised.has(lane) => QueryStatus::Uninitialised,
            _ if committed && self.committed(lane).is_none() => QueryStatus::NothingHit,
            _ if committed => QueryStatus::BoxHit,
            _ if self.done.has(lane) => QueryStatus::Finished,
            _ if !self.at_candidate.has(lane) => QueryStatus::NotProceeded,
            _ if self.rays.hits[lane].triangle => QueryStatus::AtTriangle,
            _ => QueryStatus::AtBox,
        }
    }
}
