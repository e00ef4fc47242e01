//! Buffers, images, their views, and samplers.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use ash::vk::{self, BufferUsageFlags, ImageAspectFlags as Aspect, ImageLayout, ImageUsageFlags};
use spvray_job::{AddressMode, BorderColor, CompareOp, Dimension, Filter, Format, Swizzle};

use super::Supported;
use super::registry::Ref;
use crate::process::lock;
use crate::raw;

pub struct Memory;

pub struct Buffer {
    pub size: u64,
    /// With what the layer added.
    pub usage: BufferUsageFlags,
    pub flags: vk::BufferCreateFlags,
    /// Its memory, and its offset there.
    pub place: OnceLock<(Ref<Memory>, u64)>,
    pub address: OnceLock<u64>,
}

pub struct BufferView {
    pub buffer: Ref<Buffer>,
    pub format: vk::Format,
    pub offset: u64,
    pub range: u64,
}

pub struct Image {
    pub info: ImageInfo,
    /// That of a swapchain has none.
    pub memory: OnceLock<Ref<Memory>>,
    /// By level and then layer, as the barriers that were submitted leave them.
    layouts: Mutex<Vec<ImageLayout>>,
}

#[derive(Clone, Copy)]
pub struct ImageInfo {
    pub ty: vk::ImageType,
    pub flags: vk::ImageCreateFlags,
    pub format: vk::Format,
    pub extent: [u32; 3],
    pub levels: u32,
    pub layers: u32,
    pub samples: vk::SampleCountFlags,
    /// With what the layer added.
    pub usage: ImageUsageFlags,
    pub given_usage: ImageUsageFlags,
    pub is_of_swapchain: bool,
}

pub struct ImageView {
    pub image: Ref<Image>,
    pub ty: vk::ImageViewType,
    pub format: vk::Format,
    pub range: vk::ImageSubresourceRange,
    pub swizzle: [Swizzle; 4],
}

pub type Sampler = Supported<spvray_job::Sampler>;

impl Buffer {
    /// Whether there is memory behind it.
    pub fn is_backed(&self) -> bool {
        self.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING)
            || self.place.get().is_some_and(|(memory, _)| memory.is_alive())
    }

    /// Whether it may lack some of its memory, and a copy of that part may bring the device down.
    pub fn may_have_holes(&self) -> bool {
        self.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING)
            && !self.flags.contains(vk::BufferCreateFlags::SPARSE_RESIDENCY)
    }
}

impl ImageInfo {
    pub fn of(info: &vk::ImageCreateInfo, given_usage: ImageUsageFlags) -> Self {
        Self {
            ty: info.image_type,
            flags: info.flags,
            format: info.format,
            extent: [info.extent.width, info.extent.height, info.extent.depth],
            levels: info.mip_levels,
            layers: info.array_layers,
            samples: info.samples,
            usage: info.usage,
            given_usage,
            is_of_swapchain: false,
        }
    }

    pub fn of_swapchain(info: &vk::SwapchainCreateInfoKHR, given_usage: ImageUsageFlags) -> Self {
        Self {
            ty: vk::ImageType::TYPE_2D,
            flags: vk::ImageCreateFlags::empty(),
            format: info.image_format,
            extent: [info.image_extent.width, info.image_extent.height, 1],
            levels: 1,
            layers: info.image_array_layers,
            samples: vk::SampleCountFlags::TYPE_1,
            usage: info.image_usage,
            given_usage,
            is_of_swapchain: true,
        }
    }

    pub fn dimension(&self) -> Dimension {
        match self.ty {
            vk::ImageType::TYPE_1D => Dimension::One,
            vk::ImageType::TYPE_3D => Dimension::Three,
            _ if self.flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE) && self.layers.is_multiple_of(6) => {
                Dimension::Cube
            }
            _ => Dimension::Two,
        }
    }

    /// The levels and the layers of a range, which may say "all the rest".
    pub fn resolve(&self, range: &vk::ImageSubresourceRange) -> (Range<u32>, Range<u32>) {
        let within = |first: u32, count: u32, all: u32| first.min(all)..first.saturating_add(count).min(all);
        (
            within(range.base_mip_level, range.level_count, self.levels),
            within(range.base_array_layer, range.layer_count, self.layers),
        )
    }

    /// The aspect that is copied, and those that a barrier must name.
    pub fn aspects(&self) -> (Aspect, Aspect) {
        use vk::Format as Vk;
        match self.format {
            Vk::D16_UNORM | Vk::X8_D24_UNORM_PACK32 | Vk::D32_SFLOAT => (Aspect::DEPTH, Aspect::DEPTH),
            Vk::D16_UNORM_S8_UINT | Vk::D24_UNORM_S8_UINT | Vk::D32_SFLOAT_S8_UINT => {
                (Aspect::DEPTH, Aspect::DEPTH | Aspect::STENCIL)
            }
            _ => (Aspect::COLOR, Aspect::COLOR),
        }
    }

    /// Whether a copy gives 24-bit depths, which a job holds as floats.
    pub fn has_packed_depth(&self) -> bool {
        matches!(self.format, vk::Format::X8_D24_UNORM_PACK32 | vk::Format::D24_UNORM_S8_UINT)
    }
}

