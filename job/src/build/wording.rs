//! The message of each fault of a build, and the rule that it breaks.

use super::fault::{Change, Fault, Field, Flaw};
use crate::{Handle, Job, MicromapFlaw, Structure};

macro_rules! of_command {
    ($number:literal) => {
        concat!("VUID-vkCmdBuildAccelerationStructuresKHR-", $number)
    };
}

macro_rules! of_range {
    ($number:literal) => {
        concat!("VUID-VkAccelerationStructureBuildRangeInfoKHR-", $number)
    };
}

impl Fault {
    pub fn message(&self, job: &Job) -> String {
        let name = |structure: Handle<Structure>| &job.structures[structure].name;
        let place = match self.geometry {
            Some(index) => format!("geometry {index} of `{}`", name(self.structure)),
            None => format!("`{}`", name(self.structure)),
        };
        let from = |source| if source == self.structure { String::new() } else { format!(" from `{}`", name(source)) };
        match self.flaw {
            Flaw::Misaligned { field, value, alignment } => {
                let value = if field.is_address() { format!("{value:#x}") } else { value.to_string() };
                format!("in {place}, {} is {value}, which is not a multiple of {alignment}", field.name())
            }
            Flaw::InNoBuffer { field, address } => {
                format!("in {place}, {} is {address:#x}, which is not within any buffer", field.name())
            }
            Flaw::PastTheEnd { field, needed, available, buffer } => {
                let holder = buffer.map_or("the data".into(), |buffer| format!("`{}`", job.buffers[buffer].name));
                format!("{place} needs {needed} bytes from {}, and {holder} has {available} from there", field.name())
            }
            Flaw::DanglingInstance { instance, address } => {
                format!("instance {instance} of {place} refers to {address:#x}, where there is no bottom level")
            }
            Flaw::InstanceOfDestroyed { instance, bottom_level } => {
                format!("instance {instance} of {place} refers to `{}`, which has been destroyed", name(bottom_level))
            }
            Flaw::InstanceOfUnbuilt { instance, bottom_level } => {
                format!("instance {instance} of {place} refers to `{}`, which has not been built", name(bottom_level))
            }
            Flaw::UpdateOfUnbuilt(source) => format!("{place} is updated{}, which has not been built", from(source)),
            Flaw::CopyOfUnbuilt(source) => format!("{place} is copied{}, which has not been built", from(source)),
            Flaw::UpdateNotAllowed(source) => {
                format!("{place} is updated{}, which was built without ALLOW_UPDATE", from(source))
            }
            Flaw::CompactionNotAllowed(source) => {
                format!("{place} is compacted{}, which was built without ALLOW_COMPACTION", from(source))
            }
            Flaw::Changed(change) => format!("an update of {place} {}", change.words(self.geometry.is_some())),
            Flaw::VertexIndex { triangle, indices, vertex_count, .. } => {
                format!(
                    "triangle {triangle} in {place} has the indices {indices:?}, and there are {vertex_count} vertices"
                )
            }
            Flaw::NanInTriangle { triangle, corners } => {
                format!("triangle {triangle} in {place} is {corners:?}: only a NaN in X makes it inactive")
            }
            Flaw::NanInBox { index, corners: [min, max] } => {
                format!("box {index} in {place} runs from {min:?} to {max:?}: only a NaN in minX makes it inactive")
            }
            Flaw::InvertedBox { index, corners: [min, max] } => {
                format!("box {index} in {place} has its minimum, {min:?}, beyond its maximum, {max:?}")
            }
            Flaw::SingularTransform { instance, transform } => {
                format!("instance {instance} of {place} has the transform {transform:?}, which cannot be inverted")
            }
            Flaw::SingularGeometry(transform) => {
                format!("{place} has the transform {transform:?}, which cannot be inverted")
            }
            Flaw::ExclusiveFlags { of_micromaps: false } => {
                format!("{place} is built with both PREFER_FAST_TRACE and PREFER_FAST_BUILD")
            }
            Flaw::ExclusiveFlags { of_micromaps: true } => {
                format!(
                    "{place} is built with both ALLOW_OPACITY_MICROMAP_UPDATE and ALLOW_OPACITY_MICROMAP_DATA_UPDATE"
                )
            }
            Flaw::ForcedBothWays { instance } => {
                format!("instance {instance} of {place} has both FORCE_OPAQUE and FORCE_NO_OPAQUE")
            }
            Flaw::MotionNotAllowed => format!("{place} holds something that moves, and is built without MOTION"),
            Flaw::MotionType { instance, ty } => {
                format!("instance {instance} of {place} has the motion type {ty}, and there are only 0 to 2")
            }
            Flaw::Micromap { triangle, flaw } => {
                format!("in {place}, the micromap of triangle {triangle} {}", micromap_words(flaw))
            }
            Flaw::DisablingNotAllowed { instance, bottom_level } => format!(
                "instance {instance} of {place} disables micromaps, and `{}` was built without ALLOW_DISABLE_OPACITY_MICROMAPS",
                name(bottom_level)
            ),
        }
    }

