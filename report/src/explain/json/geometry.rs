//! What a ray met, crossed unseen, or passed.

use serde::Serialize;
use spvray_accel::{Culled, Ray};
use spvray_interp::record::{self, Unseen};
use spvray_oracle::report::JsonNumber;

use super::value::float;
use crate::explain::words;

#[derive(Serialize)]
pub struct Primitive<'a> {
    r#type: &'static str,
    t: JsonNumber,
    instance: u32,
    geometry: u32,
    primitive: u32,
    mesh: &'a str,
    custom_index: u32,
    mask: u8,
    opaque: bool,
    front_face: Option<bool>,
    barycentrics: Option<[JsonNumber; 2]>,
    normal: Option<[JsonNumber; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    micro_triangle: Option<MicroTriangle>,
}

/// A special index has no level and no index.
#[derive(Serialize)]
struct MicroTriangle {
    level: Option<u8>,
    index: Option<u32>,
    state: &'static str,
}

#[derive(Serialize)]
pub struct Crossing<'a> {
    #[serde(flatten)]
    primitive: Primitive<'a>,
    reason: &'static str,
    message: String,
}

#[derive(Serialize)]
pub struct Bystander {
    instance: u32,
    mesh: String,
    transform: [[JsonNumber; 4]; 3],
    bounds: Option<[[JsonNumber; 3]; 2]>,
    message: String,
}

impl<'a> Primitive<'a> {
    pub fn new(
        record::Primitive { hit, mesh, custom_index, mask, micro_triangle, normal, .. }: &'a record::Primitive,
    ) -> Self {
        Self {
            r#type: if hit.triangle { "triangle" } else { "box" },
            t: float(hit.t),
            instance: hit.instance,
            geometry: hit.geometry,
            primitive: hit.primitive,
            mesh,
            custom_index: *custom_index,
            mask: *mask,
            opaque: hit.opaque,
            front_face: hit.triangle.then_some(hit.front_face),
            barycentrics: hit.triangle.then(|| hit.barycentrics.map(float)),
            normal: normal.map(|normal| normal.map(float)),
            micro_triangle: micro_triangle.map(|it| {
                let (level, index) = it.place.unzip();
                MicroTriangle { level, index, state: words::micro_state(it.state) }
            }),
        }
    }
}

impl<'a> Crossing<'a> {
    pub fn new(crossing: &'a record::Crossing, ray: &Ray) -> Self {
        let reason = match crossing.reason {
            Unseen::Culled(Culled::Mask) => "mask",
            Unseen::Culled(Culled::Skipped) => "skip-flag",
            Unseen::Culled(Culled::Facing) => "facing",
            Unseen::Culled(Culled::Opacity) => "opacity",
            Unseen::Culled(Culled::Transparent) => "micromap",
            Unseen::Culled(Culled::BeforeTMin) => "before-tmin",
            Unseen::Culled(Culled::BeyondTMax) => "beyond-tmax",
            Unseen::Behind => "behind",
            Unseen::NotReached => "not-reached",
        };
        Self { primitive: Primitive::new(&crossing.primitive), reason, message: words::unseen(crossing, ray) }
    }
}

impl Bystander {
    pub fn new(bystander: &record::Bystander) -> Self {
        Self {
            instance: bystander.instance,
            mesh: bystander.mesh.to_string(),
            transform: bystander.transform.map(|row| row.map(float)),
            bounds: bystander.bounds.map(|corners| corners.map(|corner| corner.map(float))),
            message: words::bystander(bystander),
        }
    }
}
