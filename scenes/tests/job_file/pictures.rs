//! The ordinary variants of picture files.

use std::io::Cursor;

use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, IntegerBounds, Vec2, WritableImage};
use image::{ImageBuffer, ImageFormat, Rgb};
use spvray_job::Format;
use spvray_scenes::pictures::decode;

use crate::{assert_near, floats};

/// One pixel, whose channels hold 1, 2, 3 and so on.
fn exr(names: &[&str], display_window: IntegerBounds) -> Vec<u8> {
    let channels = names.iter().zip(1..).map(|(&name, value)| AnyChannel::new(name, FlatSamples::U32(vec![value])));
    let mut image = Image::from_channels((1, 1), AnyChannels::sort(channels.collect()));
    image.attributes.display_window = display_window;
    let mut file = Cursor::new(Vec::new());
    image.write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

#[test]
fn an_exr_may_have_any_channels() {
    let pixel = |names: &[&str]| decode(&exr(names, IntegerBounds::from_dimensions((1, 1))), None);
    for (names, expected) in [
        (&["R", "G", "B", "A", "Z", "albedo.R"][..], [1., 2., 3., 4.]),
        (&["R", "G"], [1., 2., 0., 1.]),
        (&["B", "A"], [0., 0., 1., 2.]),
        (&["Y", "A"], [1., 1., 1., 2.]),
        (&["Z"], [1., 0., 0., 1.]),
        (&["N.X", "N.Y", "N.Z"], [1., 2., 3., 1.]),
        (&["view.red", "view.green", "view.blue"], [1., 2., 3., 1.]),
    ] {
        assert_eq!(floats(&pixel(names).unwrap().image.bytes), expected, "{names:?}");
    }
    assert!(pixel(&["left.R", "right.R"]).unwrap_err().message.contains("left.R, right.R"));
    assert!(pixel(&["Y", "RY", "BY"]).unwrap_err().message.contains("chroma"));
}

#[test]
fn an_exr_shows_its_display_window() {
    let file = exr(&["R"], IntegerBounds::new(Vec2(-1, 0), (3, 1)));
    assert_eq!(floats(&decode(&file, Some(Format::R32_SFLOAT)).unwrap().image.bytes), [0., 1., 0.]);
    assert!(decode(&file[..file.len() - 2], None).is_err());
}

#[test]
fn a_png_of_16_bits_holds_srgb_as_one_of_8_does() {
    let mut file = Cursor::new(Vec::new());
    ImageBuffer::from_pixel(1, 1, Rgb([0x8080u16, 0xFFFF, 0])).write_to(&mut file, ImageFormat::Png).unwrap();
    let bytes = |format| decode(file.get_ref(), Some(format)).unwrap().image.bytes;
    assert_eq!(bytes(Format::R8G8B8A8_SRGB), [128, 255, 0, 255]);
    // ((128 / 255 + 0.055) / 1.055)^2.4
    assert_near(&floats(&bytes(Format::R32G32B32A32_SFLOAT)), &[0.215_860_5, 1., 0., 1.]);
}

#[test]
fn an_hdr_may_have_either_signature() {
    for signature in ["RADIANCE", "RGBE"] {
        let header = format!("#?{signature}\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n");
        let file = [header.as_bytes(), &[128, 64, 0, 130]].concat();
        assert_eq!(floats(&decode(&file, None).unwrap().image.bytes), [2., 1., 0., 1.]);
    }
}
