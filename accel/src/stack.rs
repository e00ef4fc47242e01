//! The parts of the scene that a ray has yet to visit.

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};

use crate::node::{Link, WIDTH};

const SLOTS: [i32; WIDTH] = [0, 1, 2, 3, 4, 5, 6, 7];

/// Links, each with a key: the distance at which the ray enters its box. Distances are not negative, so their bits sort
/// as integers. The low three bits give way to the child's slot, which settles ties.
///
/// The bottom link is an end marker, and is never popped.
#[derive(Clone, Default)]
pub(crate) struct Stack {
    links: Vec<u32>,
    keys: Vec<i32>,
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
            self.keys.resize(room, 0);
        }
        self.top = 0;
    }

    #[inline(always)]
    pub fn peek(&self) -> Link {
        Link(self.links[self.top])
    }

    /// The distance at which the ray enters the box of the link on top, rounded down.
    #[inline(always)]
    pub fn entry(&self) -> f32 {
        f32::from_bits(self.keys[self.top] as u32 & !7)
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
        (self.links[self.top], self.keys[self.top]) = (link.0, 0);
    }

    #[inline(always)]
    fn window(&mut self, first: usize) -> (&mut [u32], &mut [i32]) {
        (&mut self.links[first..first + WIDTH], &mut self.keys[first..first + WIDTH])
    }

    /// Replaces the node on top by the children that the ray enters no later than it leaves. If asked, puts the nearest
    /// on top; the rest stay in the order of their slots.
    #[inline(always)]
    pub fn descend<S: Simd>(&mut self, children: &[u32; WIDTH], [entry, exit]: [f32x8<S>; 2], nearest_first: bool) {
        let (simd, top) = (entry.simd, self.top);
        let met = entry.simd_le(exit);
        let count = met.to_bitmask().count_ones() as usize;
        let all_keys = entry.bitcast::<i32x8<S>>() & !7 | i32x8::load_array(simd, SLOTS);
        let (links, keys) = self.window(top);
        let all_links = u32x8::load_array_ref(simd, children);
        if nearest_first {
            let nearest = met.select(all_keys, i32x8::splat(simd, i32::MAX)).reduce_min();
            let others = met & all_keys.simd_gt(nearest);
            all_links.compress(others).store_slice(links);
            all_keys.compress(others).store_slice(keys);
            // With no child met this writes to an unused place, which is cheaper than a branch.
            let last = count.wrapping_sub(1) % WIDTH;
            (links[last], keys[last]) = (children[nearest as usize % WIDTH], nearest);
        } else {
            all_links.compress(met).store_slice(links);
            all_keys.compress(met).store_slice(keys);
        }
        self.top = top + count - 1;
    }

    /// Drops whatever the ray enters after `t`. What it enters exactly at `t` may still win a tie.
    #[inline(always)]
    pub fn prune<S: Simd>(&mut self, simd: S, t: f32) {
        let limit = (t + 0.0).to_bits() as i32 | 7;
        let (mut read, mut kept) = (0, 0);
        while read < self.top {
            let (links, keys) = self.window(read + 1);
            let (old_links, old_keys) = (u32x8::from_slice(simd, links), i32x8::from_slice(simd, keys));
            let keep = old_keys.simd_le(limit) & i32x8::load_array(simd, SLOTS).simd_lt((self.top - read) as i32);
            let (links, keys) = self.window(kept + 1);
            old_links.compress(keep).store_slice(links);
            old_keys.compress(keep).store_slice(keys);
            kept += keep.to_bitmask().count_ones() as usize;
            read += WIDTH;
        }
        self.top = kept;
    }
}
