//! What a dispatch binds, by set and binding.

use std::sync::Arc;

use spvray_job::{BufferRange, Descriptor, Dispatch, ImageView, Resource, Swizzle};
use spvray_module::DescriptorKind;

use super::Writer;
use super::item::{Item, Table};
use crate::declared::slots;
use crate::words::{SWIZZLES, word_for};

impl Writer<'_> {
    /// Only what the pipeline declares is written, and as it declares it.
    pub(super) fn bindings(&mut self, dispatch: &Dispatch) -> Table {
        let key = (dispatch.pipeline, Arc::as_ptr(&dispatch.bindings));
        if let Some(known) = self.bindings.get(&key) {
            return known.clone();
        }
        let entries = slots(self.declared_by(dispatch.pipeline)).into_iter().map(|(slot, declared)| {
            let bound = dispatch.bindings.iter().find(|it| (it.set, it.binding) == (slot.set, slot.binding));
            let capacity = declared.iter().map(|it| it.capacity).max().unwrap_or(1);
            let descriptors =
                bound.map_or(&[Descriptor::Unwritten][..], |it| &it.descriptors[..it.descriptors.len().min(capacity)]);
            let elements: Vec<_> = descriptors.iter().map(|it| self.descriptor(it, slot.kind)).collect();
            let runs = elements.chunk_by(|a, b| a.is_none() && b.is_none());
            let items =
                runs.map(|run| run[0].clone().unwrap_or_else(|| Table::default().with("unwritten", run.len()).into()));
            (format!("{}.{}", slot.set, slot.binding), Item::one_or_more(items))
        });
        let table: Table = entries.collect();
        self.bindings.insert(key, table.clone());
        table
    }

    /// `None` for one that is of no use to a shader that wants this kind.
    fn descriptor(&self, descriptor: &Descriptor, kind: DescriptorKind) -> Option<Item> {
        use DescriptorKind::*;
        let sampler = descriptor.sampler().map(|sampler| &self.keys.samplers[&sampler]);
        let table = match (*descriptor, kind) {
            (_, Sampler) => return sampler.map(Item::from),
            (Descriptor::Null, _) => Table::default(),
            (Descriptor::TopLevel(level), AccelerationStructure) => return Some(self.keys.structure(level).into()),
            (Descriptor::Buffer { range, dynamic_offset }, UniformBuffer | StorageBuffer) => {
                self.range(range).unless("dynamic_offset", dynamic_offset, 0)
            }
            (Descriptor::TexelBuffer(range, format), UniformTexelBuffer | StorageTexelBuffer) => {
                self.range(range).with("format", format.to_string())
            }
            (Descriptor::Image { view, .. }, StorageImage) => {
                self.view(ImageView { swizzle: Swizzle::IDENTITY, ..view })
            }
            (Descriptor::Image { view, .. }, SampledImage) => self.view(view),
            (Descriptor::Image { view, .. }, CombinedImageSampler) => self.view(view).with("sampler", sampler?),
            _ => return None,
        };
        Some(if let [(_, name)] = &table.0[..] { name.clone() } else { table.into() })
    }

    fn range(&self, BufferRange { buffer, offset, size }: BufferRange) -> Table {
        Table::default()
            .with("buffer", self.keys.resource(Resource::Buffer(buffer)))
            .unless("offset", offset, 0)
            .unless("size", size, self.job.buffers[buffer].data.bytes.len() - offset)
    }

    fn view(&self, view: ImageView) -> Table {
        let image = &self.job.images[view.image];
        let letters = |swizzle: [Swizzle; 4]| String::from_iter(swizzle.map(|it| word_for(&SWIZZLES, it)));
        Table::default()
            .with("image", self.keys.resource(Resource::Image(view.image)))
            .unless("format", view.format.to_string(), image.format.to_string())
            .unless("base_level", view.base_level, 0)
            .unless("levels", view.levels, image.mip_levels - view.base_level)
            .unless("base_layer", view.base_layer, 0)
            .unless("layers", view.layers, image.layers - view.base_layer)
            .unless("swizzle", letters(view.swizzle), letters(Swizzle::IDENTITY))
    }
}
