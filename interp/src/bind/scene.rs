//! Builds a job's acceleration structures.

use std::sync::Arc;

use rayon::prelude::*;
use spvray_accel::{self as accel, Blas, Tlas};
use spvray_job::{BottomLevel, Format, Geometry, Job, Primitives, Strided, Transform};

use crate::{Error, Result};

pub fn build(job: &Job) -> Result<Vec<Tlas>> {
    let bottom_levels: Vec<_> = job.bottom_levels.par_iter().map(bottom_level).collect::<Result<_>>()?;
    let instance = |instance: &spvray_job::Instance| accel::Instance {
        blas: instance.bottom_level.map(|blas| bottom_levels[blas.index()].clone()),
        transform: instance.transform,
        custom_index: instance.custom_index & 0xFF_FFFF,
        mask: instance.mask,
        sbt_offset: instance.sbt_offset & 0xFF_FFFF,
        flags: instance.flags,
    };
    Ok(job.top_levels.par_iter().map(|top| Tlas::build(top.instances.iter().map(instance).collect())).collect())
}

fn bottom_level(level: &BottomLevel) -> Result<Arc<Blas>> {
    let counts = level.geometries.iter().map(|geometry| match &geometry.primitives {
        Primitives::Triangles { vertices, indices, .. } => indices.as_ref().map_or(vertices.count, |all| all.len()) / 3,
        Primitives::Boxes(boxes) => boxes.count,
    });
    if counts.sum::<usize>() >= accel::MAX_PRIMITIVES {
        return Err(Error::TooManyPrimitives { name: level.name.clone(), limit: accel::MAX_PRIMITIVES });
    }
    Ok(Arc::new(Blas::build(level.geometries.iter().map(geometry).collect())))
}

fn geometry(geometry: &Geometry) -> accel::Geometry {
    let primitives = match &geometry.primitives {
        Primitives::Triangles { vertices, format, indices, transform } => {
            // An index past the vertices makes its triangle inactive.
            let corner = |corner: usize| {
                let index = indices.as_ref().map_or(corner, |indices| indices[corner] as usize);
                let position = vertex(vertices, *format, index).unwrap_or([f32::NAN; 3]);
                transform.as_ref().map_or(position, |transform| apply(transform, position))
            };
            let count = indices.as_ref().map_or(vertices.count, |indices| indices.len()) / 3;
            let triangles = (0..count).into_par_iter().with_min_len(4096);
            accel::Primitives::Triangles(
                triangles.map(|triangle| [0, 1, 2].map(|n| corner(3 * triangle + n))).collect(),
            )
        }
        Primitives::Boxes(boxes) => {
            accel::Primitives::Boxes((0..boxes.count).filter_map(|index| aabb(boxes, index)).collect())
        }
    };
    accel::Geometry { primitives, opaque: geometry.opaque }
}

pub fn vertex(vertices: &Strided, format: Format, index: usize) -> Option<[f32; 3]> {
    let [x, y, z, _] = format.decode(vertices.get(index)?).map(f32::from_bits);
    Some([x, y, z])
}

pub fn aabb(boxes: &Strided, index: usize) -> Option<[[f32; 3]; 2]> {
    let (floats, _) = boxes.get(index)?.as_chunks();
    Some([0, 3].map(|corner| [0, 1, 2].map(|axis| f32::from_le_bytes(floats[corner + axis]))))
}

fn apply(transform: &Transform, [x, y, z]: [f32; 3]) -> [f32; 3] {
    transform.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
}
