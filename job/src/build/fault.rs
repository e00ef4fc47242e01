//! The ways in which a build can be wrong, and the words for them.

use crate::{Buffer, Format, Handle, Job, Structure, Transform};

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub structure: Handle<Structure>,
    pub geometry: Option<usize>,
    /// That of the first item that has it.
    pub flaw: Flaw,
    /// How many primitives or instances have it.
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Misaligned {
        field: Field,
        value: u64,
        alignment: usize,
    },
    InNoBuffer {
        field: Field,
        address: u64,
    },
    /// Both sizes count from the pointer.
    PastTheEnd {
        field: Field,
        needed: u64,
        available: usize,
        buffer: Option<Handle<Buffer>>,
    },
    DanglingInstance {
        instance: usize,
        address: u64,
    },
    InstanceOfDestroyed {
        instance: usize,
        bottom_level: Handle<Structure>,
    },
    InstanceOfUnbuilt {
        instance: usize,
        bottom_level: Handle<Structure>,
    },
    UpdateOfUnbuilt(Handle<Structure>),
    CopyOfUnbuilt(Handle<Structure>),
    UpdateNotAllowed(Handle<Structure>),
    CompactionNotAllowed(Handle<Structure>),
    Changed(Change),
    VertexIndex {
        triangle: usize,
        indices: [u64; 3],
        vertex_count: u64,
        indexed: bool,
    },
    NanInTriangle {
        triangle: usize,
        corners: [[f32; 3]; 3],
    },
    NanInBox {
        index: usize,
        corners: [[f32; 3]; 2],
    },
    InvertedBox {
        index: usize,
        corners: [[f32; 3]; 2],
    },
    SingularTransform {
        instance: usize,
        transform: Transform,
    },
    ForcedBothWays {
        instance: usize,
    },
}

/// An address, offset or stride of a build.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    VertexAddress,
    VertexOffset,
    VertexStride,
    IndexAddress,
    IndexOffset,
    TransformAddress,
    TransformOffset,
    BoxAddress,
    BoxOffset,
    BoxStride,
    InstanceAddress,
    InstanceOffset,
    /// Of an array of pointers to instances.
    PointerAddress,
    /// An element of one.
    Pointer(usize),
}

/// What an update changed. A pair is the old value and the new.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Flags(u32, u32),
    GeometryCount(usize, usize),
    GeometryType,
    GeometryFlags,
    PrimitiveCount(u64, u64),
    VertexFormat(Format, Format),
    VertexCount(u64, u64),
    IndexType,
    Transform { added: bool },
    Index { at: usize, was: u64, is: u64 },
    Activity { item: usize, active: bool },
}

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
    pub(super) fn of(structure: Handle<Structure>, flaw: Flaw) -> Self {
        Self { structure, geometry: None, flaw, count: 1 }
    }

    pub(super) fn first_of(
        structure: Handle<Structure>,
        geometry: Option<usize>,
        mut flaws: impl Iterator<Item = Flaw>,
    ) -> Option<Self> {
        Some(Self { structure, geometry, flaw: flaws.next()?, count: 1 + flaws.count() })
    }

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
            Flaw::ForcedBothWays { instance } => {
                format!("instance {instance} of {place} has both FORCE_OPAQUE and FORCE_NO_OPAQUE")
            }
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
            Flaw::SingularTransform { .. } => "VUID-VkTransformMatrixKHR-matrix-03799",
            Flaw::ForcedBothWays { .. } => "Vulkan, VkGeometryInstanceFlagBitsKHR",
        }
    }
}

impl Field {
    fn is_address(self) -> bool {
        use Field::*;
        matches!(
            self,
            VertexAddress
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
            Self::VertexAddress => of_command!("pInfos-03711"),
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
            Self::Index { .. } => of_command!("pInfos-03768"),
            Self::Activity { active: true, .. } => of_command!("pInfos-03663"),
            Self::Activity { active: false, .. } => of_command!("pInfos-03664"),
        }
    }
}
