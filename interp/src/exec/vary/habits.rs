//! What one variation makes of its freedoms.

use crate::code::freedom::{Freedom, Variation};
use crate::code::math;
use crate::code::slip::Change;

/// A variation's choices.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    pub variation: Variation,
    /// Whether results may round to the further neighbour, and whether that may be the one away from zero.
    pub rounds_otherwise: bool,
    pub may_round_away: bool,
    /// Errors are `lean + spread * u` times their bounds, for u between -1 and 1.
    pub lean: f32,
    pub spread: f32,
    /// The absolute error of a sine, and the error of an arctangent in ULP.
    pub sine_error: f32,
    pub arctangent_ulps: f32,
    /// Whether zeros may change sign, and NaNs become numbers.
    pub folds: bool,
    /// How far rays and hits stray, relative to the coordinates that they were computed from.
    pub stray: f32,
    /// How far a ray may pass from a box, in the same measure, and still be offered it.
    pub swell: f32,
}

impl Habits {
    pub fn of(variation: Variation) -> Self {
        let mut habits = Self { variation, ..Self::default() };
        let between = |mild: f32, harsh: f32| math::exp2(mild + (harsh - mild) * variation.severity);
        // Vulkan sets no bound on traversal. A careful one is good to an ULP or two; we go as far as 256.
        habits.stray = between(-25.0, -19.0) * (1 << (habits.number(Freedom::Edge, 0) % 5)) as f32;
        // Nor on how much boxes grow. Hardware stores them in about 8 bits of their parent's extent.
        if habits.has(Freedom::Edge) && habits.number(Freedom::Edge, 1).is_multiple_of(2) {
            habits.swell = between(-12.0, -8.0) * (1 << (habits.number(Freedom::Edge, 2) % 4)) as f32;
        }
        if habits.has(Freedom::Precision) {
            // Mostly to nearest, as GPUs do; otherwise towards zero, or either way at random.
            let mode = habits.number(Freedom::Precision, 0) % 8;
            (habits.rounds_otherwise, habits.may_round_away) = (mode < 4, mode > 0);
            let size = [0.25, 0.5, 1.0, 1.0][habits.number(Freedom::Precision, 1) as usize % 4];
            habits.lean = size * habits.signed(Freedom::Precision, 2) * 0.5;
            habits.spread = size - habits.lean.abs();
            if let Some(lean) = variation.lean {
                (habits.lean, habits.spread) = (lean.functions, 0.0);
            }
            habits.sine_error = between(-21.0, -11.0);
            // No hardware has arctangents, and compilers that are careful in all else use up their whole bound.
            let is_rough = variation.lean.is_some() || habits.number(Freedom::Precision, 5).is_multiple_of(2);
            habits.arctangent_ulps = if is_rough { 4096.0 } else { between(2.0, 12.0) };
        }
        habits.folds = habits.has(Freedom::Folding) && habits.number(Freedom::Folding, 0).is_multiple_of(4);
        habits
    }

    pub fn has(&self, freedom: Freedom) -> bool {
        self.variation.freedoms.has(freedom)
    }

    /// The mistake that it makes with an invocation's ray of this number.
    pub fn change(&self, ray: u32) -> Option<Change> {
        self.variation.slip.filter(|slip| slip.ray.is_none_or(|only| only == ray)).map(|slip| slip.change)
    }

    /// The variation's answer to a question about a freedom.
    pub fn number(&self, freedom: Freedom, question: u32) -> u32 {
        scramble(scramble(self.variation.seed.wrapping_add((freedom as u32).wrapping_mul(0x9E37_79B9))) ^ question)
    }

    /// The same, between -1 and 1.
    pub fn signed(&self, freedom: Freedom, question: u32) -> f32 {
        signed(self.number(freedom, question))
    }

    /// Answers to 32 questions: all no, all yes, or each its own.
    pub fn choices(&self, freedom: Freedom) -> u32 {
        match self.number(freedom, 3) % 4 {
            _ if !self.has(freedom) => 0,
            0 => 0,
            1 => u32::MAX,
            _ => self.number(freedom, 4),
        }
    }
}

/// A hash as a number between -1 and 1.
#[inline(always)]
pub fn signed(hash: u32) -> f32 {
    hash.cast_signed() as f32 / (1u32 << 31) as f32
}

/// A bijection in which every bit of the result depends on every bit of `word`: MurmurHash3's finaliser.
#[inline(always)]
pub fn scramble(word: u32) -> u32 {
    let word = (word ^ word >> 16).wrapping_mul(0x85EB_CA6B);
    let word = (word ^ word >> 13).wrapping_mul(0xC2B2_AE35);
    word ^ word >> 16
}
