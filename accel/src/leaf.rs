//! How primitives are stored for traversal.

use glam::Vec3;
use rayon::prelude::*;

use crate::build::Item;
use crate::node::WIDTH;

#[derive(Clone, Copy, Default)]
pub(crate) enum Axis {
    #[default]
    X,
    Y,
    Z,
}

/// A primitive's place in the build input, whether its geometry is opaque, and whether that has a micromap.
#[derive(Clone, Copy, Default)]
pub(crate) struct PrimitiveId([u32; 2]);

impl PrimitiveId {
    pub fn new(geometry: usize, primitive: usize, opaque: bool, has_micromap: bool) -> Self {
        Self([(geometry as u32) << 2 | u32::from(has_micromap) << 1 | u32::from(opaque), primitive as u32])
    }

    #[inline(always)]
    pub fn geometry(self) -> u32 {
        self.0[0] >> 2
    }

    #[inline(always)]
    pub fn primitive(self) -> u32 {
        self.0[1]
    }

    #[inline(always)]
    pub fn opaque(self) -> bool {
        self.0[0] & 1 != 0
    }

    #[inline(always)]
    pub fn has_micromap(self) -> bool {
        self.0[0] & 2 != 0
    }
}

/// One to eight triangles. The link to it says how many.
#[repr(C, align(32))]
pub(crate) struct Leaf {
    /// By axis, then vertex, then slot.
    pub coordinates: [[[f32; WIDTH]; 3]; 3],
    pub ids: [PrimitiveId; WIDTH],
}

impl Leaf {
    pub const EMPTY: Self = Self { coordinates: [[[0.0; WIDTH]; 3]; 3], ids: [PrimitiveId([0; 2]); WIDTH] };

    /// `starts` cuts `items` into leaves, and ends with their number.
    pub fn pack(
        items: &[Item<PrimitiveId>],
        starts: &[u32],
        vertices: impl Fn(PrimitiveId) -> [[f32; 3]; 3] + Sync,
    ) -> Vec<Self> {
        let leaf = |ends: &[u32]| {
            let mut leaf = Self::EMPTY;
            for (slot, item) in items[ends[0] as usize..ends[1] as usize].iter().enumerate() {
                leaf.set(slot, item.id, vertices(item.id));
            }
            leaf
        };
        starts.par_windows(2).map(leaf).collect()
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, id: PrimitiveId, vertices: [[f32; 3]; 3]) {
        self.ids[slot] = id;
        for (vertex, position) in vertices.into_iter().enumerate() {
            (0..3).for_each(|axis| self.coordinates[axis][vertex][slot] = position[axis]);
        }
    }

    #[inline(always)]
    pub fn vertex(&self, slot: usize, vertex: usize, axes: [Axis; 3]) -> Vec3 {
        let coordinate = |axis: Axis| self.coordinates[axis as usize][vertex][slot];
        Vec3::new(coordinate(axes[0]), coordinate(axes[1]), coordinate(axes[2]))
    }
}
