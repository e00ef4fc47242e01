//! The regions of a shader binding table, as a dispatch finds them when it starts.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use spvray_job::{BufferRange, Group, GroupHandle, Job, Table};

use super::cells::Window;
use super::memory::Memory;

/// Records beyond these do not exist. It is twice what an instance's offset can reach.
const MAX_RECORDS: usize = 1 << 25;

/// A region of the shader binding table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TableKind {
    RayGeneration,
    Miss,
    Hit,
    Callable,
}

pub struct Records<'a> {
    /// That of its buffer.
    pub name: &'a str,
    pub stride: usize,
    /// As much of the region as lies in its buffer.
    pub window: Window<'a>,
    /// With a stride of 0 there is one, which every index reaches.
    pub all: Vec<RecordHandle>,
}

/// What a record starts with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordHandle {
    /// The all-zero handle, whose shaders are all unused.
    Zero,
    Group(usize),
    /// Bytes that are no handle of this pipeline.
    Foreign,
}

/// A hit record's index is `instance_offset + geometry * stride + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    pub instance_offset: u32,
    pub geometry: u32,
    pub stride: u32,
    pub offset: u32,
}

/// What each handle of a pipeline stands for.
pub struct Handles(HashMap<GroupHandle, RecordHandle>);

impl TableKind {
    pub const ALL: [Self; 4] = [Self::RayGeneration, Self::Miss, Self::Hit, Self::Callable];
}

impl Terms {
    pub fn index(self) -> u32 {
        self.geometry.saturating_mul(self.stride).saturating_add(self.instance_offset + self.offset)
    }
}

impl Handles {
    /// A device may give one handle to groups that are alike, and zeros to one that has no shaders.
    pub fn new(groups: &[Group]) -> Self {
        let own = groups.iter().enumerate().rev().map(|(index, group)| (group.handle, RecordHandle::Group(index)));
        Self(own.chain([(GroupHandle::ZERO, RecordHandle::Zero)]).collect())
    }
}

impl<'a> Records<'a> {
    /// `None` if the table starts in no buffer.
    pub fn new(job: &'a Job, memory: &'a Memory, table: &Table, handles: &Handles) -> Option<Self> {
        let range: BufferRange = memory.addresses.reach(&table.start)?.part(0, table.size);
        let bytes = memory.read(range.into());
        let record = |handle| handles.0.get(&handle).copied().unwrap_or(RecordHandle::Foreign);
        Some(Self {
            name: job.name_of_part(range),
            stride: table.stride.min(u32::MAX.into()) as usize,
            window: memory.part(range),
            all: GroupHandle::of_records(&bytes, table.stride).take(MAX_RECORDS).map(record).collect(),
        })
    }

    /// Where a record's data is in the table.
    pub fn data(&self, index: usize) -> Range<usize> {
        let stride = if self.stride == 0 { self.window.size } else { self.stride };
        let start = index * stride + GroupHandle::SIZE;
        start..((index + 1) * stride).min(self.window.size).max(start)
    }
}
