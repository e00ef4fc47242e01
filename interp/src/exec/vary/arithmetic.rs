//! Rounds and errs within "Precision and Operation of SPIR-V Instructions" of Vulkan's SPIR-V environment.
//!
//! An error is a hash of the value and the lane's seed, so that in one lane the same operands give the same result.

use std::array;
use std::f32::consts::{LN_2, PI};

use fearless_simd::dispatch;
use half::f16;

use super::habits::{Habits, scramble, signed};
use crate::code::draw::{Draw, Inexact, Rounded};
use crate::code::freedom::Freedom;
use crate::code::lanes::{LANES, Mask, Register};
use crate::code::math;
use crate::code::program::Action;
use crate::exec::Wave;
use crate::exec::frame::Frame;

/// The bits of a double's significand that a float lacks.
const EXTRA_BITS: u64 = (1 << 29) - 1;
const SIGN: u32 = 1 << 31;

/// The habits that arithmetic needs, laid out for SIMD.
pub struct Arithmetic {
    seed: Register,
    /// All ones or zero.
    rounds_otherwise: Register,
    may_round_away: Register,
    regroups: Register,
    folds: Register,
    flush_limit: [f32; LANES],
    lean: [f32; LANES],
    spread: [f32; LANES],
    sine_error: [f32; LANES],
    arctangent_ulps: [f32; LANES],
    stray: [f32; LANES],
}

impl Wave<'_> {
    pub(in crate::exec) fn vary(&mut self, frame: &mut Frame, action: &Action, draw: Draw, mask: Mask) {
        let replay = self.variations.0.as_deref_mut().expect("only replays run programs that were lowered to vary");
        let operand = |index: usize| &frame[*action.args.get(index).unwrap_or(&action.results[0])];
        let (lanes, operands) = (&replay.arithmetic, [0, 1, 2].map(operand));
        frame[action.results[0]] = match draw {
            Draw::Choices(freedom) => Register(array::from_fn(|lane| replay.habits[lane].choices(freedom))),
            Draw::FlushLimit => Register(lanes.flush_limit.map(f32::to_bits)),
            Draw::Rounded(op) => dispatch!(self.level, _simd => lanes.folded(lanes.rounded(op, operands))),
            Draw::Cancelling { subtracts } => {
                dispatch!(self.level, _simd => lanes.folded(lanes.cancelling(subtracts, operands)))
            }
            Draw::Inexact(op) => dispatch!(self.level, _simd => lanes.folded(lanes.inexact(op, operands))),
            Draw::Relaxed => lanes.erring(operands, |_, [value, ..]| value / 1024.0),
            Draw::Blurred => lanes.erring(operands, |lane, [_, size, _]| size * lanes.stray[lane]),
            Draw::BeforeHalf(ulps) => lanes.before_half(ulps, operands),
            Draw::Tied => {
                let mut t = *operands[0];
                for lane in mask {
                    let habits = &replay.habits[lane];
                    replay.reports[lane] += 1;
                    if habits.has(Freedom::Tie) && habits.number(Freedom::Tie, replay.reports[lane]) & 1 != 0 {
                        t[lane] = t.float(lane).next_down().to_bits();
                    }
                    replay.note_chance(lane, Freedom::Tie);
                }
                t
            }
        };
    }
}

impl Arithmetic {
    pub fn of(habits: &[Habits; LANES]) -> Self {
        let flags =
            |flag: fn(&Habits) -> bool| Register(habits.each_ref().map(|it| 0u32.wrapping_sub(flag(it).into())));
        let floats = |float: fn(&Habits) -> f32| habits.each_ref().map(float);
        Self {
            seed: Register(habits.each_ref().map(|it| it.variation.seed)),
            rounds_otherwise: flags(|it| it.rounds_otherwise),
            may_round_away: flags(|it| it.may_round_away),
            regroups: flags(|it| it.choices(Freedom::Fusing) & 1 != 0),
            folds: flags(|it| it.folds),
            flush_limit: floats(|it| if it.choices(Freedom::Denormals) != 0 { f32::MIN_POSITIVE } else { 0.0 }),
            lean: floats(|it| it.lean),
            spread: floats(|it| it.spread),
            sine_error: floats(|it| it.sine_error),
            arctangent_ulps: floats(|it| it.arctangent_ulps),
            stray: floats(|it| it.stray),
        }
    }

