//! Exponentials, logarithms and powers.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{or_nan, polynomial, round, round_wide};

/// The first 15 bits of ln 2, so that its product with an exponent is exact, and the next 24.
const LN_2_HIGH: f32 = 22713.0 / 32768.0;
const LN_2_LOW: f32 = 1.4286068e-6;

/// From here on every float is an integer.
const TWO_TO_23: f32 = (1 << 23) as f32;

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let clamped = x.clamp(-105.0, 89.0);
    let (k, exponent) = round(clamped * LOG2_E);
    let r = (clamped - k * LN_2_HIGH) - k * LN_2_LOW;
    // Within 2^-28.3 for |r| up to (ln 2) / 2.
    let tail = r * r * polynomial(r, [0.49999994, 0.16666521, 0.04166839, 0.008368735, 0.0013814559]);
    or_nan(!x.is_nan(), scale(1.0 + (r + tail), exponent))
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let clamped = x.clamp(-151.0, 129.0);
    let (k, exponent) = round(clamped);
    // Within 2^-28.9 on [-1/2, 1/2].
    let value = polynomial(clamped - k, [1.0, LN_2, 0.24022648, 0.055503324, 0.009618437, 0.0013398874, 1.5353362e-4]);
    or_nan(!x.is_nan(), scale(value, exponent))
}

/// `value * 2^exponent`, in two steps so that it can overflow or become denormal, rounding once.
#[inline(always)]
fn scale(value: f32, exponent: i32) -> f32 {
    let power = |exponent: i32| f32::from_bits((exponent.wrapping_add(127) as u32) << 23);
    value * power(exponent >> 1) * power(exponent.wrapping_sub(exponent >> 1))
}

#[inline(always)]
pub fn log(x: f32) -> f32 {
    let (exponent, f, shortfall) = log_reduced(x);
    with_log_limits(x, exponent * LN_2_HIGH + (f - (shortfall - exponent * LN_2_LOW)))
}

#[inline(always)]
pub fn log2(x: f32) -> f32 {
    let (exponent, f, shortfall) = log_reduced(x);
    with_log_limits(x, exponent + (f - shortfall) * LOG2_E)
}

/// Writes `x` as `2^exponent * (1 + f)` with `1 + f` in [√½, √2). Returns those two, and `f - ln(1 + f)`.
#[inline(always)]
fn log_reduced(x: f32) -> (f32, f32, f32) {
    let (normal, scaled_by) = if x < f32::MIN_POSITIVE { (x * TWO_TO_23, 23.0) } else { (x, 0.0) };
    let above = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits());
    let f = f32::from_bits((above & 0x7F_FFFF) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    // ln(1 + f) = 2 atanh s = 2s + s * tail, within 2^-30.2, and 2s = f - s * f.
    let s = f / (2.0 + f);
    let tail = s * s * polynomial(s * s, [0.66666776, 0.39977536, 0.29871863]);
    ((above as i32 >> 23) as f32 - scaled_by, f, s * (f - tail))
}

/// `value`, unless `x` is at the edge of a logarithm's domain or outside it.
#[inline(always)]
fn with_log_limits(x: f32, value: f32) -> f32 {
    let value = if x == f32::INFINITY { x } else { value };
    or_nan(x >= 0.0, if x == 0.0 { f32::NEG_INFINITY } else { value })
}

/// IEEE 754's `pow`, in which a negative base may have an integer exponent.
#[inline(always)]
pub fn pow(x: f32, y: f32) -> f32 {
    let (base, power) = (x.abs(), y.abs());
    // Zero and infinity have logarithms so large that the least exponent keeps them out of range.
    let limit = if base == 0.0 { -1e60 } else { 1e60 };
    let logarithm = if (base == 0.0) | (base == f32::INFINITY) { limit } else { log2_wide(base.into()) };
    let (scale, fraction) = exp2_wide(logarithm * f64::from(y.clamp(f32::MIN, f32::MAX)));
    let magnitude = (scale + scale * fraction) as f32;

    let units = if power < TWO_TO_23 { power + TWO_TO_23 } else { power };
    let integer = (power >= TWO_TO_23) | (units - TWO_TO_23 == power);
    let odd = if integer & (power < 2.0 * TWO_TO_23) { units.to_bits() << 31 } else { 0 };
    let value = f32::from_bits(magnitude.to_bits() | x.to_bits() & odd);
    let real = integer | (x >= 0.0) | (x == f32::NEG_INFINITY);
    if (x == 1.0) | (y == 0.0) { 1.0 } else { or_nan(real & !x.is_nan() & !y.is_nan(), value) }
}

/// Writes 2^x as `scale * (1 + fraction)`, with a power of two for `scale`. Saturates well beyond single precision.
#[inline(always)]
pub(super) fn exp2_wide(x: f64) -> (f64, f64) {
    // The fraction is within 2^-26.5 on [-1/2, 1/2].
    const FIT: [f64; 6] =
        [0.6931471879267, 0.2402264979496, 0.05550357433637, 0.009618237494311, 0.001339073547743, 1.540351257432e-4];
    let x = x.clamp(-200.0, 200.0);
    let (k, bits) = round_wide(x);
    (f64::from_bits(bits.wrapping_add(1023) << 52), (x - k) * polynomial(x - k, FIT))
}

/// The base-2 logarithm of a positive, normal number, within 2^-37.8.
#[inline(always)]
pub(super) fn log2_wide(x: f64) -> f64 {
    const FIT: [f64; 5] = [2.88539008179, 0.961796673254, 0.5770835956668, 0.4116722357541, 0.3407373820983];
    const ROOT: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const UNITS: f64 = (1u64 << 52) as f64;
    // As in `log_reduced`, but AVX2 cannot convert a 64-bit integer, so the exponent is placed in a double's last bits.
    let above = x.to_bits().wrapping_add(1f64.to_bits() - ROOT);
    let exponent = f64::from_bits(UNITS.to_bits() | above >> 52) - (UNITS + 1023.0);
    let significand = f64::from_bits((above & ((1 << 52) - 1)) + ROOT);
    let s = (significand - 1.0) / (significand + 1.0);
    exponent + s * polynomial(s * s, FIT)
}
