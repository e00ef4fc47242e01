//! Compute and ray-tracing pipelines.

use std::ffi::CString;

use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType, ShaderGroupShaderKHR as Role, ShaderStageFlags};
use spirv::{Decoration, ExecutionMode, ExecutionModel, Op};
use spvray_job::{self as job, GroupHandle, GroupShaders, Handle, Job, Shader, Stages};
use spvray_module::Type;

use super::Gpu;
use super::descriptors::Layout;
use super::gpu::check;
use crate::vulkan::error::at_most;
use crate::vulkan::interface::Interface;
use crate::vulkan::needs::sees_subgroups;
use crate::vulkan::{Error, Result, adapt};

/// Vulkan's default stack has room for callables only two deep.
const CALLABLE_DEPTH: u64 = 32;

pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: Layout,
    pub handles: Vec<GroupHandle>,
    /// For a pipeline whose stack size is dynamic.
    pub stack_size: Option<u32>,
}

/// What a `VkPipelineShaderStageCreateInfo` points to.
struct Stage {
    stage: ShaderStageFlags,
    module: vk::ShaderModule,
    entry: CString,
    constants: Vec<vk::SpecializationMapEntry>,
    values: Vec<u8>,
}

impl Gpu {
    pub(super) fn pipeline(&self, job: &Job, pipeline: &job::Pipeline, interface: &Interface) -> Result<Pipeline> {
        let (doing, shaders) = (&format!("compiling `{}`", pipeline.name), pipeline.shaders());
        let stages = shaders.iter().map(|&shader| self.stage(&job.shaders[shader])).collect::<Result<Vec<_>>>()?;
        let specializations: Vec<_> = stages
            .iter()
            .map(|it| vk::SpecializationInfo::default().map_entries(&it.constants).data(&it.values))
            .collect();
        let infos: Vec<_> = std::iter::zip(&stages, &specializations)
            .map(|(it, specialization)| {
                let info = vk::PipelineShaderStageCreateInfo::default().stage(it.stage).module(it.module);
                info.name(&it.entry).specialization_info(specialization)
            })
            .collect();
        let layout = self.layout(interface, stages.iter().fold(ShaderStageFlags::empty(), |all, it| all | it.stage))?;
        match pipeline.stages {
            Stages::RayTracing { ref groups, max_recursion_depth: depth, flags } => {
                if !layout.stages.contains(ShaderStageFlags::RAYGEN_KHR) {
                    return Err(Error::invalid(doing, "it has no ray-generation shader"));
                }
                let most = self.physical.rays.max_ray_recursion_depth;
                at_most(
                    format_args!("the recursion depth of `{}`", pipeline.name),
                    depth.into(),
                    "maxRayRecursionDepth",
                    most,
                )?;
                let groups: Vec<_> = groups.iter().map(|group| describe(group.shaders, &shaders)).collect();
                self.ray_pipeline(doing, &infos, &groups, depth, flags, layout)
            }
            Stages::Compute(shader) | Stages::Fragment(shader) => {
                let handle = self.compute_pipeline(doing, job, &job.shaders[shader], infos[0], &layout)?;
                Ok(Pipeline { handle, layout, handles: Vec::new(), stack_size: None })
            }
        }
    }

