//! Reads bytes that a shader laid out into any type that serde can make.

use std::cell::RefCell;
use std::ops::Range;

use serde::de::value::{Error as Misfit, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use spvray_module::{Form, Number, Scalar, Sequence, Shape};
use spvray_scenes::job_file::{Part, parts_of};
use spvray_scenes::suggest;

use crate::error::{Error, Result};

pub struct Memory<'a> {
    bytes: &'a [u8],
    size: usize,
    /// The offsets of what would describe a hit, had there been one.
    pub absent: Range<usize>,
    /// If it is kept, a 1 for each byte that has been read.
    pub touched: Option<RefCell<Vec<u8>>>,
}

impl<'a> Memory<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, ..Self::unread(bytes.len()) }
    }

    /// Memory in which places can be found, and nothing read.
    pub fn unread(size: usize) -> Self {
        Self { bytes: &[], size, absent: 0..0, touched: None }
    }

    fn number(&self, scalar: Scalar, offset: usize) -> std::result::Result<Number, Misfit> {
        if self.absent.contains(&offset) {
            return Err(Misfit::custom("nothing was hit"));
        }
        let number = self.bytes.get(offset..).and_then(|bytes| scalar.read(bytes));
        let number = number.ok_or_else(|| Misfit::custom(format!("it lies past the {} bytes", self.bytes.len())))?;
        self.touched.iter().for_each(|touched| touched.borrow_mut()[offset..][..scalar.size()].fill(1));
        Ok(number)
    }
}

/// A value of a known type, somewhere in memory.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub shape: &'a Shape,
    pub offset: usize,
    memory: &'a Memory<'a>,
}

impl<'a> View<'a> {
    pub fn new(shape: &'a Shape, memory: &'a Memory) -> Self {
        Self { shape, offset: 0, memory }
    }

    /// What a key leads to, past its first `skipped` parts. An empty key leads nowhere.
    pub fn find(self, key: &str, skipped: usize) -> std::result::Result<Self, String> {
        let parts = if key.is_empty() { Vec::new() } else { parts_of(key)? };
        parts.into_iter().skip(skipped).try_fold(self, Self::part)
    }

    /// Reads what [`Self::find`] finds.
    pub fn read<T: DeserializeOwned>(self, key: &str, skipped: usize) -> Result<T> {
        let view = self.find(key, skipped);
        let value =
            view.and_then(|view| T::deserialize(view).map_err(|cause| format!("{cause} (it is {:#})", view.shape)));
        value.map_err(|cause| Error::input(format!("cannot read `{key}`: {cause}")))
    }

    fn at(self, offset: usize, shape: &'a Shape) -> Self {
        Self { shape, offset: self.offset + offset, ..self }
    }

    fn part(self, part: Part) -> std::result::Result<Self, String> {
        let count = self.unwrapped().elements().len();
        let index = match (&self.shape.form, part) {
            (Form::Struct { members, .. }, Part::Name(name)) => {
                let unknown = || suggest::unknown("name", name, members.iter().map(|member| &member.name));
                let member = members.iter().find(|member| member.name == name).ok_or_else(unknown)?;
                return Ok(self.at(member.offset as usize, &member.shape));
            }
            (Form::Sequence { kind: Sequence::Vector, .. }, Part::Name(name)) => {
                ["x", "y", "z", "w"].iter().position(|letter| *letter == name)
            }
            (_, Part::Index(index)) => Some(index),
            (_, Part::Last) => count.checked_sub(1),
            _ => None,
        };
        let element = index.filter(|&index| index < count).map(|index| self.unwrapped().element(index));
        element.ok_or_else(|| format!("{} has no such part; it has {count} elements", self.shape))
    }

    /// A struct of one member may stand for that member, as it does in a job file.
    fn unwrapped(self) -> Self {
        match &self.shape.form {
            Form::Struct { members, .. } if members.len() == 1 => {
                self.at(members[0].offset as usize, &members[0].shape).unwrapped()
            }
            _ => self,
        }
    }

    /// The elements, columns or components; or the members, in order.
    fn elements(self) -> impl ExactSizeIterator<Item = Self> {
        let count = match &self.shape.form {
            Form::Struct { members, .. } => members.len(),
            &Form::Sequence { length: Some(length), .. } => length as usize,
            Form::Sequence { element, stride, .. } => {
                let last = self.memory.size.checked_sub(self.offset + element.size as usize);
                last.and_then(|last| last.checked_div(*stride as usize)).map_or(0, |last| last + 1)
            }
            _ => 0,
        };
        (0..count).map(move |index| self.element(index))
    }

    fn element(self, index: usize) -> Self {
        match &self.shape.form {
            Form::Struct { members, .. } => self.at(members[index].offset as usize, &members[index].shape),
            Form::Sequence { element, stride, .. } => self.at(index * *stride as usize, element),
            _ => self,
        }
    }
}

impl<'de> IntoDeserializer<'de, Misfit> for View<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

type Visited<'de, V> = std::result::Result<<V as Visitor<'de>>::Value, Misfit>;

macro_rules! forward_unwrapped {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
            self.unwrapped().deserialize_any(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for View<'_> {
    type Error = Misfit;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        let scalar = match &self.shape.form {
            Form::Scalar(scalar) => *scalar,
            Form::Pointer(_) => Scalar::Uint(64),
            Form::Sequence { .. } => return self.deserialize_seq(visitor),
            Form::Struct { members, .. } => {
                let names = members.iter().map(|member| member.name.as_str());
                return MapDeserializer::new(names.zip(self.elements())).deserialize_any(visitor);
            }
            Form::Handle(_) => return Err(Misfit::custom("it holds no numbers")),
        };
        match (scalar, self.memory.number(scalar, self.offset)?) {
            (Scalar::Bool, number) => visitor.visit_bool(number != Number::Int(0)),
            (Scalar::Int(_), Number::Int(whole)) => visitor.visit_i64(whole as i64),
            (_, Number::Int(whole)) => visitor.visit_u64(whole as u64),
            (_, Number::Float(real)) => visitor.visit_f64(real),
        }
    }

    /// A `bool` in a buffer is a `uint` in SPIR-V.
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        let view = self.unwrapped();
        match view.shape.form {
            Form::Scalar(Scalar::Uint(32)) => {
                visitor.visit_bool(view.memory.number(Scalar::Bool, view.offset)? != Number::Int(0))
            }
            _ => view.deserialize_any(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        let view = self.unwrapped();
        match view.shape.form {
            Form::Sequence { .. } | Form::Struct { .. } => {
                SeqDeserializer::new(view.elements()).deserialize_any(visitor)
            }
            _ => view.deserialize_any(visitor),
        }
    }

    /// Matrix libraries ask for all of a matrix's scalars in a row.
    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Visited<'de, V> {
        let view = self.unwrapped();
        match view.shape.form {
            Form::Sequence { kind: Sequence::Matrix, .. } if view.shape.leaf_count() == length as u64 => {
                SeqDeserializer::new(view.elements().flat_map(View::elements)).deserialize_any(visitor)
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, length: usize, visitor: V) -> Visited<'de, V> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Visited<'de, V> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        if self.memory.absent.contains(&self.offset) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    /// What is not asked for is not read, so it may be undefined.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Visited<'de, V> {
        visitor.visit_unit()
    }

    forward_unwrapped! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 deserialize_f32
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 deserialize_f64
    }

    serde::forward_to_deserialize_any! { char str string bytes byte_buf unit unit_struct map struct enum identifier }
}
