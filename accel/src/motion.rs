//! What moves between time 0 and time 1, as `VK_NV_ray_tracing_motion_blur` has it.

use glam::{DMat3, DQuat, DVec3};

use crate::bounds::Bounds;

/// Object to world, by rows.
pub type Transform = [[f32; 4]; 3];
/// A `VkSRTDataNV`.
pub type Srt = [f32; 16];

/// An instance's place at time 0 and at time 1. Each number goes from the one to the other in a straight line.
#[derive(Clone, Debug, PartialEq)]
pub enum Motion {
    Matrix([Transform; 2]),
    Srt([Srt; 2]),
}

/// It never leaves the range of its ends, so what stands still keeps its bits, and the ends' bounds hold it.
#[inline(always)]
pub(crate) fn between(start: f32, end: f32, time: f32) -> f32 {
    let blend = start * (1.0 - time) + end * time;
    if blend.is_nan() { blend } else { blend.max(start.min(end)).min(start.max(end)) }
}

pub(crate) fn points_between<const N: usize, const M: usize>(
    start: &[[f32; N]; M],
    end: &[[f32; N]; M],
    time: f32,
) -> [[f32; N]; M] {
    std::array::from_fn(|at| std::array::from_fn(|axis| between(start[at][axis], end[at][axis], time)))
}

impl Motion {
    pub fn at(&self, time: f32) -> Transform {
        match self {
            Self::Matrix([start, end]) => points_between(start, end, time),
            Self::Srt([start, end]) => {
                let Parts { shear, pivot, rotation, translation } =
                    Parts::of(&points_between(&[*start], &[*end], time)[0]);
                let rotation = DMat3::from_quat(rotation.normalize());
                let (linear, offset) = (rotation * shear, rotation * pivot + translation);
                [0, 1, 2].map(|row| linear.row(row).extend(offset[row]).as_vec4().to_array())
            }
        }
    }

    /// For an instance that turns on its way, a box that holds `bounds` at every time. Otherwise each of its points
    /// moves in a straight line, and the two ends tell all.
    pub(crate) fn swept_by_turning(&self, bounds: Bounds) -> Option<[DVec3; 2]> {
        let Self::Srt(ends) = self else { return None };
        let [start, end] = ends.each_ref().map(Parts::of);
        let [min, max] = bounds.finite();
        // Before it is turned, a point moves in a straight line, so it is furthest from the pivot at one end.
        let reach = |it: &Parts| {
            ((it.shear * (min + max) / 2.0 + it.pivot).abs() + it.shear.abs() * (max - min) / 2.0).length()
        };
        let radius = reach(&start).max(reach(&end));
        let (from, to) = (start.translation, end.translation);
        (start.rotation != end.rotation).then(|| [from.min(to) - radius, from.max(to) + radius])
    }
}

struct Parts {
    /// It scales too.
    shear: DMat3,
    pivot: DVec3,
    rotation: DQuat,
    translation: DVec3,
}

impl Parts {
    fn of(srt: &Srt) -> Self {
        let [sx, a, b, pvx, sy, c, pvy, sz, pvz, qx, qy, qz, qw, tx, ty, tz] = srt.map(f64::from);
        Self {
            shear: DMat3::from_cols_array_2d(&[[sx, 0.0, 0.0], [a, sy, 0.0], [b, c, sz]]),
            pivot: DVec3::new(pvx, pvy, pvz),
            rotation: DQuat::from_xyzw(qx, qy, qz, qw),
            translation: DVec3::new(tx, ty, tz),
        }
    }
}