    fn stage(&self, shader: &Shader) -> Result<Stage> {
        let module = &shader.module;
        if module.version() > (1, 5) && !self.physical.has_v13() {
            return Err(self.physical.lacks(format!("Vulkan 1.3 (for the SPIR-V version of {})", module.name())));
        }
        let stage = match shader.entry.model {
            ExecutionModel::GLCompute => ShaderStageFlags::COMPUTE,
            ExecutionModel::RayGenerationKHR => ShaderStageFlags::RAYGEN_KHR,
            ExecutionModel::IntersectionKHR => ShaderStageFlags::INTERSECTION_KHR,
            ExecutionModel::AnyHitKHR => ShaderStageFlags::ANY_HIT_KHR,
            ExecutionModel::ClosestHitKHR => ShaderStageFlags::CLOSEST_HIT_KHR,
            ExecutionModel::MissKHR => ShaderStageFlags::MISS_KHR,
            ExecutionModel::CallableKHR => ShaderStageFlags::CALLABLE_KHR,
            other => return Err(Error::Unsupported(format!("the {other:?} stage"))),
        };
        let (mut constants, mut values) = (Vec::<vk::SpecializationMapEntry>::new(), Vec::new());
        for it in module
            .globals()
            .filter(|it| matches!(it.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse))
        {
            if let Some(constant_id) = module.decoration(it.result, Decoration::SpecId)
                && let (Some(bits), Some(Type::Scalar(scalar))) =
                    (shader.specialization.get(&constant_id), module.ty(it.result_type))
                && constants.iter().all(|known| known.constant_id != constant_id)
            {
                constants.push(vk::SpecializationMapEntry {
                    constant_id,
                    offset: values.len() as u32,
                    size: scalar.size(),
                });
                values.extend(bits.to_le_bytes());
            }
        }
        let (doing, words) = (format!("loading {}", module.name()), adapt::words(module, self.needs.reconverge));
        let entry = CString::new(&*shader.entry.name).map_err(|cause| Error::invalid(&doing, cause))?;
        // SAFETY: the words are a well-formed module, whose capabilities are enabled.
        let module = unsafe {
            let made = self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None);
            self.own(&doing, made, |gpu, it| gpu.device.destroy_shader_module(it, None))?
        };
        Ok(Stage { stage, module, entry, constants, values })
    }

    fn compute_pipeline(
        &self,
        doing: &str,
        job: &Job,
        shader: &Shader,
        stage: vk::PipelineShaderStageCreateInfo,
        layout: &Layout,
    ) -> Result<vk::Pipeline> {
        let local_size = local_size(shader);
        let invocations = local_size.map_or(1, |sides| sides.into_iter().fold(1, u64::saturating_mul));
        let most = self.limits().max_compute_work_group_invocations;
        at_most(
            format_args!("the workgroup size of `{}`", shader.name),
            invocations,
            "maxComputeWorkGroupInvocations",
            most,
        )?;
        for (side, most) in local_size.into_iter().flatten().zip(self.limits().max_compute_work_group_size) {
            at_most(
                format_args!("a side of the workgroups of `{}`", shader.name),
                side,
                "maxComputeWorkGroupSize",
                most,
            )?;
        }
        let mut size =
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(job.subgroup_size);
        let mut stage = stage;
        if self.physical.can_set_subgroup_size()
            && self.physical.subgroup_sizes().contains(&job.subgroup_size)
            && invocations
                <= u64::from(self.physical.v13.max_compute_workgroup_subgroups) * u64::from(job.subgroup_size)
            && sees_subgroups(&shader.module)
        {
            stage = stage.push_next(&mut size);
            if local_size.is_some_and(|[width, ..]| width.is_multiple_of(job.subgroup_size.into())) {
                stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            }
        }
        let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle)];
        // SAFETY: the layout has every descriptor that the shader uses.
        let made = unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &info, None) };
        self.own_pipeline(doing, made)
    }

    fn ray_pipeline(
        &self,
        doing: &str,
        stages: &[vk::PipelineShaderStageCreateInfo],
        groups: &[vk::RayTracingShaderGroupCreateInfoKHR],
        depth: u32,
        flags: u32,
        layout: Layout,
    ) -> Result<Pipeline> {
        use job::pipeline_flags::*;
        // Other bits, such as a capture's, say how an application made its pipeline and not how it behaves.
        let null_shaders =
            NO_NULL_ANY_HIT_SHADERS | NO_NULL_CLOSEST_HIT_SHADERS | NO_NULL_MISS_SHADERS | NO_NULL_INTERSECTION_SHADERS;
        let motion = if self.needs.has_motion() { ALLOW_MOTION } else { 0 };
        let micromaps = if self.needs.has_micromaps() { OPACITY_MICROMAP } else { 0 };
        let flags = flags & (SKIP_TRIANGLES | SKIP_AABBS | null_shaders) | motion | micromaps;
        let has_callables = layout.stages.contains(ShaderStageFlags::CALLABLE_KHR);
        let states = [vk::DynamicState::RAY_TRACING_PIPELINE_STACK_SIZE_KHR];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states[..has_callables.into()]);
        let info = [vk::RayTracingPipelineCreateInfoKHR::default()
            .flags(vk::PipelineCreateFlags::from_raw(flags))
            .stages(stages)
            .groups(groups)
            .max_pipeline_ray_recursion_depth(depth)
            .dynamic_state(&dynamic)
            .layout(layout.handle)];
        // SAFETY: the groups index the stages, and the layout has every descriptor that those use. The specification
        // fixes the size of a handle.
        let (handle, handles) = unsafe {
            let made = self.rays.create_ray_tracing_pipelines(Default::default(), Default::default(), &info, None);
            let handle = self.own_pipeline(doing, made)?;
            let size = groups.len() * GroupHandle::SIZE;
            (
                handle,
                check(doing, self.rays.get_ray_tracing_shader_group_handles(handle, 0, groups.len() as u32, size))?,
            )
        };
        let stack_size = has_callables.then(|| self.stack_size(handle, stages, groups, depth));
        Ok(Pipeline {
            handle,
            layout,
            handles: handles.as_chunks().0.iter().copied().map(GroupHandle).collect(),
            stack_size,
        })
    }

    /// The formula of "Ray Tracing Pipeline Stack", with deeper callables.
    fn stack_size(
        &self,
        pipeline: vk::Pipeline,
        stages: &[vk::PipelineShaderStageCreateInfo],
        groups: &[vk::RayTracingShaderGroupCreateInfoKHR],
        depth: u32,
    ) -> u32 {
        let largest = |wanted: ShaderStageFlags| {
            let members = (0..).zip(groups).flat_map(|(index, it)| {
                let roles = [Role::GENERAL, Role::CLOSEST_HIT, Role::ANY_HIT, Role::INTERSECTION];
                let shaders = [it.general_shader, it.closest_hit_shader, it.any_hit_shader, it.intersection_shader];
                roles.into_iter().zip(shaders).map(move |(role, shader)| (index, role, shader))
            });
            members
                .filter(|&(.., shader)| stages.get(shader as usize).is_some_and(|it| wanted.contains(it.stage)))
                // SAFETY: the group has a shader in this role.
                .map(|(group, role, _)| unsafe {
                    self.rays.get_ray_tracing_shader_group_stack_size(pipeline, group, role)
                })
                .fold(0, u64::max)
        };
        let size = largest(ShaderStageFlags::RAYGEN_KHR)
            + u64::from(depth) * largest(ShaderStageFlags::CLOSEST_HIT_KHR | ShaderStageFlags::MISS_KHR)
            + largest(ShaderStageFlags::INTERSECTION_KHR)
            + largest(ShaderStageFlags::ANY_HIT_KHR)
            + CALLABLE_DEPTH * largest(ShaderStageFlags::CALLABLE_KHR);
        size.try_into().unwrap_or(u32::MAX)
    }

    fn own_pipeline(
        &self,
        doing: &str,
        made: std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<vk::Pipeline> {
        let made = made.map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
        // SAFETY: `own` calls this once, when the device is idle.
        self.own(doing, made, |gpu, it| unsafe { gpu.device.destroy_pipeline(it, None) })
    }
}

