//! How primitives are stored for traversal.
//!
//! A leaf of n triangles is eleven rows of n words: x of the three vertices, then y, then z, then the two words of a
//! [`PrimitiveId`]. Rows are not padded. Eight words are loaded from each whatever n is, and the surplus is ignored.

use fearless_simd::{f32x8, prelude::*, u32x8};
use glam::Vec3;
use rayon::prelude::*;

use crate::build::Item;
use crate::node::{Link, WIDTH};

const ROWS: usize = 11;
/// Enough for any load that the types of the indices allow, so that the compiler drops the bounds checks.
const WINDOW: usize = ROWS * WIDTH;

#[derive(Clone, Copy, Default)]
pub(crate) enum Axis {
    #[default]
    X,
    Y,
    Z,
}

/// A primitive's place in the build input, and its geometry's opacity.
#[derive(Clone, Copy)]
pub(crate) struct PrimitiveId([u32; 2]);

impl PrimitiveId {
    pub fn new(geometry: usize, primitive: usize, opaque: bool) -> Self {
        Self([(geometry as u32) << 1 | u32::from(opaque), primitive as u32])
    }

    #[inline(always)]
    pub fn geometry(self) -> u32 {
        self.0[0] >> 1
    }

    #[inline(always)]
    pub fn primitive(self) -> u32 {
        self.0[1]
    }

    #[inline(always)]
    pub fn opaque(self) -> bool {
        self.0[0] & 1 != 0
    }
}

/// All the triangles of a bottom level, leaf after leaf.
pub(crate) struct Leaves(Vec<u32>);

impl Leaves {
    pub const EMPTY: Self = Self(Vec::new());

    /// `sizes` cuts `items` into leaves.
    pub fn pack(
        mut items: &[Item<PrimitiveId>],
        sizes: &[u8],
        vertices: impl Fn(PrimitiveId) -> [[f32; 3]; 3] + Sync,
    ) -> Self {
        let mut words = vec![0; items.len() * ROWS + WINDOW];
        let mut rest = words.as_mut_slice();
        let mut batches = Vec::new();
        for sizes in sizes.chunks(4096) {
            let count: usize = sizes.iter().copied().map(usize::from).sum();
            batches.extend(items.split_off(..count).zip(rest.split_off_mut(..count * ROWS)).map(|run| (sizes, run)));
        }
        batches.into_par_iter().for_each(|(sizes, (items, words))| {
            let mut first = 0;
            for size in sizes.iter().copied().map(usize::from) {
                for (slot, item) in items[first..first + size].iter().enumerate() {
                    let vertices = vertices(item.id);
                    let coordinates = (0..9).map(|row| vertices[row % 3][row / 3].to_bits());
                    for (row, word) in coordinates.chain(item.id.0).enumerate() {
                        words[first * ROWS + row * size + slot] = word;
                    }
                }
                first += size;
            }
        });
        Self(words)
    }

    #[inline(always)]
    pub fn get(&self, link: Link) -> Leaf<'_> {
        let words = self.0[link.index() * ROWS..].first_chunk().expect("the last leaf is followed by padding");
        Leaf { words, size: link.triangle_count() }
    }
}

/// One to eight triangles.
#[derive(Clone, Copy)]
pub(crate) struct Leaf<'a> {
    words: &'a [u32; WINDOW],
    size: usize,
}

impl Leaf<'_> {
    /// A bit for each triangle.
    #[inline(always)]
    pub fn slots(self) -> u8 {
        u8::MAX >> (WIDTH - self.size)
    }

    #[inline(always)]
    fn row(self, vertex: usize, axis: Axis) -> usize {
        3 * axis as usize * self.size + vertex * self.size
    }

    /// One coordinate of one vertex, for every triangle.
    #[inline(always)]
    pub fn coordinates<S: Simd>(self, simd: S, vertex: usize, axis: Axis) -> f32x8<S> {
        u32x8::from_slice(simd, &self.words[self.row(vertex, axis)..][..WIDTH]).bitcast()
    }

    #[inline(always)]
    pub fn vertex(self, slot: usize, vertex: usize, axes: [Axis; 3]) -> Vec3 {
        let coordinate = |axis| f32::from_bits(self.words[self.row(vertex, axis) + slot]);
        Vec3::new(coordinate(axes[0]), coordinate(axes[1]), coordinate(axes[2]))
    }

    #[inline(always)]
    pub fn id(self, slot: usize) -> PrimitiveId {
        PrimitiveId([self.words[9 * self.size + slot], self.words[10 * self.size + slot]])
    }
}
