//! Which kind of finding each fault is.

use spvray_job::build::Flaw;

use super::fault::{
    Fault, ImageFault, InterfaceFault, LaunchFault, LimitFault, MemoryFault, Mismatch, Oddity, RayFault, RecordName,
    RegionFlaw, SamplerFlaw, TableFault, ValueFault,
};
use crate::bind::launch::Skipped;
use crate::bind::table::TableKind;
use crate::code::finding_kind::FindingKind;
use crate::code::ir::{Rule, Space};
use crate::code::origin;

impl Fault<'_> {
    pub fn kind(&self) -> FindingKind {
        use FindingKind::*;
        match self {
            &Self::Value(ValueFault::Reaches { origin, .. }) if origin::is_nan(origin) => NanOutput,
            Self::Value(ValueFault::Reaches { .. }) => UndefinedValue,
            Self::Value(ValueFault::NoPartition { .. }) => SubgroupOperand,
            Self::Value(ValueFault::DivergentBarrier { .. }) => DivergentBarrier,
            Self::Value(ValueFault::Breaks { rule, .. }) => match rule {
                Rule::DivisionByZero(_) => DivisionByZero,
                Rule::DivisionOverflow => DivisionOverflow,
                Rule::Index { descriptor: true, .. } => DescriptorIndex,
                Rule::Index { descriptor: false, .. } => ArrayIndex,
                Rule::DivergentOperand(_) => SubgroupOperand,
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
                MemoryFault::NonUniformPushIndex => LooseIndex,
                MemoryFault::OutOfRange { access, .. } if access.space == Space::ShaderRecord => ShortRecord,
                MemoryFault::OutOfRange { .. } => BufferRange,
                MemoryFault::UnknownAddress { .. }
                | MemoryFault::StrayAddress { .. }
                | MemoryFault::MisalignedAddress { .. }
                | MemoryFault::UnknownScene { .. } => DeviceAddress,
                MemoryFault::Race { .. } => DataRace,
            },
            Self::Image(fault) => match fault {
                ImageFault::Mismatch { mismatch: Mismatch::Format { .. }, .. } => LooseFormat,
                ImageFault::Mismatch { .. } | ImageFault::FewComponents { .. } | ImageFault::DepthComparison => {
                    ImageMismatch
                }
                ImageFault::AtomicFormat { .. } => ImageMismatch,
                ImageFault::Sampler { flaw, .. } if flaw.is_forgiven() => LooseSampler,
                ImageFault::Sampler { .. } => Sampler,
                ImageFault::Outside { .. } => ImageRange,
            },
            Self::Ray(fault) => match fault {
                RayFault::Numbers { .. } => RayArgument,
                RayFault::ExclusiveFlags { .. } | RayFault::SkipsAll { .. } | RayFault::UndeclaredMicromapFlag => {
                    RayFlags
                }
                RayFault::MotionNotAllowed(_) | RayFault::MicromapsNotAllowed => PipelineFlags,
                RayFault::StillScene(_) | RayFault::GeneratedInMotion | RayFault::NoDataAccess { .. } => BuildFlags,
                RayFault::NoSuchPrimitive { .. } => HitObject,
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
                LaunchFault::LacksShader { .. } | LaunchFault::SkipsAll => PipelineFlags,
                LaunchFault::DynamicOffset { .. } => BufferRange,
            },
            Self::Interface(fault) => match fault {
                InterfaceFault::Data { loose: true, .. } => LoosePayload,
                InterfaceFault::Data { record: RecordName { kind: TableKind::Callable, .. }, .. } => {
                    CallableDataMismatch
                }
                InterfaceFault::Data { .. } => PayloadMismatch,
                InterfaceFault::Attributes { loose: true, .. } => LooseAttribute,
                InterfaceFault::Attributes { .. } => AttributeMismatch,
            },
            Self::Oddity(oddity) => oddity.kind(),
        }
    }
}

impl SamplerFlaw {
    fn is_forgiven(self) -> bool {
        matches!(
            self,
            Self::Levels
                | Self::BlendsLevelsOfIntegers { has_several: false }
                | Self::ComparesColours { is_like_depth: true }
        )
    }
}

impl Oddity {
    pub fn kind(&self) -> FindingKind {
        match self {
            Self::UnusedAnyHit(_) => FindingKind::UnusedAnyHit,
            Self::UnfilledImage(_) => FindingKind::UnfilledImage,
            Self::OverlappingVertices { .. } => FindingKind::OverlappingVertices,
            Self::HitOutsideBox { .. } => FindingKind::HitOutsideBox,
            Self::StaleMesh(_) => FindingKind::StaleMesh,
            Self::EveryRayMisses { .. } => FindingKind::EveryRayMisses,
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
        Flaw::UpdateNotAllowed(_)
        | Flaw::CompactionNotAllowed(_)
        | Flaw::ExclusiveFlags { .. }
        | Flaw::MotionNotAllowed
        | Flaw::DisablingNotAllowed { .. } => BuildFlags,
        Flaw::Micromap { .. } => Micromap,
        Flaw::Changed(_) => IllegalUpdate,
        Flaw::VertexIndex { .. } => VertexIndex,
        Flaw::NanInTriangle { .. } | Flaw::NanInBox { .. } => StrayNan,
        Flaw::InvertedBox { .. } => InvertedBox,
        Flaw::SingularTransform { .. } | Flaw::SingularGeometry(_) => SingularTransform,
        Flaw::ForcedBothWays { .. } | Flaw::MotionType { .. } => InstanceFlags,
    }
}
