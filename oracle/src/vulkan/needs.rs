//! The extensions and features that a job needs, which follow from its modules' capabilities.

use std::collections::BTreeSet;
use std::ffi::CStr;

use ash::vk::{self, SubgroupFeatureFlags as Subgroup};
use ash::{ext, khr};
use spirv::Capability;
use spvray_job::{AddressMode, Job, Shader, Stages, pipeline_flags};
use spvray_module::Module;

use super::demands::{self, FloatAtomic, Operation};
use super::driver::{Features, PARTITIONED, Physical, REORDER};
use super::interface::Interfaces;
use super::{Error, Result, adapt};

/// The SPIR-V extensions that need no Vulkan extension from version 1.2 on.
const CORE: [&str; 15] = [
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_physical_storage_buffer",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_device_group",
    "SPV_KHR_float_controls",
    "SPV_KHR_multiview",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
    "SPV_GOOGLE_decorate_string",
    "SPV_GOOGLE_hlsl_functionality1",
    "SPV_GOOGLE_user_type",
];

const EXTENSIONS: [(&str, &[&CStr]); 27] = [
    ("SPV_KHR_ray_tracing", &[khr::ray_tracing_pipeline::NAME]),
    ("SPV_KHR_ray_query", &[khr::ray_query::NAME]),
    ("SPV_KHR_ray_cull_mask", &[khr::ray_tracing_maintenance1::NAME]),
    ("SPV_KHR_ray_tracing_position_fetch", &[khr::ray_tracing_position_fetch::NAME]),
    ("SPV_KHR_shader_clock", &[khr::shader_clock::NAME]),
    ("SPV_KHR_integer_dot_product", &[khr::shader_integer_dot_product::NAME]),
    ("SPV_KHR_terminate_invocation", &[khr::shader_terminate_invocation::NAME]),
    ("SPV_KHR_workgroup_memory_explicit_layout", &[khr::workgroup_memory_explicit_layout::NAME]),
    (adapt::UNIFORM_FLOW, &[khr::shader_subgroup_uniform_control_flow::NAME]),
    (adapt::RECONVERGENCE, &[khr::shader_maximal_reconvergence::NAME]),
    ("SPV_KHR_quad_control", &[khr::shader_quad_control::NAME, khr::shader_maximal_reconvergence::NAME]),
    ("SPV_KHR_subgroup_rotate", &[khr::shader_subgroup_rotate::NAME]),
    ("SPV_KHR_expect_assume", &[khr::shader_expect_assume::NAME]),
    ("SPV_KHR_float_controls2", &[khr::shader_float_controls2::NAME]),
    ("SPV_KHR_shader_ballot", &[ext::shader_subgroup_ballot::NAME]),
    ("SPV_KHR_subgroup_vote", &[ext::shader_subgroup_vote::NAME]),
    ("SPV_EXT_shader_atomic_float_add", &[ext::shader_atomic_float::NAME]),
    ("SPV_EXT_shader_atomic_float_min_max", &[ext::shader_atomic_float::NAME, ext::shader_atomic_float2::NAME]),
    ("SPV_EXT_shader_atomic_float16_add", &[ext::shader_atomic_float::NAME, ext::shader_atomic_float2::NAME]),
    ("SPV_EXT_shader_image_int64", &[ext::shader_image_atomic_int64::NAME]),
    ("SPV_AMD_shader_trinary_minmax", &[ash::amd::shader_trinary_minmax::NAME]),
    ("SPV_NV_shader_subgroup_partitioned", &[ash::nv::shader_subgroup_partitioned::NAME]),
    ("SPV_NV_shader_invocation_reorder", &[ash::nv::ray_tracing_invocation_reorder::NAME]),
    ("SPV_EXT_shader_invocation_reorder", &[REORDER]),
    ("SPV_NV_ray_tracing_motion_blur", &[MOTION]),
    ("SPV_EXT_opacity_micromap", &MICROMAPS),
    ("SPV_EXT_shader_subgroup_partitioned", &[PARTITIONED]),
];

const MOTION: &CStr = ash::nv::ray_tracing_motion_blur::NAME;
const MICROMAPS: [&CStr; 2] = [ext::opacity_micromap::NAME, khr::synchronization2::NAME];

