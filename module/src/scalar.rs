//! Scalar types, and the numbers that their bits stand for.

use std::fmt;

use half::f16;

/// A scalar type, with its width in bits: 8, 16, 32 or 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Int(u8),
    Uint(u8),
    Float(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Scalar {
    /// The width in memory, where a bool takes 32 bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int(bits) | Self::Uint(bits) | Self::Float(bits) => bits.into(),
        }
    }

    pub fn size(self) -> usize {
        self.bits() as usize / 8
    }

    /// The number in the low bits of `bits`.
    pub fn decode(self, bits: u64) -> Number {
        let unused = 64 - self.bits();
        match self {
            Self::Bool | Self::Uint(_) => Number::Int((bits << unused >> unused).into()),
            Self::Int(_) => Number::Int(((bits << unused) as i64 >> unused).into()),
            Self::Float(16) => Number::Float(f16::from_bits(bits as u16).into()),
            Self::Float(32) => Number::Float(f32::from_bits(bits as u32).into()),
            Self::Float(_) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// The number at the start of `bytes`, if they are long enough.
    pub fn read(self, bytes: &[u8]) -> Option<Number> {
        let bits = bytes.get(..self.size())?.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(self.decode(bits))
    }

    /// The bits of `number`, rounded if this is a float type. `None` if an integer type cannot hold it.
    pub fn encode(self, number: Number) -> Option<u64> {
        let range = match self {
            Self::Float(16) => return Some(f16::from_f64(number.to_f64()).to_bits().into()),
            Self::Float(32) => return Some((number.to_f64() as f32).to_bits().into()),
            Self::Float(_) => return Some(number.to_f64().to_bits()),
            Self::Bool => 0..2,
            Self::Uint(bits) => 0..1i128 << bits,
            Self::Int(bits) => -(1i128 << (bits - 1))..1 << (bits - 1),
        };
        let whole = match number {
            Number::Int(whole) => whole,
            Number::Float(real) => (real.fract() == 0.0).then_some(real as i128)?,
        };
        range.contains(&whole).then_some(whole as u64 & u64::MAX >> (64 - self.bits()))
    }
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(whole) => whole as f64,
            Self::Float(real) => real,
        }
    }
}

/// The name in GLSL.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Bool => f.write_str("bool"),
            Self::Int(32) => f.write_str("int"),
            Self::Uint(32) => f.write_str("uint"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(64) => f.write_str("double"),
            Self::Int(bits) => write!(f, "int{bits}_t"),
            Self::Uint(bits) => write!(f, "uint{bits}_t"),
            Self::Float(bits) => write!(f, "float{bits}_t"),
        }
    }
}

/// A float that single precision holds exactly is shown with the digits that single precision needs.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Int(whole) => write!(f, "{whole}"),
            Self::Float(real) if f64::from(real as f32) == real => write!(f, "{:?}", real as f32),
            Self::Float(real) => write!(f, "{real:?}"),
        }
    }
}
