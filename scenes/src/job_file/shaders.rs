//! `[shaders]`: modules, entry points and specialization constants, and what each shader declares.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use spvray_format::declared::{Declared, declarations};
use spvray_format::shapes::spec_ids;
use spvray_format::words::STAGES;
use spvray_job::{Handle, Job, Shader};
use spvray_module::{EntryPoint, Id, Module, Type};

use super::node::{Names, Node};
use crate::shader::{is_of_functions, load_functions, load_together};
use crate::{Result, ShaderOptions, suggest};

pub const HIT_STAGES: [&str; 3] = ["closest_hit", "any_hit", "intersection"];
/// The stages that other shaders start, and no dispatch does.
pub const CALLEES: [&str; 5] = ["miss", "closest_hit", "any_hit", "intersection", "callable"];

const KEYS: [&str; 11] = [
    "file",
    "source",
    "entry",
    "stage",
    "defines",
    "include",
    "matrix_layout",
    "arguments",
    "spirv",
    "constants",
    "name",
];
const NO_STAGE: &str = "none";

const VERSIONS: [(&str, (u8, u8)); 7] = [
    ("1.0", (1, 0)),
    ("1.1", (1, 1)),
    ("1.2", (1, 2)),
    ("1.3", (1, 3)),
    ("1.4", (1, 4)),
    ("1.5", (1, 5)),
    ("1.6", (1, 6)),
];

/// In the order of the file, and of the job.
pub struct Shaders<'a>(pub Vec<Loaded<'a>>);

pub struct Loaded<'a> {
    pub name: &'a str,
    pub handle: Handle<Shader>,
    /// One of the words in [`STAGES`], or "none" for a file of functions or a harness.
    pub stage: &'static str,
    pub declared: Vec<Declared>,
    /// The shader with every function of its source, once a test has called one.
    functions: Option<Shader>,
}

impl<'a> Shaders<'a> {
    pub fn load(root: Node<'a>, job: &mut Job, names: &mut Names) -> Result<Self> {
        let nodes = root.section("shaders")?;
        nodes.iter().try_for_each(|&node| names.claim(node.key, node))?;
        let sources = nodes.iter().map(|&node| source(node)).collect::<Result<Vec<_>>>()?;
        let loaded =
            nodes.into_iter().zip(load_together(&sources)).zip(&sources).map(|((node, module), (_, options))| {
                let module = module.map_err(|error| node.blame(error))?;
                let (entry, stage) = entry_point(node, &module, options)?;
                let shader =
                    Shader { name: node.name()?, specialization: specialization(node, &module)?, module, entry };
                let handle = job.shaders.add(shader);
                let declared = declarations(handle, &job.shaders[handle]).map_err(|error| node.blame(error.into()))?;
                Ok(Loaded { name: node.key, handle, stage, declared, functions: None })
            });
        loaded.collect::<Result<_>>().map(Self)
    }

    /// Adds a shader of our own making. The job file does not bind its `own` bindings of set 0.
    pub fn add_harness(&mut self, job: &mut Job, shader: Shader, own: &[u32]) -> Result<Handle<Shader>> {
        let handle = job.shaders.add(shader);
        let mut declared = declarations(handle, &job.shaders[handle])?;
        declared.retain(|it| it.variable.slot.is_none_or(|slot| slot.set != 0 || !own.contains(&slot.binding)));
        self.0.push(Loaded { name: "", handle, stage: NO_STAGE, declared, functions: None });
        Ok(handle)
    }

    /// A shader that keeps the functions which its `main` does not call. `node` is its entry in `[shaders]`.
    pub fn with_functions(&mut self, job: &Job, handle: Handle<Shader>, node: Node) -> Result<Shader> {
        let (loaded, shader) = (&mut self.0[handle.index()], &job.shaders[handle]);
        if loaded.functions.is_none() && !is_of_functions(&shader.module) {
            let (path, options) = source(node)?;
            let module = load_functions(&path, &options).map_err(|error| node.blame(error))?.map(Arc::new);
            loaded.functions =
                module.map(|module| Shader { entry: module.entry_points()[0].clone(), module, ..shader.clone() });
        }
        Ok(loaded.functions.as_ref().unwrap_or(shader).clone())
    }

