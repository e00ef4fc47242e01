//! Shader modules, pipeline layouts and pipelines.

use std::fs::File;
use std::{ptr, thread};

use ash::{khr, vk};
use vk::{PipelineCreateFlags as Flags, ShaderStageFlags as Stage};

use super::gpu::Gpu;
use super::plan::{Linking, Modules, Shaders, Version};

/// What a specializing plan gives the shaders' constant `SPECIALIZED`, which is otherwise zero.
pub const SPECIALIZED: u32 = 5_000_000;

#[derive(Clone, Copy)]
pub struct Layout {
    pub handle: vk::PipelineLayout,
    pub bind_point: vk::PipelineBindPoint,
    /// The stage that reads the push constants.
    stage: Stage,
}

pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: Layout,
}

impl Layout {
    pub fn new(gpu: &Gpu, stage: Stage, sets: &[vk::DescriptorSetLayout], push_size: usize) -> Self {
        let ranges = [vk::PushConstantRange::default().stage_flags(stage).size(push_size as u32)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&ranges);
        // SAFETY: the range is within the 128 bytes that every device has.
        let handle = gpu.own("pipeline-layout", unsafe { gpu.device.create_pipeline_layout(&info, None) });
        let bind_point = match stage {
            Stage::COMPUTE => vk::PipelineBindPoint::COMPUTE,
            _ => vk::PipelineBindPoint::RAY_TRACING_KHR,
        };
        Self { handle, bind_point, stage }
    }

    pub fn push(&self, gpu: &Gpu, commands: vk::CommandBuffer, bytes: &[u8]) {
        // SAFETY: `commands` is recording, and callers push the size that they made the layout with.
        unsafe { gpu.device.cmd_push_constants(commands, self.handle, self.stage, 0, bytes) }
    }
}

impl Pipeline {
    /// The pipeline that casts the rays. If it has groups, they are raygen, miss and hit, however it is linked.
    pub fn casting(gpu: &Gpu, layout: Layout, flags: Flags) -> Self {
        if gpu.plan.queries() {
            return Self::compute(gpu, "query-pipeline", "query.comp", layout, flags);
        }
        let raygen = if gpu.plan.shaders == Shaders::Images { "images.rgen" } else { "grid.rgen" };
        let miss = if gpu.plan.shaders == Shaders::PartlyBoundArray { "array.rmiss" } else { "plain.rmiss" };
        let all @ [raygen, miss, hit] =
            [(Stage::RAYGEN_KHR, raygen), (Stage::MISS_KHR, miss), (Stage::CLOSEST_HIT_KHR, "surface.rchit")];
        let handle = if gpu.plan.linking == Linking::Libraries {
            let library = |name, shader| ray_pipeline(gpu, name, &[shader], &[], layout, flags | Flags::LIBRARY_KHR);
            let libraries = [library("miss-library", miss), library("hit-library", hit)];
            ray_pipeline(gpu, "grid-pipeline", &[raygen], &libraries, layout, flags)
        } else {
            ray_pipeline(gpu, "grid-pipeline", &all, &[], layout, flags)
        };
        Self { handle, layout }
    }

    /// The pipeline that moves vertices. Its push constant is their address.
    pub fn deepening(gpu: &Gpu) -> Self {
        let layout = Layout::new(gpu, Stage::COMPUTE, &[], size_of::<vk::DeviceAddress>());
        Self::compute(gpu, "deepen-pipeline", "deepen.spvasm", layout, Flags::empty())
    }

