//! The watertight triangle test, after Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection".
//!
//! Vertices are sheared along the ray onto a plane, where the ray is the origin. The ray meets a triangle if the
//! origin lies on the same side of all three edges. A vertex lands on the same point whichever triangle it belongs to,
//! and sides are decided exactly, so no ray slips between neighbours.
//!
//! We depart from the paper twice. Floats only rule out clear misses, eight at a time, and doubles decide the rest.
//! And a ray exactly on an edge is given to one side only, so that it is not reported twice.

use fearless_simd::{f32x8, prelude::*};
use glam::{DVec3, Vec3, Vec3A};

use crate::exact::{difference_of_products, sum_is_zero};
use crate::leaf::{Axis, Leaf};

/// Whether a triangle can be hit: its vertices are finite and not on one line.
pub(crate) fn is_hittable(vertices: [[f32; 3]; 3]) -> bool {
    let [a, b, c] = vertices.map(|vertex| Vec3::from(vertex).as_dvec3());
    // A product of two floats is exact in a double.
    let flat = |x: usize, y: usize| {
        sum_is_zero([a[x] * b[y], -a[y] * b[x], b[x] * c[y], -b[y] * c[x], c[x] * a[y], -c[y] * a[x]])
    };
    (a + b + c).is_finite() && !(flat(0, 1) && flat(1, 2) && flat(2, 0))
}

#[derive(Clone, Copy)]
pub(crate) struct Intersection {
    pub t: f32,
    pub barycentrics: [f32; 2],
    pub front_face: bool,
}

/// A ray with its axes rotated so that it runs mostly along z. A rotation keeps handedness, and so facing.
#[derive(Clone, Copy, Default)]
pub(crate) struct ShearedRay {
    axes: [Axis; 3],
    /// These three are not rotated. `slope` is the direction over its largest component.
    origin: Vec3A,
    direction: Vec3A,
    slope: Vec3A,
}

impl ShearedRay {
    #[inline(always)]
    pub fn new(origin: Vec3A, direction: Vec3A) -> Self {
        use Axis::{X, Y, Z};
        // Indexed by which of the direction's components are the largest.
        const ROTATIONS: [[Axis; 3]; 4] = [[X, Y, Z], [Y, Z, X], [Z, X, Y], [Y, Z, X]];
        let size = direction.abs();
        let axes = ROTATIONS[size.cmpeq(Vec3A::splat(size.max_element())).bitmask() as usize % 4];
        Self { axes, origin, direction, slope: direction / direction.as_ref()[axes[2] as usize] }
    }

    /// A bit for each slot whose triangle [`Self::intersect`] might meet within `interval`.
    #[inline(always)]
    pub fn shortlist<S: Simd>(&self, simd: S, leaf: &Leaf, interval: &[f32; 2]) -> u8 {
        let [ax, ay, az] = self.shear_eight(simd, leaf, 0);
        let [bx, by, bz] = self.shear_eight(simd, leaf, 1);
        let [cx, cy, cz] = self.shear_eight(simd, leaf, 2);
        let (u, v, w) = (bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx);

        // With e = EPSILON / 2, a sheared coordinate is off by at most d = 4e (depth + reach): its depth term is
        // rounded four times and the rest twice. Two products of such, rounded and subtracted, are then off by at most
        // 4d (reach + d / 2) + 4e reach², which is below 20e (depth + reach) (reach + d). We allow 32e. The margin
        // overflows no later than the products do, and nothing exceeds an infinity or a NaN.
        let depth = az.abs().max(bz.abs()).max(cz.abs());
        let reach = ax.abs().max(ay.abs()).max(bx.abs().max(by.abs())).max(cx.abs().max(cy.abs()));
        let size = depth + reach;
        let margin = size * (reach + size * (2.0 * f32::EPSILON)) * (16.0 * f32::EPSILON) + f32::MIN_POSITIVE;

        let outside = u.max(v).max(w).simd_gt(margin) & u.min(v).min(w).simd_lt(-margin);

        // A hit's depth is the mean of the vertices', weighted by the edge functions. The three weights are off by 1.9
        // margins in all, and rounding adds less than 1.4 more, in either sum. Below 1e12, nothing here overflows.
        let (u, v, w, rate) = (u.abs(), v.abs(), w.abs(), self.direction.as_ref()[self.axes[2] as usize]);
        let (ahead, area) = (u.mul_add(az, v.mul_add(bz, w * cz)) * rate.signum(), u + v + w);
        let (near, far) = (interval[0] * rate.abs(), (interval[1] + f32::MIN_POSITIVE) * rate.abs());
        let doubt = margin * 4.0;
        let slack = doubt.mul_add(size, f32::MIN_POSITIVE);
        let too_near = (ahead + slack).simd_lt((area - doubt) * near);
        let too_far = (ahead - slack).simd_gt((area + doubt) * far);
        !((outside | (too_near | too_far) & size.simd_lt(1e12)).to_bitmask() as u8)
    }

