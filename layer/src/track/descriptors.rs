//! Descriptor sets, and their layouts.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ash::vk::{self, DescriptorType};

use super::history::Structure;
use super::registry::{Ref, Registry};
use super::resources::{Buffer, BufferView, ImageView, Sampler};
use crate::process::lock;
use crate::raw;

pub struct SetLayout(pub BTreeMap<u32, BindingLayout>);

pub struct BindingLayout {
    pub ty: DescriptorType,
    pub count: u32,
    pub immutable_samplers: Vec<Option<Ref<Sampler>>>,
    pub is_partially_bound: bool,
}

/// Its set layouts.
pub struct PipelineLayout(pub Vec<Option<Ref<SetLayout>>>);

pub struct Set {
    pub layout: Ref<SetLayout>,
    /// Each binding's elements, up to the last that was written.
    bindings: Mutex<BTreeMap<u32, Vec<Element>>>,
}

#[derive(Clone, Default)]
pub enum Element {
    #[default]
    Unwritten,
    Null,
    Buffer {
        buffer: Ref<Buffer>,
        offset: u64,
        range: u64,
    },
    Texels(Ref<BufferView>),
    /// The sampler is that of a combined image sampler.
    Image {
        view: Ref<ImageView>,
        layout: vk::ImageLayout,
        sampler: Option<Ref<Sampler>>,
    },
    Sampler(Ref<Sampler>),
    Structure(Ref<Structure>),
    /// Of an inline uniform block.
    Byte(u8),
}

impl SetLayout {
    /// # Safety
    /// `info` is as the program gave it.
    pub unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo, samplers: &Registry<Sampler>) -> Self {
        // SAFETY: as the caller promises. Immutable samplers are read only for the types that have them.
        unsafe {
            let flags = raw::find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next);
            let flags = flags.map_or(&[][..], |it| raw::slice(it.p_binding_flags, it.binding_count));
            let binding = |(index, it): (usize, &vk::DescriptorSetLayoutBinding)| {
                let immutable = raw::slice(
                    it.p_immutable_samplers,
                    if has_sampler(it.descriptor_type) { it.descriptor_count } else { 0 },
                );
                let layout = BindingLayout {
                    ty: it.descriptor_type,
                    count: it.descriptor_count,
                    immutable_samplers: immutable.iter().map(|&sampler| samplers.get(sampler)).collect(),
                    is_partially_bound: flags
                        .get(index)
                        .is_some_and(|it| it.contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND)),
                };
                (it.binding, layout)
            };
            Self(raw::slice(info.p_bindings, info.binding_count).iter().enumerate().map(binding).collect())
        }
    }

    /// Whether it is defined as another is, as far as a capture can tell.
    pub fn is_like(&self, other: &Self) -> bool {
        let shape = |(&binding, it): (&u32, &BindingLayout)| (binding, it.ty, it.count);
        self.0.iter().map(shape).eq(other.0.iter().map(shape))
    }

    /// How many dynamic offsets belong to the bindings before one.
    pub fn dynamic_before(&self, binding: u32) -> usize {
        self.0.range(..binding).filter(|(_, it)| it.is_dynamic()).map(|(_, it)| it.count as usize).sum()
    }

    /// The binding and element of each descriptor from one on. What overruns a binding goes on in the next.
    fn places(&self, binding: u32, element: u32) -> impl Iterator<Item = (u32, u32)> {
        let mut skipped = element;
        self.0.range(binding..).flat_map(move |(&binding, layout)| {
            let first = skipped.min(layout.count);
            skipped -= first;
            (first..layout.count).map(move |element| (binding, element))
        })
    }
}

impl BindingLayout {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.ty, DescriptorType::UNIFORM_BUFFER_DYNAMIC | DescriptorType::STORAGE_BUFFER_DYNAMIC)
    }
}

impl Set {
    pub fn new(layout: Ref<SetLayout>) -> Self {
        Self { layout, bindings: Mutex::default() }
    }

    /// One that has the same descriptors now.
    pub fn duplicate(&self) -> Self {
        Self { layout: self.layout.clone(), bindings: lock(&self.bindings).clone().into() }
    }

    pub fn write(&self, binding: u32, element: u32, elements: Vec<Element>) {
        let mut bindings = lock(&self.bindings);
        for ((binding, at), element) in self.layout.places(binding, element).zip(elements) {
            let (all, at) = (bindings.entry(binding).or_default(), at as usize);
            all.resize(all.len().max(at + 1), Element::Unwritten);
            all[at] = element;
        }
    }

    pub fn read(&self, binding: u32, element: u32, count: u32) -> Vec<Element> {
        let bindings = lock(&self.bindings);
        let read =
            |(binding, at)| bindings.get(&binding).and_then(|all| all.get(at as usize)).cloned().unwrap_or_default();
        self.layout.places(binding, element).take(count as usize).map(read).collect()
    }

    /// A binding's elements, with its immutable samplers in place.
    pub fn elements(&self, binding: u32) -> Vec<Element> {
        let mut all = lock(&self.bindings).get(&binding).cloned().unwrap_or_default();
        let Some(layout) = self.layout.0.get(&binding) else { return all };
        all.resize(all.len().max(layout.immutable_samplers.len()), Element::Unwritten);
        for (element, immutable) in all.iter_mut().zip(&layout.immutable_samplers) {
            match element {
                Element::Image { sampler, .. } => sampler.clone_from(immutable),
                _ if layout.ty == DescriptorType::SAMPLER => {
                    *element = immutable.clone().map(Element::Sampler).unwrap_or_default()
                }
                _ => {}
            }
        }
        all
    }
}

pub fn has_sampler(ty: DescriptorType) -> bool {
    matches!(ty, DescriptorType::SAMPLER | DescriptorType::COMBINED_IMAGE_SAMPLER)
}
