//! The kinds of finding. Their names are a promise: scripts and job files use them. So is their order: a new one
//! goes last.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How much is looked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Checks {
    Off,
    /// Undefined behaviour that can change a result.
    #[default]
    On,
    /// Also data races, the origins of NaNs, and breaches of the letter that every known GPU forgives.
    All,
}

macro_rules! kinds {
    ($($level:ident $kind:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum FindingKind {
            $(#[doc = concat!("`", $name, "`")] $kind),*
        }

        impl FindingKind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name),*
                }
            }

            /// The lowest level of checks at which it is reported.
            pub fn level(self) -> Checks {
                match self {
                    $(Self::$kind => Checks::$level),*
                }
            }
        }
    };
}

kinds! {
    Off StepBudget "step-budget",
    Off CallDepth "call-depth",
    On UndefinedValue "undefined-value",
    On PayloadMismatch "payload-mismatch",
    On CallableDataMismatch "callable-data-mismatch",
    On AttributeMismatch "attribute-mismatch",
    On MissingLocation "missing-location",
    On ReadOnlyWrite "read-only-write",
    On TableIndex "table-index",
    On WrongGroup "wrong-group",
    On RecursionDepth "recursion-depth",
    On RayArgument "ray-argument",
    On RayFlags "ray-flags",
    On HitKind "hit-kind",
    On GeneratedT "generated-t",
    On QueryState "query-state",
    On VertexPositions "vertex-positions",
    On BufferRange "buffer-range",
    On ArrayIndex "array-index",
    On ImageRange "image-range",
    On ImageMismatch "image-mismatch",
    On DescriptorIndex "descriptor-index",
    On DeviceAddress "device-address",
    On DivisionByZero "division-by-zero",
    On DivisionOverflow "division-overflow",
    On Unreachable "unreachable",
    On SingularTransform "singular-transform",
    On InvertedBox "inverted-box",
    On VertexIndex "vertex-index",
    On StrayNan "stray-nan",
    On InstanceFlags "instance-flags",
    On MisalignedRecord "misaligned-record",
    On ShortRecord "short-record",
    All DataRace "data-race",
    On NonUniformIndex "non-uniform-index",
    All NanOutput "nan-output",
    All LoosePayload "loose-payload",
    All LooseAttribute "loose-attribute",
    All LooseHitKind "loose-hit-kind",
    All LooseFormat "loose-format",
    On MisalignedBuild "misaligned-build",
    On BuildRange "build-range",
    On InstanceReference "instance-reference",
    On UnbuiltStructure "unbuilt-structure",
    On BuildFlags "build-flags",
    On IllegalUpdate "illegal-update",
    On IndirectLaunch "indirect-launch",
    On TableRange "table-range",
    On UnwrittenDescriptor "unwritten-descriptor",
    On UnsetPushConstant "unset-push-constant",
    On PipelineFlags "pipeline-flags",
    On Micromap "micromap",
    On HitObject "hit-object",
    On SubgroupOperand "subgroup-operand",
    On DivergentBarrier "divergent-barrier",
    On Sampler "sampler",
    All LooseSampler "loose-sampler",
    All LooseIndex "loose-index",
    On UnusedAnyHit "unused-any-hit",
    On UnfilledImage "unfilled-image",
    On OverlappingVertices "overlapping-vertices",
    On HitOutsideBox "hit-outside-box",
    On StaleMesh "stale-mesh",
    On EveryRayMisses "every-ray-misses",
}

impl FindingKind {
    /// Whether it is legal, and only hardly ever meant. Such a kind is told among a run's warnings, and fails nothing.
    pub fn is_warning(self) -> bool {
        use FindingKind::*;
        matches!(self, UnusedAnyHit | UnfilledImage | OverlappingVertices | HitOutsideBox | StaleMesh | EveryRayMisses)
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for FindingKind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
            format!("`{name}` is not a kind of finding; the kinds are {}", names.join(", "))
        })
    }
}
