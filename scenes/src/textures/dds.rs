//! DDS, with or without the header of Direct3D 10.

use ddsfile::{Caps2, D3D10ResourceDimension, D3DFormat, Dds, DxgiFormat, MiscFlag};
use spvray_job::{Format, Image};

use super::{Header, cut_short, level_size, unsupported};
use crate::{Error, Result};

pub fn decode(file: &[u8], limit: usize) -> Result<Image> {
    let dds = Dds::read(file).map_err(|cause| Error::new(format!("cannot read this as DDS: {cause}")))?;
    let (mut image, mut stored) = (header(&dds)?.image(limit)?, &dds.data[..]);
    // The file has each layer with all its levels, and an image each level with all its layers.
    let mut levels = vec![Vec::new(); image.mip_levels as usize];
    for (level, bytes) in (0..image.layers).flat_map(|_| 0..image.mip_levels).map(|it| (it, level_size(&image, it))) {
        let layer = stored.split_off(..bytes / image.layers as usize).ok_or_else(|| cut_short(level))?;
        levels[level as usize].extend_from_slice(layer);
    }
    image.bytes = levels.concat();
    let is_padded = matches!(dds.get_dxgi_format(), Some(DxgiFormat::B8G8R8X8_UNorm | DxgiFormat::B8G8R8X8_UNorm_sRGB))
        || matches!(dds.get_d3d_format(), Some(D3DFormat::X8R8G8B8 | D3DFormat::X8B8G8R8));
    if is_padded {
        image.bytes.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = u8::MAX);
    }
    Ok(image)
}

fn header(dds: &Dds) -> Result<Header> {
    let (width, height, depth, caps) = (dds.get_width(), dds.get_height(), dds.get_depth(), dds.header.caps2);
    let (format, extent, layers, is_cube) = match &dds.header10 {
        Some(header) => {
            let extent = match header.resource_dimension {
                D3D10ResourceDimension::Texture1D => [width, 0, 0],
                D3D10ResourceDimension::Texture3D => [width, height, depth],
                _ => [width, height, 0],
            };
            (dxgi(header.dxgi_format)?, extent, header.array_size, header.misc_flag.contains(MiscFlag::TEXTURECUBE))
        }
        None if caps.contains(Caps2::CUBEMAP) && !caps.contains(Caps2::CUBEMAP_ALLFACES) => {
            return Err(Error::new("a cube that lacks some of its faces is not supported"));
        }
        None => {
            let depth = if caps.contains(Caps2::VOLUME) || depth > 1 { depth } else { 0 };
            (legacy(dds)?, [width, height, depth], 0, caps.contains(Caps2::CUBEMAP))
        }
    };
    Ok(Header { format, extent, layers, faces: if is_cube { 6 } else { 1 }, levels: dds.get_num_mipmap_levels() })
}

/// Direct3D lists packed channels from the low bits up, and Vulkan from the high bits down.
fn dxgi(format: DxgiFormat) -> Result<Format> {
    Ok(match format {
        DxgiFormat::R10G10B10A2_UNorm => Format::A2B10G10R10_UNORM_PACK32,
        DxgiFormat::R10G10B10A2_UInt => Format::A2B10G10R10_UINT_PACK32,
        DxgiFormat::R11G11B10_Float => Format::B10G11R11_UFLOAT_PACK32,
        DxgiFormat::R9G9B9E5_SharedExp => Format::E5B9G9R9_UFLOAT_PACK32,
        DxgiFormat::B5G6R5_UNorm => Format::R5G6B5_UNORM_PACK16,
        DxgiFormat::B5G5R5A1_UNorm => Format::A1R5G5B5_UNORM_PACK16,
        DxgiFormat::BC6H_UF16 => Format::BC6H_UFLOAT_BLOCK,
        DxgiFormat::BC6H_SF16 => Format::BC6H_SFLOAT_BLOCK,
        _ => {
            let spellings = [("Float", "SFLOAT"), ("UNorm_sRGB", "SRGB"), ("BC1", "BC1_RGBA"), ("R8X8", "R8A8")];
            let name = spellings.iter().fold(format!("{format:?}"), |name, (theirs, ours)| name.replace(theirs, ours));
            let found = Format::from_name(&name).or_else(|| Format::from_name(&format!("{name}_BLOCK")));
            found.ok_or_else(|| unsupported(format!("{format:?}")))?
        }
    })
}

/// These files do not say whether they are sRGB. Direct3D takes them not to be.
fn legacy(dds: &Dds) -> Result<Format> {
    let code = dds.header.spf.fourcc.as_ref().map(|code| code.0.to_le_bytes());
    Ok(match (dds.get_d3d_format(), code.as_ref()) {
        (Some(D3DFormat::DXT1), _) => Format::BC1_RGBA_UNORM_BLOCK,
        (Some(D3DFormat::DXT2 | D3DFormat::DXT3), _) => Format::BC2_UNORM_BLOCK,
        (Some(D3DFormat::DXT4 | D3DFormat::DXT5), _) => Format::BC3_UNORM_BLOCK,
        (_, Some(b"ATI1" | b"BC4U")) => Format::BC4_UNORM_BLOCK,
        (_, Some(b"BC4S")) => Format::BC4_SNORM_BLOCK,
        (_, Some(b"ATI2" | b"BC5U")) => Format::BC5_UNORM_BLOCK,
        (_, Some(b"BC5S")) => Format::BC5_SNORM_BLOCK,
        (Some(D3DFormat::A8B8G8R8 | D3DFormat::X8B8G8R8), _) => Format::R8G8B8A8_UNORM,
        (Some(D3DFormat::A8R8G8B8 | D3DFormat::X8R8G8B8), _) => Format::B8G8R8A8_UNORM,
        (Some(D3DFormat::R8G8B8), _) => Format::B8G8R8_UNORM,
        (Some(D3DFormat::R5G6B5), _) => Format::R5G6B5_UNORM_PACK16,
        (Some(D3DFormat::A1R5G5B5), _) => Format::A1R5G5B5_UNORM_PACK16,
        (Some(D3DFormat::L8), _) => Format::R8_UNORM,
        (Some(D3DFormat::A8L8), _) => Format::R8G8_UNORM,
        (Some(D3DFormat::L16), _) => Format::R16_UNORM,
        (Some(D3DFormat::G16R16), _) => Format::R16G16_UNORM,
        (Some(D3DFormat::A16B16G16R16), _) => Format::R16G16B16A16_UNORM,
        (Some(D3DFormat::Q16W16V16U16), _) => Format::R16G16B16A16_SNORM,
        (Some(D3DFormat::R16F), _) => Format::R16_SFLOAT,
        (Some(D3DFormat::G16R16F), _) => Format::R16G16_SFLOAT,
        (Some(D3DFormat::A16B16G16R16F), _) => Format::R16G16B16A16_SFLOAT,
        (Some(D3DFormat::R32F), _) => Format::R32_SFLOAT,
        (Some(D3DFormat::G32R32F), _) => Format::R32G32_SFLOAT,
        (Some(D3DFormat::A32B32G32R32F), _) => Format::R32G32B32A32_SFLOAT,
        (Some(other), _) => return Err(unsupported(format!("{other:?}"))),
        (None, Some(code)) => return Err(unsupported(code.escape_ascii())),
        (None, None) => return Err(unsupported("of these bit masks")),
    })
}
