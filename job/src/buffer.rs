//! Buffers, the memory that they share, and device addresses.

use std::sync::Arc;

use crate::store::{Handle, Store};

/// Bytes that the host wrote.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// The offsets of the 64-bit device addresses among them, which a real device must replace with its own.
    pub addresses: Vec<usize>,
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, addresses: Vec::new() }
    }
}

/// A buffer with memory of its own.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub data: Data,
    pub address: Option<u64>,
}

/// A buffer that is bound to a part of another's memory. Descriptors and steps name that other buffer.
#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    pub range: BufferRange,
    pub address: Option<u64>,
}

/// A part of a buffer, within its bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferRange {
    pub buffer: Handle<Buffer>,
    pub offset: usize,
    pub size: usize,
}

impl BufferRange {
    pub fn end(self) -> usize {
        self.offset + self.size
    }

    /// As many as there are of `size` bytes from `offset` in it.
    pub fn part(self, offset: u64, size: u64) -> Self {
        let offset = offset.min(self.size as u64) as usize;
        Self { offset: self.offset + offset, size: size.min((self.size - offset) as u64) as usize, ..self }
    }
}

/// Where a command finds its data: a `VkDeviceAddress`, or something that stands for one.
#[derive(Clone, Debug, PartialEq)]
pub enum Pointer {
    /// Bytes that nothing else reaches or changes, at an address that has every alignment.
    Bytes(Arc<Vec<u8>>),
    /// A place in a buffer, which need not have an address. It may be past the end.
    Buffer { buffer: Handle<Buffer>, offset: u64 },
    /// It may be in no buffer.
    Address(u64),
}

impl Pointer {
    pub fn to_floats(floats: &[f32]) -> Self {
        Self::Bytes(Arc::new(floats.iter().flat_map(|value| value.to_le_bytes()).collect()))
    }
}

/// A buffer or an alias, at its device address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mapping {
    pub address: u64,
    pub range: BufferRange,
}

impl Mapping {
    pub fn end(self) -> u64 {
        self.address.saturating_add(self.range.size as u64)
    }

    /// Whether the two give other bytes for some address.
    pub fn conflicts_with(self, other: Self) -> bool {
        let origin = |it: Self| (it.range.buffer, it.address.wrapping_sub(it.range.offset as u64));
        self.address < other.end() && other.address < self.end() && origin(self) != origin(other)
    }
}

/// What each device address leads to.
#[derive(Clone, Debug, Default)]
pub struct AddressSpace {
    /// In the order of their addresses, and so of their ends: one that lies wholly within another is left out.
    mappings: Vec<Mapping>,
    /// The address and the size of each buffer. One that has no address is at 0.
    buffers: Vec<(u64, usize)>,
}

impl AddressSpace {
    pub(crate) fn new(buffers: &Store<Buffer>, aliases: &[Alias]) -> Self {
        let mut mappings: Vec<_> = named_mappings(buffers, aliases).into_iter().map(|(_, mapping)| mapping).collect();
        mappings.dedup_by(|later, earlier| later.address < earlier.end() && later.end() <= earlier.end());
        Self { mappings, buffers: buffers.iter().map(|it| (it.address.unwrap_or(0), it.data.bytes.len())).collect() }
    }

    /// Of the mappings that start at or before `address`, the one that reaches furthest.
    #[inline]
    pub fn before(&self, address: u64) -> Option<Mapping> {
        self.mappings[..self.mappings.partition_point(|it| it.address <= address)].last().copied()
    }

    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings
    }

    /// The bytes from a pointer to the end of its buffer. `None` if it points into none.
    pub fn reach(&self, pointer: &Pointer) -> Option<BufferRange> {
        match *pointer {
            Pointer::Bytes(_) => None,
            Pointer::Buffer { buffer, offset } => {
                Some(BufferRange { buffer, offset: 0, size: self.buffers[buffer.index()].1 }.part(offset, u64::MAX))
            }
            Pointer::Address(address) => {
                let mapping = self.before(address).filter(|mapping| address < mapping.end())?;
                Some(mapping.range.part(address - mapping.address, u64::MAX))
            }
        }
    }

    /// A pointer's address, as far as its alignment goes.
    pub fn address(&self, pointer: &Pointer) -> u64 {
        match *pointer {
            Pointer::Bytes(_) => 0,
            Pointer::Buffer { buffer, offset } => self.buffers[buffer.index()].0.wrapping_add(offset),
            Pointer::Address(address) => address,
        }
    }
}

/// Every buffer and alias that has an address, in the order of those, the longest first.
pub(crate) fn named_mappings<'a>(buffers: &'a Store<Buffer>, aliases: &'a [Alias]) -> Vec<(&'a str, Mapping)> {
    let whole = buffers.handles().map(|buffer| {
        let Buffer { name, data, address } = &buffers[buffer];
        (name, *address, BufferRange { buffer, offset: 0, size: data.bytes.len() })
    });
    let all = whole.chain(aliases.iter().map(|alias| (&alias.name, alias.address, alias.range)));
    let mut all: Vec<_> =
        all.filter_map(|(name, address, range)| Some((name.as_str(), Mapping { address: address?, range }))).collect();
    all.sort_by_key(|(_, it)| (it.address, std::cmp::Reverse(it.range.size)));
    all
}

/// Gives the bytes that a part of a buffer holds now.
pub type ReadBuffer<'a> = &'a mut dyn FnMut(BufferRange) -> Vec<u8>;
