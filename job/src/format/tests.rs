use super::*;

fn encoded(format: Format, texel: [u32; 4]) -> Vec<u8> {
    let mut bytes = vec![0xAA; format.texel_size()];
    format.encode(texel, &mut bytes);
    bytes
}

fn encoded_floats(format: Format, texel: [f32; 4]) -> Vec<u8> {
    encoded(format, texel.map(f32::to_bits))
}

#[track_caller]
fn pairs(format: Format, bytes: &[u8], texel: [f32; 4]) {
    assert_eq!(format.decode(bytes).map(f32::from_bits), texel, "{format}");
    assert_eq!(encoded_floats(format, texel), bytes, "{format}");
}

#[test]
fn names_give_layouts() {
    let facts =
        |name| Format::from_name(name).map(|it| (it.vk_format(), it.texel_size(), it.channels(), it.component()));
    assert_eq!(facts("r8g8b8a8_unorm"), Some((37, 4, 4, Scalar::Float(32))));
    assert_eq!(facts("R16G16B16_SINT"), Some((89, 6, 3, Scalar::Int(32))));
    assert_eq!(facts("E5B9G9R9_UFLOAT_PACK32"), Some((123, 4, 3, Scalar::Float(32))));
    assert_eq!(facts("R32G32B32A32_UINT"), Some((107, 16, 4, Scalar::Uint(32))));
    assert_eq!(facts(""), None);
    assert_eq!(Format::from_spirv(ImageFormat::Rg16f).unwrap().to_string(), "R16G16_SFLOAT");
}

#[test]
fn channels_stand_where_the_name_says() {
    pairs(Format::B8G8R8A8_UNORM, &[255, 51, 0, 102], [0.0, 0.2, 1.0, 0.4]);
    pairs(Format::A8B8G8R8_UNORM_PACK32, &[255, 51, 0, 102], [1.0, 0.2, 0.0, 0.4]);
    pairs(Format::R5G6B5_UNORM_PACK16, &(31u16 << 11 | 21 << 5).to_le_bytes(), [1.0, 1.0 / 3.0, 0.0, 1.0]);
    pairs(Format::A2R10G10B10_UNORM_PACK32, &(1u32 << 30 | 1023 << 20).to_le_bytes(), [1.0, 0.0, 0.0, 1.0 / 3.0]);
    pairs(Format::R16G16_SFLOAT, &[0, 0x3C, 0, 0xC0], [1.0, -2.0, 0.0, 1.0]);
    pairs(Format::D16_UNORM, &[255, 255], [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(Format::R8G8_SINT.decode(&[0x80, 5]), [-128i32 as u32, 5, 0, 1]);
}

#[test]
fn fixed_point_clamps_and_rounds() {
    assert_eq!(encoded_floats(Format::R8G8B8A8_UNORM, [-1.0, 0.5, 7.0, f32::NAN]), [0, 128, 255, 0]);
    assert_eq!(encoded_floats(Format::R8G8B8A8_SNORM, [-2.0, -0.25, 1.0, f32::NAN]), [0x81, 0xE0, 127, 0]);
    assert_eq!(Format::R8_SNORM.decode(&[0x80])[0], (-1f32).to_bits());
    assert_eq!(encoded(Format::R8G8_SINT, [-300i32 as u32, 300, 0, 0]), [0x80, 127]);
    assert_eq!(encoded(Format::R8_UINT, [300; 4]), [255]);
}

#[test]
fn srgb_leaves_alpha_linear() {
    // 1.055 * 0.5^(1/2.4) - 0.055 = 187.516 / 255, and 12.92 * 0.002 = 6.589 / 255.
    assert_eq!(encoded_floats(Format::R8G8B8A8_SRGB, [0.5, 0.002, f32::NAN, 0.2]), [188, 7, 0, 51]);
    let [red, green, blue, alpha] = Format::R8G8B8A8_SRGB.decode(&[128, 0, 255, 51]).map(f32::from_bits);
    assert!((red - 0.215_860_5).abs() < 1e-7);
    assert_eq!([green, blue, alpha], [0.0, 1.0, 0.2]);
}

#[test]
fn small_floats() {
    let (packed, shared) = (Format::B10G11R11_UFLOAT_PACK32, Format::E5B9G9R9_UFLOAT_PACK32);
    let word = |blue: u32, green: u32, red: u32| (blue << 22 | green << 11 | red).to_le_bytes();
    pairs(packed, &word(31 << 5, 1, 15 << 6 | 32), [1.5, 1.0 / 1048576.0, f32::INFINITY, 1.0]);
    assert_eq!(encoded_floats(packed, [1e30, -1.0, 1.999, 0.0]), word(16 << 5, 0, 30 << 6 | 63));
    pairs(shared, &(16u32 << 27 | 128 << 9 | 256).to_le_bytes(), [1.0, 0.5, 0.0, 1.0]);
    assert_eq!(encoded_floats(shared, [0.9999, -1.0, f32::NAN, 0.0]), (16u32 << 27 | 256).to_le_bytes());
    assert_eq!(encoded_floats(shared, [f32::INFINITY, 0.0, 0.0, 0.0]), (31u32 << 27 | 511).to_le_bytes());
}

#[test]
fn every_decoded_value_encodes_to_itself() {
    for &format in Format::ALL {
        for pattern in (0..=u16::MAX).step_by(61).chain(0..256) {
            let texel = format.decode(&pattern.to_le_bytes().repeat(8));
            if format.component() != Scalar::Float(32) || !texel.iter().any(|&bits| f32::from_bits(bits).is_nan()) {
                assert_eq!(format.decode(&encoded(format, texel)), texel, "{format} {pattern:#x}");
            }
        }
    }
}

#[test]
fn srgb_gives_the_nearest_code_on_both_sides_of_every_step() {
    let linear = |code: f64| match code / 255.0 {
        encoded @ ..=0.04045 => encoded / 12.92,
        encoded => ((encoded + 0.055) / 1.055).powf(2.4),
    };
    let code = |value: f32| encoded_floats(Format::R8G8B8A8_SRGB, [value; 4])[0];
    for below in 0..255 {
        let step = linear(f64::from(below) + 0.5) as f32;
        assert_eq!([code(step.next_down()), code(step.next_up())], [below, below + 1]);
    }
    assert_eq!([-1.0, f32::NEG_INFINITY, 1.0, 7.0, f32::INFINITY].map(code), [0, 0, 255, 255, 255]);
}