    pub fn rule(&self) -> &'static str {
        match self.flaw {
            Flaw::Misaligned { field, .. } => field.alignment_rule(),
            Flaw::InNoBuffer { field, .. } | Flaw::PastTheEnd { field, .. } => field.range_rule(),
            Flaw::DanglingInstance { .. } | Flaw::InstanceOfDestroyed { .. } | Flaw::InstanceOfUnbuilt { .. } => {
                of_command!("pInfos-12281")
            }
            Flaw::UpdateOfUnbuilt(_) | Flaw::UpdateNotAllowed(_) => of_command!("pInfos-03667"),
            Flaw::CopyOfUnbuilt(_) => "VUID-vkCmdCopyAccelerationStructureKHR-src-11633",
            Flaw::CompactionNotAllowed(_) => "VUID-VkCopyAccelerationStructureInfoKHR-src-03411",
            Flaw::Changed(change) => change.rule(),
            Flaw::VertexIndex { indexed: true, .. } => of_range!("maxVertex-10774"),
            Flaw::VertexIndex { indexed: false, .. } => of_range!("None-10775"),
            Flaw::NanInTriangle { .. } | Flaw::NanInBox { .. } => "Vulkan, Inactive Primitives and Instances",
            Flaw::InvertedBox { .. } => "VUID-VkAabbPositionsKHR-minX-03546",
            Flaw::SingularTransform { .. } | Flaw::SingularGeometry(_) => "VUID-VkTransformMatrixKHR-matrix-03799",
            Flaw::ExclusiveFlags { of_micromaps: false } => {
                "VUID-VkAccelerationStructureBuildGeometryInfoKHR-flags-03796"
            }
            Flaw::ExclusiveFlags { of_micromaps: true } => {
                "VUID-VkAccelerationStructureBuildGeometryInfoKHR-flags-11558"
            }
            Flaw::ForcedBothWays { .. } => "Vulkan, VkGeometryInstanceFlagBitsKHR",
            Flaw::MotionNotAllowed => "VUID-VkAccelerationStructureBuildGeometryInfoKHR-dstAccelerationStructure-04927",
            Flaw::MotionType { .. } => "VUID-VkAccelerationStructureMotionInstanceNV-type-parameter",
            Flaw::Micromap { flaw, .. } => match flaw {
                MicromapFlaw::FewIndices { .. } => of_command!("indexBuffer-11577"),
                MicromapFlaw::Index { .. } => of_command!("indexBuffer-11575"),
                MicromapFlaw::Format(_) => "VUID-VkMicromapBuildInfoEXT-format-11657",
                MicromapFlaw::Level(_) => "VUID-VkMicromapBuildInfoEXT-subdivisionLevel-11659 and -11660",
                MicromapFlaw::ShortData { .. } => of_command!("micromap-11553"),
            },
            Flaw::DisablingNotAllowed { .. } => of_command!("pInfos-10607"),
        }
    }
}

fn micromap_words(flaw: MicromapFlaw) -> String {
    match flaw {
        MicromapFlaw::FewIndices { count } => format!("has no index: there are {count}"),
        MicromapFlaw::Index { index, count } => format!("is number {index}, and there are {count}"),
        MicromapFlaw::Format(format) => format!("has the format {format}, which is neither 1 nor 2"),
        MicromapFlaw::Level(level) => format!("has the level {level}, and the limit is {}", crate::Micromap::MAX_LEVEL),
        MicromapFlaw::ShortData { needed, available } => format!("ends at byte {needed} of data that has {available}"),
    }
}

impl Field {
    fn is_address(self) -> bool {
        use Field::*;
        matches!(
            self,
            VertexAddress
                | EndVertexAddress
                | IndexAddress
                | TransformAddress
                | BoxAddress
                | InstanceAddress
                | PointerAddress
                | Pointer(_)
        )
    }

