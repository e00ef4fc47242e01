//! Axis-aligned boxes, as the builders see them.

use glam::{DVec3, Vec3};

/// A closed box. It may be flat or infinite, but holds no NaN.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    pub fn of_triangle(vertices: [[f32; 3]; 3]) -> Self {
        let [a, b, c] = vertices.map(Vec3::from);
        Self { min: a.min(b).min(c), max: a.max(b).max(c) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The corners in doubles, with infinities cut back to the largest float, so that no arithmetic on them overflows.
    pub fn finite(self) -> [DVec3; 2] {
        [self.min, self.max].map(|corner| corner.clamp(Vec3::MIN, Vec3::MAX).as_dvec3())
    }

    /// Twice the centre's coordinate on one axis.
    pub fn position(self, axis: usize) -> f32 {
        self.min[axis].max(f32::MIN) + self.max[axis].min(f32::MAX)
    }

    /// Half the surface area.
    pub fn area(self) -> f64 {
        let [min, max] = self.finite();
        let size = max - min;
        size.x * size.y + size.y * size.z + size.z * size.x
    }
}
