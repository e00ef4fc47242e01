//! Shader modules and pipelines. A pipeline keeps its code, since programs destroy modules as soon as they can.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use ash::vk::{self, RayTracingShaderGroupTypeKHR as GroupType, ShaderStageFlags as StageFlags};
use spvray_module::spirv::{Capability, ExecutionModel, Op};
use spvray_module::{DescriptorKind, EntryPoint, Module};

use super::Supported;
use super::registry::{Ref, Registry, Tracked};
use crate::raw;

pub struct Code {
    words: Vec<u32>,
    /// Few modules are ever read.
    module: OnceLock<Supported<Arc<Module>>>,
}

pub struct Pipeline {
    /// Its own, and then those of its libraries.
    pub stages: Supported<Vec<Stage>>,
    /// `None` for a compute pipeline.
    pub rays: Option<Rays>,
    /// Whether it is a ray pipeline, or has ray queries.
    pub traces_rays: bool,
    pub subgroup_size: Option<u32>,
}

#[derive(Clone)]
pub struct Stage {
    pub code: Ref<Code>,
    pub entry: String,
    pub model: ExecutionModel,
    pub specialization: BTreeMap<u32, u64>,
    /// That of a module that was given inline.
    pub name: Option<String>,
}

pub struct Rays {
    pub groups: Vec<Group>,
    pub max_recursion_depth: u32,
    pub flags: u32,
}

/// Shaders, by their places among the stages.
#[derive(Clone, Copy)]
pub enum Group {
    General(usize),
    /// Closest hit, any hit and intersection.
    Hit([Option<usize>; 3]),
}

impl Code {
    /// # Safety
    /// `info` is as the program gave it.
    pub unsafe fn new(info: &vk::ShaderModuleCreateInfo) -> Self {
        Self {
            // SAFETY: as the caller promises.
            words: unsafe { raw::slice(info.p_code, (info.code_size / 4) as u32) }.to_vec(),
            module: OnceLock::new(),
        }
    }

    /// Whether it declares the capability, which is told without reading the rest.
    fn has_ray_queries(&self) -> bool {
        let (instructions, _) = self.words.get(5..).unwrap_or_default().as_chunks();
        let mut capabilities = instructions.iter().take_while(|[head, _]| *head == 2 << 16 | Op::Capability as u32);
        capabilities.any(|&[_, capability]| capability == Capability::RayQueryKHR as u32)
    }
}

impl Stage {
    /// # Safety
    /// `info` is as the program gave it.
    unsafe fn new(info: &vk::PipelineShaderStageCreateInfo, modules: &Registry<Code>) -> Supported<Self> {
        let model = match info.stage {
            StageFlags::COMPUTE => ExecutionModel::GLCompute,
            StageFlags::RAYGEN_KHR => ExecutionModel::RayGenerationKHR,
            StageFlags::ANY_HIT_KHR => ExecutionModel::AnyHitKHR,
            StageFlags::CLOSEST_HIT_KHR => ExecutionModel::ClosestHitKHR,
            StageFlags::MISS_KHR => ExecutionModel::MissKHR,
            StageFlags::INTERSECTION_KHR => ExecutionModel::IntersectionKHR,
            StageFlags::CALLABLE_KHR => ExecutionModel::CallableKHR,
            other => return Err(format!("the stage {other:?} is not supported")),
        };
        // SAFETY: as the caller promises.
        unsafe {
            let inline = || raw::find(info.p_next).map(|inline| Tracked::anonymous(Code::new(inline)));
            let code =
                modules.get(info.module).or_else(inline).ok_or("a shader given by its identifier is not supported")?;
            let name =
                raw::find::<vk::DebugUtilsObjectNameInfoEXT>(info.p_next).map(|it| raw::string(it.p_object_name));
            let specialization = info.p_specialization_info.as_ref().map(|it| constants(it)).unwrap_or_default();
            Ok(Self { code, entry: raw::string(info.p_name), model, specialization, name })
        }
    }

    pub fn read(&self) -> Supported<(Arc<Module>, EntryPoint)> {
        let read =
            || Module::from_words("a shader", self.code.words.clone()).map(Arc::new).map_err(|it| it.to_string());
        let module = self.code.module.get_or_init(read).clone()?;
        let entry = module.entry_points().iter().find(|it| it.name == self.entry && it.model == self.model).cloned();
        Ok((module, entry.ok_or_else(|| format!("a module has no {:?} entry point `{}`", self.model, self.entry))?))
    }

