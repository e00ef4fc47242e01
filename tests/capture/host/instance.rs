//! The Vulkan instance, and a logical device with no more extensions and features than a plan needs.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use super::plan::{Command, Descriptors, Launches, Linking, Modules, Plan, Shaders, Timeline, Version};

pub struct Instance {
    pub raw: ash::Instance,
    api_version: u32,
    /// Keeps the loader loaded.
    _entry: ash::Entry,
}

impl Instance {
    pub fn new(version: Version) -> Self {
        let minor = match version {
            Version::V1_1 => 1,
            Version::V1_2 => 2,
            Version::V1_3 => 3,
            Version::V1_4 => 4,
        };
        let api_version = vk::make_api_version(0, 1, minor, 0);
        let application = vk::ApplicationInfo::default().application_name(c"host").api_version(api_version);
        let extensions = [ext::debug_utils::NAME.as_ptr()];
        let info =
            vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&extensions);
        // SAFETY: the system's loader is sound to load, and `_entry` outlives every call into it.
        unsafe {
            let entry = ash::Entry::load().expect("a Vulkan loader");
            Self { raw: entry.create_instance(&info, None).expect("a Vulkan driver"), api_version, _entry: entry }
        }
    }

    /// Opens the first physical device, with one queue of its first family, or says what it lacks.
    pub fn open(&self, plan: &Plan) -> Result<(vk::PhysicalDevice, ash::Device), String> {
        // SAFETY: these only ask, of a device that the instance listed.
        let (physical, properties, offered) = unsafe {
            let physical = *self.raw.enumerate_physical_devices().unwrap().first().ok_or("no device")?;
            let offered = self.raw.enumerate_device_extension_properties(physical).unwrap();
            (physical, self.raw.get_physical_device_properties(physical), offered)
        };
        if properties.api_version < self.api_version {
            return Err(format!("Vulkan 1.{}", vk::api_version_minor(self.api_version)));
        }
        let extensions = extensions(plan);
        let is_offered = |name: &CStr| offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name));
        if let Some(missing) = extensions.iter().find(|name| !is_offered(name)) {
            return Err(missing.to_string_lossy().into_owned());
        }
        match self.create_device(physical, plan, &extensions) {
            Err(vk::Result::ERROR_FEATURE_NOT_PRESENT) => Err("an optional feature".to_owned()),
            device => Ok((physical, device.unwrap())),
        }
    }

    fn create_device(
        &self,
        physical: vk::PhysicalDevice,
        plan: &Plan,
        extensions: &[&CStr],
    ) -> ash::prelude::VkResult<ash::Device> {
        let array = plan.shaders == Shaders::PartlyBoundArray;
        let core = vk::PhysicalDeviceFeatures::default().shader_storage_buffer_array_dynamic_indexing(array);
        let mut addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default().buffer_device_address(true);
        let mut core_1_2 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .timeline_semaphore(plan.timeline != Timeline::Unused)
            .descriptor_binding_partially_bound(array)
            .descriptor_binding_uniform_buffer_update_after_bind(plan.descriptors == Descriptors::UpdatedAfterBind);
        let mut core_1_3 = vk::PhysicalDeviceVulkan13Features::default().synchronization2(true);
        let mut structures = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default().acceleration_structure(true);
        let mut pipelines = vk::PhysicalDeviceRayTracingPipelineFeaturesKHR::default()
            .ray_tracing_pipeline(true)
            .ray_tracing_pipeline_trace_rays_indirect(plan.command == Command::TraceIndirect);
        let mut queries = vk::PhysicalDeviceRayQueryFeaturesKHR::default().ray_query(true);
        let mut indirect2 = vk::PhysicalDeviceRayTracingMaintenance1FeaturesKHR::default()
            .ray_tracing_pipeline_trace_rays_indirect2(true);
        let mut inline = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
        let mut buffers = vk::PhysicalDeviceDescriptorBufferFeaturesEXT::default().descriptor_buffer(true);
        let features: [(bool, &mut dyn vk::ExtendsDeviceCreateInfo); 9] = [
            (true, &mut structures),
            (plan.version == Version::V1_1, &mut addresses),
            (plan.version != Version::V1_1, &mut core_1_2),
            (plan.submit2, &mut core_1_3),
            (extensions.contains(&khr::ray_tracing_pipeline::NAME), &mut pipelines),
            (extensions.contains(&khr::ray_query::NAME), &mut queries),
            (extensions.contains(&khr::ray_tracing_maintenance1::NAME), &mut indirect2),
            (extensions.contains(&khr::maintenance5::NAME), &mut inline),
            (extensions.contains(&ext::descriptor_buffer::NAME), &mut buffers),
        ];

        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .enabled_features(&core);
        for (_, feature) in features.into_iter().filter(|(wanted, _)| *wanted) {
            info = info.push_next(feature);
        }
        // SAFETY: `names` points at static strings, and `info` borrows the rest.
        unsafe { self.raw.create_device(physical, &info, None) }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: each `Gpu` holds the instance until its device is destroyed.
        unsafe { self.raw.destroy_instance(None) }
    }
}

fn extensions(plan: &Plan) -> Vec<&'static CStr> {
    let old = plan.version == Version::V1_1;
    let wishes = [
        (true, khr::acceleration_structure::NAME),
        (true, khr::deferred_host_operations::NAME),
        (!plan.queries(), khr::ray_tracing_pipeline::NAME),
        (plan.queries(), khr::ray_query::NAME),
        (old, khr::buffer_device_address::NAME),
        (old, khr::shader_float_controls::NAME),
        (old, khr::spirv_1_4::NAME),
        (old, ext::descriptor_indexing::NAME),
        (plan.descriptors.are_pushed(), khr::push_descriptor::NAME),
        (plan.linking == Linking::Libraries, khr::pipeline_library::NAME),
        (plan.modules == Modules::Inline, khr::maintenance5::NAME),
        (plan.command == Command::TraceIndirect2, khr::ray_tracing_maintenance1::NAME),
        (plan.launches == Launches::DescriptorBufferFirst, ext::descriptor_buffer::NAME),
    ];
    wishes.into_iter().filter_map(|(wanted, name)| wanted.then_some(name)).collect()
}
