//! Acceleration structures, and the commands that fill them.

use std::ops::Range;
use std::sync::Arc;

use crate::buffer::Pointer;
use crate::format::Format;
use crate::store::Handle;

/// Three rows of four, as in `VkTransformMatrixKHR`.
pub type Transform = [[f32; 4]; 3];

pub(crate) const BOX_BYTES: u64 = 24;
pub(crate) const TRANSFORM_BYTES: u64 = 48;

pub const IDENTITY: Transform = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

/// A `VkAccelerationStructureKHR`. It holds nothing until a step builds it.
#[derive(Clone, Debug)]
pub struct Structure {
    pub name: String,
    pub level: Level,
    pub address: Option<u64>,
    /// Whether it is gone by the time that rays are traced, so that no instance may refer to it.
    pub is_destroyed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Bottom,
    Top,
}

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    Uint8 = 1,
    Uint16 = 2,
    Uint32 = 4,
}

/// A `VkAccelerationStructureGeometryInstancesDataKHR`, with its range.
#[derive(Clone, Debug, PartialEq)]
pub struct InstanceArray {
    pub data: Pointer,
    /// Whether the elements are the addresses of instances.
    pub of_pointers: bool,
    pub count: u32,
    /// In bytes.
    pub primitive_offset: u32,
}

/// A `VkAccelerationStructureInstanceKHR`.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// `None` makes the instance inactive.
    pub bottom_level: Option<Handle<Structure>>,
    pub transform: Transform,
    /// 24 bits.
    pub custom_index: u32,
    pub mask: u8,
    /// 24 bits.
    pub sbt_offset: u32,
    /// See [`instance_flags`].
    pub flags: u8,
}

/// `VkGeometryInstanceFlagBitsKHR`.
pub mod instance_flags {
    pub const TRIANGLE_FACING_CULL_DISABLE: u8 = 1;
    pub const TRIANGLE_FLIP_FACING: u8 = 2;
    pub const FORCE_OPAQUE: u8 = 4;
    pub const FORCE_NO_OPAQUE: u8 = 8;
}

/// `VkBuildAccelerationStructureFlagBitsKHR`.
pub mod build_flags {
    pub const ALLOW_UPDATE: u32 = 1;
    pub const ALLOW_COMPACTION: u32 = 2;
    pub const PREFER_FAST_TRACE: u32 = 4;
    pub const PREFER_FAST_BUILD: u32 = 8;
    pub const LOW_MEMORY: u32 = 0x10;
    pub const ALLOW_DATA_ACCESS: u32 = 0x800;
}

impl Structure {
    pub fn new(name: String, level: Level) -> Self {
        Self { name, level, address: None, is_destroyed: false }
    }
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
    /// A full build, with the default flags.
    pub fn new(target: Handle<Structure>, inputs: Inputs) -> Self {
        Self { target, update_of: None, flags: inputs.level().default_flags(), inputs: inputs.into() }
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
        let mut all = vec![(&it.vertices, elements(start, used, stride, it.format.texel_size() as u64))];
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
    fn pointers_mut(&mut self) -> [Option<&mut Pointer>; 3] {
        match self {
            Self::Triangles(it) => {
                [Some(&mut it.vertices), it.indices.as_mut().map(|(data, _)| data), it.transform.as_mut()]
            }
            Self::Boxes { data, .. } => [Some(data), None, None],
        }
    }
}

impl IndexType {
    pub fn size(self) -> usize {
        self as usize
    }
}

impl InstanceArray {
    pub fn element_size(&self) -> usize {
        if self.of_pointers { 8 } else { Instance::SIZE }
    }
}

impl Instance {
    pub const SIZE: usize = 64;
    pub const MAX_24_BITS: u32 = (1 << 24) - 1;

    /// One that is not moved, and that every cull mask but zero sees.
    pub fn of(bottom_level: Option<Handle<Structure>>) -> Self {
        Self { bottom_level, transform: IDENTITY, custom_index: 0, mask: 0xFF, sbt_offset: 0, flags: 0 }
    }

    /// The instance with no bottom level yet, and the address that refers to one.
    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> (Self, u64) {
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
        let instance = Self {
            bottom_level: None,
            transform: [0, 4, 8].map(|row| [0, 1, 2, 3].map(|column| f32::from_bits(word(row + column)))),
            custom_index: word(12) & Self::MAX_24_BITS,
            mask: (word(12) >> 24) as u8,
            sbt_offset: word(13) & Self::MAX_24_BITS,
            flags: (word(13) >> 24) as u8,
        };
        (instance, u64::from_le_bytes(bytes.as_chunks().0[7]))
    }

    /// Its bytes, with `reference` for the address of its bottom level.
    pub fn to_bytes(&self, reference: u64) -> Vec<u8> {
        let pack = |low: u32, high: u8| low & Self::MAX_24_BITS | u32::from(high) << 24;
        let words = self.transform.as_flattened().iter().map(|number| number.to_bits());
        let words = words.chain([pack(self.custom_index, self.mask), pack(self.sbt_offset, self.flags)]);
        words.flat_map(u32::to_le_bytes).chain(reference.to_le_bytes()).collect()
    }
}