    /// A double holds each of these results exactly, or so nearly that its neighbours among floats are the same.
    #[inline(always)]
    fn rounded(&self, op: Rounded, [a, b, c]: [&Register; 3]) -> Register {
        let wide = |register: &Register, lane| f64::from(register.float(lane));
        match op {
            Rounded::FAdd => self.either_neighbour(|lane| wide(a, lane) + wide(b, lane)),
            Rounded::FSub => self.either_neighbour(|lane| wide(a, lane) - wide(b, lane)),
            Rounded::FMul => self.either_neighbour(|lane| wide(a, lane) * wide(b, lane)),
            Rounded::Fma => self.either_neighbour(|lane| wide(a, lane) * wide(b, lane) + wide(c, lane)),
            Rounded::UToF => self.either_neighbour(|lane| a[lane].into()),
            Rounded::SToF => self.either_neighbour(|lane| a[lane].cast_signed().into()),
        }
    }

    /// Where terms cancel, the half ULP that they were rounded by is all that is left of the result, and it depends on
    /// how the compiler has arranged them. A term whose last bits are zero is taken to be exact.
    #[inline(always)]
    fn cancelling(&self, subtracts: bool, [a, b, _]: [&Register; 3]) -> Register {
        let sign = if subtracts { -1.0 } else { 1.0 };
        let mut result = self.either_neighbour(|lane| f64::from(a.float(lane)) + f64::from(sign * b.float(lane)));
        for lane in 0..LANES {
            let (sum, term) = (result.float(lane), a.float(lane));
            let is_loose = (16.0 * sum.abs() < term.abs()) & ((a[lane] | b[lane]) & self.regroups[lane] & 0xFF != 0);
            let error = 0.5 * ulp(term) * signed(scramble(a[lane] ^ b[lane].rotate_left(16) ^ self.seed[lane]));
            result[lane] = if is_loose { (sum + error).to_bits() } else { result[lane] };
        }
        result
    }

    /// A compiler may ignore the sign of zero, and assume that there is no NaN: `x * 0` and `x - x` become 0, `x / x`
    /// becomes 1, and a comparison becomes the negation of its opposite.
    #[inline(always)]
    fn folded(&self, mut result: Register) -> Register {
        for lane in 0..LANES {
            let (word, hash) = (result[lane], self.seed[lane].wrapping_mul(0x9E37_79B9));
            let size = if hash & 1 << 30 != 0 { f32::MAX } else { (hash >> 29 & 1) as f32 };
            let for_nan = if result.float(lane).is_nan() { size.to_bits() | hash & SIGN } else { word };
            let other = if word << 1 == 0 { hash & SIGN } else { for_nan };
            result[lane] = word ^ (word ^ other) & self.folds[lane];
        }
        result
    }

    /// What is too large for a half becomes the largest in the lanes that do not round to nearest.
    fn before_half(&self, ulps: u8, operands: [&Register; 3]) -> Register {
        let (near, most) = (self.erring(operands, |_, [value, ..]| half_error(value, ulps)), f16::MAX.to_f32());
        Register(array::from_fn(|lane| match near.float(lane) {
            value if value.is_finite() && self.rounds_otherwise[lane] != 0 => value.clamp(-most, most).to_bits(),
            _ => near[lane],
        }))
    }

    #[inline(always)]
    fn either_neighbour(&self, exact: impl Fn(usize) -> f64) -> Register {
        let mut result = Register::ZERO;
        for lane in 0..LANES {
            let exact = exact(lane);
            let (nearest, bits) = ((exact as f32).to_bits(), exact.to_bits());
            let away = (scramble(nearest ^ self.seed[lane]) & self.may_round_away[lane]).cast_signed() < 0;
            let other = f64::from_bits(bits.wrapping_add(if away { EXTRA_BITS } else { 0 }) & !EXTRA_BITS) as f32;
            result[lane] = if self.rounds_otherwise[lane] != 0 { other.to_bits() } else { nearest };
        }
        result
    }

