//! The contract between the loader and a layer, by `LoaderLayerInterface.md` and `vk_layer.h` of Vulkan-Loader.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::Arc;

use ash::khr;
use ash::vk::{self, Handle, PFN_vkGetDeviceProcAddr, PFN_vkGetInstanceProcAddr, PFN_vkVoidFunction, StructureType};
use spvray_job::TableLimits;

use super::devices::{DEVICES, Device, INSTANCES, Instance};
use super::{
    binds, buffers, command_buffers, descriptors, generated, images, micromaps, names, passes, pipelines, queues,
    scopes, state, structures, work,
};
use crate::next::{Facts, Next, SetLoaderData, core_name};
use crate::process::{self, lock};
use crate::protocol::Event;
use crate::raw;
use crate::record::Recorder;

const LINK_INFO: u32 = 0;
const LOADER_DATA_CALLBACK: u32 = 1;

#[repr(C)]
struct Negotiation {
    s_type: u32,
    p_next: *mut c_void,
    version: u32,
    get_instance_proc_addr: Option<PFN_vkGetInstanceProcAddr>,
    get_device_proc_addr: Option<PFN_vkGetDeviceProcAddr>,
    get_physical_device_proc_addr: Option<PFN_vkGetInstanceProcAddr>,
}

/// `VkLayerInstanceCreateInfo` or `VkLayerDeviceCreateInfo`, as far as the first word of its union.
#[repr(C)]
struct LoaderInfo {
    s_type: StructureType,
    p_next: *const c_void,
    function: u32,
    payload: *mut c_void,
}

/// `VkLayerDeviceLink`. An instance's is the same but for its last field.
#[repr(C)]
struct Link {
    next: *mut Link,
    get_instance_proc_addr: PFN_vkGetInstanceProcAddr,
    get_device_proc_addr: Option<PFN_vkGetDeviceProcAddr>,
}

hooks! {
    vkGetInstanceProcAddr: PFN_vkGetInstanceProcAddr,
    vkCreateInstance: PFN_vkCreateInstance,
    vkDestroyInstance: PFN_vkDestroyInstance,
    vkCreateDevice: PFN_vkCreateDevice,
    vkGetDeviceProcAddr: PFN_vkGetDeviceProcAddr,
    vkDestroyDevice: PFN_vkDestroyDevice,
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(negotiation: *mut Negotiation) -> vk::Result {
    let Some(negotiation) = negotiation.as_mut().filter(|it| it.version >= 2) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    #[cfg(windows)]
    stay_loaded();
    negotiation.version = 2;
    negotiation.get_instance_proc_addr = Some(vkGetInstanceProcAddr);
    negotiation.get_device_proc_addr = Some(vkGetDeviceProcAddr);
    negotiation.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

/// The loader frees a layer with each instance, and the count of dispatches must outlive that. Elsewhere the linker sees to it.
#[cfg(windows)]
fn stay_loaded() {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const u16, module: *mut usize) -> i32;
    }
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    // SAFETY: with that flag, the second argument is any address within the library, and is not read.
    unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, stay_loaded as *const u16, &mut 0) };
}

fn device_hook(name: &str) -> PFN_vkVoidFunction {
    let all = [
        binds::find,
        buffers::find,
        command_buffers::find,
        descriptors::find,
        generated::find,
        images::find,
        micromaps::find,
        names::find,
        passes::find,
        pipelines::find,
        queues::find,
        scopes::find,
        state::find,
        structures::find,
        work::find,
    ];
    all.into_iter().find_map(|find| find(core_name(name)))
}

/// The loader asks this for the device functions of instance extensions too, such as those of debug labels.
unsafe extern "system" fn vkGetInstanceProcAddr(instance: vk::Instance, name: *const c_char) -> PFN_vkVoidFunction {
    let text = CStr::from_ptr(name).to_str().ok()?;
    find(text).or_else(|| {
        let next = (INSTANCES.get(instance)?.get_proc_addr)(instance, name)?;
        device_hook(text).or(Some(next))
    })
}

unsafe extern "system" fn vkGetDeviceProcAddr(handle: vk::Device, name: *const c_char) -> PFN_vkVoidFunction {
    let (name, device) = (CStr::from_ptr(name), DEVICES.get(handle)?);
    let (text, next) = (name.to_str().ok()?, device.next.function(name)?);
    match find(text).or_else(|| device_hook(text)) {
        None if text.starts_with("vkCmd") => device.forwarded.stand_in(text, next),
        hook => hook.or(Some(next)),
    }
}

unsafe fn loader_info(chain: *const c_void, s_type: StructureType, function: u32) -> Option<*mut LoaderInfo> {
    // The loader means these to be changed, although the chain is constant.
    let all =
        raw::chain(chain).filter(|it| it.s_type == s_type).map(|it| std::ptr::from_ref(it) as usize as *mut LoaderInfo);
    all.into_iter().find(|&it| (*it).function == function)
}

/// This layer's link, which it takes off the list for the next layer to find its own.
unsafe fn take_link<'a>(chain: *const c_void, s_type: StructureType) -> Option<&'a Link> {
    let info = loader_info(chain, s_type, LINK_INFO)?;
    let link = (*info).payload.cast::<Link>().as_ref()?;
    (*info).payload = link.next.cast();
    Some(link)
}

