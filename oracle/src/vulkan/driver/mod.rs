//! The calls into Vulkan.
//!
//! Every `unsafe` block here leans on the same three invariants, as well as on what its own comment says:
//! - A handle comes from [`Gpu::own`], so it lives as long as its [`Gpu`], which whatever holds the handle borrows.
//! - A `Gpu` is not `Sync`, and [`Gpu::submit`] returns only when the device is idle, or will never be used again.
//! - What a job supplies has been held to Vulkan's rules and the device's limits before it reaches a call.

#![allow(unsafe_code)]

mod accel;
mod allocations;
mod descriptors;
mod features;
mod gpu;
mod image;
mod launch;
mod memory;
mod micromaps;
mod physical;
mod pipeline;
mod sampler;

use ash::vk::BufferUsageFlags as Usage;
use spvray_job::{AddressSpace, Dispatch, GroupHandle, Job, Resource};
use spvray_module::DescriptorKind;

pub(super) use self::descriptors::Bindings;
pub(super) use self::features::{Features, PARTITIONED, REORDER};
pub(super) use self::gpu::Gpu;
pub(super) use self::launch::Command;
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
    images: Vec<ash::vk::Image>,
    addresses: AddressSpace,
    /// Empty if no shader traces rays.
    structures: accel::Structures,
    /// For the copies of a dispatch's tables.
    tables: [memory::Reused; 4],
}

impl<'a> Objects<'a> {
    /// Compiles the pipelines. The resources are yet to be written, and the acceleration structures to be built.
    pub fn new(gpu: &'a Gpu, job: &'a Job, interfaces: &'a Interfaces) -> Result<Self> {
        let pipelines = job.pipelines.iter().zip(&interfaces.pipelines).map(|(it, uses)| gpu.pipeline(job, it, uses));
        let input = if gpu.needs.traces_rays() { memory::BUILD_INPUT } else { Usage::empty() };
        let buffers = job.buffers.handles().map(|buffer| {
            let usages = interfaces.kinds(Resource::Buffer(buffer)).iter().map(|kind| match kind {
                DescriptorKind::UniformBuffer => Usage::UNIFORM_BUFFER,
                DescriptorKind::UniformTexelBuffer => Usage::UNIFORM_TEXEL_BUFFER,
                DescriptorKind::StorageTexelBuffer => Usage::STORAGE_TEXEL_BUFFER,
                _ => Usage::STORAGE_BUFFER,
            });
            let usage = usages.fold(Usage::STORAGE_BUFFER | input, |all, it| all | it);
            gpu.buffer(job.buffers[buffer].data.bytes.len(), usage, 1)
        });
        let images = job.images.handles().map(|it| {
            gpu.image(&job.images[it], interfaces.kinds(Resource::Image(it)), interfaces.reinterpreted.contains(&it))
        });
        let objects = Self {
            gpu,
            job,
            interfaces,
            pipelines: pipelines.collect::<Result<_>>()?,
            buffers: buffers.collect::<Result<_>>()?,
            images: images.collect::<Result<_>>()?,
            addresses: job.address_space(),
            structures: if gpu.needs.traces_rays() { gpu.structures(job)? } else { Default::default() },
            tables: Default::default(),
        };
        objects.give_names();
        Ok(objects)
    }

    fn give_names(&self) {
        let (gpu, job) = (self.gpu, self.job);
        self.pipelines.iter().zip(job.pipelines.iter()).for_each(|(made, it)| gpu.name(made.handle, &it.name));
        self.buffers.iter().zip(job.buffers.iter()).for_each(|(made, it)| gpu.name(made.handle, &it.name));
        self.images.iter().zip(job.images.iter()).for_each(|(&made, it)| gpu.name(made, &it.name));
        self.structures.all.iter().zip(job.structures.iter()).for_each(|(made, it)| gpu.name(made.handle, &it.name));
    }

    pub fn interface(&self, dispatch: &Dispatch) -> &Interface {
        &self.interfaces.pipelines[dispatch.pipeline.index()]
    }

    /// The driver's, for each group of a dispatch's pipeline.
    pub fn handles(&self, dispatch: &Dispatch) -> &[GroupHandle] {
        &self.pipelines[dispatch.pipeline.index()].handles
    }

    pub fn relocation(&self) -> Relocation {
        let mut relocation = Relocation::new(self.job);
        for mapping in self.addresses.mappings().iter().filter(|_| self.gpu.needs.takes_addresses()) {
            let on_device = self.buffers[mapping.range.buffer.index()].address + mapping.range.offset as u64;
            relocation.add_buffer(mapping.address, on_device, mapping.range.size);
        }
        for (structure, made) in self.job.structures.iter().zip(&self.structures.all) {
            structure.address.inspect(|&in_job| relocation.add_structure(in_job, made.address));
        }
        relocation
    }

    /// The bytes must lie within the resource.
    pub fn write(&self, resource: Resource, offset: usize, bytes: &[u8]) -> Result<()> {
        match resource {
            Resource::Buffer(buffer) => self.gpu.write(self.buffers[buffer.index()], offset, bytes),
            Resource::Image(image) if bytes.len() == self.job.images[image].bytes.len() => {
                self.gpu.write_image(self.images[image.index()], &self.job.images[image], bytes)
            }
            Resource::Image(_) => {
                let mut whole = self.read(resource)?;
                whole[offset..][..bytes.len()].copy_from_slice(bytes);
                self.write(resource, 0, &whole)
            }
        }
    }

    pub fn read(&self, resource: Resource) -> Result<Vec<u8>> {
        match resource {
            Resource::Buffer(buffer) => self.gpu.read(self.buffers[buffer.index()], self.job.whole(resource).size),
            Resource::Image(image) => self.gpu.read_image(self.images[image.index()], &self.job.images[image]),
        }
    }
}
