//! Bytes that shaders share. They are relaxed atomics, so a shader's data race is never a Rust data race.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use spvray_job::Resource;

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
        self.bytes(0..self.len)
    }

    /// A copy of some bytes, which must be in range.
    pub fn bytes(&self, range: Range<usize>) -> Vec<u8> {
        let words = &self.words[range.start / 4..range.end.div_ceil(4)];
        let mut bytes = Vec::from_iter(words.iter().map(|word| word.load(Relaxed).to_le_bytes())).into_flattened();
        bytes.drain(..range.start % 4);
        bytes.truncate(range.len());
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
        if let ((words, []), 0) = (bytes.as_chunks::<4>(), offset % 4) {
            let cells = &self.words[offset / 4..][..words.len()];
            return cells.iter().zip(words).for_each(|(cell, &word)| cell.store(u32::from_le_bytes(word), Relaxed));
        }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Owner {
    Resource(Resource),
    PushConstants,
    Workgroup,
}

impl<'a> Window<'a> {
    pub fn whole(cells: &'a Cells, owner: Owner) -> Self {
        Self { cells, start: 0, size: cells.len(), owner }
    }

    /// Its part from `offset` on, unless that is beyond its end.
    pub fn skip(self, offset: u64) -> Option<Self> {
        let size = self.size.checked_sub(offset.try_into().ok()?)?;
        Some(Self { start: self.start + self.size - size, size, ..self })
    }
}

/// A byte offset in a resource.
pub type Place = (Resource, usize);

/// Where a window is: the bytes of some memory that a pointer can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub owner: Owner,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn size(self) -> usize {
        self.end - self.start
    }
}

impl From<Window<'_>> for Span {
    fn from(Window { owner, start, size, .. }: Window) -> Self {
        Self { owner, start, end: start + size }
    }
}
