//! The rules for the arguments of a trace or a query.

use spvray_accel::Ray;
use spvray_accel::ray_flags::*;

use super::Note;

/// Sets of flags that exclude each other, with the rule for traces and the rule for queries.
const EXCLUSIVE: [(u32, [&str; 2]); 3] = [
    (
        SKIP_TRIANGLES | SKIP_AABBS,
        ["VUID-RuntimeSpirv-OpTraceRayKHR-06552", "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06889"],
    ),
    (
        SKIP_TRIANGLES | CULL_BACK_FACING | CULL_FRONT_FACING,
        ["VUID-RuntimeSpirv-OpTraceRayKHR-06892", "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06890"],
    ),
    (
        OPAQUE | NO_OPAQUE | CULL_OPAQUE | CULL_NO_OPAQUE,
        ["VUID-RuntimeSpirv-OpTraceRayKHR-06893", "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06891"],
    ),
];

pub fn flag_names(flags: u32) -> Vec<&'static str> {
    NAMES.into_iter().enumerate().filter(|(bit, _)| flags >> bit & 1 != 0).map(|(_, name)| name).collect()
}

#[inline]
pub fn has_valid_numbers(ray: &Ray) -> bool {
    let finite = ray.origin.iter().chain(&ray.direction).fold(true, |all, value| all & value.is_finite());
    finite & (0.0 <= ray.t_min) & (ray.t_min <= ray.t_max)
}

/// Says what is wrong with a ray that lacks [`has_valid_numbers`].
pub fn numbers_note(ray: &Ray, query: bool) -> Note {
    let Ray { origin, direction, t_min, t_max, .. } = *ray;
    let not_finite = ["VUID-RuntimeSpirv-OpTraceRayKHR-06355", "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06348"];
    let (rules, message) = if !origin.iter().all(|value| value.is_finite()) {
        (not_finite, format!("the ray's origin is {origin:?}, which is not finite"))
    } else if !direction.iter().all(|value| value.is_finite()) {
        (not_finite, format!("the ray's direction is {direction:?}, which is not finite"))
    } else if t_min.is_nan() || t_max.is_nan() {
        let rules = ["VUID-RuntimeSpirv-OpTraceRayKHR-06358", "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06351"];
        (rules, format!("the ray's interval, {t_min:?} to {t_max:?}, has a NaN"))
    } else if t_min.min(t_max) < 0.0 {
        let rules = ["VUID-RuntimeSpirv-OpTraceRayKHR-06356", "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06349"];
        (rules, format!("the ray's interval, {t_min:?} to {t_max:?}, has a negative end"))
    } else {
        let rules = ["VUID-RuntimeSpirv-OpTraceRayKHR-06357", "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06350"];
        (rules, format!("the ray's tmin, {t_min:?}, is greater than its tmax, {t_max:?}"))
    };
    Note::new(rules[usize::from(query)], message)
}

/// Says what is wrong with a ray's flags, given the skip flags that its pipeline adds.
pub fn flags_note(flags: u32, pipeline: u32, query: bool) -> Option<Note> {
    if let Some((set, rules)) = EXCLUSIVE.into_iter().find(|(set, _)| (flags & set).count_ones() > 1) {
        let message = format!("the ray flags {} exclude each other", flag_names(flags & set).join(" and "));
        return Some(Note::new(rules[usize::from(query)], message));
    }
    let (own, skips) = (flags & (SKIP_TRIANGLES | SKIP_AABBS), SKIP_TRIANGLES | SKIP_AABBS);
    (own != 0 && own | pipeline == skips).then(|| {
        let rule = if own == SKIP_TRIANGLES {
            "VUID-RuntimeSpirv-OpTraceRayKHR-06553"
        } else {
            "VUID-RuntimeSpirv-OpTraceRayKHR-06554"
        };
        Note::new(
            rule,
            format!("the ray has {}, and its pipeline skips the other kind of primitive", flag_names(own)[0]),
        )
    })
}
