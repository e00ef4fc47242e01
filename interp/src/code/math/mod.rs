//! Elementary functions in single precision, within 2 ULP for every argument.
//!
//! They use only operations that IEEE 754 defines exactly, and every NaN they return is [`f32::NAN`]; so they
//! give the same bits on every platform. Each `if` chooses between values that are already there, so a loop over lanes
//! vectorises. The exceptions are [`sin`], [`cos`] and [`tan`], which branch to an exact reduction beyond [`NEAR`].
//!
//! The exponentials, logarithms, sine and cosine work in single precision. The rest would lose too much to cancellation
//! there, and work in double precision, rounding once. Polynomials are minimax fits, and each states its range and its
//! relative error before rounding. A relative error of 2^-24 is at most 1 ULP.

mod exponential;
mod hyperbolic;
mod inverse;
#[cfg(test)]
mod tests;
mod trigonometric;

use std::ops::{Add, Mul};

pub use exponential::{exp, exp2, log, log2, pow};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use inverse::{acos, asin, atan, atan2};
pub use trigonometric::{NEAR, cos, cos_near, sin, sin_near, tan, tan_near};

/// Horner's rule. The constant term comes first.
#[inline(always)]
fn polynomial<T: Copy + Add<Output = T> + Mul<Output = T>, const N: usize>(x: T, coefficients: [T; N]) -> T {
    let mut sum = coefficients[N - 1];
    for power in (0..N - 1).rev() {
        sum = sum * x + coefficients[power];
    }
    sum
}

/// The nearest integer, as a float and in the low bits of a word. At 1.5 * 2^23 a float's last bits are units.
#[inline(always)]
fn round(x: f32) -> (f32, i32) {
    const SHIFT: f32 = (3 << 22) as f32;
    let shifted = x + SHIFT;
    (shifted - SHIFT, shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i32)
}

/// As [`round`]. Only the low 51 bits of the word hold the integer.
#[inline(always)]
fn round_wide(x: f64) -> (f64, u64) {
    const SHIFT: f64 = (3u64 << 51) as f64;
    let shifted = x + SHIFT;
    (shifted - SHIFT, shifted.to_bits())
}

/// `value` if `valid`, and otherwise our one NaN. Processors differ in the NaNs that their arithmetic makes.
#[inline(always)]
fn or_nan(valid: bool, value: f32) -> f32 {
    f32::from_bits(if valid { value.to_bits() } else { f32::NAN.to_bits() })
}
