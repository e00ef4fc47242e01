//! Small pictures in each format, each with a job that samples it.

#[path = "../scenes/tests/job_file/containers.rs"]
mod containers;

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use exr::prelude::{AnyChannel, AnyChannels, Encoding, FlatSamples, Image, MetaData, WritableImage, f16};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage};
use spvray_job::Job;

use self::containers::{dds, four_cc, ktx, ktx2, le};
use crate::Result;

const JOB: &str = "version = 1
shaders.sample = \"sample.comp\"
images.picture.file = 'PICTURE'
buffers.Texels = {}
steps = [{ dispatch = 'sample', workgroups = 1 }]
";

/// Writes them into the folder that has their shader. Returns the new files.
pub fn write(folder: &Path) -> Result<Vec<PathBuf>> {
    let bytes = |count: usize| Vec::from_iter((0..count).map(|index| (index * 37) as u8));
    // A Zstandard frame of one raw block.
    let frame =
        |count: u8| [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, count, 8 * count + 1, 0, 0], &bytes(count.into())[..]].concat();
    let files = [
        ("rows.ktx", ktx([0x1401, 1, 0x1907, 0x8C41, 0x1907, 1, 2, 0, 0, 1, 2], &[&bytes(8), &bytes(4)])),
        ("cube.ktx", ktx([0, 1, 0, 0x83F1, 0x1908, 4, 4, 0, 0, 6, 1], &[&bytes(48)])),
        ("layers.ktx2", ktx2([9, 1, 2, 1, 0, 2, 1, 2, 2], &[&frame(4), &frame(2)])),
        ("floats.ktx2", ktx2([143, 1, 4, 4, 0, 0, 1, 1, 0], &[&bytes(16)])),
        ("blocks.dds", dds([4, 4, 3], four_cc(b"DXT5"), 0, &bytes(48))),
        ("masks.dds", dds([2, 2, 1], [0x41, 0, 32, 0xff_0000, 0xff00, 0xff, 0xff00_0000], 0, &bytes(16))),
        ("array.dds", dds([4, 4, 1], four_cc(b"DX10"), 0, &[le(&[98, 3, 0, 2, 0]), bytes(32)].concat())),
        ("lines.exr", open_exr(Encoding::UNCOMPRESSED)?),
        ("tiles.exr", open_exr(Encoding::FAST_LOSSLESS)?),
        ("bottom-up.bmp", plain(ImageFormat::Bmp)?),
        ("runs.tga", plain(ImageFormat::Tga)?),
        ("filtered.png", plain(ImageFormat::Png)?),
        ("lossy.jpg", plain(ImageFormat::Jpeg)?),
        ("radiance.hdr", plain(ImageFormat::Hdr)?),
    ];
    let mut written = Vec::new();
    for (name, file) in files {
        let path = folder.join(name);
        fs::write(&path, file)?;
        fs::write(path.with_extension("toml"), JOB.replace("PICTURE", name))?;
        written.extend([path.with_extension("toml"), path]);
    }
    Ok(written)
}

/// Whether a file claims a picture that spvray would accept, but of more than `bytes` as floats.
pub fn is_large(file: &Path, bytes: usize) -> bool {
    let pixels = match MetaData::read_from_file(file, false) {
        Ok(exr) => exr.headers[0].shared_attributes.display_window.size.area(),
        Err(_) => image::image_dimensions(file).map_or(0, |(width, height)| width as usize * height as usize),
    };
    (bytes / 16..=Job::MAX_RESOURCE_BYTES / 16).contains(&pixels)
}

fn plain(format: ImageFormat) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    let picture = RgbImage::from_fn(3, 2, |x, y| Rgb([80 * x as u8, 200 * y as u8, 9]));
    match format {
        ImageFormat::Hdr => DynamicImage::from(picture).into_rgb32f().write_to(&mut file, format)?,
        _ => picture.write_to(&mut file, format)?,
    }
    Ok(file.into_inner())
}

fn open_exr(encoding: Encoding) -> Result<Vec<u8>> {
    let channels = vec![
        AnyChannel::new("R", FlatSamples::F16(vec![f16::ONE; 6])),
        AnyChannel::new("G", FlatSamples::F32(vec![0.5; 6])),
        AnyChannel::new("id.A", FlatSamples::U32(vec![7; 6])),
    ];
    let mut file = Cursor::new(Vec::new());
    Image::from_encoded_channels((3, 2), encoding, AnyChannels::sort(channels.into()))
        .write()
        .to_buffered(&mut file)?;
    Ok(file.into_inner())
}
