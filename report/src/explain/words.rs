//! The phrases in which rays, primitives and their fates are told.

use spvray_accel::{Culled, MicroState, MicroTriangle, Ray, instance_flags, ray_flags};
use spvray_interp::record::{Bystander, Crossing, Fate, Found, Lookup, Primitive, Remedy, Terms, Unseen};
use spvray_module::spirv::ExecutionModel;

use crate::diagnostic::counted;

pub fn flag_names(flags: u32) -> Vec<String> {
    let name =
        |bit: usize| ray_flags::NAMES.get(bit).map_or_else(|| format!("{:#x}", 1u32 << bit), |&name| name.into());
    (0..32).filter(|bit| flags >> bit & 1 != 0).map(name).collect()
}

pub fn flags(flags: u32) -> String {
    if flags == 0 { "flags 0".into() } else { format!("flags {flags} ({})", flag_names(flags).join(" | ")) }
}

pub fn vector(components: &[f32]) -> String {
    format!("({})", Vec::from_iter(components.iter().map(|it| format!("{it:?}"))).join(", "))
}

pub fn primitive(Primitive { hit, mesh, .. }: &Primitive) -> String {
    let (kind, index, t) = (if hit.triangle { "triangle" } else { "box" }, hit.primitive, hit.t);
    format!("{kind} {index} of `{mesh}` (instance {}, geometry {}) at t = {t:?}", hit.instance, hit.geometry)
}

pub fn micro_state(state: MicroState) -> &'static str {
    match state {
        MicroState::Transparent => "transparent",
        MicroState::Opaque => "opaque",
        MicroState::UnknownTransparent => "unknown-transparent",
        MicroState::UnknownOpaque => "unknown-opaque",
    }
}

pub fn micro_triangle(MicroTriangle { place, state }: MicroTriangle) -> String {
    match place {
        Some((level, index)) => format!("in micro-triangle {index} of level {level}, which is {}", micro_state(state)),
        None => format!("a special index makes the whole triangle {}", micro_state(state)),
    }
}

/// Where on a triangle a ray is, and which way that faces.
pub fn surface(Primitive { hit, normal, .. }: &Primitive) -> Option<String> {
    let side = if hit.front_face { "front" } else { "back" };
    normal
        .map(|it| format!("{side} face, barycentrics {}, geometric normal {}", vector(&hit.barycentrics), vector(&it)))
}

/// What else a shader can ask about a primitive.
pub fn details(Primitive { hit, custom_index, mask, .. }: &Primitive) -> String {
    let opacity = if hit.opaque { "opaque" } else { "not opaque" };
    format!("{opacity}, custom index {custom_index}, instance mask {mask:#04x}")
}

/// Why a hit is opaque.
pub fn opacity(primitive: &Primitive, ray: &Ray) -> &'static str {
    if ray.flags & ray_flags::OPAQUE != 0 {
        "the ray has the flag Opaque"
    } else if primitive.flags & instance_flags::FORCE_OPAQUE != 0 {
        "the instance is forced opaque"
    } else if primitive.micro_triangle.is_some() {
        "its micromap makes it opaque"
    } else {
        "the geometry is opaque"
    }
}

pub fn fate(fate: Fate, by_query: bool) -> &'static str {
    match (fate, by_query) {
        (Fate::Closest, _) => "accepted",
        (Fate::Superseded, _) => "accepted, until a closer hit was found",
        (Fate::Ignored, false) => "ignored by the any-hit shader",
        (Fate::Ignored, true) => "not confirmed",
        (Fate::Empty, false) => "no hit was reported in the ray's interval",
        (Fate::Empty, true) => "no hit was generated",
        (Fate::Open, _) => "undecided when the record ends",
    }
}

