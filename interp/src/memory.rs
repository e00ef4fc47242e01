//! The bytes of a job's resources. They are relaxed atomics, so a shader's data race is never a Rust data race.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use spvray_job::{Buffer, Handle, Job, Resource};

use crate::vary::Ledger;

pub struct Cells {
    words: Box<[AtomicU32]>,
    len: usize,
}

impl Clone for Cells {
    fn clone(&self) -> Self {
        Self { words: self.words.iter().map(|word| AtomicU32::new(word.load(Relaxed))).collect(), len: self.len }
    }
}

impl Cells {
    pub fn new(bytes: &[u8]) -> Self {
        let (whole, rest) = bytes.as_chunks::<4>();
        let last = (!rest.is_empty()).then(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        let words = whole.iter().copied().chain(last).map(|word| AtomicU32::new(u32::from_le_bytes(word)));
        Self { words: words.collect(), len: bytes.len() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn words(&self) -> &[AtomicU32] {
        &self.words
    }

    /// The aligned word that holds the byte at `offset`.
    pub fn word(&self, offset: usize) -> u32 {
        self.words[offset / 4].load(Relaxed)
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let words: Vec<_> = self.words.iter().map(|word| word.load(Relaxed).to_le_bytes()).collect();
        let mut bytes = words.into_flattened();
        bytes.truncate(self.len);
        bytes
    }

    /// Reads from 1 to 4 bytes, which must be in range.
    #[inline(always)]
    pub fn read(&self, offset: usize, size: usize) -> u32 {
        if size == 4 && offset.is_multiple_of(4) {
            return self.words[offset / 4].load(Relaxed);
        }
        let byte = |at: usize| self.words[at / 4].load(Relaxed) >> (8 * (at % 4)) & 0xFF;
        (offset..offset + size).rev().fold(0, |value, at| value << 8 | byte(at))
    }

    /// Writes from 1 to 4 bytes, which must be in range. Their neighbours may be another thread's.
    #[inline(always)]
    pub fn write(&self, offset: usize, size: usize, value: u32) {
        if size == 4 && offset.is_multiple_of(4) {
            return self.words[offset / 4].store(value, Relaxed);
        }
        for (at, byte) in (offset..offset + size).zip(value.to_le_bytes()) {
            let shift = 8 * (at % 4);
            let replace = |word: u32| Some(word & !(0xFF << shift) | u32::from(byte) << shift);
            _ = self.words[at / 4].fetch_update(Relaxed, Relaxed, replace);
        }
    }

    pub fn write_bytes(&self, offset: usize, bytes: &[u8]) {
        for (chunk, at) in bytes.chunks(4).zip((offset..).step_by(4)) {
            self.write(at, chunk.len(), chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
        }
    }
}

/// A part of some cells that a pointer or a descriptor may reach.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub cells: &'a Cells,
    pub start: usize,
    pub size: usize,
    pub owner: Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    Resource(Resource),
    PushConstants,
    Workgroup,
}

impl<'a> Window<'a> {
    pub fn whole(cells: &'a Cells, owner: Owner) -> Self {
        Self { cells, start: 0, size: cells.len(), owner }
    }
}

pub struct Memory {
    buffers: Vec<Arc<Cells>>,
    images: Vec<Arc<Cells>>,
    tables: Vec<Arc<Cells>>,
    /// The buffers that have an address, in its order.
    addresses: Vec<(u64, Handle<Buffer>)>,
    /// Empty, except in a run that will be replayed.
    pub ledger: Ledger,
    /// In a copy that [`Self::share`] made, what the original's ledger has accounts for.
    outputs: BTreeSet<Resource>,
}

impl Memory {
    pub fn new(job: &Job) -> Self {
        let mut addresses: Vec<_> =
            job.buffers.handles().filter_map(|buffer| Some((job.buffers[buffer].address?, buffer))).collect();
        addresses.sort();
        Self {
            buffers: job.buffers.iter().map(|buffer| Cells::new(&buffer.data.bytes).into()).collect(),
            images: job.images.iter().map(|image| Cells::new(&image.bytes).into()).collect(),
            tables: job.tables.iter().map(|table| Cells::new(&table.data.bytes).into()).collect(),
            addresses,
            ledger: Ledger::default(),
            outputs: BTreeSet::new(),
        }
    }

    /// The same cells, without the ledger.
    pub fn share(&self) -> Self {
        let [buffers, images, tables] = [&self.buffers, &self.images, &self.tables].map(Vec::clone);
        let outputs = self.outputs.iter().copied().chain(self.ledger.resources()).collect();
        Self { buffers, images, tables, addresses: self.addresses.clone(), ledger: Ledger::default(), outputs }
    }

    /// Gives a resource cells of its own.
    pub fn replace(&mut self, resource: Resource, cells: Cells) {
        *match resource {
            Resource::Buffer(buffer) => &mut self.buffers[buffer.index()],
            Resource::Image(image) => &mut self.images[image.index()],
            Resource::Table(table) => &mut self.tables[table.index()],
        } = cells.into();
    }

    /// Whether a replay could have written to a resource.
    pub fn is_output(&self, resource: Resource) -> bool {
        self.outputs.contains(&resource)
    }

    pub fn window(&self, resource: Resource) -> Window<'_> {
        let cells = match resource {
            Resource::Buffer(buffer) => &self.buffers[buffer.index()],
            Resource::Image(image) => &self.images[image.index()],
            Resource::Table(table) => &self.tables[table.index()],
        };
        Window::whole(cells, Owner::Resource(resource))
    }

    /// The last buffer that starts at or before `address`, with its own address.
    pub fn buffer_before(&self, address: u64) -> Option<(u64, Handle<Buffer>)> {
        self.addresses[..self.addresses.partition_point(|&(start, _)| start <= address)].last().copied()
    }
}
