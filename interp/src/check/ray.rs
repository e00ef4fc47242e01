//! The rules for the arguments of a trace or a query.

use spvray_accel::ray_flags::*;
use spvray_accel::{Ray, Tlas};
use spvray_job::pipeline_flags::{ALLOW_MOTION, OPACITY_MICROMAP};

use super::fault::{ExclusiveFlags, RayFault, RayFlaw};
use crate::code::ir::RayUse;

const SKIPS: u32 = SKIP_TRIANGLES | SKIP_AABBS;
const EXCLUSIVE: [(ExclusiveFlags, u32); 3] = [
    (ExclusiveFlags::Skipping, SKIPS),
    (ExclusiveFlags::Facing, SKIP_TRIANGLES | CULL_BACK_FACING | CULL_FRONT_FACING),
    (ExclusiveFlags::Opacity, OPAQUE | NO_OPAQUE | CULL_OPAQUE | CULL_NO_OPAQUE),
];

#[inline]
pub fn has_valid_numbers(ray: &Ray) -> bool {
    let finite = ray.origin.iter().chain(&ray.direction).fold(true, |all, value| all & value.is_finite());
    finite & (0.0 <= ray.t_min) & (ray.t_min <= ray.t_max) & (0.0..=1.0).contains(&ray.time)
}

/// The first thing that is wrong with a ray that lacks [`has_valid_numbers`].
pub fn flaw(&Ray { origin, direction, t_min, t_max, .. }: &Ray) -> RayFlaw {
    if !origin.iter().all(|value| value.is_finite()) {
        RayFlaw::OriginNotFinite
    } else if !direction.iter().all(|value| value.is_finite()) {
        RayFlaw::DirectionNotFinite
    } else if t_min.is_nan() || t_max.is_nan() {
        RayFlaw::NanInterval
    } else if t_min.min(t_max) < 0.0 {
        RayFlaw::NegativeInterval
    } else if t_min > t_max {
        RayFlaw::InvertedInterval
    } else {
        RayFlaw::Time
    }
}

/// What is wrong with a ray's flags, given the skip flags that its pipeline adds.
pub fn flags_fault(flags: u32, pipeline: u32, usage: RayUse) -> Option<RayFault> {
    if let Some((set, members)) = EXCLUSIVE.into_iter().find(|(_, members)| (flags & members).count_ones() > 1) {
        return Some(RayFault::ExclusiveFlags { set, flags: flags & members, usage });
    }
    let flag = flags & SKIPS;
    (flag != 0 && flag | pipeline == SKIPS).then_some(RayFault::SkipsAll { flag, usage })
}

/// What a pipeline with these flags may not do in a scene. `moves` says that the scene was built for motion.
pub fn scene_faults(scene: &Tlas, moves: bool, pipeline: u32, usage: RayUse) -> impl Iterator<Item = RayFault> {
    let faults = [
        ((moves || usage.timed) && pipeline & ALLOW_MOTION == 0, RayFault::MotionNotAllowed(usage)),
        (usage.timed && !moves, RayFault::StillScene(usage)),
        (scene.has_micromaps() && pipeline & OPACITY_MICROMAP == 0, RayFault::MicromapsNotAllowed),
    ];
    faults.into_iter().filter_map(|(is_met, fault)| is_met.then_some(fault))
}
