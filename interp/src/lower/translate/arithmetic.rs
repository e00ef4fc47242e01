//! Arithmetic, comparisons, bit operations and conversions, component by component.

use spirv::{Decoration, FPRoundingMode, Op};
use spvray_module::{Result, Scalar};

use super::Translator;
use super::num::{Binary, FLOAT, Num, UINT, ULONG, Unary};
use super::values::As::{self, Bool, Float, Signed, Unsigned};
use crate::code::ir::Rule;
use crate::code::ops::Op as Lane;

/// How a comparison or a plain binary operation reads its operands, and what it computes.
fn binary<'a>(op: Op) -> Option<(As, Binary<'a>)> {
    Some(match op {
        Op::FAdd => (Float, |a, b| a + b),
        Op::FSub => (Float, |a, b| a - b),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => (Float, |a, b| a * b),
        Op::FDiv => (Float, |a, b| a / b),
        Op::IAdd => (Unsigned, |a, b| a + b),
        Op::ISub => (Unsigned, |a, b| a - b),
        Op::IMul => (Unsigned, |a, b| a * b),
        Op::BitwiseAnd => (Unsigned, |a, b| a & b),
        Op::BitwiseOr => (Unsigned, |a, b| a | b),
        Op::BitwiseXor => (Unsigned, |a, b| a ^ b),
        Op::LogicalAnd => (Bool, |a, b| a & b),
        Op::LogicalOr => (Bool, |a, b| a | b),
        Op::LogicalEqual => (Bool, |a, b| a.equals(b)),
        Op::LogicalNotEqual => (Bool, |a, b| a ^ b),
        Op::IEqual => (Unsigned, |a, b| a.equals(b)),
        Op::INotEqual => (Unsigned, |a, b| a.differs(b)),
        Op::ULessThan => (Unsigned, |a, b| a.below(b)),
        Op::SLessThan => (Signed, |a, b| a.below(b)),
        Op::ULessThanEqual => (Unsigned, |a, b| a.at_most(b)),
        Op::SLessThanEqual => (Signed, |a, b| a.at_most(b)),
        Op::UGreaterThan => (Unsigned, |a, b| b.below(a)),
        Op::SGreaterThan => (Signed, |a, b| b.below(a)),
        Op::UGreaterThanEqual => (Unsigned, |a, b| b.at_most(a)),
        Op::SGreaterThanEqual => (Signed, |a, b| b.at_most(a)),
        Op::FOrdEqual => (Float, |a, b| a.equals(b)),
        Op::FOrdNotEqual => (Float, |a, b| a.below(b) | b.below(a)),
        Op::FOrdLessThan => (Float, |a, b| a.below(b)),
        Op::FOrdLessThanEqual => (Float, |a, b| a.at_most(b)),
        Op::FOrdGreaterThan => (Float, |a, b| b.below(a)),
        Op::FOrdGreaterThanEqual => (Float, |a, b| b.at_most(a)),
        Op::FUnordEqual => (Float, |a, b| !(a.below(b) | b.below(a))),
        Op::FUnordNotEqual => (Float, |a, b| a.differs(b)),
        Op::FUnordLessThan => (Float, |a, b| !b.at_most(a)),
        Op::FUnordLessThanEqual => (Float, |a, b| !b.below(a)),
        Op::FUnordGreaterThan => (Float, |a, b| !a.at_most(b)),
        Op::FUnordGreaterThanEqual => (Float, |a, b| !a.below(b)),
        _ => return None,
    })
}

