//! Scalars with operators, so that formulas read as the specification writes them.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use spvray_module::{Number, Scalar};

use crate::code::ir::{Builder, Value};
use crate::code::ops::Op::{self, *};
use crate::code::ops::TRUE;

pub const FLOAT: Scalar = Scalar::Float(32);
pub const INT: Scalar = Scalar::Int(32);
pub const UINT: Scalar = Scalar::Uint(32);
pub const ULONG: Scalar = Scalar::Uint(64);

pub type Unary<'b> = fn(Num<'b>) -> Num<'b>;
pub type Binary<'b> = fn(Num<'b>, Num<'b>) -> Num<'b>;
/// Chooses the operation that suits a number's type.
pub type Chooser = fn(Num) -> Op;

/// A bool, or a number of 32 or 64 bits. The type of the left operand chooses each operation.
#[derive(Clone, Copy)]
pub struct Num<'b> {
    b: &'b Builder,
    pub ty: Scalar,
    /// The high word of a 32-bit type is 0.
    words: [Value; 2],
}

impl<'b> Num<'b> {
    /// A scalar of any width, from the words that store it. A narrow one is widened to 32 bits.
    pub fn of(b: &'b Builder, ty: Scalar, words: &[Value]) -> Self {
        let raw = |ty| Self { b, ty, words: [words[0], words.get(1).copied().unwrap_or_else(|| b.constant(0))] };
        match ty {
            Scalar::Float(16) => raw(UINT).apply(HalfToF, &[], FLOAT),
            Scalar::Uint(8 | 16) => raw(UINT),
            Scalar::Int(bits @ (8 | 16)) => raw(INT) << (32 - u32::from(bits)) >> (32 - u32::from(bits)),
            _ => raw(ty),
        }
    }

    pub fn uint(b: &'b Builder, word: u32) -> Self {
        Self::of(b, UINT, &[b.constant(word)])
    }

    /// The words that store this as a `ty`, which is rounded to, extended to, or cut to.
    pub fn stored_as(self, ty: Scalar) -> Vec<Value> {
        let stored = match (self.ty, ty) {
            (Scalar::Float(64), Scalar::Float(16)) => self.apply(F64ToOddF, &[], FLOAT).apply(FToHalf, &[], UINT),
            (Scalar::Float(_), Scalar::Float(16)) => self.apply(FToHalf, &[], UINT),
            (_, Scalar::Int(bits @ (8 | 16)) | Scalar::Uint(bits @ (8 | 16))) => {
                self.to(UINT) & Self::uint(self.b, (1 << bits) - 1)
            }
            _ => self.to(ty),
        };
        stored.words().to_vec()
    }

    /// Converts the value to a type of 32 or 64 bits.
    pub fn to(self, ty: Scalar) -> Self {
        use Scalar::{Float, Int, Uint};
        let op = match (self.ty, ty) {
            (from, to) if from == to => return self,
            (Float(32), Float(64)) => FToF64,
            (Float(64), Float(32)) => F64ToF,
            (Float(32), Uint(32)) => FToU,
            (Float(32), Int(32)) => FToS,
            (Float(64), Uint(64)) => F64ToU64,
            (Float(64), Int(64)) => F64ToS64,
            (Float(_), Uint(_)) => return self.to(Float(64)).to(ULONG).to(ty),
            (Float(_), Int(_)) => return self.to(Float(64)).to(Int(64)).to(ty),
            (Uint(32), Float(32)) => UToF,
            (Int(32), Float(32)) => SToF,
            (Int(_), Float(bits)) => {
                return self.to(Int(64)).apply(if bits == 64 { S64ToF64 } else { S64ToF }, &[], ty);
            }
            (_, Float(bits)) => return self.apply(if bits == 64 { U64ToF64 } else { U64ToF }, &[], ty),
            (Int(32), Int(64) | Uint(64)) => return Self::of(self.b, ty, &[self.word(), (self >> 31).word()]),
            _ => return Self::of(self.b, ty, &self.words[..ty.size().div_ceil(4)]),
        };
        self.apply(op, &[], ty)
    }

    /// The same bits, as a signed or an unsigned integer.
    pub fn signed(self, signed: bool) -> Self {
        let bits = self.ty.bits() as u8;
        Self { ty: if signed { Scalar::Int(bits) } else { Scalar::Uint(bits) }, ..self }
    }

    pub fn word(self) -> Value {
        self.words[0]
    }

    pub fn words(&self) -> &[Value] {
        &self.words[..self.ty.size() / 4]
    }

    pub fn both_words(self) -> [Value; 2] {
        self.words
    }

    pub fn map_words(self, map: impl FnMut(&Value) -> Value) -> Self {
        Self::of(self.b, self.ty, &self.words().iter().map(map).collect::<Vec<_>>())
    }

    /// A constant of the same type.
    pub fn lit(self, value: impl Into<f64>) -> Self {
        let value = value.into();
        self.with_bits(match self.ty {
            Scalar::Float(_) => self.ty.encode(Number::Float(value)).unwrap_or_default(),
            Scalar::Bool if value != 0.0 => TRUE.into(),
            _ => value as i64 as u64,
        })
    }

    /// A constant of the same type, from its bits.
    pub fn with_bits(self, bits: u64) -> Self {
        let words = [bits as u32, (bits >> 32) as u32].map(|word| self.b.constant(word));
        Self::of(self.b, self.ty, &words[..self.ty.size() / 4])
    }

    /// Applies `op` to this and `others`.
    pub fn apply(self, op: Op, others: &[Self], result: Scalar) -> Self {
        let operands = std::iter::once(&self).chain(others).zip(op.operand_words());
        let args: Vec<_> = operands.flat_map(|(operand, &count)| &operand.words[..count]).copied().collect();
        Self::of(self.b, result, &self.b.wide(op, &args))
    }