    pub fn named(&self, name: &str) -> Option<&Loaded<'a>> {
        self.0.iter().find(|shader| shader.name == name && !name.is_empty())
    }

    pub fn of_stage(&self, stage: &str) -> impl Iterator<Item = &Loaded<'a>> {
        self.0.iter().filter(move |shader| shader.stage == stage)
    }

    /// The shader of a stage that a node names.
    pub fn find(&self, node: Node, stage: &str) -> Result<Handle<Shader>> {
        let name = node.string()?;
        match self.named(name) {
            Some(shader) if shader.stage == stage => Ok(shader.handle),
            Some(shader) => Err(node.error(format!("the stage of `{name}` is {}, not {stage}", shader.stage))),
            None => Err(node.error(suggest::unknown(
                &format!("{stage} shader"),
                name,
                self.of_stage(stage).map(|it| it.name),
            ))),
        }
    }

    pub fn declared(&self, shaders: impl IntoIterator<Item = Handle<Shader>>) -> impl Iterator<Item = &Declared> {
        shaders.into_iter().flat_map(|shader| &self.0[shader.index()].declared)
    }
}

fn source(node: Node) -> Result<(PathBuf, ShaderOptions)> {
    if !node.is_table() {
        return Ok((node.path()?, ShaderOptions::default()));
    }
    node.with_keys(&KEYS)?;
    let define = |node: Node| match node.as_str() {
        Some(text) => Ok((node.key.into(), text.into())),
        None => Ok((node.key.into(), node.number()?.to_string())),
    };
    let origin = node.require_choice(&["file", "source"])?;
    let options = ShaderOptions {
        source: node.read("source", Node::string)?.map(String::from),
        stage: node.read("stage", |stage| stage.word(&STAGES))?,
        defines: node.section("defines")?.into_iter().map(define).collect::<Result<_>>()?,
        include_dirs: node.several("include").into_iter().map(Node::path).collect::<Result<_>>()?,
        entry: node.read("entry", Node::string)?.map(String::from),
        target: node.read("spirv", |version| version.word(&VERSIONS))?,
        row_major: node
            .read("matrix_layout", |it| it.word(&[("column_major", false), ("row_major", true)]))?
            .unwrap_or(false),
        arguments: node
            .several("arguments")
            .into_iter()
            .map(|it| it.string().map(String::from))
            .collect::<Result<_>>()?,
        ..ShaderOptions::default()
    };
    Ok((if options.source.is_some() { node.inner_path() } else { origin.path()? }, options))
}

fn entry_point(node: Node, module: &Module, options: &ShaderOptions) -> Result<(EntryPoint, &'static str)> {
    let all = module.entry_points();
    if is_of_functions(module) {
        return Ok((all[0].clone(), NO_STAGE));
    }
    let named = |entry: &&EntryPoint| options.entry.as_ref().is_none_or(|name| *name == entry.name);
    let of_stage = |entry: &&EntryPoint| options.stage.is_none_or(|stage| stage == entry.model);
    let fault = match all.iter().filter(named).filter(of_stage).collect::<Vec<_>>()[..] {
        [entry] => match STAGES.iter().find(|(_, model)| *model == entry.model) {
            Some((stage, _)) => return Ok((entry.clone(), stage)),
            None => return Err(node.error(format!("{:?} shaders are not supported", entry.model))),
        },
        [] => "has no such entry point",
        _ => "has several entry points, so give `entry` or `stage`",
    };
    let listed: Vec<_> = all.iter().map(|entry| format!("`{}` ({:?})", entry.name, entry.model)).collect();
    Err(node.error(format!("{} {fault}; it has {}", module.name(), listed.join(", "))))
}

fn specialization(node: Node, module: &Module) -> Result<BTreeMap<u32, u64>> {
    let constants: Vec<_> = spec_ids(module).collect();
    let value = |given: Node| {
        let names =
            |&(id, number): &(Id, u32)| module.name_of(id).map(String::from).into_iter().chain([number.to_string()]);
        let unknown =
            || given.error(suggest::unknown("specialization constant", given.key, constants.iter().flat_map(names)));
        let &(id, number) = constants.iter().find(|it| names(it).any(|name| name == given.key)).ok_or_else(unknown)?;
        let Some(&Type::Scalar(scalar)) = module.definition(id).and_then(|it| module.ty(it.result_type)) else {
            return Err(given.error(format!("`{}` is not a scalar constant", given.key)));
        };
        if given.is_table() {
            return Ok((number, given.with_keys(&["bits"])?.require("bits")?.within(0..=u64::MAX)?));
        }
        Ok((number, crate::value::encode(scalar, given.number()?).map_err(|misfit| given.error(misfit))?))
    };
    node.section("constants")?.into_iter().map(value).collect()
}
