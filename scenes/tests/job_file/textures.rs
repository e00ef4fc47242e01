//! KTX, KTX2, DDS, TGA and BMP files.

use std::io::Write;

use spvray_job::{Dimension, Format, Image};

use crate::Folder;
use crate::containers::{dds, four_cc, ktx, ktx2, le};

fn load(name: &str, file: &[u8], keys: &str) -> Result<Image, String> {
    let job = Folder::empty().with(name, file).load(&format!("[images.t]\nfile = '{name}'\n{keys}"));
    job.map(|job| job.images.iter().next().unwrap().clone()).map_err(|error| error.to_string())
}

#[test]
fn ktx_rows_lose_their_padding() {
    let file = ktx([0x1401, 1, 0x1907, 0x8C41, 0x1907, 1, 2, 0, 0, 1, 2], &[&[1, 2, 3, 0, 4, 5, 6, 0], &[7, 8, 9, 0]]);
    let image = load("t.ktx", &file, "").unwrap();
    assert_eq!((image.format, image.extent, image.mip_levels), (Format::R8G8B8_SRGB, [1, 2, 1], 2));
    assert_eq!(image.bytes, [1, 2, 3, 4, 5, 6, 7, 8, 9]);
    assert_eq!(load("t.ktx", &file, "mip_levels = 1").unwrap().bytes, [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_ktx_cube_of_blocks_keeps_them() {
    let faces = Vec::from_iter(0..48);
    let image = load("t.ktx", &ktx([0, 1, 0, 0x83F1, 0x1908, 4, 4, 0, 0, 6, 1], &[&faces]), "").unwrap();
    assert_eq!((image.format, image.dimension, image.layers), (Format::BC1_RGBA_UNORM_BLOCK, Dimension::Cube, 6));
    assert_eq!(image.bytes, faces);
}

#[test]
fn ktx2_levels_may_be_compressed() {
    let zlib = |bytes: &[u8]| {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), <_>::default());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    // A frame of one raw block.
    let zstd = |bytes: &[u8]| {
        [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, bytes.len() as u8, 8 * bytes.len() as u8 + 1, 0, 0], bytes].concat()
    };
    for (scheme, pack) in [(0, <[u8]>::to_vec as fn(&[u8]) -> Vec<u8>), (2, zstd), (3, zlib)] {
        let file = ktx2([9, 1, 2, 1, 0, 2, 1, 2, scheme], &[&pack(&[1, 2, 3, 4]), &pack(&[5, 6])]);
        let image = load("t.ktx2", &file, "").unwrap();
        assert_eq!((image.format, image.layers, &image.bytes[..]), (Format::R8_UNORM, 2, &[1, 2, 3, 4, 5, 6][..]));
    }
}

#[test]
fn dds_layers_are_regrouped_by_level() {
    let rest = [le(&[61, 3, 0, 2, 0]), vec![1, 2, 3, 4, 5, 6]].concat();
    let image = load("t.dds", &dds([2, 1, 2], four_cc(b"DX10"), 0, &rest), "").unwrap();
    assert_eq!((image.format, image.layers, &image.bytes[..]), (Format::R8_UNORM, 2, &[1, 2, 4, 5, 3, 6][..]));
}

#[test]
fn an_old_dds_is_srgb_only_if_the_job_says_so() {
    let file = dds([4, 4, 1], four_cc(b"DXT5"), 0xfe00, &[7; 96]);
    let image = load("t.dds", &file, "").unwrap();
    assert_eq!((image.format, image.dimension), (Format::BC3_UNORM_BLOCK, Dimension::Cube));
    assert_eq!(load("t.dds", &file, "format = 'BC3_SRGB_BLOCK'").unwrap().format, Format::BC3_SRGB_BLOCK);
    let unused_alpha = dds([1, 1, 1], [0x40, 0, 32, 0xff_0000, 0xff00, 0xff, 0], 0, &[1, 2, 3, 0]);
    assert_eq!(load("t.dds", &unused_alpha, "").unwrap().bytes, [1, 2, 3, 255]);
}

#[test]
fn tga_and_bmp_rows_go_up() {
    let tga = [&[0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 24, 0][..], &[1, 2, 3, 4, 5, 6]].concat();
    let bmp =
        [&b"BM"[..], &le(&[62, 0, 54, 40, 1, 2, 24 << 16 | 1, 0, 8, 0, 0, 0, 0]), &[1, 2, 3, 0, 4, 5, 6, 0]].concat();
    for (name, file) in [("t.TGA", tga), ("t.bmp", bmp)] {
        assert_eq!(load(name, &file, "").unwrap().bytes, [6, 5, 4, 255, 3, 2, 1, 255]);
    }
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    for (file, keys, cause) in [
        (ktx2([0, 1, 4, 4, 0, 0, 1, 1, 1], &[&[0; 16]]), "", "Basis Universal"),
        (ktx2([157, 1, 4, 4, 0, 0, 1, 1, 0], &[&[0; 16]]), "", "ASTC_4x4_UNORM_BLOCK is not supported"),
        (ktx2([9, 1, 1 << 30, 1 << 30, 0, 0, 1, 1, 0], &[&[0]]), "", "room for"),
        (ktx2([9, 1, 2, 2, 0, 0, 1, 1, 0], &[&[0; 3]]), "", "ends within mip level 0"),
        (ktx([0x1401, 1, 0x1903, 0x8229, 0x1903, 2, 2, 0, 0, 1, 3], &[]), "", "has 3 mip levels"),
        (dds([4, 4, 1], four_cc(b"YUY2"), 0, &[]), "", "YUY2 is not supported"),
        (dds([4, 4, 1], four_cc(b"DXT1"), 0, &[0; 8]), "format = 'rgba8'", "cannot be taken as R8G8B8A8_UNORM"),
    ] {
        let error = load("t.bin", &file, keys).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