/// Why a ray did not see something that it crosses.
pub fn unseen(Crossing { primitive, reason }: &Crossing, ray: &Ray) -> String {
    let hit = &primitive.hit;
    let flag = |bit: u32| format!("the ray has the flag {}", flag_names(bit).concat());
    match *reason {
        Unseen::Culled(Culled::Mask) => {
            format!(
                "the instance's mask {:#04x} and the cull mask {:#04x} share no bit",
                primitive.mask,
                ray.cull_mask & 0xFF
            )
        }
        Unseen::Culled(Culled::Skipped) => {
            flag(if hit.triangle { ray_flags::SKIP_TRIANGLES } else { ray_flags::SKIP_AABBS })
        }
        Unseen::Culled(Culled::Facing) => {
            let (side, bit) = if hit.front_face {
                ("front", ray_flags::CULL_FRONT_FACING)
            } else {
                ("back", ray_flags::CULL_BACK_FACING)
            };
            let flipped = primitive.flags & instance_flags::TRIANGLE_FLIP_FACING != 0;
            let cause = if flipped { "its winding and the instance's flip flag show" } else { "its winding shows" };
            format!("{cause} the ray its {side} face, and {}", flag(bit))
        }
        Unseen::Culled(Culled::Opacity) if hit.opaque => format!("it is opaque, and {}", flag(ray_flags::CULL_OPAQUE)),
        Unseen::Culled(Culled::Opacity) => format!("it is not opaque, and {}", flag(ray_flags::CULL_NO_OPAQUE)),
        Unseen::Culled(Culled::Transparent) => match primitive.micro_triangle.map(|it| it.state) {
            Some(MicroState::UnknownTransparent) => "its ray or its instance forces the micromap to two states".into(),
            _ => "its micromap lets the ray through".into(),
        },
        Unseen::Culled(Culled::BeforeTMin) => format!("it is not past tmin, {:?}", ray.t_min),
        Unseen::Culled(Culled::BeyondTMax) => format!("it is not within tmax, {:?}", ray.t_max),
        Unseen::Behind => "it is no nearer than the hit".into(),
        Unseen::NotReached if ray.flags & ray_flags::TERMINATE_ON_FIRST_HIT != 0 => {
            format!("{}, and ended first", flag(ray_flags::TERMINATE_ON_FIRST_HIT))
        }
        Unseen::NotReached => "the search ended first".into(),
    }
}

/// A record's index, how it came about, and where the record is.
pub fn record(Lookup { stage, index, terms, table, .. }: &Lookup) -> String {
    let kind = match stage {
        ExecutionModel::MissKHR => "miss",
        ExecutionModel::CallableKHR => "callable",
        _ => "hit",
    };
    let sum = terms.map_or_else(String::new, |Terms { instance_offset, geometry, stride, offset }| {
        format!(" = instance offset {instance_offset} + geometry {geometry} × stride {stride} + offset {offset}")
    });
    match table {
        None => format!("{kind} record {index}{sum}, and the dispatch has no {kind} table"),
        Some(table) if table.stride == 0 => format!("{kind} record 0 of `{}`, since its stride is 0", table.name),
        Some(table) => {
            let (at, records) = (u64::from(*index) * u64::from(table.stride), counted(table.records as u64, "record"));
            let gap = if terms.is_some() { "\n" } else { ", " };
            format!(
                "{kind} record {index}{sum}{gap}at byte {at} of `{}` ({records}, {} bytes apart)",
                table.name, table.stride
            )
        }
    }
}

pub fn found(found: &Found) -> String {
    match found {
        Found::Group(name) => format!("the group `{name}`"),
        Found::Zero => "the all-zero handle".into(),
        Found::Foreign => "bytes that are no handle of this pipeline".into(),
        Found::Nothing => "no such record".into(),
    }
}

pub fn bystander(Bystander { instance, mesh, transform, bounds, remedy }: &Bystander) -> String {
    let Some([min, max]) = bounds else { return format!("instance {instance} is inactive, or has no primitive") };
    let rows: Vec<_> = transform.iter().map(|row| vector(row)).collect();
    let place = format!("instance {instance} of `{mesh}` lies between {} and {}", vector(min), vector(max));
    let remedy = remedy.map_or_else(String::new, |(remedy, t)| {
        let change = match remedy {
            Remedy::ReadByColumns => "if those twelve numbers were read column by column: are they transposed?",
            Remedy::Transpose => "if the first three columns were transposed",
            Remedy::Reverse => "if it pointed the other way",
        };
        format!("\nthe ray would cross it at t = {t:?} {change}")
    });
    format!("{place}\nits transform's rows are {}{remedy}", rows.join(" "))
}
