//! A [`Job`] to a job file, with its modules and data beside it.
//!
//! What is written reads back as a job that gives the same bits, with no compiler and no other file. So every
//! convenience is gone, and each thing is said by its raw twin. Where that loses nothing, small data is shown as the
//! shaders see it, and repeated steps are folded.

mod bindings;
mod expectations;
mod files;
mod item;
mod keys;
mod programs;
mod repeats;
mod resources;
mod steps;
mod structures;
mod values;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spvray_job::{AddressSpace, Binding, Handle, Job, Pipeline, Shader, Structure, TableLimits};
use spvray_module::Shape;

use self::files::Files;
use self::item::{Item, Table};
use self::keys::Keys;
use crate::declared::{Declared, declarations};
use crate::{MAX_FILE_BYTES, VERSION};

/// The name of the job file among the files.
pub const JOB_FILE: &str = "job.toml";

/// A file, by its path from the job's folder.
pub type File<'j> = (String, Cow<'j, [u8]>);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Malformed(#[from] spvray_job::Malformed),
    #[error(transparent)]
    Module(#[from] spvray_module::Error),
    #[error("{}: cannot be read: {cause}", path.display())]
    Reference { path: std::path::PathBuf, cause: std::io::Error },
    #[error("its job file would take {0} bytes, more than the limit of {MAX_FILE_BYTES}")]
    TooLong(usize),
}

type Result<T> = std::result::Result<T, Error>;

/// The files of a job, with [`JOB_FILE`] last. No two have the same contents. `heading` becomes its first comment.
pub fn freeze<'j>(job: &'j Job, heading: &str) -> Result<Vec<File<'j>>> {
    job.validate()?;
    let mut writer = Writer::new(job)?;
    let (steps, bindings) = writer.steps()?;
    let sections = [
        vec![item::comment(heading) + &top(job).lines()],
        vec![writer.shaders().section("shaders")],
        writer.pipelines(),
        writer.structures(),
        writer.buffers(),
        writer.images(),
        writer.samplers(),
        bindings.iter().map(|bindings| bindings.section("bindings")).collect(),
        repeats::fold(steps).iter().map(|step| step.section("[steps]")).collect(),
    ];
    let text = sections.concat().join("\n");
    if text.len() > MAX_FILE_BYTES {
        return Err(Error::TooLong(text.len()));
    }
    Ok(writer.files.into_iter().chain([(JOB_FILE.into(), text.into_bytes().into())]).collect())
}

/// A job file in the making. Each module of this folder adds the methods for one part of it.
struct Writer<'j> {
    job: &'j Job,
    addresses: AddressSpace,
    /// For meshes that need an address only in the file.
    lent_addresses: HashMap<Handle<Structure>, u64>,
    keys: Keys,
    files: Files<'j>,
    /// For each shader of a pipeline. No other is written.
    declared: BTreeMap<Handle<Shader>, Vec<Declared>>,
    /// What the reader will make of each name of a type.
    types: HashMap<String, Option<Arc<Shape>>>,
    bindings: HashMap<(Handle<Pipeline>, *const Vec<Binding>), Table>,
}

impl<'j> Writer<'j> {
    fn new(job: &'j Job) -> Result<Self> {
        let shaders = job.pipelines.iter().flat_map(Pipeline::shaders);
        let declared = shaders.map(|shader| Ok((shader, declarations(shader, &job.shaders[shader])?)));
        let declared: BTreeMap<_, _> = declared.collect::<Result<_>>()?;
        Ok(Self {
            job,
            addresses: job.address_space(),
            lent_addresses: structures::lend_addresses(job),
            keys: Keys::of(job, declared.keys().copied()),
            files: Files::default(),
            declared,
            types: HashMap::new(),
            bindings: HashMap::new(),
        })
    }

    fn declared_by(&self, pipeline: Handle<Pipeline>) -> impl Iterator<Item = &Declared> {
        self.job.pipelines[pipeline].shaders().into_iter().flat_map(|shader| &self.declared[&shader])
    }
}

fn top(job: &Job) -> Table {
    let (limits, default) = (job.table_limits, TableLimits::default());
    let limits = Table::default()
        .unless("handle_alignment", limits.handle_alignment, default.handle_alignment)
        .unless("base_alignment", limits.base_alignment, default.base_alignment)
        .unless("max_stride", limits.max_stride, default.max_stride);
    Table::default()
        .with("version", VERSION)
        .unless("subgroup_size", job.subgroup_size, Job::default().subgroup_size)
        .unless("table_limits", limits, Table::default())
        .unless("unmarked_addresses", job.has_unmarked_addresses, false)
        .unless("findings", Item::list(&job.expected_findings), Item::List(Vec::new()))
}
