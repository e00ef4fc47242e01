//! Tests of a whole part of a resource, for where its elements cannot be judged one by one. Nothing here replays.
//!
//! If the device is only another legal GPU, then at each element it is as likely to lie above the reference as below,
//! however chaotic the element is. [`score`] turns a pair of values into numbers that change sign when the two are
//! swapped. For such numbers, whatever their distribution, the sum exceeds `z` times the root of the sum of squares with
//! a chance of at most `exp(-z² / 2)` (Hoeffding). [`screen`] looks for a sum that does, over the part and its regions.

mod region;
mod score;
mod screen;

pub use self::region::Region;
pub use self::score::{Pair, Scorer, Sum, Test};
pub use self::screen::{Screen, least_bias};

/// The chance that the tests of one part fail a legal device, in one dispatch.
pub const FALSE_ALARMS: f64 = 1e-4;

/// The most elements that are replayed to confirm a bias. So the least bias that would show is measured on so many.
pub const MAX_SAMPLE: usize = 1 << 14;

/// Whether `count` of `trials` is too many, where each has a chance of `chance`, and `tests` such tests are made. This
/// is Chernoff's bound.
pub fn is_too_many(count: usize, trials: usize, chance: f64, tests: usize) -> bool {
    let share = count as f64 / trials as f64;
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    share > chance && trials as f64 * (term(share, chance) + term(1.0 - share, 1.0 - chance)) > surprise(tests)
}

/// The negative logarithm of the chance that each of some tests may have. Three families share the false alarms: the
/// biases of the whole part, those of its regions, and the sizes of the differences.
fn surprise(tests: usize) -> f64 {
    (3.0 * tests as f64 / FALSE_ALARMS).ln()
}
