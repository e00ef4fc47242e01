//! The blocks of a body, with their dominators and loops.

use std::ops::Range;

use super::{Body, Kind, Label};

/// Blocks are numbered in layout order.
pub struct BlockGraph {
    /// The instructions of each block, label and terminator included.
    pub blocks: Vec<Range<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// The instructions from each loop's header to its last back edge. They nest, and outer loops come first.
    pub loops: Vec<Range<usize>>,
    by_label: Vec<usize>,
    /// Each block's subtree of the dominator tree, in a preorder numbering.
    subtrees: Vec<Range<usize>>,
}

impl BlockGraph {
    /// Every block of `body` must be reachable.
    pub fn of(body: &Body) -> Self {
        let mut by_label = vec![0; body.label_count as usize];
        let mut blocks: Vec<Range<usize>> = Vec::new();
        for (position, inst) in body.insts.iter().enumerate() {
            if let Kind::Label(label) = inst.kind {
                by_label[label.0 as usize] = blocks.len();
                blocks.push(position..position);
            }
            if let Some(block) = blocks.last_mut() {
                block.end = position + 1;
            }
        }
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (from, block) in blocks.iter().enumerate() {
            for to in body.insts[block.end - 1].kind.successors().unwrap_or_default() {
                predecessors[by_label[to.0 as usize]].push(from);
            }
        }
        let (loops, subtrees) = (loops(&blocks, &predecessors), dominator_subtrees(&predecessors));
        Self { blocks, predecessors, loops, by_label, subtrees }
    }

    pub fn block(&self, label: Label) -> usize {
        self.by_label[label.0 as usize]
    }

    pub fn dominates(&self, above: usize, below: usize) -> bool {
        self.subtrees[above].contains(&self.subtrees[below].start)
    }

    /// Whether `header` starts a loop that can be entered some other way.
    pub fn irreducible(&self, header: usize) -> bool {
        self.predecessors[header].iter().any(|&from| from >= header && !self.dominates(header, from))
    }
}

fn loops(blocks: &[Range<usize>], predecessors: &[Vec<usize>]) -> Vec<Range<usize>> {
    let mut loops: Vec<Range<usize>> = Vec::new();
    // Going backwards, `outermost` holds the loops seen so far that no other contains, the nearest on top.
    let mut outermost: Vec<Range<usize>> = Vec::new();
    for (header, from) in predecessors.iter().enumerate().rev() {
        let Some(&latch) = from.iter().max().filter(|&&latch| latch >= header) else { continue };
        let mut range = blocks[header].start..blocks[latch].end;
        while let Some(inner) = outermost.pop_if(|inner| inner.start < range.end) {
            range.end = range.end.max(inner.end);
        }
        outermost.push(range.clone());
        loops.push(range);
    }
    loops.reverse();
    loops
}

/// Back edges cannot change the dominators of a reducible graph, so one pass in layout order finds them.
fn dominator_subtrees(predecessors: &[Vec<usize>]) -> Vec<Range<usize>> {
    let count = predecessors.len();
    let mut parent = vec![0; count];
    for block in 1..count {
        let common_ancestor = |mut a: usize, mut b: usize| {
            while a != b {
                (a, b) = (parent[a.max(b)], a.min(b));
            }
            a
        };
        let earlier = predecessors[block].iter().rev().copied().filter(|&from| from < block);
        parent[block] = earlier.reduce(common_ancestor).unwrap_or(0);
    }
    let mut sizes = vec![1; count];
    for block in (1..count).rev() {
        sizes[parent[block]] += sizes[block];
    }
    let mut subtrees = vec![0..count; count];
    let mut next_free = vec![1; count];
    for block in 1..count {
        let start = next_free[parent[block]];
        next_free[parent[block]] += sizes[block];
        (subtrees[block], next_free[block]) = (start..start + sizes[block], start + 1);
    }
    subtrees
}
