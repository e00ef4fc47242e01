//! What each operation means.
//!
//! Where SPIR-V leaves a result undefined, the row gives the stand-in value; translation adds the check. Types narrower
//! than 32 bits are widened before they get here.

use half::f16;

use super::{Bits, LaneOp, each_lane, operations, take};
use crate::code::lanes::Register;
use crate::code::{math, origin};

/// Where one operand is a NaN, these give the other.
#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if (b < a) | a.is_nan() { b } else { a }
}

#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    if (b > a) | a.is_nan() { b } else { a }
}

/// The bits of an integer quotient, in a way that vectorises. One that is not whole is at least 2^-32 of its size from
/// any integer, so a double cannot round it to one. At 1.5 * 2^52 a double's last bits are units.
#[inline(always)]
fn quotient<T: Into<f64>>(a: T, b: T) -> u32 {
    ((a.into() / b.into()).trunc() + (3u64 << 51) as f64).to_bits() as u32
}

/// What `as` gives for an integer type of this range, in a way that vectorises.
#[inline(always)]
fn saturated(a: f32, least: f64, most: f64) -> u32 {
    let whole = f64::from(if a.is_nan() { 0.0 } else { a.trunc() });
    let whole = if whole > least { whole } else { least };
    ((if whole < most { whole } else { most }) + (3u64 << 51) as f64).to_bits() as u32
}

