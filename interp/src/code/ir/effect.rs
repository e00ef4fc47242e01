//! Everything that is not a pure operation: what needs the mask, memory, the scene or other lanes.

use std::sync::Arc;

use spirv::ImageFormat;
use spvray_job::Format;
use spvray_module::{ImageType, Scalar, Shape};

use super::hit_object::HEAD_WORDS;
use super::space::Space;
use super::{CallOperands, PointerOperands, ReportOperands, ShuffleOperands, TexelOperands, TraceOperands};
use crate::code::declared::Declared;
use crate::code::draw::Draw;
use crate::code::ops::Op;
use crate::code::print::Template;
use crate::code::probe::Probe;

/// Each variant's comment lists its operands, then its results. Some are named by a struct of `operands`.
#[derive(Clone, Debug)]
pub enum Effect {
    /// `PointerOperands` → a word for each field
    Load(Access),
    /// `PointerOperands`, a word for each field →
    Store(Access),
    /// `PointerOperands`, value, comparator → the old value. Each has as many words as the access has fields.
    Atomic(Access, Atomic),
    /// descriptor → the size of the bound range
    BufferSize,
    /// Orders memory accesses. Only the search for races cares.
    Fence {
        whole_subgroup: bool,
    },
    /// see [`ImageOp`]
    Image(ImageOp, ImageType),

    /// → its words
    BuiltIn(Input),
    /// → low, high
    Clock,
    /// the arguments' words →
    Print(Arc<Template>),
    /// for attributes, the origin that each word gets if the hit lacks it → words
    Receive(Channel),
    /// words →
    Send(Channel),

    /// `TraceOperands`, payload → payload. There is no payload if an NV trace names one that does not exist.
    /// A trace into a hit object gives that object's words first, and runs no closest-hit or miss shader.
    Trace {
        payload: Option<Arc<Declared>>,
        usage: RayUse,
    },
    /// a hit object's words, payload → payload
    Execute(Option<Arc<Declared>>),
    HitObject(HitObjectOp),
    /// `CallOperands`, data → data
    Call(Option<Arc<Declared>>),
    /// `ReportOperands`, attributes → accepted
    Report,
    Ignore,
    Terminate,
    /// address (2) → scene
    SceneAt,
    /// `QueryOperands`, then see [`QueryOp`]
    Query(QueryOp),

    /// condition → low, high
    Ballot,
    /// `ShuffleOperands`, words → words
    Shuffle,
    /// words → the lanes that have the same: low, high
    Partition,
    /// value, identity, and if it is partitioned the lane's part (2) → value
    Reduce {
        op: Op,
        scan: Scan,
        partitioned: bool,
    },

    /// `CheckOperands`, the values to show → an origin, which marks the lanes that broke the rule
    Check(Rule),
    /// Consumes a branch's condition.
    Decide,
    /// → an origin, which marks the lanes whose hit has attributes of another type
    CheckAttributes,

    /// the words to show →
    Observe(Arc<Probe>),
    /// see [`Draw`]
    Vary(Draw),
}

#[derive(Clone, Debug)]
pub struct Access {
    pub space: Space,
    pub fields: Vec<Field>,
    /// The bytes from the pointer on that the SPIR-V instruction covers, even if some fields are not needed.
    pub size: u32,
    /// What the instruction promises about a device address.
    pub alignment: u32,
    /// Whether two more operands come last: the device address that the pointer was derived from.
    pub has_root: bool,
    /// The name and layout of the variable, for messages.
    pub variable: Option<Arc<(String, Arc<Shape>)>>,
}

/// One word's bytes in memory: 1, 2 or 4 of them.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: u32,
    pub size: u32,
    /// The scalar that it is, or is half of.
    pub ty: Scalar,
    /// For an integer that is stored, the floats that the shader has packed into it.
    pub packing: Option<Format>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Atomic {
    Load,
    Exchange,
    CompareExchange,
    Update(Op),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageOp {
    /// `SizeOperands` → size (4)
    Size,
    /// image → levels
    Levels,
    /// `TexelOperands` → texel (4)
    Read,
    /// `TexelOperands`, the texel's components →
    Write,
    /// `TexelOperands` → byte offset
    TexelOffset,
    /// `SampleOperands` → texel (4)
    Sample { gradients: bool, compare: bool, min_lod: bool },
    /// `SampleOperands`, `GatherOperands`, and four offsets (8) if there are any → texels (4)
    Gather { compare: bool },
}

/// A way in or out of a shader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    /// The incoming payload or callable data.
    Data,
    Attributes,
    /// A fragment input or output.
    Location(u32),
}

