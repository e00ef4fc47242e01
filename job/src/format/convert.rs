//! Between a texel's bits and a shader's values, by Vulkan's "Fundamentals" and "Image Operations" chapters.

use std::array;
use std::sync::LazyLock;

use half::f16;

use super::layout::{Field, Layout, Numeric};

const ALPHA: usize = 3;

impl Layout {
    #[inline(always)]
    pub fn decode(&self, bytes: &[u8]) -> [u32; 4] {
        let mut padded = [0; 16];
        padded[..self.size.into()].copy_from_slice(&bytes[..self.size.into()]);
        let texel = u128::from_le_bytes(padded);
        [self.channel(texel, 0), self.channel(texel, 1), self.channel(texel, 2), self.channel(texel, ALPHA)]
    }

    #[inline(always)]
    fn channel(&self, texel: u128, channel: usize) -> u32 {
        let Field { shift, bits } = self.fields[channel];
        if bits == 0 {
            let one = if matches!(self.numeric, Numeric::Uint | Numeric::Sint) { 1 } else { 1f32.to_bits() };
            return if channel == ALPHA { one } else { 0 };
        }
        let max = u32::MAX >> (32 - bits);
        let raw = (texel >> shift) as u32 & max;
        let signed = (raw << (32 - bits)) as i32 >> (32 - bits);
        let value = match self.numeric {
            Numeric::Uint => return raw,
            Numeric::Sint => return signed as u32,
            Numeric::Sfloat if bits == 32 => return raw,
            Numeric::Uscaled => raw as f32,
            Numeric::Sscaled => signed as f32,
            Numeric::Srgb if channel != ALPHA => SRGB_VALUES[raw as usize],
            Numeric::Unorm | Numeric::Srgb => raw as f32 / max as f32,
            Numeric::Snorm => (signed as f32 / (max / 2) as f32).max(-1.0),
            Numeric::Sfloat => f16::from_bits(raw as u16).to_f32(),
            // These are half floats without the sign and the last bits.
            Numeric::Ufloat => f16::from_bits((raw as u16) << (15 - bits)).to_f32(),
            Numeric::SharedExponent => (f64::from(raw) * shared_unit(texel as u32 >> 27)) as f32,
        };
        value.to_bits()
    }

    pub fn spacing(&self, channel: usize, value: f32) -> f32 {
        let bits = i32::from(self.fields[channel].bits);
        let float = |mantissa| power_of_two(exponent_of(value.abs().into()).max(-14) - mantissa) as f32;
        match self.numeric {
            _ if bits == 0 || bits == 32 => 0.0,
            Numeric::Uint | Numeric::Sint => 0.0,
            Numeric::Uscaled | Numeric::Sscaled => 1.0,
            Numeric::Srgb if channel != ALPHA => {
                let above = SRGB_VALUES.partition_point(|&code| code <= value).clamp(1, 255);
                SRGB_VALUES[above] - SRGB_VALUES[above - 1]
            }
            Numeric::Unorm | Numeric::Srgb => 1.0 / ((1 << bits) - 1) as f32,
            Numeric::Snorm => 1.0 / ((1 << (bits - 1)) - 1) as f32,
            Numeric::Sfloat => float(10),
            Numeric::Ufloat => float(bits - 5),
            Numeric::SharedExponent => float(8),
        }
    }

    #[inline(always)]
    pub fn encode(&self, values: [u32; 4], bytes: &mut [u8]) {
        let texel = match self.numeric {
            Numeric::SharedExponent => to_shared_exponent(values).into(),
            _ => self.field(values, 0) | self.field(values, 1) | self.field(values, 2) | self.field(values, ALPHA),
        };
        bytes[..self.size.into()].copy_from_slice(&texel.to_le_bytes()[..self.size.into()]);
    }

    #[inline(always)]
    fn field(&self, values: [u32; 4], channel: usize) -> u128 {
        let Field { shift, bits } = self.fields[channel];
        if bits == 0 {
            return 0;
        }
        let (word, value, max) = (values[channel], f32::from_bits(values[channel]), u32::MAX >> (32 - bits));
        let raw = match self.numeric {
            Numeric::Uint => word.min(max),
            Numeric::Sint => (word as i32).clamp(!(max / 2) as i32, (max / 2) as i32) as u32,
            Numeric::Sfloat if bits == 32 => word,
            Numeric::Uscaled => to_fixed(value.clamp(0.0, max as f32), 1),
            Numeric::Sscaled => to_fixed(value.clamp(-((max / 2) as f32) - 1.0, (max / 2) as f32), 1),
            Numeric::Srgb if channel != ALPHA => to_srgb(value),
            Numeric::Unorm | Numeric::Srgb => to_fixed(value.clamp(0.0, 1.0), max),
            Numeric::Snorm => to_fixed(value.clamp(-1.0, 1.0), max / 2),
            Numeric::Sfloat => f16::from_f32(value).to_bits().into(),
            Numeric::Ufloat | Numeric::SharedExponent => to_unsigned_float(value, u32::from(bits) - 5),
        };
        u128::from(raw & max) << shift
    }
}

