//! A device's features. All that it has are enabled, of the core and of the extensions that a job needs.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::ptr;

use ash::{ext, khr, nv, vk};

use super::Physical;

pub const REORDER: &CStr = c"VK_EXT_ray_tracing_invocation_reorder";
pub const PARTITIONED: &CStr = c"VK_EXT_shader_subgroup_partitioned";

macro_rules! features {
    ($($field:ident: $ty:ident if $extension:expr,)*) => {
        #[derive(Default)]
        pub struct Features {
            pub v10: vk::PhysicalDeviceFeatures,
            pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
            pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
            pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
            /// These two are a part of `v13`, where there is that.
            dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
            terminate: vk::PhysicalDeviceShaderTerminateInvocationFeatures<'static>,
            $(pub $field: vk::$ty<'static>,)*
        }

        impl Features {
            /// Links the structures of the device's version and of `extensions`.
            pub fn chain(&mut self, v13: bool, extensions: &BTreeSet<&CStr>) -> vk::PhysicalDeviceFeatures2<'_> {
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.v10);
                macro_rules! link {
                    ($part:ident if $wanted:expr) => {
                        self.$part.p_next = ptr::null_mut();
                        if $wanted {
                            chain = chain.push_next(&mut self.$part);
                        }
                    };
                }
                link!(v11 if true);
                link!(v12 if true);
                link!(v13 if v13);
                link!(dot_product if !v13 && extensions.contains(khr::shader_integer_dot_product::NAME));
                link!(terminate if !v13 && extensions.contains(khr::shader_terminate_invocation::NAME));
                $(link!($field if extensions.contains($extension));)*
                chain
            }
        }
    };
}

features! {
    acceleration_structure: PhysicalDeviceAccelerationStructureFeaturesKHR if khr::acceleration_structure::NAME,
    ray_tracing: PhysicalDeviceRayTracingPipelineFeaturesKHR if khr::ray_tracing_pipeline::NAME,
    ray_query: PhysicalDeviceRayQueryFeaturesKHR if khr::ray_query::NAME,
    ray_maintenance: PhysicalDeviceRayTracingMaintenance1FeaturesKHR if khr::ray_tracing_maintenance1::NAME,
    position_fetch: PhysicalDeviceRayTracingPositionFetchFeaturesKHR if khr::ray_tracing_position_fetch::NAME,
    clock: PhysicalDeviceShaderClockFeaturesKHR if khr::shader_clock::NAME,
    layout: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR if khr::workgroup_memory_explicit_layout::NAME,
    flow: PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR if khr::shader_subgroup_uniform_control_flow::NAME,
    reconvergence: PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR if khr::shader_maximal_reconvergence::NAME,
    quad_control: PhysicalDeviceShaderQuadControlFeaturesKHR if khr::shader_quad_control::NAME,
    rotate: PhysicalDeviceShaderSubgroupRotateFeaturesKHR if khr::shader_subgroup_rotate::NAME,
    expect_assume: PhysicalDeviceShaderExpectAssumeFeaturesKHR if khr::shader_expect_assume::NAME,
    float_controls2: PhysicalDeviceShaderFloatControls2FeaturesKHR if khr::shader_float_controls2::NAME,
    atomic_float: PhysicalDeviceShaderAtomicFloatFeaturesEXT if ext::shader_atomic_float::NAME,
    atomic_float2: PhysicalDeviceShaderAtomicFloat2FeaturesEXT if ext::shader_atomic_float2::NAME,
    robustness: PhysicalDeviceRobustness2FeaturesEXT if ext::robustness2::NAME,
    image_atomic_int64: PhysicalDeviceShaderImageAtomicInt64FeaturesEXT if ext::shader_image_atomic_int64::NAME,
    micromaps: PhysicalDeviceOpacityMicromapFeaturesEXT if ext::opacity_micromap::NAME,
    motion: PhysicalDeviceRayTracingMotionBlurFeaturesNV if nv::ray_tracing_motion_blur::NAME,
    nv_reorder: PhysicalDeviceRayTracingInvocationReorderFeaturesNV if nv::ray_tracing_invocation_reorder::NAME,
    reorder: PhysicalDeviceRayTracingInvocationReorderFeaturesNV if REORDER,
    partitioned: PhysicalDeviceRayTracingInvocationReorderFeaturesNV if PARTITIONED,
}

impl Features {
    /// The device must have `extensions`.
    pub(super) fn of(physical: &Physical, extensions: &BTreeSet<&CStr>) -> Self {
        let mut features = Self::default();
        // These two are newer than `ash`. Each has a single feature, so any structure of one has its layout.
        features.reorder.s_type = vk::StructureType::from_raw(1_000_581_000);
        features.partitioned.s_type = vk::StructureType::from_raw(1_000_662_000);
        let mut chain = features.chain(physical.has_v13(), extensions);
        // SAFETY: the device knows every structure in the chain.
        unsafe { physical.instance.get_physical_device_features2(physical.handle, &mut chain) };
        features.v10 = chain.features;
        // These are for tools and protected content, and may change how the driver manages memory.
        features.v11.protected_memory = vk::FALSE;
        features.v12.buffer_device_address_capture_replay = vk::FALSE;
        features.v12.buffer_device_address_multi_device = vk::FALSE;
        features.micromaps.micromap_capture_replay = vk::FALSE;
        features.acceleration_structure.acceleration_structure_capture_replay = vk::FALSE;
        features.ray_tracing.ray_tracing_pipeline_shader_group_handle_capture_replay = vk::FALSE;
        features.ray_tracing.ray_tracing_pipeline_shader_group_handle_capture_replay_mixed = vk::FALSE;
        features
    }
}
