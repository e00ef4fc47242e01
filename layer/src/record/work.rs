//! What the layer remembers of a command buffer, for when it is submitted.

use std::sync::Arc;

use ash::vk;
use spvray_job::{IndexType, Inputs, Launch};

use super::bound::Binds;
use crate::track::history::Structure;
use crate::track::micromaps::Micromap;
use crate::track::resources::{Buffer, Image};
use crate::track::{Ref, Supported};

/// One of the driver's command buffers.
pub struct Part {
    pub commands: vk::CommandBuffer,
    /// Its first command, if it was cut for that.
    pub work: Option<Arc<Work>>,
    /// What follows.
    pub notes: Vec<Note>,
}

pub enum Work {
    Dispatch(Dispatch),
    Build(Vec<Build>),
    BuildMicromaps(Vec<MicromapBuild>),
}

pub struct Dispatch {
    /// Such as `vkCmdTraceRaysKHR`.
    pub call: &'static str,
    pub binds: Binds,
    /// Its pointers are the program's addresses; or, with `indirect_buffer`, offsets in that.
    pub launch: Supported<Launch>,
    pub indirect_buffer: Option<Ref<Buffer>>,
}

pub struct Build {
    pub target: Ref<Structure>,
    /// `Some(None)` for an update of no structure that the layer knows.
    pub update_of: Option<Option<Ref<Structure>>>,
    pub flags: u32,
    /// Its pointers are the program's addresses.
    pub inputs: Supported<Inputs>,
    pub attachments: Vec<Attachment>,
}

/// A `VkAccelerationStructureTrianglesOpacityMicromapEXT`.
pub struct Attachment {
    pub geometry: usize,
    /// The number of the geometry's triangles.
    pub count: u32,
    pub micromap: Option<Ref<Micromap>>,
    pub index_type: Option<IndexType>,
    pub indices: u64,
    pub index_stride: u64,
    pub base_triangle: u32,
}

/// A `VkMicromapBuildInfoEXT`, of `count` triangles.
#[derive(Clone)]
pub struct MicromapBuild {
    pub target: Ref<Micromap>,
    pub data: u64,
    pub triangles: u64,
    pub stride: u64,
    pub count: u64,
}

#[derive(Clone)]
pub enum Note {
    BeginLabel(String),
    EndLabel,
    Transition(Ref<Image>, vk::ImageSubresourceRange, vk::ImageLayout),
    Copy {
        from: Ref<Structure>,
        to: Ref<Structure>,
        compact: bool,
    },
    CopyMicromap {
        from: Ref<Micromap>,
        to: Ref<Micromap>,
    },
    /// A structure is filled in a way that the layer cannot follow.
    Spoil(Ref<Structure>, String),
    /// Work for which the command buffer could not be cut, and why.
    Uncut(Arc<Work>, String),
}

impl Part {
    pub fn new(commands: vk::CommandBuffer, work: Option<Arc<Work>>) -> Self {
        Self { commands, work, notes: Vec::new() }
    }
}

impl Dispatch {
    pub fn traces_rays(&self) -> bool {
        self.binds.pipeline.as_ref().is_none_or(|pipeline| pipeline.traces_rays)
    }
}
