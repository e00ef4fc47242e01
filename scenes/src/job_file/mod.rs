//! TOML job files. `docs/job-files.md` is the reference for the format.
//!
//! A buffer's layout comes from the shaders that it is bound to, and its contents may hold the address of any other. So
//! [`parse`] goes in passes: it loads the shaders, declares every name, finds what each dispatch binds, and only then
//! fills buffers and images, builds acceleration structures and lists the steps.

mod bindings;
mod buffers;
mod camera;
mod cases;
mod edit;
mod expectations;
mod fragments;
mod geometry;
mod images;
mod instances;
mod mesh_data;
mod node;
mod pipelines;
mod samplers;
mod scope;
mod shaders;
mod small_tests;
mod steps;
mod types;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use spvray_job::{Buffer, Descriptor, Handle, Job, Pipeline, Table};
use spvray_module::Shape;

pub use self::edit::{Edit, Part, parts_of};
pub(crate) use self::images::widest_format;
use self::node::{Document, Names, Node};
use self::scope::Scope;
pub use self::shaders::STAGES;
use self::shaders::Shaders;
pub(crate) use self::shaders::{CALLEES, Declared, HIT_STAGES, declarations};
pub(crate) use self::types::{merge, runtime_array};
use crate::harness::{Interface, Slots};
use crate::value::FrameCounter;
use crate::{Error, Result};

/// The newest version of the format.
pub const VERSION: u32 = 1;
pub const MAX_FILE_BYTES: usize = 16 << 20;
/// The most bytes in all of a job's buffers, images, tables, meshes and expectations.
pub const MAX_TOTAL_BYTES: u64 = 8 << 30;
/// The most steps, with repeats counted out.
pub const MAX_STEPS: usize = 1 << 20;

const SECTIONS: [&str; 14] = [
    "version",
    "subgroup_size",
    "findings",
    "shaders",
    "groups",
    "pipelines",
    "meshes",
    "top_levels",
    "cameras",
    "buffers",
    "images",
    "samplers",
    "bindings",
    "steps",
];

/// Reads the text of a job file. Messages call it `path`, and the paths in it start from that folder.
pub fn parse(text: &str, path: &Path) -> Result<Job> {
    parse_edited(text, path, &[]).map(|typed| typed.job)
}

/// A job, with what it takes to read its results by name.
#[derive(Default)]
pub struct TypedJob {
    pub job: Job,
    pub buffer_shapes: HashMap<Handle<Buffer>, Arc<Shape>>,
    pub small_tests: Vec<SmallTest>,
    /// The frame counters in buffers, if the steps leave them at another frame than 0.
    pub frame_counters: Vec<(Handle<Buffer>, FrameCounter)>,
}

/// A `call`, `invoke` or `trace` step. Each of its buffers has a row for each case.
pub struct SmallTest {
    pub interface: Arc<Interface>,
    pub cases: u32,
    pub given: Handle<Buffer>,
    pub results: Handle<Buffer>,
}

/// As [`parse`], once some keys have been given other values.
pub fn parse_edited(text: &str, path: &Path, edits: &[Edit]) -> Result<TypedJob> {
    if text.len() > MAX_FILE_BYTES {
        return Err(Error::in_file(path, format!("a job file may have at most {MAX_FILE_BYTES} bytes")));
    }
    let document = Document::parse(text, path, edits)?;
    let root = document.root();
    check_version(root)?;
    let mut loader = Loader::new(root.with_keys(&SECTIONS)?)?;
    loader.declare_names()?;
    loader.add_pipelines()?;
    loader.find_uses()?;
    loader.fill_buffers()?;
    loader.fill_images()?;
    loader.fill_bottom_levels()?;
    loader.fill_top_levels()?;
    let last_frame = loader.add_steps()?;
    let frame_counters = if last_frame == 0 { Vec::new() } else { loader.counters };
    Ok(TypedJob {
        job: loader.job,
        buffer_shapes: loader.buffer_shapes,
        small_tests: loader.small_tests,
        frame_counters,
    })
}

