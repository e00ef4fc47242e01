//! What the pointers in blocks point to, so that each can be given a buffer of its type.

use std::collections::HashMap;
use std::sync::Arc;

use spvray_format::types::{array_of, find_type, runtime_array};
use spvray_job::Shader;
use spvray_module::{Form, Id, Packing, Shape, Type};

use super::Names;
use super::shaders::Entry;
use crate::value::HostShapes;

/// The most pointers that are given buffers. Any others point at zeros.
const MAX_POINTEES: usize = 200;

pub struct Pointee {
    pub buffer: String,
    /// The member that points to it.
    pub member: String,
    /// As a job file spells it.
    pub type_name: String,
    pub shape: Arc<Shape>,
}

#[derive(Default)]
pub struct Pointees {
    pub all: Vec<Pointee>,
    /// Places in `all`, by the names of a struct and of its member.
    places: HashMap<(String, String), usize>,
}

impl Pointees {
    pub fn find(entries: &[Entry], names: &mut Names) -> Self {
        let mut found = Self::default();
        for entry in entries {
            for shape in entry.declared.iter().filter(|it| it.variable.used).filter_map(|it| it.shape.as_ref()) {
                found.visit(shape, &entry.shader, names, &mut Vec::new());
            }
        }
        found
    }

    pub fn of(&self, owner: &str, member: &str) -> Option<&Pointee> {
        self.places.get(&(owner.into(), member.into())).map(|&place| &self.all[place])
    }

    /// `path` has the pointer types that led here. One that leads back is left, so that a linked list ends.
    fn visit(&mut self, shape: &Shape, shader: &Shader, names: &mut Names, path: &mut Vec<Id>) {
        let (owner, members) = match &shape.form {
            Form::Struct { name, members } => (name, members),
            Form::Sequence { element, .. } => return self.visit(element, shader, names, path),
            _ => return,
        };
        for member in members {
            let Form::Pointer(pointer) = member.shape.form else {
                self.visit(&member.shape, shader, names, path);
                continue;
            };
            let is_new = !path.contains(&pointer) && self.of(owner, &member.name).is_none();
            if let Some((type_name, shape)) =
                (is_new && self.all.len() < MAX_POINTEES).then(|| target(shader, pointer)).flatten()
            {
                self.places.insert((owner.clone(), member.name.clone()), self.all.len());
                let buffer = names.claim(&member.name);
                self.all.push(Pointee { buffer, member: member.name.clone(), type_name, shape: shape.clone() });
                path.push(pointer);
                self.visit(&shape, shader, names, path);
                path.pop();
            }
        }
    }
}

/// An array of what a pointer points to, as a shader may index it, unless that ends in an array itself.
fn target(shader: &Shader, pointer: Id) -> Option<(String, Arc<Shape>)> {
    let &Type::Pointer { pointee, .. } = shader.module.ty(pointer)? else { return None };
    let shape = HostShapes::new(shader).of(pointee, Packing::Explicit).ok()?;
    let name = if runtime_array(&shape).is_some() { shape.to_string() } else { array_of(shape).to_string() };
    find_type(&name, [shader]).ok().map(|shape| (name, shape))
}
