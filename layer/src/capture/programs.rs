//! A pipeline, as a job has it.

use std::collections::HashSet;
use std::path::Path;

use ash::vk;
use spvray_format::words::{STAGES, word_for};
use spvray_job::{self as job, GroupHandle, GroupShaders, Handle, Shader, Stages};
use spvray_module::Module;

use super::draft::Draft;
use crate::next::Next;
use crate::track::pipelines::{Group, Pipeline, Stage};
use crate::track::{Ref, Supported};

pub fn name(pipeline: &Ref<Pipeline>) -> String {
    pipeline.name().unwrap_or_else(|| format!("pipeline{}", pipeline.number))
}

impl Draft {
    pub fn pipeline(&mut self, next: &Next, pipeline: &Ref<Pipeline>) -> Supported<Handle<job::Pipeline>> {
        let mut names = HashSet::new();
        let stages = pipeline.stages.as_ref().map_err(String::clone)?;
        let shaders = stages.iter().map(|stage| self.shader(stage, &mut names)).collect::<Supported<Vec<_>>>()?;
        let shader = |index: usize| shaders.get(index).copied().ok_or("a group names a stage that its pipeline lacks");
        let Some(rays) = &pipeline.rays else {
            return Ok(self
                .job
                .pipelines
                .add(job::Pipeline { name: name(pipeline), stages: Stages::Compute(shader(0)?) }));
        };
        let group = |(group, handle): (&Group, GroupHandle)| {
            let shaders = match *group {
                Group::General(index) => GroupShaders::General(shader(index)?),
                Group::Hit(indices) => {
                    let [closest_hit, any_hit, intersection] = indices.map(|index| index.map(shader).transpose());
                    GroupShaders::Hit { closest_hit: closest_hit?, any_hit: any_hit?, intersection: intersection? }
                }
            };
            let name = shaders.iter().next().map_or("empty".into(), |first| self.job.shaders[first].name.clone());
            Ok(job::Group { name, shaders, handle })
        };
        let groups =
            rays.groups.iter().zip(handles(next, pipeline, rays.groups.len())?).map(group).collect::<Supported<_>>()?;
        let stages = Stages::RayTracing { groups, max_recursion_depth: rays.max_recursion_depth, flags: rays.flags };
        Ok(self.job.pipelines.add(job::Pipeline { name: name(pipeline), stages }))
    }

    /// It takes the first name that there is: its debug name, its entry point's, its source file's, or its stage's.
    fn shader(&mut self, stage: &Stage, taken: &mut HashSet<String>) -> Supported<Handle<Shader>> {
        let (module, entry) = stage.read()?;
        let of_entry = (entry.name != "main").then(|| entry.name.clone());
        let is_shared = module.entry_points().len() > 1;
        let given = stage.name.clone().or(stage.code.name().filter(|_| !is_shared));
        let wanted =
            given.or(of_entry).or_else(|| source_name(&module)).unwrap_or(word_for(&STAGES, stage.model).into());
        let name = job::numbered(&wanted, '_').find(|name| taken.insert(name.clone())).expect("numbers do not run out");
        Ok(self.job.shaders.add(Shader { name, module, entry, specialization: stage.specialization.clone() }))
    }
}

fn source_name(module: &Module) -> Option<String> {
    let file = module.source_files().first()?.name.replace('\\', "/");
    Some(Path::new(&file).file_name()?.to_str()?.replace('.', "_"))
}

fn handles(next: &Next, pipeline: &Ref<Pipeline>, count: usize) -> Supported<Vec<GroupHandle>> {
    let mut handles = vec![[0; GroupHandle::SIZE]; count];
    let (size, data) = (size_of_val(&handles[..]), handles.as_mut_ptr().cast());
    // SAFETY: the pipeline is being submitted, so it is live; and there is room for each of its groups.
    match unsafe {
        (next.rays.get_ray_tracing_shader_group_handles_khr)(
            next.handle(),
            pipeline.handle(),
            0,
            count as u32,
            size,
            data,
        )
    } {
        vk::Result::SUCCESS => Ok(handles.into_iter().map(GroupHandle).collect()),
        result => Err(format!("asking for its handles failed with VK_{result:?}")),
    }
}
