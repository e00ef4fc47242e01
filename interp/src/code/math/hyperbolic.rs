//! The hyperbolic functions and their inverses.

use std::f64::consts::{LN_2, LOG2_E};

use super::exponential::{exp2_wide, log2_wide};
use super::or_nan;

/// Below this, `asinh x` and `atanh x` round to `x`. Above it, a double holds 40 bits of `x` in `1 + x`.
const TINY: f32 = 1.0 / 8192.0;

#[inline(always)]
pub fn sinh(x: f32) -> f32 {
    let e = exp_minus_one(x.abs().into());
    or_nan(!x.is_nan(), ((0.5 * (e + e / (e + 1.0))) as f32).copysign(x))
}

#[inline(always)]
pub fn cosh(x: f32) -> f32 {
    let e = exp_minus_one(x.abs().into()) + 1.0;
    or_nan(!x.is_nan(), (0.5 * e + 0.5 / e) as f32)
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let e = exp_minus_one(2.0 * f64::from(x.abs()));
    or_nan(!x.is_nan(), ((e / (e + 2.0)) as f32).copysign(x))
}

#[inline(always)]
pub fn asinh(x: f32) -> f32 {
    let magnitude = f64::from(x.abs());
    let value = ln(magnitude + (magnitude * magnitude + 1.0).sqrt()).copysign(x);
    or_nan(!x.is_nan(), if (x.abs() < TINY) | x.is_infinite() { x } else { value })
}

#[inline(always)]
pub fn acosh(x: f32) -> f32 {
    let wide = f64::from(x);
    let value = ln(wide + (wide * wide - 1.0).sqrt());
    or_nan(x >= 1.0, if x == f32::INFINITY { x } else { value })
}

#[inline(always)]
pub fn atanh(x: f32) -> f32 {
    let magnitude = f64::from(x.abs());
    let value = 0.5 * ln((1.0 + magnitude) / (1.0 - magnitude));
    let value = if x.abs() == 1.0 { f32::INFINITY } else { value };
    or_nan(x.abs() <= 1.0, if x.abs() < TINY { x } else { value.copysign(x) })
}

/// `e^x - 1`, with no cancellation near 0.
#[inline(always)]
fn exp_minus_one(x: f64) -> f64 {
    let (scale, fraction) = exp2_wide(x * LOG2_E);
    (scale - 1.0) + scale * fraction
}

#[inline(always)]
fn ln(x: f64) -> f32 {
    (log2_wide(x) * LN_2) as f32
}
