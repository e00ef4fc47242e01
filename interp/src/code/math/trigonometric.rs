//! Sine, cosine and tangent.

use std::f64::consts::{FRAC_2_PI, PI};

use super::{polynomial, round, round_wide};

/// The largest magnitude that the `_near` functions take: 2^19. Beyond it, or given NaN, they return junk.
pub const NEAR: f32 = 524_288.0;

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
    f32::from_bits(sin_ahead(x.abs(), 0).to_bits() ^ x.to_bits() & 1 << 31)
}

#[inline(always)]
pub fn cos_near(x: f32) -> f32 {
    sin_ahead(x, 1)
}

/// The sine of `x` and some quarter turns.
#[inline(always)]
fn sin_ahead(x: f32, quarters: i32) -> f32 {
    // π/2 as a sum. Each step of the reduction is exact wherever the result is small enough for that to matter.
    const QUARTER: [f32; 3] = [std::f32::consts::FRAC_PI_2, -4.371139e-8, -1.7151245e-15];
    let (k, whole) = round(x * std::f32::consts::FRAC_2_PI);
    let r = k.mul_add(-QUARTER[2], k.mul_add(-QUARTER[1], k.mul_add(-QUARTER[0], x)));
    // Within 2^-27.5 on [-0.81, 0.81], which leaves room for `k` to be rounded the wrong way.
    let s = r * r;
    let sine = (r * s).mul_add(s.mul_add(s.mul_add(-1.9494562e-4, 0.008332007), -0.16666652), r);
    let cosine = s.mul_add(s.mul_add(s.mul_add(s.mul_add(2.440947e-5, -0.0013887107), 0.04166664), -0.5), 1.0);
    let quadrant = whole.wrapping_add(quarters).cast_unsigned();
    f32::from_bits(if quadrant & 1 == 0 { sine } else { cosine }.to_bits() ^ quadrant >> 1 << 31)
}

#[inline(always)]
pub fn tan_near(x: f32) -> f32 {
    let (k, bits) = round_wide(f64::from(x) * FRAC_2_PI);
    let r = reduce(x, k);
    // Five terms of Lambert's continued fraction: within 2^-26 on [-π/4, π/4].
    let (p, q) = (r * polynomial(r * r, [945.0, -105.0, 1.0]), polynomial(r * r, [945.0, -420.0, 15.0]));
    // tan(r + π/2) = -1 / tan r
    let (p, q) = if bits & 1 == 0 { (p, q) } else { (-q, p) };
    (p / q) as f32
}

/// `x - k π/2`, for a `k` of up to 25 bits.
#[inline(always)]
fn reduce(x: f32, k: f64) -> f64 {
    // The first 28 bits of π, so that its product and difference are exact, and the next 53.
    const PI_HIGH: f64 = 210_828_714.0 / (1 << 26) as f64;
    const PI_LOW: f64 = 1.984187159361081e-9;
    (f64::from(x) - k * (PI_HIGH / 2.0)) - k * (PI_LOW / 2.0)
}

/// Payne and Hanek's reduction. Gives `function` the angle in units of 2^-128 turns, so that whole turns overflow.
#[cold]
fn far(x: f32, function: fn(i128) -> f64) -> f32 {
    // The first 256 bits of 1 / 32π.
    const HIGH: u128 = 0x028be60d_b9391054_a7f09d5f_47d4d377;
    const LOW: u128 = 0x036d8a56_64f10e41_07f9458e_af7aef15;
    if !x.is_finite() {
        return f32::NAN;
    }
    // |x| = significand * 2^(exponent - 4), and the exponent is from 0 to 108.
    let (significand, exponent) = (x.to_bits() & 0x7F_FFFF | 0x80_0000, (x.abs().to_bits() >> 23) - 146);
    let turns = (HIGH << exponent | LOW.unbounded_shr(128 - exponent)).wrapping_mul(significand.into()) as i128;
    function(if x < 0.0 { turns.wrapping_neg() } else { turns }) as f32
}

const QUARTER_TURN: i128 = 1 << 126;

fn sin_turns(turns: i128) -> f64 {
    // Doubling drops the half turns, and leaves the rest in units of 2^-128 π.
    let rest = (turns << 1) as f64 * (PI / 4.0 / QUARTER_TURN as f64);
    // Within 2^-27.5 on [-π/2, π/2].
    let terms = [0.9999999946824, -0.1666665668193, 0.008333025106238, -1.980741682393e-4, 2.601899388582e-6];
    let sine = rest * polynomial(rest * rest, terms);
    if turns.wrapping_add(QUARTER_TURN) < 0 { -sine } else { sine }
}

fn cos_turns(turns: i128) -> f64 {
    sin_turns(turns.wrapping_add(QUARTER_TURN))
}
