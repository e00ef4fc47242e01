//! Acceleration structures of one geometry: creating, building, updating and compacting them.

use ash::vk;
use vk::{AccelerationStructureTypeKHR as Level, BuildAccelerationStructureModeKHR as Mode};

use super::gpu::Gpu;
use super::memory::{ALIGNMENT, Buffer};

#[derive(Clone, Copy)]
pub struct Structure {
    pub handle: vk::AccelerationStructureKHR,
    pub address: u64,
    pub storage: Buffer,
}

/// A structure, and all that it takes to build it.
#[derive(Clone, Copy)]
pub struct Build {
    pub target: Structure,
    pub range: vk::AccelerationStructureBuildRangeInfoKHR,
    pub scratch: Buffer,
    geometry: vk::AccelerationStructureGeometryKHR<'static>,
    /// Lacks only the geometry.
    info: vk::AccelerationStructureBuildGeometryInfoKHR<'static>,
}

impl Structure {
    fn new(gpu: &Gpu, name: &str, level: Level, size: u64) -> Self {
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR;
        let storage = gpu.buffer(&format!("{name}-storage"), usage, size);
        let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(storage.handle).size(size).ty(level);
        // SAFETY: the buffer is bound, and as large as the structure.
        unsafe {
            let handle = gpu.own(name, gpu.structures.create_acceleration_structure(&info, None));
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(handle);
            Self { handle, address: gpu.structures.get_acceleration_structure_device_address(&info), storage }
        }
    }

    /// Replaces a bottom-level structure by a compacted copy.
    pub fn compact(self, gpu: &Gpu, name: &str) -> Self {
        let query = vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
        let info = vk::QueryPoolCreateInfo::default().query_type(query).query_count(1);
        let mut size = [0_u64];
        // SAFETY: the structure was built to allow compaction, and the query is reset before it is written.
        unsafe {
            let pool = gpu.own("compacted-size", gpu.device.create_query_pool(&info, None));
            gpu.execute(|commands| {
                gpu.device.cmd_reset_query_pool(commands, pool, 0, 1);
                gpu.structures.cmd_write_acceleration_structures_properties(commands, &[self.handle], query, pool, 0);
            });
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            gpu.device.get_query_pool_results(pool, 0, &mut size, flags).unwrap();
        }
        let copy = Self::new(gpu, name, Level::BOTTOM_LEVEL, size[0]);
        let mode = vk::CopyAccelerationStructureModeKHR::COMPACT;
        let info = vk::CopyAccelerationStructureInfoKHR::default().src(self.handle).dst(copy.handle).mode(mode);
        // SAFETY: the copy has the size that the device asked for.
        gpu.execute(|commands| unsafe { gpu.structures.cmd_copy_acceleration_structure(commands, &info) });
        gpu.free(self.handle);
        gpu.free_buffer(self.storage);
        copy
    }
}

impl Build {
    pub fn new(
        gpu: &Gpu,
        name: &str,
        geometry: vk::AccelerationStructureGeometryKHR<'static>,
        range: vk::AccelerationStructureBuildRangeInfoKHR,
        flags: vk::BuildAccelerationStructureFlagsKHR,
    ) -> Self {
        let instances = geometry.geometry_type == vk::GeometryTypeKHR::INSTANCES;
        let level = if instances { Level::TOP_LEVEL } else { Level::BOTTOM_LEVEL };
        let info = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(level).flags(flags).mode(Mode::BUILD);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        // SAFETY: there is one count for the one geometry.
        unsafe {
            gpu.structures.get_acceleration_structure_build_sizes(
                vk::AccelerationStructureBuildTypeKHR::DEVICE,
                &info.geometries(&[geometry]),
                &[range.primitive_count],
                &mut sizes,
            );
        }
        let target = Structure::new(gpu, name, level, sizes.acceleration_structure_size);
        let scratch_size = sizes.build_scratch_size.max(sizes.update_scratch_size) + ALIGNMENT;
        let scratch = gpu.buffer(&format!("{name}-scratch"), vk::BufferUsageFlags::STORAGE_BUFFER, scratch_size);
        let aligned = vk::DeviceOrHostAddressKHR { device_address: scratch.address.next_multiple_of(ALIGNMENT) };
        let info = info.dst_acceleration_structure(target.handle).scratch_data(aligned);
        Self { target, range, scratch, geometry, info }
    }

    /// The same, as an update in place.
    pub fn as_update(&self) -> Self {
        Self { info: self.info.mode(Mode::UPDATE).src_acceleration_structure(self.target.handle), ..*self }
    }

    pub fn record(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        let geometries = [self.geometry];
        let info = self.info.geometries(&geometries);
        // SAFETY: `commands` is recording, and there is one range for the one geometry.
        unsafe { gpu.structures.cmd_build_acceleration_structures(commands, &[info], &[&[self.range]]) };
        gpu.barrier(commands);
    }

    pub fn execute(&self, gpu: &Gpu) {
        gpu.execute(|commands| self.record(gpu, commands));
    }
}