    fn name(self) -> String {
        match self {
            Self::VertexAddress => "the address of the vertices",
            Self::EndVertexAddress => "the address of the vertices at time 1",
            Self::VertexStride => "the stride of the vertices",
            Self::IndexAddress => "the address of the indices",
            Self::TransformAddress => "the address of the transform",
            Self::TransformOffset => "the transform offset",
            Self::BoxAddress => "the address of the boxes",
            Self::BoxStride => "the stride of the boxes",
            Self::InstanceAddress => "the address of the instances",
            Self::PointerAddress => "the address of the pointers to instances",
            Self::VertexOffset | Self::IndexOffset | Self::BoxOffset | Self::InstanceOffset => "the primitive offset",
            Self::Pointer(instance) => return format!("the pointer to instance {instance}"),
        }
        .into()
    }

    fn alignment_rule(self) -> &'static str {
        match self {
            Self::VertexAddress | Self::EndVertexAddress => of_command!("pInfos-03711"),
            Self::VertexOffset => of_range!("primitiveOffset-03657"),
            Self::VertexStride => "VUID-VkAccelerationStructureGeometryTrianglesDataKHR-vertexStride-03735",
            Self::IndexAddress => of_command!("pInfos-03712"),
            Self::IndexOffset => of_range!("primitiveOffset-03656"),
            Self::TransformAddress => of_command!("pInfos-03810"),
            Self::TransformOffset => of_range!("transformOffset-03658"),
            Self::BoxAddress => of_command!("pInfos-03714"),
            Self::BoxOffset => of_range!("primitiveOffset-03659"),
            Self::BoxStride => "VUID-VkAccelerationStructureGeometryAabbsDataKHR-stride-03545",
            Self::InstanceAddress => of_command!("pInfos-03715"),
            Self::InstanceOffset => of_range!("primitiveOffset-03660"),
            Self::PointerAddress => of_command!("pInfos-03716"),
            Self::Pointer(_) => of_command!("pInfos-03717"),
        }
    }

    fn range_rule(self) -> &'static str {
        match self {
            Self::VertexAddress | Self::VertexOffset | Self::VertexStride => of_command!("pInfos-03804"),
            Self::EndVertexAddress => of_command!("pInfos-11845"),
            Self::IndexAddress | Self::IndexOffset => of_command!("pInfos-03806"),
            Self::TransformAddress | Self::TransformOffset => of_command!("pInfos-03808"),
            Self::BoxAddress | Self::BoxOffset | Self::BoxStride => of_command!("pInfos-03811"),
            Self::InstanceAddress | Self::InstanceOffset | Self::PointerAddress | Self::Pointer(_) => {
                of_command!("pInfos-03813")
            }
        }
    }
}

impl Change {
    fn words(self, of_geometry: bool) -> String {
        let item = if of_geometry { "primitive" } else { "instance" };
        match self {
            Self::Flags(was, is) => format!("changes the build's flags from {was:#x} to {is:#x}"),
            Self::GeometryCount(was, is) => format!("changes the number of geometries from {was} to {is}"),
            Self::GeometryType => "changes between triangles and boxes".into(),
            Self::GeometryFlags => "changes the geometry's flags".into(),
            Self::PrimitiveCount(was, is) => format!("changes the number of {item}s from {was} to {is}"),
            Self::VertexFormat(was, is) => format!("changes the vertex format from {was} to {is}"),
            Self::VertexCount(was, is) => format!("changes the number of vertices from {was} to {is}"),
            Self::IndexType => "changes the index type".into(),
            Self::Transform { added } => format!("{} the transform", if added { "adds" } else { "removes" }),
            Self::Micromap => "changes the micromap, which the build did not allow".into(),
            Self::Index { at, was, is } => format!("changes an index of triangle {} from {was} to {is}", at / 3),
            Self::Activity { item: at, active } => {
                format!("makes {item} {at} {}", if active { "active" } else { "inactive" })
            }
        }
    }

    fn rule(self) -> &'static str {
        match self {
            Self::Flags(..) => of_command!("pInfos-03759"),
            Self::GeometryCount(..) => of_command!("pInfos-03758"),
            Self::GeometryType => of_command!("pInfos-03761"),
            Self::GeometryFlags => of_command!("pInfos-03762"),
            Self::PrimitiveCount(..) => of_command!("primitiveCount-03769"),
            Self::VertexFormat(..) => of_command!("pInfos-03763"),
            Self::VertexCount(..) => of_command!("pInfos-03764"),
            Self::IndexType => of_command!("pInfos-03765"),
            Self::Transform { added: true } => of_command!("pInfos-03766"),
            Self::Transform { added: false } => of_command!("pInfos-03767"),
            Self::Micromap => of_command!("micromap-11625 to -11629"),
            Self::Index { .. } => of_command!("pInfos-03768"),
            Self::Activity { active: true, .. } => of_command!("pInfos-03663"),
            Self::Activity { active: false, .. } => of_command!("pInfos-03664"),
        }
    }
}
