//! The calls into Vulkan.
//!
//! Every `unsafe` block here leans on the same three invariants, as well as on what its own comment says:
//! - A handle comes from [`Gpu::own`], so it lives as long as its [`Gpu`], which whatever holds the handle borrows.
//! - A `Gpu` is not `Sync`, and [`Gpu::submit`] returns only when the device is idle, or will never be used again.
//! - What a job supplies has been held to Vulkan's rules and the device's limits before it reaches a call.

#![allow(unsafe_code)]

mod accel;
mod descriptors;
mod features;
mod gpu;
mod image;
mod launch;
mod memory;
mod physical;
mod pipeline;
mod sampler;

use ash::vk::BufferUsageFlags as Usage;
use spvray_job::{Dispatch, Job, Resource};
use spvray_module::DescriptorKind;

pub(super) use self::descriptors::Bindings;
pub(super) use self::features::Features;
pub(super) use self::gpu::Gpu;
pub(super) use self::physical::Physical;
use super::Result;
use super::interface::{Interface, Interfaces};
use super::relocate::Relocation;

/// A job's objects on a device, each list in the job's order.
pub(super) struct Objects<'a> {
    pub gpu: &'a Gpu,
    job: &'a Job,
    interfaces: &'a Interfaces,
    pipelines: Vec<pipeline::Pipeline>,
    buffers: Vec<memory::Buffer>,
    tables: Vec<memory::Buffer>,
    images: Vec<ash::vk::Image>,
    /// After the job's own comes an empty one, which stands for a null descriptor.
    top_levels: Vec<accel::Structure>,
}

impl<'a> Objects<'a> {
    /// Compiles the pipelines and builds the acceleration structures. The resources are yet to be written.
    pub fn new(gpu: &'a Gpu, job: &'a Job, interfaces: &'a Interfaces) -> Result<Self> {
        let pipelines = job.pipelines.iter().zip(&interfaces.pipelines).map(|(it, uses)| gpu.pipeline(job, it, uses));
        let buffers = job.buffers.handles().map(|buffer| {
            let usages = interfaces.kinds(Resource::Buffer(buffer)).iter().map(|kind| match kind {
                DescriptorKind::UniformBuffer => Usage::UNIFORM_BUFFER,
                DescriptorKind::UniformTexelBuffer => Usage::UNIFORM_TEXEL_BUFFER,
                DescriptorKind::StorageTexelBuffer => Usage::STORAGE_TEXEL_BUFFER,
                _ => Usage::STORAGE_BUFFER,
            });
            gpu.buffer(job.buffers[buffer].data.bytes.len(), usages.fold(Usage::STORAGE_BUFFER, |all, it| all | it), 1)
        });
        let tables = job.tables.iter().map(|table| {
            let usage = if gpu.has_ray_pipelines() { Usage::SHADER_BINDING_TABLE_KHR } else { Usage::empty() };
            let size = table.data.bytes.len().next_multiple_of(table.stride.max(1) as usize);
            gpu.buffer(size, usage, gpu.physical.rays.shader_group_base_alignment)
        });
        let images = job.images.handles().map(|it| gpu.image(&job.images[it], interfaces.kinds(Resource::Image(it))));
        Ok(Self {
            gpu,
            job,
            interfaces,
            pipelines: pipelines.collect::<Result<_>>()?,
            buffers: buffers.collect::<Result<_>>()?,
            tables: tables.collect::<Result<_>>()?,
            images: images.collect::<Result<_>>()?,
            top_levels: if gpu.needs.traces_rays() { gpu.top_levels(job)? } else { Vec::new() },
        })
    }

    pub fn interface(&self, dispatch: &Dispatch) -> &Interface {
        &self.interfaces.pipelines[dispatch.pipeline.index()]
    }

    pub fn relocation(&self) -> Relocation {
        let mut relocation = Relocation::default();
        relocation.handles = self.pipelines.iter().map(|pipeline| pipeline.handles.clone()).collect();
        let buffers = self.job.buffers.iter().zip(&self.buffers);
        let buffers = buffers.map(|(it, made)| (it.address, made.address, it.data.bytes.len()));
        let top_levels =
            self.job.top_levels.iter().zip(&self.top_levels).map(|(it, made)| (it.address, made.address, 0));
        for (in_job, on_device, length) in buffers.chain(top_levels) {
            if let (Some(in_job), true) = (in_job, self.gpu.needs.takes_addresses()) {
                relocation.add(in_job, on_device, length);
            }
        }
        relocation
    }

    /// The bytes must lie within a buffer or table, or be the whole of an image.
    pub fn write(&self, resource: Resource, offset: usize, bytes: &[u8]) -> Result<()> {
        match resource {
            Resource::Buffer(buffer) => self.gpu.write(self.buffers[buffer.index()], offset, bytes),
            Resource::Table(table) => self.gpu.write(self.tables[table.index()], offset, bytes),
            Resource::Image(image) => self.gpu.write_image(self.images[image.index()], &self.job.images[image], bytes),
        }
    }

    pub fn read(&self, resource: Resource) -> Result<Vec<u8>> {
        let size = self.job.initial_bytes(resource).len();
        match resource {
            Resource::Buffer(buffer) => self.gpu.read(self.buffers[buffer.index()], size),
            Resource::Table(table) => self.gpu.read(self.tables[table.index()], size),
            Resource::Image(image) => self.gpu.read_image(self.images[image.index()], &self.job.images[image]),
        }
    }
}
