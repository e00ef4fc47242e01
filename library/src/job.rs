//! Describing a job. What can be done with one is in the modules that do it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use spvray_interp::Options;
use spvray_job::Resource;
use spvray_report::judge::{DEFAULT_MAX_UNSTABLE, DEFAULT_TIME_LIMIT_SECONDS};
use spvray_scenes::job_file::{self, Edit, TypedJob};
use spvray_scenes::{Place, suggest};

use crate::error::{Error, Result};
use crate::progress::{Cancellation, Listener, Progress};
use crate::value::to_toml;

/// Shaders, what they run on, and what they must produce: a job file, with any changes that were [`set`](Self::set).
///
/// Nothing is read or compiled until it runs. A mistake is reported then, at the line of Rust that made it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    pub(crate) path: PathBuf,
    /// `None` if it is to be read from `path`.
    text: Option<String>,
    edits: Vec<Edit>,
    contents: Vec<Contents>,
    /// Where mistakes are reported, if not at the line of Rust.
    blamed: Option<Place>,
    /// The first mistake that was made in building it.
    mistake: Option<Error>,
    pub(crate) options: Options,
    pub(crate) listener: Listener,
    pub(crate) seed: u64,
    pub(crate) max_unstable: f64,
    pub(crate) time_limit: Duration,
}

/// The first bytes of a resource.
#[derive(Clone, Debug)]
struct Contents {
    name: String,
    bytes: Arc<Vec<u8>>,
    place: Place,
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
        Self {
            path: path.as_ref().into(),
            text: None,
            edits: Vec::new(),
            contents: Vec::new(),
            blamed: None,
            mistake: None,
            options: Options::default(),
            listener: Listener::default(),
            seed: 0,
            max_unstable: DEFAULT_MAX_UNSTABLE,
            time_limit: Duration::from_secs(DEFAULT_TIME_LIMIT_SECONDS.into()),
        }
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
    /// # use spvray_library as spvray;
    /// let job = spvray::Job::from_file("examples/shaders/scene.toml")
    ///     .set("buffers.Params.value.sun", [0.0, 1.0, 0.0])
    ///     .set("steps[0].size", [8, 8]);
    /// ```
    #[track_caller]
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        match to_toml(value) {
            Ok(value) => self.edits.push(Edit { key: key.into(), value, place: self.caller() }),
            Err(cause) => self.refuse(format!("this value cannot be given to `{key}`: {cause}")),
        }
        self
    }

    /// Gives a buffer or an image of the job its first contents, of exactly its size. Unlike a value that is
    /// [`set`](Self::set), they are not turned into text, so they may be large.
    #[track_caller]
    pub fn contents(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.contents.push(Contents { name: name.into(), bytes: Arc::new(bytes.into()), place: self.caller() });
        self
    }

    /// Reports mistakes in later changes at this line, for a program that takes them from a script or a file of its own.
    pub fn blaming(mut self, file: &str, line: u32) -> Self {
        self.blamed = Some(Place { line: Some(line), ..Place::of_file(file.into()) });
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

    /// Chooses whether each run or small test counts the lines and branches that it reaches, which slows it.
    pub fn coverage(mut self, counts: bool) -> Self {
        self.options.coverage = counts;
        self
    }

    /// Chooses the variations that comparisons and [`vary`](Self::vary) try. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Chooses the share of the elements that may be unstable in a comparison that passes. The default is 0.001.
    #[track_caller]
    pub fn max_unstable(mut self, share: f64) -> Self {
        match (0.0..=1.0).contains(&share) {
            true => self.max_unstable = share,
            false => self.refuse(format!("the share that may be unstable is from 0 to 1, and not {share}")),
        }
        self
    }

    /// Chooses the most time that one dispatch may take on a Vulkan device. The default is ten minutes.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Tells `listen` how far each run, comparison or [`vary`](Self::vary) has come, in its sessions too.
    ///
    /// It is called on the threads that do the work, one at a time and often, so it should be quick.
    pub fn on_progress(mut self, listen: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Listener::new(Box::new(listen));
        self
    }

    /// Lets a flag stop whatever runs this job on the CPU, its sessions too. Loading and compiling are not stopped.
    pub fn cancelled_by(mut self, cancellation: &Cancellation) -> Self {
        self.options.cancellation = cancellation.0.clone();
        self
    }

    #[track_caller]
    fn refuse(&mut self, cause: String) {
        let place = self.caller();
        self.mistake.get_or_insert(Error::of_files(place.error(cause)));
    }

    #[track_caller]
    fn caller(&self) -> Place {
        let caller = std::panic::Location::caller();
        self.blamed.clone().unwrap_or(Place { line: Some(caller.line()), ..Place::of_file(caller.file().into()) })
    }

    pub(crate) fn resolve(&self) -> Result<TypedJob> {
        self.mistake.clone().map_or(Ok(()), Err)?;
        let typed = match &self.text {
            Some(text) => job_file::parse_edited(text.trim_start_matches('\u{feff}'), &self.path, &self.edits),
            None => spvray_scenes::load_edited(&self.path, &self.edits),
        };
        let mut typed = typed.map_err(Error::of_files)?;
        for Contents { name, bytes, place } in &self.contents {
            fill(&mut typed.job, name, bytes).map_err(|cause| Error::of_files(place.clone().error(cause)))?;
        }
        Ok(typed)
    }
}

fn fill(job: &mut spvray_job::Job, name: &str, bytes: &[u8]) -> std::result::Result<(), String> {
    let unknown = || suggest::unknown("buffer or image", name, job.resources().map(|it| job.name_of(it)));
    let own = match job.resources().find(|&it| job.name_of(it) == name).ok_or_else(unknown)? {
        Resource::Buffer(buffer) => &mut job.buffers[buffer].data.bytes,
        Resource::Image(image) => {
            job.unfilled_images.retain(|&other| other != image);
            &mut job.images[image].bytes
        }
    };
    if own.len() != bytes.len() {
        return Err(format!("`{name}` has {} bytes, and is given {}", own.len(), bytes.len()));
    }
    own.copy_from_slice(bytes);
    Ok(())
}
