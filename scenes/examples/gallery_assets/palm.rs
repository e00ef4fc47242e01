//! A palm, whose crown and trunk meet at the origin.

use std::f32::consts::TAU;

use glam::{IVec3, Quat, Vec3};

use crate::random;
use crate::sheet::Sheet;

const FRONDS: i32 = 21;

/// Fronds about a unit long, a golden angle apart. The young ones stand up and the old ones droop.
pub fn crown() -> Vec<Sheet> {
    let frond = |index: i32| {
        let age = index as f32 / FRONDS as f32;
        let (rise, bend) = (1.4 - 1.45 * age, 1.1 + 0.5 * random(IVec3::splat(index)));
        let heading = Quat::from_rotation_y(2.4 * index as f32);
        Sheet::new(2, 8, |uv| {
            // The stem is a circular arc, and the two halves of the blade hang from it.
            let (pitch, across) = (rise - bend * uv.y, 2.0 * uv.x - 1.0);
            let stem = Vec3::new(0.0, pitch.cos() - rise.cos(), rise.sin() - pitch.sin()) / bend;
            let under = Vec3::new(0.0, -pitch.cos(), pitch.sin());
            heading * (stem + 0.19 * across * Vec3::X + 0.08 * across.abs() * under)
        })
    };
    (0..FRONDS).map(frond).collect()
}

/// Five units tall, and leaning towards +x.
pub fn trunk() -> Sheet {
    Sheet::new(10, 10, |uv| {
        let (radius, (sin, cos)) = (0.085 + 0.12 * uv.y * uv.y, (uv.x * TAU).sin_cos());
        Vec3::new(radius * sin - 0.6 * uv.y - 1.1 * uv.y * uv.y, 0.05 - 5.0 * uv.y, radius * cos)
    })
}
