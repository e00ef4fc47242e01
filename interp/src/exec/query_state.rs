//! The states of a ray query, and the operations that are defined in each.

use spvray_accel::Hit;

use super::ray_state::Rays;
use crate::check::Note;
use crate::code::ir::{Property, QueryOp};
use crate::code::lanes::Mask;

/// One query variable, in every lane.
#[derive(Default)]
pub struct Queries<'a> {
    pub rays: Rays<'a>,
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

    pub fn misuse(&self, op: QueryOp, lane: usize) -> Note {
        let (what, committed) = match op {
            QueryOp::Get { property, committed: true } => (format!("the committed {property:?} is read"), true),
            QueryOp::Get { property, .. } => (format!("the candidate's {property:?} is read"), false),
            _ => (format!("{op:?} is called"), false),
        };
        let state = match () {
            _ if !self.initialised.has(lane) => "the query was never initialised",
            _ if committed && self.committed(lane).is_none() => "nothing was hit",
            _ if committed => "the hit is no triangle",
            _ if self.done.has(lane) => "Proceed has already returned false",
            _ if !self.at_candidate.has(lane) => "Proceed has not been called yet",
            _ if self.rays.hits[lane].triangle => "the candidate is a triangle",
            _ => "the candidate is a box",
        };
        Note::new("SPV_KHR_ray_query, Ray Query Instructions", format!("{what}, but {state}"))
    }
}
