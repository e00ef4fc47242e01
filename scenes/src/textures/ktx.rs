//! KTX 1, whose formats are OpenGL's.

use ktx::KtxInfo;
use ktx::header::KtxHeader;
use spvray_job::{Format, Image};

use super::{Header, cut_short, level_size, unsupported};
use crate::{Error, Result};

const HEADER_BYTES: usize = 64;

pub fn decode(file: &[u8], limit: usize) -> Result<Image> {
    let header = KtxHeader::new(file.get(..HEADER_BYTES).ok_or_else(|| Error::new("the file ends within its header"))?);
    let mut image = Header {
        format: format(&header)?,
        extent: [header.pixel_width(), header.pixel_height(), header.pixel_depth()],
        layers: header.array_elements(),
        faces: header.faces(),
        levels: header.mipmap_levels(),
    }
    .image(limit)?;
    let mut at = HEADER_BYTES.saturating_add(header.bytes_of_key_value_data() as usize);
    for level in 0..image.mip_levels {
        // A level starts with a word for its size, and each of its rows is padded to whole words.
        let row = image.format.blocks(image.level_extent(level))[0] as usize * image.format.texel_size();
        let (rows, stride) = (level_size(&image, level) / row, row.next_multiple_of(4));
        let stored = file.get(at..).and_then(|rest| rest.get(4..4 + rows * stride)).ok_or_else(|| cut_short(level))?;
        image.bytes.extend(stored.chunks(stride).flat_map(|padded| &padded[..row]));
        at += 4 + stored.len();
    }
    if header.big_endian() {
        image.bytes.chunks_mut(header.gl_type_size().clamp(1, 4) as usize).for_each(<[u8]>::reverse);
    }
    Ok(image)
}

/// The bytes are as `glFormat` and `glType` say. The internal format tells only of sRGB and compression.
fn format(header: &KtxHeader) -> Result<Format> {
    let (layout, ty, internal) = (header.gl_format(), header.gl_type(), header.gl_internal_format());
    let found = match (layout, ty) {
        (_, 0) => compressed(internal),
        (0x1907, 0x8363) => Some(Format::R5G6B5_UNORM_PACK16),
        (0x1907, 0x8C3B) => Some(Format::B10G11R11_UFLOAT_PACK32),
        (0x1907, 0x8C3E) => Some(Format::E5B9G9R9_UFLOAT_PACK32),
        (0x1908, 0x8033) => Some(Format::R4G4B4A4_UNORM_PACK16),
        (0x1908, 0x8034) => Some(Format::R5G5B5A1_UNORM_PACK16),
        (0x1908, 0x8368) => Some(Format::A2B10G10R10_UNORM_PACK32),
        _ => unpacked(layout, ty, matches!(internal, 0x8C40..=0x8C43 | 0x8FBD | 0x8FBE)),
    };
    found.ok_or_else(|| unsupported(format!("{internal:#x} (glFormat {layout:#x}, glType {ty:#x})")))
}

fn unpacked(layout: u32, ty: u32, is_srgb: bool) -> Option<Format> {
    let (channels, is_integer) = match layout {
        0x1903 => ("R", false),
        0x8227 => ("RG", false),
        0x1907 => ("RGB", false),
        0x1908 => ("RGBA", false),
        0x80E0 => ("BGR", false),
        0x80E1 => ("BGRA", false),
        0x8D94 => ("R", true),
        0x8228 => ("RG", true),
        0x8D98 => ("RGB", true),
        0x8D99 => ("RGBA", true),
        _ => return None,
    };
    let (bits, as_fraction, as_integer) = match ty {
        0x1400 => (8, "SNORM", "SINT"),
        0x1401 => (8, if is_srgb { "SRGB" } else { "UNORM" }, "UINT"),
        0x1402 => (16, "SNORM", "SINT"),
        0x1403 => (16, "UNORM", "UINT"),
        0x1404 => (32, "SNORM", "SINT"),
        0x1405 => (32, "UNORM", "UINT"),
        0x1406 => (32, "SFLOAT", "SFLOAT"),
        0x140B => (16, "SFLOAT", "SFLOAT"),
        _ => return None,
    };
    let channels = String::from_iter(channels.chars().map(|channel| format!("{channel}{bits}")));
    Format::from_name(&format!("{channels}_{}", if is_integer { as_integer } else { as_fraction }))
}

fn compressed(internal: u32) -> Option<Format> {
    Some(match internal {
        0x83F0 => Format::BC1_RGB_UNORM_BLOCK,
        0x83F1 => Format::BC1_RGBA_UNORM_BLOCK,
        0x83F2 => Format::BC2_UNORM_BLOCK,
        0x83F3 => Format::BC3_UNORM_BLOCK,
        0x8C4C => Format::BC1_RGB_SRGB_BLOCK,
        0x8C4D => Format::BC1_RGBA_SRGB_BLOCK,
        0x8C4E => Format::BC2_SRGB_BLOCK,
        0x8C4F => Format::BC3_SRGB_BLOCK,
        0x8DBB => Format::BC4_UNORM_BLOCK,
        0x8DBC => Format::BC4_SNORM_BLOCK,
        0x8DBD => Format::BC5_UNORM_BLOCK,
        0x8DBE => Format::BC5_SNORM_BLOCK,
        0x8E8C => Format::BC7_UNORM_BLOCK,
        0x8E8D => Format::BC7_SRGB_BLOCK,
        0x8E8E => Format::BC6H_SFLOAT_BLOCK,
        0x8E8F => Format::BC6H_UFLOAT_BLOCK,
        _ => return None,
    })
}
