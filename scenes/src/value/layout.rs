//! Values to bytes, and back.

use spvray_job::Data;
use spvray_module::{Form, Number, Scalar, Shape};

use super::visit::encode;
use super::{Leaf, Misfit, Value, visit};

/// A value as bytes. What the value leaves out is zero, and so are the frame counters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub data: Data,
    pub counters: Vec<FrameCounter>,
}

/// A place that holds the frame counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameCounter {
    pub offset: usize,
    pub scalar: Scalar,
}

impl From<Data> for Layout {
    fn from(data: Data) -> Self {
        Self { data, counters: Vec::new() }
    }
}

impl Layout {
    /// Lays `value` out as `shape`, or refuses before allocating more than `limit` bytes.
    pub fn new(shape: &Shape, value: &Value, limit: usize) -> Result<Self, Misfit> {
        let mut layout = Self::default();
        let size = visit(shape, value, |offset, leaf| {
            let (scalar, bits) = match leaf {
                Leaf::Number { scalar, bits } => (scalar, bits),
                Leaf::Address(address) => {
                    layout.data.addresses.extend((address != 0).then_some(offset));
                    (Scalar::Uint(64), address)
                }
                Leaf::Frame(scalar) => {
                    layout.counters.push(FrameCounter { offset, scalar });
                    (scalar, 0)
                }
            };
            layout.grow(offset + scalar.size(), limit)?;
            layout.data.bytes[offset..][..scalar.size()].copy_from_slice(&bits.to_le_bytes()[..scalar.size()]);
            Ok(())
        })?;
        layout.grow(size, limit)?;
        layout.data.addresses.sort_unstable();
        Ok(layout)
    }

    fn grow(&mut self, size: usize, limit: usize) -> Result<(), Misfit> {
        if size > limit {
            return Err(Misfit::new(format!("this takes more than the {limit} bytes that there is room for")));
        }
        self.data.bytes.resize(size.max(self.data.bytes.len()), 0);
        Ok(())
    }

    /// The data with `frame` in its counters.
    pub fn at_frame(&self, frame: u32) -> Result<Data, Misfit> {
        let mut data = self.data.clone();
        for counter in &self.counters {
            data.bytes[counter.offset..][..counter.scalar.size()].copy_from_slice(&counter.bytes(frame)?);
        }
        Ok(data)
    }
}

impl FrameCounter {
    pub fn bytes(self, frame: u32) -> Result<Vec<u8>, Misfit> {
        let bits = encode(self.scalar, Number::Int(frame.into()))?;
        Ok(bits.to_le_bytes()[..self.scalar.size()].to_vec())
    }
}

/// The value that `bytes` hold, with as many elements in a runtime array as fit. `None` if they are too short.
pub fn read(shape: &Shape, bytes: &[u8]) -> Option<Value> {
    let part = |offset: usize, shape: &Shape| read(shape, bytes.get(offset..)?);
    match &shape.form {
        Form::Scalar(scalar) => scalar.read(bytes).map(Value::Number),
        Form::Pointer(_) => bytes.first_chunk().map(|&address| Value::Address(u64::from_le_bytes(address))),
        Form::Sequence { element, length, stride, .. } => {
            let stride = *stride as usize;
            let fitting = || bytes.len().checked_sub(element.size as usize)?.checked_div(stride).map(|last| last + 1);
            let length = length.map_or_else(|| fitting().unwrap_or(0), |length| length as usize);
            (0..length).map(|index| part(index * stride, element)).collect::<Option<_>>().map(Value::List)
        }
        Form::Struct { members, .. } => {
            let members = members.iter().map(|it| Some((it.name.clone(), part(it.offset as usize, &it.shape)?)));
            members.collect::<Option<_>>().map(Value::Members)
        }
        Form::Handle(_) => None,
    }
}
