//! Images, their views, and samplers.

use crate::format::Format;
use crate::store::Handle;

/// The bytes hold each mip level in turn; within a level, each layer; within a layer, slices of rows, with no padding.
/// The rows of a compressed image are of blocks.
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
            let factors = self.format.blocks(self.level_extent(level)).into_iter().chain([self.layers]);
            factors.fold(self.format.texel_size(), |size, factor| size.saturating_mul(factor as usize))
        };
        (0..level).map(size).fold(0, usize::saturating_add)
    }

    /// The number of mip levels down to a single texel.
    pub fn most_levels(&self) -> u32 {
        self.extent.into_iter().fold(1, u32::max).ilog2() + 1
    }

    /// Why its sides and layers do not suit its dimension, if they do not.
    pub fn check_extent(&self) -> Result<(), &'static str> {
        let [width, height, depth] = self.extent;
        match self.dimension {
            _ if self.extent.contains(&0) || self.layers == 0 => Err("an image has at least one texel"),
            Dimension::One if height > 1 || depth > 1 => Err("a 1D image has only a width"),
            Dimension::Two if depth > 1 => Err("a 2D image has no depth; an array has `layers`"),
            Dimension::Three if self.layers > 1 => Err("a 3D image has no layers"),
            Dimension::Cube if width != height || depth > 1 || !self.layers.is_multiple_of(6) => {
                Err("a cube has square faces, and six layers or files for each cube")
            }
            Dimension::One | Dimension::Two | Dimension::Three | Dimension::Cube => Ok(()),
        }
    }

    /// A texel of the first mip level, as a shader would read it from `bytes`. `z` counts through slices or layers.
    pub fn texel(&self, bytes: &[u8], [x, y, z]: [u32; 3]) -> [u32; 4] {
        let ([columns, rows, _], side) = (self.format.blocks(self.extent), self.format.block_side());
        let block = (z as usize * rows as usize + (y / side) as usize) * columns as usize + (x / side) as usize;
        let bytes = &bytes[block * self.format.texel_size()..];
        if self.format.is_compressed() {
            self.format.decode_block(bytes)[(y % side * side + x % side) as usize]
        } else {
            self.format.decode(bytes)
        }
    }
}

/// A `VkImageViewCreateInfo`. Its type is for the shader's declaration to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageView {
    pub image: Handle<Image>,
    /// It [can view](Format::can_view) the image's own.
    pub format: Format,
    pub base_level: u32,
    pub levels: u32,
    pub base_layer: u32,
    pub layers: u32,
    /// Where red, green, blue and alpha come from. Storage images have none.
    pub swizzle: [Swizzle; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swizzle {
    R,
    G,
    B,
    A,
    Zero,
    One,
}

impl Swizzle {
    pub const IDENTITY: [Self; 4] = [Self::R, Self::G, Self::B, Self::A];

    /// The channel that it takes, unless it is a constant.
    pub fn channel(self) -> Option<usize> {
        Self::IDENTITY.iter().position(|&it| it == self)
    }
}

impl ImageView {
    /// All of an image, from a mip level on.
    pub fn of(handle: Handle<Image>, image: &Image, base_level: u32) -> Self {
        Self {
            image: handle,
            format: image.format,
            base_level,
            levels: image.mip_levels - base_level,
            base_layer: 0,
            layers: image.layers,
            swizzle: Swizzle::IDENTITY,
        }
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

impl Sampler {
    /// The default, or the nearest thing to it that may have unnormalized coordinates.
    pub fn plain(unnormalized_coordinates: bool) -> Self {
        let (mipmap_mode, address_modes) = (Filter::Nearest, [AddressMode::ClampToEdge; 3]);
        match unnormalized_coordinates {
            true => Self { mipmap_mode, address_modes, max_lod: 0.0, unnormalized_coordinates, ..Self::default() },
            false => Self::default(),
        }
    }

    /// The default, or for integers, which cannot be filtered, one that takes the nearest texel.
    pub fn default_for(format: Format) -> Self {
        let filter = if format.holds_integers() { Filter::Nearest } else { Filter::Linear };
        Self { mag_filter: filter, min_filter: filter, mipmap_mode: filter, ..Self::default() }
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
