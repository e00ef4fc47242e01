//! Types with their layouts: where each scalar of a value lies.
//!
//! Vectors, matrices and arrays are all sequences with a stride. A row-major matrix needs no case of its own: it is a
//! sequence of columns one scalar apart, whose components are a matrix stride apart.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use spirv::Decoration;

use crate::{Error, Id, Instruction, Module, Result, Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// As the module's `Offset`, `ArrayStride` and `MatrixStride` decorations say.
    Explicit,
    /// Every scalar in order, in one 32-bit word, or two if it has 64 bits. Values, locals and payloads are so.
    Words,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// Bytes up to the end of the last scalar, with a runtime array counted as empty.
    pub size: u32,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Scalar(Scalar),
    Sequence {
        kind: Sequence,
        element: Arc<Shape>,
        length: Option<u32>,
        stride: u32,
    },
    Struct {
        name: String,
        members: Vec<Member>,
    },
    /// A pointer of the given type, in 64 bits.
    Pointer(Id),
    /// An image, sampler, acceleration structure or ray query: one word, or two for a sampled image.
    Handle(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    Vector,
    /// The elements are columns.
    Matrix,
    Array,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// The name in the source, or the member's number where the module has no names.
    pub name: String,
    pub offset: u32,
    pub shape: Arc<Shape>,
}

impl Shape {
    pub fn scalar(scalar: Scalar, packing: Packing) -> Arc<Self> {
        let least = if packing == Packing::Words { 4 } else { 1 };
        Arc::new(Self { size: (scalar.bits() / 8).max(least), form: Form::Scalar(scalar) })
    }

    /// `None` if it would not fit in 4 GiB.
    pub fn sequence(kind: Sequence, element: Arc<Self>, length: Option<u32>, stride: u32) -> Option<Arc<Self>> {
        let size = match length {
            None | Some(0) => 0,
            Some(length) => (length - 1).checked_mul(stride)?.checked_add(element.size)?,
        };
        Some(Arc::new(Self { size, form: Form::Sequence { kind, element, length, stride } }))
    }

    /// The offset and shape of a member, element, column or component.
    pub fn part(&self, index: u32) -> Option<(u32, &Arc<Self>)> {
        match &self.form {
            Form::Struct { members, .. } => members.get(index as usize).map(|member| (member.offset, &member.shape)),
            Form::Sequence { element, length, stride, .. } if length.is_none_or(|length| index < length) => {
                Some((index.checked_mul(*stride)?, element))
            }
            _ => None,
        }
    }

    /// How many scalars, pointers and handles a value holds, at most `u64::MAX`.
    pub fn leaf_count(&self) -> u64 {
        match &self.form {
            Form::Struct { members, .. } => members.iter().map(|m| m.shape.leaf_count()).fold(0, u64::saturating_add),
            Form::Sequence { element, length, .. } => element.leaf_count().saturating_mul(length.unwrap_or(0).into()),
            _ => 1,
        }
    }

    /// The scalars, pointers and handles with their offsets, in the order of declaration.
    pub fn leaves(&self) -> Vec<(u32, &Self)> {
        let mut leaves = Vec::new();
        self.collect_leaves(0, &mut leaves);
        leaves
    }

    fn collect_leaves<'s>(&'s self, offset: u32, leaves: &mut Vec<(u32, &'s Self)>) {
        match &self.form {
            Form::Struct { members, .. } => {
                members.iter().for_each(|member| member.shape.collect_leaves(offset + member.offset, leaves));
            }
            Form::Sequence { element, .. } if element.size == 0 => {}
            Form::Sequence { element, length, stride, .. } => {
                (0..length.unwrap_or(0)).for_each(|index| element.collect_leaves(offset + index * stride, leaves));
            }
            _ => leaves.push((offset, self)),
        }
    }

    /// The path to the part of `size` bytes that starts at `offset`, such as `.lights[2]`.
    pub fn part_at(&self, offset: u32, size: u32) -> Option<String> {
        let (mut path, ..) = self.leaf_at(offset)?;
        let (last, ..) = self.leaf_at(offset.checked_add(size.checked_sub(1)?)?)?;
        while !last.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '['])) {
            path.truncate(path.rfind(['.', '['])?);
        }
        Some(path).filter(|path| !path.is_empty())
    }

    /// The path to the leaf that covers `offset`, such as `.lights[2].colour.x`, with that leaf and its own offset.
    pub fn leaf_at(&self, offset: u32) -> Option<(String, u32, &Self)> {
        let (step, start, part) = match &self.form {
            Form::Struct { members, .. } => {
                let member = members.iter().filter(|member| member.offset <= offset).max_by_key(|m| m.offset)?;
                (format!(".{}", member.name), member.offset, &member.shape)
            }
            Form::Sequence { kind, element, stride, .. } => {
                // The columns of a row-major matrix interleave, so each of them is tried.
                let covers = |&index: &u32| {
                    self.part(index).is_some_and(|(at, _)| at <= offset && element.leaf_at(offset - at).is_some())
                };
                let index =
                    if *kind == Sequence::Matrix { (0..4).find(covers)? } else { offset.checked_div(*stride)? };
                let (start, _) = self.part(index)?;
                match kind {
                    Sequence::Vector => (format!(".{}", ["x", "y", "z", "w"].get(index as usize)?), start, element),
                    _ => (format!("[{index}]"), start, element),
                }
            }
            _ => return (offset < self.size).then(|| (String::new(), 0, self)),
        };
        let (path, inner, leaf) = part.leaf_at(offset - start)?;
        Some((step + &path, start + inner, leaf))
    }
}