/// The same for one operand. A conversion between widths is done when the result is stored.
fn unary<'a>(op: Op) -> Option<(As, Unary<'a>)> {
    Some(match op {
        Op::FNegate => (Float, |a| -a),
        Op::SNegate => (Signed, |a| -a),
        Op::Not => (Unsigned, |a| !a),
        Op::LogicalNot => (Bool, |a| !a),
        Op::IsNan => (Float, |a| a.differs(a)),
        Op::IsInf => (Float, |a| a.abs().equals(a.lit(f64::INFINITY))),
        Op::BitCount => (Unsigned, |a| a.apply(a.sized([Lane::BitCount, Lane::BitCount64]), &[], UINT)),
        Op::UConvert => (Unsigned, |a| a),
        Op::SConvert => (Signed, |a| a),
        Op::FConvert => (Float, |a| a),
        Op::QuantizeToF16 => (Float, |a| {
            let rounded = a.apply(Lane::FToHalf, &[], UINT).apply(Lane::HalfToF, &[], FLOAT);
            // What half precision could only hold as a denormal becomes a zero of the same sign.
            rounded.abs().below(rounded.lit(1.0 / 16384.0)).pick(rounded * rounded.lit(0), rounded)
        }),
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    pub(super) fn arithmetic(&mut self) -> Result<bool> {
        let op = self.it.op;
        let rounding =
            self.module.decoration(self.it.result, Decoration::FPRoundingMode).and_then(FPRoundingMode::from_u32);
        match rounding {
            None | Some(FPRoundingMode::RTE) => {}
            Some(FPRoundingMode::RTZ) if op == Op::FConvert => return self.convert_toward_zero().map(|()| true),
            Some(mode) => return Err(self.it.unsupported(format!("the rounding mode {mode:?}"))),
        }
        if let Some((reading, formula)) = binary(op) {
            return self.each(0, [reading; 2], |_, [a, b]| formula(a, b)).map(|()| true);
        }
        if let Some((reading, formula)) = unary(op) {
            return self.each(0, [reading], |_, [a]| formula(a)).map(|()| true);
        }
        match op {
            Op::FmaKHR => self.fma(0)?,
            Op::FRem | Op::FMod => self.each(0, [Float; 2], |t, [a, b]| {
                let quotient = if op == Op::FRem { (a / b).trunc() } else { (a / b).floor() };
                t.poison(a - b * quotient, b.is_zero(), "a remainder by zero")
            })?,
            Op::Any | Op::All => {
                let all = self.nums(0, Bool)?.into_iter().reduce(|a, b| if op == Op::Any { a | b } else { a & b });
                self.define_nums(all.as_slice())?;
            }
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod => self.divide()?,
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => self.shift()?,
            Op::BitReverse => {
                let bits = self.result_component()?.bits();
                self.each(0, [Unsigned], |_, [a]| {
                    a.unary([Lane::BitReverse, Lane::BitReverse64]) >> a.ty.bits().saturating_sub(bits)
                })?;
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => self.bit_field()?,
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.extended_arithmetic()?,
            Op::ConvertSToF | Op::ConvertUToF => {
                let ty = if self.result_component()? == FLOAT { FLOAT } else { Scalar::Float(64) };
                self.each(0, [if op == Op::ConvertSToF { Signed } else { Unsigned }], |_, [a]| a.to(ty))?;
            }
            Op::ConvertFToS | Op::ConvertFToU => self.float_to_integer()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn fma(&mut self, first: usize) -> Result<()> {
        // Half precision goes by way of doubles, which hold its products and sums all but exactly.
        let half = self.result_component()? == Scalar::Float(16);
        self.each(first, [Float; 3], |_, nums| {
            let [a, b, c] = if half { nums.map(|num| num.to(Scalar::Float(64))) } else { nums };
            a.apply(a.sized([Lane::Fma, Lane::Fma64]), &[b, c], a.ty)
        })
    }

    /// Rounds to nearest, and steps back where that went away from zero.
    fn convert_toward_zero(&mut self) -> Result<()> {
        let ty = self.result_component()?;
        if !matches!(ty, Scalar::Float(16 | 32)) {
            return self.each(0, [Float], |_, [a]| a);
        }
        self.each(0, [Float], |t, [a]| {
            let bits = t.as_uint(a.stored_as(ty)[0]);
            let value = |bits: Num<'a>| Num::of(t.b, ty, bits.words());
            let magnitude = |num: Num<'a>| num.to(Scalar::Float(64)).abs();
            magnitude(a).below(magnitude(value(bits))).pick(value(bits - bits.lit(1)), value(bits))
        })
    }

    fn divide(&mut self) -> Result<()> {
        let (op, bits) = (self.it.op, self.result_component()?.bits());
        let signed = !matches!(op, Op::UDiv | Op::UMod);
        self.each(0, [if signed { Signed } else { Unsigned }; 2], |t, [a, b]| {
            let mut result = match op {
                Op::UDiv | Op::SDiv => a / b,
                Op::SMod => {
                    let remainder = a.remainder(b);
                    (remainder.differs(a.lit(0)) & (remainder ^ b).is_negative()).pick(remainder + b, remainder)
                }
                _ => a.remainder(b),
            };
            let by_zero = t.check(b.is_zero(), || Rule::DivisionByZero(a.ty), Some(a));
            result = result.map_words(|&word| t.taint(word, by_zero));
            if signed {
                let overflow = a.equals(a.with_bits(u64::MAX << (bits - 1))) & b.equals(b.lit(-1));
                let overflow = t.check(overflow, || Rule::DivisionOverflow, None);
                result = result.map_words(|&word| t.taint(word, overflow));
            }
            match op {
                Op::SRem | Op::SMod => t.poison(result, (a | b).is_negative(), "a remainder with a negative operand"),
                _ => result,
            }
        })
    }

    fn shift(&mut self) -> Result<()> {
        let (op, bits) = (self.it.op, self.result_component()?.bits());
        self.each(0, [if op == Op::ShiftRightArithmetic { Signed } else { Unsigned }, Unsigned], |t, [a, by]| {
            let within = if bits < 32 { by & by.lit(bits - 1) } else { by };
            let shifted = if op == Op::ShiftLeftLogical { a << within } else { a >> within };
            t.poison(shifted, by.lit(bits).at_most(by), "a shift by the whole width or more")
        })
    }

    fn bit_field(&mut self) -> Result<()> {
        let (op, bits) = (self.it.op, self.result_component()?.bits());
        let beyond = |t: &mut Self, result, offset: Num<'a>, count: Num<'a>| {
            let width = offset.lit(bits);
            t.poison(result, width.below(offset.max(count).max(offset + count)), "a bit field beyond the width")
        };
        if op == Op::BitFieldInsert {
            return self.each(0, [Unsigned; 4], |t, [base, insert, offset, count]| {
                let field = count.low_bits(base) << offset;
                beyond(t, base & !field | insert << offset & field, offset, count)
            });
        }
        self.each(0, [Unsigned; 3], |t, [base, offset, count]| {
            let (low, field) = (count.low_bits(base), base >> offset);
            let sign = if op == Op::BitFieldSExtract { low ^ low >> 1 } else { base.lit(0) };
            beyond(t, ((field & low) ^ sign) - sign, offset, count)
        })
    }

    /// The operations whose result is a pair: the low halves, and the carries or high halves.
    fn extended_arithmetic(&mut self) -> Result<()> {
        let (op, bits) = (self.it.op, self.result_component()?.bits());
        let operands = self.zip(0, [if op == Op::SMulExtended { Signed } else { Unsigned }; 2])?;
        let flag = |set: Num<'a>, like: Num<'a>| set.pick(like.lit(1), like.lit(0));
        let pair = |[a, b]: [Num<'a>; 2]| match op {
            Op::IAddCarry => (a + b, flag(((a + b) & a.with_bits(u64::MAX >> (64 - bits))).below(a), a)),
            Op::ISubBorrow => (a - b, flag(a.below(b), a)),
            Op::SMulExtended if bits == 64 => (a * b, a.binary(Lane::SMulHigh64, b)),
            _ if bits == 64 => (a * b, a.binary(Lane::UMulHigh64, b)),
            _ => (a * b, (a.to(ULONG) * b.to(ULONG)) >> bits),
        };
        let (low, high): (Vec<_>, Vec<_>) = operands.into_iter().map(pair).unzip();
        self.define_nums(&[low, high].concat())
    }

    fn float_to_integer(&mut self) -> Result<()> {
        let (signed, bits) = (self.it.op == Op::ConvertFToS, self.result_component()?.bits());
        let width = bits.max(32) as u8;
        let ty = if signed { Scalar::Int(width) } else { Scalar::Uint(width) };
        let end = (1u128 << (bits - u32::from(signed))) as f64;
        self.each(0, [Float], |t, [a]| {
            let fits = a.lit(if signed { -end } else { 0.0 }).at_most(a.trunc()) & a.below(a.lit(end));
            t.poison(a.to(ty), !fits, "converting a float that its integer type cannot hold")
        })
    }
}