    #[inline(always)]
    fn inexact(&self, op: Inexact, operands: [&Register; 3]) -> Register {
        use Inexact::*;
        // There is no bound beyond ±π. The error of reducing an angle grows with it.
        let sine = |lane: usize, x: f32| self.sine_error[lane] + f32::EPSILON * (x.abs() - PI).max(0.0);
        let exponential = |x: f32| (3.0 + 2.0 * x.abs()) * f32::EPSILON;
        let logarithm = |x: f32, log: f32| if (0.5..=2.0).contains(&x) { 4.0 * f32::EPSILON } else { 3.0 * ulp(log) };
        let inverse_hyperbolic = |result: f32, magnified: f32| 3.0 * ulp(result) + (8.0 + magnified) * f32::EPSILON;
        macro_rules! within {
            (|$lane:pat_param, $operands:pat_param| $bound:expr) => {
                self.erring(
                    operands,
                    #[inline(always)]
                    |$lane, $operands| $bound,
                )
            };
        }
        match op {
            FDiv => within!(|_, [quotient, ..]| 2.5 * ulp(quotient)),
            InverseSqrt => within!(|_, [result, ..]| 2.0 * ulp(result)),
            Sqrt => within!(|_, [root, ..]| 4.5 * ulp(root)),
            Sin | Cos => within!(|lane, [_, x, _]| sine(lane, x)),
            Tan => within!(|lane, [tan, x, _]| sine(lane, x) * (1.0 + tan.abs()) * (1.0 + tan * tan).sqrt()),
            Atan | Atan2 => within!(|lane, [angle, ..]| self.arctangent_ulps[lane] * ulp(angle)),
            Asin | Acos => within!(|lane, [angle, x, _]| {
                self.arctangent_ulps[lane] * ulp(angle) + f32::EPSILON / (1.0 - x * x).max(f32::EPSILON).sqrt()
            }),
            Exp | Exp2 | Cosh => within!(|_, [power, x, _]| exponential(x) * power),
            Sinh => within!(|_, [sinh, x, _]| exponential(x) * (1.0 + sinh.abs())),
            Tanh => within!(|_, [_, x, _]| 2.0 * exponential(x.clamp(-9.0, 9.0))),
            Log | Log2 => within!(|_, [log, x, _]| logarithm(x, log)),
            Pow => within!(|_, [power, x, y]| {
                let log = math::log2(x);
                power * (exponential(y * log) + LN_2 * (y.abs() * logarithm(x, log) + ulp(y * log)))
            }),
            // The inverse hyperbolics are logarithms of sums, which cancel for asinh below 0 and the others near 1.
            Asinh => within!(|_, [result, x, _]| inverse_hyperbolic(result, 8.0 * x.min(0.0) * x)),
            Acosh | Atanh => within!(|_, [result, x, _]| {
                inverse_hyperbolic(result, 1.0 / (1.0 - x * x).abs().max(f32::EPSILON).sqrt())
            }),
        }
    }

    /// The first operand, off by at most `bound`. What is not finite stays as it is.
    #[inline(always)]
    fn erring(&self, [a, b, c]: [&Register; 3], bound: impl Fn(usize, [f32; 3]) -> f32) -> Register {
        let mut result = Register::ZERO;
        for lane in 0..LANES {
            let (value, hash) = (a.float(lane), scramble(a[lane] ^ self.seed[lane]));
            let share = self.lean[lane] + self.spread[lane] * signed(hash);
            let error = share * bound(lane, [value, b.float(lane), c.float(lane)]);
            result[lane] = if error.is_finite() & (error != 0.0) { value + error } else { value }.to_bits();
        }
        result
    }
}

/// The gap from a normal float to the next further from zero.
#[inline(always)]
fn ulp(value: f32) -> f32 {
    f32::from_bits(value.to_bits() & 0x7F80_0000) * f32::EPSILON
}

/// Half a gap reaches either neighbour, and leaves an exact value alone.
fn half_error(value: f32, ulps: u8) -> f32 {
    let gap = ulp(value).max(f32::EPSILON / 16384.0) * 8192.0;
    gap * (f32::from(ulps) + 0.499)
}
