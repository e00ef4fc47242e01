//! One descriptor, in each form that Vulkan takes it in.

use std::{mem, slice};

use ash::vk;

use super::super::memory::Buffer;
use super::super::structure::Structure;

/// A binding of `count` descriptors, of which `element` is filled.
#[derive(Clone, Copy)]
pub struct Slot {
    pub binding: u32,
    pub count: u32,
    pub element: u32,
    pub kind: vk::DescriptorType,
    pub resource: Resource,
}

#[derive(Clone, Copy)]
pub enum Resource {
    Structure(Structure),
    /// With the address of the buffer's start.
    Buffer(vk::DescriptorBufferInfo, u64),
    Image(vk::DescriptorImageInfo),
}

/// What an update template reads for a slot.
#[repr(C)]
pub union Datum {
    structure: vk::AccelerationStructureKHR,
    buffer: vk::DescriptorBufferInfo,
    image: vk::DescriptorImageInfo,
}

impl Resource {
    /// A buffer from `offset` to its end.
    pub fn buffer(buffer: &Buffer, offset: u64) -> Self {
        let info = vk::DescriptorBufferInfo { buffer: buffer.handle, offset, range: buffer.size - offset };
        Self::Buffer(info, buffer.address)
    }
}

impl Slot {
    pub fn new(binding: u32, kind: vk::DescriptorType, resource: Resource) -> Self {
        Self { binding, count: 1, element: 0, kind, resource }
    }

    pub fn is_uniform(&self) -> bool {
        self.kind == vk::DescriptorType::UNIFORM_BUFFER
    }

    /// Moves a buffer's range to its start, and returns where it was.
    pub fn take_offset(&mut self) -> u64 {
        let Resource::Buffer(info, _) = &mut self.resource else { unreachable!("only a buffer has an offset") };
        mem::take(&mut info.offset)
    }

    pub fn layout(&self) -> vk::DescriptorSetLayoutBinding<'static> {
        vk::DescriptorSetLayoutBinding::default()
            .binding(self.binding)
            .descriptor_type(self.kind)
            .descriptor_count(self.count)
            .stage_flags(vk::ShaderStageFlags::ALL)
    }

    pub fn copy(&self) -> vk::CopyDescriptorSet<'static> {
        vk::CopyDescriptorSet::default()
            .src_binding(self.binding)
            .src_array_element(self.element)
            .dst_binding(self.binding)
            .dst_array_element(self.element)
            .descriptor_count(1)
    }
}

/// Lends `consume` the writes that fill the slots.
pub fn with_writes(slots: &[Slot], set: vk::DescriptorSet, consume: impl FnOnce(&[vk::WriteDescriptorSet])) {
    let mut extensions = vec![vk::WriteDescriptorSetAccelerationStructureKHR::default(); slots.len()];
    let mut writes = Vec::new();
    for (slot, extension) in slots.iter().zip(&mut extensions) {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(slot.binding)
            .dst_array_element(slot.element)
            .descriptor_type(slot.kind)
            .descriptor_count(1);
        writes.push(match &slot.resource {
            Resource::Structure(structure) => {
                *extension = extension.acceleration_structures(slice::from_ref(&structure.handle));
                write.push_next(extension)
            }
            Resource::Buffer(info, _) => write.buffer_info(slice::from_ref(info)),
            Resource::Image(info) => write.image_info(slice::from_ref(info)),
        });
    }
    consume(&writes);
}

/// The entries of a template that reads [`template_data`].
pub fn template_entries(slots: &[Slot]) -> Vec<vk::DescriptorUpdateTemplateEntry> {
    let entry = |(index, slot): (usize, &Slot)| vk::DescriptorUpdateTemplateEntry {
        dst_binding: slot.binding,
        dst_array_element: slot.element,
        descriptor_count: 1,
        descriptor_type: slot.kind,
        offset: index * size_of::<Datum>(),
        stride: size_of::<Datum>(),
    };
    slots.iter().enumerate().map(entry).collect()
}

pub fn template_data(slots: &[Slot]) -> Vec<Datum> {
    let datum = |slot: &Slot| match slot.resource {
        Resource::Structure(structure) => Datum { structure: structure.handle },
        Resource::Buffer(buffer, _) => Datum { buffer },
        Resource::Image(image) => Datum { image },
    };
    slots.iter().map(datum).collect()
}
