//! Between the job's device addresses and group handles, and the driver's.

use std::collections::{BTreeMap, BTreeSet};

use spvray_job::{Data, GroupHandle, Table};

use super::{Error, Result};

#[derive(Default)]
pub(super) struct Relocation {
    to_device: Ranges,
    to_job: Ranges,
    /// The driver's handles, by pipeline and group.
    pub handles: Vec<Vec<[u8; GroupHandle::SIZE]>>,
}

/// By its start, each range's length and its start on the other side.
#[derive(Default)]
struct Ranges(BTreeMap<u64, (u64, u64)>);

/// Where a resource holds something that was translated.
#[derive(Clone, Default)]
pub(super) struct Marks {
    pub addresses: BTreeSet<usize>,
    handles: Vec<(usize, GroupHandle)>,
}

impl Ranges {
    /// A pointer just past the end belongs to its range. One that is in none, such as null, stays as it is.
    fn translate(&self, bytes: &mut [u8], offsets: impl Iterator<Item = usize>) {
        for offset in offsets {
            let Some(bytes) = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) else { continue };
            let address = u64::from_le_bytes(*bytes);
            if let Some((start, &(length, other))) = self.0.range(..=address).next_back()
                && address - start <= length
            {
                *bytes = other.wrapping_add(address - start).to_le_bytes();
            }
        }
    }
}

impl Relocation {
    pub fn add(&mut self, in_job: u64, on_device: u64, length: usize) {
        self.to_device.0.insert(in_job, (length as u64, on_device));
        self.to_job.0.insert(on_device, (length as u64, in_job));
    }

    pub fn for_device(&self, data: &Data) -> Vec<u8> {
        let mut bytes = data.bytes.clone();
        self.to_device.translate(&mut bytes, BTreeSet::from_iter(&data.addresses).into_iter().copied());
        bytes
    }

    /// Replaces the handle that starts each record of `table`, of which `bytes` are the contents.
    pub fn place_handles(&self, table: &Table, bytes: &mut [u8], marks: &mut Marks) -> Result<()> {
        let stride = if table.stride == 0 { bytes.len().max(1) } else { table.stride as usize };
        marks.handles.clear();
        for (index, record) in bytes.chunks_mut(stride).enumerate() {
            let Some(record) = record.first_chunk_mut().filter(|handle| **handle != [0; GroupHandle::SIZE]) else {
                continue;
            };
            let found = GroupHandle::from_bytes(record).and_then(|handle| Some((handle, self.handle(handle)?)));
            let (handle, real) = found.ok_or_else(|| {
                Error::invalid(format!("table `{}`", table.name), format!("record {index} has no group's handle"))
            })?;
            *record = real;
            marks.handles.push((index * stride, handle));
        }
        Ok(())
    }

    pub fn restore(&self, bytes: &mut [u8], marks: &Marks) {
        self.to_job.translate(bytes, marks.addresses.iter().copied());
        for &(offset, handle) in &marks.handles {
            if let Some(record) = bytes[offset..].first_chunk_mut().filter(|it| Some(**it) == self.handle(handle)) {
                *record = handle.to_bytes();
            }
        }
    }

    fn handle(&self, handle: GroupHandle) -> Option<[u8; GroupHandle::SIZE]> {
        self.handles.get(handle.pipeline as usize)?.get(handle.group as usize).copied()
    }
}

impl Marks {
    /// The host has written `data` at `offset`.
    pub fn overwrite(&mut self, offset: usize, data: &Data) {
        self.addresses.retain(|&start| start.saturating_add(8) <= offset || start >= offset + data.bytes.len());
        self.addresses.extend(data.addresses.iter().map(|start| start.saturating_add(offset)));
    }
}
