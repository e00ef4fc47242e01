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
    ShaderInvocationReorderEXT,
    ShaderInvocationReorderNV,
    RayTracingOpacityMicromapEXT,
    RayTracingMotionBlurNV,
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
    GroupNonUniformPartitionedEXT,
    QuadControlKHR,
    SubgroupBallotKHR,
    SubgroupVoteKHR,
    // The rest.
    ShaderClockKHR,
    DeviceGroup,
    ReplicatedCompositesEXT,
    ExpectAssumeKHR,
    DemoteToHelperInvocation,
];

/// Capabilities that act only through stages, modes, types, built-ins and instructions, each of which is refused where
/// it is met. A module may hold a whole renderer, so these stop no entry point that makes no use of them.
const REFUSED_WHERE_USED: &[Capability] = &[
    // Rasterising.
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
    MeshShadingNV,
    ShaderViewportIndexLayerEXT,
    FragmentBarycentricKHR,
    FragmentShadingRateKHR,
    FragmentDensityEXT,
    FragmentFullyCoveredEXT,
    FragmentShaderPixelInterlockEXT,
    FragmentShaderSampleInterlockEXT,
    StencilExportEXT,
    TransformFeedback,
    GeometryStreams,
    GeometryPointSize,
    TessellationPointSize,
    // Images.
    SparseResidency,
    StorageImageMultisample,
    ImageMSArray,
    ImageFootprintNV,
    // Geometry.
    RayTracingSpheresGeometryNV,
    RayTracingLinearSweptSpheresGeometryNV,
    RayTracingClusterAccelerationStructureNV,
    RayTracingDisplacementMicromapNV,
    DisplacementMicromapNV,
    // Numbers.
    DenormFlushToZero,
    RoundingModeRTZ,
    AtomicFloat16AddEXT,
    AtomicFloat16MinMaxEXT,
    BFloat16TypeKHR,
    BFloat16DotProductKHR,
    BFloat16CooperativeMatrixKHR,
    Float8EXT,
    Float8CooperativeMatrixEXT,
    CooperativeMatrixKHR,
    CooperativeMatrixNV,
    CooperativeVectorNV,
    CooperativeVectorTrainingNV,
    // The rest.
    ComputeDerivativeGroupQuadsKHR,
    ComputeDerivativeGroupLinearKHR,
    ShaderSMBuiltinsNV,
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

/// What keeps one entry point from running, of all that its module declares.
pub fn refusals(module: &Module, entry: &EntryPoint) -> Vec<Error> {
    let is_used = |capability: Capability| {
        module.instructions_reached(entry.function).any(|it| it.enabling_capabilities() == [capability])
    };
    let mut refusals = Vec::new();
    for it in module.globals().filter(|it| it.op == Op::Capability) {
        let lacking = it.enumerant(0, Capability::from_u32).ok().filter(|it| !CAPABILITIES.contains(it));
        let stopping = lacking.filter(|capability| !REFUSED_WHERE_USED.contains(capability) || is_used(*capability));
        refusals.extend(stopping.map(|capability| it.unsupported(format!("the capability {capability:?}"))));
    }
    if stage(entry.model).is_none() {
        refusals.push(module.instruction(entry.instruction).unsupported(format!("the stage {:?}", entry.model)));
    }
    for mode in [
        ExecutionMode::RoundingModeRTZ,
        ExecutionMode::DenormFlushToZero,
        ExecutionMode::DerivativeGroupQuadsKHR,
        ExecutionMode::DerivativeGroupLinearKHR,
    ] {
        refusals.extend(module.execution_modes(entry, mode).map(|it| it.unsupported(format!("the mode {mode:?}"))));
    }
    refusals
}