    /// The one of two operations that suits this width.
    pub fn sized(self, [narrow, wide]: [Op; 2]) -> Op {
        if self.ty.bits() == 64 { wide } else { narrow }
    }

    /// The one of the float, signed and unsigned operations that suits this type.
    pub fn typed(self, [float, signed, unsigned]: [[Op; 2]; 3]) -> Op {
        self.sized(match self.ty {
            Scalar::Float(_) => float,
            Scalar::Int(_) => signed,
            _ => unsigned,
        })
    }

    pub fn unary(self, ops: [Op; 2]) -> Self {
        self.apply(self.sized(ops), &[], self.ty)
    }

    pub fn binary(self, op: Op, other: Self) -> Self {
        self.apply(op, &[other], self.ty)
    }

    fn compare(self, ops: [[Op; 2]; 3], other: Self) -> Self {
        self.apply(self.typed(ops), &[other], Scalar::Bool)
    }

    pub fn equals(self, other: Self) -> Self {
        self.compare([[FEq, FEq64], [IEq, IEq64], [IEq, IEq64]], other)
    }

    /// True if either is a NaN.
    pub fn differs(self, other: Self) -> Self {
        self.compare([[FNe, FNe64], [INe, INe64], [INe, INe64]], other)
    }

    pub fn below(self, other: Self) -> Self {
        self.compare([[FLt, FLt64], [SLt, SLt64], [ULt, ULt64]], other)
    }

    pub fn at_most(self, other: Self) -> Self {
        self.compare([[FLe, FLe64], [SLe, SLe64], [ULe, ULe64]], other)
    }

    pub fn is_negative(self) -> Self {
        self.below(self.lit(0))
    }

    pub fn is_zero(self) -> Self {
        self.equals(self.lit(0))
    }

    /// `yes` where this is true, and `no` elsewhere.
    pub fn pick(self, yes: Self, no: Self) -> Self {
        let word = |index: usize| self.b.pure(Select, &[self.word(), yes.words[index], no.words[index]]);
        Self { words: [word(0), word(1)], ..yes }
    }

    pub fn min(self, other: Self) -> Self {
        self.binary(self.typed(MIN), other)
    }

    pub fn max(self, other: Self) -> Self {
        self.binary(self.typed(MAX), other)
    }

    pub fn clamp(self, low: impl Into<f64>, high: impl Into<f64>) -> Self {
        self.max(self.lit(low)).min(self.lit(high))
    }

    pub fn abs(self) -> Self {
        match self.ty {
            Scalar::Float(_) => self.unary([FAbs, FAbs64]),
            _ => self.max(-self),
        }
    }

    pub fn floor(self) -> Self {
        self.unary([Floor, Floor64])
    }

    pub fn trunc(self) -> Self {
        self.unary([Trunc, Trunc64])
    }

    pub fn round(self) -> Self {
        self.unary([RoundEven, RoundEven64])
    }

    pub fn sqrt(self) -> Self {
        self.unary([Sqrt, Sqrt64])
    }

    /// The remainder of an integer division, with the sign of `self`.
    pub fn remainder(self, other: Self) -> Self {
        self.binary(self.typed([[URem, URem64], [SRem, SRem64], [URem, URem64]]), other)
    }

    /// The low `self` bits set, for a count from 0 to the width of `like`.
    pub fn low_bits(self, like: Self) -> Self {
        self.below(self.lit(like.ty.bits())).pick((like.lit(1) << self) - like.lit(1), like.lit(-1))
    }
}

pub const ADD: [[Op; 2]; 3] = [[FAdd, FAdd64], [IAdd, IAdd64], [IAdd, IAdd64]];
pub const MUL: [[Op; 2]; 3] = [[FMul, FMul64], [IMul, IMul64], [IMul, IMul64]];
pub const MIN: [[Op; 2]; 3] = [[FMin, FMin64], [SMin, SMin64], [UMin, UMin64]];
pub const MAX: [[Op; 2]; 3] = [[FMax, FMax64], [SMax, SMax64], [UMax, UMax64]];

macro_rules! operators {
    ($($trait:ident $method:ident: |$left:ident| $op:expr;)*) => {$(
        impl $trait for Num<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let $left = self;
                self.binary($op, other)
            }
        }
    )*};
}

operators! {
    Add add: |a| a.typed(ADD);
    Sub sub: |a| a.typed([[FSub, FSub64], [ISub, ISub64], [ISub, ISub64]]);
    Mul mul: |a| a.typed(MUL);
    Div div: |a| a.typed([[FDiv, FDiv64], [SDiv, SDiv64], [UDiv, UDiv64]]);
    BitAnd bitand: |a| if a.ty == Scalar::Bool { LogicalAnd } else { a.sized([And, And64]) };
    BitOr bitor: |a| if a.ty == Scalar::Bool { LogicalOr } else { a.sized([Or, Or64]) };
    BitXor bitxor: |a| a.sized([Xor, Xor64]);
    Shl shl: |a| a.sized([Shl, Shl64]);
    Shr shr: |a| a.typed([[UShr, UShr64], [SShr, SShr64], [UShr, UShr64]]);
}

impl Shl<u32> for Num<'_> {
    type Output = Self;

    fn shl(self, by: u32) -> Self {
        self << Self::uint(self.b, by)
    }
}

impl Shr<u32> for Num<'_> {
    type Output = Self;

    fn shr(self, by: u32) -> Self {
        self >> Self::uint(self.b, by)
    }
}

impl Neg for Num<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        match self.ty {
            Scalar::Float(_) => self.unary([FNeg, FNeg64]),
            _ => self.lit(0) - self,
        }
    }
}

impl Not for Num<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ self.with_bits(u64::MAX)
    }
}
