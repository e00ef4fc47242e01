//! What builds do, short of making a tree: they `read` their inputs, and may break `rules`.
//!
//! The engine makes trees of the [`Contents`], and reports each [`Fault`] as a finding. The Vulkan runner keeps the same
//! [`Builds`], so that it gives no driver what could crash it.

mod contents;
mod fault;
mod read;
mod rules;
mod wording;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use self::contents::{BoxList, Contents, Primitives, TriangleList};
pub use self::fault::{Change, Fault, Field, Flaw};
use self::read::Reader;
use crate::instance_flags::DISABLE_MICROMAPS;
use crate::{
    AddressSpace, Buffer, Build, Handle, Inputs, Job, Level, ReadBuffer, Structure, StructureCopy, build_flags,
};

/// What a structure holds.
#[derive(Debug)]
pub struct Built {
    pub flags: u32,
    pub inputs: Arc<Inputs>,
    pub contents: Arc<Contents>,
    /// For a top level, the bottom levels of its instances, each with the version that it had then.
    bottom_levels: Vec<(Handle<Structure>, Option<u64>)>,
    /// It stays the same while the contents do.
    version: u64,
}

/// The state of a job's structures. A clone is cheap, and is a snapshot.
#[derive(Clone, Debug)]
pub struct Builds {
    built: Vec<Option<Arc<Built>>>,
    addresses: Arc<AddressSpace>,
    bottom_levels: Arc<HashMap<u64, Handle<Structure>>>,
    destroyed: Arc<HashSet<Handle<Structure>>>,
    versions: u64,
}

impl Builds {
    /// Before any step.
    pub fn new(job: &Job) -> Self {
        let bottom_levels = job.structures.handles().filter(|&it| job.structures[it].level == Level::Bottom);
        let bottom_levels = bottom_levels.filter_map(|it| Some((job.structures[it].address?, it))).collect();
        Self {
            built: vec![None; job.structures.len()],
            addresses: job.address_space().into(),
            bottom_levels: Arc::new(bottom_levels),
            destroyed: Arc::new(job.structures.handles().filter(|&it| job.structures[it].is_destroyed).collect()),
            versions: 0,
        }
    }

    pub fn get(&self, structure: Handle<Structure>) -> Option<&Built> {
        self.built[structure.index()].as_deref()
    }

