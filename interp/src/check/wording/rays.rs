//! Rays, hits and ray queries.

use spvray_accel::{Ray, ray_flags};

use super::{NAN_MADE, Note};
use crate::check::fault::{ExclusiveFlags, QueryStatus, RayFault, RayFlaw};
use crate::code::ir::QueryOp;

pub fn note(fault: &RayFault) -> Note {
    match *fault {
        RayFault::Numbers { ref ray, flaw, query, nan } => match nan {
            Some(at) => numbers(ray, flaw, query).related(NAN_MADE, at),
            None => numbers(ray, flaw, query),
        },
        RayFault::ExclusiveFlags { set, flags, query } => {
            let rules = match set {
                ExclusiveFlags::Skipping => ["06552", "06889"],
                ExclusiveFlags::Facing => ["06892", "06890"],
                ExclusiveFlags::Opacity => ["06893", "06891"],
            };
            Note::new(rule(rules, query), format!("the ray flags {} exclude each other", names(flags)))
        }
        RayFault::SkipsAll { flag } => Note::new(
            trace_rule(if flag == ray_flags::SKIP_TRIANGLES { "06553" } else { "06554" }),
            format!("the ray has {}, and its pipeline skips the other kind of primitive", names(flag)),
        ),
        RayFault::HitKind(kind) | RayFault::TriangleHitKind(kind) => Note::new(
            "VUID-RuntimeSpirv-OpReportIntersectionKHR-06998",
            format!("the hit kind is {kind}, and the greatest allowed is 127"),
        ),
        RayFault::PositionsOfBox => Note::new(
            "VUID-HitTriangleVertexPositionsKHR-HitTriangleVertexPositionsKHR-08750",
            "vertex positions are read for a hit that is no triangle",
        ),
        RayFault::GeneratedT { t, interval: [t_min, t_max] } => Note::new(
            "VUID-RuntimeSpirv-OpRayQueryGenerateIntersectionKHR-06353",
            format!("a hit is generated at t = {t:?}, outside the ray's current interval, {t_min:?} to {t_max:?}"),
        ),
        RayFault::Query { op, status } => query(op, status),
    }
}

fn trace_rule(number: &str) -> String {
    format!("VUID-RuntimeSpirv-OpTraceRayKHR-{number}")
}

/// A rule that has one number for traces, and one for queries.
fn rule([of_trace, of_query]: [&str; 2], query: bool) -> String {
    if query { format!("VUID-RuntimeSpirv-OpRayQueryInitializeKHR-{of_query}") } else { trace_rule(of_trace) }
}

fn names(flags: u32) -> String {
    let set = ray_flags::NAMES.into_iter().enumerate().filter(|(bit, _)| flags >> bit & 1 != 0);
    Vec::from_iter(set.map(|(_, name)| name)).join(" and ")
}

fn numbers(&Ray { origin, direction, t_min, t_max, .. }: &Ray, flaw: RayFlaw, query: bool) -> Note {
    let (rules, fault) = match flaw {
        RayFlaw::OriginNotFinite => (["06355", "06348"], format!("origin is {origin:?}, which is not finite")),
        RayFlaw::DirectionNotFinite => (["06355", "06348"], format!("direction is {direction:?}, which is not finite")),
        RayFlaw::NanInterval => (["06358", "06351"], format!("interval, {t_min:?} to {t_max:?}, has a NaN")),
        RayFlaw::NegativeInterval => {
            (["06356", "06349"], format!("interval, {t_min:?} to {t_max:?}, has a negative end"))
        }
        RayFlaw::InvertedInterval => {
            (["06357", "06350"], format!("tmin, {t_min:?}, is greater than its tmax, {t_max:?}"))
        }
    };
    Note::new(rule(rules, query), format!("the ray's {fault}"))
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
