//! A wave's rays on their way through their scenes. Traces and ray queries share this.

use spirv::Capability::RayTracingOpacityMicromapEXT;
use spvray_accel::advance_wave;
use spvray_accel::ray_flags::FORCE_MICROMAP_2_STATE;
use spvray_job::Descriptor;

use super::Wave;
use super::frame::Frame;
use super::ray_state::Rays;
use crate::check::fault::{MemoryFault, RayFault};
use crate::check::{oddity, ray};
use crate::code::ir::{RayOperands, RayUse, Starter};
use crate::code::lanes::{Mask, Reg, Register};
use crate::code::program::Action;
use crate::code::site::Spot;
use crate::code::{descriptor, origin};

/// What a ray, and each candidate that it meets, counts for in the step budget.
const RAY_COST: u64 = 64;
const CANDIDATE_COST: u64 = 16;

impl<'a> Wave<'a> {
    pub(super) fn start_rays(
        &mut self,
        rays: &mut Rays<'a>,
        frame: &Frame,
        spot: Spot,
        operands: RayOperands<Reg>,
        usage: RayUse,
        mask: Mask,
    ) {
        let launch = self.launch;
        let added_flags = if usage == RayUse::QUERY { 0 } else { launch.skip_flags() };
        let registers = operands.map(|reg| &frame[reg]);
        mask.for_each(|lane| rays.cursors[lane].start(&registers.to_ray(added_flags, |register| register[lane])));
        for (word, lanes) in registers.scene.groups(self.level, mask) {
            // Acceleration structures may always differ between invocations.
            self.check_descriptor(word | descriptor::NON_UNIFORM, spot, lanes, mask);
            let top_level = launch.descriptor(word).and_then(Descriptor::top_level);
            let scene = top_level.and_then(|it| launch.memory.scenes.top_level(it));
            if let Some(structure) = top_level.filter(|_| scene.is_none()) {
                self.fault(spot, lanes, |_| MemoryFault::UnbuiltScene { structure, query: usage == RayUse::QUERY });
            }
            lanes.for_each(|lane| rays.scenes[lane] = scene);
            if let Some((structure, scene)) = top_level.zip(scene).filter(|_| self.checked && usage != RayUse::QUERY) {
                let moves = launch.memory.scenes.is_built_for_motion(structure);
                for fault in ray::scene_faults(scene, moves, launch.pipeline_flags, usage) {
                    self.remark(spot, lanes, |_| fault);
                }
            }
        }
        if self.checked {
            self.check_numbers(rays, spot, usage, mask);
            let capabilities = || launch.prepared.job.shaders[spot.shader].module.capabilities();
            for (flags, lanes) in registers.flags.groups(self.level, mask).filter(|_| usage.by != Starter::NvTrace) {
                if let Some(fault) = ray::flags_fault(flags, added_flags, usage) {
                    self.fault(spot, lanes, |_| fault);
                }
                if flags & FORCE_MICROMAP_2_STATE != 0 && !capabilities().contains(&RayTracingOpacityMicromapEXT) {
                    self.remark(spot, lanes, |_| RayFault::UndeclaredMicromapFlag);
                }
            }
        }
        self.clock.increment(self.level, mask);
        if self.is_replaying() {
            self.plan_rays(rays, mask);
        }
        self.report.work.rays += u64::from(mask.len());
        self.steps += RAY_COST * u64::from(mask.len());
    }

    fn check_numbers(&mut self, rays: &Rays, spot: Spot, usage: RayUse, mask: Mask) {
        let invalid = mask.such_that(|lane| !ray::has_valid_numbers(rays.cursors[lane].ray()));
        if !invalid.is_empty() {
            let (origins, consumed) = (&self.launch.prepared.origins, self.watch.nans_consumed_at(spot));
            self.fault(spot, invalid, |lane| {
                let ray = *rays.cursors[lane].ray();
                let nan = origin::is_nan(consumed[lane]).then(|| (origins.place(consumed[lane]), consumed[lane]));
                RayFault::Numbers { ray, flaw: ray::flaw(&ray), usage, nan }
            });
        }
    }

    /// Takes each ray to its next candidate, and returns the lanes that have one.
    pub(super) fn advance(&mut self, rays: &mut Rays<'a>, mut mask: Mask) -> Mask {
        let (mut all, mut found) = (mask, rays.advance_planned(&mut mask));
        while let Some(first) = mask.first() {
            let address = |lane: usize| rays.scenes[lane].map(std::ptr::from_ref);
            let lanes = mask.such_that(|lane| address(lane) == address(first));
            if let Some(scene) = rays.scenes[first] {
                found |= Mask(advance_wave(self.level, scene, &mut rays.cursors, lanes.0, &mut rays.hits));
            }
            mask -= lanes;
        }
        let met = &mut self.report.work.met_geometry;
        *met = *met || !found.is_empty() || all.any(|lane| rays.cursors[lane].committed().is_some());
        self.steps += CANDIDATE_COST * u64::from(found.len());
        found
    }

    /// Remarks on the hits at `t` that do not lie in the boxes which their rays have come to.
    pub(super) fn check_within_boxes(&mut self, rays: &Rays, t: &Register, spot: Spot, mask: Mask) {
        if self.checked && !self.launch.dispatch.is_harness {
            let outside = |lane: usize| {
                oddity::outside_box(rays.scenes[lane], rays.cursors[lane].ray(), &rays.hits[lane], t.float(lane))
            };
            for (lane, oddity) in mask.filter_map(|lane| Some((lane, outside(lane)?))) {
                self.remark(spot, Mask::lane(lane), |_| oddity);
            }
        }
    }

    pub(super) fn scene_at(&mut self, frame: &mut Frame, action: &Action, mask: Mask) {
        let (structures, top_levels) = (&self.launch.prepared.job.structures, &self.launch.slots[descriptor::SCENES]);
        let unknown = mask.such_that(|lane| {
            let address = Some(frame.bits(&action.args, lane));
            let found =
                top_levels.iter().position(|it| it.top_level().is_some_and(|it| structures[it].address == address));
            frame[action.results[0]][lane] = found.map_or(0, |index| descriptor::join(descriptor::SCENES, index));
            found.is_none()
        });
        self.fault(frame.spot(action.site), unknown, |lane| MemoryFault::UnknownScene {
            address: frame.bits(&action.args, lane),
        });
    }
}
