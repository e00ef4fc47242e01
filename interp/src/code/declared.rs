//! Compares the types that two shaders give to what passes between them.

use std::fmt;
use std::sync::Arc;

use spvray_module::{Form, Scalar, Shape};

/// A payload, a callable's data or hit attributes, as one shader declares them.
#[derive(Debug)]
pub struct Declared {
    variable: Arc<(String, Arc<Shape>)>,
    /// The index of the `OpVariable`.
    pub instruction: u32,
    pub used: bool,
    /// The scalars in order. A pointer counts as the 64 bits that it is.
    scalars: Vec<Scalar>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    Same,
    /// Another type by the letter, with the same scalars in the same order.
    Loose,
    Different,
}

impl Declared {
    pub fn new(variable: Arc<(String, Arc<Shape>)>, instruction: u32, used: bool) -> Self {
        let scalar =
            |(_, leaf): (u32, &Shape)| if let Form::Scalar(scalar) = leaf.form { scalar } else { Scalar::Uint(64) };
        let scalars = variable.1.leaves().into_iter().map(scalar).collect();
        Self { variable, instruction, used, scalars }
    }

    pub fn words(&self) -> usize {
        self.variable.1.size as usize / 4
    }

    pub fn agreement(&self, other: &Self) -> Agreement {
        if self.scalars != other.scalars {
            Agreement::Different
        } else if same_structure(&self.variable.1, &other.variable.1) {
            Agreement::Same
        } else {
            Agreement::Loose
        }
    }

    /// A triangle's attributes are two floats. GLSL and HLSL allow them as a vector, an array or a struct.
    pub fn agreement_with_triangle(&self) -> Agreement {
        match self.scalars.len() {
            _ if self.scalars.iter().take(2).any(|&scalar| scalar != Scalar::Float(32)) => Agreement::Different,
            2 => Agreement::Same,
            _ => Agreement::Loose,
        }
    }
}

/// Compares how two shapes with the same scalars group them. Names do not count.
fn same_structure(a: &Shape, b: &Shape) -> bool {
    match (&a.form, &b.form) {
        (Form::Struct { members: a, .. }, Form::Struct { members: b, .. }) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_structure(&a.shape, &b.shape))
        }
        (
            Form::Sequence { kind, element, length, .. },
            Form::Sequence { kind: other_kind, element: other, length: other_length, .. },
        ) => (kind, length) == (other_kind, other_length) && same_structure(element, other),
        (Form::Pointer(_), Form::Pointer(_)) => true,
        (a, b) => a == b,
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{:#}`", self.variable.1)
    }
}
