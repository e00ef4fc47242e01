//! Opacity micromaps.

use std::sync::Arc;

/// A `VkAccelerationStructureTrianglesOpacityMicromapEXT`, with what its `VkMicromapEXT` was built from. That never
/// changes, so it needs no step of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Micromap {
    /// For each triangle of the geometry, a special index from -1 to -4, or else one of `triangles`. With none, each
    /// takes its own number.
    pub indices: Option<Vec<i32>>,
    /// It is added to each index that is not special.
    pub base_triangle: u32,
    pub triangles: Arc<Vec<MicromapTriangle>>,
    pub data: Arc<Vec<u8>>,
}

/// A `VkMicromapTriangleEXT`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MicromapTriangle {
    pub offset: u32,
    pub level: u16,
    /// 1 for two states and 2 for four, which is also the bits that a state takes.
    pub format: u16,
}

/// What a micromap has for one triangle of a geometry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subdivision {
    /// The state of the whole triangle, from 0 to 3.
    Special(u8),
    Listed(MicromapTriangle),
}

/// Why it has nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MicromapFlaw {
    FewIndices { count: usize },
    Index { index: u64, count: usize },
    Format(u16),
    Level(u16),
    ShortData { needed: u64, available: usize },
}

impl Micromap {
    /// The `maxOpacity2StateSubdivisionLevel` and `maxOpacity4StateSubdivisionLevel` of the devices that allow most.
    pub const MAX_LEVEL: u16 = 12;

    pub fn subdivision(&self, triangle: usize) -> Result<Subdivision, MicromapFlaw> {
        let index = match &self.indices {
            Some(all) => *all.get(triangle).ok_or(MicromapFlaw::FewIndices { count: all.len() })?,
            None => triangle as i32,
        };
        if let -4..=-1 = index {
            return Ok(Subdivision::Special(!index as u8));
        }
        let (index, count) = (u64::from(index as u32) + u64::from(self.base_triangle), self.triangles.len());
        let found = *self.triangles.get(index as usize).ok_or(MicromapFlaw::Index { index, count })?;
        found.check(self.data.len()).map(|()| Subdivision::Listed(found))
    }

    /// Indices of `size` bytes each, `stride` apart, with their signs.
    pub fn read_indices(bytes: &[u8], size: usize, stride: usize) -> Vec<i32> {
        let unused = 32 - 8 * size as u32;
        let index = |bytes: &[u8]| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i32::from(byte));
            Some(bits << unused >> unused).filter(|signed| (-4..0).contains(signed)).unwrap_or(bits)
        };
        bytes.windows(size).step_by(stride.max(1)).map(index).collect()
    }
}

impl MicromapTriangle {
    pub const SIZE: usize = 8;

    pub fn from_bytes(&[a, b, c, d, e, f, g, h]: &[u8; Self::SIZE]) -> Self {
        let (level, format) = (u16::from_le_bytes([e, f]), u16::from_le_bytes([g, h]));
        Self { offset: u32::from_le_bytes([a, b, c, d]), level, format }
    }

    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        (u64::from(self.offset) | u64::from(self.level) << 32 | u64::from(self.format) << 48).to_le_bytes()
    }

    /// The bytes of its states. The level and the format must be legal.
    pub fn size(self) -> usize {
        (usize::from(self.format) << (2 * self.level)).div_ceil(8)
    }

    /// `available` is the size of its micromap's data.
    pub fn check(self, available: usize) -> Result<(), MicromapFlaw> {
        if !matches!(self.format, 1 | 2) {
            return Err(MicromapFlaw::Format(self.format));
        }
        if self.level > Micromap::MAX_LEVEL {
            return Err(MicromapFlaw::Level(self.level));
        }
        let needed = u64::from(self.offset) + self.size() as u64;
        if needed > available as u64 { Err(MicromapFlaw::ShortData { needed, available }) } else { Ok(()) }
    }
}
