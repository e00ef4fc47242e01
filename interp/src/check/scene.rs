//! Faults in the inputs to acceleration structure builds.

use glam::DMat3;
use spvray_job::instance_flags::{FORCE_NO_OPAQUE, FORCE_OPAQUE};
use spvray_job::{BottomLevel, Job, Primitives, TopLevel, Transform};

use super::Sighting;
use super::fault::{SceneFault, SceneFlaw};
use crate::bind::scene::{aabb, vertex};

/// Each kind of fault in each geometry or top level, with the number of items that have it.
pub fn faults(job: &Job) -> Vec<(Sighting, usize)> {
    let mut faults = Faults(Vec::new());
    job.bottom_levels.iter().for_each(|level| faults.bottom_level(level));
    job.top_levels.iter().for_each(|level| faults.top_level(level));
    faults.0
}

struct Faults(Vec<(Sighting, usize)>);

impl Faults {
    /// Notes the first of some faulty items, each with its index, and counts them.
    fn add(&mut self, name: &str, geometry: Option<usize>, mut faulty: impl Iterator<Item = (usize, SceneFlaw)>) {
        if let Some((index, flaw)) = faulty.next() {
            let sighting = Sighting::of_scene(&SceneFault { name, geometry, index, flaw }, self.0.len());
            self.0.push((sighting, 1 + faulty.count()));
        }
    }

    fn bottom_level(&mut self, BottomLevel { name, geometries }: &BottomLevel) {
        for (index, geometry) in geometries.iter().enumerate() {
            self.primitives(name, Some(index), &geometry.primitives);
        }
    }

    fn primitives(&mut self, name: &str, geometry: Option<usize>, primitives: &Primitives) {
        let stray_nan = |floats: &[f32]| !floats[0].is_nan() && floats.iter().any(|value| value.is_nan());
        match primitives {
            Primitives::Triangles { vertices, format, indices, .. } => {
                let count = indices.as_ref().map_or(vertices.count, |indices| indices.len()) / 3;
                let corners = |triangle: usize| {
                    [0, 1, 2].map(|n| indices.as_ref().map_or(3 * triangle + n, |all| all[3 * triangle + n] as usize))
                };
                let beyond =
                    (0..count).filter(|&triangle| corners(triangle).iter().any(|&index| index >= vertices.count));
                let flaw = |triangle| SceneFlaw::VertexIndex { indices: corners(triangle), vertices: vertices.count };
                self.add(name, geometry, beyond.map(|triangle| (triangle, flaw(triangle))));

                let positions =
                    |triangle| corners(triangle).map(|index| vertex(vertices, *format, index).unwrap_or([f32::NAN; 3]));
                let is_stray = |corners: [[f32; 3]; 3]| {
                    corners.iter().all(|at| !at[0].is_nan()) && stray_nan(corners.as_flattened())
                };
                let stray = (0..count).filter(|&triangle| is_stray(positions(triangle)));
                self.add(name, geometry, stray.map(|triangle| (triangle, SceneFlaw::TriangleNan(positions(triangle)))));
            }
            Primitives::Boxes(boxes) => {
                let all = || (0..boxes.count).filter_map(|index| Some((index, aabb(boxes, index)?)));
                let stray = all().filter(|(_, corners)| stray_nan(corners.as_flattened()));
                self.add(name, geometry, stray.map(|(index, corners)| (index, SceneFlaw::BoxNan(corners))));

                let inverted =
                    all().filter(|(_, [min, max])| !min[0].is_nan() && (0..3).any(|axis| min[axis] > max[axis]));
                self.add(name, geometry, inverted.map(|(index, corners)| (index, SceneFlaw::InvertedBox(corners))));
            }
        }
    }

    fn top_level(&mut self, TopLevel { name, instances, .. }: &TopLevel) {
        let active = || instances.iter().enumerate().filter(|(_, instance)| instance.bottom_level.is_some());
        let singular = active().filter(|(_, instance)| !is_invertible(&instance.transform));
        self.add(
            name,
            None,
            singular.map(|(index, instance)| (index, SceneFlaw::SingularTransform(instance.transform))),
        );

        let both = active()
            .filter(|(_, instance)| instance.flags & FORCE_OPAQUE != 0 && instance.flags & FORCE_NO_OPAQUE != 0);
        self.add(name, None, both.map(|(index, _)| (index, SceneFlaw::OpacityFlags)));
    }
}

fn is_invertible(transform: &Transform) -> bool {
    let linear = DMat3::from_cols_array_2d(&transform.map(|[x, y, z, _]| [x, y, z].map(f64::from)));
    linear.determinant() != 0.0 && transform.as_flattened().iter().all(|value| value.is_finite())
}