fn describe(group: GroupShaders, stages: &[Handle<Shader>]) -> vk::RayTracingShaderGroupCreateInfoKHR<'static> {
    let (ty, shaders) = match group {
        GroupShaders::General(shader) => (GroupType::GENERAL, [Some(shader), None, None, None]),
        GroupShaders::Hit { closest_hit, any_hit, intersection } => {
            let ty = intersection.map_or(GroupType::TRIANGLES_HIT_GROUP, |_| GroupType::PROCEDURAL_HIT_GROUP);
            (ty, [None, closest_hit, any_hit, intersection])
        }
    };
    let index = |shader| stages.iter().position(|&it| Some(it) == shader).map_or(vk::SHADER_UNUSED_KHR, |it| it as u32);
    let [general_shader, closest_hit_shader, any_hit_shader, intersection_shader] = shaders.map(index);
    vk::RayTracingShaderGroupCreateInfoKHR {
        ty,
        general_shader,
        closest_hit_shader,
        any_hit_shader,
        intersection_shader,
        ..Default::default()
    }
}

/// The workgroup's size, unless it takes arithmetic on specialization constants.
fn local_size(Shader { module, entry, specialization, .. }: &Shader) -> Option<[u64; 3]> {
    let value = |&id: &u32| {
        let id = spvray_module::Id(id);
        let specialized = module.decoration(id, Decoration::SpecId).and_then(|id| specialization.get(&id).copied());
        specialized.or(module.constant(id))
    };
    let workgroup_size = Some(spirv::BuiltIn::WorkgroupSize as u32);
    let built_in = module.globals().find(|it| module.decoration(it.result, Decoration::BuiltIn) == workgroup_size);
    let ids = built_in.map(|it| it.operands);
    let sides = match ids.or_else(|| Some(module.execution_modes(entry, ExecutionMode::LocalSizeId).next()?.rest(2))) {
        Some(ids) => ids.iter().map(value).collect::<Option<Vec<_>>>()?,
        None => module
            .execution_modes(entry, ExecutionMode::LocalSize)
            .next()?
            .rest(2)
            .iter()
            .map(|&it| it.into())
            .collect(),
    };
    sides.try_into().ok()
}
