//! The texture that `images.rgen` samples, and the image that it writes.

use ash::vk;
use vk::{ImageLayout, ImageUsageFlags as Usage};

use super::gpu::Gpu;
use super::launch::SIDE;
use super::memory::Buffer;

const LEVELS: u32 = SIDE.ilog2() + 1;
const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

pub struct Images {
    pub texture: vk::DescriptorImageInfo,
    pub output: vk::DescriptorImageInfo,
    output_image: vk::Image,
}

impl Images {
    pub fn new(gpu: &Gpu) -> Self {
        let usage = Usage::SAMPLED | Usage::TRANSFER_DST;
        let (texture, texture_view) = image(gpu, "mipped-texture", vk::Format::R8G8B8A8_UNORM, LEVELS, usage);
        let usage = Usage::STORAGE | Usage::TRANSFER_SRC;
        let (output_image, output_view) = image(gpu, "output-image", vk::Format::R32_UINT, 1, usage);
        let (writable, sampled) = (ImageLayout::TRANSFER_DST_OPTIMAL, ImageLayout::SHADER_READ_ONLY_OPTIMAL);
        gpu.execute(|commands| {
            transition(gpu, commands, texture, ImageLayout::UNDEFINED, writable);
            for level in 0..LEVELS {
                let count = (SIDE >> level).pow(2);
                let texels: Vec<_> = (0..count).map(|index| [red(level, index), 0, 0, u8::MAX]).collect();
                let source = gpu.buffer_of("texels", vk::BufferUsageFlags::TRANSFER_SRC, &texels).handle;
                // SAFETY: the buffer holds the whole level.
                unsafe { gpu.device.cmd_copy_buffer_to_image(commands, source, texture, writable, &[whole(level)]) };
            }
            transition(gpu, commands, texture, writable, sampled);
            transition(gpu, commands, output_image, ImageLayout::UNDEFINED, ImageLayout::GENERAL);
        });
        let nearest = vk::SamplerCreateInfo::default().max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: the defaults need no feature.
        let sampler = gpu.own("nearest-sampler", unsafe { gpu.device.create_sampler(&nearest, None) });
        Self {
            texture: vk::DescriptorImageInfo { sampler, image_view: texture_view, image_layout: sampled },
            output: vk::DescriptorImageInfo::default().image_view(output_view).image_layout(ImageLayout::GENERAL),
            output_image,
        }
    }

    pub fn copy_output(&self, gpu: &Gpu, results: &Buffer) {
        let (image, layout) = (self.output_image, self.output.image_layout);
        // SAFETY: `results` has a word for each pixel.
        gpu.execute(|commands| unsafe {
            gpu.device.cmd_copy_image_to_buffer(commands, image, layout, results.handle, &[whole(0)]);
        });
    }
}

/// What the shader samples at a pixel, where it takes the levels in turn from row to row.
pub fn sample(x: u32, y: u32) -> u32 {
    let level = y % LEVELS;
    red(level, (y >> level) * (SIDE >> level) + (x >> level)).into()
}

fn red(level: u32, index: u32) -> u8 {
    (level * SIDE * SIDE + index) as u8
}

fn image(gpu: &Gpu, name: &str, format: vk::Format, levels: u32, usage: Usage) -> (vk::Image, vk::ImageView) {
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(whole(0).image_extent)
        .mip_levels(levels)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .tiling(vk::ImageTiling::OPTIMAL)
        .usage(usage);
    let view = vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D).format(format);
    // SAFETY: every device supports these formats for these uses, and the image is bound before it is viewed.
    unsafe {
        let image = gpu.own(name, gpu.device.create_image(&info, None));
        let memory = gpu.allocate_local(name, gpu.device.get_image_memory_requirements(image));
        gpu.device.bind_image_memory(image, memory, 0).unwrap();
        let view = view.image(image).subresource_range(all_levels());
        (image, gpu.own(&format!("{name}-view"), gpu.device.create_image_view(&view, None)))
    }
}

fn transition(gpu: &Gpu, commands: vk::CommandBuffer, image: vk::Image, from: ImageLayout, to: ImageLayout) {
    let barrier = vk::ImageMemoryBarrier::default()
        .image(image)
        .subresource_range(all_levels())
        .old_layout(from)
        .new_layout(to)
        .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
        .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
    let stages = vk::PipelineStageFlags::ALL_COMMANDS;
    // SAFETY: `commands` is recording, and the image is in the layout `from`.
    unsafe { gpu.device.cmd_pipeline_barrier(commands, stages, stages, Default::default(), &[], &[], &[barrier]) }
}

fn all_levels() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default().aspect_mask(COLOR).level_count(vk::REMAINING_MIP_LEVELS).layer_count(1)
}

fn whole(level: u32) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default()
        .image_subresource(vk::ImageSubresourceLayers::default().aspect_mask(COLOR).mip_level(level).layer_count(1))
        .image_extent(vk::Extent3D { width: SIDE >> level, height: SIDE >> level, depth: 1 })
}
