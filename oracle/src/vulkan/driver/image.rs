//! Images, which stay in the general layout, and their views.

use ash::vk::{
    self, ImageCreateFlags as Flags, ImageLayout, ImageUsageFlags as Usage, ImageViewType as ViewType,
    PipelineStageFlags as Stage,
};
use spirv::Dim;
use spvray_job::{Dimension, Format, Image, ImageView, Swizzle};
use spvray_module::{DescriptorKind, ImageType};

use super::Gpu;
use super::gpu::check;
use super::physical::vk_format;
use crate::vulkan::Result;
use crate::vulkan::error::at_most;

const DOING: &str = "making an image";

impl Gpu {
    /// An image that shaders will see through descriptors of these `kinds`, and if `reinterpreted` in other formats.
    pub(super) fn image(&self, image: &Image, kinds: &[DescriptorKind], reinterpreted: bool) -> Result<vk::Image> {
        let usages = kinds
            .iter()
            .map(|&kind| if kind == DescriptorKind::StorageImage { Usage::STORAGE } else { Usage::SAMPLED });
        let [width, height, depth] = image.extent;
        let ty = match image.dimension {
            Dimension::One => vk::ImageType::TYPE_1D,
            Dimension::Two | Dimension::Cube => vk::ImageType::TYPE_2D,
            Dimension::Three => vk::ImageType::TYPE_3D,
        };
        let flag = |wanted, flag| if wanted { flag } else { Flags::empty() };
        let info = vk::ImageCreateInfo::default()
            .flags(
                flag(image.dimension == Dimension::Cube, Flags::CUBE_COMPATIBLE)
                    | flag(reinterpreted, Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE),
            )
            .image_type(ty)
            .format(vk_format(image.format))
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(image.mip_levels)
            .array_layers(image.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usages.fold(Usage::TRANSFER_SRC | Usage::TRANSFER_DST, |all, usage| all | usage));
        self.check_support(image, &info)?;
        // SAFETY: the device supports this image, and the memory meets its requirements.
        let handle = unsafe {
            let made = self.device.create_image(&info, None);
            let handle = self.own(DOING, made, |gpu, it| gpu.device.destroy_image(it, None))?;
            let (memory, offset) = self.allocate(self.device.get_image_memory_requirements(handle))?;
            check(DOING, self.device.bind_image_memory(handle, memory, offset))?;
            handle
        };
        let barrier = vk::ImageMemoryBarrier::default()
            .new_layout(ImageLayout::GENERAL)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(handle)
            .subresource_range(whole(image));
        // SAFETY: the image is new, so its layout is undefined.
        self.submit(DOING, |commands| unsafe {
            let (before, after) = (Stage::TOP_OF_PIPE, Stage::ALL_COMMANDS);
            self.device.cmd_pipeline_barrier(commands, before, after, Default::default(), &[], &[], &[barrier]);
        })?;
        Ok(handle)
    }

    fn check_support(&self, image: &Image, info: &vk::ImageCreateInfo) -> Result<()> {
        let &vk::ImageCreateInfo { format, image_type, tiling, usage, flags, .. } = info;
        let (physical, name) = (&self.physical, &image.name);
        // SAFETY: a query, with valid enumerants.
        let most = unsafe {
            physical.instance.get_physical_device_image_format_properties(
                physical.handle,
                format,
                image_type,
                tiling,
                usage,
                flags,
            )
        };
        let most =
            most.map_err(|_| physical.lacks(format!("{format:?} images with usage {usage:?} (for `{name}`)")))?;
        let vk::Extent3D { width, height, depth } = most.max_extent;
        for (side, most) in image.extent.into_iter().zip([width, height, depth]) {
            at_most(format_args!("a side of `{name}`"), side.into(), "maxExtent", most)?;
        }
        at_most(
            format_args!("the layer count of `{name}`"),
            image.layers.into(),
            "maxArrayLayers",
            most.max_array_layers,
        )?;
        at_most(
            format_args!("the level count of `{name}`"),
            image.mip_levels.into(),
            "maxMipLevels",
            most.max_mip_levels,
        )
    }

