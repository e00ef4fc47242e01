//! Everything that is not a pure operation: what needs the mask, memory, the scene or other lanes.

use std::sync::Arc;

use spirv::BuiltIn;
use spvray_module::{ImageType, Scalar, Shape};

use crate::code::declared::Declared;
use crate::code::draw::Draw;
use crate::code::ops::Op;
use crate::code::print::Template;
use crate::code::probe::Probe;

/// Each variant's comment lists its operands, then its results.
#[derive(Clone, Debug)]
pub enum Effect {
    /// pointer (2) → a word for each field
    Load(Access),
    /// pointer (2), a word for each field →
    Store(Access),
    /// pointer (2), value, comparator → the old value. Each has as many words as the access has fields.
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
    BuiltIn(BuiltIn),
    /// → low, high
    Clock,
    /// the arguments' words →
    Print(Arc<Template>),
    /// for attributes, the origin that each word gets if the hit lacks it → words
    Receive(Channel),
    /// words →
    Send(Channel),

    /// scene, flags, cull mask, table offset, table stride, miss index, origin (3), tmin, direction (3), tmax, payload
    /// → payload. There is no payload if an NV trace names one that does not exist.
    Trace {
        payload: Option<Arc<Declared>>,
        nv: bool,
    },
    /// table index, data → data
    Call(Option<Arc<Declared>>),
    /// t, hit kind, attributes → accepted
    Report,
    Ignore,
    Terminate,
    /// address (2) → scene
    SceneAt,
    /// query, then see [`QueryOp`]
    Query(QueryOp),

    /// condition → low, high
    Ballot,
    /// lane in the subgroup, the origin to give if it is inactive, words → words
    Shuffle,
    /// value, identity → value
    Reduce {
        op: Op,
        scan: Scan,
    },

    /// broken, the values to show → an origin, which marks the lanes that broke the rule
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

/// The words before the payload among a trace's operands.
pub const TRACE_ARGS: usize = 14;

/// What the two words of a pointer mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// descriptor, offset
    Descriptor,
    /// the low and high words of a device address
    Address,
    /// 0, offset
    PushConstants,
    Record,
    Workgroup,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub space: Space,
    pub fields: Vec<Field>,
    /// The bytes from the pointer on that the SPIR-V instruction covers, even if some fields are not needed.
    pub size: u32,
    /// What the instruction promises about a device address.
    pub alignment: u32,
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
    /// image, level → size (4)
    Size,
    /// image → levels
    Levels,
    /// image, coordinate (4), level → texel (4)
    Read,
    /// image, coordinate (4), level, the texel's components →
    Write,
    /// image, coordinate (4), level → byte offset
    TexelOffset,
    /// image, sampler, coordinate (4), level, gradients (6), offset (3), reference, least level → texel (4)
    Sample { gradients: bool, compare: bool, min_lod: bool },
    /// as for `Sample`, then the component, and four offsets (8) if there are any → texels (4)
    Gather { compare: bool, offsets: bool },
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueryOp {
    Declare,
    /// scene, flags, cull mask, origin (3), tmin, direction (3), tmax →
    Initialize,
    /// → whether there is a candidate
    Proceed,
    Terminate,
    Confirm,
    /// t →
    Generate,
    /// → its words
    Get {
        property: Property,
        committed: bool,
    },
}

/// Something that a built-in or a query's getter tells about a ray or a hit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Property {
    RayTMin,
    RayFlags,
    CullMask,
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
    Unreachable,
    MissingLocation(u32),
    RecordWrite,
    AttributeWrite,
}

impl Effect {
    /// Whether it can go when nothing reads its results.
    pub fn is_removable(&self, checked: bool) -> bool {
        match self {
            Self::BuiltIn(_) | Self::Receive(_) | Self::Vary(_) => true,
            Self::Load(_) | Self::BufferSize | Self::Query(QueryOp::Get { .. }) => !checked,
            Self::Image(op, _) => !checked && *op != ImageOp::Write,
            _ => false,
        }
    }

    /// How many of the last operands, and of the last results, it only moves. An undefined value may pass that way.
    pub fn carried(&self, args: usize, results: usize) -> (usize, usize) {
        match self {
            Self::Trace { .. } => (args - TRACE_ARGS, results),
            Self::Call(_) => (args - 1, results),
            Self::Shuffle => (args - 2, results),
            Self::Report => (args - 2, 0),
            Self::Send(Channel::Data) | Self::Observe(_) => (args, 0),
            Self::Receive(Channel::Data | Channel::Attributes) => (0, results),
            Self::Load(access) | Self::Atomic(access, _) if access.space == Space::Workgroup => (0, results),
            Self::Store(access) if access.space == Space::Workgroup => (args - 2, 0),
            _ => (0, 0),
        }
    }

    /// Whether the operands that it consumes leave the shader as results of the job.
    pub fn is_output(&self) -> bool {
        match self {
            Self::Store(access) | Self::Atomic(access, _) => access.space != Space::Workgroup,
            Self::Image(ImageOp::Write, _) | Self::Send(Channel::Location(_)) => true,
            _ => false,
        }
    }

    /// What an undefined operand reaches, in the words of a finding.
    pub fn consumer(&self) -> &'static str {
        match self {
            _ if self.is_output() => "an output",
            Self::Decide => "a branch",
            Self::Trace { .. } | Self::Query(QueryOp::Initialize) => "a ray",
            Self::Report | Self::Query(QueryOp::Generate) => "a reported hit",
            Self::Call(_) => "a callable's index",
            Self::Image(..) => "an image access",
            Self::Print(_) => "debugPrintfEXT",
            Self::Ballot | Self::Shuffle | Self::Reduce { .. } => "a subgroup operation",
            Self::Check(Rule::DivisionByZero(_) | Rule::DivisionOverflow) => "a divisor",
            _ => "an address",
        }
    }
}

impl Property {
    pub fn words(self) -> usize {
        match self {
            Self::Barycentrics => 2,
            Self::WorldRayOrigin | Self::WorldRayDirection | Self::ObjectRayOrigin | Self::ObjectRayDirection => 3,
            Self::TriangleVertexPositions => 9,
            Self::ObjectToWorld | Self::WorldToObject => 12,
            _ => 1,
        }
    }
}
