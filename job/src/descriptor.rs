//! What a dispatch binds.

use crate::buffer::BufferRange;
use crate::format::Format;
use crate::image::{ImageView, Sampler};
use crate::resource::Resource;
use crate::store::Handle;
use crate::structure::Structure;

#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// One, or the elements of an array.
    pub descriptors: Vec<Descriptor>,
}

/// Whether a resource is uniform, sampled or storage is for the shader's declaration to say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Descriptor {
    /// The dynamic offset moves the range, perhaps past the end of its buffer.
    Buffer {
        range: BufferRange,
        dynamic_offset: u32,
    },
    TexelBuffer(BufferRange, Format),
    /// With a sampler, a combined image sampler.
    Image {
        view: ImageView,
        sampler: Option<Handle<Sampler>>,
    },
    Sampler(Handle<Sampler>),
    TopLevel(Handle<Structure>),
    /// `VK_NULL_HANDLE`: reads give zeros, writes are dropped, and every ray misses.
    Null,
    /// Nothing was written here, or what was has been destroyed. Only using it is a fault.
    Unwritten,
}

impl Descriptor {
    pub fn buffer(range: BufferRange) -> Self {
        Self::Buffer { range, dynamic_offset: 0 }
    }

    pub fn resource(&self) -> Option<Resource> {
        match *self {
            Self::Buffer { range, .. } | Self::TexelBuffer(range, _) => Some(Resource::Buffer(range.buffer)),
            Self::Image { view, .. } => Some(Resource::Image(view.image)),
            Self::Sampler(_) | Self::TopLevel(_) | Self::Null | Self::Unwritten => None,
        }
    }

    #[inline]
    pub fn top_level(&self) -> Option<Handle<Structure>> {
        if let Self::TopLevel(structure) = *self { Some(structure) } else { None }
    }

    pub fn sampler(&self) -> Option<Handle<Sampler>> {
        match *self {
            Self::Image { sampler, .. } => sampler,
            Self::Sampler(sampler) => Some(sampler),
            Self::Buffer { .. } | Self::TexelBuffer(..) | Self::TopLevel(_) | Self::Null | Self::Unwritten => None,
        }
    }
}