/// The type's name in GLSL. The alternate form, `{:#}`, spells out a struct's members.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = |component: &Shape| match component.form {
            Form::Scalar(Scalar::Bool) => "b".into(),
            Form::Scalar(Scalar::Int(32)) => "i".into(),
            Form::Scalar(Scalar::Uint(32)) => "u".into(),
            Form::Scalar(Scalar::Float(64)) => "d".into(),
            Form::Scalar(Scalar::Int(bits)) => format!("i{bits}"),
            Form::Scalar(Scalar::Uint(bits)) => format!("u{bits}"),
            Form::Scalar(Scalar::Float(16)) => "f16".into(),
            _ => String::new(),
        };
        match &self.form {
            Form::Scalar(scalar) => write!(f, "{scalar}"),
            Form::Sequence { element, length: None, .. } => write!(f, "{element}[]"),
            Form::Sequence { kind, element, length: Some(length), .. } => match (kind, &element.form) {
                (Sequence::Vector, _) => write!(f, "{}vec{length}", prefix(element)),
                (Sequence::Matrix, Form::Sequence { element, length: Some(rows), .. }) if rows == length => {
                    write!(f, "{}mat{length}", prefix(element))
                }
                (Sequence::Matrix, Form::Sequence { element, length: Some(rows), .. }) => {
                    write!(f, "{}mat{length}x{rows}", prefix(element))
                }
                _ => write!(f, "{element}[{length}]"),
            },
            Form::Struct { name, members } if f.alternate() => {
                write!(f, "{name} {{ ")?;
                members.iter().try_for_each(|member| write!(f, "{} {}; ", member.shape, member.name))?;
                f.write_str("}")
            }
            Form::Struct { name, .. } => f.write_str(name),
            Form::Pointer(_) => f.write_str("pointer"),
            Form::Handle(Type::Image(image)) if image.storage => f.write_str("image"),
            Form::Handle(Type::Image(_)) => f.write_str("texture"),
            Form::Handle(Type::SampledImage(_)) => f.write_str("combined sampler"),
            Form::Handle(Type::AccelerationStructure) => f.write_str("accelerationStructureEXT"),
            Form::Handle(Type::RayQuery) => f.write_str("rayQueryEXT"),
            Form::Handle(_) => f.write_str("sampler"),
        }
    }
}

/// How the matrices in a struct member are laid out.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct MatrixLayout {
    stride: Option<u32>,
    row_major: bool,
}

/// Lays out the types of one module.
pub struct Shapes<'m> {
    module: &'m Module,
    constants: HashMap<Id, u32>,
    known: HashMap<(Id, Packing, MatrixLayout), Arc<Shape>>,
}

