//! The types that values are laid out as.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirv::{Decoration, StorageClass};
use spvray_job::Shader;
use spvray_module::{Form, Member, Packing, Scalar, Sequence, Shape, Type};

use crate::shapes::HostShapes;

/// One type for memory that several shaders declare, each perhaps in part. Where they disagree, the first counts.
pub fn merge<'s>(shapes: impl IntoIterator<Item = &'s Arc<Shape>>) -> Option<Arc<Shape>> {
    let mut shapes = shapes.into_iter();
    let mut merged = Shape::clone(shapes.next()?);
    for shape in shapes {
        if let (Form::Struct { members: known, .. }, Form::Struct { members, .. }) = (&mut merged.form, &shape.form) {
            let end =
                |it: &Member| if runtime_array(&it.shape).is_some() { u32::MAX } else { it.offset + it.shape.size };
            let apart = |a: &Member, b: &Member| a.name != b.name && (end(a) <= b.offset || end(b) <= a.offset);
            let new: Vec<_> = members.iter().filter(|new| known.iter().all(|old| apart(old, new))).cloned().collect();
            known.extend(new);
            merged.size = merged.size.max(shape.size);
        }
    }
    Some(Arc::new(merged))
}

/// The offset and stride of the runtime array that a type ends with.
pub fn runtime_array(shape: &Shape) -> Option<(usize, usize)> {
    match &shape.form {
        Form::Sequence { length: None, stride, .. } => Some((0, *stride as usize)),
        Form::Struct { members, .. } => members.iter().find_map(|member| {
            runtime_array(&member.shape).map(|(offset, stride)| (member.offset as usize + offset, stride))
        }),
        _ => None,
    }
}

/// A runtime array of scalars or vectors, with no padding.
pub fn packed(scalar: Scalar, components: u32) -> Arc<Shape> {
    let scalar = Shape::scalar(scalar, Packing::Explicit);
    let vector = Shape::sequence(Sequence::Vector, scalar.clone(), Some(components), scalar.size);
    array_of(vector.filter(|_| components > 1).unwrap_or(scalar))
}

pub fn array_of(element: Arc<Shape>) -> Arc<Shape> {
    Shape::sequence(Sequence::Array, element.clone(), None, element.size).expect("a runtime array has no size")
}

/// A struct or block of any shader, `Struct[]`, or a packed array such as `vec3[]`. The error lists those that there are.
pub fn find_type<'s>(
    name: &str,
    shaders: impl IntoIterator<Item = &'s Shader>,
) -> std::result::Result<Arc<Shape>, Vec<String>> {
    for shape in numbers().flat_map(|scalar| (1..=4).map(move |components| packed(scalar, components))) {
        if shape.to_string() == name {
            return Ok(shape);
        }
    }
    let all: Vec<_> = shaders.into_iter().flat_map(named_types).collect();
    let in_source = || all.iter().filter(|it| source_name(&it.name) == name).min_by_key(|it| !it.is_pointee);
    if let Some(found) = all.iter().find(|it| it.name == name).or_else(in_source) {
        return Ok(found.shape.clone());
    }
    let mut known =
        Vec::from_iter(all.iter().map(|it| source_name(&it.name)).filter(|it| !it.starts_with("_MatrixStorage")));
    known.sort();
    known.dedup();
    known.extend(["float[]", "int[]", "uint[]", "vec2[]", "vec3[]", "vec4[]"].map(String::from));
    Err(known)
}

struct NamedType {
    name: String,
    shape: Arc<Shape>,
    is_pointee: bool,
}

/// A shader's structs that have a layout, and then the arrays of them that its pointers can index.
fn named_types(shader: &Shader) -> Vec<NamedType> {
    let (module, mut shapes) = (&shader.module, HostShapes::new(shader));
    let pointers = module.globals().filter_map(|it| match module.ty(it.result)? {
        &Type::Pointer { class: StorageClass::PhysicalStorageBuffer, pointee } => Some((pointee, it.result)),
        _ => None,
    });
    let pointers: BTreeMap<_, _> = pointers.collect();
    let (mut declared, mut indexed) = (Vec::new(), Vec::new());
    for id in module.globals().map(|it| it.result) {
        let name = match module.ty(id) {
            Some(Type::Struct(_)) => module.name_of(id).map(String::from),
            Some(&Type::Array { element, length: None }) => module.name_of(element).map(|name| format!("{name}[]")),
            _ => None,
        };
        // A struct has a twin with no layout for each local variable of its type.
        let Some((name, shape)) = name.and_then(|name| Some((name, shapes.of(id, Packing::Explicit).ok()?))) else {
            continue;
        };
        if let Some(&pointer) = pointers.get(&id).filter(|_| runtime_array(&shape).is_none()) {
            let stride = module.decoration(pointer, Decoration::ArrayStride).unwrap_or(shape.size);
            let array = Shape::sequence(Sequence::Array, shape.clone(), None, stride);
            indexed.extend(array.map(|shape| NamedType { name: format!("{name}[]"), shape, is_pointee: true }));
        }
        declared.push(NamedType { name, shape, is_pointee: pointers.contains_key(&id) });
    }
    declared.into_iter().chain(indexed).collect()
}

/// Slang makes a struct anew for each layout that it is used in, and adds that to its name.
fn source_name(name: &str) -> String {
    let (stem, brackets) = name.split_at(name.find('[').unwrap_or(name.len()));
    let layouts = ["_natural", "_std140", "_std430", "_scalar", "_c"];
    format!("{}{brackets}", layouts.iter().find_map(|layout| stem.strip_suffix(layout)).unwrap_or(stem))
}

pub fn numbers() -> impl Iterator<Item = Scalar> {
    let sized = [Scalar::Int, Scalar::Uint].into_iter().flat_map(|scalar| [32, 8, 16, 64].map(scalar));
    [32, 16, 64].map(Scalar::Float).into_iter().chain(sized)
}
