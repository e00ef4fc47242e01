//! Atomic instructions.

use spirv::{MemorySemantics, Op};
use spvray_module::{Form, Result, Scalar};

use super::Translator;
use super::num::{ADD, Chooser, MAX, MIN};
use super::place::Place;
use super::values::As;
use crate::code::ir::{Atomic, Effect, PointerOperands};
use crate::code::ops::Op as Lane;

impl<'a> Translator<'a> {
    pub(super) fn atomic(&mut self) -> Result<bool> {
        let op = self.it.op;
        let (reading, update): (As, Option<Chooser>) = match op {
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange | Op::AtomicCompareExchange => (As::Declared, None),
            Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicFAddEXT => {
                (As::Declared, Some(|value| value.typed(ADD)))
            }
            Op::AtomicSMin => (As::Signed, Some(|value| value.typed(MIN))),
            Op::AtomicUMin => (As::Unsigned, Some(|value| value.typed(MIN))),
            Op::AtomicFMinEXT => (As::Float, Some(|value| value.typed(MIN))),
            Op::AtomicSMax => (As::Signed, Some(|value| value.typed(MAX))),
            Op::AtomicUMax => (As::Unsigned, Some(|value| value.typed(MAX))),
            Op::AtomicFMaxEXT => (As::Float, Some(|value| value.typed(MAX))),
            Op::AtomicAnd => (As::Unsigned, Some(|value| value.sized([Lane::And, Lane::And64]))),
            Op::AtomicOr => (As::Unsigned, Some(|value| value.sized([Lane::Or, Lane::Or64]))),
            Op::AtomicXor => (As::Unsigned, Some(|value| value.sized([Lane::Xor, Lane::Xor64]))),
            _ => return Ok(false),
        };
        let pointer = self.pointer(0)?;
        let (Place::Memory { space, at }, &Form::Scalar(ty)) = (pointer.place, &pointer.shape.form) else {
            return Err(self.it.invalid("an atomic needs a scalar in a buffer, an image or workgroup memory"));
        };
        if ty.bits() < 32 || ty == Scalar::Bool {
            return Err(self.it.unsupported(format!("an atomic on a {ty}")));
        }
        let zero = self.uint(0).to(ty);
        let (value, comparator) = match op {
            Op::AtomicLoad => (zero, zero),
            Op::AtomicIIncrement => (zero.lit(1), zero),
            Op::AtomicIDecrement => (zero.lit(-1), zero),
            Op::AtomicISub => (-self.num(3, reading)?, zero),
            Op::AtomicCompareExchange => (self.num(4, reading)?, self.num(5, reading)?),
            _ => (self.num(3, reading)?, zero),
        };
        if value.ty.bits() != ty.bits() || comparator.ty.bits() != ty.bits() {
            return Err(self.it.invalid(format!("the value is not a {ty}")));
        }
        let atomic = match (op, update) {
            (_, Some(update)) => Atomic::Update(update(value)),
            (Op::AtomicLoad, _) => Atomic::Load,
            (Op::AtomicCompareExchange, _) => Atomic::CompareExchange,
            _ => Atomic::Exchange,
        };
        let ordering =
            MemorySemantics::ACQUIRE | MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        if MemorySemantics::from_bits_truncate(self.constant(2)?).intersects(ordering) {
            self.fence(false);
        }
        let args =
            PointerOperands::new(at).followed_by(&[value.words(), comparator.words(), self.root(&pointer)].concat());
        let old = self.b.effect(Effect::Atomic(self.access(&pointer, space)?, atomic), &args, value.words().len());
        if op != Op::AtomicStore {
            self.define_words(old)?;
        }
        Ok(true)
    }
}
