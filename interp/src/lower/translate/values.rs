//! Reads an instruction's operands and defines its result, checking their types on the way.

use std::rc::Rc;
use std::sync::Arc;

use spirv::{Decoration, Op};
use spvray_module::{Error, Form, Id, Instruction, Packing, Result, Scalar, Sequence, Shape, Type};

use super::Translator;
use super::num::{Num, UINT};
use super::place::Pointer;
use crate::code::ir::Value;
use crate::code::ops::TRUE;

/// The most words in one value or variable.
const MAX_WORDS: u32 = 1 << 15;

/// What an id stands for.
#[derive(Clone)]
pub enum Val {
    Data(Data),
    Pointer(Pointer),
}

/// A value, split into words as its word-packed shape says.
#[derive(Clone)]
pub struct Data {
    pub shape: Arc<Shape>,
    pub words: Rc<[Value]>,
}

/// How an instruction reads a numeric operand, whatever signedness its type declares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum As {
    Bool,
    Float,
    Signed,
    Unsigned,
    Declared,
}

/// The scalar type of a scalar, vector or matrix.
pub fn component(shape: &Shape) -> Option<Scalar> {
    match &shape.form {
        Form::Scalar(scalar) => Some(*scalar),
        Form::Sequence { kind: Sequence::Vector | Sequence::Matrix, element, .. } => component(element),
        _ => None,
    }
}

impl Data {
    pub fn component(&self) -> Option<Scalar> {
        component(&self.shape)
    }
}

impl<'a> Translator<'a> {
    pub(super) fn val(&self, id: Id) -> Result<Val> {
        let local = self.scopes.last().and_then(|(_, values)| values.get(&id));
        let found = local.or_else(|| self.globals.get(&id));
        let unknown = || self.it.invalid(format!("{id} is not a value that is defined here"));
        found.cloned().ok_or_else(|| self.refused.get(&id).cloned().unwrap_or_else(unknown))
    }

    pub(super) fn data_of(&mut self, id: Id) -> Result<Data> {
        match self.val(id)? {
            Val::Data(data) => Ok(data),
            Val::Pointer(pointer) => self.pointer_as_data(&pointer, self.type_of(id)),
        }
    }

    pub(super) fn type_of(&self, id: Id) -> Id {
        self.module.definition(id).map_or(Id(0), |definition| definition.result_type)
    }

    /// The operand at `position`.
    pub(super) fn data(&mut self, position: usize) -> Result<Data> {
        self.data_of(self.it.id(position)?)
    }

