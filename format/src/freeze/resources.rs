//! `[buffers]`, `[images]` and `[samplers]`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use spvray_job::{Buffer, Descriptor, GroupHandle, Handle, Resource, Sampler};

use super::Writer;
use super::item::{Item, Table};
use super::values::MAX_VALUE_BYTES;
use crate::types::find_type;
use crate::words::{ADDRESS_MODES, BORDER_COLORS, COMPARE_OPS, DIMENSIONS, FILTERS, word_for};

/// In a larger buffer, handles are left among the bytes.
const MAX_TABLE_BYTES: usize = 1 << 16;

/// By offset, the groups whose handles a buffer starts with.
type Handles = BTreeMap<usize, String>;

impl<'j> Writer<'j> {
    pub(super) fn buffers(&mut self) -> Vec<String> {
        let (job, blocks, mut handles) = (self.job, self.blocks(), self.handles());
        let mut sections = Vec::new();
        for buffer in job.buffers.handles() {
            let contents = match blocks.get(&buffer).and_then(|block| self.typed(buffer, block)) {
                Some(typed) => typed,
                None => self.raw(buffer, handles.remove(&buffer).unwrap_or_default()),
            };
            let (key, Buffer { data, address, .. }) =
                (&self.keys.resources[&Resource::Buffer(buffer)], &job.buffers[buffer]);
            let table = key.table().maybe("address", address.map(Item::hexadecimal)).with("size", data.bytes.len());
            sections.push(table.and(contents).entry("buffers", &key.key));
        }
        for (alias, key) in job.aliases.iter().zip(&self.keys.aliases) {
            let table = key
                .table()
                .with("within", self.keys.resource(Resource::Buffer(alias.range.buffer)))
                .unless("offset", alias.range.offset, 0)
                .with("size", alias.range.size)
                .maybe("address", alias.address.map(Item::hexadecimal));
            sections.push(table.entry("buffers", &key.key));
        }
        sections
    }

    /// The name of a block that each small buffer is bound to from its start.
    fn blocks(&self) -> HashMap<Handle<Buffer>, String> {
        let (mut blocks, mut seen) = (HashMap::new(), HashSet::new());
        for dispatch in
            self.job.dispatches().filter(|it| seen.insert((it.pipeline, std::sync::Arc::as_ptr(&it.bindings))))
        {
            for declared in self.declared_by(dispatch.pipeline) {
                let (Some(slot), Some(block)) = (declared.variable.slot, &declared.block) else { continue };
                let bindings = dispatch.bindings.iter().filter(|it| (it.set, it.binding) == (slot.set, slot.binding));
                for descriptor in bindings.flat_map(|binding| &binding.descriptors) {
                    if let Descriptor::Buffer { range, dynamic_offset: 0 } = descriptor
                        && range.offset == 0
                        && range.size <= MAX_VALUE_BYTES
                    {
                        blocks.entry(range.buffer).or_insert_with(|| block.clone());
                    }
                }
            }
        }
        blocks
    }

    /// The handles in the tables of every dispatch.
    fn handles(&self) -> HashMap<Handle<Buffer>, Handles> {
        let (mut found, mut seen) = (HashMap::<_, Handles>::new(), HashSet::new());
        for dispatch in self.job.dispatches() {
            for table in dispatch.launch.tables().into_iter().flatten() {
                let Some(range) = self.addresses.reach(&table.start).map(|it| it.part(0, table.size)) else { continue };
                let bytes = &self.job.buffers[range.buffer].data.bytes;
                if bytes.len() > MAX_TABLE_BYTES || !seen.insert((dispatch.pipeline, range, table.stride)) {
                    continue;
                }
                let records = GroupHandle::of_records(&bytes[range.offset..range.end()], table.stride).enumerate();
                found.entry(range.buffer).or_default().extend(records.filter_map(|(index, handle)| {
                    Some((range.offset + index * table.stride as usize, self.group_with(dispatch.pipeline, handle)?))
                }));
            }
        }
        found
    }

