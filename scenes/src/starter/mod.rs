//! A first job file, written from the interfaces of some shaders.
//!
//! The shaders say what must be bound and how it is laid out. What it should hold is a guess from the members' names,
//! which [`guess`] makes, and the file says so.

mod groups;
mod guess;
mod pointees;
mod resources;
mod shaders;
mod tables;

use std::collections::HashSet;
use std::path::PathBuf;

use spirv::{ExecutionMode, StorageClass};
use spvray_job::{Shader, numbered};

use self::guess::Guesser;
use self::pointees::Pointees;
use self::resources::Resources;
use self::shaders::Entry;
use crate::job_file::{CALLEES, VERSION, merge};
use crate::{Result, ShaderOptions};

/// The width and height of launches and pictures.
const SIDE: u32 = 256;

/// The text of a job file for the current folder. Shaders that cannot run are left out, unless none can.
pub fn job_file(
    paths: &[PathBuf],
    options: &ShaderOptions,
    mut can_run: impl FnMut(&Shader) -> bool,
) -> Result<String> {
    let (mut names, mut resource_names) = (Names::default(), Resources::reserved());
    let all = shaders::load(paths, options, &mut names)?.into_iter();
    let (fit, unfit): (Vec<_>, _) = all.partition(|entry| can_run(&entry.shader));
    let entries = if fit.is_empty() { unfit } else { fit };
    let groups = groups::find(&entries, &mut names);
    let pointees = Pointees::find(&entries, &mut resource_names);
    let guesser = Guesser(&pointees);
    let mut resources = Resources::new(&groups, guesser, resource_names);
    let mut step = |head: &str, entries: &[&Entry]| {
        let push_constants = merge(entries.iter().flat_map(|entry| entry.shapes(StorageClass::PushConstant)));
        let push_constants = push_constants.map(|shape| guesser.assignments("push_constants", &shape));
        [vec!["[[steps]]".into(), head.into()], push_constants.unwrap_or_default(), resources.bindings(entries)]
            .concat()
            .join("\n")
    };
    let of_stages = |stages: &[&str]| Vec::from_iter(entries.iter().filter(|it| stages.contains(&it.stage)));
    let callees = of_stages(&CALLEES);

    let (mut pipelines, mut steps) = (Vec::new(), Vec::new());
    for raygen in of_stages(&["raygen"]) {
        let name = names.claim(&format!("{}_pipeline", raygen.name));
        // Where shaders declare a block differently, the first in the file counts.
        let all = Vec::from_iter(entries.iter().filter(|it| it.name == raygen.name || CALLEES.contains(&it.stage)));
        pipelines.push(tables::pipeline(&name, raygen, &all, &groups, guesser));
        steps.push(step(&format!("dispatch = \"{name}\"\nsize = [{SIDE}, {SIDE}]"), &all));
    }
    for entry in callees.iter().filter(|_| pipelines.is_empty()) {
        let record = tables::record_value(&[entry], guesser).map(|value| format!("\nrecord.value = {value}"));
        let head = format!("invoke = \"{}\" # add `given` and `result`{}", entry.name, record.unwrap_or_default());
        steps.push(step(&head, &callees));
    }
    for entry in of_stages(&["compute", "fragment"]) {
        let launch = if entry.stage == "compute" { workgroups(entry) } else { fragments(entry, guesser) };
        steps.push(step(&format!("dispatch = \"{}\"\n{launch}", entry.name), &[entry]));
    }
    let uses = [&pipelines[..], &steps].concat().concat();
    let sections = [
        vec![format!("{HEADING}\nversion = {VERSION}"), shaders::section(&entries, options)],
        groups::section(&groups).into_iter().chain(pipelines).collect(),
        resources.sections(&uses),
        steps,
        vec![ENDING.into()],
    ];
    Ok(sections.concat().join("\n\n") + "\n")
}

const HEADING: &str = "\
# A spvray job. Its layouts come from the shaders, but its scene is a stand-in and its values are guessed from their
# names. So a finding may be the fault of a guess, until you have put in your own.";

const ENDING: &str = "\
# To make this a test, name an image here and run `spvray test . --bless` once.
# [[steps]]
# expect = \"IMAGE\"
# reference = \"reference.png\"";

/// Enough to cover a picture, or one row of it if no image is written.
fn workgroups(entry: &Entry) -> String {
    let mode = entry.shader.module.execution_modes(&entry.shader.entry, ExecutionMode::LocalSize).next();
    let side = |axis: usize| mode.and_then(|mode| mode.word(2 + axis).ok()).unwrap_or(1).max(1);
    let paints = entry.declared.iter().any(|it| it.image.is_some_and(|image| image.storage));
    format!("workgroups = [{}, {}]", (SIDE / side(0)).max(1), if paints { (SIDE / side(1)).max(1) } else { 1 })
}

fn fragments(entry: &Entry, guesser: Guesser) -> String {
    let inputs = entry.declared.iter().filter(|it| it.variable.class == StorageClass::Input);
    let inputs = inputs.filter_map(|it| {
        let value = guesser.value(&it.variable.name, it.shape.as_ref()?)?;
        Some(format!("\ninputs.{} = [{value}] # {}", it.variable.location?, it.variable.name.escape_debug()))
    });
    format!("size = [1, 1]{}", String::from_iter(inputs))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.into() } else { quoted(name) }
}

/// Names that a job file accepts, no two alike.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn claim(&mut self, wish: &str) -> String {
        let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let stem: String = wish.chars().map(legal).take(80).collect();
        let mut names = numbered(&stem, '_');
        names.find(|name| !name.is_empty() && self.0.insert(name.to_lowercase())).expect("the numbers do not end")
    }
}
