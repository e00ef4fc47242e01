//! `OpTraceRayKHR` and `OpReportIntersectionKHR`.
//!
//! A trace advances every lane to a candidate, runs each distinct intersection or any-hit shader under its mask, and
//! repeats. Then it does the same once for closest-hit and miss.

use spirv::ExecutionModel::{self, *};
use spvray_accel::ray_flags::SKIP_CLOSEST_HIT;
use spvray_job::{Handle, Shader};

use super::frame::Frame;
use super::ray_state::Rays;
use super::rays::{RayArgs, Rules};
use super::table::Wanted;
use super::transfer::Words;
use super::{Call, Flow, Wave};
use crate::check::Note;
use crate::code::declared::Declared;
use crate::code::finding_kind::FindingKind;
use crate::code::ir::TRACE_ARGS;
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
    pub attributes: Words,
    kinds: Register,
    pub shaders: [Option<Handle<Shader>>; LANES],
}

impl Default for Reported {
    fn default() -> Self {
        Self { attributes: Words::default(), kinds: Register::ZERO, shaders: [None; LANES] }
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

    /// The instance's offset, the geometry's index, the stride and the ray's offset.
    #[inline]
    fn record_terms(&self, lane: usize) -> [u32; 4] {
        let hit = &self.rays.hits[lane];
        let instance = self.rays.scenes[lane].map_or(0, |scene| scene.instance(hit.instance).sbt_offset);
        [instance, hit.geometry, self.sbt_stride[lane] & 0xF, self.sbt_offset[lane] & 0xF]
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
    pub(super) fn trace(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        payload: Option<&'a Declared>,
        nv: bool,
        mask: Mask,
        outer: &Call<'_, 'a>,
    ) -> Flow {
        let (spot, depth, allowed) = (frame.spot(action.site), outer.depth + 1, self.launch.max_recursion_depth);
        if depth > allowed {
            self.fault(FindingKind::RecursionDepth, spot, mask, |_| {
                let message = format!("this trace runs shaders at depth {depth}, and the pipeline allows {allowed}");
                Note::new(
                    "Vulkan, Shader Call Instructions; VUID-vkCmdTraceRaysKHR-maxPipelineRayRecursionDepth-03679",
                    message,
                )
            });
        }
        self.nested(frame, action, TRACE_ARGS, mask, |wave, frame, data| {
            if wave.checked && depth > MAX_DEPTH.max(allowed) {
                return Ok(());
            }
            let mut traversal = wave.spare_traversals.pop().unwrap_or_default();
            let &[scene, flags, cull_mask, sbt_offset, sbt_stride, miss_index, ..] = &action.args[..] else {
                return Ok(());
            };
            let (added_flags, rules) = (wave.launch.skip_flags(), if nv { Rules::NvTrace } else { Rules::Trace });
            let args = RayArgs { scene, flags, cull_mask, geometry: &action.args[6..], added_flags, rules };
            wave.start_rays(&mut traversal.rays, frame, action, &args, mask);
            (traversal.flags, traversal.miss_index) = (frame[flags], frame[miss_index]);
            (traversal.sbt_offset, traversal.sbt_stride) = (frame[sbt_offset], frame[sbt_stride]);
            traversal.origin = Some((spot, payload));
            let mut call = Call {
                traversal: Some(&mut traversal),
                data,
                depth,
                workgroup: outer.workgroup,
                region: outer.region,
                records: outer.records,
            };
            wave.traverse(mask, &mut call)?;
            wave.spare_traversals.push(traversal);
            Ok(())
        })
    }

    fn traverse(&mut self, mask: Mask, call: &mut Call<'_, 'a>) -> Flow {
        let mut searching = mask;
        loop {
            searching = self.advance(&mut call.rays().rays, searching);
            if searching.is_empty() {
                break;
            }
            if self.records(searching) {
                self.record_candidate(&call.rays().rays);
            }
            let triangles = call.rays().triangles(searching);
            self.run_stage(AnyHitKHR, triangles, None, call)?;
            call.rays().confirm(triangles);
            self.run_stage(IntersectionKHR, searching - triangles, None, call)?;
        }
        let traversal = call.rays();
        if self.records(mask) {
            self.record_closest(&traversal.rays);
        }
        std::mem::swap(&mut traversal.reported, &mut traversal.committed);
        let Rays { cursors, hits, .. } = &mut traversal.rays;
        let hit = mask.such_that(|lane| cursors[lane].committed().map(|&closest| hits[lane] = closest).is_some());
        let shaded = hit.such_that(|lane| traversal.flags[lane] & SKIP_CLOSEST_HIT == 0);
        self.run_stage(ClosestHitKHR, shaded, None, call)?;
        self.run_stage(MissKHR, mask - hit, None, call)
    }

    /// Runs one stage's shaders for the lanes of `mask`, from the trace or else from the report at `from`.
    fn run_stage(&mut self, stage: ExecutionModel, mask: Mask, from: Option<Spot>, call: &mut Call<'_, 'a>) -> Flow {
        let traversal = call.rays();
        let Some((spot, payload)) = traversal.origin.filter(|_| !mask.is_empty()) else { return Ok(()) };
        let mut records = Register::ZERO;
        let mut wanted = Wanted { stage, triangles: Mask::NONE };
        if stage == MissKHR {
            records = Register(traversal.miss_index.0.map(|index| index & 0xFFFF));
        } else {
            wanted.triangles = traversal.triangles(mask);
            for lane in mask {
                let [instance, geometry, stride, offset] = traversal.record_terms(lane);
                records[lane] = geometry.saturating_mul(stride).saturating_add(instance + offset);
            }
        }
        let how = |lane| match traversal.record_terms(lane) {
            [instance, geometry, stride, offset] => {
                format!(" (instance offset {instance} + geometry {geometry} × stride {stride} + offset {offset})")
            }
        };
        let chosen = self
            .choose(wanted, &mut records, mask, spot, |lane| if stage == MissKHR { String::new() } else { how(lane) });
        for (shader, lanes) in chosen {
            if stage != IntersectionKHR {
                self.compare_data(payload, spot, shader, lanes);
            }
            let traversal = call.traversal.as_deref_mut();
            let mut inner = Call {
                traversal,
                data: call.data,
                region: wanted.region(),
                records: &records,
                depth: call.depth,
                workgroup: call.workgroup,
            };
            self.start(shader, lanes, from.unwrap_or(spot), &mut inner)?;
        }
        Ok(())
    }

    /// Returns the lanes whose intersection shader goes on: it stops where its report has ended the ray.
    pub(super) fn report_hit(
        &mut self,
        frame: &mut Frame,
        action: &Action,
        mask: Mask,
        call: &mut Call<'_, 'a>,
    ) -> Flow<Mask> {
        let (spot, t, kinds) = (frame.spot(action.site), &frame[action.args[0]], &frame[action.args[1]]);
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
        reported.attributes.store_from(frame, &action.args[2..], action.arg_origins(), in_range);
        let translucent = in_range.such_that(|lane| !rays.hits[lane].opaque);
        self.run_stage(AnyHitKHR, translucent, Some(spot), call)?;

        let (accepted, closest) = call.rays().confirm(in_range);
        let Traversal { rays, reported, committed, .. } = call.rays();
        committed.attributes.store(reported.attributes.values.iter(), reported.attributes.origins.iter(), closest);
        for lane in closest {
            (committed.kinds[lane], committed.shaders[lane]) = (reported.kinds[lane], reported.shaders[lane]);
        }
        frame[action.results[0]] = Register::ZERO;
        frame[action.results[0]].fill_masked(TRUE, accepted);
        Ok(mask - accepted.such_that(|lane| rays.cursors[lane].ended()))
    }
}

impl<'a> Call<'_, 'a> {
    fn rays(&mut self) -> &mut Traversal<'a> {
        self.traversal.as_deref_mut().expect("only a trace starts the stages that have rays")
    }
}
