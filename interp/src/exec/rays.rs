//! A wave's rays on their way through their scenes. Traces and ray queries share this.

use spvray_accel::{Ray, advance_wave};
use spvray_job::Descriptor;

use super::Wave;
use super::frame::Frame;
use super::ray_state::Rays;
use crate::check::{Note, ray};
use crate::code::descriptor;
use crate::code::finding_kind::FindingKind;
use crate::code::lanes::{Mask, Reg};
use crate::code::program::Action;

/// What a ray, and each candidate that it meets, counts for in the step budget.
const RAY_COST: u64 = 64;
const CANDIDATE_COST: u64 = 16;

/// The registers that describe new rays.
pub struct RayArgs<'r> {
    pub scene: Reg,
    pub flags: Reg,
    pub cull_mask: Reg,
    /// origin (3), tmin, direction (3), tmax
    pub geometry: &'r [Reg],
    /// The ray flags that the pipeline adds.
    pub added_flags: u32,
    pub rules: Rules,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rules {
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
        action: &Action,
        args: &RayArgs,
        mask: Mask,
    ) {
        let (prepared, spot, query) = (self.launch.prepared, frame.spot(action.site), args.rules == Rules::Query);
        let geometry: [_; 8] = std::array::from_fn(|index| &frame[args.geometry[index]]);
        let (flags, cull_mask) = (&frame[args.flags], &frame[args.cull_mask]);
        for lane in mask {
            let [x, y, z, t_min, dx, dy, dz, t_max] = geometry.map(|register| register.float(lane));
            let (flags, cull_mask) = (flags[lane] | args.added_flags, cull_mask[lane]);
            rays.cursors[lane].start(&Ray {
                origin: [x, y, z],
                direction: [dx, dy, dz],
                t_min,
                t_max,
                flags,
                cull_mask,
            });
        }
        for (word, lanes) in frame[args.scene].groups(self.level, mask) {
            // Acceleration structures may always differ between invocations.
            let scene = match self.descriptor(word | descriptor::NON_UNIFORM, spot, lanes, mask) {
                Some(&Descriptor::TopLevel(Some(top))) => Some(&prepared.scenes[top.index()]),
                _ => None,
            };
            lanes.for_each(|lane| rays.scenes[lane] = scene);
        }
        if self.checked {
            let invalid = mask.such_that(|lane| !ray::has_valid_numbers(rays.cursors[lane].ray()));
            self.fault(FindingKind::RayArgument, spot, invalid, |lane| {
                ray::numbers_note(rays.cursors[lane].ray(), query)
            });
            for (flags, lanes) in flags.groups(self.level, mask).filter(|_| args.rules != Rules::NvTrace) {
                if let Some(note) = ray::flags_note(flags, args.added_flags, query) {
                    self.fault(FindingKind::RayFlags, spot, lanes, |_| note);
                }
            }
        }
        self.clock.increment(mask);
        if self.is_replaying() {
            self.plan_rays(rays, mask);
        }
        self.report.rays += u64::from(mask.len());
        self.steps += RAY_COST * u64::from(mask.len());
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
        let top_levels = &self.launch.prepared.job.top_levels;
        let unknown = mask.such_that(|lane| {
            let address = Some(frame.bits(&action.args, lane));
            let found = top_levels.iter().position(|top| top.address == address);
            frame[action.results[0]][lane] = found.map_or(0, |index| descriptor::join(descriptor::SCENES, index));
            found.is_none()
        });
        self.fault(FindingKind::DeviceAddress, frame.spot(action.site), unknown, |lane| {
            let message = format!(
                "{:#x} is not the address of a top-level acceleration structure",
                frame.bits(&action.args, lane)
            );
            Note::new("SPV_KHR_ray_tracing, OpConvertUToAccelerationStructureKHR", message)
        });
    }
}
