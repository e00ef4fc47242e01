//! Writes of descriptors, from any of the forms that Vulkan has for them.

use std::ffi::c_void;

use ash::vk::{self, DescriptorType};

use super::descriptors::{Element, Set, has_sampler};
use super::{Objects, is_null};
use crate::raw;

/// A `VkWriteDescriptorSet` that owns its data.
pub struct Write {
    binding: u32,
    element: u32,
    ty: DescriptorType,
    payload: Payload,
}

enum Payload {
    Buffers(Vec<vk::DescriptorBufferInfo>),
    Texels(Vec<vk::BufferView>),
    Images(Vec<vk::DescriptorImageInfo>),
    Structures(Vec<vk::AccelerationStructureKHR>),
    Bytes(Vec<u8>),
    /// Of a type that no shader that spvray runs can use.
    Unknown,
}

pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// For pushes.
    pub bind_point: vk::PipelineBindPoint,
}

impl Write {
    /// # Safety
    /// `write` is as the program gave it.
    pub unsafe fn new(write: &vk::WriteDescriptorSet) -> Self {
        // SAFETY: as the caller promises. Only the array of the write's type is read.
        unsafe {
            let structures = raw::find::<vk::WriteDescriptorSetAccelerationStructureKHR>(write.p_next);
            let bytes = raw::find::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next);
            let (data, stride): (*const c_void, _) = match Payload::of_type(write.descriptor_type) {
                Payload::Buffers(_) => (write.p_buffer_info.cast(), size_of::<vk::DescriptorBufferInfo>()),
                Payload::Texels(_) => (write.p_texel_buffer_view.cast(), 8),
                Payload::Images(_) => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
                Payload::Structures(_) => {
                    (structures.map_or(std::ptr::null(), |it| it.p_acceleration_structures.cast()), 8)
                }
                Payload::Bytes(_) | Payload::Unknown => (bytes.map_or(std::ptr::null(), |it| it.p_data), 1),
            };
            let entry = vk::DescriptorUpdateTemplateEntry {
                dst_binding: write.dst_binding,
                dst_array_element: write.dst_array_element,
                descriptor_count: if data.is_null() { 0 } else { write.descriptor_count },
                descriptor_type: write.descriptor_type,
                offset: 0,
                stride,
            };
            Self::of_entry(&entry, data)
        }
    }

    /// # Safety
    /// `data` holds what the entry says.
    pub unsafe fn of_entry(entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) -> Self {
        unsafe fn gather<T>(entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void, stride: usize) -> Vec<T> {
            // SAFETY: as the outer caller promises. A template's data need not be aligned.
            let read = |index| unsafe { data.byte_add(entry.offset + index * stride).cast::<T>().read_unaligned() };
            (0..entry.descriptor_count as usize).map(read).collect()
        }
        // SAFETY: as the caller promises.
        let payload = unsafe {
            match Payload::of_type(entry.descriptor_type) {
                Payload::Buffers(_) => Payload::Buffers(gather(entry, data, entry.stride)),
                Payload::Texels(_) => Payload::Texels(gather(entry, data, entry.stride)),
                Payload::Images(_) => Payload::Images(gather(entry, data, entry.stride)),
                Payload::Structures(_) => Payload::Structures(gather(entry, data, entry.stride)),
                Payload::Bytes(_) => Payload::Bytes(gather(entry, data, 1)),
                Payload::Unknown => Payload::Unknown,
            }
        };
        Self { binding: entry.dst_binding, element: entry.dst_array_element, ty: entry.descriptor_type, payload }
    }

    pub fn apply(&self, set: &Set, objects: &Objects) {
        /// A handle that is not null, and that the layer does not know, is no better than none.
        fn known(handle: impl vk::Handle, element: Option<Element>) -> Element {
            if is_null(handle) { Element::Null } else { element.unwrap_or_default() }
        }
        let buffer = |it: &vk::DescriptorBufferInfo| {
            let buffer = objects.buffers.get(it.buffer);
            known(it.buffer, buffer.map(|buffer| Element::Buffer { buffer, offset: it.offset, range: it.range }))
        };
        let image = |it: &vk::DescriptorImageInfo| {
            let sampler = objects.samplers.get(it.sampler).filter(|_| has_sampler(self.ty));
            if self.ty == DescriptorType::SAMPLER {
                return sampler.map(Element::Sampler).unwrap_or_default();
            }
            let view = objects.image_views.get(it.image_view);
            known(it.image_view, view.map(|view| Element::Image { view, layout: it.image_layout, sampler }))
        };
        let elements = match &self.payload {
            Payload::Buffers(all) => all.iter().map(buffer).collect(),
            Payload::Texels(all) => {
                all.iter().map(|&it| known(it, objects.buffer_views.get(it).map(Element::Texels))).collect()
            }
            Payload::Images(all) => all.iter().map(image).collect(),
            Payload::Structures(all) => {
                all.iter().map(|&it| known(it, objects.structures.get(it).map(Element::Structure))).collect()
            }
            Payload::Bytes(all) => all.iter().copied().map(Element::Byte).collect(),
            Payload::Unknown => Vec::new(),
        };
        set.write(self.binding, self.element, elements);
    }

    /// The binding, the first element and the count.
    pub fn range(&self) -> [u32; 3] {
        let count = match &self.payload {
            Payload::Buffers(all) => all.len(),
            Payload::Texels(all) => all.len(),
            Payload::Images(all) => all.len(),
            Payload::Structures(all) => all.len(),
            Payload::Bytes(all) => all.len(),
            Payload::Unknown => 0,
        };
        [self.binding, self.element, count as u32]
    }

    /// Lends it as Vulkan takes it, for a push.
    pub fn lend(&self, push: impl FnOnce(&vk::WriteDescriptorSet)) {
        let write = vk::WriteDescriptorSet::default().dst_binding(self.binding).dst_array_element(self.element);
        let write = write.descriptor_type(self.ty).descriptor_count(self.range()[2]);
        match &self.payload {
            Payload::Buffers(all) => push(&write.buffer_info(all)),
            Payload::Texels(all) => push(&write.texel_buffer_view(all)),
            Payload::Images(all) => push(&write.image_info(all)),
            Payload::Structures(all) => {
                push(&write.push_next(
                    &mut vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(all),
                ));
            }
            // Vulkan lets no inline block be pushed.
            Payload::Bytes(_) | Payload::Unknown => {}
        }
    }
}

impl Payload {
    /// An empty one.
    fn of_type(ty: DescriptorType) -> Self {
        match ty {
            DescriptorType::UNIFORM_BUFFER
            | DescriptorType::STORAGE_BUFFER
            | DescriptorType::UNIFORM_BUFFER_DYNAMIC
            | DescriptorType::STORAGE_BUFFER_DYNAMIC => Self::Buffers(Vec::new()),
            DescriptorType::UNIFORM_TEXEL_BUFFER | DescriptorType::STORAGE_TEXEL_BUFFER => Self::Texels(Vec::new()),
            DescriptorType::SAMPLER
            | DescriptorType::COMBINED_IMAGE_SAMPLER
            | DescriptorType::SAMPLED_IMAGE
            | DescriptorType::STORAGE_IMAGE
            | DescriptorType::INPUT_ATTACHMENT => Self::Images(Vec::new()),
            DescriptorType::ACCELERATION_STRUCTURE_KHR => Self::Structures(Vec::new()),
            DescriptorType::INLINE_UNIFORM_BLOCK => Self::Bytes(Vec::new()),
            _ => Self::Unknown,
        }
    }
}
