//! The parts of the scene that a ray has yet to visit.

use fearless_simd::{f32x8, mask32x8, prelude::*, u32x8};

use crate::node::{Link, WIDTH};

/// Links, each with the distance at which the ray enters its box. The bottom one is an end marker, never popped.
#[derive(Clone, Default)]
pub(crate) struct Stack {
    links: Vec<u32>,
    entries: Vec<f32>,
    top: usize,
}

impl Stack {
    /// Empties the stack, and makes room for a path through `depth` nodes.
    #[inline(always)]
    pub fn reset(&mut self, depth: usize) {
        // Each node leaves at most seven children behind. Then come the marker, a second root, and a whole-vector store.
        let room = (WIDTH - 1) * depth + 3 + WIDTH;
        if self.links.len() < room {
            self.links.resize(room, 0);
            self.entries.resize(room, 0.0);
        }
        self.top = 0;
    }

    #[inline(always)]
    pub fn peek(&self) -> Link {
        Link(self.links[self.top])
    }

    /// The distance at which the ray enters the box of the link on top.
    #[inline(always)]
    pub fn entry(&self) -> f32 {
        self.entries[self.top]
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Link {
        let link = self.peek();
        self.top -= 1;
        link
    }

    #[inline(always)]
    pub fn push(&mut self, link: Link) {
        self.top += 1;
        (self.links[self.top], self.entries[self.top]) = (link.0, 0.0);
    }

    /// Pushes the children that the ray has `met`, the nearest last, without a branch.
    #[inline(always)]
    pub fn push_children<S: Simd>(&mut self, simd: S, children: &[u32; WIDTH], entry: f32x8<S>, met: mask32x8<S>) {
        // Distances are not negative, so their bits sort as integers. The slot in the low bits settles ties.
        let slots = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        let keys = met.select(entry.bitcast::<u32x8<S>>() & !7 | slots, u32x8::splat(simd, u32::MAX));
        let nearest = keys.reduce_min();
        let others = met & keys.simd_ne(nearest);

        let count = met.to_bitmask().count_ones() as usize;
        let links = &mut self.links[self.top + 1..][..WIDTH];
        let entries = &mut self.entries[self.top + 1..][..WIDTH];
        u32x8::load_array_ref(simd, children).compress(others).store_slice(links);
        entry.compress(others).store_slice(entries);
        let last = count.wrapping_sub(1) % WIDTH;
        (links[last], entries[last]) = (children[nearest as usize % WIDTH], f32::from_bits(nearest & !7));
        self.top += count;
    }

    /// Drops whatever the ray enters after `t`. What it enters exactly at `t` may still win a tie.
    #[inline(always)]
    pub fn prune<S: Simd>(&mut self, simd: S, t: f32) {
        let slots = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        let (mut read, mut kept) = (0, 0);
        while read < self.top {
            let links = u32x8::from_slice(simd, &self.links[read + 1..][..WIDTH]);
            let entries = f32x8::from_slice(simd, &self.entries[read + 1..][..WIDTH]);
            let keep = entries.simd_le(t) & slots.simd_lt((self.top - read) as u32);
            links.compress(keep).store_slice(&mut self.links[kept + 1..][..WIDTH]);
            entries.compress(keep).store_slice(&mut self.entries[kept + 1..][..WIDTH]);
            kept += keep.to_bitmask().count_ones() as usize;
            read += WIDTH;
        }
        self.top = kept;
    }
}
