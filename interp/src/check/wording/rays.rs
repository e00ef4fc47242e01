//! Rays, hits and ray queries.

use spvray_accel::{Ray, ray_flags};

use super::{Note, nan_label};
use crate::check::fault::{ExclusiveFlags, QueryStatus, RayFault, RayFlaw};
use crate::code::ir::{QueryOp, RayUse, Starter};

pub fn note(fault: &RayFault) -> Note {
    match *fault {
        RayFault::Numbers { ref ray, flaw, usage, nan } => match nan {
            Some((at, origin)) => numbers(ray, flaw, usage).related(nan_label(origin), at),
            None => numbers(ray, flaw, usage),
        },
        RayFault::ExclusiveFlags { set, flags, usage } => {
            let numbers = match set {
                ExclusiveFlags::Skipping => [6552, 6889, 7712, 11883],
                ExclusiveFlags::Facing => [6892, 6890, 7713, 11884],
                ExclusiveFlags::Opacity => [6893, 6891, 7714, 11885],
            };
            Note::new(rule(numbers, usage), format!("the ray flags {} exclude each other", names(flags)))
        }
        RayFault::SkipsAll { flag, usage } => Note::new(
            rule([6553, 0, 7715, 11886].map(|number| number + u32::from(flag != ray_flags::SKIP_TRIANGLES)), usage),
            format!("the ray has {}, and its pipeline skips the other kind of primitive", names(flag)),
        ),
        RayFault::UndeclaredMicromapFlag => Note::new(
            "VUID-RuntimeSpirv-RayTracingOpacityMicromapKHR-11542",
            "the ray has ForceOpacityMicromap2State, and its module lacks the capability RayTracingOpacityMicromapKHR",
        ),
        RayFault::MotionNotAllowed(usage) if usage.timed => Note::new(
            motion_rule(
                ["OpTraceRayMotionNV-06367", "OpHitObjectTraceRayMotionNV-07711", "OpHitObjectTraceRayMotionEXT-11877"],
                usage,
            ),
            "a ray is given a time, and its pipeline was made without RAY_TRACING_ALLOW_MOTION",
        ),
        RayFault::MotionNotAllowed(_) => Note::new(
            "VUID-RuntimeSpirv-OpTraceRayKHR-06360",
            "the ray's scene was built with MOTION, and its pipeline was made without RAY_TRACING_ALLOW_MOTION",
        ),
        RayFault::MicromapsNotAllowed => Note::new(
            "VUID-vkCmdTraceRaysKHR-micromap-11640",
            "the ray's scene has micromaps, and its pipeline was made without RAY_TRACING_OPACITY_MICROMAP",
        ),
        RayFault::StillScene(usage) => Note::new(
            motion_rule(["OpTraceRayMotionNV-06365", "OpHitObjectTraceRayMotionNV-07709", "flags-11876"], usage),
            "a ray is given a time, and its scene was built without MOTION",
        ),
        RayFault::GeneratedInMotion => Note::new(
            "VUID-RuntimeSpirv-OpRayQueryGenerateIntersectionKHR-06354",
            "a query generates a hit in a scene that was built with MOTION",
        ),
        RayFault::NoSuchPrimitive { instance, geometry, primitive } => Note::new(
            "SPV_NV_shader_invocation_reorder, OpHitObjectRecordHitNV",
            format!(
                "a hit is recorded on primitive {primitive} of geometry {geometry} of instance {instance}, which the scene does not have"
            ),
        ),
        RayFault::HitKind(kind) | RayFault::TriangleHitKind(kind) => Note::new(
            "VUID-RuntimeSpirv-OpReportIntersectionKHR-06998",
            format!("the hit kind is {kind}, and the greatest allowed is 127"),
        ),
        RayFault::PositionsOfBox => Note::new(
            "VUID-HitTriangleVertexPositionsKHR-HitTriangleVertexPositionsKHR-08750",
            "vertex positions are read for a hit that is no triangle",
        ),
        RayFault::NoDataAccess { query } => Note::new(
            if query { "VUID-RuntimeSpirv-flags-08761" } else { "VUID-HitTriangleVertexPositionsKHR-None-08751" },
            "vertex positions are read from a mesh that was built without ALLOW_DATA_ACCESS",
        ),
        RayFault::GeneratedT { t, interval: [t_min, t_max] } => Note::new(
            "VUID-RuntimeSpirv-OpRayQueryGenerateIntersectionKHR-06353",
            format!("a hit is generated at t = {t:?}, outside the ray's current interval, {t_min:?} to {t_max:?}"),
        ),
        RayFault::Query { op, status } => query(op, status),
    }
}