    /// The view that a shader's declaration calls for, which suits the image.
    pub(super) fn view(
        &self,
        handle: vk::Image,
        image: &Image,
        view: ImageView,
        declared: ImageType,
    ) -> Result<vk::ImageView> {
        let (ty, layer_count) = match (declared.dim, declared.arrayed) {
            (Dim::Dim1D, false) => (ViewType::TYPE_1D, 1),
            (Dim::Dim1D, true) => (ViewType::TYPE_1D_ARRAY, view.layers),
            (Dim::Dim3D, _) => (ViewType::TYPE_3D, 1),
            (Dim::DimCube, false) => (ViewType::CUBE, 6),
            (Dim::DimCube, true) => (ViewType::CUBE_ARRAY, view.layers / 6 * 6),
            (_, false) => (ViewType::TYPE_2D, 1),
            (_, true) => (ViewType::TYPE_2D_ARRAY, view.layers),
        };
        let (usage, feature, level_count, swizzle) = if declared.storage {
            (Usage::STORAGE, vk::FormatFeatureFlags::STORAGE_IMAGE, 1, Swizzle::IDENTITY)
        } else {
            (Usage::SAMPLED, vk::FormatFeatureFlags::SAMPLED_IMAGE, view.levels, view.swizzle)
        };
        if !self.physical.format_properties(view.format).optimal_tiling_features.contains(feature) {
            let (format, name) = (vk_format(view.format), &image.name);
            return Err(self.physical.lacks(format!("{format:?} views with usage {usage:?} (for `{name}`)")));
        }
        let [r, g, b, a] = swizzle.map(component);
        let range = whole(image).base_mip_level(view.base_level).level_count(level_count);
        let range = range.base_array_layer(view.base_layer).layer_count(layer_count);
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let info = vk::ImageViewCreateInfo::default().image(handle).view_type(ty).format(vk_format(view.format));
        let info = info.components(vk::ComponentMapping { r, g, b, a }).push_next(&mut usage);
        // SAFETY: `Interfaces::of` has matched the declaration and the level with the image.
        unsafe {
            let made = self.device.create_image_view(&info.subresource_range(range), None);
            self.own(DOING, made, |gpu, it| gpu.device.destroy_image_view(it, None))
        }
    }

    pub(super) fn write_image(&self, handle: vk::Image, image: &Image, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), image.bytes.len());
        (0..image.mip_levels).try_for_each(|level| {
            let bytes = &bytes[image.level_offset(level)..image.level_offset(level + 1)];
            // SAFETY: the bytes are those of the region.
            self.upload(bytes, |commands, from| unsafe {
                self.device.cmd_copy_buffer_to_image(
                    commands,
                    from,
                    handle,
                    ImageLayout::GENERAL,
                    &[region(image, level)],
                );
            })
        })
    }

    pub(super) fn read_image(&self, handle: vk::Image, image: &Image) -> Result<Vec<u8>> {
        let read = |level| {
            // SAFETY: the size is that of the region.
            self.download(image.level_offset(level + 1) - image.level_offset(level), |commands, to| unsafe {
                self.device.cmd_copy_image_to_buffer(
                    commands,
                    handle,
                    ImageLayout::GENERAL,
                    to,
                    &[region(image, level)],
                );
            })
        };
        Ok((0..image.mip_levels).map(read).collect::<Result<Vec<_>>>()?.concat())
    }
}

fn component(swizzle: Swizzle) -> vk::ComponentSwizzle {
    match swizzle {
        Swizzle::R => vk::ComponentSwizzle::R,
        Swizzle::G => vk::ComponentSwizzle::G,
        Swizzle::B => vk::ComponentSwizzle::B,
        Swizzle::A => vk::ComponentSwizzle::A,
        Swizzle::Zero => vk::ComponentSwizzle::ZERO,
        Swizzle::One => vk::ComponentSwizzle::ONE,
    }
}

fn whole(image: &Image) -> vk::ImageSubresourceRange {
    let depth = matches!(image.format, Format::D16_UNORM | Format::D32_SFLOAT);
    vk::ImageSubresourceRange::default()
        .aspect_mask(if depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR })
        .level_count(image.mip_levels)
        .layer_count(image.layers)
}

fn region(image: &Image, level: u32) -> vk::BufferImageCopy {
    let [width, height, depth] = image.level_extent(level);
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(whole(image).aspect_mask).layer_count(image.layers);
    vk::BufferImageCopy::default().image_subresource(layers.mip_level(level)).image_extent(vk::Extent3D {
        width,
        height,
        depth,
    })
}
