//! The parts of the program's buffers that a build reads, before and after they have been read back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use ash::vk::BufferUsageFlags as Usage;

use super::readback::Source;
use super::timeline::Context;
use crate::track::history::{self, Snapshot};
use crate::track::resources::Buffer;
use crate::track::{Objects, Ref, Supported};

/// By their numbers, buffers and the ranges of them that are read.
#[derive(Default)]
pub struct Wanted(BTreeMap<u64, (Ref<Buffer>, Vec<Range<usize>>)>);

/// By the numbers of their buffers.
pub type Snapshots = BTreeMap<u64, Arc<Snapshot>>;

/// Some bytes that are wanted.
pub struct Claim(u64, Range<usize>);

impl Wanted {
    /// What lies past the buffer's end is left out.
    pub fn add(&mut self, buffer: &Ref<Buffer>, range: Range<u64>) -> Supported<Claim> {
        if !buffer.usage.contains(Usage::TRANSFER_SRC) {
            return Err(super::draft::UNREADABLE.to_string());
        }
        let [start, end] = [range.start, range.end].map(|at| at.min(buffer.size) as usize);
        self.0.entry(buffer.number).or_insert_with(|| (buffer.clone(), Vec::new())).1.push(start..end);
        Ok(Claim(buffer.number, start..end))
    }

    pub fn add_address(&mut self, objects: &Objects, what: &str, address: u64, size: u64) -> Supported<Claim> {
        let (buffer, offset) =
            objects.buffer_at(address, size).ok_or_else(|| format!("{what}, at {address:#x}, are in no buffer"))?;
        self.add(&buffer, offset..offset.saturating_add(size))
    }

    pub fn sources(&mut self) -> Vec<Source> {
        let mut sources = Vec::new();
        for (buffer, ranges) in self.0.values_mut() {
            history::merge(ranges);
            sources.extend(ranges.iter().map(|range| Source::Buffer(buffer.clone(), range.clone())));
        }
        sources
    }

    /// Adds the bytes of each source to its buffer's last snapshot, or to a new one if the buffer has changed since.
    pub fn keep(self, context: &mut Context, bytes: Vec<&[u8]>) -> Snapshots {
        let mut bytes = bytes.into_iter();
        context.snapshots.retain(|_, snapshot| snapshot.strong_count() > 0);
        let keep = |(number, (buffer, ranges)): (u64, (Ref<Buffer>, Vec<Range<usize>>))| {
            let parts: Vec<_> = ranges.iter().map(|range| range.start).zip(&mut bytes).collect();
            let last = context.snapshots.get(&number).and_then(Weak::upgrade);
            let last = last.filter(|last| parts.iter().all(|&(offset, bytes)| last.agrees(offset, bytes)));
            let snapshot = last.unwrap_or_else(|| Snapshot::new(buffer).into());
            parts.into_iter().for_each(|(offset, bytes)| snapshot.add(offset, bytes));
            context.snapshots.insert(number, Arc::downgrade(&snapshot));
            (number, snapshot)
        };
        self.0.into_iter().map(keep).collect()
    }
}

impl Claim {
    /// At most `most` of its bytes.
    pub fn read(&self, snapshots: &Snapshots, most: usize) -> Vec<u8> {
        snapshots[&self.0].read(self.1.start..self.1.end.min(self.1.start.saturating_add(most)))
    }
}