impl Image {
    pub fn new(info: ImageInfo) -> Self {
        let layouts = vec![ImageLayout::UNDEFINED; info.levels as usize * info.layers as usize];
        Self { info, memory: OnceLock::new(), layouts: layouts.into() }
    }

    pub fn is_backed(&self) -> bool {
        self.memory.get().is_none_or(|memory| memory.is_alive())
    }

    pub fn transition(&self, range: &vk::ImageSubresourceRange, layout: ImageLayout) {
        let ((levels, layers), mut layouts) = (self.info.resolve(range), lock(&self.layouts));
        for first in levels.map(|level| level * self.info.layers) {
            layouts[(first + layers.start) as usize..(first + layers.end) as usize].fill(layout);
        }
    }

    /// The layout of a level of a layer, for which a descriptor gave `promised`. `None` if it holds nothing.
    ///
    /// A descriptor that may go unused need not keep its promise, so the barriers and the render passes know better. An
    /// image of a swapchain may not be the program's to touch.
    pub fn layout(&self, level: u32, layer: u32, promised: ImageLayout, may_go_unused: bool) -> Option<ImageLayout> {
        match lock(&self.layouts)[(level * self.info.layers + layer) as usize] {
            ImageLayout::UNDEFINED => (!may_go_unused && !self.info.is_of_swapchain).then_some(promised),
            ImageLayout::PRESENT_SRC_KHR => None,
            known => Some(known),
        }
    }
}

impl ImageView {
    pub fn new(image: Ref<Image>, info: &vk::ImageViewCreateInfo) -> Self {
        let vk::ComponentMapping { r, g, b, a } = info.components;
        // `VkComponentSwizzle` is the identity, the two constants, and then the channels.
        let meanings = |own| [own, Swizzle::Zero, Swizzle::One, Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];
        let meaning = |at: usize| meanings(Swizzle::IDENTITY[at]).get([r, g, b, a][at].as_raw() as usize).copied();
        let swizzle = std::array::from_fn(|at| meaning(at).unwrap_or(Swizzle::IDENTITY[at]));
        Self { image, ty: info.view_type, format: info.format, range: info.subresource_range, swizzle }
    }
}

/// Of a format with depth and stencil, a job has the depth.
pub fn format(format: vk::Format) -> Supported<Format> {
    match format {
        vk::Format::D16_UNORM_S8_UINT => Ok(Format::D16_UNORM),
        vk::Format::X8_D24_UNORM_PACK32 | vk::Format::D24_UNORM_S8_UINT | vk::Format::D32_SFLOAT_S8_UINT => {
            Ok(Format::D32_SFLOAT)
        }
        _ => Format::from_vk_format(format.as_raw()).ok_or_else(|| format!("the format {format:?} is not supported")),
    }
}

/// # Safety
/// `info` is as the program gave it.
pub unsafe fn sampler(info: &vk::SamplerCreateInfo) -> Sampler {
    use {AddressMode::*, BorderColor::*, CompareOp::*};
    /// The value at an enumerant's number.
    fn at<T: Copy>(all: &[T], number: i32, what: impl std::fmt::Debug) -> Supported<T> {
        all.get(number as usize).copied().ok_or_else(|| format!("a sampler with {what:?} is not supported"))
    }
    // SAFETY: as the caller promises.
    let (reduction, conversion) = unsafe {
        (
            raw::find::<vk::SamplerReductionModeCreateInfo>(info.p_next).map(|it| it.reduction_mode),
            raw::find::<vk::SamplerYcbcrConversionInfo>(info.p_next),
        )
    };
    reduction.map(|mode| at(&[()], mode.as_raw(), mode)).transpose()?;
    if conversion.is_some() {
        return Err("a sampler with a YCbCr conversion is not supported".into());
    }
    let filters = [Filter::Nearest, Filter::Linear];
    let modes = [info.address_mode_u, info.address_mode_v, info.address_mode_w];
    let [u, v, w] =
        modes.map(|it| at(&[Repeat, MirroredRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge], it.as_raw(), it));
    let comparisons = [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always];
    let compare =
        (info.compare_enable == vk::TRUE).then(|| at(&comparisons, info.compare_op.as_raw(), info.compare_op));
    // Each colour comes as floats, and then as integers.
    let border = at(&[TransparentBlack, OpaqueBlack, OpaqueWhite], info.border_color.as_raw() / 2, info.border_color);
    let has_border = modes.contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER);
    Ok(spvray_job::Sampler {
        mag_filter: at(&filters, info.mag_filter.as_raw(), info.mag_filter)?,
        min_filter: at(&filters, info.min_filter.as_raw(), info.min_filter)?,
        mipmap_mode: at(&filters, info.mipmap_mode.as_raw(), info.mipmap_mode)?,
        address_modes: [u?, v?, w?],
        mip_lod_bias: info.mip_lod_bias,
        min_lod: info.min_lod,
        max_lod: info.max_lod,
        compare: compare.transpose()?,
        border_color: if has_border { border? } else { TransparentBlack },
        unnormalized_coordinates: info.unnormalized_coordinates == vk::TRUE,
    })
}