/// The version goes first, since a newer one may explain any other fault.
fn check_version(root: Node) -> Result<()> {
    let node =
        root.get("version").ok_or_else(|| root.error(format!("a job file must start with `version = {VERSION}`")))?;
    match node.within(1..=u32::MAX)? {
        VERSION => Ok(()),
        newer => Err(node.error(format!("version {newer} needs a newer spvray; this one reads version {VERSION}"))),
    }
}

/// A job in the making. Each module of this folder adds the methods for one part of the file.
struct Loader<'a> {
    root: Node<'a>,
    job: Job,
    /// What is left of [`MAX_TOTAL_BYTES`].
    room: u64,
    shaders: Shaders<'a>,
    /// The names of shaders, groups and pipelines.
    program_names: Names,
    pipelines: BTreeMap<&'a str, (Handle<Pipeline>, Option<spvray_job::Tables>)>,
    /// The type of each record's data, if its shaders declare one.
    record_shapes: HashMap<Handle<Table>, Vec<Option<Arc<Shape>>>>,
    scope: Scope<'a>,
    /// For the name of a buffer or image, the declarations that it is bound to.
    uses: HashMap<&'a str, Vec<Declared>>,
    buffer_shapes: HashMap<Handle<Buffer>, Arc<Shape>>,
    counters: Vec<(Handle<Buffer>, FrameCounter)>,
    /// By mesh, once they have been decoded.
    textures: HashMap<&'a str, Vec<Descriptor>>,
    /// The bindings that are left for harnesses.
    slots: Slots,
    /// In the order of their steps.
    harnesses: Vec<small_tests::Prepared>,
    small_tests: Vec<SmallTest>,
}

impl<'a> Loader<'a> {
    fn new(root: Node<'a>) -> Result<Self> {
        let (mut job, mut program_names) = (Job::default(), Names::default());
        if let Some(node) = root.get("subgroup_size") {
            let size = node.within(1..=64u32).ok().filter(|size| size.is_power_of_two());
            job.subgroup_size = size.ok_or_else(|| node.expected("a power of two up to 64"))?;
        }
        job.expected_findings =
            root.several("findings").into_iter().map(|kind| kind.string().map(String::from)).collect::<Result<_>>()?;
        Ok(Self {
            shaders: Shaders::load(root, &mut job, &mut program_names)?,
            slots: Slots::beside(&job.shaders),
            harnesses: Vec::new(),
            small_tests: Vec::new(),
            root,
            job,
            room: MAX_TOTAL_BYTES,
            program_names,
            pipelines: BTreeMap::new(),
            record_shapes: HashMap::new(),
            scope: Scope::default(),
            uses: HashMap::new(),
            buffer_shapes: HashMap::new(),
            counters: Vec::new(),
            textures: HashMap::new(),
        })
    }

    /// The most bytes that one more resource may have.
    fn limit(&self) -> usize {
        self.room.min(Job::MAX_RESOURCE_BYTES as u64) as usize
    }

    /// Counts memory against the job's total. Call it before allocating.
    fn spend(&mut self, at: Node, bytes: usize) -> Result<()> {
        let excess =
            || at.error(format!("with these {bytes} bytes the job passes its limit of {MAX_TOTAL_BYTES} in all"));
        self.room = self.room.checked_sub(bytes as u64).ok_or_else(excess)?;
        Ok(())
    }

    /// As [`Self::spend`], for one buffer, image or table.
    fn spend_on_resource(&mut self, at: Node, bytes: usize) -> Result<()> {
        if bytes > Job::MAX_RESOURCE_BYTES {
            return Err(at.error(format!("this takes more than the limit of {} bytes", Job::MAX_RESOURCE_BYTES)));
        }
        self.spend(at, bytes)
    }
}
