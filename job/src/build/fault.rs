//! The ways in which a build can be wrong.

use crate::{Buffer, Format, Handle, MicromapFlaw, Structure, Transform};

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
    SingularGeometry(Transform),
    /// Two flags about micromaps, or else the two preferences.
    ExclusiveFlags {
        of_micromaps: bool,
    },
    ForcedBothWays {
        instance: usize,
    },
    MotionNotAllowed,
    MotionType {
        instance: usize,
        ty: u32,
    },
    Micromap {
        triangle: usize,
        flaw: MicromapFlaw,
    },
    DisablingNotAllowed {
        instance: usize,
        bottom_level: Handle<Structure>,
    },
}

/// An address, offset or stride of a build.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    VertexAddress,
    EndVertexAddress,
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
    Micromap,
    Index { at: usize, was: u64, is: u64 },
    Activity { item: usize, active: bool },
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
}
