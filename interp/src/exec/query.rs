//! The operations on ray queries.

use spvray_job::Descriptor;

use super::Wave;
use super::built_in::write_property;
use super::frame::Frame;
use super::hit_words;
use super::query_state::Queries;
use super::ray_state::Rays;
use crate::check::fault::RayFault;
use crate::code::ir::{GenerateOperands, HitObjectOperands, Property, QueryOp, QueryOperands, RayOperands, RayUse};
use crate::code::lanes::{Mask, Register};
use crate::code::ops::TRUE;
use crate::code::program::Action;

impl<'a> Wave<'a> {
    pub(super) fn query(&mut self, frame: &mut Frame<'a>, action: &Action, op: QueryOp, mask: Mask) {
        let (numbers, mut queries) =
            (frame[QueryOperands::of(&action.args).number], std::mem::take(&mut frame.queries));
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
            self.fault(frame.spot(action.site), lanes - allowed, |lane| RayFault::Query {
                op,
                status: query.status(op, lane),
            });
        }
        allowed
    }

    fn apply(&mut self, frame: &mut Frame, action: &Action, op: QueryOp, query: &mut Queries<'a>, lanes: Mask) {
        let ((_, args), rays, spot) = (QueryOperands::split(&action.args), &mut query.rays, frame.spot(action.site));
        match op {
            QueryOp::Declare | QueryOp::Initialize => {
                [&mut query.initialised, &mut query.at_candidate, &mut query.done]
                    .into_iter()
                    .for_each(|state| *state -= lanes);
                if op == QueryOp::Initialize {
                    self.start_rays(rays, frame, spot, RayOperands::of(args), RayUse::QUERY, lanes);
                    query.scenes.store_masked(self.level, &frame[RayOperands::of(args).scene], lanes);
                    query.initialised |= lanes;
                }
            }
            QueryOp::Proceed => {
                let found = self.advance(rays, lanes);
                (query.at_candidate, query.done) = ((query.at_candidate - lanes) | found, query.done | (lanes - found));
                frame[action.results[0]].fill_masked(self.level, TRUE, found);
            }
            QueryOp::Terminate => lanes.for_each(|lane| rays.cursors[lane].end()),
            QueryOp::Confirm => lanes.for_each(|lane| _ = rays.cursors[lane].commit(rays.hits[lane])),
            QueryOp::Generate => {
                let t = &frame[GenerateOperands::of(args).t];
                let interval = |rays: &Rays, lane: usize| rays.cursors[lane].ray().t_min..=rays.cursors[lane].t_max();
                let valid = lanes.such_that(|lane| interval(rays, lane).contains(&t.float(lane)));
                self.fault(spot, lanes - valid, |lane| RayFault::GeneratedT {
                    t: t.float(lane),
                    interval: interval(rays, lane).into_inner().into(),
                });
                if self.checked {
                    let (launch, scenes) = (self.launch, &self.launch.memory.scenes);
                    let scene = |lane: usize| launch.descriptor(query.scenes[lane]).and_then(Descriptor::top_level);
                    let moving = valid.such_that(|lane| scene(lane).is_some_and(|it| scenes.is_built_for_motion(it)));
                    self.remark(spot, moving, |_| RayFault::GeneratedInMotion);
                }
                self.check_within_boxes(rays, t, spot, valid);
                for lane in valid {
                    let mut hit = rays.hits[lane];
                    hit.t = t.float(lane);
                    rays.cursors[lane].commit(hit);
                }
            }
            QueryOp::Record => {
                let (head, barycentrics) = HitObjectOperands::split(&action.results);
                for (lane, hit) in lanes.filter_map(|lane| Some((lane, rays.cursors[lane].committed()?))) {
                    let words = hit_words::words(query.scenes[lane], rays.cursors[lane].ray(), Some(hit));
                    hit_words::write(frame, head, lane, words);
                    frame.put(barycentrics, lane, &hit.barycentrics.map(f32::to_bits));
                }
            }
            QueryOp::Get { property: Property::Type, committed: true } => {
                lanes.for_each(|lane| {
                    frame[action.results[0]][lane] =
                        query.committed(lane).map_or(0, |hit| if hit.triangle { 1 } else { 2 })
                });
            }
            QueryOp::Get { property, committed } => {
                let Rays { cursors, hits, scenes, .. } = &query.rays;
                let hit = |lane: usize| cursors[lane].committed().filter(|_| committed).unwrap_or(&hits[lane]);
                write_property(frame, &action.results, property, lanes, |lane| {
                    (cursors[lane].ray(), hit(lane), scenes[lane])
                });
                if property == Property::TriangleVertexPositions {
                    let hidden =
                        lanes.such_that(|lane| self.launch.memory.scenes.hides_vertices(scenes[lane], hit(lane)));
                    self.remark(spot, hidden, |_| RayFault::NoDataAccess { query: true });
                }
            }
        }
    }
}
