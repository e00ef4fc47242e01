//! Advancing many cursors at once.
//!
//! A lone ray spends its time waiting: for the node it has just chosen to load, and for the processor to recover from
//! guessing wrongly what comes next. So rays take turns. All that are at a node open it, then all that are at a leaf,
//! and so on. Each loop does one thing to independent rays, which the processor overlaps. A ray takes the very steps
//! it would take alone, so its neighbours cannot affect its results, and scattered rays gain as much as coherent ones.

use std::ops::ControlFlow::{Break, Continue};

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use crate::cursor::SHORTLIST;
use crate::node::tag;
use crate::{Cursor, Hit, Tlas, blas};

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

pub(crate) fn advance(level: Level, tlas: &Tlas, cursors: &mut [Cursor], lanes: u64, candidates: &mut [Hit]) -> u64 {
    dispatch!(level, simd => take_turns(simd, tlas, cursors, lanes, candidates))
}

#[inline(always)]
fn take_turns<S: Simd>(simd: S, tlas: &Tlas, cursors: &mut [Cursor], lanes: u64, candidates: &mut [Hit]) -> u64 {
    // Each lane's next step, and the bottom level that it last entered.
    let (mut next, mut inside) = ([tag::END; 64], [&blas::EMPTY; 64]);
    for lane in bits(lanes) {
        next[lane] = cursors[lane].resume(simd, tlas);
        inside[lane] = cursors[lane].blas(tlas);
    }
    let mut found = 0;
    let mut pause_at_candidate = |lane: usize, outcome| match outcome {
        Continue(step) => step,
        Break(candidate) => {
            candidates[lane] = candidate;
            found |= 1 << lane;
            tag::END
        }
    };
    loop {
        // Reading the steps once a round lets each loop start before the one above has finished.
        let steps = u8x64::load_array_ref(simd, &next);
        if waiting(steps, tag::END) == u64::MAX {
            break;
        }
        for lane in bits(waiting(steps, tag::TOP_NODE)) {
            next[lane] = cursors[lane].open_top_node(simd, tlas);
        }
        for lane in bits(waiting(steps, tag::INSTANCE)) {
            next[lane] = cursors[lane].enter_instance(tlas);
            inside[lane] = cursors[lane].blas(tlas);
        }
        for lane in bits(waiting(steps, tag::BOTTOM_NODE)) {
            next[lane] = cursors[lane].open_bottom_node(simd, inside[lane]);
        }
        for lane in bits(steps.simd_ge(tag::TRIANGLES).to_bitmask()) {
            next[lane] = cursors[lane].open_leaf(simd, inside[lane]);
        }
        for lane in bits(waiting(steps, SHORTLIST)) {
            next[lane] = pause_at_candidate(lane, cursors[lane].test_triangle(simd, tlas, inside[lane]));
        }
        for lane in bits(waiting(steps, tag::BOX)) {
            next[lane] = pause_at_candidate(lane, cursors[lane].offer_box(tlas, inside[lane]));
        }
    }
    for lane in bits(lanes & !found) {
        cursors[lane].end();
    }
    found
}

/// The lanes whose next step is `step`.
#[inline(always)]
fn waiting<S: Simd>(steps: u8x64<S>, step: u8) -> u64 {
    steps.simd_eq(step).to_bitmask()
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
