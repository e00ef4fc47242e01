//! What is derived from an instance's transform: its inverse, and where it puts a box.

use glam::{DMat3, DVec3, Vec3, Vec3A};

use crate::bounds::Bounds;
use crate::motion::{Motion, Transform};

#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    /// The columns of the inverse of the linear part.
    inverse: [Vec3A; 3],
    translation: Vec3A,
    pub world_to_object: Transform,
    /// The ray in object space is rounded, so it strays from the ray in world space. At a point p it does so by at most
    /// `drift * (|origin| + |translation| + |p|)`, in the maximum norm. Top-level box tests allow for that, or they
    /// could hide a hit that ties with the committed one.
    pub drift: f32,
}

impl Placement {
    /// One nearly singular transform must not blur every box in the scene. Beyond this, at a condition number of
    /// about 1400, an instance may lose hits that lie within rounding of its bounds.
    pub const MAX_DRIFT: f32 = 1e-3;

    pub fn new(transform: &Transform) -> Option<Self> {
        let (linear, translation) = split(transform);
        if linear.determinant() == 0.0 || !linear.is_finite() {
            return None;
        }
        let inverse = linear.inverse();
        let offset = -(inverse * translation);
        // Adding zero turns -0 into +0.
        let world_to_object = [0, 1, 2].map(|row| (inverse.row(row).extend(offset[row]) + 0.0).as_vec4().to_array());
        // Origin and direction are each rounded five times, magnified by the condition number, and the origin counts
        // twice, because the distance travelled is at most |origin| + |p|: 5 EPSILON, and one for the padding itself.
        let condition = (linear.abs() * (inverse.abs() * DVec3::ONE)).max_element();
        world_to_object.as_flattened().iter().all(|entry| entry.is_finite()).then(|| Self {
            inverse: [0, 1, 2].map(|column| (inverse.col(column) + 0.0).as_vec3().into()),
            translation: translation.as_vec3().into(),
            world_to_object,
            drift: ((6.0 * f64::from(f32::EPSILON) * condition) as f32).min(Self::MAX_DRIFT),
        })
    }

    #[inline(always)]
    pub fn object_line(&self, origin: Vec3A, direction: Vec3A) -> (Vec3A, Vec3A) {
        let [x, y, z] = self.inverse;
        let transform = |v: Vec3A| x * v.x + y * v.y + z * v.z;
        // Subtracting first keeps the precision of an instance that is far from the world's origin.
        (transform(origin - self.translation), transform(direction))
    }
}

const EVERYWHERE: Bounds = Bounds { min: Vec3::NEG_INFINITY, max: Vec3::INFINITY };

pub(crate) fn world_bounds(transform: &Transform, drift: f32, bounds: Bounds) -> Bounds {
    if !(bounds.min.is_finite() && bounds.max.is_finite()) {
        return EVERYWHERE;
    }
    let (linear, translation) = split(transform);
    let [min, max] = bounds.finite();
    let (centre, radius) = (linear * (min + max) / 2.0 + translation, linear.abs() * (max - min) / 2.0);
    let padding = f64::from(drift) * (translation.abs() + centre.abs() + radius).max_element() * 2.0;
    Bounds { min: (centre - radius - padding).as_vec3(), max: (centre + radius + padding).as_vec3() }
}

/// The same over all times, with the greatest drift. `None` if an end is not finite.
pub(crate) fn swept_bounds(motion: &Motion, bounds: Bounds) -> Option<Bounds> {
    let ends = [motion.at(0.0), motion.at(1.0)];
    if !ends.as_flattened().as_flattened().iter().all(|entry| entry.is_finite()) {
        return None;
    }
    let [start, end] = ends.map(|transform| world_bounds(&transform, Placement::MAX_DRIFT, bounds));
    let turning = motion.swept_by_turning(bounds).map_or(Bounds::EMPTY, |[min, max]| {
        let padding = f64::from(Placement::MAX_DRIFT) * min.abs().max(max.abs()).max_element() * 4.0;
        Bounds { min: (min - padding).as_vec3(), max: (max + padding).as_vec3() }
    });
    Some(start.union(end).union(turning))
}

/// A transform's linear part and its translation.
fn split(transform: &Transform) -> (DMat3, DVec3) {
    let column = |column: usize| Vec3::from(transform.map(|row| row[column])).as_dvec3();
    (DMat3::from_cols(column(0), column(1), column(2)), column(3))
}
