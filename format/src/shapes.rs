//! Types as the shader's author sees them.

use std::sync::Arc;

use spirv::{Decoration, Op, SourceLanguage};
use spvray_job::Shader;
use spvray_module::{Form, Id, Module, Packing, Result, Sequence, Shape, Shapes};

/// A shader's types as its source language sees them.
pub struct HostShapes<'s> {
    shapes: Shapes<'s>,
    transposed: bool,
}

impl<'s> HostShapes<'s> {
    pub fn new(shader: &'s Shader) -> Self {
        let mut shapes = Shapes::new(&shader.module);
        for (id, number) in spec_ids(&shader.module) {
            if let Some(&bits) = shader.specialization.get(&number) {
                shapes.specialize(id, bits as u32);
            }
        }
        Self { shapes, transposed: has_rows_for_columns(&shader.module) }
    }

    /// With matrices as SPIR-V has them.
    pub fn in_spirv(&mut self, ty: Id, packing: Packing) -> Result<Arc<Shape>> {
        self.shapes.of(ty, packing)
    }

    pub fn of(&mut self, ty: Id, packing: Packing) -> Result<Arc<Shape>> {
        let shape = self.shapes.of(ty, packing)?;
        Ok(if self.transposed { transpose(&shape) } else { shape })
    }
}

/// Compilers of HLSL and Slang turn each row of a matrix into a SPIR-V column, and swap the operands of `mul`.
fn has_rows_for_columns(module: &Module) -> bool {
    /// Tool ids from Khronos's `spir-v.xml`: DXC and Slang.
    const GENERATORS: [u32; 2] = [14, 40];
    let languages = [SourceLanguage::HLSL as u32, SourceLanguage::Slang as u32];
    GENERATORS.contains(&(module.words()[2] >> 16))
        || module
            .globals()
            .any(|it| it.op == Op::Source && it.operands.first().is_some_and(|it| languages.contains(it)))
}

fn transpose(shape: &Shape) -> Arc<Shape> {
    let mut shape = shape.clone();
    match &mut shape.form {
        Form::Struct { members, .. } => members.iter_mut().for_each(|member| member.shape = transpose(&member.shape)),
        Form::Sequence { kind: Sequence::Array, element, .. } => *element = transpose(element),
        Form::Sequence { kind: Sequence::Matrix, element: column, length: columns, stride: across } => {
            if let Form::Sequence { element, length: rows, stride: down, .. } = column.form.clone() {
                *column = Shape::sequence(Sequence::Vector, element, *columns, *across).expect("a part of the matrix");
                (*columns, *across) = (rows, down);
            }
        }
        _ => {}
    }
    Arc::new(shape)
}

/// Where SPIR-V gives a matrix no layout, Slang wraps an array of its rows or columns in a struct. This is that matrix.
pub fn wrapped_matrix(shape: &Shape) -> Option<Arc<Shape>> {
    let Form::Struct { name, members } = &shape.form else { return None };
    let ([data], true) = (&members[..], name.starts_with("_MatrixStorage_")) else { return None };
    let Form::Sequence { element, length, stride, .. } = &data.shape.form else { return None };
    let of_columns =
        Shape::sequence(Sequence::Matrix, element.clone(), *length, *stride).filter(|_| data.offset == 0)?;
    Some(if name.contains("_ColMajor") { of_columns } else { transpose(&of_columns) })
}

/// Each specialization constant, with its `SpecId`.
pub fn spec_ids(module: &Module) -> impl Iterator<Item = (Id, u32)> {
    module.globals().filter_map(|it| Some((it.result, module.decoration(it.result, Decoration::SpecId)?)))
}
