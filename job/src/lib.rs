//! The plain data that spvray runs: a [`Job`], which is what Vulkan was told.
//!
//! Job files, AmberScript and the library all produce one; the interpreter and the Vulkan runner both consume it, each
//! as an [`Executor`] of its steps. Conveniences such as meshes, typed values and cameras are resolved to bytes before
//! they get here. A job may describe a faulty program, since finding faults is the product. What it may not be is
//! malformed, and [`Job::validate`] says what that means.

mod buffer;
pub mod build;
mod build_command;
mod descriptor;
mod dispatch;
mod expect;
mod format;
mod image;
mod instance;
mod micromap;
mod names;
mod pipeline;
mod resource;
mod step;
mod store;
mod structure;
mod validate;

pub use buffer::*;
pub use build_command::*;
pub use descriptor::*;
pub use dispatch::*;
pub use expect::*;
pub use format::*;
pub use image::*;
pub use instance::*;
pub use micromap::*;
pub use names::numbered;
pub use pipeline::*;
pub use resource::*;
use spvray_module::spirv::{Capability, ExecutionModel};
pub use step::*;
pub use store::*;
pub use structure::*;
pub use validate::Malformed;

#[derive(Clone, Debug)]
pub struct Job {
    pub shaders: Store<Shader>,
    pub pipelines: Store<Pipeline>,
    pub buffers: Store<Buffer>,
    pub aliases: Vec<Alias>,
    pub images: Store<Image>,
    /// Those that were given no contents. They are zero here, and would be undefined in an application.
    pub unfilled_images: Vec<Handle<Image>>,
    pub samplers: Store<Sampler>,
    pub structures: Store<Structure>,
    pub steps: Vec<Step>,
    /// A power of two, up to 64.
    pub subgroup_size: u32,
    pub table_limits: TableLimits,
    /// Whether its bytes may hold device addresses besides those that their [`Data`] marks. No device can run it then.
    pub has_unmarked_addresses: bool,
    /// The kinds of finding that the job must get.
    pub expected_findings: Vec<String>,
}

impl Default for Job {
    fn default() -> Self {
        Self {
            shaders: Store::default(),
            pipelines: Store::default(),
            buffers: Store::default(),
            aliases: Vec::new(),
            images: Store::default(),
            unfilled_images: Vec::new(),
            samplers: Store::default(),
            structures: Store::default(),
            steps: Vec::new(),
            subgroup_size: 32,
            table_limits: TableLimits::default(),
            has_unmarked_addresses: false,
            expected_findings: Vec::new(),
        }
    }
}

impl Job {
    /// The most bytes in one buffer or image.
    pub const MAX_RESOURCE_BYTES: usize = 1 << 31;
    /// The most invocations in one dispatch.
    pub const MAX_INVOCATIONS: u64 = 1 << 30;
    /// An acceleration structure has fewer primitives or instances than this.
    pub const MAX_PRIMITIVES: u64 = 1 << 28;

    pub fn resources(&self) -> impl Iterator<Item = Resource> + use<> {
        self.buffers.handles().map(Resource::Buffer).chain(self.images.handles().map(Resource::Image))
    }

    pub fn name_of(&self, resource: Resource) -> &str {
        match resource {
            Resource::Buffer(buffer) => &self.buffers[buffer].name,
            Resource::Image(image) => &self.images[image].name,
        }
    }

    /// The name of the least alias that holds a part of a buffer, or else the buffer's.
    pub fn name_of_part(&self, part: BufferRange) -> &str {
        let holds = |it: BufferRange| it.buffer == part.buffer && it.offset <= part.offset && part.end() <= it.end();
        let alias = self.aliases.iter().filter(|alias| holds(alias.range)).min_by_key(|alias| alias.range.size);
        alias.map_or(&self.buffers[part.buffer].name, |alias| &alias.name)
    }

    /// A resource's contents before the first step.
    pub fn initial_bytes(&self, resource: Resource) -> &[u8] {
        match resource {
            Resource::Buffer(buffer) => &self.buffers[buffer].data.bytes,
            Resource::Image(image) => &self.images[image].bytes,
        }
    }

    /// All the bytes of a resource.
    pub fn whole(&self, resource: Resource) -> Span {
        Span { resource, offset: 0, size: self.initial_bytes(resource).len() }
    }

    pub fn address_space(&self) -> AddressSpace {
        AddressSpace::new(&self.buffers, &self.aliases)
    }

    /// The ray-generation shader of a pipeline whose group's handle a record starts with.
    pub fn first_shader(&self, pipeline: Handle<Pipeline>, record: &[u8]) -> Option<Handle<Shader>> {
        let group = self.pipelines[pipeline].groups().iter().find(|group| record.starts_with(&group.handle.0))?;
        let GroupShaders::General(shader) = group.shaders else { return None };
        (self.shaders[shader].entry.model == ExecutionModel::RayGenerationKHR).then_some(shader)
    }

    pub fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        self.steps.iter().filter_map(Step::dispatch)
    }

    /// The flags that its ray pipelines need, for what its shaders and structures use.
    pub fn needed_pipeline_flags(&self) -> u32 {
        let moves = self.traces_in_time() || self.builds().any(|build| build.flags & build_flags::MOTION != 0);
        let has_micromaps = self.builds().any(|build| build.inputs.has_micromaps());
        let flag = |needed, flag| if needed { flag } else { 0 };
        flag(moves, pipeline_flags::ALLOW_MOTION) | flag(has_micromaps, pipeline_flags::OPACITY_MICROMAP)
    }

    /// Whether any shader gives a ray a time.
    pub fn traces_in_time(&self) -> bool {
        let mut timed =
            self.shaders.iter().filter(|it| it.module.capabilities().contains(&Capability::RayTracingMotionBlurNV));
        timed.any(|it| it.module.instructions().any(|it| it.trace_form().is_some_and(|form| form.timed)))
    }

    pub fn builds(&self) -> impl Iterator<Item = &Build> {
        self.steps.iter().flat_map(Step::builds)
    }
}
