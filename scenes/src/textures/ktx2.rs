//! KTX 2, plain or compressed by Zstandard or zlib.

use std::io::Read;

use ktx2::{Reader, SupercompressionScheme};
use spvray_job::{Format, Image};

use super::{Header, cut_short, level_size, unsupported};
use crate::{Error, Result};

pub fn decode(file: &[u8], limit: usize) -> Result<Image> {
    let reader = Reader::new(file).map_err(|cause| Error::new(format!("cannot read this as KTX2: {cause}")))?;
    let header = reader.header();
    let basis =
        || Error::new("Basis Universal is not supported, as each device transcodes it otherwise: use `ktx transcode`");
    let given = header.format.ok_or_else(basis)?;
    let mut image = Header {
        format: Format::from_vk_format(given.value() as i32).ok_or_else(|| unsupported(format!("{given:?}")))?,
        extent: [header.pixel_width, header.pixel_height, header.pixel_depth],
        layers: header.layer_count,
        faces: header.face_count,
        levels: header.level_count,
    }
    .image(limit)?;
    for (level, stored) in (0..).zip(reader.levels()) {
        let damaged = |cause: &dyn ToString| Error::new(format!("mip level {level} is damaged: {}", cause.to_string()));
        let bytes: Box<dyn Read> = match header.supercompression_scheme {
            None => Box::new(stored.data),
            Some(SupercompressionScheme::ZLIB) => Box::new(flate2::read::ZlibDecoder::new(stored.data)),
            Some(SupercompressionScheme::Zstandard) => {
                Box::new(ruzstd::decoding::StreamingDecoder::new(stored.data).map_err(|cause| damaged(&cause))?)
            }
            Some(other) => return Err(Error::new(format!("the supercompression {other:?} is not supported"))),
        };
        let size = level_size(&image, level);
        if bytes.take(size as u64).read_to_end(&mut image.bytes).map_err(|cause| damaged(&cause))? < size {
            return Err(cut_short(level));
        }
    }
    Ok(image)
}
