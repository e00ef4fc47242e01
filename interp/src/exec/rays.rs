//! A wave's rays on their way through their scenes. Traces and ray queries share this.

use spvray_accel::advance_wave;
use spvray_job::Descriptor;

use super::Wave;
use super::frame::Frame;
use super::ray_state::Rays;
use crate::check::fault::{MemoryFault, RayFault};
use crate::check::ray;
use crate::code::ir::RayOperands;
use crate::code::lanes::{Mask, Reg};
use crate::code::program::Action;
use crate::code::site::Spot;
use crate::code::{descriptor, origin};

/// What a ray, and each candidate that it meets, counts for in the step budget.
const RAY_COST: u64 = 64;
const CANDIDATE_COST: u64 = 16;

/// What rays are started for, which decides the rules that they must keep.
#[derive(Clone, Copy, PartialEq)]
pub enum RayUse {
    Trace,
    /// Any flags may go together.
    NvTrace,
    Query,
}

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
        let added_flags = if usage == RayUse::Query { 0 } else { launch.skip_flags() };
        let registers = operands.map(|reg| &frame[reg]);
        mask.for_each(|lane| rays.cursors[lane].start(&registers.to_ray(added_flags, |register| register[lane])));
        for (word, lanes) in registers.scene.groups(self.level, mask) {
            // Acceleration structures may always differ between invocations.
            self.check_descriptor(word | descriptor::NON_UNIFORM, spot, lanes, mask);
            let top_level = launch.descriptor(word).and_then(Descriptor::top_level);
            let scene = top_level.and_then(|it| launch.memory.scenes.top_level(it));
            if let Some(structure) = top_level.filter(|_| scene.is_none()) {
                self.fault(spot, lanes, |_| MemoryFault::UnbuiltScene { structure, query: usage == RayUse::Query });
            }
            lanes.for_each(|lane| rays.scenes[lane] = scene);
        }
        if self.checked {
            let query = usage == RayUse::Query;
            self.check_numbers(rays, spot, query, mask);
            for (flags, lanes) in registers.flags.groups(self.level, mask).filter(|_| usage != RayUse::NvTrace) {
                if let Some(fault) = ray::flags_fault(flags, added_flags, query) {
                    self.fault(spot, lanes, |_| fault);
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

    fn check_numbers(&mut self, rays: &Rays, spot: Spot, query: bool, mask: Mask) {
        let invalid = mask.such_that(|lane| !ray::has_valid_numbers(rays.cursors[lane].ray()));
        if !invalid.is_empty() {
            let (origins, consumed) = (&self.launch.prepared.origins, self.watch.nans_consumed_at(spot));
            self.fault(spot, invalid, |lane| {
                let ray = *rays.cursors[lane].ray();
                let nan = origin::is_nan(consumed[lane]).then(|| origins.place(consumed[lane]));
                RayFault::Numbers { ray, flaw: ray::flaw(&ray), query, nan }
            });
        }
    }

    /// Takes each ray to its next candidate, and returns the lanes that have one.
    pub(super) fn advance(&mut self, rays: &mut Rays<'a>, mut mask: Mask) -> Mask {
        let mut found = rays.advance_planned(&mut mask);
        while let Some(first) = mask.first() {
            let address = |lane: usize| rays.scenes[lane].map(std::ptr::from_ref);
            let lanes = mask.such_that(|lane| address(lane) == address(first));
            if let Some(scene) = rays.scenes[first] {
                found |= Mask(advance_wave(self.level, scene, &mut rays.cursors, lanes.0, &mut rays.hits));
            }
            mask -= lanes;
        }
        self.steps += CANDIDATE_COST * u64::from(found.len());
        found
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
