//! `OpTraceRayKHR` and `OpReportIntersectionKHR`.
//!
//! A trace advances every lane to a candidate, runs each distinct intersection or any-hit shader under its mask, and
//! repeats. Then it does the same once for closest-hit and miss.

use spvray_accel::ray_flags::SKIP_CLOSEST_HIT;
use spvray_job::{Handle, Shader};

use super::frame::Frame;
use super::ray_state::Rays;
use super::rays::RayUse;
use super::table::{Invoked, Wanted};
use super::transfer::PassedData;
use super::{Call, OrHalt, Wave};
use crate::bind::table::{TableKind, Terms};
use crate::check::fault::{LimitFault, RayFault};
use crate::code::declared::Declared;
use crate::code::ir::{Effect, ReportOperands, TraceOperands};
use crate::code::lanes::{LANES, Mask, Register};
use crate::code::ops::TRUE;
use crate::code::program::Action;
use crate::code::site::Spot;

const FRONT_FACING: u32 = 0xFE;
const BACK_FACING: u32 = 0xFF;
/// The deepest recursion that any device allows. A trace beyond it is skipped.
const MAX_DEPTH: u32 = 31;

#[derive(Default)]
pub struct Traversal<'a> {
    /// Their `hits` are what shaders are shown: the candidates, and at the end the closest hits.
    pub rays: Rays<'a>,
    /// As the shader passed them.
    pub flags: Register,
    sbt_offset: Register,
    sbt_stride: Register,
    miss_index: Register,
    /// What goes with the hits that shaders are shown, and with the committed ones.
    pub reported: Reported,
    committed: Reported,
    /// The verdicts of the any-hit shaders that have just run.
    pub ignored: Mask,
    pub terminated: Mask,
    /// The trace instruction, and the payload that it sent.
    origin: Option<(Spot, Option<&'a Declared>)>,
}

/// What intersection shaders gave with their hits.
pub struct Reported {
    pub attributes: PassedData,
    pub kinds: Register,
    pub shaders: [Option<Handle<Shader>>; LANES],
}

/// A shader that is to run for some lanes, and the records that they chose it by.
#[derive(Clone, Copy)]
pub struct Shading<'r> {
    pub shader: Handle<Shader>,
    pub lanes: Mask,
    pub table: TableKind,
    pub records: &'r Register,
}

/// The caller's frame and its stop, if lanes may wait before they are shaded.
type MayWait<'f, 'a> = Option<(&'f Frame<'a>, usize)>;

impl Default for Reported {
    fn default() -> Self {
        Self { attributes: PassedData::default(), kinds: Register::ZERO, shaders: [None; LANES] }
    }
}

impl Traversal<'_> {
    pub fn hit_kind(&self, lane: usize) -> u32 {
        match &self.rays.hits[lane] {
            hit if !hit.triangle => self.reported.kinds[lane],
            hit if hit.front_face => FRONT_FACING,
            _ => BACK_FACING,
        }
    }

    fn triangles(&self, mask: Mask) -> Mask {
        mask.such_that(|lane| self.rays.hits[lane].triangle)
    }

    #[inline]
    fn record_terms(&self, lane: usize) -> Terms {
        let hit = &self.rays.hits[lane];
        Terms {
            instance_offset: self.rays.scenes[lane].map_or(0, |scene| scene.instance(hit.instance).sbt_offset),
            geometry: hit.geometry,
            stride: self.sbt_stride[lane] & 0xF,
            offset: self.sbt_offset[lane] & 0xF,
        }
    }

    /// Commits the candidates that no any-hit shader has ignored. Returns those, and the ones that are now closest.
    fn confirm(&mut self, mask: Mask) -> (Mask, Mask) {
        let (accepted, Rays { cursors, hits, .. }) = (mask - std::mem::take(&mut self.ignored), &mut self.rays);
        let closest = accepted.such_that(|lane| cursors[lane].commit(hits[lane]));
        std::mem::take(&mut self.terminated).for_each(|lane| cursors[lane].end());
        (accepted, closest)
    }
}

