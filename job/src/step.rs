//! What a job does, in order.

use std::sync::Arc;

use crate::{Buffer, Data, Expectation, Format, Handle, Image, Pipeline, Resource, Sampler, Table, TopLevel};

#[derive(Clone, Debug)]
pub enum Step {
    Dispatch(Dispatch),
    /// The host overwrites part of a buffer, within its bounds.
    Write {
        buffer: Handle<Buffer>,
        offset: usize,
        data: Data,
    },
    /// Copies one resource over another of the same size.
    Copy {
        from: Resource,
        to: Resource,
    },
    Expect(Expectation),
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Where it was asked for, such as `job.toml:12`.
    pub place: String,
    pub pipeline: Handle<Pipeline>,
    /// Of the same kind as the pipeline.
    pub launch: Launch,
    pub bindings: Arc<Vec<Binding>>,
    pub push_constants: Data,
    /// Whether it runs the harness of a small test.
    pub is_harness: bool,
}

#[derive(Clone, Debug)]
pub enum Launch {
    Rays {
        tables: Tables,
        size: [u32; 3],
    },
    Workgroups([u32; 3]),
    /// One invocation for each cell of a grid. There is no rasteriser.
    Fragments {
        size: [u32; 2],
        inputs: Vec<Varying>,
        outputs: Vec<Varying>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Tables {
    pub raygen: Handle<Table>,
    pub miss: Option<Handle<Table>>,
    pub hit: Option<Handle<Table>>,
    pub callable: Option<Handle<Table>>,
}

/// A fragment input or output: a buffer with one value for each invocation, in word packing, row after row.
#[derive(Clone, Copy, Debug)]
pub struct Varying {
    pub location: u32,
    pub buffer: Handle<Buffer>,
}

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
    Buffer(BufferRange),
    TexelBuffer(BufferRange, Format),
    /// A view of the mip levels from `base_level` on; with a sampler, a combined image sampler.
    Image {
        image: Handle<Image>,
        base_level: u32,
        sampler: Option<Handle<Sampler>>,
    },
    Sampler(Handle<Sampler>),
    /// `None` is a null descriptor, which every ray misses.
    TopLevel(Option<Handle<TopLevel>>),
}

/// A part of a buffer, within its bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferRange {
    pub buffer: Handle<Buffer>,
    pub offset: usize,
    pub size: usize,
}

impl Descriptor {
    pub fn resource(&self) -> Option<Resource> {
        match *self {
            Self::Buffer(range) | Self::TexelBuffer(range, _) => Some(Resource::Buffer(range.buffer)),
            Self::Image { image, .. } => Some(Resource::Image(image)),
            Self::Sampler(_) | Self::TopLevel(_) => None,
        }
    }
}
