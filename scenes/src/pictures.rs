//! Picture files to texels and back.
//!
//! One rule holds in both directions. PNG, JPEG, BMP and TGA hold the stored values of normalized and integer formats, and
//! sRGB-encoded light for float formats. EXR and Radiance HDR hold the values that a shader sees.

use std::io::Cursor;
use std::path::Path;

use image::codecs::hdr::HdrDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, Rgba, Rgba32FImage, RgbaImage};
use spvray_job::{Dimension, Format, Image, Job};
use spvray_module::{Number, Scalar};

use crate::{Error, Result, extension, open_exr};

/// A decoded file.
#[derive(Clone, Debug)]
pub struct Picture {
    /// Two-dimensional, with one layer and one mip level.
    pub image: Image,
    /// Whether the file has an alpha channel. Without one, alpha is 1.
    pub has_alpha: bool,
}

/// The first layer and mip level of a 2D image, as an 8-bit PNG.
///
/// One channel is shown as grey. Alpha is left out if it is zero everywhere: many shaders write that, and mean a
/// picture that can be seen.
pub fn encode_png(image: &Image, bytes: &[u8]) -> Result<Vec<u8>> {
    let (format, stored) = (image.format, png_format(image.format));
    let pixels = texels(image, bytes)?.flat_map(|texel| {
        let mut pixel = [0; 4];
        stored.encode(texel, &mut pixel);
        if format.channels() == 1 { [pixel[0]; 4] } else { pixel }
    });
    let pixels = RgbaImage::from_raw(image.extent[0], image.extent[1], pixels.collect()).expect("one for each texel");
    let has_alpha = format.channels() == 4 && pixels.pixels().any(|pixel| pixel[3] != 0);
    let pixels = DynamicImage::from(pixels);
    write(&if has_alpha { pixels } else { pixels.into_rgb8().into() }, ImageFormat::Png)
}

/// The first layer and mip level of a 2D image, as an EXR of 32-bit floats. Only integers beyond 2^24 are rounded.
pub fn encode_exr(image: &Image, bytes: &[u8]) -> Result<Vec<u8>> {
    let component = image.format.component();
    let value = |bits: u32| match component {
        Scalar::Float(_) => f32::from_bits(bits),
        _ => component.decode(bits.into()).to_f64() as f32,
    };
    let values = texels(image, bytes)?.flatten().map(value).collect();
    let pixels = Rgba32FImage::from_raw(image.extent[0], image.extent[1], values).expect("one for each texel");
    write(&pixels.into(), ImageFormat::OpenExr)
}

/// The layers of an image's first level as one picture, each below the one before. It has no bytes of its own.
pub fn stacked(image: &Image) -> Image {
    let ([width, height, depth], name) = (image.extent, image.name.clone());
    Image { name, extent: [width, height * image.layers, depth], layers: 1, mip_levels: 1, bytes: Vec::new(), ..*image }
}

/// Decodes a PNG, JPEG, BMP, Radiance HDR or EXR file, which its contents tell apart, into texels of `format`.
///
/// By default an 8-bit file gives `R8G8B8A8_SRGB`, a 16-bit PNG `R16G16B16A16_UNORM`, and the rest 32-bit floats.
pub fn decode(file: &[u8], format: Option<Format>) -> Result<Picture> {
    if file.starts_with(open_exr::SIGNATURE) {
        let open_exr::Pixels { size: [width, height], rgba, has_alpha } = open_exr::decode(file, check_size)?;
        let pixels = Rgba32FImage::from_raw(width as u32, height as u32, rgba.into_flattened());
        return picture(pixels.expect("one for each pixel").into(), has_alpha, format);
    }
    // Photoshop and many HDR panoramas have this signature, where Radiance writes its own name.
    if file.starts_with(b"#?RGBE") {
        return read(HdrDecoder::new_nonstrict(file), "HDR", format);
    }
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format().map_err(Error::new)?;
    read(limited(reader).into_decoder(), "PNG, JPEG, BMP, HDR or EXR", format)
}

/// As [`decode`], or as TGA if the file's name says so: its contents have no mark.
pub fn decode_file(path: &Path, file: &[u8], format: Option<Format>) -> Result<Picture> {
    match extension(path).as_str() {
        "tga" => {
            read(limited(ImageReader::with_format(Cursor::new(file), ImageFormat::Tga)).into_decoder(), "TGA", format)
        }
        _ => decode(file, format),
    }
}

fn limited(mut reader: ImageReader<Cursor<&[u8]>>) -> ImageReader<Cursor<&[u8]>> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(Job::MAX_RESOURCE_BYTES as u64);
    reader.limits(limits);
    reader
}

fn read(decoder: ImageResult<impl ImageDecoder>, kinds: &str, format: Option<Format>) -> Result<Picture> {
    let unreadable = |cause| Error::new(format!("cannot read this as {kinds}: {cause}"));
    let decoder = decoder.map_err(unreadable)?;
    let ((width, height), has_alpha) = (decoder.dimensions(), decoder.color_type().has_alpha());
    check_size([width as usize, height as usize])?;
    picture(DynamicImage::from_decoder(decoder).map_err(unreadable)?, has_alpha, format)
}

