//! Shaders, pipelines and shader binding tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use spvray_module::{EntryPoint, Module};

use crate::{Data, Handle};

/// One entry point of a module, specialized.
#[derive(Clone, Debug)]
pub struct Shader {
    pub name: String,
    pub module: Arc<Module>,
    pub entry: EntryPoint,
    /// The bits of specialization constants, by `SpecId`.
    pub specialization: BTreeMap<u32, u64>,
}

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub name: String,
    pub stages: Stages,
}

#[derive(Clone, Debug)]
pub enum Stages {
    /// `flags` are `VkPipelineCreateFlagBits`; see [`pipeline_flags`].
    RayTracing {
        groups: Vec<Group>,
        max_recursion_depth: u32,
        flags: u32,
    },
    Compute(Handle<Shader>),
    Fragment(Handle<Shader>),
}

pub mod pipeline_flags {
    pub const SKIP_TRIANGLES: u32 = 0x1000;
    pub const SKIP_AABBS: u32 = 0x2000;
    pub const NO_NULL_ANY_HIT_SHADERS: u32 = 0x4000;
    pub const NO_NULL_CLOSEST_HIT_SHADERS: u32 = 0x8000;
    pub const NO_NULL_MISS_SHADERS: u32 = 0x1_0000;
    pub const NO_NULL_INTERSECTION_SHADERS: u32 = 0x2_0000;
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub shaders: GroupShaders,
}

#[derive(Clone, Copy, Debug)]
pub enum GroupShaders {
    /// A ray-generation, miss or callable shader.
    General(Handle<Shader>),
    /// A procedural hit group if it has an intersection shader, otherwise a triangle hit group.
    Hit { closest_hit: Option<Handle<Shader>>, any_hit: Option<Handle<Shader>>, intersection: Option<Handle<Shader>> },
}

impl GroupShaders {
    pub fn iter(self) -> impl Iterator<Item = Handle<Shader>> {
        let shaders = match self {
            Self::General(shader) => [Some(shader), None, None],
            Self::Hit { closest_hit, any_hit, intersection } => [closest_hit, any_hit, intersection],
        };
        shaders.into_iter().flatten()
    }
}

impl Pipeline {
    /// Each of its shaders, once.
    pub fn shaders(&self) -> Vec<Handle<Shader>> {
        let mut shaders = match &self.stages {
            Stages::RayTracing { groups, .. } => groups.iter().flat_map(|group| group.shaders.iter()).collect(),
            Stages::Compute(shader) | Stages::Fragment(shader) => vec![*shader],
        };
        shaders.sort();
        shaders.dedup();
        shaders
    }
}

/// One region of a shader binding table. Record `i` starts at `i * stride`, with a [`GroupHandle`] and then its data.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub stride: u32,
    pub data: Data,
}

impl Table {
    /// Lays records out at the least legal stride. A record with no group gets the all-zero handle.
    pub fn of_records(name: String, records: &[(Option<GroupHandle>, Data)]) -> Self {
        let longest = records.iter().map(|(_, data)| data.bytes.len()).max().unwrap_or(0);
        let stride = (GroupHandle::SIZE + longest).next_multiple_of(GroupHandle::SIZE);
        let mut table = Data::default();
        for (index, (handle, data)) in records.iter().enumerate() {
            table.bytes.extend(handle.map_or([0; GroupHandle::SIZE], GroupHandle::to_bytes));
            table.addresses.extend(data.addresses.iter().map(|offset| table.bytes.len() + offset));
            table.bytes.extend(&data.bytes);
            table.bytes.resize((index + 1) * stride, 0);
        }
        Self { name, stride: stride as u32, data: table }
    }
}

/// What stands in a table where a driver would put its own opaque handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupHandle {
    /// The pipeline's index in the job.
    pub pipeline: u32,
    pub group: u32,
}

impl GroupHandle {
    pub const SIZE: usize = 32;
    const MARK: &[u8; 24] = b"spvray shader group hndl";

    pub fn new(pipeline: Handle<Pipeline>, group: usize) -> Self {
        Self { pipeline: pipeline.index() as u32, group: group as u32 }
    }

    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..24].copy_from_slice(Self::MARK);
        bytes[24..28].copy_from_slice(&self.pipeline.to_le_bytes());
        bytes[28..].copy_from_slice(&self.group.to_le_bytes());
        bytes
    }

    /// The handle that `bytes` start with, if they do.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[pipeline, group, ..], _) = bytes.strip_prefix(Self::MARK)?.as_chunks() else { return None };
        Some(Self { pipeline: u32::from_le_bytes(pipeline), group: u32::from_le_bytes(group) })
    }
}
