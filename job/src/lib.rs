//! The plain data that spvray runs: a [`Job`], shaped like Vulkan's own objects.
//!
//! Job files, AmberScript and the library all produce one; the interpreter and the Vulkan runner both consume it.
//! Conveniences such as meshes, typed values and cameras are resolved to bytes before they get here. A job may describe
//! a faulty scene, since finding faults is the product, but its ids are always in range.

mod expect;
mod format;
mod geometry;
mod image;
mod pipeline;
mod step;
mod store;

pub use expect::*;
pub use format::*;
pub use geometry::*;
pub use image::*;
pub use pipeline::*;
pub use step::*;
pub use store::*;

#[derive(Clone, Debug)]
pub struct Job {
    pub shaders: Store<Shader>,
    pub pipelines: Store<Pipeline>,
    pub tables: Store<Table>,
    pub buffers: Store<Buffer>,
    pub images: Store<Image>,
    pub samplers: Store<Sampler>,
    pub bottom_levels: Store<BottomLevel>,
    pub top_levels: Store<TopLevel>,
    pub steps: Vec<Step>,
    /// A power of two, up to 64.
    pub subgroup_size: u32,
    /// The kinds of finding that the job must get.
    pub expected_findings: Vec<String>,
}

impl Default for Job {
    fn default() -> Self {
        Self {
            shaders: Store::default(),
            pipelines: Store::default(),
            tables: Store::default(),
            buffers: Store::default(),
            images: Store::default(),
            samplers: Store::default(),
            bottom_levels: Store::default(),
            top_levels: Store::default(),
            steps: Vec::new(),
            subgroup_size: 32,
            expected_findings: Vec::new(),
        }
    }
}

/// Bytes that the host wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// The offsets of the 64-bit device addresses among them, which a real device must replace with its own.
    pub addresses: Vec<usize>,
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, addresses: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub data: Data,
    /// Its device address, if it has one. No two buffers overlap.
    pub address: Option<u64>,
}

/// Something with bytes that a shader may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Buffer(Handle<Buffer>),
    Image(Handle<Image>),
    Table(Handle<Table>),
}

impl Job {
    /// The most bytes in one buffer, image or table.
    pub const MAX_RESOURCE_BYTES: usize = 1 << 31;
    /// The most invocations in one dispatch.
    pub const MAX_INVOCATIONS: u64 = 1 << 30;

    pub fn resources(&self) -> impl Iterator<Item = Resource> {
        let (buffers, images) =
            (self.buffers.handles().map(Resource::Buffer), self.images.handles().map(Resource::Image));
        buffers.chain(images).chain(self.tables.handles().map(Resource::Table))
    }

    pub fn name_of(&self, resource: Resource) -> &str {
        match resource {
            Resource::Buffer(buffer) => &self.buffers[buffer].name,
            Resource::Image(image) => &self.images[image].name,
            Resource::Table(table) => &self.tables[table].name,
        }
    }

    /// A resource's contents before the first step.
    pub fn initial_bytes(&self, resource: Resource) -> &[u8] {
        match resource {
            Resource::Buffer(buffer) => &self.buffers[buffer].data.bytes,
            Resource::Image(image) => &self.images[image].bytes,
            Resource::Table(table) => &self.tables[table].data.bytes,
        }
    }

    pub fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        self.steps.iter().filter_map(|step| if let Step::Dispatch(dispatch) = step { Some(dispatch) } else { None })
    }
}