/// A rule that has a number for traces, for queries, and for each kind of hit object: NV's, and then EXT's.
fn rule([of_trace, of_query, of_nv, of_ext]: [u32; 4], usage: RayUse) -> String {
    let (instruction, number) = match usage.by {
        Starter::Trace | Starter::NvTrace => ("OpTraceRayKHR", of_trace),
        Starter::Query => ("OpRayQueryInitializeKHR", of_query),
        Starter::NvHitObject => ("OpHitObjectTraceRayNV", of_nv),
        Starter::HitObject => ("OpHitObjectTraceRayEXT", of_ext),
    };
    format!("VUID-RuntimeSpirv-{instruction}-{number:05}")
}

/// The same for a rule of timed rays, which no query has.
fn motion_rule([of_trace, of_nv, of_ext]: [&str; 3], usage: RayUse) -> String {
    let own = match usage.by {
        Starter::NvHitObject => of_nv,
        Starter::HitObject => of_ext,
        Starter::Trace | Starter::NvTrace | Starter::Query => of_trace,
    };
    format!("VUID-RuntimeSpirv-{own}")
}

fn names(flags: u32) -> String {
    let set = ray_flags::NAMES.into_iter().enumerate().filter(|(bit, _)| flags >> bit & 1 != 0);
    Vec::from_iter(set.map(|(_, name)| name)).join(" and ")
}

fn numbers(&Ray { origin, direction, t_min, t_max, time, .. }: &Ray, flaw: RayFlaw, usage: RayUse) -> Note {
    // Each kind of ray has the same four rules, in a row.
    let (place, fault) = match flaw {
        RayFlaw::OriginNotFinite => (0, format!("origin is {origin:?}, which is not finite")),
        RayFlaw::DirectionNotFinite => (0, format!("direction is {direction:?}, which is not finite")),
        RayFlaw::NegativeInterval => (1, format!("interval, {t_min:?} to {t_max:?}, has a negative end")),
        RayFlaw::InvertedInterval => (2, format!("tmin, {t_min:?}, is greater than its tmax, {t_max:?}")),
        RayFlaw::NanInterval => (3, format!("interval, {t_min:?} to {t_max:?}, has a NaN")),
        RayFlaw::Time => {
            let rules = ["OpTraceRayMotionNV-06366", "OpHitObjectTraceRayNV-07710", "OpHitObjectTraceRayEXT-11882"];
            return Note::new(
                motion_rule(rules, usage),
                format!("the ray's time is {time:?}, which is not between 0 and 1"),
            );
        }
    };
    let rule = match usage.timed && !usage.fills_hit_object() {
        true => format!("VUID-RuntimeSpirv-OpTraceRayMotionNV-{:05}", 6361 + place),
        false => rule([6355, 6348, 7705, 11878].map(|first| first + place), usage),
    };
    Note::new(rule, format!("the ray's {fault}"))
}

fn query(op: QueryOp, status: QueryStatus) -> Note {
    let what = match op {
        QueryOp::Get { property, committed: true } => format!("the committed {property:?} is read"),
        QueryOp::Get { property, committed: false } => format!("the candidate's {property:?} is read"),
        _ => format!("{op:?} is called"),
    };
    let status = match status {
        QueryStatus::Uninitialised => "the query was never initialised",
        QueryStatus::NothingHit => "nothing was hit",
        QueryStatus::BoxHit => "the hit is no triangle",
        QueryStatus::Finished => "Proceed has already returned false",
        QueryStatus::NotProceeded => "Proceed has not been called yet",
        QueryStatus::AtTriangle => "the candidate is a triangle",
        QueryStatus::AtBox => "the candidate is a box",
    };
    Note::new("SPV_KHR_ray_query, Ray Query Instructions", format!("{what}, but {status}"))
}
