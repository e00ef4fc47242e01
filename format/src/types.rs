//! The types that values are laid out as.

use std::sync::Arc;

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
    let mut known = Vec::new();
    for shape in numbers().flat_map(|scalar| (1..=4).map(move |components| packed(scalar, components))) {
        if shape.to_string() == name {
            return Ok(shape);
        }
    }
    for shader in shaders {
        let (module, mut shapes) = (&shader.module, HostShapes::new(shader));
        for id in module.globals().map(|it| it.result) {
            let spelled = match module.ty(id) {
                Some(Type::Struct(_)) => module.name_of(id).map(String::from),
                Some(&Type::Array { element, length: None }) => module.name_of(element).map(|name| format!("{name}[]")),
                _ => None,
            };
            // A struct has a twin with no layout for each local variable of its type.
            match spelled.and_then(|spelled| Some((spelled, shapes.of(id, Packing::Explicit).ok()?))) {
                Some((spelled, shape)) if spelled == name => return Ok(shape),
                other => known.extend(other.map(|(spelled, _)| spelled)),
            }
        }
    }
    known.sort();
    known.dedup();
    known.extend(["float[]", "int[]", "uint[]", "vec2[]", "vec3[]", "vec4[]"].map(String::from));
    Err(known)
}

pub fn numbers() -> impl Iterator<Item = Scalar> {
    let sized = [Scalar::Int, Scalar::Uint].into_iter().flat_map(|scalar| [32, 8, 16, 64].map(scalar));
    [32, 16, 64].map(Scalar::Float).into_iter().chain(sized)
}
