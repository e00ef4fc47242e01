//! The keys under which a job's objects stand in its file. An object whose name can be no key also gets a `name`.

use std::collections::{BTreeMap, HashMap, HashSet};

use spvray_job::{Handle, Job, Pipeline, Resource, Sampler, Shader, Stages, Structure, numbered};

use super::item::Table;
use crate::check_name;

/// With a number after it, a key is still within the reader's 100 bytes.
const MAX_STEM_BYTES: usize = 80;

pub struct Keys {
    pub shaders: BTreeMap<Handle<Shader>, Key>,
    /// A compute or fragment pipeline with its shader's name is not among these: it goes by that shader.
    pub pipelines: BTreeMap<Handle<Pipeline>, Key>,
    pub resources: BTreeMap<Resource, Key>,
    pub aliases: Vec<Key>,
    pub samplers: BTreeMap<Handle<Sampler>, String>,
    pub structures: BTreeMap<Handle<Structure>, Key>,
}

pub struct Key {
    pub key: String,
    name: Option<String>,
}

/// Names that the reader takes, and that differ in more than letter case.
#[derive(Default)]
pub struct Claims {
    taken: HashSet<String>,
    /// The last number that was put after each stem.
    numbers: HashMap<String, u32>,
}

impl Claims {
    /// The nearest free name to `wanted`.
    pub fn claim(&mut self, wanted: &str) -> String {
        if check_name(wanted).is_ok() && self.taken.insert(wanted.to_lowercase()) {
            return wanted.into();
        }
        let letters = wanted.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        let stem: String = letters.take(MAX_STEM_BYTES).collect();
        let (number, mut name) = (self.numbers.entry(stem.to_lowercase()).or_insert(1), stem.clone());
        while check_name(&name).is_err() || !self.taken.insert(name.to_lowercase()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }

    fn key(&mut self, name: &str) -> Key {
        let key = self.claim(name);
        Key { name: (key != name && !name.is_empty()).then(|| name.into()), key }
    }
}

impl Key {
    /// The start of the object's entry.
    pub fn table(&self) -> Table {
        Table::default().maybe("name", self.name.as_ref())
    }
}

impl Keys {
    pub fn of(job: &Job, shaders: impl Iterator<Item = Handle<Shader>>) -> Self {
        let (mut programs, mut objects) = (Claims::default(), Claims::default());
        let shaders = shaders.map(|shader| (shader, programs.key(&job.shaders[shader].name))).collect();
        let is_listed = |&pipeline: &Handle<Pipeline>| match job.pipelines[pipeline] {
            Pipeline { stages: Stages::RayTracing { .. }, .. } => true,
            Pipeline { stages: Stages::Compute(it) | Stages::Fragment(it), ref name } => *name != job.shaders[it].name,
        };
        let pipelines = job.pipelines.handles().filter(is_listed);
        let pipelines = pipelines.map(|it| (it, programs.key(&job.pipelines[it].name))).collect();

        // Outputs are told apart by their names. Only tables share one with another resource, and they come last.
        let all = job.images.handles().map(Resource::Image).chain(job.buffers.handles().map(Resource::Buffer));
        let mut names = Names::default();
        let resources = all.map(|it| (it, objects.key(&names.distinct(job.name_of(it))))).collect();
        let aliases = job.aliases.iter().map(|it| objects.key(&names.distinct(&it.name))).collect();
        let structures = job.structures.handles().map(|it| (it, objects.key(&job.structures[it].name))).collect();
        let samplers =
            job.samplers.handles().map(|it| (it, objects.claim(&format!("sampler{}", it.index())))).collect();
        Self { shaders, pipelines, resources, aliases, samplers, structures }
    }

    pub fn resource(&self, resource: Resource) -> &str {
        &self.resources[&resource].key
    }

    pub fn structure(&self, structure: Handle<Structure>) -> &str {
        &self.structures[&structure].key
    }
}

#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn distinct(&mut self, name: &str) -> String {
        numbered(name, ' ').find(|it| !it.is_empty() && self.0.insert(it.clone())).expect("numbers do not run out")
    }
}
