//! Where each of a wave's rays stands in its search.

use spvray_accel::{Cursor, Hit, Tlas};

use crate::code::lanes::{LANES, Mask};

pub struct Rays<'a> {
    pub cursors: [Cursor; LANES],
    /// `None` for a null structure.
    pub scenes: [Option<&'a Tlas>; LANES],
    /// Each lane's candidate.
    pub hits: [Hit; LANES],
    /// In a replay, the candidates of the rays that vary.
    pub plan: Plan,
}

impl Default for Rays<'_> {
    fn default() -> Self {
        Self {
            cursors: std::array::from_fn(|_| Cursor::default()),
            scenes: [None; LANES],
            hits: [Hit::default(); LANES],
            plan: Plan::default(),
        }
    }
}

/// What is still ahead of the lanes whose rays vary.
#[derive(Default)]
pub struct Plan {
    pub lanes: Mask,
    /// The next candidate is the last.
    pub candidates: Vec<Vec<Hit>>,
}

impl Rays<'_> {
    /// Takes from `mask` the lanes that have a plan, moves them to their next candidates, and returns those with one.
    #[inline(always)]
    pub fn advance_planned(&mut self, mask: &mut Mask) -> Mask {
        let planned = *mask & self.plan.lanes;
        *mask -= planned;
        planned.such_that(|lane| self.next_planned(lane))
    }

    #[cold]
    fn next_planned(&mut self, lane: usize) -> bool {
        let cursor = &mut self.cursors[lane];
        while let Some(hit) = self.plan.candidates[lane].pop().filter(|_| !cursor.ended()) {
            if hit.triangle && hit.opaque {
                cursor.commit(hit);
            } else if hit.t <= cursor.t_max() {
                self.hits[lane] = hit;
                return true;
            }
        }
        false
    }
}
