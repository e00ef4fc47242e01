//! What is bound for dispatches.

use std::collections::BTreeMap;

use ash::vk::{self, PipelineBindPoint as Point, ShaderStageFlags as Stages};

use crate::track::Ref;
use crate::track::descriptors::Set;
use crate::track::pipelines::Pipeline;

/// The bind points, each with its stages.
pub const POINTS: [(Point, Stages); 3] = [
    (Point::COMPUTE, Stages::COMPUTE),
    (Point::RAY_TRACING_KHR, Stages::from_raw(0x3F00)),
    // With the task and mesh stages.
    (Point::GRAPHICS, Stages::from_raw(0xDF)),
];

/// For compute, and for rays.
#[derive(Default)]
pub struct Bound([Binds; 2]);

#[derive(Clone, Default)]
pub struct Binds {
    pub pipeline: Option<Ref<Pipeline>>,
    pub sets: BTreeMap<u32, BoundSet>,
    /// `None` for a byte that was never pushed.
    pub push_constants: Vec<Option<u8>>,
}

#[derive(Clone)]
pub struct BoundSet {
    pub set: Ref<Set>,
    pub dynamic_offsets: Vec<u32>,
}

impl Bound {
    /// `None` for graphics.
    pub fn at(&mut self, point: Point) -> Option<&mut Binds> {
        self.0.get_mut(POINTS.iter().position(|&(it, _)| it == point)?)
    }

    pub fn push(&mut self, stages: vk::ShaderStageFlags, offset: usize, bytes: &[u8]) {
        for (binds, _) in self.0.iter_mut().zip(POINTS).filter(|(_, (_, own))| stages.intersects(*own)) {
            let all = &mut binds.push_constants;
            all.resize(all.len().max(offset + bytes.len()), None);
            all[offset..].iter_mut().zip(bytes).for_each(|(old, &new)| *old = Some(new));
        }
    }
}