/// What rays are started for, which decides the rules that they must keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RayUse {
    pub by: Starter,
    /// Whether the instruction gives a time.
    pub timed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Starter {
    Trace,
    /// Any flags may go together.
    NvTrace,
    Query,
    HitObject,
    NvHitObject,
}

impl RayUse {
    pub const QUERY: Self = Self { by: Starter::Query, timed: false };

    pub fn fills_hit_object(self) -> bool {
        matches!(self.by, Starter::HitObject | Starter::NvHitObject)
    }
}

/// What takes the scene or the tables. Translation reads the rest from the words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HitObjectOp {
    /// `HitObjectOperands` → the property's words
    Get(Property),
    /// `HitObjectOperands` → the address of its record's data (2)
    RecordAddress,
    /// `PrimitiveOperands` → the state of a hit there, and the instance's offset into the hit table
    Find,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueryOp {
    Declare,
    /// `RayOperands` →
    Initialize,
    /// → whether there is a candidate
    Proceed,
    Terminate,
    Confirm,
    /// `GenerateOperands` →
    Generate,
    /// → the `HitObjectOperands` of the committed hit, barycentrics (2)
    Record,
    /// → its words
    Get {
        property: Property,
        committed: bool,
    },
}

/// A built-in that only the executor knows. Translation computes the others from these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    LaunchId,
    LaunchSize,
    SubgroupLane,
    /// As the shader passed them, without those that the pipeline adds.
    IncomingRayFlags,
    /// The hit's `t`, or in an intersection or miss shader the end of what is left of the ray.
    RayTMax,
    /// NV's other name for that.
    HitT,
    HitKind,
    /// Of the ray that the shader was started for.
    Ray(Property),
}

/// What an effect uses its operands for.
#[derive(Clone, Copy, Debug)]
pub enum Consumer {
    Output,
    Branch,
    Ray,
    HitObject,
    ReportedHit,
    CallableIndex,
    Image,
    Print,
    Subgroup,
    Divisor,
    Address,
}

/// Something that a built-in or a query's getter tells about a ray or a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Property {
    RayTMin,
    RayFlags,
    CullMask,
    Time,
    WorldRayOrigin,
    WorldRayDirection,
    Type,
    T,
    Barycentrics,
    FrontFace,
    AabbOpaque,
    InstanceCustomIndex,
    InstanceId,
    InstanceSbtOffset,
    GeometryIndex,
    PrimitiveIndex,
    ObjectRayOrigin,
    ObjectRayDirection,
    ObjectToWorld,
    WorldToObject,
    TriangleVertexPositions,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scan {
    /// Over clusters of this many lanes, or the whole subgroup if that is smaller.
    Reduce(u32),
    Inclusive,
    Exclusive,
}

/// A rule that a shader can be seen to break from its own values.
#[derive(Clone, Debug)]
pub enum Rule {
    /// shows the dividend
    DivisionByZero(Scalar),
    DivisionOverflow,
    /// shows the index
    Index {
        ty: Scalar,
        length: u32,
        of: String,
        descriptor: bool,
    },
    /// shows the operand
    DivergentOperand(UniformOperand),
    Unreachable,
    MissingLocation(u32),
    RecordWrite,
    AttributeWrite,
}

/// An operand of a subgroup operation that must be the same in the invocations that take part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UniformOperand {
    Id,
    QuadIndex,
    Delta,
}

impl Effect {
    /// Whether it can go when nothing reads its results.
    pub fn is_removable(&self, checked: bool) -> bool {
        match self {
            Self::BuiltIn(_) | Self::Receive(_) | Self::Vary(_) => true,
            Self::HitObject(op) => *op != HitObjectOp::Find,
            Self::Load(_) | Self::BufferSize | Self::Query(QueryOp::Get { .. }) => !checked,
            Self::Image(op, _) => !checked && *op != ImageOp::Write,
            _ => false,
        }
    }

