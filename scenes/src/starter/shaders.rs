//! The entry points that a first job is made of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use spirv::StorageClass;
use spvray_job::{Job, Shader};
use spvray_module::{Module, Scalar, Shape, Type};

use super::{Names, quoted};
use crate::job_file::{Declared, STAGES, declarations};
use crate::value::spec_ids;
use crate::{Error, Result, ShaderOptions, load_modules};

pub struct Entry {
    pub name: String,
    /// What it has in common with the shaders that it goes with: `sphere`, for `sphere.rint.spv`.
    pub stem: String,
    pub path: PathBuf,
    pub stage: &'static str,
    pub shader: Shader,
    pub declared: Vec<Declared>,
}

impl Entry {
    pub fn shapes(&self, class: StorageClass) -> impl Iterator<Item = &Arc<Shape>> {
        self.declared.iter().filter(move |it| it.variable.class == class).filter_map(|it| it.shape.as_ref())
    }
}

pub fn load(paths: &[PathBuf], options: &ShaderOptions, names: &mut Names) -> Result<Vec<Entry>> {
    let sources = Vec::from_iter(paths.iter().map(|path| (path.clone(), options.clone())));
    let (mut entries, mut job) = (Vec::new(), Job::default());
    for (path, module) in paths.iter().zip(load_modules(&sources)) {
        let module = Arc::new(module?);
        let known = entries.len();
        for entry in module.entry_points() {
            let Some((stage, _)) = STAGES.into_iter().find(|(_, model)| *model == entry.model) else { continue };
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            let stem = if module.entry_points().len() > 1 { &entry.name } else { file.split('.').next().unwrap_or("") };
            let is_taken = entries.iter().any(|other: &Entry| other.stem == stem);
            let name = names.claim(&if is_taken { format!("{stem}_{stage}") } else { stem.into() });
            let (module, entry) = (module.clone(), entry.clone());
            let shader = Shader { name: name.clone(), module, entry, specialization: Default::default() };
            let declared = declarations(job.shaders.add(shader.clone()), &shader)?;
            entries.push(Entry { name, stem: stem.into(), path: path.clone(), stage, shader, declared });
        }
        if entries.len() == known {
            return Err(Error::in_file(path, "this module has no ray-tracing, compute or fragment entry point"));
        }
    }
    Ok(entries)
}

pub fn section(entries: &[Entry], ShaderOptions { include_dirs: include, defines, .. }: &ShaderOptions) -> String {
    let path = |path: &Path| quoted(&path.to_string_lossy());
    let line = |entry: &Entry| {
        let mut options = String::new();
        if entry.shader.module.entry_points().len() > 1 {
            options += &format!(", entry = {}, stage = \"{}\"", quoted(&entry.shader.entry.name), entry.stage);
        }
        let constants = Vec::from_iter(constants(&entry.shader.module));
        if !constants.is_empty() {
            options += &format!(", constants = {{ {} }}", constants.join(", "));
        }
        if !include.is_empty() {
            options += &format!(", include = [{}]", Vec::from_iter(include.iter().map(|it| path(it))).join(", "));
        }
        if !defines.is_empty() {
            let all = defines.iter().map(|(name, value)| format!("{} = {}", super::key(name), quoted(value)));
            options += &format!(", defines = {{ {} }}", Vec::from_iter(all).join(", "));
        }
        match options.is_empty() {
            true => format!("\n{} = {}", entry.name, path(&entry.path)),
            false => format!("\n{} = {{ file = {}{options} }}", entry.name, path(&entry.path)),
        }
    };
    format!("[shaders]{}", String::from_iter(entries.iter().map(line)))
}

/// The specialization constants that are plain integers, with their defaults. Those are often counts of 0.
fn constants(module: &Module) -> impl Iterator<Item = String> {
    spec_ids(module).filter_map(|(id, number)| {
        let &Type::Scalar(scalar @ (Scalar::Int(32) | Scalar::Uint(32))) =
            module.ty(module.definition(id)?.result_type)?
        else {
            return None;
        };
        let key = module.name_of(id).filter(|name| !name.is_empty()).map_or(number.to_string(), super::key);
        Some(format!("{key} = {}", scalar.decode(module.constant(id)?)))
    })
}
