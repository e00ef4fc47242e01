//! Advancing many cursors at once.
//!
//! A lone ray spends its time waiting: for the node it has just chosen to load, and for the processor to recover from
//! guessing wrongly what comes next. So rays take turns. All that are at a node open it, then all that are at a leaf,
//! and so on. Each loop does one thing to independent rays, which the processor overlaps. A ray takes the very steps
//! it would take alone, so its neighbours cannot affect its results, and scattered rays gain as much as coherent ones.
//! Coherent ones gain again where they start down a tree, which they do as a [`beam`].

use std::ops::ControlFlow::{self, Break, Continue};

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use crate::cursor::{SHORTLIST, Space};
use crate::lanes::bits;
use crate::node::{Node, tag};
use crate::{Blas, Cursor, Hit, Tlas, beam, blas};

impl Cursor {
    /// Finds the next non-opaque triangle or any box, committing opaque triangles on the way.
    /// Returns `None` at the end, and ever after.
    pub fn advance(&mut self, level: Level, tlas: &Tlas) -> Option<Hit> {
        let mut candidate = [Hit::default()];
        (advance(level, tlas, std::slice::from_mut(self), 1, &mut candidate) != 0).then_some(candidate[0])
    }
}

/// Does [`Cursor::advance`] for each cursor whose bit is set in `lanes`. Returns the lanes that have a candidate, and
/// writes those lanes of `candidates`.
pub fn advance_wave(
    level: Level,
    tlas: &Tlas,
    cursors: &mut [Cursor; 64],
    lanes: u64,
    candidates: &mut [Hit; 64],
) -> u64 {
    advance(level, tlas, cursors, lanes, candidates)
}

fn advance(level: Level, tlas: &Tlas, cursors: &mut [Cursor], lanes: u64, candidates: &mut [Hit]) -> u64 {
    let (next, inside) = ([tag::END; 64], [&blas::EMPTY; 64]);
    dispatch!(level, simd => Turns { simd, tlas, cursors, candidates, next, inside, in_company: 0, found: 0 }.take(lanes))
}

struct Turns<'a, S> {
    simd: S,
    tlas: &'a Tlas,
    cursors: &'a mut [Cursor],
    candidates: &'a mut [Hit],
    /// Each lane's next step, and the bottom level that it last entered.
    next: [u8; 64],
    inside: [&'a Blas; 64],
    /// The lanes that began in a beam, and those that have stopped at a candidate.
    in_company: u64,
    found: u64,
}

impl<S: Simd> Turns<'_, S> {
    #[inline(always)]
    fn take(mut self, lanes: u64) -> u64 {
        self.resume(lanes);
        loop {
            // Reading the steps once a round lets each loop start before the one above has finished.
            let (simd, tlas, steps) = (self.simd, self.tlas, u8x64::load_array_ref(self.simd, &self.next));
            let busy = !waiting(steps, tag::END);
            if busy == 0 {
                break;
            }
            // Rays in company wait for each other at instances, so as to enter them as a beam.
            let mut entering = waiting(steps, tag::INSTANCE);
            if self.in_company & busy & !entering != 0 {
                entering &= !self.in_company;
            }

            for lane in bits(waiting(steps, tag::TOP_NODE)) {
                self.next[lane] = self.cursors[lane].open_node(simd, &tlas.nodes, Space::World);
            }
            self.enter_instances(entering);
            for lane in bits(waiting(steps, tag::BOTTOM_NODE)) {
                self.next[lane] = self.cursors[lane].open_node(simd, &self.inside[lane].nodes, Space::Object);
            }
            for lane in bits(steps.simd_ge(tag::TRIANGLES).to_bitmask()) {
                self.next[lane] = self.cursors[lane].open_leaf(simd, self.inside[lane]);
            }
            for lane in bits(waiting(steps, SHORTLIST)) {
                let outcome = self.cursors[lane].test_triangle(simd, tlas, self.inside[lane]);
                self.pause_at_candidate(lane, outcome);
            }
            for lane in bits(waiting(steps, tag::BOX)) {
                let outcome = self.cursors[lane].offer_box(tlas, self.inside[lane]);
                self.pause_at_candidate(lane, outcome);
            }
        }
        bits(lanes & !self.found).for_each(|lane| self.cursors[lane].end());
        self.found
    }

    #[inline(always)]
    fn resume(&mut self, lanes: u64) {
        let mut at_root = 0;
        for lane in bits(lanes) {
            let cursor = &mut self.cursors[lane];
            let fresh = cursor.is_fresh();
            (self.next[lane], self.inside[lane]) = (cursor.resume(self.simd, self.tlas), cursor.blas(self.tlas));
            at_root |= u64::from(fresh & (self.next[lane] != tag::END)) << lane;
            self.in_company |= u64::from(cursor.in_company) << lane;
        }
        while let Some(group) =
            take_group(&mut at_root, |lane| self.cursors[lane].slabs[Space::World as usize].octant())
        {
            if self.descend_together(&self.tlas.nodes, group, Space::World) {
                bits(group).for_each(|lane| self.cursors[lane].in_company = true);
                self.in_company |= group;
            }
        }
    }

    #[inline(always)]
    fn enter_instances(&mut self, lanes: u64) {
        let mut at_root = 0;
        for lane in bits(lanes) {
            let cursor = &mut self.cursors[lane];
            (self.next[lane], self.inside[lane]) = (cursor.enter_instance(self.tlas), cursor.blas(self.tlas));
            at_root |= u64::from(self.next[lane] == tag::BOTTOM_NODE) << lane & self.in_company;
        }
        let key =
            |cursor: &Cursor| (cursor.instance, cursor.stack.peek().0, cursor.slabs[Space::Object as usize].octant());
        while let Some(group) = take_group(&mut at_root, |lane| key(&self.cursors[lane])) {
            self.descend_together(&self.inside[group.trailing_zeros() as usize].nodes, group, Space::Object);
        }
    }

    #[inline(always)]
    fn descend_together(&mut self, nodes: &[Node], lanes: u64, space: Space) -> bool {
        let root = self.cursors[lanes.trailing_zeros() as usize].stack.peek();
        let together = beam::descend(self.simd, nodes, root, self.cursors, lanes, space);
        if together {
            bits(lanes).for_each(|lane| self.next[lane] = self.cursors[lane].stack.peek().tag());
        }
        together
    }

    #[inline(always)]
    fn pause_at_candidate(&mut self, lane: usize, outcome: ControlFlow<Hit, u8>) {
        self.next[lane] = match outcome {
            Continue(step) => step,
            Break(candidate) => {
                self.candidates[lane] = candidate;
                self.found |= 1 << lane;
                tag::END
            }
        };
    }
}

/// Takes from `lanes` the next set that shares a key and is large enough for a beam.
#[inline(always)]
fn take_group<K: PartialEq>(lanes: &mut u64, key: impl Fn(usize) -> K) -> Option<u64> {
    while lanes.count_ones() >= beam::MIN_RAYS {
        let first = key(lanes.trailing_zeros() as usize);
        let group = bits(*lanes).fold(0, |group, lane| group | u64::from(key(lane) == first) << lane);
        *lanes &= !group;
        if group.count_ones() >= beam::MIN_RAYS {
            return Some(group);
        }
    }
    None
}

/// The lanes whose next step is `step`.
#[inline(always)]
fn waiting<S: Simd>(steps: u8x64<S>, step: u8) -> u64 {
    steps.simd_eq(step).to_bitmask()
}
