//! Values laid out by a shader's own types, and read back.
//!
//! A [`Value`] is a tree with no layout. [`visit`] pairs each of its scalars with a place in a
//! [`Shape`](spvray_module::Shape), [`Layout`] turns those pairs into bytes, and [`read`] goes the other way. Nothing
//! here knows of job files.

mod layout;
#[cfg(test)]
mod tests;
mod visit;

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

pub use layout::{FrameCounter, Layout, read};
pub use spvray_format::shapes::{HostShapes, spec_ids};
use spvray_module::Number;
pub use visit::{Leaf, encode, visit};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(Number),
    /// A device address. It fits a pointer, a 64-bit integer or a `uvec2`.
    Address(u64),
    /// The frame counter of a repeated dispatch.
    Frame,
    /// Elements, components or columns. Where those are scalars, nested lists are spliced in, as GLSL's constructors do.
    List(Vec<Value>),
    Generated(Generated),
    /// Members by name, components by letter or elements by index. Those left out are not visited.
    Members(Vec<(String, Value)>),
    /// Values on offer by name. A struct takes one for each of its members, and ignores the rest.
    Fields(Vec<(&'static str, Value)>),
}

/// A list whose items are made on demand, so that a large mesh never becomes a tree.
#[derive(Clone)]
pub struct Generated {
    pub len: usize,
    pub item: Rc<dyn Fn(usize) -> Value>,
    /// Whether the items' scalars run on from one element into the next.
    pub flat: bool,
}

impl Value {
    pub fn generated(len: usize, item: impl Fn(usize) -> Self + 'static) -> Self {
        Self::Generated(Generated { len, item: Rc::new(item), flat: false })
    }

    /// The items of a list of either kind.
    pub fn items(&self) -> Option<impl ExactSizeIterator<Item = Cow<'_, Self>>> {
        let len = match self {
            Self::List(items) => items.len(),
            Self::Generated(list) => list.len,
            _ => return None,
        };
        Some((0..len).map(move |index| match self {
            Self::List(items) => Cow::Borrowed(&items[index]),
            Self::Generated(list) => Cow::Owned((list.item)(index)),
            _ => unreachable!("only lists have a length"),
        }))
    }
}

impl From<f64> for Value {
    fn from(real: f64) -> Self {
        Self::Number(Number::Float(real))
    }
}

impl From<f32> for Value {
    fn from(real: f32) -> Self {
        f64::from(real).into()
    }
}

impl From<i32> for Value {
    fn from(whole: i32) -> Self {
        Self::Number(Number::Int(whole.into()))
    }
}

impl From<u32> for Value {
    fn from(whole: u32) -> Self {
        Self::Number(Number::Int(whole.into()))
    }
}

impl From<usize> for Value {
    fn from(whole: usize) -> Self {
        Self::Number(Number::Int(whole as i128))
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "[{} items]", self.len)
    }
}

impl PartialEq for Generated {
    fn eq(&self, other: &Self) -> bool {
        self.len == other.len && (0..self.len).all(|index| (self.item)(index) == (other.item)(index))
    }
}

/// One step down into a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Name(String),
    Index(usize),
}

/// Why a value does not fit a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misfit {
    /// The way from the root of the value to the part at fault.
    pub path: Vec<Key>,
    pub cause: String,
}

impl Misfit {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { path: Vec::new(), cause: cause.into() }
    }

    fn under(mut self, key: Key) -> Self {
        self.path.insert(0, key);
        self
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (depth, key) in self.path.iter().enumerate() {
            match key {
                Key::Name(name) => write!(f, "{}{name}", if depth == 0 { "" } else { "." })?,
                Key::Index(index) => write!(f, "[{index}]")?,
            }
        }
        write!(f, "{}{}", if self.path.is_empty() { "" } else { ": " }, self.cause)
    }
}

impl std::error::Error for Misfit {}
