//! Texel formats: Vulkan's uncompressed colour formats of up to 32 bits a channel, its depth-only formats, and BC1
//! to BC7.

mod block;
mod convert;
mod layout;
#[cfg(test)]
mod tests;

use std::fmt;

use spvray_module::Scalar;
use spvray_module::spirv::ImageFormat;

use layout::{Layout, Numeric};

/// A `VkFormat`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(u8);

macro_rules! formats {
    ($($name:ident = $number:literal,)* ; $($block:ident = $code:literal: $size:literal to $texel:ident,)*) => {
        impl Format {
            $(pub const $name: Self = Self($number);)*
            $(pub const $block: Self = Self($code);)*

            /// Those that are not compressed.
            pub const ALL: &[Self] = &[$(Self::$name),*];
            pub const COMPRESSED: &[Self] = &[$(Self::$block),*];

            /// A format that holds the texels of this one exactly, and is not compressed.
            pub fn decompressed(self) -> Self {
                match self {
                    $(Self::$block => Self::$texel,)*
                    _ => self,
                }
            }
        }

        /// Indexed by `VkFormat`.
        static LAYOUTS: [Layout; 147] = {
            let mut layouts = [Layout::NONE; 147];
            $(layouts[$number] = Layout::of(stringify!($name));)*
            $(layouts[$code] = Layout { name: stringify!($block), size: $size, ..Layout::of(stringify!($texel)) };)*
            layouts
        };
    };
}