fn check_size([width, height]: [usize; 2]) -> Result<()> {
    const MOST: usize = Job::MAX_RESOURCE_BYTES / 16;
    match width.saturating_mul(height) {
        1..=MOST => Ok(()),
        _ => Err(Error::new(format!("a picture may have 1 to {MOST} pixels, but this is {width} by {height}"))),
    }
}

fn picture(pixels: DynamicImage, has_alpha: bool, format: Option<Format>) -> Result<Picture> {
    let (extent, dimension) = ([pixels.width(), pixels.height(), 1], Dimension::Two);
    let (format, bytes) = convert(pixels, format)?;
    let image = Image { name: String::new(), format, dimension, extent, layers: 1, mip_levels: 1, bytes };
    Ok(Picture { image, has_alpha })
}

/// A pixel of 16 bits a channel, with its colour decoded from sRGB, as the bytes of four floats.
fn light(pixel: &Rgba<u16>) -> [[u8; 4]; 4] {
    let [red, green, blue, alpha] = pixel.0.map(|channel| f64::from(channel) / f64::from(u16::MAX));
    let decode = |it: f64| if it <= 0.04045 { it / 12.92 } else { libm::pow((it + 0.055) / 1.055, 2.4) };
    [decode(red), decode(green), decode(blue), alpha].map(|channel| (channel as f32).to_le_bytes())
}

fn convert(pixels: DynamicImage, format: Option<Format>) -> Result<(Format, Vec<u8>)> {
    let color = pixels.color();
    let (stored, format, bytes) = match (color.bytes_per_pixel() / color.channel_count(), format) {
        (1, _) => {
            let format = format.unwrap_or(Format::R8G8B8A8_SRGB);
            (png_format(format), format, pixels.into_rgba8().into_raw())
        }
        (2, Some(format)) if png_format(format).is_srgb() => {
            (Format::R32G32B32A32_SFLOAT, format, pixels.into_rgba16().pixels().flat_map(light).flatten().collect())
        }
        (2, _) => {
            let format = format.unwrap_or(Format::R16G16B16A16_UNORM);
            let stored = match png_format(format) {
                Format::R8G8B8A8_UNORM => Format::R16G16B16A16_UNORM,
                Format::R8G8B8A8_UINT => Format::R16G16B16A16_UINT,
                _ => return Err(Error::new(format!("a 16-bit PNG cannot hold the signed values of {format}"))),
            };
            (stored, format, DynamicImage::from(pixels.into_rgba16()).into_bytes())
        }
        _ => {
            let bytes = DynamicImage::from(pixels.into_rgba32f()).into_bytes();
            (Format::R32G32B32A32_SFLOAT, format.unwrap_or(Format::R32G32B32A32_SFLOAT), bytes)
        }
    };
    if stored == format {
        return Ok((format, bytes));
    }
    let (from, to) = (stored.component(), format.component());
    let mut converted = vec![0; bytes.len() / stored.texel_size() * format.texel_size()];
    for (pixel, texel) in bytes.chunks(stored.texel_size()).zip(converted.chunks_mut(format.texel_size())) {
        let mut values = stored.decode(pixel);
        for bits in values.iter_mut().take(format.channels()).filter(|_| from != to) {
            let number: Number = from.decode((*bits).into());
            *bits = to.encode(number).ok_or_else(|| Error::new(format!("{number} does not fit in {format}")))? as u32;
        }
        format.encode(values, texel);
    }
    Ok((format, converted))
}

/// The format whose bytes an 8-bit file holds, for an image of `format`.
pub fn png_format(format: Format) -> Format {
    match format.decompressed().to_string().split('_').nth(1) {
        Some("UNORM") => Format::R8G8B8A8_UNORM,
        Some("SNORM") => Format::R8G8B8A8_SNORM,
        Some("UINT") => Format::R8G8B8A8_UINT,
        Some("SINT") => Format::R8G8B8A8_SINT,
        _ => Format::R8G8B8A8_SRGB,
    }
}

fn texels<'a>(image: &'a Image, bytes: &'a [u8]) -> Result<impl Iterator<Item = [u32; 4]>> {
    let ([width, height, _], [columns, rows, _]) = (image.extent, image.format.blocks(image.extent));
    let size = (columns as usize * rows as usize).saturating_mul(image.format.texel_size());
    if bytes.len() < size {
        return Err(Error::new(format!(
            "the image `{}` takes {size} bytes, but there are {}",
            image.name,
            bytes.len()
        )));
    }
    Ok((0..height).flat_map(move |y| (0..width).map(move |x| image.texel(bytes, [x, y, 0]))))
}

fn write(pixels: &DynamicImage, format: ImageFormat) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    pixels.write_to(&mut file, format).map_err(Error::new)?;
    Ok(file.into_inner())
}
