//! Pipeline layouts and descriptor sets.

use std::collections::HashMap;
use std::slice;

use ash::vk::{self, DescriptorBindingFlags as BindingFlags, DescriptorType, FormatFeatureFlags};
use spvray_job::{BufferRange, Descriptor, Dispatch, Format, Handle, Resource, Sampler};
use spvray_module::DescriptorKind;

use super::gpu::check;
use super::physical::vk_format;
use super::{Gpu, Objects};
use crate::vulkan::error::at_most;
use crate::vulkan::interface::{Declared, Interface, bound, is_integer};
use crate::vulkan::{Error, Result};

const DOING: &str = "binding descriptors";

/// Its one range of push constants is all that the device has.
pub struct Layout {
    pub handle: vk::PipelineLayout,
    pub stages: vk::ShaderStageFlags,
    sets: Vec<vk::DescriptorSetLayout>,
}

pub struct Bindings(pub(super) Vec<vk::DescriptorSet>);

/// The samplers made for one dispatch, by whether their border is of integers.
type Samplers = HashMap<(Handle<Sampler>, bool), vk::Sampler>;

impl Gpu {
    pub(super) fn layout(&self, interface: &Interface, stages: vk::ShaderStageFlags) -> Result<Layout> {
        let count = interface.keys().next_back().map_or(0, |&(set, _)| u64::from(set) + 1);
        at_most(
            "the number of descriptor sets",
            count,
            "maxBoundDescriptorSets",
            self.limits().max_bound_descriptor_sets,
        )?;
        self.check_counts(interface)?;
        let set_layout = |set| {
            let describe = |(&(_, binding), it): (&(u32, u32), &Declared)| {
                let described = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(stages);
                described.descriptor_type(descriptor_type(it.kind)).descriptor_count(it.count as u32)
            };
            let own = interface.range((set, 0)..=(set, u32::MAX));
            let partial =
                |it: &Declared| if it.has_unwritten { BindingFlags::PARTIALLY_BOUND } else { BindingFlags::empty() };
            let (bindings, flags): (Vec<_>, Vec<_>) = own.map(|it| (describe(it), partial(it.1))).unzip();
            let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings).push_next(&mut flags);
            // SAFETY: the bindings are distinct, and within the limits.
            unsafe {
                let made = self.device.create_descriptor_set_layout(&info, None);
                self.own(DOING, made, |gpu, it| gpu.device.destroy_descriptor_set_layout(it, None))
            }
        };
        let sets = (0..count as u32).map(set_layout).collect::<Result<Vec<_>>>()?;
        let push =
            [vk::PushConstantRange { stage_flags: stages, offset: 0, size: self.limits().max_push_constants_size }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
        // SAFETY: the sets and the range are within the limits.
        let handle = unsafe {
            let made = self.device.create_pipeline_layout(&info, None);
            self.own(DOING, made, |gpu, it| gpu.device.destroy_pipeline_layout(it, None))?
        };
        Ok(Layout { handle, stages, sets })
    }

    #[rustfmt::skip]
    fn check_counts(&self, interface: &Interface) -> Result<()> {
        use DescriptorKind::*;
        /// Drivers index arrays by binding number.
        const MAX_BINDING: u32 = 65_535;
        let (it, structures) = (self.limits(), self.physical.structures.max_per_stage_descriptor_acceleration_structures);
        let limits: [(&[_], _, _); 6] = [
            (&[UniformBuffer], "maxPerStageDescriptorUniformBuffers", it.max_per_stage_descriptor_uniform_buffers),
            (&[StorageBuffer], "maxPerStageDescriptorStorageBuffers", it.max_per_stage_descriptor_storage_buffers),
            (&[Sampler, CombinedImageSampler], "maxPerStageDescriptorSamplers", it.max_per_stage_descriptor_samplers),
            (&[SampledImage, CombinedImageSampler, UniformTexelBuffer], "maxPerStageDescriptorSampledImages", it.max_per_stage_descriptor_sampled_images),
            (&[StorageImage, StorageTexelBuffer], "maxPerStageDescriptorStorageImages", it.max_per_stage_descriptor_storage_images),
            (&[AccelerationStructure], "maxPerStageDescriptorAccelerationStructures", structures),
        ];
        if let Some((_, binding)) = interface.keys().find(|&&(_, binding)| binding > MAX_BINDING) {
            return Err(Error::Unsupported(format!("a binding number as high as {binding}")));
        }
        limits.into_iter().try_for_each(|(kinds, limit, most)| {
            let counts = interface.values().filter(|it| kinds.contains(&it.kind)).map(|it| it.count);
            at_most(format_args!("a pipeline's {} count", kinds[0]), counts.fold(0, u64::saturating_add), limit, most)
        })
    }
}

