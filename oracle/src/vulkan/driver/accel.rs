//! Acceleration structures, built on the device.

use ash::vk::{
    self, AccelerationStructureBuildRangeInfoKHR as Range, AccelerationStructureGeometryDataKHR as GeometryData,
    AccelerationStructureTypeKHR as Level, BufferUsageFlags as Usage, BuildAccelerationStructureFlagsKHR as BuildFlags,
    GeometryFlagsKHR, GeometryTypeKHR,
};
use spvray_job::{BottomLevel, Geometry, Instance, Job, Primitives, Strided, Transform};

use super::Gpu;
use super::physical::vk_format;
use crate::vulkan::error::at_most;
use crate::vulkan::{Error, Result};

#[derive(Clone, Copy)]
pub struct Structure {
    pub handle: vk::AccelerationStructureKHR,
    pub address: u64,
}

/// A geometry whose data is on the device, and its number of primitives.
type Input = (vk::AccelerationStructureGeometryKHR<'static>, usize);

impl Gpu {
    /// The job's top levels, and then an empty one.
    pub(super) fn top_levels(&self, job: &Job) -> Result<Vec<Structure>> {
        let bottoms = job.bottom_levels.iter().map(|it| self.bottom_level(it)).collect::<Result<Vec<_>>>()?;
        let levels = job.top_levels.iter().map(|it| (&it.name[..], &it.instances[..])).chain([("null", &[][..])]);
        levels.map(|(name, instances)| self.top_level(name, instances, &bottoms)).collect()
    }

    fn top_level(&self, name: &str, instances: &[Instance], bottoms: &[Structure]) -> Result<Structure> {
        let most = self.physical.structures.max_instance_count;
        at_most(format_args!("the instance count of `{name}`"), instances.len() as u64, "maxInstanceCount", most)?;
        let mut bytes = Vec::new();
        for it in instances {
            let pack = |low: u32, high: u8| (low & 0xff_ffff | u32::from(high) << 24).to_le_bytes();
            bytes.extend(transform_bytes(&it.transform));
            bytes.extend([pack(it.custom_index, it.mask), pack(it.sbt_offset, it.flags)].as_flattened());
            bytes.extend(it.bottom_level.map_or(0, |level| bottoms[level.index()].address).to_le_bytes());
        }
        let data = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(self.input(&bytes)?);
        let geometry = vk::AccelerationStructureGeometryKHR::default().geometry_type(GeometryTypeKHR::INSTANCES);
        self.build(name, Level::TOP_LEVEL, &[(geometry.geometry(GeometryData { instances: data }), instances.len())])
    }

    fn bottom_level(&self, BottomLevel { name, geometries }: &BottomLevel) -> Result<Structure> {
        let inputs = geometries.iter().map(|geometry| self.geometry(name, geometry)).collect::<Result<Vec<_>>>()?;
        if inputs.iter().any(|(geometry, _)| geometry.geometry_type != inputs[0].0.geometry_type) {
            return Err(invalid(name, "it holds both triangles and boxes"));
        }
        let (most, primitives) = (&self.physical.structures, inputs.iter().map(|&(_, count)| count as u64).sum());
        at_most(
            format_args!("the geometry count of `{name}`"),
            inputs.len() as u64,
            "maxGeometryCount",
            most.max_geometry_count,
        )?;
        at_most(
            format_args!("the primitive count of `{name}`"),
            primitives,
            "maxPrimitiveCount",
            most.max_primitive_count,
        )?;
        self.build(name, Level::BOTTOM_LEVEL, &inputs)
    }

    fn geometry(&self, name: &str, geometry: &Geometry) -> Result<Input> {
        let mut flags = GeometryFlagsKHR::empty();
        if geometry.opaque {
            flags |= GeometryFlagsKHR::OPAQUE;
        }
        if geometry.no_duplicate_any_hit {
            flags |= GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION;
        }
        let described = vk::AccelerationStructureGeometryKHR::default().flags(flags);
        match &geometry.primitives {
            Primitives::Boxes(boxes) => {
                let data = self.strided(name, boxes, size_of::<vk::AabbPositionsKHR>(), 8)?;
                let aabbs =
                    vk::AccelerationStructureGeometryAabbsDataKHR::default().data(data).stride(boxes.stride as u64);
                Ok((described.geometry_type(GeometryTypeKHR::AABBS).geometry(GeometryData { aabbs }), boxes.count))
            }
            Primitives::Triangles { vertices, format, indices, transform } => {
                let features = self.physical.format_properties(*format).buffer_features;
                if !features.contains(vk::FormatFeatureFlags::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR) {
                    return Err(self.physical.lacks(format!("{:?} vertices (for `{name}`)", vk_format(*format))));
                }
                let size = format.texel_size();
                let mut triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk_format(*format))
                    .vertex_data(self.strided(name, vertices, size, (size / format.channels()).max(1))?)
                    .vertex_stride(vertices.stride as u64)
                    .max_vertex(vertices.count.saturating_sub(1) as u32)
                    .index_type(vk::IndexType::NONE_KHR);
                if let Some(indices) = indices {
                    if let Some(index) = indices.iter().find(|&&index| index as usize >= vertices.count) {
                        return Err(invalid(name, format!("index {index} is past its {} vertices", vertices.count)));
                    }
                    let bytes: Vec<_> = indices.iter().flat_map(|index| index.to_le_bytes()).collect();
                    triangles = triangles.index_type(vk::IndexType::UINT32).index_data(self.input(&bytes)?);
                }
                if let Some(transform) = transform {
                    triangles.transform_data = self.input(&transform_bytes(transform))?;
                }
                let count = indices.as_ref().map_or(vertices.count, |indices| indices.len()) / 3;
                Ok((described.geometry_type(GeometryTypeKHR::TRIANGLES).geometry(GeometryData { triangles }), count))
            }
        }
    }

    fn strided(
        &self,
        name: &str,
        data: &Strided,
        size: usize,
        alignment: usize,
    ) -> Result<vk::DeviceOrHostAddressConstKHR> {
        let end = data.count.checked_sub(1).map_or(0, |last| last.saturating_mul(data.stride).saturating_add(size));
        if end > data.bytes.len() || !data.stride.is_multiple_of(alignment) {
            let cause =
                format!("a stride of {} must be a multiple of {alignment}, and stay within the data", data.stride);
            return Err(invalid(name, cause));
        }
        self.input(&data.bytes)
    }

    fn input(&self, bytes: &[u8]) -> Result<vk::DeviceOrHostAddressConstKHR> {
        let buffer = self.buffer(bytes.len(), Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR, 16)?;
        self.write(buffer, 0, bytes)?;
        Ok(vk::DeviceOrHostAddressConstKHR { device_address: buffer.address })
    }

    fn build(&self, name: &str, level: Level, inputs: &[Input]) -> Result<Structure> {
        let doing = &format!("building `{name}`");
        let (geometries, counts): (Vec<_>, Vec<_>) = inputs.iter().map(|&(it, count)| (it, count as u32)).unzip();
        let ranges: Vec<_> = counts.iter().map(|&count| Range::default().primitive_count(count)).collect();
        let mut flags = BuildFlags::PREFER_FAST_TRACE;
        if self.needs.fetches_positions() && level == Level::BOTTOM_LEVEL {
            flags |= BuildFlags::ALLOW_DATA_ACCESS;
        }
        let info =
            vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).flags(flags).geometries(&geometries);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
        // SAFETY: there is a count for each geometry.
        unsafe { self.structures.get_acceleration_structure_build_sizes(on_device, &info, &counts, &mut sizes) };
        let storage =
            self.buffer(sizes.acceleration_structure_size as usize, Usage::ACCELERATION_STRUCTURE_STORAGE_KHR, 1)?;
        let alignment = self.physical.structures.min_acceleration_structure_scratch_offset_alignment;
        let scratch = self.buffer(sizes.build_scratch_size as usize, Usage::STORAGE_BUFFER, alignment)?;
        let create =
            vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle).size(storage.size).ty(level);
        // SAFETY: the storage and scratch have the sizes that the driver asked for, and the inputs hold what they count.
        unsafe {
            let made = self.structures.create_acceleration_structure(&create, None);
            let handle = self.own(doing, made, |gpu, it| gpu.structures.destroy_acceleration_structure(it, None))?;
            let scratch = vk::DeviceOrHostAddressKHR { device_address: scratch.address };
            let info = [info.dst_acceleration_structure(handle).scratch_data(scratch)];
            self.submit(doing, |commands| {
                self.structures.cmd_build_acceleration_structures(commands, &info, &[&ranges])
            })?;
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(handle);
            Ok(Structure { handle, address: self.structures.get_acceleration_structure_device_address(&info) })
        }
    }
}

fn transform_bytes(transform: &Transform) -> Vec<u8> {
    transform.as_flattened().iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn invalid(name: &str, cause: impl ToString) -> Error {
    Error::invalid(format!("bottom level `{name}`"), cause)
}
