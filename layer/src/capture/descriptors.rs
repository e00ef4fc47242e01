//! What the bindings that a pipeline uses hold, as it is submitted.

use spvray_format::declared::{Declared, slots};
use spvray_job::{self as job, Binding, BufferRange, Descriptor, Level};
use spvray_module::{DescriptorCount, Slot};

use super::draft::Draft;
use super::scene;
use crate::record::bound::Binds;
use crate::track::descriptors::Element;
use crate::track::resources::{self, Buffer};
use crate::track::{Objects, Ref, Supported};

/// A binding that a shader uses.
pub struct Use {
    pub slot: Slot,
    /// That of its variable.
    name: String,
    /// What refers to something destroyed is unwritten.
    elements: Vec<Element>,
    dynamic_offsets: Vec<u32>,
    may_go_unused: bool,
}

pub fn uses(objects: &Objects, declared: &[Declared], binds: &Binds) -> Vec<Use> {
    let of_slot = |(slot, declared): (Slot, Vec<Declared>)| {
        let bound = binds.sets.get(&slot.set).filter(|bound| bound.set.is_alive());
        let layout = bound.and_then(|bound| bound.set.layout.0.get(&slot.binding));
        let mut elements = bound.map_or(Vec::new(), |bound| bound.set.elements(slot.binding));
        if !matches!(elements.last(), Some(Element::Byte(_))) {
            elements.truncate(declared.iter().map(|it| it.capacity).max().unwrap_or(1));
        }
        let may_go_unused = layout.is_some_and(|it| it.is_partially_bound);
        let is_spare = |it: &Element| matches!(it, Element::Structure(top) if may_go_unused && scene::has_lost_a_mesh(objects, top));
        elements.iter_mut().filter(|it| is_stale(it) || is_spare(it)).for_each(|it| *it = Element::Unwritten);
        let offsets = bound.filter(|_| layout.is_some_and(|it| it.is_dynamic()));
        let offsets = offsets.and_then(|it| it.dynamic_offsets.get(it.set.layout.dynamic_before(slot.binding)..));
        let is_named = |name: &&str| !name.is_empty() && !name.starts_with('%');
        Use {
            slot: Slot { writable: declared.iter().any(|it| it.variable.slot.is_some_and(|it| it.writable)), ..slot },
            name: declared[0]
                .names()
                .find(is_named)
                .map_or_else(|| format!("set{}_binding{}", slot.set, slot.binding), String::from),
            elements,
            dynamic_offsets: offsets.unwrap_or_default().to_vec(),
            may_go_unused,
        }
    };
    slots(declared.iter().filter(|it| it.variable.used)).into_iter().map(of_slot).collect()
}

fn is_stale(element: &Element) -> bool {
    match element {
        Element::Buffer { buffer, .. } => !buffer.is_alive() || !buffer.is_backed(),
        Element::Texels(view) => !view.is_alive() || !view.buffer.is_alive() || !view.buffer.is_backed(),
        Element::Image { view, .. } => !view.is_alive() || !view.image.is_alive() || !view.image.is_backed(),
        Element::Structure(structure) => !structure.is_alive(),
        Element::Unwritten | Element::Null | Element::Sampler(_) | Element::Byte(_) => false,
    }
}

impl Use {
    /// Each with the name that it takes if it has none.
    pub fn buffers(&self) -> impl Iterator<Item = (Ref<Buffer>, String)> {
        self.elements.iter().enumerate().filter_map(|(index, element)| match element {
            Element::Buffer { buffer, .. } => Some((buffer.clone(), self.name_at(index))),
            Element::Texels(view) => Some((view.buffer.clone(), self.name_at(index))),
            _ => None,
        })
    }

    fn name_at(&self, index: usize) -> String {
        if self.slot.count == DescriptorCount::One { self.name.clone() } else { format!("{}_{index}", self.name) }
    }
}

impl Draft {
    /// The buffers must have been added.
    pub fn binding(&mut self, used: &Use) -> Supported<Binding> {
        let Slot { set, binding, .. } = used.slot;
        let descriptors = match used.elements.last() {
            None => vec![Descriptor::Unwritten],
            Some(Element::Byte(_)) => vec![self.inline_block(used)],
            Some(_) => {
                let all = (0..used.elements.len()).map(|index| self.descriptor(used, index));
                all.collect::<Supported<_>>()
                    .map_err(|cause| format!("in `{}` (set {set}, binding {binding}), {cause}", used.name))?
            }
        };
        Ok(Binding { set, binding, descriptors })
    }

    fn inline_block(&mut self, used: &Use) -> Descriptor {
        let bytes: Vec<_> =
            used.elements.iter().map(|it| if let Element::Byte(byte) = it { *byte } else { 0 }).collect();
        let (name, size) = (self.name(&used.name), bytes.len());
        let buffer = self.job.buffers.add(job::Buffer { name, data: bytes.into(), address: None });
        Descriptor::buffer(BufferRange { buffer, offset: 0, size })
    }

    fn descriptor(&mut self, used: &Use, index: usize) -> Supported<Descriptor> {
        Ok(match &used.elements[index] {
            Element::Unwritten | Element::Byte(_) => Descriptor::Unwritten,
            Element::Null => Descriptor::Null,
            Element::Buffer { buffer, offset, range } => Descriptor::Buffer {
                range: self.buffers[&buffer.number].part(*offset, *range),
                dynamic_offset: used.dynamic_offsets.get(index).copied().unwrap_or(0),
            },
            Element::Texels(view) => Descriptor::TexelBuffer(
                self.buffers[&view.buffer.number].part(view.offset, view.range),
                resources::format(view.format)?,
            ),
            Element::Image { view, layout, sampler } => Descriptor::Image {
                view: self.view(view, &used.name_at(index), *layout, used.may_go_unused)?,
                sampler: sampler.as_ref().map(|sampler| self.sampler(sampler)).transpose()?,
            },
            Element::Sampler(sampler) => Descriptor::Sampler(self.sampler(sampler)?),
            Element::Structure(structure) if scene::level(structure) == Level::Bottom => {
                return Err(format!("`{}` is a bottom level, where a top level must be", scene::name(structure)));
            }
            Element::Structure(structure) => Descriptor::TopLevel(self.structure(structure)),
        })
    }
}