#[derive(Default)]
pub(super) struct Needs {
    pub extensions: BTreeSet<&'static CStr>,
    capabilities: BTreeSet<Capability>,
    float_atomics: BTreeSet<FloatAtomic>,
    mirror_clamp: bool,
    null_descriptors: bool,
    unwritten_descriptors: bool,
    /// Maximal reconvergence stands in for subgroup uniform control flow.
    pub reconverge: bool,
}

impl Needs {
    pub fn of(job: &Job, device: &Physical) -> Result<Self> {
        let mirror_clamp = job.samplers.iter().any(|it| it.address_modes.contains(&AddressMode::MirrorClampToEdge));
        let mut needs = Self { mirror_clamp, ..Self::default() };
        for pipeline in job.pipelines.iter() {
            match pipeline.stages {
                Stages::Fragment(_) => return Err(Error::Unsupported("running a fragment shader".into())),
                Stages::RayTracing { .. } => needs.capabilities.extend([Capability::RayTracingKHR]),
                Stages::Compute(_) => {}
            }
            for shader @ Shader { module, .. } in pipeline.shaders().into_iter().map(|shader| &job.shaders[shader]) {
                demands::check(shader, device)?;
                needs.float_atomics.extend(FloatAtomic::all_in(shader));
                needs.capabilities.extend(module.capabilities());
                for name in module.extensions().iter().map(String::as_str) {
                    match EXTENSIONS.iter().find(|(known, _)| *known == name) {
                        Some((_, extensions)) => needs.extensions.extend(*extensions),
                        None if CORE.contains(&name) || adapt::NON_SEMANTIC.contains(&name) => {}
                        None => return Err(Error::Unsupported(format!("{name}, in {},", module.name()))),
                    }
                }
            }
        }
        for atomic in &needs.float_atomics {
            let is_later = atomic.bits == 16 || atomic.operation == Operation::AtomicMinMax;
            needs.extensions.insert(ext::shader_atomic_float::NAME);
            needs.extensions.extend(is_later.then_some(ext::shader_atomic_float2::NAME));
        }
        if needs.capabilities.contains(&Capability::RayTracingKHR)
            || needs.capabilities.contains(&Capability::RayQueryKHR)
        {
            let flags = job.needed_pipeline_flags();
            needs.extensions.extend(MICROMAPS.into_iter().filter(|_| flags & pipeline_flags::OPACITY_MICROMAP != 0));
            needs.extensions.extend((flags & pipeline_flags::ALLOW_MOTION != 0).then_some(MOTION));
        }
        needs.capabilities.extend(needs.has_motion().then_some(Capability::RayTracingKHR));
        let implied = [
            (Capability::RayTracingKHR, khr::ray_tracing_pipeline::NAME),
            (Capability::RayQueryKHR, khr::ray_query::NAME),
        ];
        for (_, extension) in implied.into_iter().filter(|(capability, _)| needs.capabilities.contains(capability)) {
            needs.extensions.extend([
                extension,
                khr::acceleration_structure::NAME,
                khr::deferred_host_operations::NAME,
            ]);
        }
        let (flow, reconvergence) =
            (khr::shader_subgroup_uniform_control_flow::NAME, khr::shader_maximal_reconvergence::NAME);
        if !device.has(flow) && device.has(reconvergence) && needs.extensions.remove(flow) {
            needs.extensions.insert(reconvergence);
            needs.reconverge = true;
        }
        Ok(needs)
    }

    pub fn add_descriptors(&mut self, interfaces: &Interfaces) {
        for declared in interfaces.pipelines.iter().flat_map(|interface| interface.values()) {
            self.null_descriptors |= declared.has_null;
            self.unwritten_descriptors |= declared.has_unwritten;
        }
        self.extensions.extend(self.null_descriptors.then_some(ext::robustness2::NAME));
    }

    pub fn traces_rays(&self) -> bool {
        self.extensions.contains(khr::acceleration_structure::NAME)
    }

    pub fn takes_addresses(&self) -> bool {
        self.traces_rays() || self.capabilities.contains(&Capability::PhysicalStorageBufferAddresses)
    }

    pub fn has_motion(&self) -> bool {
        self.extensions.contains(MOTION)
    }

    pub fn has_micromaps(&self) -> bool {
        self.extensions.contains(ext::opacity_micromap::NAME)
    }