impl<'m> Shapes<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self { module, constants: HashMap::new(), known: HashMap::new() }
    }

    /// Gives a specialization constant its value, for the arrays whose length it is. Without this an array takes the
    /// constant's default, or is laid out as a runtime array if the length is computed.
    pub fn specialize(&mut self, constant: Id, value: u32) {
        self.constants.insert(constant, value);
    }

    pub fn of(&mut self, ty: Id, packing: Packing) -> Result<Arc<Shape>> {
        self.shape(ty, packing, MatrixLayout::default())
    }

    fn shape(&mut self, id: Id, packing: Packing, matrices: MatrixLayout) -> Result<Arc<Shape>> {
        if let Some(shape) = self.known.get(&(id, packing, matrices)) {
            return Ok(shape.clone());
        }
        let module = self.module;
        let (Some(ty), Some(it)) = (module.ty(id), module.definition(id)) else {
            return Err(Error::Malformed { module: module.name().into(), cause: format!("{id} is not a type") });
        };
        let leaf = |size, form| Some(Arc::new(Shape { size, form }));
        let shape = match *ty {
            Type::Void => leaf(0, Form::Struct { name: "void".into(), members: Vec::new() }),
            Type::Scalar(scalar) => Some(Shape::scalar(scalar, packing)),
            Type::Vector { component, count } => {
                let component = Shape::scalar(component, packing);
                Shape::sequence(Sequence::Vector, component.clone(), Some(count), component.size)
            }
            Type::Matrix { component, columns, rows } => {
                let component = Shape::scalar(component, packing);
                let stride = decorated(it, packing, matrices.stride, "MatrixStride")?.unwrap_or(rows * component.size);
                let (down, across) =
                    if matrices.row_major { (stride, component.size) } else { (component.size, stride) };
                Shape::sequence(Sequence::Vector, component, Some(rows), down)
                    .and_then(|column| Shape::sequence(Sequence::Matrix, column, Some(columns), across))
            }
            Type::Array { element, length } => {
                let element = self.shape(element, packing, matrices)?;
                let stride = decorated(it, packing, module.decoration(id, Decoration::ArrayStride), "ArrayStride")?;
                let length =
                    length.and_then(|id| self.constants.get(&id).copied().or(module.constant(id).map(|n| n as u32)));
                Shape::sequence(Sequence::Array, element.clone(), length, stride.unwrap_or(element.size))
            }
            Type::Struct(ref members) => self.structure(it, members, packing)?,
            Type::Pointer { .. } => leaf(8, Form::Pointer(id)),
            Type::SampledImage(_) => leaf(8, Form::Handle(ty.clone())),
            Type::HitObject if packing == Packing::Words => Some(hit_object()),
            Type::HitObject => return Err(it.invalid("a buffer cannot hold a hit object")),
            Type::Other(ref feature) => return Err(it.unsupported(feature)),
            _ => leaf(4, Form::Handle(ty.clone())),
        };
        let shape = shape.ok_or_else(|| it.unsupported("a type of 4 GiB or more"))?;
        self.known.insert((id, packing, matrices), shape.clone());
        Ok(shape)
    }

    fn structure(&mut self, it: Instruction, types: &[Id], packing: Packing) -> Result<Option<Arc<Shape>>> {
        let (module, mut size, mut members) = (self.module, 0u32, Vec::new());
        for (&ty, index) in types.iter().zip(0..) {
            let decoration = |kind| module.member_decoration(it.result, index, kind);
            let matrices = match packing {
                Packing::Words => MatrixLayout::default(),
                Packing::Explicit => MatrixLayout {
                    stride: decoration(Decoration::MatrixStride),
                    row_major: decoration(Decoration::RowMajor).is_some(),
                },
            };
            let shape = self.shape(ty, packing, matrices)?;
            let offset = decorated(it, packing, decoration(Decoration::Offset), "Offset")?.unwrap_or(size);
            let Some(end) = offset.checked_add(shape.size) else { return Ok(None) };
            size = size.max(end);
            let name = module.member_name(it.result, index).map_or_else(|| index.to_string(), String::from);
            members.push(Member { name, offset, shape });
        }
        let name = module.name_of(it.result).unwrap_or("struct").into();
        Ok(Some(Arc::new(Shape { size, form: Form::Struct { name, members } })))
    }
}

/// A layout decoration, which explicit packing requires and word packing ignores.
fn decorated(ty: Instruction, packing: Packing, value: Option<u32>, name: &str) -> Result<Option<u32>> {
    match (packing, value) {
        (Packing::Words, _) => Ok(None),
        (Packing::Explicit, None) => {
            Err(ty.invalid(format!("this type is in a buffer, but lacks the decoration {name}")))
        }
        (Packing::Explicit, value) => Ok(value),
    }
}

/// The most words of attributes in a hit object: the 32 bytes that devices allow, even as scalars of 16 bits.
pub const HIT_OBJECT_ATTRIBUTES: usize = 16;

/// A hit object is opaque to shaders. To spvray it is this struct, so it moves and shows as any value does.
fn hit_object() -> Arc<Shape> {
    let [word, float] = [Scalar::Uint(32), Scalar::Float(32)].map(|scalar| Shape::scalar(scalar, Packing::Words));
    let several = |kind, element: &Arc<Shape>, count| {
        Shape::sequence(kind, element.clone(), Some(count), 4).expect("it is small")
    };
    let (vector, attributes) =
        (several(Sequence::Vector, &float, 3), several(Sequence::Array, &word, HIT_OBJECT_ATTRIBUTES as u32));
    #[rustfmt::skip]
    let parts = [
        ("scene", &word), ("flags", &word), ("cull_mask", &word),
        ("origin", &vector), ("t_min", &float), ("direction", &vector), ("t_max", &float), ("time", &float),
        ("instance", &word), ("geometry", &word), ("primitive", &word), ("hit_kind", &word), ("record", &word),
        ("reporter", &word), ("attribute_count", &word), ("state", &word), ("attributes", &attributes),
    ];
    let (mut members, mut size) = (Vec::new(), 0);
    for (name, shape) in parts {
        members.push(Member { name: name.into(), offset: size, shape: shape.clone() });
        size += shape.size;
    }
    Arc::new(Shape { size, form: Form::Struct { name: "hitObjectEXT".into(), members } })
}
