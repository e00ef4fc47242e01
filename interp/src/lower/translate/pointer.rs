//! Pointers, and access chains through them.
//!
//! A pointer to a local exists only during translation: calls are inlined, so it is always known which variable it is
//! in. A pointer to memory is two words, which a shader with variable pointers or addresses may also hold as data.

use std::sync::Arc;

use spirv::{Decoration, StorageClass};
use spvray_module::{Form, Id, Packing, Result, Scalar, Type};

use super::Translator;
use super::num::{Num, UINT, ULONG};
use super::place::{Place, Pointer};
use super::values::{As, Data, Val};
use crate::code::descriptor;
use crate::code::ir::{Rule, Space, Value, Vars};
use crate::code::ops::Op;

impl<'a> Translator<'a> {
    pub(super) fn packing(&self, class: StorageClass) -> Packing {
        if class == StorageClass::Workgroup { self.workgroup_packing } else { Packing::of(class) }
    }

    pub(super) fn pointer(&mut self, position: usize) -> Result<Pointer> {
        self.pointer_of(self.it.id(position)?)
    }

    pub(super) fn pointer_of(&mut self, id: Id) -> Result<Pointer> {
        let Data { shape, words } = match self.val(id)? {
            Val::Pointer(pointer) => return Ok(pointer),
            Val::Data(data) => data,
        };
        let ty = if let Form::Pointer(ty) = shape.form { self.module.ty(ty) } else { None };
        let Some(&Type::Pointer { class, pointee }) = ty else {
            return Err(self.it.invalid(format!("{id} is not a pointer")));
        };
        let space = match class {
            StorageClass::PhysicalStorageBuffer => Space::Address,
            StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::Image => Space::Descriptor,
            StorageClass::Workgroup => Space::Workgroup,
            _ => return Err(self.it.unsupported(format!("a variable pointer to {class:?} storage"))),
        };
        self.module.ty(pointee).ok_or_else(|| self.it.invalid(format!("{pointee} is not a type")))?;
        let (shape, place) =
            (self.shapes.of(pointee, self.packing(class))?, Place::Memory { space, at: [words[0], words[1]] });
        let root = (space == Space::Address).then(|| [words[0], words[1]]);
        Ok(Pointer { shape, class, place, variable: None, id: Id(0), root })
    }

    pub(super) fn pointer_as_data(&mut self, pointer: &Pointer, ty: Id) -> Result<Data> {
        let (Place::Memory { at, .. }, Some(&Type::Pointer { class, pointee })) = (pointer.place, self.module.ty(ty))
        else {
            return Err(self.it.unsupported(format!("a variable pointer to {:?} storage", pointer.class)));
        };
        // Only the type's own layout survives the trip through two words.
        if self.shapes.of(pointee, self.packing(class)).is_ok_and(|shape| shape != pointer.shape) {
            return Err(self.it.unsupported("a variable pointer into a row-major matrix"));
        }
        Ok(Data { shape: self.value_shape(ty)?, words: at.into() })
    }

    /// Follows the indices from operand `first` on.
    pub(super) fn access_chain(&mut self, mut pointer: Pointer, first: usize) -> Result<Pointer> {
        for position in first..self.it.operands.len() {
            let index = self.num(position, As::Declared)?;
            pointer = self.step(pointer, index)?;
            if self.module.decoration(self.it.id(position)?, Decoration::NonUniform).is_some() {
                pointer.place = self.non_uniform_place(pointer.place);
            }
        }
        Ok(pointer)
    }

    fn step(&mut self, pointer: Pointer, index: Num<'a>) -> Result<Pointer> {
        if let Place::Descriptors { first, length } = pointer.place {
            let element = self.checked_index(&pointer, index, length, true).min(self.uint(descriptor::LAST_ELEMENT));
            let place = Place::of_descriptor(self.b, pointer.class, (self.uint(first) + element).word());
            return Ok(Pointer { place, ..pointer });
        }
        let known = self.b.known(self.narrow_index(index).word());
        let (place, shape) = match (known.and_then(|known| pointer.shape.part(known)), &pointer.shape.form) {
            (Some((offset, part)), _) => (self.advance(pointer.place, offset), part.clone()),
            (None, Form::Sequence { element, length, stride, .. }) => {
                let unbounded =
                    length.is_none() && matches!(pointer.place, Place::Memory { space: Space::Address, .. });
                let index = if unbounded { index } else { self.checked_index(&pointer, index, *length, false) };
                (self.index(&pointer, index, *stride), element.clone())
            }
            _ => return Err(self.it.invalid(format!("{} has no such part", pointer.shape))),
        };
        Ok(Pointer { place, shape, ..pointer })
    }

    /// An index as 32 bits with no sign. One that is negative or too large stays out of range.
    fn narrow_index(&self, index: Num<'a>) -> Num<'a> {
        let index = index.signed(false);
        if index.ty == ULONG { index.min(index.lit(u32::MAX)).to(UINT) } else { index }
    }

    pub(super) fn checked_index_into(
        &self,
        index: Num<'a>,
        length: u32,
        of: impl FnOnce() -> String,
        descriptor: bool,
    ) -> Num<'a> {
        let narrow = self.narrow_index(index);
        let rule = || Rule::Index { ty: index.ty, length, of: of(), descriptor };
        let quiet = self.check(self.uint(length).at_most(narrow), rule, Some(index));
        self.as_uint(self.taint(narrow.word(), quiet))
    }

