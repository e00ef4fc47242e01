//! How many dispatches go into a round, and into how many shards it is cut. No choice here changes a result.

use serde::{Deserialize, Serialize};
use spvray_job::{Dispatch, Step};

/// An interruption loses no finished shard, but a round that is dropped loses them all.
const ROUND_SECONDS: f64 = 30.0;
/// A shorter shard would spend much of its time on being sent.
const SHARD_SECONDS: f64 = 0.25;
/// Threads are idle while the last shards of a round run, for about half of one.
const SHARDS_PER_THREAD: usize = 16;

/// What the rounds so far have shown of a pipeline.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Habits {
    pub dispatches: usize,
    /// One thread's time for the last dispatch.
    pub seconds: f64,
    /// Whether a dispatch reads what other shards of the one before wrote.
    pub needs_exchange: bool,
    /// Whether shards of one dispatch depend on each other.
    pub is_whole: bool,
}

impl Habits {
    /// How many of `steps`, which start with `first`, go into a round, and the number of its shards.
    pub fn round(self, first: &Dispatch, steps: &[Step], tasks: usize, threads: usize) -> (usize, usize) {
        let threads = if self.is_whole { 1 } else { threads.min(tasks).max(1) };
        let in_time = (ROUND_SECONDS * threads as f64 / self.seconds) as usize;
        let most = if self.needs_exchange { 1 } else { in_time.min(3 * self.dispatches).max(1) };
        let joins = |step: &Step| match step {
            Step::Dispatch(it) => it.pipeline == first.pipeline && it.launch.command().is_none(),
            other => matches!(other, Step::Write { .. }),
        };
        let (mut dispatches, mut length) = (1, 1);
        for (index, step) in steps.iter().enumerate().skip(1).take_while(|(_, step)| joins(step)) {
            if dispatches == most {
                break;
            } else if step.dispatch().is_some() {
                (dispatches, length) = (dispatches + 1, index + 1);
            }
        }

        let worthwhile = (dispatches as f64 * self.seconds / SHARD_SECONDS) as usize;
        let shards = match self.dispatches {
            _ if self.is_whole => 1,
            0 => SHARDS_PER_THREAD * threads,
            _ => worthwhile.next_multiple_of(threads).clamp(3 * threads, SHARDS_PER_THREAD * threads),
        };
        (length, shards.min(tasks).max(1))
    }
}
