//! Writes the gallery's meshes, textures and instances: `cargo run -p spvray-scenes --example gallery_assets`.

mod columns;
mod orrery;
mod palm;
mod sheet;
mod textures;

use std::path::Path;
use std::{fs, io};

use glam::{IVec3, Vec3};

fn main() -> io::Result<()> {
    let gallery = Path::new(env!("CARGO_MANIFEST_DIR")).join("gallery");
    fs::write(gallery.join("foliage/crown.obj"), sheet::to_obj(&palm::crown()))?;
    fs::write(gallery.join("foliage/trunk.obj"), sheet::to_obj(&[palm::trunk()]))?;
    fs::write(gallery.join("occlusion/columns.bin"), columns::instances())?;
    orrery::write(&gallery.join("textured"))?;
    textures::write(&gallery.join("textured")).map_err(io::Error::other)
}

/// A number from 0 to 1 for each cell of space.
fn random(cell: IVec3) -> f32 {
    let stir = |state: u32, word: i32| {
        let product = (state ^ word as u32).wrapping_mul(0x9e37_79b1);
        (product ^ product >> 15).wrapping_mul(0x85eb_ca6b).rotate_left(13)
    };
    cell.to_array().into_iter().fold(0x5eed, stir) as f32 / u32::MAX as f32
}

/// Smooth noise from 0 to 1, with features about a unit across.
fn noise(point: Vec3) -> f32 {
    let (cell, within) = (point.floor().as_ivec3(), point.fract_gl());
    let eased = within * within * (3.0 - 2.0 * within);
    let corners = (0..8).map(|bits| IVec3::new(bits & 1, bits >> 1 & 1, bits >> 2));
    corners.map(|corner| random(cell + corner) * (1.0 - corner.as_vec3() - eased).abs().element_product()).sum()
}

/// Five octaves of [`noise`].
fn fractal(point: Vec3) -> f32 {
    [1.0, 2.0, 4.0, 8.0, 16.0].map(|scale| noise(point * scale + scale) / scale).iter().sum::<f32>() / 1.9375
}
