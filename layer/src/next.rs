//! A device as the next layer down has it: its functions, and the facts about it that a capture needs.

use std::ffi::{CStr, CString, c_void};

use ash::{ext, khr, vk};
use spvray_job::TableLimits;

/// `vkSetDeviceLoaderData`, which makes a dispatchable object of the layer's own fit for those below.
pub type SetLoaderData = unsafe extern "system" fn(vk::Device, *mut c_void) -> vk::Result;

/// A function that the device lacks panics. None is called unless the program has called it, or one that implies it.
pub struct Next {
    pub device: ash::Device,
    pub swapchains: khr::swapchain::DeviceFn,
    pub structures: khr::acceleration_structure::DeviceFn,
    pub micromaps: ext::opacity_micromap::DeviceFn,
    pub rays: khr::ray_tracing_pipeline::DeviceFn,
    pub ray_maintenance: khr::ray_tracing_maintenance1::DeviceFn,
    pub nv_rays: ash::nv::ray_tracing::DeviceFn,
    pub push_descriptors: khr::push_descriptor::DeviceFn,
    pub maintenance6: khr::maintenance6::DeviceFn,
    pub host_images: ext::host_image_copy::DeviceFn,
    pub feedback: ext::transform_feedback::DeviceFn,
    pub conditions: ext::conditional_rendering::DeviceFn,
    pub descriptor_buffers: ext::descriptor_buffer::DeviceFn,
    pub debug_utils: ext::debug_utils::DeviceFn,
    pub debug_marker: ext::debug_marker::DeviceFn,
    pub facts: Facts,
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    set_loader_data: SetLoaderData,
}

pub struct Facts {
    pub name: String,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub subgroup_size: u32,
    pub table_limits: TableLimits,
    pub families: Vec<vk::QueueFlags>,
    /// Whether an image's depth has a layout of its own, apart from its stencil's.
    pub has_separate_depth: bool,
    /// Whether it is made of several physical devices.
    pub is_group: bool,
}

impl Next {
    /// # Safety
    /// The functions are the next layer's, for this device.
    pub unsafe fn load(
        device: vk::Device,
        get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
        set_loader_data: SetLoaderData,
        facts: Facts,
    ) -> Self {
        let load = |name: &CStr| {
            // SAFETY: as the caller promises.
            unsafe { any_alias(get_proc_addr, device, name) }.map_or(std::ptr::null(), |it| it as *const c_void)
        };
        Self {
            // SAFETY: as the caller promises.
            device: unsafe { ash::Device::load_with(load, device) },
            swapchains: khr::swapchain::DeviceFn::load(load),
            structures: khr::acceleration_structure::DeviceFn::load(load),
            micromaps: ext::opacity_micromap::DeviceFn::load(load),
            rays: khr::ray_tracing_pipeline::DeviceFn::load(load),
            ray_maintenance: khr::ray_tracing_maintenance1::DeviceFn::load(load),
            nv_rays: ash::nv::ray_tracing::DeviceFn::load(load),
            push_descriptors: khr::push_descriptor::DeviceFn::load(load),
            maintenance6: khr::maintenance6::DeviceFn::load(load),
            host_images: ext::host_image_copy::DeviceFn::load(load),
            feedback: ext::transform_feedback::DeviceFn::load(load),
            conditions: ext::conditional_rendering::DeviceFn::load(load),
            descriptor_buffers: ext::descriptor_buffer::DeviceFn::load(load),
            debug_utils: ext::debug_utils::DeviceFn::load(load),
            debug_marker: ext::debug_marker::DeviceFn::load(load),
            facts,
            get_proc_addr,
            set_loader_data,
        }
    }

    pub fn handle(&self) -> vk::Device {
        self.device.handle()
    }

    /// The function of exactly this name.
    pub fn function(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: the device is live.
        unsafe { (self.get_proc_addr)(self.handle(), name.as_ptr()) }
    }

    /// The function of this name in the core, or in the extension that it came from.
    pub fn alias(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: the device is live.
        unsafe { any_alias(self.get_proc_addr, self.handle(), name) }
    }

    /// # Safety
    /// No other thread is using the pool.
    pub unsafe fn command_buffer(
        &self,
        pool: vk::CommandPool,
        level: vk::CommandBufferLevel,
    ) -> ash::prelude::VkResult<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: as the caller promises.
        unsafe { self.device.allocate_command_buffers(&info).map(|all| all[0]).inspect(|&it| self.adopt(it)) }
    }

    /// Does for a command buffer what the loader does for those that it sees.
    ///
    /// # Safety
    /// The next layer has just made it.
    pub unsafe fn adopt(&self, commands: vk::CommandBuffer) {
        // SAFETY: as the caller promises. It cannot fail for a live device.
        _ = unsafe { (self.set_loader_data)(self.handle(), vk::Handle::as_raw(commands) as *mut c_void) };
    }
}

/// A function's name without the suffix that it loses when it joins the core.
pub fn core_name(name: &str) -> &str {
    name.strip_suffix("KHR").or(name.strip_suffix("EXT")).unwrap_or(name)
}

unsafe fn any_alias(get: vk::PFN_vkGetDeviceProcAddr, device: vk::Device, name: &CStr) -> vk::PFN_vkVoidFunction {
    let name = name.to_str().ok()?;
    let mut aliases =
        ["", "KHR", "EXT"].into_iter().filter_map(|suffix| CString::new([core_name(name), suffix].concat()).ok());
    // SAFETY: the device is live.
    aliases.find_map(|alias| unsafe { get(device, alias.as_ptr()) })
}
