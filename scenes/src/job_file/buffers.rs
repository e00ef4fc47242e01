//! `[buffers]`.

use std::sync::Arc;

use spvray_job::{Buffer, Data, Format, Handle};
use spvray_module::Shape;

use super::node::Node;
use super::{Loader, types};
use crate::value::Layout;
use crate::{Error, Result};

const KEYS: [&str; 9] = ["value", "bytes", "texels", "type", "format", "length", "size", "address", "addresses"];

impl Loader<'_> {
    pub(super) fn fill_buffers(&mut self) -> Result<()> {
        let nodes = self.root.section("buffers")?;
        for &node in &nodes {
            self.fill_buffer(node.with_keys(&KEYS)?)?;
        }
        let placed =
            self.job.buffers.iter().zip(nodes).filter_map(|(buffer, node)| Some((buffer.address?, buffer, node)));
        let mut placed: Vec<_> = placed.collect();
        placed.sort_by_key(|&(address, ..)| address);
        for ((start, buffer, _), (next, _, node)) in placed.iter().zip(placed.iter().skip(1)) {
            if next - start < buffer.data.bytes.len() as u64 {
                return Err(node.error(format!("the address {next:#x} is inside the buffer `{}`", buffer.name)));
            }
        }
        Ok(())
    }

    fn fill_buffer(&mut self, node: Node) -> Result<()> {
        let handle = self.scope.buffer(node.key, node)?;
        let declared = || types::merge(self.uses.get(node.key)?.iter().filter_map(|it| it.shape.as_ref()));
        let shape = node.read("type", |name| types::named(name, &self.job.shaders))?.or_else(declared);
        self.buffer_shapes.extend(shape.clone().map(|shape| (handle, shape)));
        let format = self.texel_format(node)?;

        let contents = node.choice(&["value", "bytes", "texels"])?;
        let Layout { mut data, counters } = match contents.map(|contents| (contents.key, contents)) {
            Some(("value", value)) => self.layout(value, &*self.buffer_shape(handle, value)?)?,
            Some(("bytes", _)) => Layout { data: self.raw_data(node, "bytes", "addresses")?, counters: Vec::new() },
            Some((_, texels)) => {
                let format = format.ok_or_else(|| texels.error("`texels` need a `format`"))?;
                Layout { data: self.texels(texels, format)?.into(), counters: Vec::new() }
            }
            None => Layout::default(),
        };
        node.only_with("addresses", "bytes")?;
        let size = match node.choice(&["length", "size"])? {
            Some(size) if size.key == "size" => size.within(1..=usize::MAX)?,
            Some(length) => size_for_length(length, shape.as_deref(), format, &data)?,
            None if contents.is_some() => data.bytes.len(),
            None => shape.map_or(0, |shape| shape.size as usize),
        };
        if size == 0 {
            return Err(
                node.error(format!("the buffer `{}` is empty: give it contents, a `length` or a `size`", node.key))
            );
        }
        self.spend_on_resource(node, size)?;
        resize(&mut data, size);
        self.counters
            .extend(counters.into_iter().filter(|it| it.offset + it.scalar.size() <= size).map(|it| (handle, it)));
        self.job.buffers[handle].data = data;
        Ok(())
    }

    /// A buffer's own `format`, or else one that a shader declares for it.
    pub(super) fn texel_format(&self, buffer: Node) -> Result<Option<Format>> {
        let declared = || self.uses.get(buffer.key)?.iter().find_map(|it| Format::from_spirv(it.image?.format));
        Ok(buffer.read("format", types::format)?.or_else(declared))
    }

    pub(super) fn buffer_shape(&self, buffer: Handle<Buffer>, at: Node) -> Result<Arc<Shape>> {
        self.buffer_shapes.get(&buffer).cloned().ok_or_else(|| untyped(&self.job.buffers[buffer].name, at))
    }
}

pub fn untyped(name: &str, at: Node) -> Error {
    at.error(format!(
        "`{name}` has no layout, as no dispatch binds it to a block: bind it, name its `type`, or use `bytes`"
    ))
}

fn size_for_length(length: Node, shape: Option<&Shape>, format: Option<Format>, data: &Data) -> Result<usize> {
    let array = shape.and_then(types::runtime_array).or(format.map(|format| (0, format.texel_size())));
    let (offset, stride) =
        array.ok_or_else(|| length.error("`length` needs a type that ends in a runtime array; use `size`"))?;
    match length.within(0..=usize::MAX)?.saturating_mul(stride).saturating_add(offset) {
        size if size < data.bytes.len() => Err(length.error("the contents have more elements than `length`")),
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
