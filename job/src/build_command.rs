//! The commands that fill acceleration structures.

use std::ops::Range;
use std::sync::Arc;

use crate::buffer::Pointer;
use crate::format::Format;
use crate::instance::{Instance, InstanceArray, TRANSFORM_BYTES};
use crate::micromap::Micromap;
use crate::store::Handle;
use crate::structure::{Level, Structure};

pub(crate) const BOX_BYTES: u64 = 24;

/// A `VkAccelerationStructureBuildGeometryInfoKHR`, with its ranges.
#[derive(Clone, Debug)]
pub struct Build {
    pub target: Handle<Structure>,
    /// For an update, the structure that it starts from, which is usually the target.
    pub update_of: Option<Handle<Structure>>,
    /// See [`build_flags`].
    pub flags: u32,
    /// Those of the target's level.
    pub inputs: Arc<Inputs>,
}

/// A `VkCopyAccelerationStructureInfoKHR`, between structures of one level.
#[derive(Clone, Copy, Debug)]
pub struct StructureCopy {
    pub from: Handle<Structure>,
    pub to: Handle<Structure>,
    pub compact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Inputs {
    /// All of triangles, or all of boxes.
    Geometries(Vec<Geometry>),
    /// Instances that no step can change, and whose bottom levels need no address.
    Instances(Vec<Instance>),
    InstanceArray(InstanceArray),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    pub primitives: Primitives,
    pub primitive_count: u32,
    /// In bytes: into the indices if there are any, and otherwise into the vertices or boxes.
    pub primitive_offset: u32,
    pub opaque: bool,
    pub no_duplicate_any_hit: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Primitives {
    Triangles(Triangles),
    /// Each is a `VkAabbPositionsKHR`.
    Boxes {
        data: Pointer,
        stride: u32,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Triangles {
    pub vertices: Pointer,
    pub format: Format,
    pub stride: u32,
    /// `maxVertex` plus one.
    pub vertex_count: u64,
    /// It is added to each index.
    pub first_vertex: u32,
    pub indices: Option<(Pointer, IndexType)>,
    pub transform: Option<Pointer>,
    /// In bytes.
    pub transform_offset: u32,
    /// If the vertices move, those of time 1, which are laid out as the others are.
    pub end_vertices: Option<Pointer>,
    pub micromap: Option<Arc<Micromap>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    Uint8 = 1,
    Uint16 = 2,
    Uint32 = 4,
}

/// `VkBuildAccelerationStructureFlagBitsKHR`.
pub mod build_flags {
    pub const ALLOW_UPDATE: u32 = 1;
    pub const ALLOW_COMPACTION: u32 = 2;
    pub const PREFER_FAST_TRACE: u32 = 4;
    pub const PREFER_FAST_BUILD: u32 = 8;
    pub const LOW_MEMORY: u32 = 0x10;
    pub const MOTION: u32 = 0x20;
    pub const ALLOW_MICROMAP_UPDATE: u32 = 0x40;
    pub const ALLOW_DISABLE_MICROMAPS: u32 = 0x80;
    pub const ALLOW_MICROMAP_DATA_UPDATE: u32 = 0x100;
    pub const ALLOW_DATA_ACCESS: u32 = 0x800;
}

impl Level {
    /// The flags of a build that was given none: whatever its shaders may want.
    pub fn default_flags(self) -> u32 {
        match self {
            Self::Bottom => build_flags::PREFER_FAST_TRACE | build_flags::ALLOW_DATA_ACCESS,
            Self::Top => build_flags::PREFER_FAST_TRACE,
        }
    }
}

impl Build {
    /// A full build, with the default flags and those that its inputs need.
    pub fn new(target: Handle<Structure>, inputs: Inputs) -> Self {
        let flag = |needed, flag| if needed { flag } else { 0 };
        let needed = flag(inputs.moves(), build_flags::MOTION)
            | flag(inputs.has_micromaps(), build_flags::ALLOW_DISABLE_MICROMAPS);
        Self { target, update_of: None, flags: inputs.level().default_flags() | needed, inputs: inputs.into() }
    }
}

impl Inputs {
    pub fn level(&self) -> Level {
        match self {
            Self::Geometries(_) => Level::Bottom,
            Self::Instances(_) | Self::InstanceArray(_) => Level::Top,
        }
    }

    /// The number of primitives or instances.
    pub fn count(&self) -> u64 {
        match self {
            Self::Geometries(all) => all.iter().map(|it| u64::from(it.primitive_count)).sum(),
            Self::Instances(all) => all.len() as u64,
            Self::InstanceArray(array) => array.count.into(),
        }
    }

    pub fn moves(&self) -> bool {
        match self {
            Self::Geometries(_) => self.triangles().any(|it| it.end_vertices.is_some()),
            Self::Instances(all) => all.iter().any(|it| it.motion.is_some()),
            Self::InstanceArray(array) => array.of_motion,
        }
    }

    pub fn has_micromaps(&self) -> bool {
        self.triangles().any(|it| it.micromap.is_some())
    }

    fn triangles(&self) -> impl Iterator<Item = &Triangles> {
        let geometries = if let Self::Geometries(all) = self { &all[..] } else { &[] };
        geometries.iter().filter_map(Geometry::triangles)
    }

    pub fn pointers(&self) -> Vec<&Pointer> {
        self.extents().into_iter().map(|(pointer, _)| pointer).collect()
    }

    /// Each pointer, and the bytes from it that a build can read at most.
    pub fn extents(&self) -> Vec<(&Pointer, Range<u64>)> {
        match self {
            Self::Geometries(all) => all.iter().flat_map(Geometry::extents).collect(),
            Self::Instances(_) => Vec::new(),
            Self::InstanceArray(array) => {
                let size = array.element_size() as u64;
                vec![(&array.data, elements(array.primitive_offset.into(), array.count.into(), size, size))]
            }
        }
    }

    pub fn pointers_mut(&mut self) -> Vec<&mut Pointer> {
        match self {
            Self::Geometries(all) => all.iter_mut().flat_map(|it| it.primitives.pointers_mut()).flatten().collect(),
            Self::Instances(_) => Vec::new(),
            Self::InstanceArray(array) => vec![&mut array.data],
        }
    }
}

/// The bytes of `count` elements of some size, from `start` on.
pub(crate) fn elements(start: u64, count: u64, stride: u64, size: u64) -> Range<u64> {
    let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
    start..start.saturating_add(length)
}

impl Geometry {
    /// Opaque triangles: each three indices, or with none each three positions.
    pub fn of_triangles(positions: &[[f32; 3]], indices: Option<&[u32]>) -> Self {
        let bytes = |indices: &[u32]| Arc::new(indices.iter().flat_map(|index| index.to_le_bytes()).collect());
        let triangles = Triangles {
            vertices: Pointer::to_floats(positions.as_flattened()),
            format: Format::R32G32B32_SFLOAT,
            stride: 12,
            vertex_count: positions.len() as u64,
            first_vertex: 0,
            indices: indices.map(|indices| (Pointer::Bytes(bytes(indices)), IndexType::Uint32)),
            transform: None,
            transform_offset: 0,
            end_vertices: None,
            micromap: None,
        };
        Self::opaque(Primitives::Triangles(triangles), indices.map_or(positions.len(), <[_]>::len) / 3)
    }

    /// Opaque boxes, each its least corner and then its greatest.
    pub fn of_boxes(boxes: &[[f32; 6]]) -> Self {
        Self::opaque(Primitives::Boxes { data: Pointer::to_floats(boxes.as_flattened()), stride: 24 }, boxes.len())
    }

    pub fn opaque(primitives: Primitives, count: usize) -> Self {
        let primitive_count = count.try_into().unwrap_or(u32::MAX);
        Self { primitives, primitive_count, primitive_offset: 0, opaque: true, no_duplicate_any_hit: false }
    }

    fn extents(&self) -> Vec<(&Pointer, Range<u64>)> {
        let (count, offset) = (u64::from(self.primitive_count), u64::from(self.primitive_offset));
        let it = match &self.primitives {
            Primitives::Triangles(triangles) => triangles,
            Primitives::Boxes { data, stride } => {
                return vec![(data, elements(offset, count, (*stride).into(), BOX_BYTES))];
            }
        };
        let (stride, first) = (u64::from(it.stride), u64::from(it.first_vertex));
        let (start, available) = (first * stride, it.vertex_count.saturating_sub(first));
        let (start, used) = match it.indices {
            Some(_) => (start, available),
            None => (start.saturating_add(offset), available.min(3 * count)),
        };
        let read = elements(start, used, stride, it.format.texel_size() as u64);
        let mut all =
            Vec::from_iter([&it.vertices].into_iter().chain(&it.end_vertices).map(|data| (data, read.clone())));
        all.extend(it.indices.as_ref().map(|(data, ty)| (data, offset..offset + 3 * count * ty.size() as u64)));
        let offset = u64::from(it.transform_offset);
        all.extend(it.transform.as_ref().map(|data| (data, offset..offset + TRANSFORM_BYTES)));
        all
    }

    pub fn triangles(&self) -> Option<&Triangles> {
        match &self.primitives {
            Primitives::Triangles(triangles) => Some(triangles),
            Primitives::Boxes { .. } => None,
        }
    }
}

impl Primitives {
    fn pointers_mut(&mut self) -> [Option<&mut Pointer>; 4] {
        match self {
            Self::Triangles(it) => [
                Some(&mut it.vertices),
                it.indices.as_mut().map(|(data, _)| data),
                it.transform.as_mut(),
                it.end_vertices.as_mut(),
            ],
            Self::Boxes { data, .. } => [Some(data), None, None, None],
        }
    }
}

impl IndexType {
    pub fn size(self) -> usize {
        self as usize
    }
}
