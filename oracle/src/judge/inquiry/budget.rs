//! How much replaying is worth doing.
//!
//! While a comparison may still pass, there is no limit for what only replays can judge. What statistics can judge too
//! is replayed for about as long as three runs take, or for a second or two if that is more.

/// The steps that any comparison may spend, and those spent on the details once it has failed.
const FREE_STEPS: u64 = 1 << 25;
const STEPS_AFTER_FAILURE: u64 = 1 << 23;
/// Beyond the free steps, a dispatch may have one replay for so many invocations. A replay costs several times a run.
const INVOCATIONS_PER_REPLAY: u64 = 12;
/// How many elements have their variations taken apart, to name a freedom.
const MAX_BLAMED: usize = 512;

#[derive(Default)]
pub struct Budget {
    /// In the dispatches that have been judged.
    steps: u64,
    steps_at_failure: Option<u64>,
    blamed: usize,
}

impl Budget {
    pub fn close_dispatch(&mut self, steps: u64) {
        self.steps += steps;
    }

    /// Whether more may be spent on a dispatch of so many invocations, after so many steps and replays.
    pub fn allows(&self, invocations: u64, steps: u64, replays: u64) -> bool {
        self.steps + steps < FREE_STEPS || replays * INVOCATIONS_PER_REPLAY < invocations
    }

    /// The same once the comparison has failed.
    pub fn allows_details(&mut self, steps: u64) -> bool {
        self.steps + steps < *self.steps_at_failure.get_or_insert(self.steps + steps) + STEPS_AFTER_FAILURE
    }

    pub fn allows_blame(&mut self) -> bool {
        self.blamed += 1;
        self.blamed <= MAX_BLAMED
    }
}

/// How many suspects may stay unexplained by their own invocations before the rest go straight to replays of the whole
/// launch. Beyond this many, the order of invocations is the likely cause of them all.
pub const MAX_RETRIES: usize = 16;
