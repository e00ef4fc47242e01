//! Buffers and images, as bytes.

use std::ops::Range;

use crate::buffer::{Buffer, BufferRange};
use crate::image::Image;
use crate::store::Handle;

/// Something with bytes that a shader or a step may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Resource {
    Buffer(Handle<Buffer>),
    Image(Handle<Image>),
}

/// Some of a resource's bytes, within its bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub resource: Resource,
    pub offset: usize,
    pub size: usize,
}

impl Span {
    pub fn bytes(self) -> Range<usize> {
        self.offset..self.offset + self.size
    }
}

impl From<BufferRange> for Span {
    fn from(BufferRange { buffer, offset, size }: BufferRange) -> Self {
        Self { resource: Resource::Buffer(buffer), offset, size }
    }
}
