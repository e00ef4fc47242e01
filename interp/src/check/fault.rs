//! Each way in which a rule can be broken, as facts. `wording` puts them into words.

use spirv::{Dim, ExecutionModel};
use spvray_accel::Ray;
use spvray_job::{Dimension, Format, Handle, Shader, Structure};
use spvray_module::Scalar;

use crate::bind::cells::{Owner, Span};
use crate::bind::launch::Skipped;
use crate::bind::table::{TableKind, Terms};
use crate::code::declared::Declared;
use crate::code::ir::{Access, Consumer, QueryOp, RayUse, Rule};
use crate::code::site::At;

/// What one invocation did wrong, or the host did for one dispatch.
pub enum Fault<'a> {
    Value(ValueFault<'a>),
    Limit(LimitFault),
    Memory(MemoryFault<'a>),
    Image(ImageFault<'a>),
    Ray(RayFault),
    Table(TableFault<'a>),
    Interface(InterfaceFault<'a>),
    Launch(LaunchFault<'a>),
    Oddity(Oddity),
}

pub enum ValueFault<'a> {
    /// An undefined value is used, or a NaN is output.
    Reaches { origin: u32, consumer: Consumer },
    /// `shown` has the bits that the rule shows.
    Breaks { rule: &'a Rule, shown: u64 },
    /// The ballots of a partitioned operation are no partition. This is one of them.
    NoPartition { ballot: u64 },
    /// So many invocations of a workgroup wait at a barrier.
    DivergentBarrier { waiting: u32, all: u32 },
}

pub enum LimitFault {
    StepBudget,
    Nesting { depth: usize },
    Recursion { depth: u32, allowed: u32 },
}

pub enum MemoryFault<'a> {
    DescriptorIndex {
        slot: usize,
        element: usize,
        count: usize,
    },
    Unwritten {
        slot: usize,
        element: usize,
        count: usize,
    },
    NonUniformIndex {
        slot: usize,
        element: usize,
    },
    NonUniformPushIndex,
    OutOfRange {
        access: &'a Access,
        write: bool,
        offset: u32,
        reach: Span,
    },
    UnsetPushConstant {
        access: &'a Access,
        offset: u32,
        size: u32,
    },
    UnknownAddress {
        address: u64,
        bytes: u32,
        write: bool,
        near: Option<NearestBuffer>,
    },
    /// The address is in a buffer, but not in the one that its pointer came from.
    StrayAddress {
        bytes: u32,
        write: bool,
        from: NearestBuffer,
        landed: Span,
    },
    MisalignedAddress {
        address: u64,
        alignment: u32,
        write: bool,
    },
    UnknownScene {
        address: u64,
    },
    UnbuiltScene {
        structure: Handle<Structure>,
        query: bool,
    },
    Race {
        owner: Owner,
        byte: usize,
        own: Racer,
        other: Racer,
    },
}

/// The buffer that a pointer came from, or else the last that starts before its address; and the address's offset from it.
pub struct NearestBuffer {
    pub reach: Span,
    pub offset: i64,
}

/// One of the two accesses of a race.
pub struct Racer {
    pub launch_id: [u32; 3],
    pub manner: Manner,
    pub at: At,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Manner {
    pub write: bool,
    pub atomic: bool,
}

pub enum ImageFault<'a> {
    /// `declaration` has the variable's name and place, if the fault is seen before any instruction meets it.
    Mismatch {
        owner: Owner,
        mismatch: Mismatch,
        declaration: Option<(&'a str, At)>,
    },
    FewComponents {
        owner: Owner,
        given: usize,
        format: Format,
    },
    /// `size` is that of level 0, with zeros for the axes that the image lacks.
    Outside {
        owner: Owner,
        coordinate: [i32; 4],
        level: i32,
        size: [u32; 4],
    },
    /// One of an instruction and its sampler compares depths.
    DepthComparison,
    Sampler {
        owner: Owner,
        format: Format,
        flaw: SamplerFlaw,
    },
    AtomicFormat {
        owner: Owner,
        format: Format,
    },
}

/// Why a sampler may not be used as it is.
#[derive(Clone, Copy, PartialEq)]
pub enum SamplerFlaw {
    FiltersIntegers,
    /// With one level, there is nothing to blend.
    BlendsLevelsOfIntegers {
        has_several: bool,
    },
    /// Devices commonly take a colour format that is like a depth format.
    ComparesColours {
        is_like_depth: bool,
    },
    /// These four are of samplers with unnormalized coordinates.
    AddressMode,
    ViewType,
    Offset,
    Levels,
}

/// How an image differs from what a shader declares.
#[derive(Clone, Copy)]
pub enum Mismatch {
    Dimension { actual: Dimension, declared: Dim },
    Component { actual: Format, declared: Scalar },
    Format { actual: Format, declared: Format },
}

pub enum RayFault {
    /// `nan` is where a NaN among the ray's operands comes from, and its origin.
    Numbers {
        ray: Ray,
        flaw: RayFlaw,
        usage: RayUse,
        nan: Option<(At, u32)>,
    },
    /// `flags` are the ray's that are in the set.
    ExclusiveFlags {
        set: ExclusiveFlags,
        flags: u32,
        usage: RayUse,
    },
    /// The ray's `flag` skips one kind of primitive, and its pipeline the other.
    SkipsAll {
        flag: u32,
        usage: RayUse,
    },
    /// The ray forces micromaps to two states, and its module lacks the capability.
    UndeclaredMicromapFlag,
    /// The ray is timed, or else its scene is built for motion, and the pipeline does not allow that.
    MotionNotAllowed(RayUse),
    MicromapsNotAllowed,
    /// A timed ray enters a scene that is not built for motion.
    StillScene(RayUse),
    GeneratedInMotion,
    NoSuchPrimitive {
        instance: u32,
        geometry: u32,
        primitive: u32,
    },
    HitKind(u32),
    /// A hit kind that only triangles should have.
    TriangleHitKind(u32),
    PositionsOfBox,
    NoDataAccess {
        query: bool,
    },
    GeneratedT {
        t: f32,
        interval: [f32; 2],
    },
    Query {
        op: QueryOp,
        status: QueryStatus,
    },
}

#[derive(Clone, Copy)]
pub enum RayFlaw {
    OriginNotFinite,
    DirectionNotFinite,
    NanInterval,
    NegativeInterval,
    InvertedInterval,
    Time,
}

/// A set of ray flags of which at most one may be given.
#[derive(Clone, Copy)]
pub enum ExclusiveFlags {
    Skipping,
    Facing,
    Opacity,
}

/// Why an operation on a ray query is not defined.
#[derive(Clone, Copy)]
pub enum QueryStatus {
    Uninitialised,
    NothingHit,
    BoxHit,
    Finished,
    NotProceeded,
    AtTriangle,
    AtBox,
}

pub enum TableFault<'a> {
    Missing {
        record: RecordName<'a>,
        count: usize,
    },
    /// `group` is the name of the group that the record holds, if it holds one.
    Unsuited {
        record: RecordName<'a>,
        group: Option<&'a str>,
        stage: ExecutionModel,
        why: Unsuited,
    },
    /// A record with no handle, in a table whose stride is misaligned.
    Misread {
        record: RecordName<'a>,
        table: Span,
    },
    Stride {
        table: Span,
        stride: usize,
    },
    /// A record has `size` bytes of data, and its shader reads up to `end` at a fixed offset.
    Short {
        table: Span,
        index: usize,
        size: usize,
        end: usize,
    },
}

/// What is wrong with a dispatch's own arguments.
pub enum LaunchFault<'a> {
    /// `group` is the name of that in the first record, if it holds one.
    Skipped {
        why: Skipped,
        group: Option<&'a str>,
    },
    Region {
        kind: TableKind,
        flaw: RegionFlaw,
    },
    /// A pipeline promises a shader of this stage in every hit group.
    LacksShader {
        group: &'a str,
        stage: ExecutionModel,
    },
    SkipsAll,
    /// The range of a descriptor ends at `end`, once it is moved.
    DynamicOffset {
        set: u32,
        binding: u32,
        offset: u32,
        end: u64,
        buffer: Span,
    },
}

#[derive(Clone, Copy)]
pub enum RegionFlaw {
    InNoBuffer {
        address: u64,
    },
    PastTheEnd {
        size: u64,
        available: Span,
    },
    MisalignedStart {
        address: u64,
        table: Span,
    },
    WideStride {
        stride: u64,
        table: Span,
    },
    /// The ray-generation region is one record.
    SizeIsNotStride {
        size: u64,
        stride: u64,
        table: Span,
    },
}

/// A record of a binding table, and how an invocation came to it.
pub struct RecordName<'a> {
    pub kind: TableKind,
    /// `None` if the dispatch has no such table.
    pub table: Option<&'a str>,
    pub index: u32,
    pub terms: Option<Terms>,
}

/// Why a record cannot give the shader that is wanted.
#[derive(Clone, Copy)]
pub enum Unsuited {
    /// The pipeline promises that it is not zero.
    Zero,
    Foreign,
    ForTriangles,
    Procedural,
    OtherStage,
}

/// Two shaders disagree on a type. `loose` says that the scalars agree, or that the difference cannot matter.
pub enum InterfaceFault<'a> {
    /// A payload or callable data. `declaration` is the callee's, or its entry point if it has `received` nothing.
    Data { sent: &'a Declared, received: Option<&'a Declared>, declaration: At, record: RecordName<'a>, loose: bool },
    /// `written` has the intersection shader and its attributes, and is `None` for a triangle.
    Attributes { read: &'a Declared, declaration: At, written: Option<(Handle<Shader>, &'a Declared)>, loose: bool },
}

/// What is legal, and hardly ever meant.
pub enum Oddity {
    UnusedAnyHit(Handle<Shader>),
    UnfilledImage(Owner),
    OverlappingVertices {
        mesh: Handle<Structure>,
        geometry: usize,
        stride: u32,
        format: Format,
    },
    /// Both are in object space.
    HitOutsideBox {
        point: [f32; 3],
        corners: [[f32; 3]; 2],
    },
    StaleMesh(Handle<Structure>),
    EveryRayMisses {
        count: u64,
    },
}

macro_rules! families {
    ($($variant:ident($family:ty)),*) => {$(
        impl<'a> From<$family> for Fault<'a> {
            fn from(fault: $family) -> Self {
                Self::$variant(fault)
            }
        }
    )*};
}

families! {
    Value(ValueFault<'a>), Limit(LimitFault), Memory(MemoryFault<'a>), Image(ImageFault<'a>), Ray(RayFault),
    Table(TableFault<'a>), Interface(InterfaceFault<'a>), Launch(LaunchFault<'a>), Oddity(Oddity)
}
