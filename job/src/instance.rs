//! Instances, and the layouts in which Vulkan has them.

use crate::buffer::Pointer;
use crate::store::Handle;
use crate::structure::Structure;

/// Three rows of four, as in `VkTransformMatrixKHR`.
pub type Transform = [[f32; 4]; 3];

pub(crate) const TRANSFORM_BYTES: u64 = 48;

pub const IDENTITY: Transform = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

/// A `VkAccelerationStructureGeometryInstancesDataKHR`, with its range.
#[derive(Clone, Debug, PartialEq)]
pub struct InstanceArray {
    pub data: Pointer,
    /// Whether the elements are the addresses of instances.
    pub of_pointers: bool,
    /// Whether each instance is a `VkAccelerationStructureMotionInstanceNV`.
    pub of_motion: bool,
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
    /// It takes the place of the transform.
    pub motion: Option<Box<Motion>>,
    /// 24 bits.
    pub custom_index: u32,
    pub mask: u8,
    /// 24 bits.
    pub sbt_offset: u32,
    /// See [`instance_flags`].
    pub flags: u8,
}

/// An instance's place at time 0 and at time 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Motion {
    Matrix([Transform; 2]),
    /// Each is a `VkSRTDataNV`.
    Srt([[f32; 16]; 2]),
}

/// `VkGeometryInstanceFlagBitsKHR`.
pub mod instance_flags {
    pub const TRIANGLE_FACING_CULL_DISABLE: u8 = 1;
    pub const TRIANGLE_FLIP_FACING: u8 = 2;
    pub const FORCE_OPAQUE: u8 = 4;
    pub const FORCE_NO_OPAQUE: u8 = 8;
    pub const FORCE_MICROMAP_2_STATE: u8 = 0x10;
    pub const DISABLE_MICROMAPS: u8 = 0x20;
}

impl InstanceArray {
    pub fn element_size(&self) -> usize {
        if self.of_pointers { 8 } else { self.instance_size() }
    }

    /// With the padding up to the next one.
    pub fn instance_size(&self) -> usize {
        if self.of_motion { Instance::MOTION_STRIDE } else { Instance::SIZE }
    }

    /// The address and the size of the instance that a pointer leads to. With motion, its low bits are that one's type.
    pub fn pointee(&self, pointer: u64) -> (u64, usize) {
        match pointer & 0xf {
            _ if !self.of_motion => (pointer, Instance::SIZE),
            1 => (pointer & !0xf, 112),
            2 => (pointer & !0xf, 144),
            _ => (pointer & !0xf, Instance::SIZE),
        }
    }

    /// The bytes that a pointer led to, as they would stand in an array with no pointers.
    pub fn in_place(&self, pointer: u64, bytes: &[u8]) -> Vec<u8> {
        let head = if self.of_motion { &(pointer & 0xf).to_le_bytes()[..] } else { &[] };
        let mut element = [head, bytes].concat();
        element.resize(self.instance_size(), 0);
        element
    }

    /// One instance, from as many bytes as it takes, and the address that refers to its bottom level.
    pub fn read(&self, bytes: &[u8]) -> Option<(Instance, u64)> {
        if self.of_motion { Instance::from_motion_bytes(bytes) } else { bytes.first_chunk().map(Instance::from_bytes) }
    }
}

impl Instance {
    pub const SIZE: usize = 64;
    pub const MOTION_SIZE: usize = 152;
    pub const MOTION_STRIDE: usize = 160;
    pub const MAX_24_BITS: u32 = (1 << 24) - 1;

    /// One that is not moved, and that every cull mask but zero sees.
    pub fn of(bottom_level: Option<Handle<Structure>>) -> Self {
        Self { bottom_level, transform: IDENTITY, motion: None, custom_index: 0, mask: 0xFF, sbt_offset: 0, flags: 0 }
    }

    /// The instance with no bottom level yet, and the address that refers to one.
    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> (Self, u64) {
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
        let instance = Self {
            bottom_level: None,
            transform: [0, 4, 8].map(|row| [0, 1, 2, 3].map(|column| f32::from_bits(word(row + column)))),
            motion: None,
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

    /// From a `VkAccelerationStructureMotionInstanceNV`. `None` if it is cut short, or of no known type.
    pub fn from_motion_bytes(bytes: &[u8]) -> Option<(Self, u64)> {
        let bytes: &[u8; Self::MOTION_SIZE] = bytes.first_chunk()?;
        let float = |at: usize| f32::from_le_bytes(bytes.as_chunks().0[2 + at]);
        let matrix = |first: usize| [0, 4, 8].map(|row| [0, 1, 2, 3].map(|column| float(first + row + column)));
        let (motion, floats) = match u32::from_le_bytes(bytes.as_chunks().0[0]) {
            0 => return bytes[8..].first_chunk().map(Self::from_bytes),
            1 => (Motion::Matrix([0, 12].map(matrix)), 24),
            2 => (Motion::Srt([0, 16].map(|first| std::array::from_fn(|at| float(first + at)))), 32),
            _ => return None,
        };
        // Every type ends with the fields that follow a still instance's transform.
        let (instance, address) = Self::from_bytes(bytes[8 + 4 * floats - TRANSFORM_BYTES as usize..].first_chunk()?);
        Some((Self { transform: IDENTITY, motion: Some(motion.into()), ..instance }, address))
    }

    /// The reverse, with the padding up to the next one.
    pub fn to_motion_bytes(&self, reference: u64) -> Vec<u8> {
        let (ty, floats): (u64, _) = match self.motion.as_deref() {
            None => (0, self.transform.as_flattened()),
            Some(Motion::Matrix(ends)) => (1, ends.as_flattened().as_flattened()),
            Some(Motion::Srt(ends)) => (2, ends.as_flattened()),
        };
        let mut bytes =
            Vec::from_iter(ty.to_le_bytes().into_iter().chain(floats.iter().flat_map(|it| it.to_le_bytes())));
        bytes.extend(&self.to_bytes(reference)[TRANSFORM_BYTES as usize..]);
        bytes.resize(Self::MOTION_STRIDE, 0);
        bytes
    }
}
