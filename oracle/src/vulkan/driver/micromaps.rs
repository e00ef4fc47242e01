//! Opacity micromaps, built on the device. What one holds never changes, so each is built once, before any step.

use std::collections::BTreeMap;

use ash::vk::{self, BufferUsageFlags as Usage, DeviceOrHostAddressConstKHR as Address};
use spvray_job::{Micromap, MicromapTriangle, Subdivision};

use super::gpu::Gpu;
use super::memory::BUILD_INPUT;
use crate::vulkan::error::at_most;
use crate::vulkan::{Error, Result};

/// What Vulkan asks of the addresses of a micromap's inputs.
const ALIGNMENT: u32 = 256;

/// A micromap, as one geometry uses it.
pub struct Attached {
    handle: vk::MicromapEXT,
    /// Zero if there are no indices.
    indices: u64,
    base_triangle: u32,
    usage: Vec<vk::MicromapUsageEXT>,
}

impl Attached {
    pub fn info(&self) -> vk::AccelerationStructureTrianglesOpacityMicromapEXT<'_> {
        vk::AccelerationStructureTrianglesOpacityMicromapEXT::default()
            .index_type(if self.indices == 0 { vk::IndexType::NONE_KHR } else { vk::IndexType::UINT32 })
            .index_buffer(Address { device_address: self.indices })
            .index_stride(4)
            .base_triangle(self.base_triangle)
            .usage_counts(&self.usage)
            .micromap(self.handle)
    }
}

impl Gpu {
    /// For a geometry of `count` triangles, of the structure `name`.
    pub(super) fn attach(&self, name: &str, micromap: &Micromap, count: u32) -> Result<Attached> {
        let used = (0..count as usize).filter_map(|triangle| match micromap.subdivision(triangle) {
            Ok(Subdivision::Listed(listed)) => Some(listed),
            _ => None,
        });
        let indices = micromap.indices.as_ref().map(|all| Vec::from_iter(all.iter().flat_map(|it| it.to_le_bytes())));
        Ok(Attached {
            handle: if micromap.triangles.is_empty() {
                vk::MicromapEXT::null()
            } else {
                self.micromap(name, micromap)?
            },
            indices: indices.map_or(Ok(0), |bytes| self.input(&bytes, BUILD_INPUT))?,
            base_triangle: micromap.base_triangle,
            usage: usage(used),
        })
    }

    fn input(&self, bytes: &[u8], usage: Usage) -> Result<u64> {
        let buffer = self.buffer(bytes.len(), usage, ALIGNMENT)?;
        self.write(buffer, 0, bytes).map(|()| buffer.address)
    }

    fn micromap(&self, name: &str, Micromap { triangles, data, .. }: &Micromap) -> Result<vk::MicromapEXT> {
        if let Some(index) = triangles.iter().position(|triangle| triangle.check(data.len()).is_err()) {
            return Err(Error::invalid(format!("`{name}`"), format!("triangle {index} of its micromap is not valid")));
        }
        let (usage, limits) = (usage(triangles.iter().copied()), &self.physical.micromaps);
        for &vk::MicromapUsageEXT { subdivision_level, format, .. } in &usage {
            let (limit, most) = match format {
                1 => ("maxOpacity2StateSubdivisionLevel", limits.max_opacity2_state_subdivision_level),
                _ => ("maxOpacity4StateSubdivisionLevel", limits.max_opacity4_state_subdivision_level),
            };
            at_most(format_args!("the level of a micromap of `{name}`"), subdivision_level.into(), limit, most)?;
        }
        let input = |bytes: &[u8]| {
            self.input(bytes, Usage::MICROMAP_BUILD_INPUT_READ_ONLY_EXT)
                .map(|device_address| Address { device_address })
        };
        let (kind, functions) = (vk::MicromapTypeEXT::OPACITY_MICROMAP, self.micromaps.fp());
        let mut info = vk::MicromapBuildInfoEXT::default()
            .ty(kind)
            .mode(vk::BuildMicromapModeEXT::BUILD)
            .usage_counts(&usage)
            .data(input(data)?)
            .triangle_array(input(&Vec::from_iter(triangles.iter().flat_map(|it| it.to_bytes())))?)
            .triangle_array_stride(MicromapTriangle::SIZE as u64);
        let (mut sizes, on_device) =
            (vk::MicromapBuildSizesInfoEXT::default(), vk::AccelerationStructureBuildTypeKHR::DEVICE);
        // SAFETY: the device has the extension, since the job has a micromap.
        unsafe { (functions.get_micromap_build_sizes_ext)(self.device.handle(), on_device, &info, &mut sizes) };

        let storage = self.buffer(sizes.micromap_size as usize, Usage::MICROMAP_STORAGE_EXT, 1)?;
        let alignment = self.physical.structures.min_acceleration_structure_scratch_offset_alignment;
        let scratch = self.buffer(sizes.build_scratch_size as usize, Usage::STORAGE_BUFFER, alignment)?;
        let create = vk::MicromapCreateInfoEXT::default().buffer(storage.handle).size(sizes.micromap_size).ty(kind);
        let (mut handle, doing) = (vk::MicromapEXT::null(), format!("building a micromap of `{name}`"));
        // SAFETY: the storage and the scratch have the sizes that the driver asked for, and each triangle is valid.
        unsafe {
            let made = (functions.create_micromap_ext)(self.device.handle(), &create, std::ptr::null(), &mut handle);
            let destroy =
                |gpu: &Gpu, it| (gpu.micromaps.fp().destroy_micromap_ext)(gpu.device.handle(), it, std::ptr::null());
            info.dst_micromap = self.own(&doing, made.result_with_success(handle), destroy)?;
            info.scratch_data = vk::DeviceOrHostAddressKHR { device_address: scratch.address };
            self.submit(&doing, |commands| (functions.cmd_build_micromaps_ext)(commands, 1, &info))?;
        }
        Ok(handle)
    }
}

/// How many there are of each level and format.
fn usage(triangles: impl Iterator<Item = MicromapTriangle>) -> Vec<vk::MicromapUsageEXT> {
    let mut counts = BTreeMap::new();
    triangles.for_each(|it| *counts.entry((it.level.into(), it.format.into())).or_insert(0) += 1);
    let entry = |((subdivision_level, format), count)| vk::MicromapUsageEXT { count, subdivision_level, format };
    counts.into_iter().map(entry).collect()
}