/// The linear value of each sRGB code.
static SRGB_VALUES: LazyLock<[f32; 256]> = LazyLock::new(|| array::from_fn(|code| srgb_to_linear(code as f64) as f32));

/// The linear value from which each sRGB code after 0 is the nearest.
static SRGB_STEPS: LazyLock<[f64; 255]> = LazyLock::new(|| array::from_fn(|code| srgb_to_linear(code as f64 + 0.5)));

/// The code at the start of each of 4,096 equal parts of the linear range. The codes are further apart than the parts.
static SRGB_CODES: LazyLock<[u8; SRGB_PARTS + 1]> = LazyLock::new(|| {
    array::from_fn(|part| SRGB_STEPS.partition_point(|&step| step <= part as f64 / SRGB_PARTS as f64) as u8)
});
const SRGB_PARTS: usize = 4096;

/// The nearest code. NaN gives 0.
#[inline(always)]
fn to_srgb(linear: f32) -> u32 {
    let code = SRGB_CODES[((linear * SRGB_PARTS as f32) as usize).min(SRGB_PARTS)];
    let is_past_next = SRGB_STEPS.get(usize::from(code)).is_some_and(|&step| step <= linear.into());
    u32::from(code) + u32::from(is_past_next)
}

fn srgb_to_linear(code: f64) -> f64 {
    let encoded = code / 255.0;
    if encoded <= 0.04045 { encoded / 12.92 } else { libm::pow((encoded + 0.055) / 1.055, 2.4) }
}

/// `value * scale` as the nearest integer, in two's complement. NaN gives 0.
#[inline(always)]
fn to_fixed(value: f32, scale: u32) -> u32 {
    if value.is_nan() { 0 } else { round(f64::from(value) * f64::from(scale)) }
}

/// Rounds to nearest, ties to even: at 1.5 * 2^52 a double's last bits are units.
#[inline(always)]
fn round(value: f64) -> u32 {
    (value + (3u64 << 51) as f64).to_bits() as u32
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The floor of the base-2 logarithm of a positive number, or -1023 for zero.
fn exponent_of(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7FF) as i32 - 1023
}

/// A float with no sign and five bits of exponent. Finite values stay finite, and negative ones become 0.
fn to_unsigned_float(value: f32, mantissa_bits: u32) -> u32 {
    let infinity = 31 << mantissa_bits;
    match value {
        f32::INFINITY => infinity,
        ..=0.0 => 0,
        _ if value.is_nan() => infinity | 1 << (mantissa_bits - 1),
        _ => {
            let exponent = exponent_of(value.into()).max(-14);
            // A normal value's leading 1 adds one to the exponent field, as does a carry out of the mantissa.
            let significand = round(f64::from(value) * power_of_two(mantissa_bits as i32 - exponent));
            ((((exponent + 14) as u32) << mantissa_bits) + significand).min(infinity - 1)
        }
    }
}

/// What 1 in a mantissa of `E5B9G9R9` is worth: the bias is 15, and the mantissa has 9 bits.
fn shared_unit(exponent: u32) -> f64 {
    power_of_two(exponent as i32 - 15 - 9)
}

/// "RGB to Shared Exponent Conversion".
fn to_shared_exponent(values: [u32; 4]) -> u32 {
    let [red, green, blue, _] = values.map(|bits| match f64::from(f32::from_bits(bits)) {
        value if value > 0.0 => value.min(511.0 * shared_unit(31)),
        _ => 0.0,
    });
    let mantissa = |value: f64, exponent| (value / shared_unit(exponent) + 0.5) as u32;
    let largest = red.max(green).max(blue);
    let first = (exponent_of(largest) + 16).max(0) as u32;
    let exponent = first + u32::from(mantissa(largest, first) == 512);
    exponent << 27 | mantissa(blue, exponent) << 18 | mantissa(green, exponent) << 9 | mantissa(red, exponent)
}
