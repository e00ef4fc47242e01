//! Samplers.

use ash::vk;
use spvray_job::{AddressMode, BorderColor, Filter, Sampler};

use super::Gpu;
use crate::vulkan::Result;
use crate::vulkan::error::at_most;

impl Gpu {
    /// `integer` says what the border holds.
    pub(super) fn sampler(&self, sampler: &Sampler, integer: bool) -> Result<vk::Sampler> {
        let most_bias = self.limits().max_sampler_lod_bias;
        if sampler.mip_lod_bias.abs() > most_bias {
            at_most(
                "a sampler's bias",
                sampler.mip_lod_bias.abs().ceil() as u64,
                "maxSamplerLodBias",
                most_bias as u64,
            )?;
        }
        let filter = |filter| if filter == Filter::Linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
        let [u, v, w] = sampler.address_modes.map(|mode| match mode {
            AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
            AddressMode::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
            AddressMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            AddressMode::ClampToBorder => vk::SamplerAddressMode::CLAMP_TO_BORDER,
            AddressMode::MirrorClampToEdge => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
        });
        let border = match (sampler.border_color, integer) {
            (BorderColor::TransparentBlack, false) => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
            (BorderColor::TransparentBlack, true) => vk::BorderColor::INT_TRANSPARENT_BLACK,
            (BorderColor::OpaqueBlack, false) => vk::BorderColor::FLOAT_OPAQUE_BLACK,
            (BorderColor::OpaqueBlack, true) => vk::BorderColor::INT_OPAQUE_BLACK,
            (BorderColor::OpaqueWhite, false) => vk::BorderColor::FLOAT_OPAQUE_WHITE,
            (BorderColor::OpaqueWhite, true) => vk::BorderColor::INT_OPAQUE_WHITE,
        };
        let mut info = vk::SamplerCreateInfo::default()
            .mag_filter(filter(sampler.mag_filter))
            .min_filter(filter(sampler.min_filter))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .mip_lod_bias(sampler.mip_lod_bias)
            .compare_enable(sampler.compare.is_some())
            .compare_op(vk::CompareOp::from_raw(sampler.compare.map_or(0, |op| op as i32)))
            .border_color(border)
            .unnormalized_coordinates(sampler.unnormalized_coordinates);
        // Unnormalized coordinates allow only the first level.
        if !sampler.unnormalized_coordinates {
            info = info.min_lod(sampler.min_lod).max_lod(sampler.max_lod);
            if sampler.mipmap_mode == Filter::Linear {
                info.mipmap_mode = vk::SamplerMipmapMode::LINEAR;
            }
        }
        // SAFETY: the enumerants are valid, and `Needs` has asked for mirror clamping if it is used.
        unsafe {
            let made = self.device.create_sampler(&info, None);
            self.own("making a sampler", made, |gpu, it| gpu.device.destroy_sampler(it, None))
        }
    }
}
