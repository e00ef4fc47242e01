//! `[buffers]`.

use std::sync::Arc;

use spvray_job::{Buffer, Data, Format, GroupHandle, Handle};
use spvray_module::Shape;

use super::node::Node;
use super::scope::Named;
use super::{Loader, types};
use crate::value::{FrameCounter, Layout};
use crate::{Error, Result};

const KEYS: [&str; 13] = [
    "value",
    "bytes",
    "texels",
    "type",
    "format",
    "length",
    "size",
    "address",
    "addresses",
    "handles",
    "within",
    "offset",
    "name",
];

/// What a buffer's entry gives.
struct Described {
    shape: Option<Arc<Shape>>,
    contents: Option<Layout>,
    /// 0 if nothing tells it.
    size: usize,
}

impl Loader<'_> {
    pub(super) fn fill_buffers(&mut self) -> Result<()> {
        let (nodes, mut aliases) = (self.root.section("buffers")?, Vec::new());
        for &node in &nodes {
            node.with_keys(&KEYS)?.only_with("offset", "within")?;
            match self.scope.get(node.key) {
                Some(&Named::Alias(alias)) => aliases.push((node, alias)),
                _ => self.fill_buffer(node)?,
            }
        }
        aliases.into_iter().try_for_each(|(node, alias)| self.fill_alias(node, alias))?;
        nodes.iter().try_for_each(|&node| self.place_handles(node))?;
        self.job.check_addresses().map_err(|fault| {
            let node = nodes.iter().find(|node| node.name().is_ok_and(|name| name == fault.place));
            node.unwrap_or(&self.root).error(fault.cause)
        })
    }

    fn fill_buffer(&mut self, node: Node) -> Result<()> {
        let handle = self.scope.buffer(node.key, node)?;
        let Described { shape, contents, size } = self.describe_buffer(node)?;
        if size == 0 {
            return Err(
                node.error(format!("the buffer `{}` is empty: give it contents, a `length` or a `size`", node.key))
            );
        }
        self.spend_on_resource(node, size)?;
        self.buffer_shapes.extend(shape.map(|shape| (handle, shape)));
        let Layout { mut data, counters } = contents.unwrap_or_default();
        resize(&mut data, size);
        self.add_counters(handle, 0, size, counters);
        self.job.buffers[handle].data = data;
        Ok(())
    }

    /// Its contents, if it has any, are laid over those of the buffer that it is within.
    fn fill_alias(&mut self, node: Node, alias: usize) -> Result<()> {
        let Described { shape, contents, size } = self.describe_buffer(node)?;
        let range = &mut self.job.aliases[alias].range;
        let (buffer, start) = (range.buffer, range.offset);
        let Buffer { name, data: memory, .. } = &mut self.job.buffers[buffer];
        let room = memory.bytes.len().saturating_sub(start);
        range.size = if size == 0 { room } else { size };
        if !(1..=room).contains(&range.size) {
            let length = memory.bytes.len();
            return Err(node.error(format!("{size} bytes at offset {start} do not fit in the {length} of `{name}`")));
        }
        self.alias_shapes[alias] = shape;
        let Some(Layout { mut data, counters }) = contents else { return Ok(()) };
        resize(&mut data, size);
        memory.bytes[start..][..size].copy_from_slice(&data.bytes);
        memory.addresses.retain(|&offset| offset + 8 <= start || offset >= start + size);
        memory.addresses.extend(data.addresses.iter().map(|offset| start + offset));
        self.add_counters(buffer, start, size, counters);
        Ok(())
    }

    fn describe_buffer(&mut self, node: Node) -> Result<Described> {
        let declared = || types::merge(self.uses.get(node.key)?.iter().filter_map(|it| it.shape.as_ref()));
        let shape = node.read("type", |name| types::named(name, &self.job.shaders))?.or_else(declared);
        let format = self.texel_format(node)?;
        let contents = match node.choice(&["value", "bytes", "texels"])?.map(|contents| (contents.key, contents)) {
            Some(("value", value)) => {
                Some(self.layout(value, shape.as_ref().ok_or_else(|| untyped(node.key, value))?)?)
            }
            Some(("bytes", _)) => Some(self.raw_data(node, "bytes", "addresses")?.into()),
            Some((_, texels)) => {
                let format = format.ok_or_else(|| texels.error("`texels` need a `format`"))?;
                Some(Data::from(self.texels(texels, format)?).into())
            }
            None => None,
        };
        node.only_with("addresses", "bytes")?;
        let given = contents.as_ref().map(|contents| contents.data.bytes.len());
        let size = match node.choice(&["length", "size"])? {
            Some(size) if size.key == "size" => size.within(1..=usize::MAX)?,
            Some(length) => size_for_length(length, shape.as_deref(), format, given.unwrap_or(0))?,
            None => given.or(shape.as_ref().map(|shape| shape.size as usize)).unwrap_or(0),
        };
        Ok(Described { shape, contents, size })
    }

    /// Keeps the counters that lie within `size` bytes, which are at `start` in the buffer.
    fn add_counters(&mut self, buffer: Handle<Buffer>, start: usize, size: usize, counters: Vec<FrameCounter>) {
        let kept = counters.into_iter().filter(|it| it.offset + it.scalar.size() <= size);
        self.counters.extend(kept.map(|it| (buffer, FrameCounter { offset: start + it.offset, ..it })));
    }

    /// `handles = { OFFSET = "PIPELINE.GROUP" }`.
    fn place_handles(&mut self, node: Node) -> Result<()> {
        for entry in node.section("handles")? {
            let (range, handle) = (self.buffer_range(node.key, node)?, self.group_handle(entry)?);
            let fits = |offset: &usize| offset.saturating_add(GroupHandle::SIZE) <= range.size;
            let offset = entry.key.parse().ok().filter(fits).ok_or_else(|| {
                entry.error(format!("`{}` is no offset at which a handle fits in {} bytes", entry.key, range.size))
            })?;
            let bytes = &mut self.job.buffers[range.buffer].data.bytes;
            bytes[range.offset + offset..][..GroupHandle::SIZE].copy_from_slice(&handle.0);
        }
        Ok(())
    }

    /// A buffer's own `format`, or else one that a shader declares for it.
    pub(super) fn texel_format(&self, buffer: Node) -> Result<Option<Format>> {
        let declared = || self.uses.get(buffer.key)?.iter().find_map(|it| Format::from_spirv(it.image?.format));
        Ok(buffer.read("format", types::format)?.or_else(declared))
    }
}

pub fn untyped(name: &str, at: Node) -> Error {
    at.error(format!(
        "`{name}` has no layout, as no dispatch binds it to a block: bind it, name its `type`, or use `bytes`"
    ))
}

fn size_for_length(length: Node, shape: Option<&Shape>, format: Option<Format>, given: usize) -> Result<usize> {
    let array = shape.and_then(types::runtime_array).or(format.map(|format| (0, format.texel_size())));
    let (offset, stride) =
        array.ok_or_else(|| length.error("`length` needs a type that ends in a runtime array; use `size`"))?;
    match length.within(0..=usize::MAX)?.saturating_mul(stride).saturating_add(offset) {
        size if size < given => Err(length.error("the contents have more elements than `length`")),
        size => Ok(size),
    }
}

/// Pads with zeros or cuts short. Pages of zeros cost nothing until they are touched.
pub fn resize(data: &mut Data, size: usize) {
    if data.bytes.is_empty() {
        data.bytes = vec![0; size];
    }
    data.bytes.resize(size, 0);
    data.addresses.retain(|offset| offset + 8 <= size);
}
