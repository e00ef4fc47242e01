//! Traces and `OpReportIntersectionKHR`.
//!
//! A trace advances every lane to a candidate, runs each distinct intersection or any-hit shader under its mask, and
//! repeats. Then it does the same once for closest-hit and miss, unless it is to fill a hit object.

use spvray_accel::ray_flags::SKIP_CLOSEST_HIT;
use spvray_job::{Handle, Shader};

use super::frame::Frame;
use super::hit_words::{self, BACK_FACING, FRONT_FACING};
use super::table::{Invoked, Wanted, record_name};
use super::transfer::PassedData;
use super::traversal::Traversal;
use super::{Call, OrHalt, Wave};
use crate::bind::table::TableKind;
use crate::check::fault::{LimitFault, RayFault};
use crate::code::declared::Declared;
use crate::code::ir::{Effect, HitObjectOperands, RayUse, ReportOperands, TraceOperands};
use crate::code::lanes::{Mask, Reg, Register};
use crate::code::ops::TRUE;
use crate::code::program::Action;
use crate::code::site::Spot;

/// The deepest recursion that any device allows. A trace beyond it is skipped.
const MAX_DEPTH: u32 = 31;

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

impl<'a> Wave<'a> {
    /// Returns the lanes that come back, and do not wait in the pool.
    pub(super) fn trace(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        payload: Option<&'a Declared>,
        usage: RayUse,
        mask: Mask,
        outer: &Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        let ((operands, sent), spot) = (TraceOperands::split(&action.args), frame.spot(action.site));
        let (depth, mut waiting) = (self.deeper(spot, mask, outer), Mask::NONE);
        if usage.fills_hit_object() {
            action.written().for_each(|reg| frame[reg] = Register::ZERO);
        }
        self.nested(frame, action, sent, mask, |wave, frame, data| {
            let Some(depth) = depth else { return Ok(()) };
            let mut traversal = wave.spare_traversals.pop().unwrap_or_default();
            wave.start_rays(&mut traversal.rays, frame, spot, operands.ray(), usage, mask);
            (traversal.flags, traversal.miss_index) = (frame[operands.flags], frame[operands.miss_index]);
            (traversal.sbt_offset, traversal.sbt_stride) = (frame[operands.sbt_offset], frame[operands.sbt_stride]);
            traversal.origin = Some((spot, payload));
            let mut call = Call { traversal: Some(&mut traversal), data, depth, ..*outer };
            wave.search(mask, &mut call)?;
            if wave.is_recorded(mask) {
                wave.record_closest(call.rays());
            }
            let hit = call.rays().conclude(mask);
            match usage.fills_hit_object() {
                true => mask.for_each(|lane| wave.fill_hit_object(frame, action, operands.scene, &traversal, lane)),
                false => {
                    waiting = wave.run_endings(hit, mask - hit, action.stop.map(|stop| (&*frame, stop)), &mut call)?
                }
            }
            wave.spare_traversals.push(traversal);
            Ok(())
        })?;
        Ok(mask - waiting)
    }

    /// The depth of the shaders that a trace or a hit object runs. `None` if they are too deep to run at all.
    pub(super) fn deeper(&mut self, spot: Spot, mask: Mask, outer: &Call) -> Option<u32> {
        let (depth, allowed) = (outer.depth + 1, self.launch.max_recursion_depth);
        if depth > allowed {
            self.fault(spot, mask, |_| LimitFault::Recursion { depth, allowed });
        }
        (!self.checked || depth <= MAX_DEPTH.max(allowed)).then_some(depth)
    }

    fn fill_hit_object(&self, frame: &mut Frame, action: &Action, scene: Reg, traversal: &Traversal, lane: usize) {
        let (cursor, reported) = (&traversal.rays.cursors[lane], &traversal.reported);
        let (head, attributes) = HitObjectOperands::split(&action.results);
        let mut words = hit_words::words(frame[scene][lane], cursor.ray(), cursor.committed());
        words.flags = traversal.flags[lane];
        words.record = match cursor.committed() {
            Some(_) => traversal.record_terms(lane).index(),
            None => traversal.miss_index[lane] & 0xFFFF,
        };
        match cursor.committed() {
            Some(hit) if hit.triangle => frame.put(attributes, lane, &hit.barycentrics.map(f32::to_bits)),
            Some(_) => {
                let (shader, given) = (reported.shaders[lane], &reported.attributes);
                let count = self.attributes_of(shader).map_or(0, Declared::words);
                (words.hit_kind, words.attribute_count) = (reported.kinds[lane], count as u32);
                words.reporter = shader.map_or(0, |shader| shader.index() as u32 + 1);
                for (regs, given) in [(attributes, &given.values), (action.result_origins(), &given.origins)] {
                    regs.iter().zip(given).take(count).for_each(|(&reg, word)| frame[reg][lane] = word[lane]);
                }
            }
            None => {}
        }
        hit_words::write(frame, head, lane, words);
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
    pub(super) fn run_endings(
        &mut self,
        hit: Mask,
        missed: Mask,
        stop: MayWait,
        call: &mut Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        let traversal = call.rays();
        let shaded = hit.such_that(|lane| traversal.flags[lane] & SKIP_CLOSEST_HIT == 0);
        let waiting = self.run_stage(Invoked::ClosestHit, shaded, None, stop, call)?;
        Ok(waiting | self.run_stage(Invoked::Miss, missed, None, stop, call)?)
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
        let wanted =
            Wanted { stage, triangles: if stage == Invoked::Miss { Mask::NONE } else { traversal.triangles(mask) } };
        let has_terms = stage != Invoked::Miss && traversal.from_objects.is_none();
        match &traversal.from_objects {
            Some(objects) => records = objects.records,
            None if has_terms => mask.for_each(|lane| records[lane] = traversal.record_terms(lane).index()),
            None => records = Register(traversal.miss_index.0.map(|index| index & 0xFFFF)),
        }
        if self.is_replaying() {
            self.mistake_records(&mut records, mask);
        }
        let terms = |lane| has_terms.then(|| traversal.record_terms(lane));
        let chosen = self.choose(wanted, &mut records, mask, spot, terms);
        let mut waiting = Mask::NONE;
        for (shader, lanes) in chosen {
            if stage != Invoked::Intersection {
                let (launch, traversal) = (self.launch, &*call.rays());
                let terms = |lane| has_terms.then(|| traversal.record_terms(lane));
                let record = |lane| record_name(launch, stage.table(), records[lane], terms(lane));
                self.compare_data(payload, spot, shader, lanes, record);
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
        self.check_within_boxes(rays, t, spot, in_range);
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
