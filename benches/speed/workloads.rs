//! Makes a copy of `benches/workloads` that runs, by adding the data that is too large to keep.

use std::f32::consts::{PI, TAU};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use glam::{Mat4, Quat, Vec3, Vec4, uvec3, vec3};
use spvray_scenes::{ShaderOptions, load_module, stage_of_path};
use walkdir::WalkDir;

use crate::Result;

/// The `address` that the jobs give their mesh.
const BALL: u32 = 0x1000;

/// Returns the folder.
pub fn prepare() -> Result<PathBuf> {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/workloads");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("workloads");
    fs::create_dir_all(folder.join("small"))?;
    for file in WalkDir::new(&from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let (file, copy) = (file.path(), folder.join(file.path().strip_prefix(&from)?));
        fs::copy(file, &copy)?;
        if file.starts_with(from.join("small")) && stage_of_path(file).is_some() {
            let module = load_module(file, &ShaderOptions::default())?;
            fs::write(format!("{}.spv", copy.display()), bytemuck::cast_slice(module.words()))?;
        }
    }

    let (balls, beads) = (lattice([12, 3, 12], 1.0), lattice([80, 8, 80], 0.15));
    let boxes: Vec<_> = beads.iter().flat_map(|bead| [bead.truncate() - bead.w, bead.truncate() + bead.w]).collect();
    let write = |name, words: Vec<u32>| fs::write(folder.join(name), bytemuck::cast_slice(&words));
    let words = |vectors: &[Vec4]| vectors.iter().flat_map(|vector| vector.to_array().map(f32::to_bits)).collect();
    write("balls.bin", words(&balls))?;
    write("beads.bin", words(&beads))?;
    write("corners.bin", words(&unit_sphere(100)))?;
    write("boxes.bin", boxes.iter().flat_map(|corner| corner.to_array().map(f32::to_bits)).collect())?;
    write("instances.bin", balls.iter().flat_map(instance).collect())?;
    write("speckles.bin", (0..512 * 512).map(|texel: u32| texel.wrapping_mul(texel ^ 0x9E37_79B9)).collect())?;
    Ok(folder)
}

/// Makes the renderers of the shared cases, if `SHARED` says where those are. Returns their folder.
pub fn renderers() -> Result<Option<PathBuf>> {
    let Some(shared) = std::env::var_os("SHARED") else { return Ok(None) };
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("renderers");
    let status = Command::new("python3").arg(Path::new(&shared).join("renderers/make.py")).arg(&folder).status()?;
    if status.success() { Ok(Some(folder)) } else { Err(format!("renderers/make.py failed: {status}").into()) }
}

/// Centres and radii, from the least corner to the greatest.
fn lattice([width, height, depth]: [u32; 3], spacing: f32) -> Vec<Vec4> {
    let middle = (uvec3(width, height, depth).as_vec3() - 1.0) / 2.0;
    let cell = |index| uvec3(index % width, index / width % height, index / width / height).as_vec3();
    (0..width * height * depth).map(|index| (cell(index) - middle).extend(0.36) * spacing).collect()
}

/// Three corners a triangle. Neighbours share theirs to the bit.
fn unit_sphere(cuts: u32) -> Vec<Vec4> {
    let corner = |(ring, column): (u32, u32)| {
        let (down, around) = (PI * ring as f32 / cuts as f32, TAU * (column % cuts) as f32 / cuts as f32);
        let reach = if ring == cuts { 0.0 } else { down.sin() };
        vec3(reach * around.cos(), down.cos(), reach * around.sin()).extend(1.0)
    };
    let quad = |(r, c)| [(r, c), (r, c + 1), (r + 1, c), (r + 1, c), (r, c + 1), (r + 1, c + 1)].map(corner);
    (0..cuts * cuts).flat_map(|index| quad((index / cuts, index % cuts))).collect()
}

/// A `VkAccelerationStructureInstanceKHR`. Each is turned its own way, as things in a scene are.
fn instance(ball: &Vec4) -> impl Iterator<Item = u32> {
    let centre = ball.truncate();
    let matrix = Mat4::from_scale_rotation_translation(Vec3::splat(ball.w), Quat::from_scaled_axis(centre), centre);
    matrix.transpose().to_cols_array().into_iter().take(12).map(f32::to_bits).chain([0xFF << 24, 0, BALL, 0])
}
