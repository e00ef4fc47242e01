//! Images and samplers.

use crate::Format;

/// The bytes hold each mip level in turn; within a level, each layer; within a layer, slices of rows, with no padding.
#[derive(Clone, Debug)]
pub struct Image {
    pub name: String,
    pub format: Format,
    pub dimension: Dimension,
    /// Width, height and depth, each at least 1.
    pub extent: [u32; 3],
    /// Array layers. A cube takes six, in the order +X, -X, +Y, -Y, +Z, -Z.
    pub layers: u32,
    pub mip_levels: u32,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    One,
    Two,
    Three,
    Cube,
}

impl Image {
    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|side| side.checked_shr(level).unwrap_or(0).max(1))
    }

    /// Where a mip level starts in the bytes, at most `usize::MAX`. Level `mip_levels` gives their length.
    pub fn level_offset(&self, level: u32) -> usize {
        let size = |level| {
            let factors = self.level_extent(level).into_iter().chain([self.layers]);
            factors.fold(self.format.texel_size(), |size, factor| size.saturating_mul(factor as usize))
        };
        (0..level).map(size).fold(0, usize::saturating_add)
    }
}

/// A `VkSamplerCreateInfo`, without anisotropy.
#[derive(Clone, Debug, PartialEq)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    pub mipmap_mode: Filter,
    pub address_modes: [AddressMode; 3],
    pub mip_lod_bias: f32,
    pub min_lod: f32,
    pub max_lod: f32,
    pub compare: Option<CompareOp>,
    pub border_color: BorderColor,
    pub unnormalized_coordinates: bool,
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            mag_filter: Filter::Linear,
            min_filter: Filter::Linear,
            mipmap_mode: Filter::Linear,
            address_modes: [AddressMode::Repeat; 3],
            mip_lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: 1000.0,
            compare: None,
            border_color: BorderColor::TransparentBlack,
            unnormalized_coordinates: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    ClampToBorder,
    MirrorClampToEdge,
}

/// In the order of `VkCompareOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// Float or integer, as the image's format is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BorderColor {
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}
