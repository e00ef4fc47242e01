//! Textures as engines ship them: KTX, KTX2 and DDS. A file gives its own format, levels, layers and faces.

mod dds;
mod ktx;
mod ktx2;

use spvray_job::{Dimension, Format, Image};

use crate::{Error, Result};

/// `None` if the file is of none of these kinds. The image may take `limit` bytes.
pub fn decode(file: &[u8], limit: usize) -> Option<Result<Image>> {
    let decode = match file {
        [0xAB, b'K', b'T', b'X', b' ', b'1', b'1', 0xBB, b'\r', b'\n', 0x1A, b'\n', ..] => ktx::decode,
        [0xAB, b'K', b'T', b'X', b' ', b'2', ..] => ktx2::decode,
        [b'D', b'D', b'S', b' ', ..] => dds::decode,
        _ => return None,
    };
    Some(decode(file, limit))
}

/// The format with the same bytes that is sRGB, or that is not, if there is one.
pub fn twin(format: Format, srgb: bool) -> Format {
    let (from, to) = if srgb { ("UNORM", "SRGB") } else { ("SRGB", "UNORM") };
    Format::from_name(&format.to_string().replace(from, to)).unwrap_or(format)
}

/// What a header says, in KTX's terms: a side that the texture lacks is 0, as are the layers of what is no array.
struct Header {
    format: Format,
    extent: [u32; 3],
    layers: u32,
    faces: u32,
    levels: u32,
}

impl Header {
    /// An image with no name and no bytes yet.
    fn image(self, limit: usize) -> Result<Image> {
        let dimension = match (self.faces, self.extent) {
            (_, [0, ..]) => return Err(Error::new("the texture has no width")),
            (6, _) => Dimension::Cube,
            (1, [_, 0, 0]) => Dimension::One,
            (1, [_, _, 0]) => Dimension::Two,
            (1, _) => Dimension::Three,
            (faces, _) => return Err(Error::new(format!("a texture has 1 or 6 faces, and this has {faces}"))),
        };
        let image = Image {
            name: String::new(),
            format: self.format,
            dimension,
            extent: self.extent.map(|side| side.max(1)),
            layers: self.layers.max(1).saturating_mul(self.faces),
            mip_levels: self.levels.max(1),
            bytes: Vec::new(),
        };
        image.check_extent().map_err(Error::new)?;
        if image.mip_levels > image.most_levels() {
            let (levels, most) = (image.mip_levels, image.most_levels());
            return Err(Error::new(format!("the texture has {levels} mip levels, and its size allows {most}")));
        }
        if image.level_offset(image.mip_levels) > limit {
            return Err(Error::new(format!("the texture takes more than the {limit} bytes that there is room for")));
        }
        Ok(image)
    }
}

/// With all its layers.
fn level_size(image: &Image, level: u32) -> usize {
    image.level_offset(level + 1) - image.level_offset(level)
}

fn cut_short(level: u32) -> Error {
    Error::new(format!("the file ends within mip level {level}"))
}

fn unsupported(format: impl std::fmt::Display) -> Error {
    Error::new(format!("the texture format {format} is not supported"))
}
