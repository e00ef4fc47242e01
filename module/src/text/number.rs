//! Literal numbers, as `spirv-as` reads them.

use crate::{Number, Scalar};

/// The words of `text` as a `scalar`: the low one, and the high one of a 64-bit type.
pub(super) fn words(text: &str, scalar: Scalar) -> Option<impl Iterator<Item = u32> + use<>> {
    let (negative, digits) = match text.strip_prefix('-') {
        Some(digits) => (true, digits),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    };
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let hex = digits.strip_prefix("0x").or(digits.strip_prefix("0X"));
    let bits = match (scalar, hex) {
        (Scalar::Float(width), Some(hex)) => hex_float(hex, width)? | u64::from(negative) << (width - 1),
        (Scalar::Float(width), None) => decimal_float(digits, width)? | u64::from(negative) << (width - 1),
        (_, Some(hex)) => integer(negative, hex, 16, scalar)?,
        _ => integer(negative, digits, if digits.starts_with('0') { 8 } else { 10 }, scalar)?,
    };
    Some([bits as u32, (bits >> 32) as u32].into_iter().take(scalar.size().div_ceil(4)))
}

/// A signed integer is sign-extended, and in hexadecimal may be given as its bits.
fn integer(negative: bool, digits: &str, radix: u32, scalar: Scalar) -> Option<u64> {
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let written = if radix == 16 && !negative { Scalar::Uint(scalar.bits() as u8) } else { scalar };
    let bits = written.encode(Number::Int(if negative { -magnitude } else { magnitude }))?;
    if let Number::Int(value) = scalar.decode(bits) { Some(value as u64) } else { None }
}

fn decimal_float(digits: &str, width: u8) -> Option<u64> {
    if width == 64 {
        return digits.parse().ok().filter(|value: &f64| value.is_finite()).map(f64::to_bits);
    }
    let bits = digits.parse().ok().filter(|value: &f32| value.is_finite())?.to_bits();
    if width == 32 {
        return Some(bits.into());
    }
    // A half is read as a float and then cut short. What is denormal as a float is 0 as a half, whatever its first bit.
    truncate((bits & 0x7F_FFFF | 0x80_0000).into(), i64::from(bits >> 23) - 150, width).filter(|&half| half < 0x7C00)
}

/// As in `1.8p+3`.
fn hex_float(text: &str, width: u8) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (mut significand, mut exponent) = (0, i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64);
    for digit in whole.chars().chain(fraction.chars()) {
        match (digit.to_digit(16)?, significand >> 60) {
            (digit, 0) => significand = significand << 4 | u64::from(digit),
            _ => exponent += 4,
        }
    }
    truncate(significand, exponent, width).filter(|_| !whole.is_empty() || !fraction.is_empty())
}

/// `significand * 2^exponent`, rounded toward zero. The exponent after the largest spells infinities and NaNs.
fn truncate(significand: u64, exponent: i64, width: u8) -> Option<u64> {
    let (fraction_bits, bias) = match width {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    };
    let Some(top) = significand.checked_ilog2() else { return Some(0) };
    let binade = (exponent + i64::from(top)).max(1 - bias);
    let kept = match exponent - binade + fraction_bits {
        shift @ 0.. => significand << shift,
        shift @ -63..0 => significand >> -shift,
        _ => 0,
    };
    // The leading 1 of a normal number adds one to the exponent field.
    (binade <= bias + 1).then(|| (((binade + bias - 1) as u64) << fraction_bits) + kept)
}