formats! {
    R4G4_UNORM_PACK8 = 1, R4G4B4A4_UNORM_PACK16 = 2, B4G4R4A4_UNORM_PACK16 = 3, R5G6B5_UNORM_PACK16 = 4,
    B5G6R5_UNORM_PACK16 = 5, R5G5B5A1_UNORM_PACK16 = 6, B5G5R5A1_UNORM_PACK16 = 7, A1R5G5B5_UNORM_PACK16 = 8,
    R8_UNORM = 9, R8_SNORM = 10, R8_UINT = 13, R8_SINT = 14, R8_SRGB = 15, R8G8_UNORM = 16, R8G8_SNORM = 17,
    R8G8_UINT = 20, R8G8_SINT = 21, R8G8_SRGB = 22, R8G8B8_UNORM = 23, R8G8B8_SNORM = 24, R8G8B8_UINT = 27,
    R8G8B8_SINT = 28, R8G8B8_SRGB = 29, B8G8R8_UNORM = 30, B8G8R8_SNORM = 31, B8G8R8_UINT = 34, B8G8R8_SINT = 35,
    B8G8R8_SRGB = 36, R8G8B8A8_UNORM = 37, R8G8B8A8_SNORM = 38, R8G8B8A8_UINT = 41, R8G8B8A8_SINT = 42,
    R8G8B8A8_SRGB = 43, B8G8R8A8_UNORM = 44, B8G8R8A8_SNORM = 45, B8G8R8A8_UINT = 48, B8G8R8A8_SINT = 49,
    B8G8R8A8_SRGB = 50, A8B8G8R8_UNORM_PACK32 = 51, A8B8G8R8_SNORM_PACK32 = 52, A8B8G8R8_UINT_PACK32 = 55,
    A8B8G8R8_SINT_PACK32 = 56, A8B8G8R8_SRGB_PACK32 = 57, A2R10G10B10_UNORM_PACK32 = 58,
    A2R10G10B10_SNORM_PACK32 = 59, A2R10G10B10_UINT_PACK32 = 62, A2R10G10B10_SINT_PACK32 = 63,
    A2B10G10R10_UNORM_PACK32 = 64, A2B10G10R10_SNORM_PACK32 = 65, A2B10G10R10_UINT_PACK32 = 68,
    A2B10G10R10_SINT_PACK32 = 69, R16_UNORM = 70, R16_SNORM = 71, R16_UINT = 74, R16_SINT = 75, R16_SFLOAT = 76,
    R16G16_UNORM = 77, R16G16_SNORM = 78, R16G16_UINT = 81, R16G16_SINT = 82, R16G16_SFLOAT = 83,
    R16G16B16_UNORM = 84, R16G16B16_SNORM = 85, R16G16B16_UINT = 88, R16G16B16_SINT = 89, R16G16B16_SFLOAT = 90,
    R16G16B16A16_UNORM = 91, R16G16B16A16_SNORM = 92, R16G16B16A16_UINT = 95, R16G16B16A16_SINT = 96,
    R16G16B16A16_SFLOAT = 97, R32_UINT = 98, R32_SINT = 99, R32_SFLOAT = 100, R32G32_UINT = 101, R32G32_SINT = 102,
    R32G32_SFLOAT = 103, R32G32B32_UINT = 104, R32G32B32_SINT = 105, R32G32B32_SFLOAT = 106, R32G32B32A32_UINT = 107,
    R32G32B32A32_SINT = 108, R32G32B32A32_SFLOAT = 109, B10G11R11_UFLOAT_PACK32 = 122, E5B9G9R9_UFLOAT_PACK32 = 123,
    D16_UNORM = 124, D32_SFLOAT = 126,
    R8_USCALED = 11, R8_SSCALED = 12, R8G8_USCALED = 18, R8G8_SSCALED = 19, R8G8B8_USCALED = 25, R8G8B8_SSCALED = 26,
    B8G8R8_USCALED = 32, B8G8R8_SSCALED = 33, R8G8B8A8_USCALED = 39, R8G8B8A8_SSCALED = 40, B8G8R8A8_USCALED = 46,
    B8G8R8A8_SSCALED = 47, A8B8G8R8_USCALED_PACK32 = 53, A8B8G8R8_SSCALED_PACK32 = 54,
    A2R10G10B10_USCALED_PACK32 = 60, A2R10G10B10_SSCALED_PACK32 = 61, A2B10G10R10_USCALED_PACK32 = 66,
    A2B10G10R10_SSCALED_PACK32 = 67, R16_USCALED = 72, R16_SSCALED = 73, R16G16_USCALED = 79, R16G16_SSCALED = 80,
    R16G16B16_USCALED = 86, R16G16B16_SSCALED = 87, R16G16B16A16_USCALED = 93, R16G16B16A16_SSCALED = 94,
    ;
    // Each with the bytes in a block, and the format of its texels.
    BC1_RGB_UNORM_BLOCK = 131: 8 to R8G8B8_UNORM,
    BC1_RGB_SRGB_BLOCK = 132: 8 to R8G8B8_SRGB,
    BC1_RGBA_UNORM_BLOCK = 133: 8 to R8G8B8A8_UNORM,
    BC1_RGBA_SRGB_BLOCK = 134: 8 to R8G8B8A8_SRGB,
    BC2_UNORM_BLOCK = 135: 16 to R8G8B8A8_UNORM,
    BC2_SRGB_BLOCK = 136: 16 to R8G8B8A8_SRGB,
    BC3_UNORM_BLOCK = 137: 16 to R8G8B8A8_UNORM,
    BC3_SRGB_BLOCK = 138: 16 to R8G8B8A8_SRGB,
    BC4_UNORM_BLOCK = 139: 8 to R32_SFLOAT,
    BC4_SNORM_BLOCK = 140: 8 to R32_SFLOAT,
    BC5_UNORM_BLOCK = 141: 16 to R32G32_SFLOAT,
    BC5_SNORM_BLOCK = 142: 16 to R32G32_SFLOAT,
    BC6H_UFLOAT_BLOCK = 143: 16 to R16G16B16_SFLOAT,
    BC6H_SFLOAT_BLOCK = 144: 16 to R16G16B16_SFLOAT,
    BC7_UNORM_BLOCK = 145: 16 to R8G8B8A8_UNORM,
    BC7_SRGB_BLOCK = 146: 16 to R8G8B8A8_SRGB,
}