    /// The components of a scalar, vector or matrix operand, column by column.
    pub(super) fn nums(&mut self, position: usize, reading: As) -> Result<Vec<Num<'a>>> {
        let data = self.data(position)?;
        let ty = match (data.component(), reading) {
            (Some(ty), As::Declared)
            | (Some(ty @ Scalar::Bool), As::Bool)
            | (Some(ty @ Scalar::Float(_)), As::Float) => ty,
            (Some(Scalar::Int(bits) | Scalar::Uint(bits)), As::Signed) => Scalar::Int(bits),
            (Some(Scalar::Int(bits) | Scalar::Uint(bits)), As::Unsigned) => Scalar::Uint(bits),
            _ => return Err(self.wrong_type(position, &data.shape)),
        };
        Ok(data.words.chunks(ty.size().div_ceil(4)).map(|words| Num::of(self.b, ty, words)).collect())
    }

    /// An operand of exactly `N` components.
    pub(super) fn vector<const N: usize>(&mut self, position: usize, reading: As) -> Result<[Num<'a>; N]> {
        let shape = self.data(position)?.shape;
        self.nums(position, reading)?.try_into().map_err(|_| self.wrong_type(position, &shape))
    }

    pub(super) fn num(&mut self, position: usize, reading: As) -> Result<Num<'a>> {
        self.vector(position, reading).map(|[num]| num)
    }

    /// An integer operand as one word.
    pub(super) fn word(&mut self, position: usize) -> Result<Value> {
        Ok(self.num(position, As::Unsigned)?.word())
    }

    pub(super) fn constant(&mut self, position: usize) -> Result<u32> {
        let (word, id) = (self.word(position)?, self.it.id(position)?);
        self.b.known(word).ok_or_else(|| self.it.invalid(format!("{id} must be a constant")))
    }

    /// `N` operands from `first` on, component by component. A scalar goes with every component of the others.
    pub(super) fn zip<const N: usize>(&mut self, first: usize, readings: [As; N]) -> Result<Vec<[Num<'a>; N]>> {
        let operands = (first..).zip(readings).map(|(position, reading)| self.nums(position, reading));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let count = operands.iter().map(Vec::len).max().unwrap_or(0);
        if operands.iter().any(|operand| operand.len() != count && operand.len() != 1) {
            return Err(self.it.invalid("the operands differ in their number of components"));
        }
        Ok((0..count).map(|index| std::array::from_fn(|n| operands[n][index % operands[n].len()])).collect())
    }

    /// Defines the result by applying `formula` to each component of the operands from `first` on.
    pub(super) fn each<const N: usize>(
        &mut self,
        first: usize,
        readings: [As; N],
        mut formula: impl FnMut(&mut Self, [Num<'a>; N]) -> Num<'a>,
    ) -> Result<()> {
        let results: Vec<_> = self.zip(first, readings)?.into_iter().map(|nums| formula(self, nums)).collect();
        self.define_nums(&results)
    }

    pub(super) fn uint(&self, word: u32) -> Num<'a> {
        Num::uint(self.b, word)
    }

    pub(super) fn as_uint(&self, word: Value) -> Num<'a> {
        Num::of(self.b, UINT, &[word])
    }

    pub(super) fn wrong_type(&self, position: usize, shape: &Shape) -> Error {
        let id = self.it.id(position).unwrap_or_default();
        self.it.invalid(format!("the operand {id} cannot be of type {shape}"))
    }

    /// The shape of a value or variable of type `ty`.
    pub(super) fn value_shape(&mut self, ty: Id) -> Result<Arc<Shape>> {
        self.module.ty(ty).ok_or_else(|| self.it.invalid(format!("{ty} is not a type")))?;
        let shape = self.shapes.of(ty, Packing::Words)?;
        if shape.size / 4 > MAX_WORDS {
            return Err(self.it.unsupported(format!("a value or variable of over {} KiB", MAX_WORDS / 256)));
        }
        Ok(shape)
    }

    pub(super) fn result_shape(&mut self) -> Result<Arc<Shape>> {
        self.value_shape(self.it.result_type)
    }

    /// The scalar type of a numeric result, or of the first member of a pair.
    pub(super) fn result_component(&mut self) -> Result<Scalar> {
        let shape = self.result_shape()?;
        let first = shape.leaves().first().and_then(|(_, leaf)| component(leaf));
        first.ok_or_else(|| self.it.invalid(format!("the result cannot be of type {shape}")))
    }

    pub(super) fn define(&mut self, val: Val) {
        let val = match self.module.decoration(self.it.result, Decoration::NonUniform) {
            Some(_) => self.non_uniform(val),
            None => val,
        };
        self.scopes.last_mut().map_or(&mut self.globals, |(_, values)| values).insert(self.it.result, val);
    }

    pub(super) fn define_words(&mut self, words: Vec<Value>) -> Result<()> {
        let shape = self.result_shape()?;
        if words.len() != shape.size as usize / 4 {
            return Err(self.it.invalid(format!("the result cannot be of type {shape}")));
        }
        self.work += words.len();
        self.define(Val::Data(Data { shape, words: words.into() }));
        Ok(())
    }

    /// Defines the result from its scalars, each brought to the width that the result's type asks for.
    pub(super) fn define_nums(&mut self, nums: &[Num<'a>]) -> Result<()> {
        let shape = self.result_shape()?;
        let words = self.stored_as(nums, &shape)?;
        self.define_words(words)
    }

    pub(super) fn stored_as(&self, nums: &[Num<'a>], shape: &Shape) -> Result<Vec<Value>> {
        let class = |ty| (ty == Scalar::Bool, matches!(ty, Scalar::Float(_)));
        let leaves = shape.leaves();
        let store = |(num, (_, leaf)): (&Num, &(u32, &Shape))| {
            component(leaf).filter(|&ty| class(ty) == class(num.ty)).map(|ty| num.stored_as(ty))
        };
        let words: Option<Vec<_>> = nums.iter().zip(&leaves).map(store).collect();
        let words = words.filter(|_| nums.len() == leaves.len());
        words
            .map(|words| words.concat())
            .ok_or_else(|| self.it.invalid(format!("the result cannot be of type {shape}")))
    }

    /// Evaluates the module's constants, with the job's specialization.
    pub(super) fn constants(&mut self) -> Result<()> {
        for it in self.module.globals().filter(|it| it.op.is_constant() || it.op == Op::Undef) {
            self.enter(it)?;
            match self.one_constant() {
                Err(refusal @ Error::Unsupported { .. }) => _ = self.refused.insert(it.result, refusal),
                evaluated => evaluated?,
            }
            if let Some(Val::Data(Data { words, .. })) = self.globals.get(&it.result)
                && let Some(word) = words.first().and_then(|&word| self.b.known(word))
            {
                self.shapes.specialize(it.result, word);
            }
        }
        Ok(())
    }

    fn one_constant(&mut self) -> Result<()> {
        let it = self.it;
        let given =
            self.module.decoration(it.result, Decoration::SpecId).and_then(|id| self.shader.specialization.get(&id));
        match (it.op, self.module.ty(it.result_type), given.copied().or(self.module.constant(it.result))) {
            (Op::ConstantNull, ..) => {
                let count = self.result_shape()?.size as usize / 4;
                self.define_words(vec![self.b.constant(0); count])
            }
            (_, Some(Type::Scalar(Scalar::Bool)), Some(bits)) => {
                self.define_words(vec![self.b.constant(if bits as u32 == 0 { 0 } else { TRUE })])
            }
            (_, Some(&Type::Scalar(ty)), Some(bits)) => {
                let bits = bits & u64::MAX >> (64 - ty.bits());
                let words = [bits as u32, (bits >> 32) as u32].into_iter().take(ty.size().div_ceil(4));
                self.define_words(words.map(|word| self.b.constant(word)).collect())
            }
            (_, Some(Type::Other(feature)), _) => Err(it.unsupported(feature)),
            (Op::SpecConstantOp, ..) => {
                self.it = Instruction { op: it.enumerant(0, Op::from_u32)?, operands: it.rest(1), ..it };
                let known = self.composite()? || self.arithmetic()?;
                known.then_some(()).ok_or_else(|| it.unsupported(format!("Op{:?} in a constant", self.it.op)))
            }
            _ => self.composite()?.then_some(()).ok_or_else(|| it.invalid("this constant does not fit its type")),
        }
    }
}
