//! The faces of a cube map, and how they join.

use std::ops::Neg;

/// In the order +X, -X, +Y, -Y, +Z, -Z.
#[derive(Clone, Copy)]
pub struct Face(pub u32);

impl Face {
    /// The face that `direction` points at. A tie goes to z and then to y, as "Cube Map Face Selection" prefers.
    pub fn of(direction: [f64; 3]) -> Self {
        let [x, y, z] = direction.map(f64::abs);
        let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
        Self(2 * axis as u32 + u32::from(direction[axis] < 0.0))
    }

    /// A vector's parts along the face's s and t, and out through it.
    fn local<T: Neg<Output = T>>(self, [x, y, z]: [T; 3]) -> [T; 3] {
        match self.0 {
            0 => [-z, -y, x],
            1 => [z, -y, -x],
            2 => [x, z, y],
            3 => [x, -z, -y],
            4 => [x, -y, z],
            _ => [-x, -y, -z],
        }
    }

    /// The inverse of [`Self::local`].
    fn global(self, [s, t, out]: [i64; 3]) -> [i64; 3] {
        match self.0 {
            0 => [out, -t, -s],
            1 => [-out, -t, s],
            2 => [s, out, t],
            3 => [s, -out, -t],
            4 => [s, -t, out],
            _ => [-s, -t, -out],
        }
    }

    /// Where `direction` meets the face, from 0 to 1.
    pub fn coordinate(self, direction: [f64; 3]) -> [f32; 3] {
        let [s, t, out] = self.local(direction);
        [s, t, -out].map(|part| (0.5 * part / out + 0.5) as f32)
    }

    /// The derivative of [`Self::coordinate`], by the quotient rule.
    pub fn gradient(self, direction: [f64; 3], gradient: [f64; 3]) -> [f64; 3] {
        let ([s, t, out], [ds, dt, d_out]) = (self.local(direction), self.local(gradient));
        [out * ds - s * d_out, out * dt - t * d_out, 0.0].map(|part| 0.5 * part / (out * out))
    }

    /// The face and the texel that `[i, j]` stands for. It lies on this face, or one step over one of its edges.
    pub fn fold(self, [i, j]: [i64; 2], side: i64) -> (Self, [i64; 2]) {
        if (0..side).contains(&i) && (0..side).contains(&j) {
            return (self, [i, j]);
        }
        // In half texels from the cube's centre. Going over an edge brings a texel half a texel in from this face.
        let centre = self.global([2 * i + 1 - side, 2 * j + 1 - side, side - 1]);
        let face = Self::of(centre.map(|part| part as f64));
        let [s, t, _] = face.local(centre);
        (face, [(s + side - 1) / 2, (t + side - 1) / 2])
    }
}
