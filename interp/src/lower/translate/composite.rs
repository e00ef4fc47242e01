//! Instructions that only rearrange words. Most of them emit nothing.

use std::ops::Range;

use spirv::Op;
use spvray_module::{Form, Instruction, Result, Scalar, Shape};

use super::Translator;
use super::values::{As, Data};
use crate::code::ir::Value;
use crate::code::ops;
use crate::code::origin::Cause;

impl<'a> Translator<'a> {
    pub(super) fn composite(&mut self) -> Result<bool> {
        let it = self.it;
        let words = match it.op {
            Op::CopyObject | Op::ExpectKHR | Op::ArithmeticFenceEXT => {
                self.define(self.val(it.id(0)?)?);
                return Ok(true);
            }
            Op::AssumeTrueKHR => return Ok(true),
            Op::CopyLogical => self.data(0)?.words.to_vec(),
            Op::Undef => {
                let returned = |next: Instruction| next.op == Op::ReturnValue && next.operands == [it.result.0];
                let in_function = !self.scopes.is_empty();
                let what = match in_function && returned(self.module.instruction(it.index + 1)) {
                    true => "a function that ends without returning a value",
                    false => "OpUndef",
                };
                vec![self.undefined(Cause::Poison(what)); self.result_shape()?.size as usize / 4]
            }
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite | Op::SampledImage => {
                let (mut words, size) = (Vec::new(), self.result_shape()?.size as usize);
                for position in 0..it.operands.len() {
                    words.extend(self.data(position)?.words.iter().take(size.saturating_sub(words.len())));
                }
                words
            }
            Op::CompositeConstructReplicateEXT
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT => {
                self.data(0)?.words.iter().copied().cycle().take(self.result_shape()?.size as usize / 4).collect()
            }
            Op::CompositeExtract => {
                let composite = self.data(0)?;
                composite.words[self.part(&composite.shape, it.rest(1))?].to_vec()
            }
            Op::CompositeInsert => {
                let (object, composite) = (self.data(0)?, self.data(1)?);
                let mut words = composite.words.to_vec();
                words.splice(self.part(&composite.shape, it.rest(2))?, object.words.iter().copied());
                words
            }
            Op::VectorShuffle => self.shuffle()?,
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.dynamic_component()?,
            Op::Select => self.select()?,
            Op::Bitcast => self.bitcast()?,
            _ => return Ok(false),
        };
        self.define_words(words).map(|()| true)
    }

    /// The words of the part that literal indices lead to.
    fn part(&self, whole: &Shape, indices: &[u32]) -> Result<Range<usize>> {
        let (mut start, mut shape) = (0, whole);
        for &index in indices {
            let part = shape
                .part(index)
                .filter(|(offset, part)| u64::from(*offset) + u64::from(part.size) <= shape.size.into());
            let (offset, part) = part.ok_or_else(|| self.it.invalid(format!("{shape} has no part {index}")))?;
            (start, shape) = (start + offset as usize, part);
        }
        Ok(start / 4..(start + shape.size as usize) / 4)
    }

    /// A vector operand, and the number of words in each component.
    fn components(&mut self, position: usize) -> Result<(Data, usize)> {
        let vector = self.data(position)?;
        let component = vector.component().ok_or_else(|| self.wrong_type(position, &vector.shape))?;
        Ok((vector, component.size().div_ceil(4)))
    }

    fn shuffle(&mut self) -> Result<Vec<Value>> {
        let ((first, width), (second, _)) = (self.components(0)?, self.components(1)?);
        let (pool, mut words) = ([first.words, second.words].concat(), Vec::new());
        for &index in self.it.rest(2) {
            match pool.chunks(width).nth(index as usize) {
                Some(component) => words.extend(component),
                None if index == u32::MAX => {
                    words.extend(vec![self.undefined(Cause::Poison("an undefined shuffle component")); width])
                }
                None => return Err(self.it.invalid(format!("the vectors have no component {index}"))),
            }
        }
        Ok(words)
    }

    fn dynamic_component(&mut self) -> Result<Vec<Value>> {
        let (b, (vector, width)) = (self.b, self.components(0)?);
        let inserted = if self.it.op == Op::VectorInsertDynamic { Some(self.data(1)?.words) } else { None };
        let index = self.num(self.it.operands.len() - 1, As::Declared)?;
        let length = (vector.words.len() / width) as u32;
        let index = self.checked_index_into(index, length, || format!("a {}", vector.shape), false);
        let pick = |n: u32, yes: &[Value], no: &[Value]| -> Vec<Value> {
            let chosen = index.equals(self.uint(n)).word();
            yes.iter().zip(no).map(|(&yes, &no)| b.pure(ops::Op::Select, &[chosen, yes, no])).collect()
        };
        let components = (0..).zip(vector.words.chunks(width));
        Ok(match inserted {
            Some(new) => components.flat_map(|(n, old)| pick(n, &new, old)).collect(),
            None => components.fold(vec![b.constant(0); width], |found, (n, component)| pick(n, component, &found)),
        })
    }

    fn select(&mut self) -> Result<Vec<Value>> {
        let (conditions, yes, no) = (self.nums(0, As::Bool)?, self.data(1)?.words, self.data(2)?.words);
        if yes.len() != no.len() || yes.len() % conditions.len() != 0 {
            return Err(self.it.invalid("the operands differ in their number of components"));
        }
        let condition = |word: usize| conditions[word * conditions.len() / yes.len()].word();
        Ok((0..yes.len()).map(|word| self.b.pure(ops::Op::Select, &[condition(word), yes[word], no[word]])).collect())
    }

    fn bitcast(&mut self) -> Result<Vec<Value>> {
        let (source, result) = (self.data(0)?, self.result_shape()?);
        let bits_per_word = |shape: &Shape| match shape.form {
            Form::Pointer(_) => Some(32),
            _ => super::values::component(shape).filter(|&ty| ty != Scalar::Bool).map(|ty| ty.bits().min(32)),
        };
        let (Some(from), Some(to)) = (bits_per_word(&source.shape), bits_per_word(&result)) else {
            return Err(self.it.invalid(format!("a {} cannot be cast to a {result}", source.shape)));
        };
        let words: Vec<_> =
            self.settled(&source.shape, &source.words).into_iter().map(|word| self.as_uint(word)).collect();
        let words = if from <= to {
            let join = |parts: &[super::num::Num<'a>]| {
                (0..).zip(parts).fold(self.uint(0), |whole, (n, &part)| whole | part << (n * from))
            };
            words.chunks((to / from) as usize).map(join).collect::<Vec<_>>()
        } else {
            let low = self.uint((1 << to) - 1);
            words.into_iter().flat_map(|whole| (0..from / to).map(move |n| whole >> (n * to) & low)).collect()
        };
        Ok(words.into_iter().map(|word| word.word()).collect())
    }
}
