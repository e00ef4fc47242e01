//! An island of hexagonal columns, as an array of `VkAccelerationStructureInstanceKHR`.

use glam::{Affine3A, IVec3, Mat4, Quat, Vec2, Vec3};

use crate::{noise, random};

/// The `address` of the mesh in `occlusion.toml`.
const COLUMN: u64 = 0x1000;

pub fn instances() -> Vec<u8> {
    let sea = Affine3A::from_scale(Vec3::new(400.0, 1.0, 400.0));
    let cells = (-22..=22).flat_map(|x| (-18..=14).map(move |z| IVec3::new(x, 0, z)));
    [sea].into_iter().chain(cells.filter_map(column)).flat_map(instance).collect()
}

fn column(cell: IVec3) -> Option<Affine3A> {
    let at = Vec2::new(1.5 * cell.x as f32, 3f32.sqrt() * (cell.z as f32 + 0.5 * (cell.x & 1) as f32));
    let hill = |x, z, radius: f32| (-at.distance_squared(Vec2::new(x, z)) / (radius * radius)).exp();
    let land = 14.0 * hill(-9.0, -6.0, 10.5)
        + 8.5 * hill(13.0, -9.0, 8.0)
        + 3.6 * hill(3.0, 8.0, 12.0)
        + 4.0 * hill(21.0, 6.0, 4.0);
    let height = land * (0.7 + 0.5 * noise(0.25 * at.extend(0.0))) + 1.5 * random(cell) - 1.9;
    let top = Vec3::new(at.x, height, at.y);
    (height > 0.05).then(|| Affine3A::from_scale_rotation_translation(Vec3::new(0.94, 1.0, 0.94), Quat::IDENTITY, top))
}

fn instance(transform: Affine3A) -> Vec<u8> {
    let rows = Mat4::from(transform).transpose().to_cols_array().map(f32::to_le_bytes);
    let (mask_and_index, flags_and_offset) = (0xff00_0000u32.to_le_bytes(), [0; 4]);
    [rows[..12].as_flattened(), &mask_and_index, &flags_and_offset, &COLUMN.to_le_bytes()].concat()
}