    /// Whether its results tell which lanes run together, or in what order.
    pub fn depends_on_company(&self) -> bool {
        match self {
            Self::Atomic(..) | Self::Ballot | Self::Shuffle | Self::Partition | Self::Reduce { .. } => true,
            Self::BuiltIn(input) => *input == Input::SubgroupLane,
            Self::Load(access) => access.space == Space::Workgroup,
            _ => false,
        }
    }

    /// How many of the last operands, and of the last results, it only moves. An undefined value may pass that way.
    pub fn carried<T: Copy>(&self, args: &[T], results: usize) -> (usize, usize) {
        match self {
            Self::Trace { usage, .. } => {
                (TraceOperands::split(args).1.len(), results - if usage.fills_hit_object() { HEAD_WORDS } else { 0 })
            }
            Self::Execute(_) => (args.len() - HEAD_WORDS, results),
            Self::Call(_) => (CallOperands::split(args).1.len(), results),
            Self::Shuffle => (ShuffleOperands::split(args).1.len(), results),
            Self::Report => (ReportOperands::split(args).1.len(), 0),
            // Only the image that is bound says which components are kept.
            Self::Image(ImageOp::Write, ty) if ty.format == ImageFormat::Unknown => {
                (TexelOperands::split(args).1.len(), 0)
            }
            Self::Send(Channel::Data) | Self::Observe(_) => (args.len(), 0),
            Self::Receive(Channel::Data | Channel::Attributes) => (0, results),
            Self::Load(access) | Self::Atomic(access, _) if access.space == Space::Workgroup => (0, results),
            Self::Store(access) if access.space == Space::Workgroup => (PointerOperands::split(args).1.len(), 0),
            _ => (0, 0),
        }
    }

    /// What an undefined operand would reach. `None` if the effect only carries its operands, or has none that vary.
    pub fn consumer(&self) -> Option<Consumer> {
        Some(match self {
            Self::Store(access) | Self::Atomic(access, _) if access.space != Space::Workgroup => Consumer::Output,
            Self::Image(ImageOp::Write, _) | Self::Send(Channel::Location(_)) => Consumer::Output,
            Self::Decide => Consumer::Branch,
            Self::Trace { .. } | Self::Query(QueryOp::Initialize) => Consumer::Ray,
            Self::Report | Self::Query(QueryOp::Generate) => Consumer::ReportedHit,
            Self::Execute(_) | Self::HitObject(_) => Consumer::HitObject,
            Self::Call(_) => Consumer::CallableIndex,
            Self::Image(..) => Consumer::Image,
            Self::Print(_) => Consumer::Print,
            Self::Ballot | Self::Shuffle | Self::Partition | Self::Reduce { .. } => Consumer::Subgroup,
            Self::Check(Rule::DivergentOperand(_)) => Consumer::Subgroup,
            Self::Check(Rule::DivisionByZero(_) | Rule::DivisionOverflow) => Consumer::Divisor,
            Self::Load(_) | Self::Store(_) | Self::Atomic(..) | Self::BufferSize | Self::SceneAt => Consumer::Address,
            Self::Query(_) | Self::Check(_) => Consumer::Address,
            Self::Receive(_) | Self::Send(_) | Self::Observe(_) | Self::Vary(_) | Self::CheckAttributes => return None,
            Self::BuiltIn(_) | Self::Clock | Self::Fence { .. } | Self::Ignore | Self::Terminate => return None,
        })
    }
}

impl Input {
    pub fn words(self) -> usize {
        match self {
            Self::LaunchId | Self::LaunchSize => 3,
            Self::SubgroupLane | Self::IncomingRayFlags | Self::RayTMax | Self::HitT | Self::HitKind => 1,
            Self::Ray(property) => property.words(),
        }
    }
}

impl Property {
    pub fn words(self) -> usize {
        use Property::*;
        match self {
            RayTMin | RayFlags | CullMask | Time | Type | T | FrontFace | AabbOpaque => 1,
            InstanceCustomIndex | InstanceId | InstanceSbtOffset | GeometryIndex | PrimitiveIndex => 1,
            Barycentrics => 2,
            WorldRayOrigin | WorldRayDirection | ObjectRayOrigin | ObjectRayDirection => 3,
            TriangleVertexPositions => 9,
            ObjectToWorld | WorldToObject => 12,
        }
    }
}
