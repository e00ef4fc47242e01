//! Loads, stores, and the other instructions on pointers.

use spirv::{Capability, ExecutionModel, MemoryAccess, Op, StorageClass};
use spvray_module::{Form, Result, Scalar, Shape};

use super::Translator;
use super::num::{Num, ULONG};
use super::place::{Place, Pointer};
use super::values::{As, Val};
use crate::code::descriptor::NON_UNIFORM;
use crate::code::ir::{Access, Effect, Field, PointerOperands, Rule, Space, Value, Var};
use crate::code::ops;

impl Translator<'_> {
    pub(super) fn memory(&mut self) -> Result<bool> {
        match self.it.op {
            Op::Variable => self.function_variable()?,
            Op::Load => {
                self.result_shape()?;
                let pointer = self.pointer(0)?;
                let words = self.load(&pointer)?;
                self.define_words(words)?;
            }
            Op::Store => {
                let (pointer, value) = (self.pointer(0)?, self.data(1)?);
                self.store(&pointer, &value.words)?;
            }
            Op::CopyMemory => {
                let (target, source) = (self.pointer(0)?, self.pointer(1)?);
                let words = self.load(&source)?;
                self.store(&target, &words)?;
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let plain = matches!(self.it.op, Op::AccessChain | Op::InBoundsAccessChain);
                let (base, first) = if plain { (self.pointer(0)?, 1) } else { (self.sibling()?, 2) };
                let pointer = self.access_chain(base, first)?;
                self.define(Val::Pointer(pointer));
            }
            Op::ArrayLength => self.array_length()?,
            Op::ConvertUToPtr => {
                let address = self.num(0, As::Unsigned)?.to(ULONG);
                self.define_words(address.words().to_vec())?;
            }
            Op::ConvertPtrToU => {
                let address = self.pointer_bits(0)?;
                self.define_nums(&[address])?;
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let equal = self.pointer_bits(0)?.equals(self.pointer_bits(1)?);
                self.define_nums(&[if self.it.op == Op::PtrEqual { equal } else { !equal }])?;
            }
            Op::PtrDiff => {
                let bytes = (self.pointer_bits(0)? - self.pointer_bits(1)?).signed(true);
                let elements = bytes / bytes.lit(self.pointer_stride(0)?);
                self.define_nums(&[elements])?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<Vec<Value>> {
        let (b, count) = (self.b, pointer.shape.size / 4);
        Ok(match pointer.place {
            Place::Local { vars, offset, index, built_in } => {
                if let Some((built_in, whole)) = built_in {
                    b.set_all(whole, &self.built_in(built_in, whole.len as usize)?);
                }
                let get = |word| match index {
                    None if word < vars.len => b.get(Var(vars.first + word)),
                    _ => b.get_indexed(vars, self.word_index(index, word)),
                };
                let words: Vec<_> = (offset..offset.saturating_add(count)).map(get).collect();
                if !(self.checked() && self.is_incoming_attribute(pointer)) {
                    return Ok(words);
                }
                let quiet = b.effect(Effect::CheckAttributes, &[], 1)[0];
                words.into_iter().map(|word| self.taint(word, quiet)).collect()
            }
            Place::Memory { space, at } => {
                let access = self.access(pointer, space)?;
                let count = access.fields.len();
                b.effect(Effect::Load(access), &PointerOperands::new(at).followed_by(self.root(pointer)), count)
            }
            Place::Handle(descriptor) => vec![descriptor; count as usize],
            Place::Descriptors { .. } => return Err(self.it.unsupported("loading a whole array of descriptors")),
        })
    }

    pub(super) fn store(&mut self, pointer: &Pointer, words: &[Value]) -> Result<()> {
        let b = self.b;
        let mismatch = || self.it.invalid(format!("the value is not a {}", pointer.shape));
        let nv_records = !self.module.capabilities().contains(&Capability::RayTracingKHR);
        match pointer.place {
            Place::Local { .. } if self.is_incoming_attribute(pointer) => _ = self.forbid(Rule::AttributeWrite),
            Place::Local { .. } if words.len() != pointer.shape.size as usize / 4 => return Err(mismatch()),
            Place::Local { vars, offset, index, built_in: None } => {
                for (word, &value) in (offset..=u32::MAX).zip(words) {
                    match index {
                        None if word < vars.len => b.set(Var(vars.first + word), value),
                        _ => b.set_indexed(vars, self.word_index(index, word), value),
                    }
                }
            }
            Place::Memory { space: Space::ShaderRecord, .. } if !nv_records => _ = self.forbid(Rule::RecordWrite),
            Place::Memory { space, at } if space != Space::PushConstants => {
                let access = self.access(pointer, space)?;
                if access.fields.len() != words.len() {
                    return Err(mismatch());
                }
                let words =
                    if space == Space::Workgroup { words.to_vec() } else { self.settled(&pointer.shape, words) };
                b.effect(
                    Effect::Store(access),
                    &PointerOperands::new(at).followed_by(&[&words, self.root(pointer)].concat()),
                    0,
                );
            }
            _ => return Err(self.it.invalid(format!("{:?} storage is read-only", pointer.class))),
        }
        Ok(())
    }

    fn is_incoming_attribute(&self, pointer: &Pointer) -> bool {
        pointer.class == StorageClass::HitAttributeKHR && self.stage() != ExecutionModel::IntersectionKHR
    }

    fn word_index(&self, index: Option<Value>, word: u32) -> Value {
        match index {
            Some(index) if word > 0 => self.saturating_offset(index, self.uint(word), 1),
            _ => index.unwrap_or(self.b.constant(word)),
        }
    }

    /// The words of a value whose bits are about to be seen, with the same NaNs on every processor.
    pub(super) fn settled(&self, shape: &Shape, mut words: &[Value]) -> Vec<Value> {
        let mut settled = Vec::new();
        for (_, leaf) in shape.leaves() {
            let Some(own) = words.split_off(..leaf.size.div_ceil(4) as usize) else { break };
            settled.extend(match leaf.form {
                Form::Scalar(Scalar::Float(32)) => self.b.wide(ops::Op::SettleNan, own),
                Form::Scalar(Scalar::Float(64)) => self.b.wide(ops::Op::SettleNan64, own),
                _ => own.to_vec(),
            });
        }
        settled
    }

    pub(super) fn access(&self, pointer: &Pointer, space: Space) -> Result<Access> {
        if pointer.shape.leaf_count() > 1 << 15 {
            return Err(self.it.unsupported("moving over 32768 scalars at once"));
        }
        let mut fields = Vec::new();
        for (offset, leaf) in pointer.shape.leaves() {
            if matches!(leaf.form, Form::Handle(_))
                || leaf.form == Form::Scalar(Scalar::Bool) && space != Space::Workgroup
            {
                return Err(self.it.invalid(format!("a buffer cannot hold a {leaf}")));
            }
            let (size, ty) = (leaf.size.min(4), if let Form::Scalar(ty) = leaf.form { ty } else { Scalar::Uint(64) });
            fields.extend((0..leaf.size).step_by(4).map(|word| Field {
                offset: offset + word,
                size,
                ty,
                packing: None,
            }));
        }
        let alignment = match self.it.rest(if self.it.op == Op::Load { 1 } else { 2 }) {
            _ if !matches!(self.it.op, Op::Load | Op::Store | Op::CopyMemory) => pointer.shape.size,
            &[flags, alignment, ..] if flags & MemoryAccess::ALIGNED.bits() != 0 => alignment,
            _ => 1,
        };
        let variable = pointer.variable.clone().filter(|_| space != Space::Workgroup);
        let has_root = !self.root(pointer).is_empty();
        Ok(Access { space, fields, size: pointer.shape.size, alignment: alignment.max(1), has_root, variable })
    }

    /// The words of the address that a pointer was derived from, where a check has a use for them.
    pub(super) fn root<'p>(&self, pointer: &'p Pointer) -> &'p [Value] {
        match (&pointer.root, pointer.place) {
            (Some(root), Place::Memory { at, .. }) if self.checked() && *root != at => root,
            _ => &[],
        }
    }

    fn array_length(&mut self) -> Result<()> {
        let pointer = self.pointer(0)?;
        let member = pointer.shape.part(self.it.word(1)?).map(|(offset, array)| (offset, &array.form));
        let (Place::Memory { space: Space::Descriptor, at }, Some((offset, &Form::Sequence { stride, .. }))) =
            (pointer.place, member)
        else {
            return Err(self.it.invalid("this is not the runtime array of a bound buffer"));
        };
        let size = self.as_uint(self.b.effect(Effect::BufferSize, &at[..1], 1)[0]);
        let start = self.as_uint(at[1]) + self.uint(offset);
        self.define_nums(&[(size.max(start) - start) / self.uint(stride)])
    }
}

impl<'a> Translator<'a> {
    /// A pointer as a number that can be compared and subtracted.
    fn pointer_bits(&mut self, position: usize) -> Result<Num<'a>> {
        match self.pointer(position)?.place {
            Place::Memory { space: Space::Address, at } => Ok(Num::of(self.b, ULONG, &at)),
            Place::Memory { at: [descriptor, offset], .. } => {
                let descriptor = self.as_uint(descriptor) & self.uint(!NON_UNIFORM);
                Ok(Num::of(self.b, ULONG, &[offset, descriptor.word()]))
            }
            _ => Err(self.it.invalid("only pointers to buffers or workgroup memory can be compared or converted")),
        }
    }
}