impl Objects<'_> {
    pub fn bind(&self, dispatch: &Dispatch) -> Result<Bindings> {
        let (gpu, interface) = (self.gpu, self.interface(dispatch));
        let layouts = &self.pipelines[dispatch.pipeline.index()].layout.sets;
        if layouts.is_empty() {
            return Ok(Bindings(Vec::new()));
        }
        let size =
            |it: &Declared| vk::DescriptorPoolSize { ty: descriptor_type(it.kind), descriptor_count: it.count as u32 };
        let sizes: Vec<_> = interface.values().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
        // SAFETY: the pool has room for exactly these sets.
        let sets = unsafe {
            let made = gpu.device.create_descriptor_pool(&info, None);
            let pool = gpu.own(DOING, made, |gpu, it| gpu.device.destroy_descriptor_pool(it, None))?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts);
            check(DOING, gpu.device.allocate_descriptor_sets(&info))?
        };
        let mut samplers = Samplers::new();
        for (&(set, binding), declared) in interface {
            let descriptors = bound(&dispatch.bindings, (set, binding));
            let write = vk::WriteDescriptorSet::default().dst_set(sets[set as usize]).dst_binding(binding);
            // Elements past those given get the last, so that none is ever invalid.
            for index in 0..declared.count as usize {
                let write = write.descriptor_type(descriptor_type(declared.kind)).dst_array_element(index as u32);
                self.write_descriptor(
                    write,
                    descriptors[index.min(descriptors.len() - 1)],
                    declared,
                    dispatch,
                    &mut samplers,
                )?;
            }
        }
        Ok(Bindings(sets))
    }

    fn write_descriptor(
        &self,
        write: vk::WriteDescriptorSet,
        descriptor: Descriptor,
        declared: &Declared,
        dispatch: &Dispatch,
        samplers: &mut Samplers,
    ) -> Result<()> {
        // SAFETY: `Interfaces::of` has matched the descriptor with the binding's kind, and the set is not in use.
        let update = |write: vk::WriteDescriptorSet| unsafe { self.gpu.device.update_descriptor_sets(&[write], &[]) };
        let mut sampler_for = |sampler, integer| match samplers.get(&(sampler, integer)) {
            Some(&made) => Ok(made),
            None => self
                .gpu
                .sampler(&self.job.samplers[sampler], integer)
                .inspect(|&made| _ = samplers.insert((sampler, integer), made)),
        };
        let top_level = |handle| {
            let mut levels = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                .acceleration_structures(slice::from_ref(&handle));
            update(write.descriptor_count(1).push_next(&mut levels));
        };
        let mut image_info = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
        match descriptor {
            Descriptor::Buffer { range, dynamic_offset } => {
                let range = BufferRange { offset: range.offset + dynamic_offset as usize, ..range };
                update(write.buffer_info(&[self.buffer_info(range, declared.kind)?]));
            }
            Descriptor::TexelBuffer(range, format) => {
                update(write.texel_buffer_view(&[self.texel_view(range, format, declared.kind)?]))
            }
            Descriptor::Image { view, sampler } => {
                if let Some(ty) = declared.type_for(self.job, view) {
                    image_info.image_view =
                        self.gpu.view(self.images[view.image.index()], &self.job.images[view.image], view, ty)?;
                }
                if let Some(sampler) = sampler {
                    image_info.sampler = sampler_for(sampler, is_integer(view.format.component()))?;
                }
                update(write.image_info(&[image_info]));
            }
            Descriptor::Sampler(sampler) => {
                // Which images it will meet is up to the shader, but only integer ones need an integer border.
                let mut images = self.interface(dispatch).values().filter(|it| it.kind == DescriptorKind::SampledImage);
                image_info.sampler =
                    sampler_for(sampler, images.all(|it| it.images.iter().all(|it| is_integer(it.component))))?;
                update(write.image_info(&[image_info]));
            }
            Descriptor::TopLevel(level) => top_level(self.structures.all[level.index()].handle),
            Descriptor::Null => match declared.kind {
                DescriptorKind::AccelerationStructure => top_level(self.structures.null),
                DescriptorKind::UniformBuffer | DescriptorKind::StorageBuffer => {
                    update(write.buffer_info(&[vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)]));
                }
                DescriptorKind::UniformTexelBuffer | DescriptorKind::StorageTexelBuffer => {
                    update(write.texel_buffer_view(&[vk::BufferView::null()]));
                }
                DescriptorKind::SampledImage
                | DescriptorKind::StorageImage
                | DescriptorKind::CombinedImageSampler
                | DescriptorKind::Sampler => {
                    update(write.image_info(&[image_info.sampler(self.gpu.sampler(&Sampler::default(), false)?)]));
                }
            },
            Descriptor::Unwritten => {}
        }
        Ok(())
    }

    fn buffer_info(&self, range: BufferRange, kind: DescriptorKind) -> Result<vk::DescriptorBufferInfo> {
        let limits = self.gpu.limits();
        let (alignment, limit, most) = match kind {
            DescriptorKind::UniformBuffer => {
                (limits.min_uniform_buffer_offset_alignment, "maxUniformBufferRange", limits.max_uniform_buffer_range)
            }
            _ => (limits.min_storage_buffer_offset_alignment, "maxStorageBufferRange", limits.max_storage_buffer_range),
        };
        let name = self.aligned(range, kind, alignment)?;
        at_most(format_args!("the range of `{name}`"), range.size as u64, limit, most)?;
        let buffer = self.buffers[range.buffer.index()].handle;
        Ok(vk::DescriptorBufferInfo { buffer, offset: range.offset as u64, range: range.size as u64 })
    }

    fn texel_view(&self, range: BufferRange, format: Format, kind: DescriptorKind) -> Result<vk::BufferView> {
        let (gpu, texels) = (self.gpu, range.size / format.texel_size());
        let name = self.aligned(range, kind, gpu.limits().min_texel_buffer_offset_alignment)?;
        at_most(
            format_args!("the texel count of `{name}`"),
            texels as u64,
            "maxTexelBufferElements",
            gpu.limits().max_texel_buffer_elements,
        )?;
        let needed = match kind {
            DescriptorKind::StorageTexelBuffer => FormatFeatureFlags::STORAGE_TEXEL_BUFFER,
            _ => FormatFeatureFlags::UNIFORM_TEXEL_BUFFER,
        };
        if !gpu.physical.format_properties(format).buffer_features.contains(needed) {
            return Err(gpu.physical.lacks(format!("{:?} in a {kind} (for `{name}`)", vk_format(format))));
        }
        if texels == 0 {
            return Err(Error::invalid(format!("buffer `{name}`"), "its range holds no whole texel"));
        }
        let info = vk::BufferViewCreateInfo::default()
            .buffer(self.buffers[range.buffer.index()].handle)
            .format(vk_format(format))
            .offset(range.offset as u64)
            .range((texels * format.texel_size()) as u64);
        // SAFETY: the format and the range have just been checked.
        unsafe {
            gpu.own(DOING, gpu.device.create_buffer_view(&info, None), |gpu, it| {
                gpu.device.destroy_buffer_view(it, None)
            })
        }
    }

    /// The buffer's name, if the range starts where the device allows.
    fn aligned(&self, range: BufferRange, kind: DescriptorKind, alignment: u64) -> Result<&str> {
        let (name, offset) = (self.job.name_of(Resource::Buffer(range.buffer)), range.offset as u64);
        if offset.is_multiple_of(alignment) {
            return Ok(name);
        }
        let what = format!("a {kind} at offset {offset} (for `{name}`): offsets must be multiples of {alignment}");
        Err(self.gpu.physical.lacks(what))
    }
}

fn descriptor_type(kind: DescriptorKind) -> DescriptorType {
    match kind {
        DescriptorKind::UniformBuffer => DescriptorType::UNIFORM_BUFFER,
        DescriptorKind::StorageBuffer => DescriptorType::STORAGE_BUFFER,
        DescriptorKind::UniformTexelBuffer => DescriptorType::UNIFORM_TEXEL_BUFFER,
        DescriptorKind::StorageTexelBuffer => DescriptorType::STORAGE_TEXEL_BUFFER,
        DescriptorKind::SampledImage => DescriptorType::SAMPLED_IMAGE,
        DescriptorKind::StorageImage => DescriptorType::STORAGE_IMAGE,
        DescriptorKind::CombinedImageSampler => DescriptorType::COMBINED_IMAGE_SAMPLER,
        DescriptorKind::Sampler => DescriptorType::SAMPLER,
        DescriptorKind::AccelerationStructure => DescriptorType::ACCELERATION_STRUCTURE_KHR,
    }
}
