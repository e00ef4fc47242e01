//! The inputs of acceleration structure builds.

use super::Note;
use crate::check::fault::{SceneFault, SceneFlaw};

const INACTIVE: &str = "Vulkan, Inactive Primitives and Instances";

pub fn scene_note(SceneFault { name, geometry, index, flaw }: &SceneFault) -> Note {
    let item = match geometry {
        Some(geometry) => format!("{index} in geometry {geometry} of `{name}`"),
        None => format!("{index} of `{name}`"),
    };
    match flaw {
        SceneFlaw::VertexIndex { indices, vertices } => Note::new(
            "VUID-VkAccelerationStructureBuildRangeInfoKHR-maxVertex-10774",
            format!("triangle {item} has the indices {indices:?}, and there are {vertices} vertices"),
        ),
        SceneFlaw::TriangleNan(corners) => {
            Note::new(INACTIVE, format!("triangle {item} is {corners:?}: only a NaN in X makes it inactive"))
        }
        SceneFlaw::BoxNan([min, max]) => Note::new(
            INACTIVE,
            format!("box {item} runs from {min:?} to {max:?}: only a NaN in minX makes it inactive"),
        ),
        SceneFlaw::InvertedBox([min, max]) => Note::new(
            "VUID-VkAabbPositionsKHR-minX-03546",
            format!("box {item} has its minimum, {min:?}, beyond its maximum, {max:?}"),
        ),
        SceneFlaw::SingularTransform(transform) => Note::new(
            "VUID-VkTransformMatrixKHR-matrix-03799",
            format!("instance {item} has the transform {transform:?}, which cannot be inverted"),
        ),
        SceneFlaw::OpacityFlags => Note::new(
            "Vulkan, VkGeometryInstanceFlagBitsKHR",
            format!("instance {item} has both FORCE_OPAQUE and FORCE_NO_OPAQUE"),
        ),
    }
}
