//! The block-compressed formats, which `bcdec_rs` decodes.

use std::array;

use half::f16;

use super::Format;

impl Format {
    #[inline]
    pub fn is_compressed(self) -> bool {
        self.0 >= Self::BC1_RGB_UNORM_BLOCK.0
    }

    /// The width and the height of a block, in texels. Where nothing is compressed, a block is one texel.
    #[inline]
    pub fn block_side(self) -> u32 {
        if self.is_compressed() { 4 } else { 1 }
    }

    /// The number of blocks along each axis of an extent.
    #[inline]
    pub fn blocks(self, [width, height, depth]: [u32; 3]) -> [u32; 3] {
        [width.div_ceil(self.block_side()), height.div_ceil(self.block_side()), depth]
    }

    /// The texels of the compressed block at the start of `bytes`, row after row, each as [`Self::decode`] gives one.
    pub fn decode_block(self, bytes: &[u8]) -> [[u32; 4]; 16] {
        let block = &bytes[..self.texel_size()];
        let colors = |decode: fn(&[u8], &mut [u8], usize)| {
            let mut texels = [0; 64];
            decode(block, &mut texels, 16);
            array::from_fn(|texel| self.decompressed().decode(&texels[4 * texel..]))
        };
        let channels = |decode: fn(&[u8], &mut [f32], usize, bool), signed| {
            let (mut values, count) = ([0.0; 32], self.channels());
            decode(block, &mut values, 4 * count, signed);
            let green = |texel: usize| if count == 2 { values[2 * texel + 1] } else { 0.0 };
            array::from_fn(|texel| [values[count * texel], green(texel), 0.0, 1.0].map(f32::to_bits))
        };
        match self {
            Self::BC1_RGB_UNORM_BLOCK
            | Self::BC1_RGB_SRGB_BLOCK
            | Self::BC1_RGBA_UNORM_BLOCK
            | Self::BC1_RGBA_SRGB_BLOCK => colors(bcdec_rs::bc1),
            Self::BC2_UNORM_BLOCK | Self::BC2_SRGB_BLOCK => colors(bcdec_rs::bc2),
            Self::BC3_UNORM_BLOCK | Self::BC3_SRGB_BLOCK => colors(bcdec_rs::bc3),
            Self::BC4_UNORM_BLOCK | Self::BC4_SNORM_BLOCK => {
                channels(bcdec_rs::bc4_float, self == Self::BC4_SNORM_BLOCK)
            }
            Self::BC5_UNORM_BLOCK | Self::BC5_SNORM_BLOCK => {
                channels(bcdec_rs::bc5_float, self == Self::BC5_SNORM_BLOCK)
            }
            Self::BC6H_UFLOAT_BLOCK | Self::BC6H_SFLOAT_BLOCK => {
                let mut halves = [0; 48];
                bcdec_rs::bc6h_half(block, &mut halves, 12, self == Self::BC6H_SFLOAT_BLOCK);
                let channel = |at: usize| f16::from_bits(halves[at]).to_f32();
                array::from_fn(|at| [channel(3 * at), channel(3 * at + 1), channel(3 * at + 2), 1.0].map(f32::to_bits))
            }
            Self::BC7_UNORM_BLOCK | Self::BC7_SRGB_BLOCK => colors(bcdec_rs::bc7),
            _ => unreachable!("{self} has no blocks"),
        }
    }
}