    #[inline(always)]
    fn shear_eight<S: Simd>(&self, simd: S, leaf: &Leaf, vertex: usize) -> [f32x8<S>; 3] {
        let [x, y, z] = self.axes.map(|axis| axis as usize);
        let (rows, origin, slope) = (&leaf.coordinates, self.origin.as_ref(), self.slope.as_ref());
        let depth = f32x8::load_array_ref(simd, &rows[z][vertex]) - origin[z];
        let across = f32x8::load_array_ref(simd, &rows[x][vertex]) - origin[x];
        let up = f32x8::load_array_ref(simd, &rows[y][vertex]) - origin[y];
        [across - depth * slope[x], up - depth * slope[y], depth]
    }

    /// Where the ray's line, in either direction, crosses one triangle of a leaf.
    #[inline(always)]
    pub fn intersect(&self, leaf: &Leaf, slot: usize) -> Option<Intersection> {
        let rotate = |v: &Vec3A| DVec3::from(self.axes.map(|axis| f64::from(v.as_ref()[axis as usize])));
        let (origin, direction) = (rotate(&self.origin), rotate(&self.direction));
        let vertex = |vertex| leaf.vertex(slot, vertex, self.axes).as_dvec3();
        let (a, b, c) = (vertex(0), vertex(1), vertex(2));

        // Scaling by the direction's z, where the paper divides by it, keeps a ray through a vertex exactly on it.
        let shear = |vertex: DVec3| {
            let p = vertex - origin;
            [p.x * direction.z - p.z * direction.x, p.y * direction.z - p.z * direction.y]
        };
        let (sheared_a, sheared_b, sheared_c) = (shear(a), shear(b), shear(c));
        let (u, u_side) = edge(sheared_b, sheared_c);
        let (v, v_side) = edge(sheared_c, sheared_a);
        let (w, w_side) = edge(sheared_a, sheared_b);
        let inside =
            (u_side > 0.0) & (v_side > 0.0) & (w_side > 0.0) | (u_side < 0.0) & (v_side < 0.0) & (w_side < 0.0);

        // The plane's own equation gives exactly zero for a ray that starts on an axis-aligned triangle.
        let normal = (b - a).cross(c - a);
        let approach = normal.dot(direction);
        let area = u + v + w;
        (inside & (approach != 0.0)).then(|| Intersection {
            t: (normal.dot(a - origin) / approach) as f32,
            barycentrics: [(v / area).abs() as f32, (w / area).abs() as f32],
            front_face: approach < 0.0,
        })
    }
}

/// The edge function of `p` to `q` at the origin, and a number whose sign is the side that the origin is on.
///
/// An origin on the edge counts as moved by (ε, ε²). That point is on no edge at all, so of the triangles around a
/// shared edge or vertex exactly one holds it.
#[inline(always)]
fn edge([px, py]: [f64; 2], [qx, qy]: [f64; 2]) -> (f64, f64) {
    let value = difference_of_products(px, qy, py, qx);
    let side = if value != 0.0 {
        value
    } else if py != qy {
        py - qy
    } else {
        qx - px
    };
    (value, side)
}
