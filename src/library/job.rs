//! Describing a job, and running it.

use std::path::{Path, PathBuf};

use serde::Serialize;
use spvray_interp::Options;
use spvray_scenes::Place;
use spvray_scenes::job_file::{self, Edit, TypedJob};

use crate::{Error, Outputs, Record, Result, Test};

/// Shaders, what they run on, and what they must produce: a job file, with any changes that were [`set`](Self::set).
///
/// Nothing is read or compiled until it runs. A mistake is reported then, at the line of Rust that made it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    path: PathBuf,
    /// `None` if it is to be read from `path`.
    text: Option<String>,
    edits: Vec<Edit>,
    /// The first mistake that was made in building it.
    mistake: Option<Error>,
    pub(crate) options: Options,
}

/// How much undefined behaviour to look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checks {
    /// None.
    Off,
    /// Whatever can change a result.
    #[default]
    On,
    /// Also data races, the origins of NaNs, and breaches that every known GPU forgives.
    All,
}

impl Default for Job {
    fn default() -> Self {
        Self::new()
    }
}

impl Job {
    /// An empty job. Its paths start from the current folder, which under `cargo test` is the package's.
    pub fn new() -> Self {
        Self::from_toml(format!("version = {}", job_file::VERSION))
    }

    /// A job file or an AmberScript file. Its paths start from its own folder.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), text: None, edits: Vec::new(), mistake: None, options: Options::default() }
    }

    /// The text of a job file. Its paths start from the current folder.
    pub fn from_toml(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::from_file("<job>") }
    }

    /// Adds a shader, or a file of GLSL functions. It is short for setting `shaders.NAME.file`.
    #[track_caller]
    pub fn shader(self, name: &str, file: impl AsRef<Path>) -> Self {
        self.set(&format!("shaders.{name}.file"), file.as_ref())
    }

    /// Gives a key of the job file a value, in place of any that it has.
    ///
    /// Dots lead into tables, and `[0]` into a list. `[]` adds an item to a list, and `[-1]` is its last.
    ///
    /// ```
    /// let job = spvray::Job::from_file("examples/shaders/scene.toml")
    ///     .set("buffers.Params.value.sun", [0.0, 1.0, 0.0])
    ///     .set("steps[0].size", [8, 8]);
    /// ```
    #[track_caller]
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        let mut text = String::new();
        match value.serialize(toml::ser::ValueSerializer::new(&mut text)) {
            Ok(_) => self.edits.push(Edit { key: key.into(), value: text, place: caller() }),
            Err(cause) => self.refuse(format!("this value cannot be given to `{key}`: {cause}")),
        }
        self
    }

    /// Chooses how much undefined behaviour to look for.
    pub fn checks(mut self, checks: Checks) -> Self {
        self.options.checks = match checks {
            Checks::Off => spvray_interp::Checks::Off,
            Checks::On => spvray_interp::Checks::On,
            Checks::All => spvray_interp::Checks::All,
        };
        self
    }

    /// Keeps quiet about a kind of finding, such as `division-by-zero`.
    #[track_caller]
    pub fn allow(mut self, kind: &str) -> Self {
        match kind.parse() {
            Ok(kind) => self.options.allow.push(kind),
            Err(cause) => self.refuse(cause),
        }
        self
    }

    /// Chooses the number of threads, up to 1024. The default, 0, is one for each core.
    pub fn threads(mut self, count: usize) -> Self {
        self.options.threads = count.min(1024);
        self
    }

    /// Chooses the most steps for 64 invocations. The default, a billion, takes a few seconds.
    pub fn step_budget(mut self, steps: u64) -> Self {
        self.options.step_budget = steps;
        self
    }

    /// Runs the job's steps.
    ///
    /// # Errors
    /// Wherever `spvray test` would fail it: for bad input, a failed expectation or a finding that it does not list.
    pub fn run(&self) -> Result<Outputs> {
        Outputs::of_steps(self.resolve()?, &self.options)
    }

    /// Records one invocation of the last dispatch that can trace rays, once the steps before it have run.
    ///
    /// # Errors
    /// For bad input, or a launch ID out of range. Findings are part of the record.
    pub fn explain(&self, launch_id: [u32; 3]) -> Result<Record> {
        Record::new(&self.resolve()?.job, &self.options, launch_id)
    }

    /// A test of one function: `SHADER.FUNCTION`, or its name alone if the job has one shader.
    ///
    /// Choose among overloads by their types, as in `mix(vec3, float)`.
    #[track_caller]
    pub fn call(&self, function: &str) -> Test {
        Test::new(self, "call", function)
    }

    /// A test of one any-hit, closest-hit, intersection, miss or callable shader, with no ray to start it.
    #[track_caller]
    pub fn invoke(&self, shader: &str) -> Test {
        Test::new(self, "invoke", shader)
    }

    /// A test of what rays hit in a top level. Any-hit and intersection shaders take part.
    #[track_caller]
    pub fn trace(&self, top_level: &str) -> Test {
        Test::new(self, "trace", top_level)
    }

    #[track_caller]
    fn refuse(&mut self, cause: String) {
        self.mistake.get_or_insert(Error::of_files(caller().error(cause)));
    }

    pub(crate) fn resolve(&self) -> Result<TypedJob> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        let typed = match &self.text {
            Some(text) => job_file::parse_edited(text.trim_start_matches('\u{feff}'), &self.path, &self.edits),
            None => spvray_scenes::load_edited(&self.path, &self.edits),
        };
        typed.map_err(Error::of_files)
    }
}

#[track_caller]
fn caller() -> Place {
    let caller = std::panic::Location::caller();
    Place { line: Some(caller.line()), ..Place::of_file(caller.file().into()) }
}
