//! Faults in the inputs to acceleration structure builds.

use glam::DMat3;
use spvray_job::instance_flags::{FORCE_NO_OPAQUE, FORCE_OPAQUE};
use spvray_job::{BottomLevel, Job, Primitives, TopLevel, Transform};

use super::{Key, Note, Sighting};
use crate::bind::scene::{aabb, vertex};
use crate::code::finding_kind::FindingKind;

const INACTIVE: &str = "Vulkan, Inactive Primitives and Instances";

/// Each kind of fault in each geometry or top level, with the number of items that have it.
pub fn faults(job: &Job) -> Vec<(Sighting, usize)> {
    let mut faults = Faults(Vec::new());
    job.bottom_levels.iter().for_each(|level| faults.bottom_level(level));
    job.top_levels.iter().for_each(|level| faults.top_level(level));
    faults.0
}

struct Faults(Vec<(Sighting, usize)>);

impl Faults {
    fn add<T>(
        &mut self,
        kind: FindingKind,
        rule: &'static str,
        mut faulty: impl Iterator<Item = T>,
        describe: impl FnOnce(T) -> String,
    ) {
        if let Some(first) = faulty.next() {
            let sighting = Sighting {
                kind,
                key: Key::Scene(self.0.len()),
                note: Note::new(rule, describe(first)),
                stack: Vec::new(),
            };
            self.0.push((sighting, 1 + faulty.count()));
        }
    }

    fn bottom_level(&mut self, BottomLevel { name, geometries }: &BottomLevel) {
        for (index, geometry) in geometries.iter().enumerate() {
            self.primitives(&geometry.primitives, &format!("geometry {index} of `{name}`"));
        }
    }

    fn primitives(&mut self, primitives: &Primitives, place: &str) {
        let stray_nan = |floats: &[f32]| !floats[0].is_nan() && floats.iter().any(|value| value.is_nan());
        match primitives {
            Primitives::Triangles { vertices, format, indices, .. } => {
                let count = indices.as_ref().map_or(vertices.count, |indices| indices.len()) / 3;
                let corners = |triangle: usize| {
                    [0, 1, 2].map(|n| indices.as_ref().map_or(3 * triangle + n, |all| all[3 * triangle + n] as usize))
                };
                self.add(
                    FindingKind::VertexIndex,
                    "VUID-VkAccelerationStructureBuildRangeInfoKHR-maxVertex-10774",
                    (0..count).filter(|&triangle| corners(triangle).iter().any(|&index| index >= vertices.count)),
                    |triangle| {
                        format!(
                            "triangle {triangle} in {place} has the indices {:?}, and there are {} vertices",
                            corners(triangle),
                            vertices.count
                        )
                    },
                );
                let positions =
                    |triangle| corners(triangle).map(|index| vertex(vertices, *format, index).unwrap_or([f32::NAN; 3]));
                let stray = |corners: [[f32; 3]; 3]| {
                    corners.iter().all(|at| !at[0].is_nan()) && stray_nan(corners.as_flattened())
                };
                self.add(
                    FindingKind::StrayNan,
                    INACTIVE,
                    (0..count).filter(|&triangle| stray(positions(triangle))),
                    |triangle| {
                        format!(
                            "triangle {triangle} in {place} is {:?}: only a NaN in X makes it inactive",
                            positions(triangle)
                        )
                    },
                );
            }
            Primitives::Boxes(boxes) => {
                let all = || (0..boxes.count).filter_map(|index| Some((index, aabb(boxes, index)?)));
                self.add(
                    FindingKind::StrayNan,
                    INACTIVE,
                    all().filter(|(_, corners)| stray_nan(corners.as_flattened())),
                    |(index, [min, max])| {
                        format!(
                            "box {index} in {place} runs from {min:?} to {max:?}: only a NaN in minX makes it inactive"
                        )
                    },
                );
                self.add(
                    FindingKind::InvertedBox,
                    "VUID-VkAabbPositionsKHR-minX-03546",
                    all().filter(|(_, [min, max])| !min[0].is_nan() && (0..3).any(|axis| min[axis] > max[axis])),
                    |(index, [min, max])| {
                        format!("box {index} in {place} has its minimum, {min:?}, beyond its maximum, {max:?}")
                    },
                );
            }
        }
    }

    fn top_level(&mut self, TopLevel { name, instances, .. }: &TopLevel) {
        let active = || instances.iter().enumerate().filter(|(_, instance)| instance.bottom_level.is_some());
        self.add(
            FindingKind::SingularTransform,
            "VUID-VkTransformMatrixKHR-matrix-03799",
            active().filter(|(_, instance)| !is_invertible(&instance.transform)),
            |(index, instance)| {
                format!(
                    "instance {index} of `{name}` has the transform {:?}, which cannot be inverted",
                    instance.transform
                )
            },
        );
        self.add(
            FindingKind::InstanceFlags,
            "Vulkan, VkGeometryInstanceFlagBitsKHR",
            active()
                .filter(|(_, instance)| instance.flags & FORCE_OPAQUE != 0 && instance.flags & FORCE_NO_OPAQUE != 0),
            |(index, _)| format!("instance {index} of `{name}` has both FORCE_OPAQUE and FORCE_NO_OPAQUE"),
        );
    }
}

fn is_invertible(transform: &Transform) -> bool {
    let linear = DMat3::from_cols_array_2d(&transform.map(|[x, y, z, _]| [x, y, z].map(f64::from)));
    linear.determinant() != 0.0 && transform.as_flattened().iter().all(|value| value.is_finite())
}
