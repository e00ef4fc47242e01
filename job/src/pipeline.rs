//! Shaders, their groups, and pipelines.

use std::collections::BTreeMap;
use std::sync::Arc;

use spvray_module::{EntryPoint, Module};

use crate::store::Handle;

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
    pub const ALLOW_MOTION: u32 = 0x10_0000;
    pub const OPACITY_MICROMAP: u32 = 0x100_0000;
    pub const ALL: u32 = 0x113_F000;
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub shaders: GroupShaders,
    pub handle: GroupHandle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupShaders {
    /// A ray-generation, miss or callable shader.
    General(Handle<Shader>),
    /// A procedural hit group if it has an intersection shader, otherwise a triangle hit group.
    Hit { closest_hit: Option<Handle<Shader>>, any_hit: Option<Handle<Shader>>, intersection: Option<Handle<Shader>> },
}

impl GroupShaders {
    pub fn any_hit(self) -> Option<Handle<Shader>> {
        if let Self::Hit { any_hit, .. } = self { any_hit } else { None }
    }

    pub fn iter(self) -> impl Iterator<Item = Handle<Shader>> {
        let shaders = match self {
            Self::General(shader) => [Some(shader), None, None],
            Self::Hit { closest_hit, any_hit, intersection } => [closest_hit, any_hit, intersection],
        };
        shaders.into_iter().flatten()
    }
}

impl Pipeline {
    pub fn groups(&self) -> &[Group] {
        if let Stages::RayTracing { groups, .. } = &self.stages { groups } else { &[] }
    }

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

/// The bytes that stand for a group in a table. Vulkan gives every device's the same size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupHandle(pub [u8; Self::SIZE]);

impl GroupHandle {
    pub const SIZE: usize = 32;
    /// That of no group, all of whose shaders are unused.
    pub const ZERO: Self = Self([0; Self::SIZE]);

    /// A handle for a group that no device has given one. It is like no other in its job.
    pub fn invented(pipeline: usize, group: usize) -> Self {
        let mut bytes = [0; Self::SIZE];
        bytes[..24].copy_from_slice(b"spvray shader group hndl");
        bytes[24..28].copy_from_slice(&(pipeline as u32).to_le_bytes());
        bytes[28..].copy_from_slice(&(group as u32).to_le_bytes());
        Self(bytes)
    }

    /// The handle of each whole record in the bytes of a table. With a stride of 0 there is one.
    pub fn of_records(bytes: &[u8], stride: u64) -> impl Iterator<Item = Self> {
        let stride = usize::try_from(stride).ok().filter(|&stride| stride > 0).unwrap_or(usize::MAX);
        bytes.windows(Self::SIZE).step_by(stride).filter_map(|record| record.try_into().ok().map(Self))
    }
}
