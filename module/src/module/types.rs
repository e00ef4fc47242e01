//! The types that a module declares.
//!
//! A composite may only contain types declared before it, and is limited in depth and in the size of its tree. So code
//! that walks a type always ends, and soon. Only pointers can form cycles.

use std::collections::HashMap;

use spirv::{Dim, ImageFormat, Op, StorageClass};

use crate::{Error, Id, Instruction, Module, Result, Scalar};

const MAX_DEPTH: u32 = 64;
const MAX_PARTS: u32 = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Vector {
        component: Scalar,
        count: u32,
    },
    Matrix {
        component: Scalar,
        columns: u32,
        rows: u32,
    },
    /// `length` is a constant's id, or `None` for a runtime array.
    Array {
        element: Id,
        length: Option<Id>,
    },
    Struct(Vec<Id>),
    Pointer {
        class: StorageClass,
        pointee: Id,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    AccelerationStructure,
    RayQuery,
    HitObject,
    /// A function type, or a type that spvray does not know. It names that, for when a shader comes to use it.
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    pub component: Scalar,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Used without a sampler.
    pub storage: bool,
    pub format: ImageFormat,
}

/// The depth of a type's tree, and the number of its nodes.
#[derive(Clone, Copy)]
struct Bulk {
    depth: u32,
    parts: u32,
}

const LEAF: Bulk = Bulk { depth: 1, parts: 1 };

pub(crate) fn read(module: &Module) -> Result<HashMap<Id, Type>> {
    let (mut types, mut bulks) = (HashMap::new(), HashMap::new());
    for it in module.instructions() {
        if it.op == Op::TypeForwardPointer {
            let pointer = module.definition(it.id(0)?).filter(|found| found.op == Op::TypePointer);
            bulks.insert(pointer.ok_or_else(|| it.invalid("no such pointer type is declared"))?.result, LEAF);
        } else if let Some(ty) = read_or_defer(it, &types)? {
            let parts = match &ty {
                Type::Array { element, .. } => std::slice::from_ref(element),
                Type::Struct(members) => members,
                _ => &[],
            };
            let mut bulk = LEAF;
            for part in parts {
                let inner: &Bulk = bulks.get(part).ok_or_else(|| it.invalid(format!("{part} is not a type")))?;
                bulk = Bulk { depth: bulk.depth.max(inner.depth + 1), parts: bulk.parts.saturating_add(inner.parts) };
            }
            if bulk.depth > MAX_DEPTH || bulk.parts > MAX_PARTS {
                return Err(it.unsupported(format!("a type over {MAX_DEPTH} deep or of over {MAX_PARTS} members")));
            }
            bulks.insert(it.result, bulk);
            types.insert(it.result, ty);
        }
    }
    Ok(types)
}

/// A type that is not supported stops only the entry points that use it.
fn read_or_defer(it: Instruction, types: &HashMap<Id, Type>) -> Result<Option<Type>> {
    match read_one(it, types) {
        Err(Error::Unsupported { feature, .. }) => Ok(Some(Type::Other(feature))),
        read => read,
    }
}

fn read_one(it: Instruction, types: &HashMap<Id, Type>) -> Result<Option<Type>> {
    let first = || types.get(&Id(*it.operands.first()?));
    let width = |allowed: &[u32]| match it.word(0)? {
        bits if allowed.contains(&bits) => Ok(bits as u8),
        bits => Err(it.unsupported(format!("a width of {bits} bits"))),
    };
    let count = || match it.word(1)? {
        count @ 2..=4 => Ok(count),
        count => Err(it.unsupported(format!("a vector or matrix of size {count}"))),
    };
    Ok(Some(match (it.op, first()) {
        (Op::TypeVoid, _) => Type::Void,
        (Op::TypeBool, _) => Type::Scalar(Scalar::Bool),
        (Op::TypeInt, _) if it.word(1)? == 0 => Type::Scalar(Scalar::Uint(width(&[8, 16, 32, 64])?)),
        (Op::TypeInt, _) => Type::Scalar(Scalar::Int(width(&[8, 16, 32, 64])?)),
        (Op::TypeFloat, _) if it.operands.len() > 1 => {
            return Err(it.unsupported(format!("the encoding {:?}", it.enumerant(1, spirv::FPEncoding::from_u32)?)));
        }
        (Op::TypeFloat, _) => Type::Scalar(Scalar::Float(width(&[16, 32, 64])?)),
        (Op::TypeVector, Some(&Type::Scalar(component))) => Type::Vector { component, count: count()? },
        (Op::TypeMatrix, Some(&Type::Vector { component, count: rows })) => {
            Type::Matrix { component, columns: count()?, rows }
        }
        (Op::TypeImage, Some(&Type::Scalar(component))) => Type::Image(ImageType {
            component,
            dim: it.enumerant(1, Dim::from_u32)?,
            arrayed: it.word(3)? != 0,
            multisampled: it.word(4)? != 0,
            storage: it.word(5)? == 2,
            format: it.enumerant(6, ImageFormat::from_u32)?,
        }),
        (Op::TypeSampledImage, Some(&Type::Image(image))) => Type::SampledImage(image),
        (Op::TypeVector | Op::TypeMatrix | Op::TypeImage | Op::TypeSampledImage, Some(other @ Type::Other(_))) => {
            other.clone()
        }
        (Op::TypeVector | Op::TypeMatrix | Op::TypeImage | Op::TypeSampledImage, _) => {
            return Err(it.invalid(format!("this type cannot be built from {}", it.id(0)?)));
        }
        (Op::TypeArray, _) => Type::Array { element: it.id(0)?, length: Some(it.id(1)?) },
        (Op::TypeRuntimeArray, _) => Type::Array { element: it.id(0)?, length: None },
        (Op::TypeStruct, _) => Type::Struct(it.operands.iter().copied().map(Id).collect()),
        (Op::TypePointer, _) => Type::Pointer { class: it.enumerant(0, StorageClass::from_u32)?, pointee: it.id(1)? },
        (Op::TypeSampler, _) => Type::Sampler,
        (Op::TypeAccelerationStructureKHR, _) => Type::AccelerationStructure,
        (Op::TypeRayQueryKHR, _) => Type::RayQuery,
        (Op::TypeHitObjectNV | Op::TypeHitObjectEXT, _) => Type::HitObject,
        (op, _) if op.is_type() => Type::Other(format!("a value of the type Op{op:?}")),
        _ => return Ok(None),
    }))
}
