//! What an entry point needs from the host and from other shaders.

use std::collections::HashSet;
use std::fmt;

use spirv::{BuiltIn, Decoration, Dim, Op, StorageClass};

use crate::{EntryPoint, Id, Instruction, Module, Packing, Result, Type};

/// A global variable.
#[derive(Clone, Debug)]
pub struct Variable {
    pub id: Id,
    /// The index of the `OpVariable`.
    pub instruction: u32,
    /// Its name or, for an anonymous block, the block's name.
    pub name: String,
    pub class: StorageClass,
    /// The type of its contents; for an array of descriptors, of one element.
    pub ty: Id,
    pub slot: Option<Slot>,
    pub location: Option<u32>,
    pub built_in: Option<BuiltIn>,
    /// Whether a function that the entry point reaches names it.
    pub used: bool,
}

/// A descriptor binding, as a shader declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    pub count: DescriptorCount,
    /// A storage resource that is not declared read-only.
    pub writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorKind {
    UniformBuffer,
    StorageBuffer,
    UniformTexelBuffer,
    StorageTexelBuffer,
    SampledImage,
    StorageImage,
    CombinedImageSampler,
    Sampler,
    AccelerationStructure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorCount {
    One,
    /// An array whose length is this constant.
    Array(Id),
    Unsized,
}

impl Variable {
    pub fn packing(&self) -> Packing {
        Packing::of(self.class)
    }
}

impl Packing {
    /// How the contents of a storage class are laid out.
    pub fn of(class: StorageClass) -> Self {
        use StorageClass::*;
        match class {
            Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer | ShaderRecordBufferKHR => Self::Explicit,
            _ => Self::Words,
        }
    }
}

impl Module {
    /// The global variables of an entry point: those it uses, and those it only lists.
    ///
    /// Before SPIR-V 1.4 the list holds inputs and outputs alone, so there every variable counts as listed.
    pub fn interface(&self, entry: &EntryPoint) -> Result<Vec<Variable>> {
        let used = self.ids_reached(entry.function);
        let listed: HashSet<_> = entry.listed.iter().collect();
        self.globals()
            .filter(|it| it.op == Op::Variable)
            .filter(|it| self.version() < (1, 4) || used.contains(&it.result) || listed.contains(&it.result))
            .map(|it| self.variable(it, used.contains(&it.result)))
            .collect()
    }

    /// Every id that `function` and the functions it calls refer to.
    pub fn ids_reached(&self, function: Id) -> HashSet<Id> {
        let (mut reached, mut pending) = (HashSet::from([function]), vec![function]);
        while let Some(id) = pending.pop() {
            let blocks = self.function(id).into_iter().flat_map(|function| &function.blocks);
            let instructions = blocks.flat_map(|block| block.instructions.clone()).map(|index| self.instruction(index));
            for it in instructions.filter(|it| it.debug_info().is_none()) {
                pending.extend(it.leading_ids().into_iter().filter(|&id| reached.insert(id)));
            }
        }
        reached
    }

    /// The instructions of `function`, and of the functions that it calls.
    pub fn instructions_reached(&self, function: Id) -> impl Iterator<Item = Instruction<'_>> {
        let blocks =
            self.ids_reached(function).into_iter().filter_map(|id| self.function(id)).flat_map(|it| &it.blocks);
        blocks.flat_map(|block| block.instructions.clone()).map(|index| self.instruction(index))
    }

    /// Whether any instruction makes an acceleration structure of an address.
    pub fn finds_structures_by_address(&self) -> bool {
        self.instructions().any(|it| it.op == Op::ConvertUToAccelerationStructureKHR)
    }

    /// Whether any instruction takes the address of a hit object's shader record.
    pub fn finds_records_by_address(&self) -> bool {
        let ops = [Op::HitObjectGetShaderRecordBufferHandleNV, Op::HitObjectGetShaderRecordBufferHandleEXT];
        self.instructions().any(|it| ops.contains(&it.op))
    }

    /// Whether any instruction may write through a device address.
    pub fn writes_through_addresses(&self) -> bool {
        let is_address = |id: Id| {
            let ty = self.definition(id).and_then(|it| self.ty(it.result_type));
            matches!(ty, Some(Type::Pointer { class: StorageClass::PhysicalStorageBuffer, .. }))
        };
        self.instructions().any(|it| match it.op {
            // `Modf` and `Frexp` write through their last operand.
            Op::ExtInst if it.id(0).is_ok_and(|set| self.instruction_set(set) == Some("GLSL.std.450")) => {
                it.rest(2).iter().any(|&word| is_address(Id(word)))
            }
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => it.id(0).is_ok_and(is_address),
            Op::AtomicLoad => false,
            op => it.id(0).is_ok_and(is_address) && format!("{op:?}").starts_with("Atomic"),
        })
    }

    /// Describes a global `OpVariable`.
    pub fn variable(&self, it: Instruction, used: bool) -> Result<Variable> {
        let Some(&Type::Pointer { class, pointee }) = self.ty(it.result_type) else {
            return Err(it.invalid("a variable's type must be a pointer"));
        };
        let (ty, slot) = match class {
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                self.slot(it, class, pointee)?
            }
            _ => (pointee, None),
        };
        let name = self.name_of(it.result).or(self.name_of(ty)).map_or_else(|| it.result.to_string(), String::from);
        let location = self.decoration(it.result, Decoration::Location);
        let built_in = self.decoration(it.result, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        Ok(Variable { id: it.result, instruction: it.index, name, class, ty, slot, location, built_in, used })
    }

    fn slot(&self, it: Instruction, class: StorageClass, pointee: Id) -> Result<(Id, Option<Slot>)> {
        use DescriptorKind::*;
        let (ty, count) = match self.ty(pointee) {
            Some(&Type::Array { element, length }) => {
                (element, length.map_or(DescriptorCount::Unsized, DescriptorCount::Array))
            }
            _ => (pointee, DescriptorCount::One),
        };
        let mut read_only = self.decoration(it.result, Decoration::NonWritable).is_some();
        let kind =
            match self.ty(ty) {
                Some(Type::Struct(members)) if class != StorageClass::UniformConstant => {
                    let member_read_only =
                        |member| self.member_decoration(ty, member, Decoration::NonWritable).is_some();
                    read_only |= (0..members.len() as u32).all(member_read_only);
                    let storage =
                        class == StorageClass::StorageBuffer || self.decoration(ty, Decoration::BufferBlock).is_some();
                    if storage { StorageBuffer } else { UniformBuffer }
                }
                Some(Type::Image(image) | Type::SampledImage(image)) if image.dim == Dim::DimBuffer => {
                    if image.storage { StorageTexelBuffer } else { UniformTexelBuffer }
                }
                Some(Type::Image(image)) if image.storage => StorageImage,
                Some(Type::Image(_)) => SampledImage,
                Some(Type::SampledImage(_)) => CombinedImageSampler,
                Some(Type::Sampler) => Sampler,
                Some(Type::AccelerationStructure) => AccelerationStructure,
                _ => return Ok((pointee, None)),
            };
        let decoration = |kind| self.decoration(it.result, kind);
        let set = decoration(Decoration::DescriptorSet).unwrap_or(0);
        let writable = !read_only && matches!(kind, StorageBuffer | StorageTexelBuffer | StorageImage);
        Ok((ty, decoration(Decoration::Binding).map(|binding| Slot { set, binding, kind, count, writable })))
    }
}

impl fmt::Display for DescriptorKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::UniformBuffer => "uniform buffer",
            Self::StorageBuffer => "storage buffer",
            Self::UniformTexelBuffer => "uniform texel buffer",
            Self::StorageTexelBuffer => "storage texel buffer",
            Self::SampledImage => "sampled image",
            Self::StorageImage => "storage image",
            Self::CombinedImageSampler => "combined image sampler",
            Self::Sampler => "sampler",
            Self::AccelerationStructure => "acceleration structure",
        })
    }
}