impl<'a> Wave<'a> {
    /// Returns the lanes that come back, and do not wait in the pool.
    pub(super) fn trace(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        payload: Option<&'a Declared>,
        nv: bool,
        mask: Mask,
        outer: &Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        let (spot, depth, allowed) = (frame.spot(action.site), outer.depth + 1, self.launch.max_recursion_depth);
        if depth > allowed {
            self.fault(spot, mask, |_| LimitFault::Recursion { depth, allowed });
        }
        let (operands, sent) = TraceOperands::split(&action.args);
        let mut waiting = Mask::NONE;
        self.nested(frame, action, sent, mask, |wave, frame, data| {
            if wave.checked && depth > MAX_DEPTH.max(allowed) {
                return Ok(());
            }
            let mut traversal = wave.spare_traversals.pop().unwrap_or_default();
            let usage = if nv { RayUse::NvTrace } else { RayUse::Trace };
            wave.start_rays(&mut traversal.rays, frame, spot, operands.ray(), usage, mask);
            (traversal.flags, traversal.miss_index) = (frame[operands.flags], frame[operands.miss_index]);
            (traversal.sbt_offset, traversal.sbt_stride) = (frame[operands.sbt_offset], frame[operands.sbt_stride]);
            traversal.origin = Some((spot, payload));
            let mut call = Call {
                traversal: Some(&mut traversal),
                data,
                depth,
                workgroup: outer.workgroup,
                table: outer.table,
                records: outer.records,
            };
            wave.search(mask, &mut call)?;
            waiting = wave.shade(mask, action.stop.map(|stop| (frame, stop)), &mut call)?;
            wave.spare_traversals.push(traversal);
            Ok(())
        })?;
        Ok(mask - waiting)
    }

    /// Does the rest of a trace, for lanes that have waited for their shader.
    pub(super) fn finish_trace(
        &mut self,
        frame: &mut Frame,
        action: &'a Action,
        shading: Shading,
        mut traversal: Box<Traversal<'a>>,
        mut data: PassedData,
        outer: &Call<'_, 'a>,
    ) -> OrHalt {
        let (spot, Shading { shader, lanes, table, records }) = (frame.spot(action.site), shading);
        if let Effect::Trace { payload, .. } = &action.effect {
            traversal.origin = Some((spot, payload.as_deref()));
        }
        let (depth, workgroup) = (outer.depth + 1, outer.workgroup);
        let mut call = Call { traversal: Some(&mut traversal), data: &mut data, table, records, depth, workgroup };
        self.start(shader, lanes, spot, &mut call)?;
        self.spare_traversals.push(traversal);
        self.hand_back(data, frame, action);
        if let Some(watched) = &action.watched {
            self.after(frame, watched, Mask::NONE);
        }
        Ok(())
    }

    fn search(&mut self, mask: Mask, call: &mut Call<'_, 'a>) -> OrHalt {
        let mut searching = mask;
        loop {
            searching = self.advance(&mut call.rays().rays, searching);
            if searching.is_empty() {
                return Ok(());
            }
            if self.is_recorded(searching) {
                self.record_candidate(&call.rays().rays);
            }
            let triangles = call.rays().triangles(searching);
            self.run_stage(Invoked::AnyHit, triangles, None, None, call)?;
            call.rays().confirm(triangles);
            self.run_stage(Invoked::Intersection, searching - triangles, None, None, call)?;
        }
    }

    /// Runs the closest-hit and miss shaders. Returns the lanes that wait for theirs instead.
    fn shade(&mut self, mask: Mask, stop: MayWait, call: &mut Call<'_, 'a>) -> OrHalt<Mask> {
        let traversal = call.rays();
        if self.is_recorded(mask) {
            self.record_closest(&traversal.rays);
        }
        std::mem::swap(&mut traversal.reported, &mut traversal.committed);
        let Rays { cursors, hits, .. } = &mut traversal.rays;
        let hit = mask.such_that(|lane| cursors[lane].committed().map(|&closest| hits[lane] = closest).is_some());
        let shaded = hit.such_that(|lane| traversal.flags[lane] & SKIP_CLOSEST_HIT == 0);
        let waiting = self.run_stage(Invoked::ClosestHit, shaded, None, stop, call)?;
        Ok(waiting | self.run_stage(Invoked::Miss, mask - hit, None, stop, call)?)
    }