    /// A module may have many entry points, of which few trace. One that cannot be read is taken to.
    fn has_ray_queries(&self) -> bool {
        let reaches_a_scene = |(module, entry): (Arc<Module>, EntryPoint)| {
            let is_scene = |it: &spvray_module::Variable| {
                it.slot.is_some_and(|it| it.kind == DescriptorKind::AccelerationStructure)
            };
            module.finds_structures_by_address()
                || module.interface(&entry).map_or(true, |all| all.iter().any(|it| it.used && is_scene(it)))
        };
        self.code.has_ray_queries() && self.read().map_or(true, reaches_a_scene)
    }
}

impl Pipeline {
    /// # Safety
    /// `info` is as the program gave it.
    pub unsafe fn of_compute(info: &vk::ComputePipelineCreateInfo, modules: &Registry<Code>) -> Self {
        // SAFETY: as the caller promises.
        let (stage, size) = unsafe {
            (
                Stage::new(&info.stage, modules),
                raw::find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(info.stage.p_next),
            )
        };
        // SAFETY: likewise.
        let wide_flags = unsafe { raw::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next) };
        let flags = wide_flags.map_or(info.flags.as_raw().into(), |it| it.flags.as_raw());
        Self {
            traces_rays: stage.as_ref().is_ok_and(Stage::has_ray_queries),
            stages: check_flags(flags).and(stage).map(|stage| vec![stage]),
            rays: None,
            subgroup_size: size.map(|it| it.required_subgroup_size),
        }
    }

    /// # Safety
    /// `info` is as the program gave it.
    pub unsafe fn of_rays(
        info: &vk::RayTracingPipelineCreateInfoKHR,
        modules: &Registry<Code>,
        pipelines: &Registry<Self>,
    ) -> Self {
        // SAFETY: as the caller promises.
        let (mut stages, own_groups, libraries, wide_flags) = unsafe {
            (
                raw::slice(info.p_stages, info.stage_count)
                    .iter()
                    .map(|it| Stage::new(it, modules))
                    .collect::<Supported<Vec<_>>>(),
                raw::slice(info.p_groups, info.group_count),
                info.p_library_info.as_ref().map_or(&[][..], |it| raw::slice(it.p_libraries, it.library_count)),
                raw::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next),
            )
        };
        let mut groups: Vec<_> = own_groups.iter().map(Group::new).collect();
        for library in libraries.iter().filter_map(|&library| pipelines.get(library)) {
            let first = stages.as_ref().map_or(0, Vec::len);
            groups.extend(library.rays.iter().flat_map(|rays| &rays.groups).map(|group| group.moved(first)));
            stages = stages.and_then(|own| Ok([own, library.stages.clone()?].concat()));
        }
        let flags = wide_flags.map_or(info.flags.as_raw().into(), |it| it.flags.as_raw());
        let stages = check_flags(flags).and(stages);
        let flags = flags as u32 & spvray_job::pipeline_flags::ALL;
        let rays = Rays { groups, max_recursion_depth: info.max_pipeline_ray_recursion_depth, flags };
        Self { stages, rays: Some(rays), traces_rays: true, subgroup_size: None }
    }
}

/// `flags` are a `VkPipelineCreateFlags2`.
fn check_flags(flags: u64) -> Supported<()> {
    const DESCRIPTOR_HEAP: u64 = 1 << 36;
    let unsupported = [
        (vk::PipelineCreateFlags2KHR::DESCRIPTOR_BUFFER_EXT.as_raw(), "VK_EXT_descriptor_buffer"),
        (DESCRIPTOR_HEAP, "VK_EXT_descriptor_heap"),
    ];
    match unsupported.into_iter().find(|(flag, _)| flags & flag != 0) {
        Some((_, extension)) => Err(format!("{extension} is not supported")),
        None => Ok(()),
    }
}

impl Group {
    fn new(info: &vk::RayTracingShaderGroupCreateInfoKHR) -> Self {
        let used = |index| (index != vk::SHADER_UNUSED_KHR).then_some(index as usize);
        match info.ty {
            GroupType::GENERAL => Self::General(info.general_shader as usize),
            _ => Self::Hit([info.closest_hit_shader, info.any_hit_shader, info.intersection_shader].map(used)),
        }
    }

    fn moved(self, by: usize) -> Self {
        match self {
            Self::General(stage) => Self::General(stage + by),
            Self::Hit(stages) => Self::Hit(stages.map(|stage| Some(stage? + by))),
        }
    }
}

unsafe fn constants(info: &vk::SpecializationInfo) -> BTreeMap<u32, u64> {
    // SAFETY: `info` is as the program gave it.
    let (entries, data) = unsafe {
        (
            raw::slice(info.p_map_entries, info.map_entry_count),
            raw::slice(info.p_data.cast::<u8>(), info.data_size as u32),
        )
    };
    let constant = |entry: &vk::SpecializationMapEntry| {
        let bytes = data.get(entry.offset as usize..)?.get(..entry.size)?;
        Some((entry.constant_id, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    };
    entries.iter().filter_map(constant).collect()
}
