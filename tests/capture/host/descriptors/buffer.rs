//! A set kept in a buffer, by `VK_EXT_descriptor_buffer`.

use ash::{ext, vk};

use super::super::gpu::Gpu;
use super::super::memory::Buffer;
use super::slot::{Resource, Slot};

pub const USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT;

pub fn filled(gpu: &Gpu, layout: vk::DescriptorSetLayout, slots: &[Slot]) -> Buffer {
    let buffers = gpu.load(ext::descriptor_buffer::Device::new);
    let sizes: vk::PhysicalDeviceDescriptorBufferPropertiesEXT = gpu.properties();
    // SAFETY: the layout was made for a descriptor buffer.
    let buffer = gpu.buffer("descriptor-buffer", USAGE, unsafe { buffers.get_descriptor_set_layout_size(layout) });
    for slot in slots {
        let range;
        let (data, size) = match slot.resource {
            Resource::Structure(structure) => (
                vk::DescriptorDataEXT { acceleration_structure: structure.address },
                sizes.acceleration_structure_descriptor_size,
            ),
            Resource::Buffer(info, start) => {
                range = vk::DescriptorAddressInfoEXT::default().address(start + info.offset).range(info.range);
                if slot.is_uniform() {
                    (vk::DescriptorDataEXT { p_uniform_buffer: &range }, sizes.uniform_buffer_descriptor_size)
                } else {
                    (vk::DescriptorDataEXT { p_storage_buffer: &range }, sizes.storage_buffer_descriptor_size)
                }
            }
            Resource::Image(_) => unreachable!("no case keeps an image in a descriptor buffer"),
        };
        let mut descriptor = vec![0; size];
        // SAFETY: the data and the size are those of the slot's kind, and `range` outlives the call.
        let offset = unsafe {
            buffers.get_descriptor(&vk::DescriptorGetInfoEXT::default().ty(slot.kind).data(data), &mut descriptor);
            buffers.get_descriptor_set_layout_binding_offset(layout, slot.binding)
        };
        gpu.write(&buffer, offset, &descriptor);
    }
    buffer
}
