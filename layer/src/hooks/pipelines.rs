//! Shader modules and pipelines.

use ash::vk::{self, AllocationCallbacks as Allocator, Device as Handle, Handle as _};

use super::devices::device;
use crate::process;
use crate::raw;
use crate::track::pipelines::{Code, Pipeline};

hooks! {
    vkCreateShaderModule: PFN_vkCreateShaderModule,
    vkDestroyShaderModule: PFN_vkDestroyShaderModule,
    vkCreateComputePipelines: PFN_vkCreateComputePipelines,
    vkCreateRayTracingPipelines: PFN_vkCreateRayTracingPipelinesKHR,
    vkDestroyPipeline: PFN_vkDestroyPipeline,
}

unsafe extern "system" fn vkCreateShaderModule(
    handle: Handle,
    info: *const vk::ShaderModuleCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::ShaderModule,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().create_shader_module)(handle, info, allocator, made);
    process::if_made(result, || device.objects.modules.add(*made, Code::new(&*info)))
}

unsafe extern "system" fn vkDestroyShaderModule(handle: Handle, module: vk::ShaderModule, allocator: *const Allocator) {
    let device = device(handle);
    device.objects.modules.remove(module);
    (device.next.device.fp_v1_0().destroy_shader_module)(handle, module, allocator);
}

/// Some of several pipelines may be made, whatever the result.
unsafe fn each_made<'a, T: 'a>(
    infos: *const T,
    made: *const vk::Pipeline,
    count: u32,
) -> impl Iterator<Item = (&'a T, vk::Pipeline)> {
    raw::slice(infos, count).iter().zip(raw::slice(made, count).iter().copied()).filter(|(_, made)| !made.is_null())
}

unsafe extern "system" fn vkCreateComputePipelines(
    handle: Handle,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo,
    allocator: *const Allocator,
    made: *mut vk::Pipeline,
) -> vk::Result {
    let device = device(handle);
    let (result, objects) = (
        (device.next.device.fp_v1_0().create_compute_pipelines)(handle, cache, count, infos, allocator, made),
        &device.objects,
    );
    process::if_active(|| {
        each_made(infos, made, count)
            .for_each(|(info, made)| objects.pipelines.add(made, Pipeline::of_compute(info, &objects.modules)))
    });
    result
}

/// Any driver may decline to defer. So does the layer, and then it knows the pipelines when the call returns.
unsafe extern "system" fn vkCreateRayTracingPipelines(
    handle: Handle,
    deferred: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR,
    allocator: *const Allocator,
    made: *mut vk::Pipeline,
) -> vk::Result {
    let device = device(handle);
    let (create, objects) = (device.next.rays.create_ray_tracing_pipelines_khr, &device.objects);
    let result = create(handle, vk::DeferredOperationKHR::null(), cache, count, infos, allocator, made);
    process::if_active(|| {
        for (info, made) in each_made(infos, made, count) {
            objects.pipelines.add(made, Pipeline::of_rays(info, &objects.modules, &objects.pipelines));
        }
    });
    if result == vk::Result::SUCCESS && !deferred.is_null() { vk::Result::OPERATION_NOT_DEFERRED_KHR } else { result }
}

unsafe extern "system" fn vkDestroyPipeline(handle: Handle, pipeline: vk::Pipeline, allocator: *const Allocator) {
    let device = device(handle);
    device.objects.pipelines.remove(pipeline);
    (device.next.device.fp_v1_0().destroy_pipeline)(handle, pipeline, allocator);
}
