//! What a pointer is during translation.

use std::sync::Arc;

use spirv::{BuiltIn, StorageClass};
use spvray_module::{Id, Shape};

use crate::code::ir::{Builder, Space, Value, Vars};

#[derive(Clone)]
pub struct Pointer {
    /// What it points to, laid out as its place is.
    pub shape: Arc<Shape>,
    pub class: StorageClass,
    pub place: Place,
    /// The name and shape of the variable that it points into, and its id, where those are known.
    pub variable: Option<Arc<(String, Arc<Shape>)>>,
    pub id: Id,
    /// For a device address, the one that its chains of indices started from.
    pub root: Option<[Value; 2]>,
}

#[derive(Clone, Copy)]
pub enum Place {
    /// Word `offset + index` of `vars`. A built-in's whole variable is filled before each load.
    Local {
        vars: Vars,
        offset: u32,
        index: Option<Value>,
        built_in: Option<(BuiltIn, Vars)>,
    },
    Memory {
        space: Space,
        at: [Value; 2],
    },
    /// An array of descriptors. The pointer's shape is that of one element.
    Descriptors {
        first: u32,
        length: Option<u32>,
    },
    /// One image, sampler or acceleration structure.
    Handle(Value),
}

impl Place {
    pub fn local(vars: Vars, built_in: Option<BuiltIn>) -> Self {
        Self::Local { vars, offset: 0, index: None, built_in: built_in.map(|built_in| (built_in, vars)) }
    }

    pub fn of_descriptor(b: &Builder, class: StorageClass, descriptor: Value) -> Self {
        match class {
            StorageClass::UniformConstant => Self::Handle(descriptor),
            _ => Self::Memory { space: Space::Descriptor, at: [descriptor, b.constant(0)] },
        }
    }
}
