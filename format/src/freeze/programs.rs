//! `[shaders]` and `[pipelines]`.

use std::borrow::Cow;

use spirv::ExecutionModel;
use spvray_job::{Group, GroupHandle, GroupShaders, Handle, Pipeline, Shader, Stages};
use spvray_module::{Module, Type};

use super::Writer;
use super::files::hexadecimal;
use super::item::{Item, Table};
use super::values::number;
use crate::shapes::spec_ids;
use crate::words::{PIPELINE_FLAGS, STAGES};

impl<'j> Writer<'j> {
    pub(super) fn shaders(&mut self) -> Table {
        let entry = |(&handle, key): (&Handle<Shader>, &super::keys::Key)| {
            let shader = &self.job.shaders[handle];
            let (extension, bytes) = contents(&shader.module);
            let file = self.files.add("shaders", &key.key, extension, bytes);
            let is_chosen = shader.module.entry_points().len() > 1;
            let options = key
                .table()
                .maybe("entry", is_chosen.then_some(&shader.entry.name))
                .maybe("stage", stage(shader.entry.model).filter(|_| is_chosen))
                .unless("constants", constants(shader), Table::default());
            let whole = || Table::default().with("file", &file).and(options.clone()).into();
            (key.key.clone(), if options.0.is_empty() { Item::from(&file) } else { whole() })
        };
        self.keys.shaders.iter().map(entry).collect()
    }

    pub(super) fn pipelines(&self) -> Vec<String> {
        let entry = |(position, (&pipeline, key)): (usize, (&Handle<Pipeline>, &super::keys::Key))| {
            let table = match self.job.pipelines[pipeline].stages {
                Stages::Compute(shader) | Stages::Fragment(shader) => key.table().with("shader", self.shader(shader)),
                Stages::RayTracing { ref groups, max_recursion_depth, flags } => {
                    let groups = groups.iter().enumerate();
                    let groups = groups.map(|(index, group)| self.group(group, GroupHandle::invented(position, index)));
                    key.table().with("groups", Item::list(groups)).with("recursion_depth", max_recursion_depth).maybe(
                        "flags",
                        (flags != 0 || self.job.needed_pipeline_flags() != 0)
                            .then(|| Item::flags(flags, &PIPELINE_FLAGS)),
                    )
                }
            };
            table.entry("pipelines", &key.key)
        };
        self.keys.pipelines.iter().enumerate().map(entry).collect()
    }

    /// What a dispatch calls a pipeline.
    pub(super) fn pipeline(&self, pipeline: Handle<Pipeline>) -> &str {
        let own = self.keys.pipelines.get(&pipeline).map(|key| key.key.as_str());
        own.unwrap_or_else(|| self.shader(self.job.pipelines[pipeline].shaders()[0]))
    }

    /// `"PIPELINE.GROUP"`, if a handle is that of one of the pipeline's groups.
    pub(super) fn group_with(&self, pipeline: Handle<Pipeline>, handle: GroupHandle) -> Option<String> {
        let groups = self.job.pipelines[pipeline].groups();
        let index = groups.iter().position(|group| group.handle == handle)?;
        // The reader takes the first group of that name, and only then tries a number.
        let means_it = |name: &String| groups.iter().position(|it| it.name == *name).is_none_or(|found| found == index);
        let name = [groups[index].name.clone(), index.to_string()].into_iter().find(means_it)?;
        Some(format!("{}.{name}", self.pipeline(pipeline)))
    }

    fn shader(&self, shader: Handle<Shader>) -> &str {
        &self.keys.shaders[&shader].key
    }

    /// `invented` is the handle that the reader gives it, unless it is told another.
    fn group(&self, group: &Group, invented: GroupHandle) -> Item {
        let named = Table::default().with("name", &group.name);
        let table = match group.shaders {
            GroupShaders::General(shader) if group.handle == invented && group.name == self.shader(shader) => {
                return self.shader(shader).into();
            }
            GroupShaders::General(shader) => named.with("shader", self.shader(shader)),
            GroupShaders::Hit { closest_hit, any_hit, intersection } => named
                .maybe("closest_hit", closest_hit.map(|it| self.shader(it)))
                .maybe("any_hit", any_hit.map(|it| self.shader(it)))
                .maybe("intersection", intersection.map(|it| self.shader(it))),
        };
        table.maybe("handle", (group.handle != invented).then(|| hexadecimal(&group.handle.0))).into()
    }
}

/// A file's extension and bytes. A module that was read from text keeps that, and so its lines.
fn contents(module: &Module) -> (&'static str, Cow<'_, [u8]>) {
    let is_its_text = |text: &&str| Module::from_text(module.name(), text).is_ok_and(|it| it.words() == module.words());
    match module.listing().filter(is_its_text) {
        Some(text) => ("spvasm", text.as_bytes().into()),
        None => ("spv", module.words().iter().flat_map(|word| word.to_le_bytes()).collect()),
    }
}

fn stage(model: ExecutionModel) -> Option<&'static str> {
    STAGES.iter().find(|&&(_, it)| it == model).map(|&(word, _)| word)
}

/// By name where the reader would take that for the same constant, and otherwise by id.
fn constants(Shader { module, specialization, .. }: &Shader) -> Table {
    let all: Vec<_> = spec_ids(module).collect();
    let constant = |(&spec_id, &bits): (&u32, &u64)| {
        let &(id, _) = all.iter().find(|&&(_, it)| it == spec_id)?;
        let &Type::Scalar(scalar) = module.ty(module.definition(id)?.result_type)? else { return None };
        let is_its_own = |name: &&str| {
            name.parse::<u32>().is_err() && all.iter().filter(|it| module.name_of(it.0) == Some(name)).count() == 1
        };
        let key = module.name_of(id).filter(is_its_own).map_or_else(|| spec_id.to_string(), String::from);
        Some((
            key,
            number(scalar, bits).unwrap_or_else(|| Table::default().with("bits", Item::hexadecimal(bits)).into()),
        ))
    };
    specialization.iter().filter_map(constant).collect()
}