    pub fn fetches_positions(&self) -> bool {
        self.extensions.contains(khr::ray_tracing_position_fetch::NAME)
    }

    pub fn missing_features(&self, has: &Features, subgroups: Subgroup) -> Vec<String> {
        let lacks = |(name, present): (&str, vk::Bool32)| (present == vk::FALSE).then(|| name.to_string());
        let for_capability = |&capability: &Capability| {
            let operations = subgroup_operations(capability).filter(|&needed| !subgroups.contains(needed));
            let operations = operations.map(|needed| format!("{needed:?} subgroup operations"));
            Some(format!("{} (for {capability:?})", operations.or_else(|| lacks(feature(capability, has)?))?))
        };
        let others = [
            (self.mirror_clamp, ("samplerMirrorClampToEdge", has.v12.sampler_mirror_clamp_to_edge)),
            (self.null_descriptors, ("nullDescriptor", has.robustness.null_descriptor)),
            (
                self.unwritten_descriptors,
                ("descriptorBindingPartiallyBound", has.v12.descriptor_binding_partially_bound),
            ),
            (self.traces_rays(), ("accelerationStructure", has.acceleration_structure.acceleration_structure)),
            (self.has_motion(), ("rayTracingMotionBlur", has.motion.ray_tracing_motion_blur)),
            (self.has_micromaps(), ("micromap", has.micromaps.micromap)),
        ];
        let others = others.into_iter().filter_map(|(needed, feature)| lacks(feature).filter(|_| needed));
        let atomics = self.float_atomics.iter().filter_map(|atomic| atomic.lacked(has));
        self.capabilities.iter().filter_map(for_capability).chain(others).chain(atomics).collect()
    }
}

pub(super) fn sees_subgroups(module: &Module) -> bool {
    use Capability::*;
    // Each of the first kind implies `GroupNonUniform`, so a module need not name that too.
    module.capabilities().iter().any(|it| {
        (GroupNonUniform..=GroupNonUniformQuad).contains(it)
            || matches!(
                it,
                GroupNonUniformRotateKHR | GroupNonUniformPartitionedEXT | SubgroupBallotKHR | SubgroupVoteKHR
            )
    })
}

fn subgroup_operations(capability: Capability) -> Option<Subgroup> {
    Some(match capability {
        Capability::GroupNonUniformVote => Subgroup::VOTE,
        Capability::GroupNonUniformArithmetic => Subgroup::ARITHMETIC,
        Capability::GroupNonUniformBallot => Subgroup::BALLOT,
        Capability::GroupNonUniformShuffle => Subgroup::SHUFFLE,
        Capability::GroupNonUniformShuffleRelative => Subgroup::SHUFFLE_RELATIVE,
        Capability::GroupNonUniformClustered => Subgroup::CLUSTERED,
        Capability::GroupNonUniformQuad => Subgroup::QUAD,
        Capability::GroupNonUniformPartitionedEXT => Subgroup::PARTITIONED_NV,
        _ => return None,
    })
}