unsafe extern "system" fn vkCreateInstance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Instance,
) -> vk::Result {
    let get =
        take_link((*info).p_next, StructureType::LOADER_INSTANCE_CREATE_INFO).map(|link| link.get_instance_proc_addr);
    let Some((get, create)) = get.and_then(|get| Some((get, get(Handle::from_raw(0), c"vkCreateInstance".as_ptr())?)))
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let result = transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create)(info, allocator, made);
    if result == vk::Result::SUCCESS {
        let load = |name: &CStr| get(*made, name.as_ptr()).map_or(std::ptr::null(), |it| it as *const c_void);
        let instance = Instance {
            next: ash::Instance::load_with(load, *made),
            surfaces: khr::surface::InstanceFn::load(load),
            get_proc_addr: get,
            has_vulkan_1_1: (*info).p_application_info.as_ref().is_some_and(|it| it.api_version >= vk::API_VERSION_1_1),
        };
        INSTANCES.add(*made, instance);
    }
    result
}

unsafe extern "system" fn vkDestroyInstance(handle: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    if let Some(instance) = INSTANCES.remove(handle) {
        (instance.next.fp_v1_0().destroy_instance)(handle, allocator);
    }
}

unsafe extern "system" fn vkCreateDevice(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Device,
) -> vk::Result {
    let (chain, s_type) = ((*info).p_next, StructureType::LOADER_DEVICE_CREATE_INFO);
    let parts = || {
        let (instance, link) = (INSTANCES.get(physical)?, take_link(chain, s_type)?);
        let create = (link.get_instance_proc_addr)(instance.next.handle(), c"vkCreateDevice".as_ptr())?;
        let set_loader_data = transmute::<*mut c_void, Option<SetLoaderData>>(
            (*loader_info(chain, s_type, LOADER_DATA_CALLBACK)?).payload,
        );
        Some((
            instance,
            transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateDevice>(create),
            link.get_device_proc_addr?,
            set_loader_data?,
        ))
    };
    let Some((instance, create, get, set_loader_data)) = parts() else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let result = create(physical, info, allocator, made);
    if result == vk::Result::SUCCESS {
        let next = Next::load(*made, get, set_loader_data, facts(&instance, physical, &*info));
        process::if_active(|| process::report(&Event::Opened { device: next.facts.name.clone() }));
        let recorder = Arc::new(Recorder {
            setters: state::setters(&next),
            next,
            objects: Default::default(),
            forwarded: Default::default(),
        });
        DEVICES.add(
            *made,
            Device { recorder, instance, physical, timeline: Default::default(), command_pools: Default::default() },
        );
    }
    result
}

unsafe fn facts(instance: &Instance, physical: vk::PhysicalDevice, info: &vk::DeviceCreateInfo) -> Facts {
    let properties = instance.next.get_physical_device_properties(physical);
    let (mut subgroups, mut rays) =
        (vk::PhysicalDeviceSubgroupProperties::default(), vk::PhysicalDeviceRayTracingPipelinePropertiesKHR::default());
    let extensions = raw::slice(info.pp_enabled_extension_names, info.enabled_extension_count);
    let has_rays = extensions.iter().any(|&name| CStr::from_ptr(name) == khr::ray_tracing_pipeline::NAME);
    if instance.has_vulkan_1_1 && properties.api_version >= vk::API_VERSION_1_1 {
        let all = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        instance
            .next
            .get_physical_device_properties2(physical, &mut if has_rays { all.push_next(&mut rays) } else { all });
    }
    let table_limits = TableLimits {
        handle_alignment: rays.shader_group_handle_alignment,
        base_alignment: rays.shader_group_base_alignment,
        max_stride: rays.max_shader_group_stride,
    };
    let families = instance.next.get_physical_device_queue_family_properties(physical);
    let separate = raw::find::<vk::PhysicalDeviceSeparateDepthStencilLayoutsFeatures>(info.p_next);
    let separate = separate.map(|it| it.separate_depth_stencil_layouts);
    let in_core =
        raw::find::<vk::PhysicalDeviceVulkan12Features>(info.p_next).map(|it| it.separate_depth_stencil_layouts);
    Facts {
        name: raw::string(properties.device_name.as_ptr()),
        memory: instance.next.get_physical_device_memory_properties(physical),
        subgroup_size: if subgroups.subgroup_size == 0 { 32 } else { subgroups.subgroup_size },
        table_limits: if table_limits.handle_alignment == 0 { TableLimits::default() } else { table_limits },
        families: families.iter().map(|family| family.queue_flags).collect(),
        has_separate_depth: separate.or(in_core) == Some(vk::TRUE),
        is_group: raw::find::<vk::DeviceGroupDeviceCreateInfo>(info.p_next)
            .is_some_and(|it| it.physical_device_count > 1),
    }
}

unsafe extern "system" fn vkDestroyDevice(handle: vk::Device, allocator: *const vk::AllocationCallbacks) {
    if let Some(device) = DEVICES.remove(handle) {
        lock(&device.timeline).close(&device.recorder);
        process::close_device();
        (device.next.device.fp_v1_0().destroy_device)(handle, allocator);
    }
}
