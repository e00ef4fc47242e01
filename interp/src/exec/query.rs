//! Ray queries, and the states in which each operation on them is defined.

use spvray_accel::Hit;

use super::Wave;
use super::built_in::write_property;
use super::frame::Frame;
use super::rays::{RayArgs, Rays, Rules};
use crate::FindingKind;
use crate::check::Note;
use crate::ir::{Property, QueryOp};
use crate::lanes::{Mask, Register};
use crate::program::Action;

/// One query variable, in every lane.
#[derive(Default)]
pub struct Queries<'a> {
    pub rays: Rays<'a>,
    initialised: Mask,
    /// The last Proceed returned true.
    at_candidate: Mask,
    /// The last Proceed returned false.
    done: Mask,
    /// A fault was reported since the query was initialised, so any more are its consequences.
    spoilt: Mask,
}

impl Queries<'_> {
    fn committed(&self, lane: usize) -> Option<&Hit> {
        self.rays.cursors[lane].committed()
    }

    /// The lanes of `mask` in which `op` is defined.
    fn allows(&self, op: QueryOp, mask: Mask) -> Mask {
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

    fn misuse(&self, op: QueryOp, lane: usize) -> Note {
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

impl<'a> Wave<'a> {
    pub(super) fn query(&mut self, frame: &mut Frame<'a>, action: &Action, op: QueryOp, mask: Mask) {
        let (numbers, mut queries) = (frame[action.args[0]], std::mem::take(&mut frame.queries));
        action.results.iter().for_each(|&reg| frame[reg] = Register::ZERO);
        for (number, lanes) in numbers.groups(self.level, mask) {
            if op == QueryOp::Declare && queries.len() <= number as usize {
                queries.resize_with(number as usize + 1, Box::default);
            }
            if let Some(query) = queries.get_mut(number as usize) {
                let allowed = self.check_state(frame, action, op, query, lanes);
                self.apply(frame, action, op, query, allowed);
                query.spoilt |= lanes & self.watch.muted;
            }
        }
        frame.queries = queries;
    }

    /// Reports the lanes in which `op` is not defined, and returns the others.
    fn check_state(&mut self, frame: &Frame, action: &Action, op: QueryOp, query: &mut Queries, lanes: Mask) -> Mask {
        if matches!(op, QueryOp::Declare | QueryOp::Initialize) {
            query.spoilt -= lanes;
        }
        let allowed = query.allows(op, lanes);
        if self.checked {
            self.watch.muted |= query.spoilt & (lanes - allowed);
            self.fault(FindingKind::QueryState, frame.spot(action.site), lanes - allowed, |lane| {
                query.misuse(op, lane)
            });
        }
        allowed
    }

    fn apply(&mut self, frame: &mut Frame, action: &Action, op: QueryOp, query: &mut Queries<'a>, lanes: Mask) {
        let (args, rays) = (&action.args, &mut query.rays);
        match op {
            QueryOp::Declare | QueryOp::Initialize => {
                [&mut query.initialised, &mut query.at_candidate, &mut query.done]
                    .into_iter()
                    .for_each(|state| *state -= lanes);
                if op == QueryOp::Initialize {
                    let args = RayArgs {
                        scene: args[1],
                        flags: args[2],
                        cull_mask: args[3],
                        geometry: &args[4..],
                        added_flags: 0,
                        rules: Rules::Query,
                    };
                    self.start_rays(rays, frame, action, &args, lanes);
                    query.initialised |= lanes;
                }
            }
            QueryOp::Proceed => {
                let found = self.advance(rays, lanes);
                (query.at_candidate, query.done) = ((query.at_candidate - lanes) | found, query.done | (lanes - found));
                frame[action.results[0]].fill_masked(crate::ops::TRUE, found);
            }
            QueryOp::Terminate => lanes.for_each(|lane| rays.cursors[lane].end()),
            QueryOp::Confirm => lanes.for_each(|lane| _ = rays.cursors[lane].commit(rays.hits[lane])),
            QueryOp::Generate => {
                let t = &frame[args[1]];
                let interval = |rays: &Rays, lane: usize| rays.cursors[lane].ray().t_min..=rays.cursors[lane].t_max();
                let valid = lanes.such_that(|lane| interval(rays, lane).contains(&t.float(lane)));
                self.fault(FindingKind::GeneratedT, frame.spot(action.site), lanes - valid, |lane| {
                    let (t_min, t_max) = interval(rays, lane).into_inner();
                    let message = format!(
                        "a hit is generated at t = {:?}, outside the ray's current interval, {t_min:?} to {t_max:?}",
                        t.float(lane)
                    );
                    Note::new("VUID-RuntimeSpirv-OpRayQueryGenerateIntersectionKHR-06353", message)
                });
                for lane in valid {
                    let mut hit = rays.hits[lane];
                    hit.t = t.float(lane);
                    rays.cursors[lane].commit(hit);
                }
            }
            QueryOp::Get { property: Property::Type, committed: true } => {
                lanes.for_each(|lane| {
                    frame[action.results[0]][lane] =
                        query.committed(lane).map_or(0, |hit| if hit.triangle { 1 } else { 2 })
                });
            }
            QueryOp::Get { property, committed } => write_property(frame, &action.results, property, lanes, |lane| {
                let cursor = &query.rays.cursors[lane];
                (
                    cursor.ray(),
                    cursor.committed().filter(|_| committed).unwrap_or(&query.rays.hits[lane]),
                    query.rays.scenes[lane],
                )
            }),
        }
    }
}
