//! The stages and capabilities that spvray runs. Anything else is refused by name.

use spirv::Capability::{self, *};
use spirv::{ExecutionMode, ExecutionModel, Op};
use spvray_module::{EntryPoint, Error, Module};

const CAPABILITIES: &[Capability] = &[
    Shader,
    Matrix,
    Linkage,
    // Ray tracing.
    RayTracingKHR,
    RayTracingNV,
    RayTracingProvisionalKHR,
    RayQueryKHR,
    RayQueryProvisionalKHR,
    RayTraversalPrimitiveCullingKHR,
    RayTracingPositionFetchKHR,
    RayQueryPositionFetchKHR,
    RayCullMaskKHR,
    // Numbers.
    Int8,
    Int16,
    Int64,
    Float16,
    Float64,
    DenormPreserve,
    SignedZeroInfNanPreserve,
    RoundingModeRTE,
    FloatControls2,
    FMAKHR,
    BitInstructions,
    DotProduct,
    DotProductInputAll,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    // Memory.
    StorageBuffer8BitAccess,
    UniformAndStorageBuffer8BitAccess,
    StoragePushConstant8,
    StorageBuffer16BitAccess,
    UniformAndStorageBuffer16BitAccess,
    StoragePushConstant16,
    StorageInputOutput16,
    PhysicalStorageBufferAddresses,
    VariablePointers,
    VariablePointersStorageBuffer,
    WorkgroupMemoryExplicitLayoutKHR,
    WorkgroupMemoryExplicitLayout8BitAccessKHR,
    WorkgroupMemoryExplicitLayout16BitAccessKHR,
    VulkanMemoryModel,
    VulkanMemoryModelDeviceScope,
    Int64Atomics,
    AtomicFloat32AddEXT,
    AtomicFloat64AddEXT,
    AtomicFloat32MinMaxEXT,
    AtomicFloat64MinMaxEXT,
    // Descriptors.
    RuntimeDescriptorArray,
    ShaderNonUniform,
    UniformBufferArrayDynamicIndexing,
    StorageBufferArrayDynamicIndexing,
    SampledImageArrayDynamicIndexing,
    StorageImageArrayDynamicIndexing,
    UniformTexelBufferArrayDynamicIndexing,
    StorageTexelBufferArrayDynamicIndexing,
    UniformBufferArrayNonUniformIndexing,
    StorageBufferArrayNonUniformIndexing,
    SampledImageArrayNonUniformIndexing,
    StorageImageArrayNonUniformIndexing,
    UniformTexelBufferArrayNonUniformIndexing,
    StorageTexelBufferArrayNonUniformIndexing,
    // Images.
    Sampled1D,
    Image1D,
    SampledBuffer,
    ImageBuffer,
    SampledCubeArray,
    ImageCubeArray,
    ImageQuery,
    ImageGatherExtended,
    MinLod,
    StorageImageExtendedFormats,
    StorageImageReadWithoutFormat,
    StorageImageWriteWithoutFormat,
    // Subgroups.
    GroupNonUniform,
    GroupNonUniformVote,
    GroupNonUniformBallot,
    GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative,
    GroupNonUniformArithmetic,
    GroupNonUniformClustered,
    GroupNonUniformQuad,
    GroupNonUniformRotateKHR,
    SubgroupBallotKHR,
    SubgroupVoteKHR,
    // The rest.
    ShaderClockKHR,
    DeviceGroup,
    ReplicatedCompositesEXT,
    ExpectAssumeKHR,
    DemoteToHelperInvocation,
];

/// What only rasterising needs. A module may hold a whole renderer, so these stop no entry point that makes no use of them.
const RASTERISATION: &[Capability] = &[
    Geometry,
    Tessellation,
    MeshShadingEXT,
    ClipDistance,
    CullDistance,
    DrawParameters,
    MultiView,
    MultiViewport,
    ShaderLayer,
    ShaderViewportIndex,
    InputAttachment,
    SampleRateShading,
    DerivativeControl,
    InterpolationFunction,
];

/// The name of a stage that spvray runs.
fn stage(model: ExecutionModel) -> Option<&'static str> {
    Some(match model {
        ExecutionModel::RayGenerationKHR => "ray-generation",
        ExecutionModel::IntersectionKHR => "intersection",
        ExecutionModel::AnyHitKHR => "any-hit",
        ExecutionModel::ClosestHitKHR => "closest-hit",
        ExecutionModel::MissKHR => "miss",
        ExecutionModel::CallableKHR => "callable",
        ExecutionModel::GLCompute => "compute",
        ExecutionModel::Fragment => "fragment",
        _ => return None,
    })
}

pub fn stage_name(model: ExecutionModel) -> String {
    stage(model).map_or_else(|| format!("{model:?}"), String::from)
}

/// The feature that an unsupported capability belongs to, where its own name does not say.
fn feature(capability: Capability) -> &'static str {
    let name = format!("{capability:?}");
    let features = [
        ("InvocationReorder", " (hit objects)"),
        ("Micromap", " (micromaps)"),
        ("MotionBlur", " (motion blur)"),
        ("CooperativeMatri", " (cooperative matrices)"),
    ];
    features.into_iter().find(|(part, _)| name.contains(part)).map_or("", |(_, feature)| feature)
}

/// What a module declares for one entry point that spvray does not support.
pub fn refusals(module: &Module, entry: &EntryPoint) -> Vec<Error> {
    let declared = module.globals().filter(|it| it.op == Op::Capability).zip(module.capabilities());
    let mut refusals: Vec<_> = declared
        .filter(|(_, capability)| !CAPABILITIES.contains(capability) && !RASTERISATION.contains(capability))
        .map(|(it, &capability)| it.unsupported(format!("the capability {capability:?}{}", feature(capability))))
        .collect();
    if stage(entry.model).is_none() {
        refusals.push(module.instruction(entry.instruction).unsupported(format!("the stage {:?}", entry.model)));
    }
    for mode in [ExecutionMode::RoundingModeRTZ, ExecutionMode::DenormFlushToZero] {
        refusals.extend(module.execution_modes(entry, mode).map(|it| it.unsupported(format!("the mode {mode:?}"))));
    }
    refusals
}
