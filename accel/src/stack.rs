//! The parts of the scene that a ray has yet to visit.

use fearless_simd::{f32x8, i32x8, mask32x8, prelude::*, u32x8};

use crate::node::{Link, Node, WIDTH};

/// The most boxes that a beam lists, and so may push at once.
pub(crate) const MAX_BOXES: usize = 64;

/// Links, each with a key: the distance at which the ray enters its box, as bits. No distance is negative.
///
/// The bottom link is an end marker, and is never popped.
#[derive(Clone, Default)]
pub(crate) struct Stack {
    links: Vec<u32>,
    keys: Vec<u32>,
    top: usize,
}

impl Stack {
    /// Empties the stack, and makes room for a path through `depth` nodes.
    #[inline(always)]
    pub fn reset(&mut self, depth: usize) {
        // Each node leaves at most seven children behind, and a beam its boxes in each level. Then come the marker, a
        // second root, and a whole-vector store.
        let room = (WIDTH - 1) * depth + 2 * MAX_BOXES + 3 + WIDTH;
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

    /// The distance at which the ray enters the box of the link on top.
    #[inline(always)]
    pub fn entry(&self) -> f32 {
        f32::from_bits(self.keys[self.top])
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

    /// Pushes the links that are `wanted`, the last on top.
    #[inline(always)]
    fn push_some<S: Simd>(&mut self, links: u32x8<S>, keys: u32x8<S>, wanted: mask32x8<S>) {
        let window = self.top + 1..self.top + 1 + WIDTH;
        links.compress(wanted).store_slice(&mut self.links[window.clone()]);
        keys.compress(wanted).store_slice(&mut self.keys[window]);
        self.top += wanted.to_bitmask().count_ones() as usize;
    }

    /// Pushes the children that the ray enters no later than it leaves, in the order of their slots.
    #[inline(always)]
    pub fn push_met<S: Simd>(&mut self, node: &Node, [entry, exit]: [f32x8<S>; 2]) {
        self.push_some(u32x8::load_array_ref(entry.simd, &node.children), entry.bitcast(), entry.simd_le(exit));
    }

    /// The same in the order of a ray of `octant`, which leaves the nearest on top.
    #[inline(always)]
    pub fn push_ordered<S: Simd>(&mut self, node: &Node, octant: usize, [entry, exit]: [f32x8<S>; 2]) {
        let (simd, order) = (entry.simd, node.orders[octant]);
        let keys = entry.simd_le(exit).select(entry.bitcast(), u32x8::splat(simd, u32::MAX));
        let (links, keys) = (permute(u32x8::load_array_ref(simd, &node.children), order), permute(keys, order));
        self.push_some(links, keys, keys.bitcast::<i32x8<S>>().simd_gt(-1));
    }

    /// Drops whatever the ray enters after `t`. What it enters exactly at `t` may still win a tie.
    #[inline(always)]
    pub fn prune<S: Simd>(&mut self, simd: S, t: f32) {
        let (count, slots) = (std::mem::take(&mut self.top), i32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
        let mut read = 0;
        while read < count {
            let links = u32x8::from_slice(simd, &self.links[read + 1..][..WIDTH]);
            let keys = u32x8::from_slice(simd, &self.keys[read + 1..][..WIDTH]);
            self.push_some(links, keys, keys.bitcast::<f32x8<S>>().simd_le(t) & slots.simd_lt((count - read) as i32));
            read += WIDTH;
        }
    }
}

/// The words in the slots that `order` lists.
#[inline(always)]
fn permute<S: Simd>(words: u32x8<S>, order: u32) -> u32x8<S> {
    let shifts = u32x8::load_array(words.simd, [0, 4, 8, 12, 16, 20, 24, 28]);
    let slots = u32x8::splat(words.simd, order) >> shifts;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = words.simd.level().as_avx2() {
        use std::arch::x86_64::{__m256i, _mm256_permutevar8x32_epi32};
        fearless_simd::kernel!(
            #[inline(always)]
            fn shuffle(avx2: Avx2, words: __m256i, slots: __m256i) -> __m256i {
                _mm256_permutevar8x32_epi32(words, slots)
            }
        );
        return shuffle(avx2, words.into(), slots.into()).simd_into(words.simd);
    }
    u32x8::load_array(words.simd, slots.to_array().map(|slot| words[slot as usize % WIDTH]))
}
