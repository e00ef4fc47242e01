//! The shader binding table.

use ash::{khr, vk};

use super::gpu::Gpu;
use super::plan::Table;

/// The raygen, miss, hit and callable regions.
pub type Regions = [vk::StridedDeviceAddressRegionKHR; 4];

type Properties = vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>;

pub fn regions(gpu: &Gpu, pipeline: vk::Pipeline) -> Regions {
    let size = gpu.properties::<Properties>().shader_group_handle_size as usize;
    let rays = gpu.load(khr::ray_tracing_pipeline::Device::new);
    // SAFETY: the pipeline has three groups.
    let handles = unsafe { rays.get_ray_tracing_shader_group_handles(pipeline, 0, 3, 3 * size) }.unwrap();
    let handles: Vec<_> = handles.chunks(size).collect();
    [
        region(gpu, "raygen-table", handles[0], 1, gpu.plan.raygen_table),
        region(gpu, "miss-table", handles[1], 1, Table::default()),
        region(gpu, "hit-table", handles[2], 2, gpu.plan.hit_table),
        vk::StridedDeviceAddressRegionKHR::default(),
    ]
}

/// A region of `records` copies of a handle.
fn region(gpu: &Gpu, name: &str, handle: &[u8], records: u64, table: Table) -> vk::StridedDeviceAddressRegionKHR {
    let properties: Properties = gpu.properties();
    let handle_alignment = u64::from(properties.shader_group_handle_alignment);
    let base_alignment = u64::from(properties.shader_group_base_alignment);
    let stride = (handle.len() as u64).next_multiple_of(handle_alignment) + table.stride_halves * handle_alignment / 2;
    let offset = table.address_halves * base_alignment / 2;

    let buffer = gpu.buffer(name, vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR, offset + (records + 1) * stride);
    assert!(buffer.address.is_multiple_of(base_alignment), "{name} does not start aligned");
    let junk = vec![0x5a; handle.len()];
    for record in 0..=records {
        gpu.write(&buffer, offset + record * stride, if table.junk_record == Some(record) { &junk } else { handle });
    }
    let size = (records + table.extra_records) * stride;
    vk::StridedDeviceAddressRegionKHR { device_address: buffer.address + offset, stride, size }
}