    /// Builds or updates a structure, and gives the faults of the command. A faulty one does what it can: an illegal
    /// update builds anew, and what cannot be read is inactive. [`Self::flaws`] has the faults of the data.
    pub fn build(&mut self, build: &Build, read: ReadBuffer) -> Vec<Fault> {
        let mut reader = Reader::new(&self.addresses, &self.bottom_levels, read, build.target);
        let (contents, mut faults) = (reader.contents(&build.inputs), reader.faults);
        let fault = |flaw| Fault::of(build.target, flaw);
        match build.update_of.map(|source| (source, self.get(source))) {
            None => {}
            Some((source, None)) => faults.push(fault(Flaw::UpdateOfUnbuilt(source))),
            Some((source, Some(old))) if old.flags & build_flags::ALLOW_UPDATE == 0 => {
                faults.push(fault(Flaw::UpdateNotAllowed(source)));
            }
            Some((_, Some(old))) => {
                faults.extend(rules::update(build, &contents, old.flags, &old.inputs, &old.contents))
            }
        }
        let references = || (0..).zip(contents.instances()).filter_map(|(at, it)| Some((at, it.bottom_level?)));
        let destroyed = references().filter(|(_, level)| self.destroyed.contains(level));
        let destroyed = destroyed.map(|(instance, bottom_level)| Flaw::InstanceOfDestroyed { instance, bottom_level });
        let unbuilt = references().filter(|(_, level)| self.get(*level).is_none() && !self.destroyed.contains(level));
        let unbuilt = unbuilt.map(|(instance, bottom_level)| Flaw::InstanceOfUnbuilt { instance, bottom_level });
        faults.extend(Fault::first_of(build.target, None, destroyed));
        faults.extend(Fault::first_of(build.target, None, unbuilt));
        let forbids_disabling = |level| {
            self.get(level)
                .is_some_and(|it| it.flags & build_flags::ALLOW_DISABLE_MICROMAPS == 0 && it.inputs.has_micromaps())
        };
        let disabling = references()
            .filter(|&(at, level)| contents.instances()[at].flags & DISABLE_MICROMAPS != 0 && forbids_disabling(level));
        let disabling = disabling.map(|(instance, bottom_level)| Flaw::DisablingNotAllowed { instance, bottom_level });
        faults.extend(Fault::first_of(build.target, None, disabling));
        let moves = build.inputs.moves()
            || references().any(|(_, level)| {
                self.get(level).is_some_and(|it| it.flags & build_flags::MOTION != 0 && it.inputs.moves())
            });
        faults.extend((moves && build.flags & build_flags::MOTION == 0).then(|| fault(Flaw::MotionNotAllowed)));
        faults.extend(rules::flags(build).chain(rules::micromaps(build.target, &contents)));

        let mut bottom_levels: Vec<_> = contents.instances().iter().filter_map(|it| it.bottom_level).collect();
        bottom_levels.sort();
        bottom_levels.dedup();
        let bottom_levels = bottom_levels.into_iter().map(|level| (level, self.version(level))).collect();
        let same = self.get(build.target).filter(|old| *old.contents == contents);
        let same = same.map(|old| (old.contents.clone(), old.version));
        self.versions += 1;
        let (contents, version) = same.unwrap_or_else(|| (contents.into(), self.versions));
        let built = Built { flags: build.flags, inputs: build.inputs.clone(), contents, bottom_levels, version };
        self.built[build.target.index()] = Some(built.into());
        faults
    }

    pub fn copy(&mut self, StructureCopy { from, to, compact }: StructureCopy) -> Option<Fault> {
        self.built[to.index()] = self.built[from.index()].clone();
        let flaw = match self.get(from) {
            None => Flaw::CopyOfUnbuilt(from),
            Some(built) if compact && built.flags & build_flags::ALLOW_COMPACTION == 0 => {
                Flaw::CompactionNotAllowed(from)
            }
            Some(_) => return None,
        };
        Some(Fault::of(to, flaw))
    }

    /// What is wrong with the vertices, boxes or instances that a structure holds. This looks at them all.
    pub fn flaws(&self, structure: Handle<Structure>) -> Vec<Fault> {
        self.get(structure).map_or(Vec::new(), |built| rules::flaws(structure, &built.contents))
    }

    /// Reads what a build would, and changes nothing.
    pub fn rehearse(&self, build: &Build, read: ReadBuffer) {
        Reader::new(&self.addresses, &self.bottom_levels, read, build.target).contents(&build.inputs);
    }

    /// Whether a bottom level's buffers now hold other triangles or boxes than it was built of.
    pub fn is_stale(&self, structure: Handle<Structure>, read: ReadBuffer) -> bool {
        let Some(built) = self.get(structure) else { return false };
        let now = Reader::new(&self.addresses, &self.bottom_levels, read, structure).contents(&built.inputs);
        built.contents.geometries().iter().zip(now.geometries()).any(|((was, _), (is, _))| !was.lie_as(is))
    }

    /// The buffers that a build reads.
    pub fn buffers_of<'a>(&'a self, inputs: &'a Inputs) -> impl Iterator<Item = Handle<Buffer>> {
        inputs.pointers().into_iter().filter_map(|pointer| Some(self.addresses.reach(pointer)?.buffer))
    }

    /// A bottom level that has changed since a top level was built over it.
    pub fn changed_under(&self, top_level: Handle<Structure>) -> Option<Handle<Structure>> {
        let mut bottom_levels = self.get(top_level)?.bottom_levels.iter();
        bottom_levels.find(|&&(level, version)| self.version(level) != version).map(|&(level, _)| level)
    }

    fn version(&self, structure: Handle<Structure>) -> Option<u64> {
        self.get(structure).map(|built| built.version)
    }
}
