//! TOML job files. `docs/job-files.md` is the reference for the format.
//!
//! A buffer's layout comes from the shaders that it is bound to, and its contents may hold the address of any other. So
//! [`parse`] goes in passes: it loads the shaders, declares every name, finds what each dispatch binds, and only then
//! fills buffers and images, describes acceleration structures and lists the steps.

mod bindings;
mod buffers;
mod builds;
mod camera;
mod cases;
mod descriptors;
mod dispatches;
mod edit;
mod expectations;
mod fragments;
mod geometry;
mod images;
mod instances;
mod mesh_data;
mod meshes;
mod micromaps;
mod node;
mod pipelines;
mod placement;
mod pointers;
mod raw_expectations;
mod records;
mod samplers;
mod scope;
mod shaders;
mod small_tests;
mod step_kinds;
mod steps;
mod transfers;
mod types;
mod values;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use spvray_format::declared::{Declared, declarations};
pub use spvray_format::words::STAGES;
pub use spvray_format::{MAX_FILE_BYTES, VERSION};
use spvray_job::{
    AddressSpace, Buffer, Build, Handle, Image, Job, Pipeline, Sampler, Span, Structure, TableLimits, Tables,
};
use spvray_module::Shape;

pub use self::edit::{Edit, Part, parts_of};
pub(crate) use self::images::widest_format;
use self::node::{Document, Names, Node};
use self::scope::Scope;
use self::shaders::Shaders;
pub(crate) use self::shaders::{CALLEES, HIT_STAGES};
pub(crate) use self::types::{merge, runtime_array};
use crate::harness::{Interface, Slots};
use crate::value::FrameCounter;
use crate::{Error, Result};

/// The most bytes in all of a job's buffers, images, tables, meshes and expectations.
pub const MAX_TOTAL_BYTES: u64 = 8 << 30;
/// The most steps, with repeats counted out.
pub const MAX_STEPS: usize = 1 << 20;

const SECTIONS: [&str; 16] = [
    "version",
    "subgroup_size",
    "table_limits",
    "unmarked_addresses",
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
    /// For each of the job's aliases.
    pub alias_shapes: Vec<Option<Arc<Shape>>>,
    pub small_tests: Vec<SmallTest>,
    /// What gives the structures their first contents, for a caller that leaves out the job's own steps.
    pub first_builds: Vec<Build>,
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
    loader.describe_structures()?;
    let last_frame = loader.add_steps()?;
    let first_builds = loader.add_first_builds()?;
    loader.imply_pipeline_flags();
    let Loader { job, buffer_shapes, alias_shapes, small_tests, counters, .. } = loader;
    let frame_counters = if last_frame == 0 { Vec::new() } else { counters };
    job.validate().map_err(Error::new)?;
    Ok(TypedJob { job, buffer_shapes, alias_shapes, small_tests, first_builds, frame_counters })
}

fn table_limits(node: Node) -> Result<TableLimits> {
    node.with_keys(&["handle_alignment", "base_alignment", "max_stride"])?;
    let default = TableLimits::default();
    Ok(TableLimits {
        handle_alignment: node.read("handle_alignment", |it| it.power_of_two(32))?.unwrap_or(default.handle_alignment),
        base_alignment: node.read("base_alignment", |it| it.power_of_two(64))?.unwrap_or(default.base_alignment),
        max_stride: node.read("max_stride", |it| it.within(0..=u32::MAX))?.unwrap_or(default.max_stride),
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

type Texture = (Handle<Image>, Handle<Sampler>);

/// The bytes that a step names, with their type if they have one.
struct Target {
    span: Span,
    shape: Option<Arc<Shape>>,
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
    /// Each with the tables that it lists.
    pipelines: BTreeMap<&'a str, (Handle<Pipeline>, Tables)>,
    /// The ray pipelines that were given no `flags`.
    unflagged: Vec<Handle<Pipeline>>,
    /// The buffers that hold the tables.
    tables: HashMap<Handle<Buffer>, records::Laid>,
    scope: Scope<'a>,
    /// For the name of a buffer or image, the declarations that it is bound to.
    uses: HashMap<&'a str, Vec<Declared>>,
    buffer_shapes: HashMap<Handle<Buffer>, Arc<Shape>>,
    alias_shapes: Vec<Option<Arc<Shape>>>,
    counters: Vec<(Handle<Buffer>, FrameCounter)>,
    /// How each structure is built, unless a step says otherwise.
    descriptions: BTreeMap<Handle<Structure>, Build>,
    /// Of the buffers that were given addresses, once a build or a table has asked.
    addresses: OnceCell<AddressSpace>,
    /// The files that builds read whole, which many geometries may share.
    shared_files: HashMap<PathBuf, Arc<Vec<u8>>>,
    /// By mesh, once they have been decoded.
    textures: HashMap<&'a str, Vec<Texture>>,
    /// The bindings that are left for harnesses.
    slots: Slots,
    /// In the order of their steps.
    harnesses: Vec<small_tests::Prepared>,
    small_tests: Vec<SmallTest>,
}

impl<'a> Loader<'a> {
    fn new(root: Node<'a>) -> Result<Self> {
        let (mut job, mut program_names) = (Job::default(), Names::default());
        job.subgroup_size = root.read("subgroup_size", |size| size.power_of_two(64))?.unwrap_or(job.subgroup_size);
        job.table_limits = root.read("table_limits", table_limits)?.unwrap_or_default();
        job.has_unmarked_addresses = root.read("unmarked_addresses", Node::boolean)?.unwrap_or(false);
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
            unflagged: Vec::new(),
            tables: HashMap::new(),
            scope: Scope::default(),
            uses: HashMap::new(),
            buffer_shapes: HashMap::new(),
            alias_shapes: Vec::new(),
            counters: Vec::new(),
            descriptions: BTreeMap::new(),
            addresses: OnceCell::new(),
            shared_files: HashMap::new(),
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