operations! {
    // Moves.
    hot Copy(a: u32) -> u32 = a;
    /// Given an `if`, the compiler would choose between the operands' addresses, and gather from those.
    hot Select(condition: bool, a: u32, b: u32) -> u32 = b ^ (a ^ b) & u32::from(condition).wrapping_neg();
    hot LogicalAnd(a: u32, b: u32) -> u32 = a & b;
    hot LogicalOr(a: u32, b: u32) -> u32 = a | b;

    // 32-bit integers.
    hot IAdd(a: u32, b: u32) -> u32 = a.wrapping_add(b);
    hot ISub(a: u32, b: u32) -> u32 = a.wrapping_sub(b);
    hot IMul(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    hot UDiv(a: u32, b: u32) -> u32 = if b == 0 { 0 } else { quotient(a, b) };
    hot SDiv(a: i32, b: i32) -> u32 = if b == 0 { 0 } else { quotient(a, b) };
    hot URem(a: u32, b: u32) -> u32 = if b == 0 { 0 } else { a.wrapping_sub(quotient(a, b).wrapping_mul(b)) };
    hot SRem(a: i32, b: i32) -> i32 = if b == 0 { 0 } else { a.wrapping_sub((quotient(a, b) as i32).wrapping_mul(b)) };
    hot And(a: u32, b: u32) -> u32 = a & b;
    hot Or(a: u32, b: u32) -> u32 = a | b;
    hot Xor(a: u32, b: u32) -> u32 = a ^ b;
    hot Shl(a: u32, by: u32) -> u32 = a.wrapping_shl(by);
    hot UShr(a: u32, by: u32) -> u32 = a.wrapping_shr(by);
    hot SShr(a: i32, by: u32) -> i32 = a.wrapping_shr(by);
    hot UMin(a: u32, b: u32) -> u32 = a.min(b);
    hot SMin(a: i32, b: i32) -> i32 = a.min(b);
    hot UMax(a: u32, b: u32) -> u32 = a.max(b);
    hot SMax(a: i32, b: i32) -> i32 = a.max(b);
    hot IEq(a: u32, b: u32) -> bool = a == b;
    hot INe(a: u32, b: u32) -> bool = a != b;
    hot ULt(a: u32, b: u32) -> bool = a < b;
    hot SLt(a: i32, b: i32) -> bool = a < b;
    hot ULe(a: u32, b: u32) -> bool = a <= b;
    hot SLe(a: i32, b: i32) -> bool = a <= b;
    hot BitCount(a: u32) -> u32 = a.count_ones();
    hot BitReverse(a: u32) -> u32 = a.reverse_bits();
    cold FindLsb(a: u32) -> u32 = if a == 0 { u32::MAX } else { a.trailing_zeros() };
    cold FindMsb(a: u32) -> u32 = a.checked_ilog2().unwrap_or(u32::MAX);
    /// A byte offset that cannot wrap back into range: `index` is first capped at `limit`.
    hot Offset(base: u32, index: u32, stride: u32, limit: u32) -> u32 =
        base.saturating_add(index.min(limit).wrapping_mul(stride));

    // 64-bit integers.
    hot IAdd64(a: u64, b: u64) -> u64 = a.wrapping_add(b);
    cold ISub64(a: u64, b: u64) -> u64 = a.wrapping_sub(b);
    hot IMul64(a: u64, b: u64) -> u64 = a.wrapping_mul(b);
    cold UMulHigh64(a: u64, b: u64) -> u64 = ((u128::from(a) * u128::from(b)) >> 64) as u64;
    cold SMulHigh64(a: i64, b: i64) -> i64 = ((i128::from(a) * i128::from(b)) >> 64) as i64;
    cold UDiv64(a: u64, b: u64) -> u64 = a.checked_div(b).unwrap_or(0);
    cold SDiv64(a: i64, b: i64) -> i64 = if b == 0 { 0 } else { a.wrapping_div(b) };
    cold URem64(a: u64, b: u64) -> u64 = a.checked_rem(b).unwrap_or(0);
    cold SRem64(a: i64, b: i64) -> i64 = a.checked_rem(b).unwrap_or(0);
    cold And64(a: u64, b: u64) -> u64 = a & b;
    cold Or64(a: u64, b: u64) -> u64 = a | b;
    cold Xor64(a: u64, b: u64) -> u64 = a ^ b;
    cold Shl64(a: u64, by: u32) -> u64 = a.wrapping_shl(by);
    cold UShr64(a: u64, by: u32) -> u64 = a.wrapping_shr(by);
    cold SShr64(a: i64, by: u32) -> i64 = a.wrapping_shr(by);
    cold UMin64(a: u64, b: u64) -> u64 = a.min(b);
    cold SMin64(a: i64, b: i64) -> i64 = a.min(b);
    cold UMax64(a: u64, b: u64) -> u64 = a.max(b);
    cold SMax64(a: i64, b: i64) -> i64 = a.max(b);
    cold IEq64(a: u64, b: u64) -> bool = a == b;
    cold INe64(a: u64, b: u64) -> bool = a != b;
    cold ULt64(a: u64, b: u64) -> bool = a < b;
    cold SLt64(a: i64, b: i64) -> bool = a < b;
    cold ULe64(a: u64, b: u64) -> bool = a <= b;
    cold SLe64(a: i64, b: i64) -> bool = a <= b;
    cold BitCount64(a: u64) -> u32 = a.count_ones();
    cold BitReverse64(a: u64) -> u64 = a.reverse_bits();
    cold FindLsb64(a: u64) -> i32 = if a == 0 { -1 } else { a.trailing_zeros() as i32 };
    cold FindMsb64(a: u64) -> i32 = a.checked_ilog2().map_or(-1, u32::cast_signed);

    // Single precision. Min and max pass over a NaN, as NMin and NMax must and as FMin and FMax do on GPUs.
    hot FAdd(a: f32, b: f32) -> f32 = a + b;
    hot FSub(a: f32, b: f32) -> f32 = a - b;
    hot FMul(a: f32, b: f32) -> f32 = a * b;
    hot FDiv(a: f32, b: f32) -> f32 = a / b;
    hot Fma(a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
    hot FNeg(a: f32) -> f32 = -a;
    hot FAbs(a: f32) -> f32 = a.abs();
    hot FMin(a: f32, b: f32) -> f32 = min(a, b);
    hot FMax(a: f32, b: f32) -> f32 = max(a, b);
    hot Floor(a: f32) -> f32 = a.floor();
    hot Ceil(a: f32) -> f32 = a.ceil();
    hot Trunc(a: f32) -> f32 = a.trunc();
    hot RoundEven(a: f32) -> f32 = a.round_ties_even();
    hot Sqrt(a: f32) -> f32 = a.sqrt();
    hot InverseSqrt(a: f32) -> f32 = 1.0 / a.sqrt();
    hot FEq(a: f32, b: f32) -> bool = a == b;
    hot FNe(a: f32, b: f32) -> bool = a != b;
    hot FLt(a: f32, b: f32) -> bool = a < b;
    hot FLe(a: f32, b: f32) -> bool = a <= b;
    cold Ldexp(a: f32, exponent: i32) -> f32 = libm::scalbnf(a, exponent);
    cold Significand(a: f32) -> f32 = libm::frexpf(a).0;
    cold Exponent(a: f32) -> i32 = libm::frexpf(a).1;
    cold Sin(a: f32) -> f32 = math::sin(a);
    cold Cos(a: f32) -> f32 = math::cos(a);
    cold Tan(a: f32) -> f32 = math::tan(a);
    hot SinNear(a: f32) -> f32 = math::sin_near(a);
    hot CosNear(a: f32) -> f32 = math::cos_near(a);
    hot TanNear(a: f32) -> f32 = math::tan_near(a);
    hot Asin(a: f32) -> f32 = math::asin(a);
    hot Acos(a: f32) -> f32 = math::acos(a);
    hot Atan(a: f32) -> f32 = math::atan(a);
    hot Atan2(y: f32, x: f32) -> f32 = math::atan2(y, x);
    cold Sinh(a: f32) -> f32 = math::sinh(a);
    cold Cosh(a: f32) -> f32 = math::cosh(a);
    cold Tanh(a: f32) -> f32 = math::tanh(a);
    cold Asinh(a: f32) -> f32 = math::asinh(a);
    cold Acosh(a: f32) -> f32 = math::acosh(a);
    cold Atanh(a: f32) -> f32 = math::atanh(a);
    hot Exp(a: f32) -> f32 = math::exp(a);
    hot Exp2(a: f32) -> f32 = math::exp2(a);
    hot Log(a: f32) -> f32 = math::log(a);
    hot Log2(a: f32) -> f32 = math::log2(a);
    hot Pow(a: f32, b: f32) -> f32 = math::pow(a, b);
    /// Processors disagree on the sign of the NaN that they make. This clears it where the bits can be seen.
    hot SettleNan(a: u32) -> u32 = if a == 0xFFC0_0000 { 0x7FC0_0000 } else { a };

    // Double precision.
    cold FAdd64(a: f64, b: f64) -> f64 = a + b;
    cold FSub64(a: f64, b: f64) -> f64 = a - b;
    cold FMul64(a: f64, b: f64) -> f64 = a * b;
    cold FDiv64(a: f64, b: f64) -> f64 = a / b;
    cold Fma64(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    cold FNeg64(a: f64) -> f64 = -a;
    cold FAbs64(a: f64) -> f64 = a.abs();
    cold FMin64(a: f64, b: f64) -> f64 = if (b < a) | a.is_nan() { b } else { a };
    cold FMax64(a: f64, b: f64) -> f64 = if (b > a) | a.is_nan() { b } else { a };
    cold Floor64(a: f64) -> f64 = a.floor();
    cold Ceil64(a: f64) -> f64 = a.ceil();
    cold Trunc64(a: f64) -> f64 = a.trunc();
    cold RoundEven64(a: f64) -> f64 = a.round_ties_even();
    cold Sqrt64(a: f64) -> f64 = a.sqrt();
    cold InverseSqrt64(a: f64) -> f64 = 1.0 / a.sqrt();
    cold FEq64(a: f64, b: f64) -> bool = a == b;
    cold FNe64(a: f64, b: f64) -> bool = a != b;
    cold FLt64(a: f64, b: f64) -> bool = a < b;
    cold FLe64(a: f64, b: f64) -> bool = a <= b;
    cold Ldexp64(a: f64, exponent: i32) -> f64 = libm::scalbn(a, exponent);
    cold Significand64(a: f64) -> f64 = libm::frexp(a).0;
    cold Exponent64(a: f64) -> i32 = libm::frexp(a).1;
    cold SettleNan64(a: u64) -> u64 = if a == 0xFFF8 << 48 { 0x7FF8 << 48 } else { a };

    // Conversions. Those to integers saturate.
    hot UToF(a: u32) -> f32 = a as f32;
    hot SToF(a: i32) -> f32 = a as f32;
    hot FToU(a: f32) -> u32 = saturated(a, 0.0, u32::MAX.into());
    hot FToS(a: f32) -> u32 = saturated(a, i32::MIN.into(), i32::MAX.into());
    cold U64ToF(a: u64) -> f32 = a as f32;
    cold S64ToF(a: i64) -> f32 = a as f32;
    cold U64ToF64(a: u64) -> f64 = a as f64;
    cold S64ToF64(a: i64) -> f64 = a as f64;
    cold F64ToU64(a: f64) -> u64 = a as u64;
    cold F64ToS64(a: f64) -> i64 = a as i64;
    cold FToF64(a: f32) -> f64 = a.into();
    cold F64ToF(a: f64) -> f32 = a as f32;
    cold HalfToF(a: u32) -> f32 = f16::from_bits(a as u16).to_f32();
    cold FToHalf(a: f32) -> u32 = if a.is_nan() { f16::NAN } else { f16::from_f32(a) }.to_bits().into();
    /// Rounds to odd, so that a second rounding to half precision gives what a single one would.
    cold F64ToOddF(a: f64) -> f32 = round_to_odd(a);

    // Several operations in one pass over the lanes. They round as their parts do: nothing is fused.
    hot MulAdd(a: f32, b: f32, c: f32) -> f32 = a * b + c;
    hot MulSub(a: f32, b: f32, c: f32) -> f32 = a * b - c;
    hot SubMul(c: f32, a: f32, b: f32) -> f32 = c - a * b;
    hot Dot2(a: f32, b: f32, c: f32, d: f32) -> f32 = a * b + c * d;
    hot Det2(a: f32, b: f32, c: f32, d: f32) -> f32 = a * b - c * d;
    hot Dot3(a: f32, b: f32, c: f32, d: f32, e: f32, f: f32) -> f32 = a * b + c * d + e * f;
    hot Length2(a: f32, b: f32) -> f32 = (a * a + b * b).sqrt();
    hot Length3(a: f32, b: f32, c: f32) -> f32 = (a * a + b * b + c * c).sqrt();
    hot FloorDiv(a: f32, b: f32) -> f32 = (a / b).floor();
    hot AbsSub(a: f32, b: f32) -> f32 = a.abs() - b;
    hot Clamp(a: f32, low: f32, high: f32) -> f32 = min(max(a, low), high);
    hot IMulAdd(a: u32, b: u32, c: u32) -> u32 = a.wrapping_mul(b).wrapping_add(c);

    // Origins; see `origin`.
    /// `value`, marked as undefined wherever `origin` is not 0. It is gone before a program runs.
    cold Taint(value: u32, _origin: u32) -> u32 = value;
    /// The origin of a NaN ends where the value stops being a float.
    hot ForgetNan(of: u32) -> u32 = if origin::is_defined(of) { 0 } else { of };
    /// The origin of `result`, given its operands with their origins, and the origin to blame for a new NaN.
    hot TrackNan(result: f32, a: f32, b: f32, of_a: u32, of_b: u32, here: u32) -> u32 = {
        let inherited = of_a.max(of_b);
        let made = if a.is_nan() | b.is_nan() { inherited } else { inherited.max(here) };
        if result.is_nan() { made } else if origin::is_defined(inherited) { 0 } else { inherited }
    };
}

fn round_to_odd(exact: f64) -> f32 {
    let nearest = exact as f32;
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > exact.abs());
    f32::from_bits(toward_zero | u32::from(f64::from(nearest) != exact))
}