    /// Runs one stage's shaders for the lanes of `mask`, from the trace or else from the report at `from`. Returns the
    /// lanes that wait for theirs instead.
    fn run_stage(
        &mut self,
        stage: Invoked,
        mask: Mask,
        from: Option<Spot>,
        stop: MayWait,
        call: &mut Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        let traversal = call.rays();
        let Some((spot, payload)) = traversal.origin.filter(|_| !mask.is_empty()) else { return Ok(Mask::NONE) };
        let mut records = Register::ZERO;
        let mut wanted = Wanted { stage, triangles: Mask::NONE };
        if stage == Invoked::Miss {
            records = Register(traversal.miss_index.0.map(|index| index & 0xFFFF));
        } else {
            wanted.triangles = traversal.triangles(mask);
            mask.for_each(|lane| records[lane] = traversal.record_terms(lane).index());
        }
        if self.is_replaying() {
            self.mistake_records(&mut records, mask);
        }
        let terms = |lane| (stage != Invoked::Miss).then(|| traversal.record_terms(lane));
        let chosen = self.choose(wanted, &mut records, mask, spot, terms);
        let mut waiting = Mask::NONE;
        for (shader, lanes) in chosen {
            if stage != Invoked::Intersection {
                self.compare_data(payload, spot, shader, lanes);
            }
            let shading = Shading { shader, lanes, table: stage.table(), records: &records };
            if let (Some((frame, stop)), Some(traversal)) = (stop, &call.traversal)
                && self.waits_for_shader(frame, stop, shading, traversal, call.data)
            {
                waiting |= lanes;
                continue;
            }
            let traversal = call.traversal.as_deref_mut();
            let mut inner = Call {
                traversal,
                data: call.data,
                table: stage.table(),
                records: &records,
                depth: call.depth,
                workgroup: call.workgroup,
            };
            self.start(shader, lanes, from.unwrap_or(spot), &mut inner)?;
        }
        Ok(waiting)
    }

    /// Returns the lanes whose intersection shader goes on: it stops where its report has ended the ray.
    pub(super) fn report_hit(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        mask: Mask,
        call: &mut Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        let (operands, attributes) = ReportOperands::split(&action.args);
        let (spot, t, kinds) = (frame.spot(action.site), &frame[operands.t], &frame[operands.hit_kind]);
        if self.checked {
            self.check_hit_kinds(kinds, spot, mask);
        }
        let Traversal { rays, reported, .. } = call.rays();
        let in_range = mask
            .such_that(|lane| (rays.cursors[lane].ray().t_min..=rays.cursors[lane].t_max()).contains(&t.float(lane)));
        for lane in in_range {
            (rays.hits[lane].t, reported.kinds[lane], reported.shaders[lane]) =
                (t.float(lane), kinds[lane], Some(frame.shader));
        }
        reported.attributes.store_from(self.level, frame, attributes, action.arg_origins(), in_range);
        let translucent = in_range.such_that(|lane| !rays.hits[lane].opaque);
        self.run_stage(Invoked::AnyHit, translucent, Some(spot), None, call)?;

        let (accepted, closest) = call.rays().confirm(in_range);
        let Traversal { rays, reported, committed, .. } = call.rays();
        committed.attributes.store(
            self.level,
            reported.attributes.values.iter(),
            reported.attributes.origins.iter(),
            closest,
        );
        for lane in closest {
            (committed.kinds[lane], committed.shaders[lane]) = (reported.kinds[lane], reported.shaders[lane]);
        }
        frame[action.results[0]] = Register::ZERO;
        frame[action.results[0]].fill_masked(self.level, TRUE, accepted);
        Ok(mask - accepted.such_that(|lane| rays.cursors[lane].ended()))
    }

    fn check_hit_kinds(&mut self, kinds: &Register, spot: Spot, mask: Mask) {
        let beyond = mask - kinds.lanes_at_most(self.level, 127);
        // The conformance suite itself reports a triangle's kinds, so every driver takes them.
        let loose = beyond.such_that(|lane| matches!(kinds[lane], FRONT_FACING | BACK_FACING));
        self.remark(spot, loose, |lane| RayFault::TriangleHitKind(kinds[lane]));
        self.fault(spot, beyond - loose, |lane| RayFault::HitKind(kinds[lane]));
    }
}

impl<'a> Call<'_, 'a> {
    fn rays(&mut self) -> &mut Traversal<'a> {
        self.traversal.as_deref_mut().expect("only a trace starts the stages that have rays")
    }
}
