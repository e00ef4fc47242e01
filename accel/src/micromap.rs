//! Opacity micromaps: a triangle cut into 4^level micro-triangles, each with a state of one or two bits.

use std::sync::Arc;

/// In the order of Vulkan's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MicroState {
    Transparent,
    Opaque,
    UnknownTransparent,
    UnknownOpaque,
}

/// Where one triangle's states are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mapping {
    /// The whole triangle has one, by a special index.
    Whole(MicroState),
    /// They take `bits` each, from the byte `offset` of the data on.
    Subdivided { offset: u32, level: u8, bits: u8 },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Micromap {
    /// For each triangle of the geometry.
    pub triangles: Vec<Mapping>,
    pub data: Arc<Vec<u8>>,
}

/// What a micromap says of one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MicroTriangle {
    /// Its level and its index. `None` for a special index.
    pub place: Option<(u8, u32)>,
    pub state: MicroState,
}

impl MicroState {
    pub const ALL: [Self; 4] = [Self::Transparent, Self::Opaque, Self::UnknownTransparent, Self::UnknownOpaque];

    /// What it is when only two states are allowed.
    pub fn settled(self) -> Self {
        Self::ALL[self as usize & 1]
    }
}

impl Micromap {
    /// A state that lies beyond the data is transparent.
    pub fn look_up(&self, triangle: u32, barycentrics: [f32; 2]) -> MicroTriangle {
        match self.triangles[triangle as usize] {
            Mapping::Whole(state) => MicroTriangle { place: None, state },
            Mapping::Subdivided { offset, level, bits } => {
                let index = micro_index(barycentrics, level);
                let bit = index as usize * usize::from(bits);
                let byte = self.data.get(offset as usize + bit / 8).copied().unwrap_or(0);
                let state = MicroState::ALL[usize::from(byte >> (bit % 8) & ((1 << bits) - 1))];
                MicroTriangle { place: Some((level, index)), state }
            }
        }
    }
}

/// The place of a point's micro-triangle along the curve of Vulkan's "Ray Opacity Micromap". `level` is at most 15.
pub fn micro_index(barycentrics: [f32; 2], level: u8) -> u32 {
    // The weights of the three vertices at the micro-triangle's centre, in thirds of its side. They are never a half
    // of their sum, so each step has one answer.
    let (mut weights, mut index) = (centre(barycentrics, level), 0);
    for half in (0..level).rev().map(|depth| 3 << depth) {
        let [w, u, v] = weights;
        // The children lie at vertex 0, in the middle, at vertex 1 and at vertex 2. The second and the last are flipped.
        let child;
        (child, weights) = match () {
            () if w > half => (0, [w - half, u, v]),
            () if u > half => (2, [w, u - half, v]),
            () if v > half => (3, [u, w, v - half]),
            () => (1, [half - u, half - w, half - v]),
        };
        index = 4 * index + child;
    }
    index
}

/// A point on an edge belongs to the micro-triangle towards greater u and v, if there is one.
fn centre(barycentrics: [f32; 2], level: u8) -> [u32; 3] {
    let side = 1u32 << level;
    let [u, v] = barycentrics.map(|weight| weight.clamp(0.0, 1.0) * side as f32);
    let row = (v as u32).min(side - 1);
    let column = (u as u32).min(side - 1 - row);
    let is_inverted = u.fract() + v.fract() >= 1.0 && row + column < side - 1;
    let [u, v] = [column, row].map(|cell| 3 * cell + 1 + u32::from(is_inverted));
    [3 * side - u - v, u, v]
}
