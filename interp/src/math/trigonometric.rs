//! Sine, cosine and tangent.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, PI};

use super::{polynomial, round_wide};

/// The largest magnitude that the `_near` functions take: 2^24. Beyond it, or given NaN, they return junk.
pub const NEAR: f32 = 16_777_216.0;

#[inline(always)]
pub fn sin(x: f32) -> f32 {
    if x.abs() <= NEAR { sin_near(x) } else { far(x, sin_turns) }
}

#[inline(always)]
pub fn cos(x: f32) -> f32 {
    if x.abs() <= NEAR { cos_near(x) } else { far(x, cos_turns) }
}

#[inline(always)]
pub fn tan(x: f32) -> f32 {
    if x.abs() <= NEAR { tan_near(x) } else { far(x, |turns| sin_turns(turns) / cos_turns(turns)) }
}

#[inline(always)]
pub fn sin_near(x: f32) -> f32 {
    // sin(r + kπ) = (-1)^k sin r
    let (k, bits) = round_wide(f64::from(x) * FRAC_1_PI);
    negate_if_odd(sin_reduced(reduce(x, k, 1.0)), bits) as f32
}

#[inline(always)]
pub fn cos_near(x: f32) -> f32 {
    // cos(r + (k - 1/2)π) = (-1)^k sin r
    let (k, bits) = round_wide(f64::from(x) * FRAC_1_PI + 0.5);
    negate_if_odd(sin_reduced(reduce(x, k - 0.5, 1.0)), bits) as f32
}

#[inline(always)]
pub fn tan_near(x: f32) -> f32 {
    let (k, bits) = round_wide(f64::from(x) * FRAC_2_PI);
    let r = reduce(x, k, 0.5);
    // Five terms of Lambert's continued fraction: within 2^-26 on [-π/4, π/4].
    let (p, q) = (r * polynomial(r * r, [945.0, -105.0, 1.0]), polynomial(r * r, [945.0, -420.0, 15.0]));
    // tan(r + π/2) = -1 / tan r
    let (p, q) = if bits & 1 == 0 { (p, q) } else { (-q, p) };
    (p / q) as f32
}

/// `x - k * step * π`, for a `k` of up to 25 bits and a `step` that is a power of two.
#[inline(always)]
fn reduce(x: f32, k: f64, step: f64) -> f64 {
    // The first 28 bits of π, so that its product and difference are exact, and the next 53.
    const PI_HIGH: f64 = 210_828_714.0 / (1 << 26) as f64;
    const PI_LOW: f64 = 1.984187159361081e-9;
    (f64::from(x) - k * (step * PI_HIGH)) - k * (step * PI_LOW)
}

/// Within 2^-27.5 on [-π/2, π/2].
#[inline(always)]
fn sin_reduced(r: f64) -> f64 {
    r * polynomial(r * r, [0.9999999946824, -0.1666665668193, 0.008333025106238, -1.980741682393e-4, 2.601899388582e-6])
}

#[inline(always)]
fn negate_if_odd(value: f64, integer: u64) -> f64 {
    f64::from_bits(value.to_bits() ^ integer << 63)
}

/// Payne and Hanek's reduction. Gives `function` the angle in units of 2^-128 turns, so that whole turns overflow.
#[cold]
fn far(x: f32, function: fn(i128) -> f64) -> f32 {
    // The first 256 bits of 1 / 2π.
    const HIGH: u128 = 0x28be60db_9391054a_7f09d5f4_7d4d3770;
    const LOW: u128 = 0x36d8a566_4f10e410_7f9458ea_f7aef158;
    if !x.is_finite() {
        return f32::NAN;
    }
    // |x| = significand * 2^exponent, and the exponent is from 1 to 104.
    let (significand, exponent) = (x.to_bits() & 0x7F_FFFF | 0x80_0000, (x.abs().to_bits() >> 23) - 150);
    let turns = (HIGH << exponent | LOW >> (128 - exponent)).wrapping_mul(significand.into()) as i128;
    function(if x < 0.0 { turns.wrapping_neg() } else { turns }) as f32
}

const QUARTER_TURN: i128 = 1 << 126;

fn sin_turns(turns: i128) -> f64 {
    // Doubling drops the half turns, and leaves the rest in units of 2^-128 π.
    let rest = (turns << 1) as f64 * (PI / 4.0 / QUARTER_TURN as f64);
    negate_if_odd(sin_reduced(rest), (turns.wrapping_add(QUARTER_TURN) < 0).into())
}

fn cos_turns(turns: i128) -> f64 {
    sin_turns(turns.wrapping_add(QUARTER_TURN))
}