    fn compute(gpu: &Gpu, name: &str, shader: &str, layout: Layout, flags: Flags) -> Self {
        let handle = with_stages(gpu, &[(Stage::COMPUTE, shader)], |stages| {
            let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(layout.handle);
            // SAFETY: the layout covers all that the shader uses.
            let created = unsafe { gpu.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
            gpu.own(name, created.map(|pipelines| pipelines[0]).map_err(|(_, error)| error))
        });
        Self { handle, layout }
    }

    pub fn bind(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        // SAFETY: `commands` is recording.
        unsafe { gpu.device.cmd_bind_pipeline(commands, self.layout.bind_point, self.handle) }
    }
}

/// A pipeline with one group for each shader.
fn ray_pipeline(
    gpu: &Gpu,
    name: &str,
    shaders: &[(Stage, &str)],
    libraries: &[vk::Pipeline],
    layout: Layout,
    flags: Flags,
) -> vk::Pipeline {
    let groups: Vec<_> = (0..).zip(shaders).map(|(index, &(stage, _))| group(stage, index)).collect();
    let libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
    let interface = vk::RayTracingPipelineInterfaceCreateInfoKHR::default()
        .max_pipeline_ray_payload_size(size_of::<u32>() as u32)
        .max_pipeline_ray_hit_attribute_size(size_of::<[f32; 2]>() as u32);
    with_stages(gpu, shaders, |stages| {
        let mut info = vk::RayTracingPipelineCreateInfoKHR::default()
            .flags(flags)
            .stages(stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(1)
            .layout(layout.handle);
        if gpu.plan.linking == Linking::Libraries {
            info = info.library_info(&libraries).library_interface(&interface);
        }
        gpu.own(name, create_ray_pipeline(gpu, &info))
    })
}

fn group(stage: Stage, shader: u32) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let empty = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    match stage {
        Stage::CLOSEST_HIT_KHR => {
            empty.ty(vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP).closest_hit_shader(shader)
        }
        _ => empty.ty(vk::RayTracingShaderGroupTypeKHR::GENERAL).general_shader(shader),
    }
}

fn create_ray_pipeline(gpu: &Gpu, info: &vk::RayTracingPipelineCreateInfoKHR) -> ash::prelude::VkResult<vk::Pipeline> {
    // ash's wrapper would move the handle's home while a deferred operation may still write to it.
    let create = gpu.load(khr::ray_tracing_pipeline::Device::new).fp().create_ray_tracing_pipelines_khr;
    let deferring = gpu.load(khr::deferred_host_operations::Device::new);
    let (device, cache) = (gpu.device.handle(), vk::PipelineCache::null());
    let mut pipeline = vk::Pipeline::null();
    // SAFETY: `info` and `pipeline` stay where they are until the operation is complete.
    unsafe {
        let operation = match gpu.plan.linking {
            Linking::Deferred => gpu.own("deferred-creation", deferring.create_deferred_operation(None)),
            _ => vk::DeferredOperationKHR::null(),
        };
        match create(device, operation, cache, 1, info, ptr::null(), &raw mut pipeline) {
            vk::Result::OPERATION_DEFERRED_KHR => {
                while deferring.deferred_operation_join(operation) == Err(vk::Result::THREAD_IDLE_KHR) {
                    thread::yield_now();
                }
                deferring.get_deferred_operation_result(operation)?;
            }
            vk::Result::OPERATION_NOT_DEFERRED_KHR => {}
            other => other.result()?,
        }
    }
    Ok(pipeline)
}

/// Lends `create` the stages of some shaders, with their modules given as the plan says.
fn with_stages(
    gpu: &Gpu,
    shaders: &[(Stage, &str)],
    create: impl FnOnce(&[vk::PipelineShaderStageCreateInfo]) -> vk::Pipeline,
) -> vk::Pipeline {
    let entries = [vk::SpecializationMapEntry { constant_id: 3, offset: 4, size: 4 }];
    let constants = vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::bytes_of(&[0, SPECIALIZED]));
    let code: Vec<_> = shaders.iter().map(|(_, name)| spirv(gpu, name)).collect();
    let mut modules: Vec<_> = code.iter().map(|words| vk::ShaderModuleCreateInfo::default().code(words)).collect();
    let mut stages = Vec::new();
    for (&(stage, name), module) in shaders.iter().zip(&mut modules) {
        let info = vk::PipelineShaderStageCreateInfo::default().stage(stage).name(c"main");
        let info = if gpu.plan.specialize { info.specialization_info(&constants) } else { info };
        stages.push(match gpu.plan.modules {
            Modules::Inline => info.push_next(module),
            // SAFETY: the code is what the compiler made of one of our shaders.
            _ => info.module(gpu.own(name, unsafe { gpu.device.create_shader_module(module, None) })),
        });
    }
    let pipeline = create(&stages);
    if gpu.plan.modules == Modules::DestroyedEarly {
        stages.iter().for_each(|stage| gpu.free(stage.module));
    }
    pipeline
}

fn spirv(gpu: &Gpu, name: &str) -> Vec<u32> {
    let path = gpu.shader_folder.join(format!("{name}.spv"));
    let read = File::open(&path).and_then(|mut file| ash::util::read_spv(&mut file));
    let mut words = read.unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    if gpu.plan.version == Version::V1_1 {
        // Vulkan 1.1 stops at SPIR-V 1.4. The plain shaders use nothing newer, so only the header has to change.
        words[1] = 0x0001_0400;
    }
    words
}
