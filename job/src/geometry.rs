//! The inputs to acceleration structure builds.

use std::sync::Arc;

use crate::{Format, Handle};

/// Three rows of four, as in `VkTransformMatrixKHR`.
pub type Transform = [[f32; 4]; 3];

pub const IDENTITY: Transform = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

#[derive(Clone, Debug)]
pub struct BottomLevel {
    pub name: String,
    pub geometries: Vec<Geometry>,
}

#[derive(Clone, Debug)]
pub struct Geometry {
    pub primitives: Primitives,
    pub opaque: bool,
    pub no_duplicate_any_hit: bool,
}

#[derive(Clone, Debug)]
pub enum Primitives {
    Triangles {
        vertices: Strided,
        format: Format,
        indices: Option<Arc<Vec<u32>>>,
        transform: Option<Transform>,
    },
    /// Each element is a `VkAabbPositionsKHR`.
    Boxes(Strided),
}

/// `count` elements, `stride` bytes apart. The bytes hold them all.
#[derive(Clone, Debug)]
pub struct Strided {
    pub bytes: Arc<Vec<u8>>,
    pub stride: usize,
    pub count: usize,
}

impl Strided {
    pub fn of_floats<const N: usize>(elements: &[[f32; N]]) -> Self {
        let bytes = elements.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
        Self { bytes: Arc::new(bytes), stride: 4 * N, count: elements.len() }
    }

    /// The bytes from the start of an element on.
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        (index < self.count).then(|| &self.bytes[index * self.stride..])
    }
}

#[derive(Clone, Debug)]
pub struct TopLevel {
    pub name: String,
    pub instances: Vec<Instance>,
    /// Its device address, if it has one.
    pub address: Option<u64>,
}

/// A `VkAccelerationStructureInstanceKHR`.
#[derive(Clone, Debug)]
pub struct Instance {
    /// `None` makes the instance inactive.
    pub bottom_level: Option<Handle<BottomLevel>>,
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
