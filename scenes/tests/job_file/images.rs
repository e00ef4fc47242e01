use std::io::Cursor;

use image::{ImageFormat, Rgb32FImage, RgbImage, RgbaImage};
use spvray_job::{Descriptor, Dimension, Filter, Format, Image, Step};
use spvray_scenes::pictures::{decode, encode_exr, encode_png};

use crate::{Folder, assert_near, buffer, bytes_of, floats};

pub fn png(width: u32, pixels: &[[u8; 4]]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let image = RgbaImage::from_raw(width, pixels.len() as u32 / width, pixels.concat()).unwrap();
    image.write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

fn row(format: Format, width: u32) -> Image {
    Image {
        name: "row".into(),
        format,
        dimension: Dimension::Two,
        extent: [width, 1, 1],
        layers: 1,
        mip_levels: 1,
        bytes: Vec::new(),
    }
}

#[test]
fn a_sampled_file_gets_mips_averaged_in_linear_light() {
    let folder = Folder::new("layout(binding = 0) uniform sampler2D t;", "textureLod(t, vec2(0), 0);");
    let job = folder.with("t.PNG", png(2, &[[0, 0, 0, 255], [255; 4]])).job("[images.t]\nfile = 't.PNG'");
    // Half of white is 1.055 * 0.5^(1 / 2.4) - 0.055 = 0.7354, or 188 of 255.
    assert_eq!(
        (job.images.as_ref()[0].format, &job.images.as_ref()[0].bytes[8..]),
        (Format::R8G8B8A8_SRGB, &[188, 188, 188, 255][..])
    );
    assert!(matches!(
        job.dispatches().next().unwrap().bindings[0].descriptors[0],
        Descriptor::Image { sampler: Some(_), .. }
    ));
}

#[test]
fn mips_weigh_odd_sizes_and_keep_layers_apart() {
    let levels = |keys: &str| {
        floats(
            &Folder::empty().job(&format!("[images.t]\nformat = 'r32f'\nmip_levels = 'all'\n{keys}")).images.as_ref()
                [0]
            .bytes,
        )
    };
    // Each of two texels covers two and a half of five.
    assert_near(&levels("size = 5\ntexels = [0, 0, 5, 0, 1]")[5..], &[1.0, 1.4, 1.2]);
    assert_near(&levels("size = 2\nlayers = 2\ntexels = [1, 3, 10, 20]")[4..], &[2.0, 15.0]);
    assert_near(&levels("size = [1, 2, 2]\ntexels = [1, 2, 3, 6]")[4..], &[3.0]);
}

#[test]
fn six_files_make_a_cube() {
    let folder = Folder::new("layout(binding = 0) uniform samplerCube t;", "textureLod(t, vec3(1), 0);");
    let folder = folder.with("a.png", png(1, &[[1; 4]])).with("b.png", png(1, &[[2; 4]]));
    let job = folder.job("[images.t]\nfile = ['a.png', 'b.png', 'a.png', 'a.png', 'a.png', 'a.png']\nsampler = 's'\n[samplers.s]\nfilter = 'nearest'");
    assert_eq!(
        (job.images.as_ref()[0].dimension, job.images.as_ref()[0].layers, &job.images.as_ref()[0].bytes[3..9]),
        (Dimension::Cube, 6, &[1, 2, 2, 2, 2, 1][..])
    );
    assert_eq!((job.samplers.len(), job.samplers.as_ref()[0].min_filter), (1, Filter::Nearest));
    assert!(folder.refusal("[images.t]\nfile = 'a.png'").contains("six layers or files"));
    assert!(folder.refusal("[images.t]\nfile = 'c.comp'").contains("c.comp: cannot read this as PNG"));
}

#[test]
fn a_texel_buffer_takes_the_shaders_format() {
    let folder = Folder::new("layout(binding = 0, rg8ui) uniform uimageBuffer t;", "imageLoad(t, 0);");
    let job = folder.job("[buffers.t]\ntexels = [[1, 2], [3, 255]]\nlength = 3");
    assert_eq!(buffer(&job, "t").data.bytes, [1, 2, 3, 255, 0, 0]);
    assert!(matches!(
        job.dispatches().next().unwrap().bindings[0].descriptors[0],
        Descriptor::TexelBuffer(_, Format::R8G8_UINT)
    ));
    assert!(folder.refusal("[buffers.t]\ntexels = [1, 256]").contains("256 does not fit in R8G8_UINT"));
}

#[test]
fn a_png_holds_stored_values_or_encoded_light() {
    let pixels = |format, bytes: &[u8]| {
        image::load_from_memory(&encode_png(&row(format, 1), bytes).unwrap()).unwrap().into_bytes()
    };
    assert_eq!(pixels(Format::B8G8R8A8_UNORM, &[1, 2, 3, 4]), [3, 2, 1, 4]);
    assert_eq!(pixels(Format::R8G8B8A8_SRGB, &[1, 100, 200, 0]), [1, 100, 200]);
    assert_eq!(pixels(Format::R8_UINT, &[7]), [7, 7, 7]);
    assert_eq!(pixels(Format::R32G32B32A32_SFLOAT, &bytes_of(&[0.5, 9.0, f32::NAN, 0.2])), [188, 255, 0, 51]);
    assert!(encode_png(&row(Format::R8_UINT, 2), &[7]).is_err());
}

#[test]
fn an_exr_holds_exact_values() {
    let (format, bytes) = (Format::R32G32B32A32_SFLOAT, bytes_of(&[0.1, -1e30, f32::INFINITY, 1e-42]));
    let picture = decode(&encode_exr(&row(format, 1), &bytes).unwrap(), None).unwrap().image;
    assert_eq!((picture.format, picture.bytes), (format, bytes));
    let integer = (-70_000i32).to_le_bytes();
    let file = encode_exr(&row(Format::R32_SINT, 1), &integer).unwrap();
    assert_eq!(decode(&file, Some(Format::R32_SINT)).unwrap().image.bytes, integer);
}

#[test]
fn jpeg_and_hdr_files_are_read() {
    let (mut jpeg, mut hdr) = (Cursor::new(Vec::new()), Cursor::new(Vec::new()));
    RgbImage::from_pixel(8, 8, [128; 3].into()).write_to(&mut jpeg, ImageFormat::Jpeg).unwrap();
    Rgb32FImage::from_pixel(1, 1, [4.0, 2.0, 0.5].into()).write_to(&mut hdr, ImageFormat::Hdr).unwrap();
    assert_eq!(decode(jpeg.get_ref(), None).unwrap().image.bytes[..4], [128, 128, 128, 255]);
    assert_eq!(floats(&decode(hdr.get_ref(), None).unwrap().image.bytes), [4.0, 2.0, 0.5, 1.0]);
}

#[test]
fn an_image_is_checked_against_a_reference_or_a_color() {
    let job = Folder::empty().with("r.png", png(2, &[[10, 20, 30, 255], [0, 0, 0, 255]])).job(
        "[[steps]]\nexpect = 'I'\nreference = 'r.png'\ntolerance = 0.005
         [[steps]]\nexpect = 'I'\ncolor = [0.2]\nat = [1, 0]
         [images.I]\nsize = 2\nformat = 'rgba8'",
    );
    let holds = |step: usize, red| {
        let Step::Expect(expectation) = &job.steps[step] else { panic!() };
        expectation.check(&job, &mut |_| vec![10, 20, 30, 255, red, 0, 0, 255]).is_ok()
    };
    assert_eq!([holds(1, 1), holds(1, 2), holds(2, 51), holds(2, 52)], [true, false, true, false]);
}

#[test]
fn a_missing_reference_fails_with_what_was_rendered() {
    let job = Folder::empty()
        .job("[[steps]]\nexpect = 'I'\nreference = 'new.png'\n[images.I]\nsize = 2\nlayers = 2\nformat = 'r8'");
    let Step::Expect(expectation) = &job.steps[1] else { panic!() };
    let failure = expectation.check(&job, &mut |_| vec![1, 2, 3, 4]).unwrap_err();
    assert!(failure.to_string().contains("new.png does not exist"), "{failure}");
    let rendered = failure.rendered.unwrap();
    assert!(rendered.reference.path.ends_with("new.png") && !rendered.reference.exists());
    assert_eq!(rendered.bytes, [1, 2, 3, 4]);
}
