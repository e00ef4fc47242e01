//! Each way in which a rule can be broken, as facts. `wording` puts them into words.

use spirv::{Dim, ExecutionModel};
use spvray_accel::Ray;
use spvray_job::build::Flaw;
use spvray_job::{Dimension, Format, Handle, Shader, Structure};
use spvray_module::Scalar;

use crate::bind::cells::{Owner, Span};
use crate::bind::launch::Skipped;
use crate::bind::table::{TableKind, Terms};
use crate::code::declared::Declared;
use crate::code::finding_kind::FindingKind;
use crate::code::ir::{Access, Consumer, QueryOp, Rule, Space};
use crate::code::origin;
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
}

pub enum ValueFault<'a> {
    /// An undefined value is used, or a NaN is output.
    Reaches { origin: u32, consumer: Consumer },
    /// `shown` has the bits that the rule shows.
    Breaks { rule: &'a Rule, shown: u64 },
}

pub enum LimitFault {
    StepBudget,
    Nesting { depth: usize },
    Recursion { depth: u32, allowed: u32 },
}

pub enum MemoryFault<'a> {
    DescriptorIndex { slot: usize, element: usize, count: usize },
    Unwritten { slot: usize, element: usize, count: usize },
    NonUniformIndex { slot: usize, element: usize },
    OutOfRange { access: &'a Access, write: bool, offset: u32, reach: Span },
    UnsetPushConstant { access: &'a Access, offset: u32, size: u32 },
    UnknownAddress { address: u64, bytes: u32, write: bool, near: Option<NearestBuffer> },
    MisalignedAddress { address: u64, alignment: u32, write: bool },
    UnknownScene { address: u64 },
    UnbuiltScene { structure: Handle<Structure>, query: bool },
    Race { owner: Owner, byte: usize, own: Racer, other: Racer },
}

/// The last buffer that starts before an address, and the address's offset from it.
pub struct NearestBuffer {
    pub reach: Span,
    pub offset: u64,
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
}

/// How an image differs from what a shader declares.
#[derive(Clone, Copy)]
pub enum Mismatch {
    Dimension { actual: Dimension, declared: Dim },
    Component { actual: Format, declared: Scalar },
    Format { actual: Format, declared: Format },
}

pub enum RayFault {
    /// `nan` is where a NaN among the ray's operands was made.
    Numbers {
        ray: Ray,
        flaw: RayFlaw,
        query: bool,
        nan: Option<At>,
    },
    /// `flags` are the ray's that are in the set.
    ExclusiveFlags {
        set: ExclusiveFlags,
        flags: u32,
        query: bool,
    },
    /// The ray's `flag` skips one kind of primitive, and its pipeline the other.
    SkipsAll {
        flag: u32,
    },
    HitKind(u32),
    /// A hit kind that only triangles should have.
    TriangleHitKind(u32),
    PositionsOfBox,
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
    Data { sent: &'a Declared, received: Option<&'a Declared>, declaration: At, callable: bool, loose: bool },
    /// `written` has the intersection shader and its attributes, and is `None` for a triangle.
    Attributes { read: &'a Declared, declaration: At, written: Option<(Handle<Shader>, &'a Declared)>, loose: bool },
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
    Table(TableFault<'a>), Interface(InterfaceFault<'a>), Launch(LaunchFault<'a>)
}

impl Fault<'_> {
    pub fn kind(&self) -> FindingKind {
        use FindingKind::*;
        match self {
            &Self::Value(ValueFault::Reaches { origin, .. }) if origin::is_nan(origin) => NanOutput,
            Self::Value(ValueFault::Reaches { .. }) => UndefinedValue,
            Self::Value(ValueFault::Breaks { rule, .. }) => match rule {
                Rule::DivisionByZero(_) => DivisionByZero,
                Rule::DivisionOverflow => DivisionOverflow,
                Rule::Index { descriptor: true, .. } => DescriptorIndex,
                Rule::Index { descriptor: false, .. } => ArrayIndex,
                Rule::Unreachable => Unreachable,
                Rule::MissingLocation(_) => MissingLocation,
                Rule::RecordWrite | Rule::AttributeWrite => ReadOnlyWrite,
            },
            Self::Limit(LimitFault::StepBudget) => StepBudget,
            Self::Limit(LimitFault::Nesting { .. }) => CallDepth,
            Self::Limit(LimitFault::Recursion { .. }) => RecursionDepth,
            Self::Memory(fault) => match fault {
                MemoryFault::DescriptorIndex { .. } => DescriptorIndex,
                MemoryFault::UnsetPushConstant { .. } => UnsetPushConstant,
                MemoryFault::Unwritten { .. } => UnwrittenDescriptor,
                MemoryFault::UnbuiltScene { .. } => UnbuiltStructure,
                MemoryFault::NonUniformIndex { .. } => NonUniformIndex,
                MemoryFault::OutOfRange { access, .. } if access.space == Space::ShaderRecord => ShortRecord,
                MemoryFault::OutOfRange { .. } => BufferRange,
                MemoryFault::UnknownAddress { .. }
                | MemoryFault::MisalignedAddress { .. }
                | MemoryFault::UnknownScene { .. } => DeviceAddress,
                MemoryFault::Race { .. } => DataRace,
            },
            Self::Image(fault) => match fault {
                ImageFault::Mismatch { mismatch: Mismatch::Format { .. }, .. } => LooseFormat,
                ImageFault::Mismatch { .. } | ImageFault::FewComponents { .. } | ImageFault::DepthComparison => {
                    ImageMismatch
                }
                ImageFault::Outside { .. } => ImageRange,
            },
            Self::Ray(fault) => match fault {
                RayFault::Numbers { .. } => RayArgument,
                RayFault::ExclusiveFlags { .. } | RayFault::SkipsAll { .. } => RayFlags,
                RayFault::HitKind(_) => HitKind,
                RayFault::TriangleHitKind(_) => LooseHitKind,
                RayFault::PositionsOfBox => VertexPositions,
                RayFault::GeneratedT { .. } => GeneratedT,
                RayFault::Query { .. } => QueryState,
            },
            Self::Table(fault) => match fault {
                TableFault::Missing { .. } => TableIndex,
                TableFault::Unsuited { .. } => WrongGroup,
                TableFault::Misread { .. } | TableFault::Stride { .. } => MisalignedRecord,
                TableFault::Short { .. } => ShortRecord,
            },
            Self::Launch(fault) => match fault {
                LaunchFault::Skipped { why: Skipped::FirstRecord(_), .. } => WrongGroup,
                LaunchFault::Skipped { .. } => IndirectLaunch,
                LaunchFault::Region { flaw: RegionFlaw::MisalignedStart { .. }, .. } => MisalignedRecord,
                LaunchFault::Region { .. } => TableRange,
                LaunchFault::DynamicOffset { .. } => BufferRange,
            },
            Self::Interface(fault) => match fault {
                InterfaceFault::Data { loose: true, .. } => LoosePayload,
                InterfaceFault::Data { callable: true, .. } => CallableDataMismatch,
                InterfaceFault::Data { .. } => PayloadMismatch,
                InterfaceFault::Attributes { loose: true, .. } => LooseAttribute,
                InterfaceFault::Attributes { .. } => AttributeMismatch,
            },
        }
    }
}

/// The kind of finding that a fault of a build is.
pub fn kind_of(flaw: &Flaw) -> FindingKind {
    use FindingKind::*;
    match flaw {
        Flaw::Misaligned { .. } => MisalignedBuild,
        Flaw::InNoBuffer { .. } | Flaw::PastTheEnd { .. } => BuildRange,
        Flaw::DanglingInstance { .. } | Flaw::InstanceOfDestroyed { .. } => InstanceReference,
        Flaw::InstanceOfUnbuilt { .. } | Flaw::UpdateOfUnbuilt(_) | Flaw::CopyOfUnbuilt(_) => UnbuiltStructure,
        Flaw::UpdateNotAllowed(_) | Flaw::CompactionNotAllowed(_) => BuildFlags,
        Flaw::Changed(_) => IllegalUpdate,
        Flaw::VertexIndex { .. } => VertexIndex,
        Flaw::NanInTriangle { .. } | Flaw::NanInBox { .. } => StrayNan,
        Flaw::InvertedBox { .. } => InvertedBox,
        Flaw::SingularTransform { .. } => SingularTransform,
        Flaw::ForcedBothWays { .. } => InstanceFlags,
    }
}