    fn checked_index(&self, pointer: &Pointer, index: Num<'a>, length: Option<u32>, descriptor: bool) -> Num<'a> {
        let of = || match &pointer.variable {
            Some(variable) if Arc::ptr_eq(&variable.1, &pointer.shape) => format!("`{}`", variable.0),
            Some(variable) => format!("a {} in `{}`", pointer.shape, variable.0),
            None => format!("a {}", pointer.shape),
        };
        length.map_or_else(|| self.narrow_index(index), |length| self.checked_index_into(index, length, of, descriptor))
    }

    /// Moves a place on by a known number of bytes.
    fn advance(&self, place: Place, bytes: u32) -> Place {
        match place {
            Place::Local { vars, offset, index, built_in } => {
                Place::Local { vars, offset: offset.saturating_add(bytes / 4), index, built_in }
            }
            Place::Memory { space, at } if bytes > 0 => {
                Place::Memory { space, at: self.offset(space, at, self.uint(bytes), 1) }
            }
            _ => place,
        }
    }

    fn index(&self, pointer: &Pointer, element: Num<'a>, stride: u32) -> Place {
        match pointer.place {
            Place::Local { mut vars, mut offset, index, built_in } => {
                if index.is_none() {
                    // Only the array itself needs to stay in consecutive registers.
                    offset = offset.min(vars.len);
                    vars = Vars { first: vars.first + offset, len: (pointer.shape.size / 4).min(vars.len - offset) };
                    offset = 0;
                }
                let index = self.saturating_offset(index.unwrap_or(self.b.constant(0)), element, stride / 4);
                Place::Local { vars, offset, index: Some(index), built_in }
            }
            Place::Memory { space, at } => Place::Memory { space, at: self.offset(space, at, element, stride) },
            place => place,
        }
    }

    fn offset(&self, space: Space, at: [Value; 2], index: Num<'a>, stride: u32) -> [Value; 2] {
        if space != Space::Address {
            return [at[0], self.saturating_offset(at[1], index, stride)];
        }
        let (address, index) = (Num::of(self.b, ULONG, &at), index.to(ULONG));
        (address + index * index.lit(stride)).both_words()
    }

    /// `base + index * stride`, or at least 2^31 if that is.
    pub(super) fn saturating_offset(&self, base: Value, index: Num<'a>, stride: u32) -> Value {
        let limit = (1u32 << 31).div_ceil(stride.max(1));
        self.b.pure(Op::Offset, &[base, index.word(), self.b.constant(stride), self.b.constant(limit)])
    }

    /// The bytes between the elements that the pointer operand at `position` steps over.
    pub(super) fn pointer_stride(&mut self, position: usize) -> Result<u32> {
        let pointer = self.pointer(position)?;
        match self.packing(pointer.class) {
            Packing::Words => Ok(pointer.shape.size),
            Packing::Explicit => {
                let stride = self.module.decoration(self.type_of(self.it.id(position)?), Decoration::ArrayStride);
                stride.ok_or_else(|| self.it.invalid("the pointer's type lacks the decoration ArrayStride"))
            }
        }
    }

    /// The first step of `OpPtrAccessChain`, which may go backwards.
    pub(super) fn sibling(&mut self) -> Result<Pointer> {
        let (pointer, element) = (self.pointer(0)?, self.num(1, As::Signed)?);
        let place = match pointer.place {
            place if element.words().iter().all(|&word| self.b.known(word) == Some(0)) => place,
            Place::Memory { space: Space::Address, at } => {
                let stride = self.pointer_stride(0)?;
                Place::Memory { space: Space::Address, at: self.offset(Space::Address, at, element, stride) }
            }
            Place::Memory { space, at: [descriptor, offset] } => {
                let (element, offset) = (element.to(Scalar::Int(64)).clamp(i32::MIN, i32::MAX), self.as_uint(offset));
                let offset = element * element.lit(self.pointer_stride(0)?) + offset.to(ULONG);
                Place::Memory { space, at: [descriptor, self.narrow_index(offset).word()] }
            }
            _ => return Err(self.it.unsupported(format!("pointer arithmetic in {:?} storage", pointer.class))),
        };
        Ok(Pointer { place, ..pointer })
    }

    /// Flags the descriptor in `val` as one that may differ between invocations. The flag travels with it from here.
    pub(super) fn non_uniform(&self, val: Val) -> Val {
        match val {
            Val::Pointer(pointer) => Val::Pointer(Pointer { place: self.non_uniform_place(pointer.place), ..pointer }),
            Val::Data(Data { shape, words }) if matches!(&shape.form, Form::Handle(ty) if *ty != Type::RayQuery) => {
                Val::Data(Data { shape, words: words.iter().map(|&word| self.flag_non_uniform(word)).collect() })
            }
            val => val,
        }
    }

    fn non_uniform_place(&self, place: Place) -> Place {
        match place {
            Place::Memory { space: Space::Descriptor, at: [descriptor, offset] } => {
                Place::Memory { space: Space::Descriptor, at: [self.flag_non_uniform(descriptor), offset] }
            }
            Place::Handle(descriptor) => Place::Handle(self.flag_non_uniform(descriptor)),
            place => place,
        }
    }

    fn flag_non_uniform(&self, descriptor: Value) -> Value {
        (self.as_uint(descriptor) | self.uint(descriptor::NON_UNIFORM)).word()
    }
}
