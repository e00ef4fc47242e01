//! Where a build, a table or an indirect launch finds its data: in a buffer, at an address, or in bytes of its own.

use std::sync::Arc;

use spvray_job::{Buffer, Pointer};

use super::Loader;
use super::node::Node;
use super::scope::Named;
use crate::Result;

pub const POINTER_KEYS: [&str; 4] = ["buffer", "bytes", "address", "offset"];

impl Loader<'_> {
    /// Gives also the number of bytes from there to the end of what it points into.
    pub(super) fn pointer(&mut self, node: Node) -> Result<(Pointer, usize)> {
        let source = node.require_choice(&["buffer", "bytes", "address"])?;
        let offset = |length| node.read("offset", |offset| offset.within(0..=length)).map(Option::unwrap_or_default);
        match source.key {
            "buffer" => {
                let range = self.buffer_range(source.string()?, source)?;
                let offset = offset(range.size)?;
                let own_address = match self.scope.get(source.string()?) {
                    Some(&Named::Alias(alias)) => self.job.aliases[alias].address,
                    _ => None,
                };
                let in_memory = Pointer::Buffer { buffer: range.buffer, offset: (range.offset + offset) as u64 };
                Ok((own_address.map_or(in_memory, |it| Pointer::Address(it + offset as u64)), range.size - offset))
            }
            "bytes" => {
                let mut bytes = self.shared_bytes(source)?;
                let start = offset(bytes.len())?;
                // Bytes of a pointer's own have every alignment, so an offset that may break one needs a buffer.
                if !start.is_multiple_of(16) {
                    self.spend(source, bytes.len())?;
                    let name = format!("{}.{}", node.key, self.job.buffers.len());
                    let buffer = self.job.buffers.add(Buffer { name, data: bytes.to_vec().into(), address: None });
                    return Ok((Pointer::Buffer { buffer, offset: start as u64 }, bytes.len() - start));
                }
                if start > 0 {
                    self.spend(source, bytes.len() - start)?;
                    bytes = bytes[start..].to_vec().into();
                }
                Ok((Pointer::Bytes(bytes.clone()), bytes.len()))
            }
            _ => {
                node.forbid(&["offset"], "with `address`")?;
                let pointer = Pointer::Address(source.within(0..=u64::MAX)?);
                let reach = self.addresses.get_or_init(|| self.job.address_space()).reach(&pointer);
                Ok((pointer, reach.map_or(0, |range| range.size)))
            }
        }
    }

    /// A whole file is read once, however often it is named.
    pub(super) fn shared_bytes(&mut self, node: Node) -> Result<Arc<Vec<u8>>> {
        let whole = node.get("file").filter(|_| node.entries().is_ok_and(|entries| entries.len() == 1));
        let path = whole.map(Node::path).transpose()?;
        if let Some(known) = path.as_ref().and_then(|path| self.shared_files.get(path)) {
            return Ok(known.clone());
        }
        let bytes = Arc::new(self.bytes(node)?);
        self.spend(node, bytes.len())?;
        self.shared_files.extend(path.map(|path| (path, bytes.clone())));
        Ok(bytes)
    }
}

/// How many elements of `size` bytes lie wholly within `length`. With a stride of 0 there is at most one.
pub fn fitting(length: usize, stride: usize, size: usize) -> usize {
    length.checked_sub(size).map_or(0, |last| last.checked_div(stride).unwrap_or(0) + 1)
}