    fn typed(&mut self, buffer: Handle<Buffer>, block: &str) -> Option<Table> {
        let (job, data) = (self.job, &self.job.buffers[buffer].data);
        let shaders = self.declared.keys().map(|&shader| &job.shaders[shader]);
        let shape = self.types.entry(block.into()).or_insert_with(|| find_type(block, shaders).ok()).clone()?;
        let value = self.value(&shape, data).filter(|_| data.bytes.iter().any(|&byte| byte != 0))?;
        Some(Table::default().with("type", block).with("value", value))
    }

    /// The reader pads the bytes with zeros, and then lays the handles over them.
    fn raw(&mut self, buffer: Handle<Buffer>, handles: Handles) -> Table {
        let data = &self.job.buffers[buffer].data;
        let mut bytes = Cow::from(&data.bytes[..]);
        handles.keys().for_each(|&offset| bytes.to_mut()[offset..][..GroupHandle::SIZE].fill(0));
        let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let end =
            data.addresses.iter().map(|offset| offset + 8).fold(end.next_multiple_of(4), usize::max).min(bytes.len());
        match &mut bytes {
            Cow::Borrowed(bytes) => *bytes = &bytes[..end],
            Cow::Owned(bytes) => bytes.truncate(end),
        }
        let key = self.keys.resource(Resource::Buffer(buffer));
        let handles = Table::from_iter(handles.into_iter().map(|(offset, group)| (offset.to_string(), group)));
        Table::default()
            .maybe("bytes", (end > 0).then(|| self.files.bytes(key, bytes)))
            .maybe("addresses", (!data.addresses.is_empty()).then(|| Item::list(data.addresses.iter().copied())))
            .unless("handles", handles, Table::default())
    }

    pub(super) fn images(&mut self) -> Vec<String> {
        let entry = |handle| {
            let (image, key) = (&self.job.images[handle], &self.keys.resources[&Resource::Image(handle)]);
            let sides = image.extent.iter().rposition(|&side| side > 1).map_or(1, |last| last + 1);
            let is_blank = image.bytes.iter().all(|&byte| byte == 0);
            let is_zeroed = is_blank && !image.format.is_compressed() && !self.job.unfilled_images.contains(&handle);
            key.table()
                .with("format", image.format.to_string())
                .with("dimension", word_for(&DIMENSIONS, image.dimension))
                .with("size", Item::list(image.extent[..sides].iter().copied()))
                .unless("layers", image.layers, 1)
                .unless("mip_levels", image.mip_levels, 1)
                .maybe("bytes", (!is_blank).then(|| self.files.bytes(&key.key, &image.bytes[..])))
                .maybe("fill", is_zeroed.then(|| Item::list(vec![0u32; image.format.channels()])))
                .entry("images", &key.key)
        };
        self.job.images.handles().map(entry).collect()
    }

    pub(super) fn samplers(&self) -> Vec<String> {
        self.keys.samplers.iter().map(|(&it, key)| sampler(&self.job.samplers[it]).entry("samplers", key)).collect()
    }
}

fn sampler(sampler: &Sampler) -> Table {
    let default = Sampler::plain(sampler.unnormalized_coordinates);
    let filter = |filter| word_for(&FILTERS, filter);
    let modes = |sampler: &Sampler| sampler.address_modes.map(|mode| word_for(&ADDRESS_MODES, mode));
    let border = |sampler: &Sampler| word_for(&BORDER_COLORS, sampler.border_color);
    Table::default()
        .unless("mag_filter", filter(sampler.mag_filter), filter(default.mag_filter))
        .unless("min_filter", filter(sampler.min_filter), filter(default.min_filter))
        .unless("mipmap_mode", filter(sampler.mipmap_mode), filter(default.mipmap_mode))
        .unless("address_mode", modes(sampler), modes(&default))
        .unless("mip_lod_bias", sampler.mip_lod_bias, default.mip_lod_bias)
        .unless("min_lod", sampler.min_lod, default.min_lod)
        .unless("max_lod", sampler.max_lod, default.max_lod)
        .maybe("compare", sampler.compare.map(|op| word_for(&COMPARE_OPS, op)))
        .unless("border_color", border(sampler), border(&default))
        .unless("unnormalized_coordinates", sampler.unnormalized_coordinates, false)
}
