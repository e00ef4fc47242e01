//! Rays that run side by side, walking the upper part of a tree as one.
//!
//! One fat ray stands for them all, and lists the boxes that it meets, far down the tree. Each ray then tests only that
//! list. It is left with the very stack that it would have come by alone, less nodes that it would have opened:
//! a ray that meets a box meets its parent too, and the order of a node's children depends on the octant alone.

use fearless_simd::prelude::*;

use crate::Cursor;
use crate::cursor::Space;
use crate::lanes::bits;
use crate::node::{Link, Node, SlabRay, WIDTH};
use crate::stack::MAX_BOXES;

/// Fewer rays than this are quicker alone.
pub(crate) const MIN_RAYS: u32 = 8;
/// A beam that meets more of a node's children than this is about as wide as the node, and leaves it to its rays.
const MOST_MET: u32 = 6;

/// Replaces the node `root`, which is on top of the stacks of `lanes`, by what each meets far below it. The rays
/// must share an octant in the `space` of `nodes`. Returns whether the rays were close enough for that.
#[inline(always)]
pub(crate) fn descend<S: Simd>(
    simd: S,
    nodes: &[Node],
    root: Link,
    cursors: &mut [Cursor],
    lanes: u64,
    space: Space,
) -> bool {
    let Some(beam) = SlabRay::beam(bits(lanes).map(|lane| &cursors[lane].slabs[space as usize])) else { return false };
    let widen = |[start, end]: [f32; 2], [from, to]: [f32; 2]| {
        [if from < start { from } else { start }, if to > end { to } else { end }]
    };
    let interval = bits(lanes).map(|lane| cursors[lane].interval).fold([f32::MAX, 0.0], widen);
    let mut boxes = [(&Node::EMPTY, 0); MAX_BOXES];
    let Some(count) = list(simd, nodes, root, &beam, &interval, &mut boxes) else { return false };
    bits(lanes).for_each(|lane| _ = cursors[lane].stack.pop());
    for some in boxes[..count].rchunks(WIDTH) {
        let mut node = Node::EMPTY;
        for (slot, &(parent, child)) in some.iter().rev().enumerate() {
            let (bounds, link) = parent.child(child % WIDTH);
            node.set(slot % WIDTH, bounds, link);
        }
        for lane in bits(lanes) {
            let cursor = &mut cursors[lane];
            let spans = cursor.slabs[space as usize].clip(simd, &node, &cursor.interval);
            cursor.stack.push_met(&node, spans);
        }
    }
    true
}

/// Fills `boxes` with parents and slots, nearest first, and counts them. `None` if even the root is better left shut.
#[inline(always)]
fn list<'a, S: Simd>(
    simd: S,
    nodes: &'a [Node],
    root: Link,
    beam: &SlabRay,
    interval: &[f32; 2],
    boxes: &mut [(&'a Node, usize); MAX_BOXES],
) -> Option<usize> {
    // The list grows from the front of `boxes`, and the stack of those still to look into from the back.
    let (mut listed, mut pending, mut link) = (0, MAX_BOXES, root);
    let mut current = None;
    loop {
        let mut opened = false;
        if link.tag() == root.tag() && pending - listed >= WIDTH {
            let node = &nodes[link.index()];
            let [entry, exit] = beam.clip(simd, node, interval);
            let met = entry.simd_le(exit).to_bitmask();
            opened = met.count_ones() <= MOST_MET;
            if opened {
                for place in 0..WIDTH {
                    let slot = (node.orders[beam.octant()] >> (4 * place)) as usize % WIDTH;
                    boxes[(pending - 1) % MAX_BOXES] = (node, slot);
                    pending -= (met >> slot & 1) as usize;
                }
            }
        }
        if !opened {
            boxes[listed] = current?;
            listed += 1;
        }
        let Some(&(parent, slot)) = boxes.get(pending) else { return Some(listed) };
        (current, link) = (Some((parent, slot)), Link(parent.children[slot % WIDTH]));
        pending += 1;
    }
}