/// The optional feature behind a capability, from the Vulkan specification's table, and whether the device has it.
#[rustfmt::skip]
fn feature(capability: Capability, has: &Features) -> Option<(&'static str, vk::Bool32)> {
    use Capability::*;
    let Features { v10, v11, v12, .. } = has;
    Some(match capability {
        Float16 => ("shaderFloat16", v12.shader_float16),
        Float64 => ("shaderFloat64", v10.shader_float64),
        Int8 => ("shaderInt8", v12.shader_int8),
        Int16 => ("shaderInt16", v10.shader_int16),
        Int64 => ("shaderInt64", v10.shader_int64),
        Int64Atomics => ("shaderBufferInt64Atomics", v12.shader_buffer_int64_atomics | v12.shader_shared_int64_atomics),
        Int64ImageEXT => ("shaderImageInt64Atomics", has.image_atomic_int64.shader_image_int64_atomics),
        StorageBuffer8BitAccess => ("storageBuffer8BitAccess", v12.storage_buffer8_bit_access),
        StorageBuffer16BitAccess => ("storageBuffer16BitAccess", v11.storage_buffer16_bit_access),
        UniformAndStorageBuffer8BitAccess => ("uniformAndStorageBuffer8BitAccess", v12.uniform_and_storage_buffer8_bit_access),
        UniformAndStorageBuffer16BitAccess => ("uniformAndStorageBuffer16BitAccess", v11.uniform_and_storage_buffer16_bit_access),
        StoragePushConstant8 => ("storagePushConstant8", v12.storage_push_constant8),
        StoragePushConstant16 => ("storagePushConstant16", v11.storage_push_constant16),
        VariablePointers => ("variablePointers", v11.variable_pointers),
        VariablePointersStorageBuffer => ("variablePointersStorageBuffer", v11.variable_pointers_storage_buffer),
        PhysicalStorageBufferAddresses => ("bufferDeviceAddress", v12.buffer_device_address),
        VulkanMemoryModel => ("vulkanMemoryModel", v12.vulkan_memory_model),
        VulkanMemoryModelDeviceScope => ("vulkanMemoryModelDeviceScope", v12.vulkan_memory_model_device_scope),
        ImageGatherExtended => ("shaderImageGatherExtended", v10.shader_image_gather_extended),
        ImageCubeArray | SampledCubeArray => ("imageCubeArray", v10.image_cube_array),
        MinLod => ("shaderResourceMinLod", v10.shader_resource_min_lod),
        SparseResidency => ("shaderResourceResidency", v10.shader_resource_residency),
        RuntimeDescriptorArray => ("runtimeDescriptorArray", v12.runtime_descriptor_array),
        UniformBufferArrayDynamicIndexing => ("shaderUniformBufferArrayDynamicIndexing", v10.shader_uniform_buffer_array_dynamic_indexing),
        StorageBufferArrayDynamicIndexing => ("shaderStorageBufferArrayDynamicIndexing", v10.shader_storage_buffer_array_dynamic_indexing),
        SampledImageArrayDynamicIndexing => ("shaderSampledImageArrayDynamicIndexing", v10.shader_sampled_image_array_dynamic_indexing),
        StorageImageArrayDynamicIndexing => ("shaderStorageImageArrayDynamicIndexing", v10.shader_storage_image_array_dynamic_indexing),
        UniformBufferArrayNonUniformIndexing => ("shaderUniformBufferArrayNonUniformIndexing", v12.shader_uniform_buffer_array_non_uniform_indexing),
        StorageBufferArrayNonUniformIndexing => ("shaderStorageBufferArrayNonUniformIndexing", v12.shader_storage_buffer_array_non_uniform_indexing),
        SampledImageArrayNonUniformIndexing => ("shaderSampledImageArrayNonUniformIndexing", v12.shader_sampled_image_array_non_uniform_indexing),
        StorageImageArrayNonUniformIndexing => ("shaderStorageImageArrayNonUniformIndexing", v12.shader_storage_image_array_non_uniform_indexing),
        UniformTexelBufferArrayNonUniformIndexing => ("shaderUniformTexelBufferArrayNonUniformIndexing", v12.shader_uniform_texel_buffer_array_non_uniform_indexing),
        StorageTexelBufferArrayNonUniformIndexing => ("shaderStorageTexelBufferArrayNonUniformIndexing", v12.shader_storage_texel_buffer_array_non_uniform_indexing),
        RayTracingKHR => ("rayTracingPipeline", has.ray_tracing.ray_tracing_pipeline),
        RayQueryKHR => ("rayQuery", has.ray_query.ray_query),
        RayTraversalPrimitiveCullingKHR => ("rayTraversalPrimitiveCulling", has.ray_tracing.ray_traversal_primitive_culling | has.ray_query.ray_query),
        RayCullMaskKHR => ("rayTracingMaintenance1", has.ray_maintenance.ray_tracing_maintenance1),
        RayTracingPositionFetchKHR | RayQueryPositionFetchKHR => ("rayTracingPositionFetch", has.position_fetch.ray_tracing_position_fetch),
        ShaderInvocationReorderNV => ("rayTracingInvocationReorder", has.nv_reorder.ray_tracing_invocation_reorder),
        ShaderInvocationReorderEXT => ("rayTracingInvocationReorder", has.reorder.ray_tracing_invocation_reorder),
        ShaderClockKHR => ("shaderSubgroupClock", has.clock.shader_subgroup_clock | has.clock.shader_device_clock),
        _ => return None,
    })
}