impl Format {
    /// The format called `name` in any letter case, without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::known().find(|format| format.layout().name.eq_ignore_ascii_case(name))
    }

    pub fn from_vk_format(number: i32) -> Option<Self> {
        Self::known().find(|format| format.vk_format() == number)
    }

    /// Every format, compressed or not.
    pub fn known() -> impl Iterator<Item = Self> {
        Self::ALL.iter().chain(Self::COMPRESSED).copied()
    }

    /// The format that Vulkan pairs with a SPIR-V image format. `None` for `Unknown` and the 64-bit formats.
    pub fn from_spirv(format: ImageFormat) -> Option<Self> {
        use ImageFormat::*;
        Some(match format {
            Unknown | R64ui | R64i => return None,
            R8 => Self::R8_UNORM,
            Rg8 => Self::R8G8_UNORM,
            Rgba8 => Self::R8G8B8A8_UNORM,
            R16 => Self::R16_UNORM,
            Rg16 => Self::R16G16_UNORM,
            Rgba16 => Self::R16G16B16A16_UNORM,
            R8Snorm => Self::R8_SNORM,
            Rg8Snorm => Self::R8G8_SNORM,
            Rgba8Snorm => Self::R8G8B8A8_SNORM,
            R16Snorm => Self::R16_SNORM,
            Rg16Snorm => Self::R16G16_SNORM,
            Rgba16Snorm => Self::R16G16B16A16_SNORM,
            R8ui => Self::R8_UINT,
            Rg8ui => Self::R8G8_UINT,
            Rgba8ui => Self::R8G8B8A8_UINT,
            R16ui => Self::R16_UINT,
            Rg16ui => Self::R16G16_UINT,
            Rgba16ui => Self::R16G16B16A16_UINT,
            R32ui => Self::R32_UINT,
            Rg32ui => Self::R32G32_UINT,
            Rgba32ui => Self::R32G32B32A32_UINT,
            R8i => Self::R8_SINT,
            Rg8i => Self::R8G8_SINT,
            Rgba8i => Self::R8G8B8A8_SINT,
            R16i => Self::R16_SINT,
            Rg16i => Self::R16G16_SINT,
            Rgba16i => Self::R16G16B16A16_SINT,
            R32i => Self::R32_SINT,
            Rg32i => Self::R32G32_SINT,
            Rgba32i => Self::R32G32B32A32_SINT,
            R16f => Self::R16_SFLOAT,
            Rg16f => Self::R16G16_SFLOAT,
            Rgba16f => Self::R16G16B16A16_SFLOAT,
            R32f => Self::R32_SFLOAT,
            Rg32f => Self::R32G32_SFLOAT,
            Rgba32f => Self::R32G32B32A32_SFLOAT,
            Rgb10A2 => Self::A2B10G10R10_UNORM_PACK32,
            Rgb10a2ui => Self::A2B10G10R10_UINT_PACK32,
            R11fG11fB10f => Self::B10G11R11_UFLOAT_PACK32,
        })
    }

    pub fn vk_format(self) -> i32 {
        self.0.into()
    }

    /// The bytes in a texel, or in a block of compressed ones.
    #[inline]
    pub fn texel_size(self) -> usize {
        self.layout().size.into()
    }

    /// What Vulkan has the address of a vertex be a multiple of: a packed format's size, or else a component's.
    pub fn vertex_alignment(self) -> usize {
        self.texel_size() / if self.layout().name.contains("_PACK") { 1 } else { self.channels() }
    }

    /// Whether a view of this format may be of an image of `other`: whether they are of one compatibility class.
    pub fn can_view(self, other: Self) -> bool {
        // Compressed formats come in pairs, from an odd number.
        let pair = |it: Self| it.is_compressed().then(|| it.0.div_ceil(2));
        let alike = self.texel_size() == other.texel_size() && pair(self) == pair(other);
        self == other || alike && !self.is_depth() && !other.is_depth()
    }

    #[inline]
    pub fn channels(self) -> usize {
        self.layout().channels.into()
    }

    /// The type that stores each channel, if they are whole bytes in the order of red, green, blue and alpha.
    pub fn stored_channel(self) -> Option<Scalar> {
        let Layout { numeric, channels, fields, size, .. } = *self.layout();
        let bits = fields[0].bits;
        let is_in_order = (0..channels).zip(fields).all(|(channel, it)| (it.shift, it.bits) == (channel * bits, bits));
        let is_plain = is_in_order && !self.is_compressed() && bits.is_multiple_of(8) && size == bits / 8 * channels;
        is_plain.then_some(match numeric {
            Numeric::Sfloat => Scalar::Float(bits),
            Numeric::Snorm | Numeric::Sint | Numeric::Sscaled => Scalar::Int(bits),
            _ => Scalar::Uint(bits),
        })
    }

    /// The type that a shader sees.
    #[inline]
    pub fn component(self) -> Scalar {
        match self.layout().numeric {
            Numeric::Uint => Scalar::Uint(32),
            Numeric::Sint => Scalar::Int(32),
            _ => Scalar::Float(32),
        }
    }

    #[inline]
    pub fn holds_integers(self) -> bool {
        self.component() != Scalar::Float(32)
    }

    pub fn is_depth(self) -> bool {
        matches!(self, Self::D16_UNORM | Self::D32_SFLOAT)
    }

    /// Whether it holds fractions of one, as UNORM and sRGB formats do.
    pub fn is_unorm(self) -> bool {
        matches!(self.layout().numeric, Numeric::Unorm | Numeric::Srgb)
    }

    pub fn is_srgb(self) -> bool {
        matches!(self.decompressed().layout().numeric, Numeric::Srgb)
    }

    /// The gap between the values that a channel can hold, near `value`. It is 0 where a shader's values are kept whole.
    pub fn spacing(self, channel: usize, value: f32) -> f32 {
        self.layout().spacing(channel, value)
    }

    /// The texel at the start of `bytes`, as red, green, blue and alpha bits of [`Self::component`]. Depth is red, and
    /// missing channels are 0, 0, 0 and 1. `bytes` must hold a whole texel, of a format that is not compressed.
    #[inline(always)]
    pub fn decode(self, bytes: &[u8]) -> [u32; 4] {
        // Where the layout is a constant, the compiler folds the general conversion down to a few instructions.
        match self {
            Self::R8G8B8A8_UNORM => const { Layout::of("R8G8B8A8_UNORM") }.decode(bytes),
            Self::R8G8B8A8_SRGB => const { Layout::of("R8G8B8A8_SRGB") }.decode(bytes),
            Self::R32G32B32_SFLOAT => const { Layout::of("R32G32B32_SFLOAT") }.decode(bytes),
            Self::R32G32B32A32_SFLOAT => const { Layout::of("R32G32B32A32_SFLOAT") }.decode(bytes),
            _ => self.decode_any(bytes),
        }
    }

    fn decode_any(self, bytes: &[u8]) -> [u32; 4] {
        self.layout().decode(bytes)
    }

    /// Writes a texel at the start of `bytes`, which must have room for it. Values round to nearest. An integer that
    /// does not fit, which Vulkan leaves undefined, saturates.
    #[inline(always)]
    pub fn encode(self, texel: [u32; 4], bytes: &mut [u8]) {
        match self {
            Self::R8G8B8A8_UNORM => const { Layout::of("R8G8B8A8_UNORM") }.encode(texel, bytes),
            Self::R8G8B8A8_SRGB => const { Layout::of("R8G8B8A8_SRGB") }.encode(texel, bytes),
            Self::B8G8R8A8_UNORM => const { Layout::of("B8G8R8A8_UNORM") }.encode(texel, bytes),
            Self::R32G32B32A32_SFLOAT => const { Layout::of("R32G32B32A32_SFLOAT") }.encode(texel, bytes),
            _ => self.encode_any(texel, bytes),
        }
    }

    fn encode_any(self, texel: [u32; 4], bytes: &mut [u8]) {
        self.layout().encode(texel, bytes);
    }

    #[inline]
    fn layout(self) -> &'static Layout {
        &LAYOUTS[usize::from(self.0)]
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.layout().name)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
