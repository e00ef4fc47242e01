//! How much replaying is worth doing. While a comparison may still pass there is no limit.

/// The work that is spent on the details once the comparison has failed, in steps: a few seconds.
const MAX_STEPS_AFTER_FAILURE: u64 = 1 << 30;

#[derive(Default)]
pub struct Budget {
    steps_after_failure: u64,
}

impl Budget {
    pub fn spend(&mut self, steps: u64) {
        self.steps_after_failure += steps;
    }

    pub fn is_spent(&self) -> bool {
        self.steps_after_failure >= MAX_STEPS_AFTER_FAILURE
    }
}

/// How many suspects may stay unexplained by their own invocations before the rest go straight to replays of the whole
/// launch. Beyond this many, the order of invocations is the likely cause of them all.
pub fn max_retries(unstable_allowed: usize) -> usize {
    unstable_allowed.max(16)
}
