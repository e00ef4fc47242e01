//! The steps that bring a job's acceleration structures to where the program's are.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spvray_job::build::{Builds, Flaw};
use spvray_job::{self as job, BufferRange, Build, Handle, Inputs, Level, Pointer, Step, StructureCopy};

use super::draft::Draft;
use crate::process::lock;
use crate::track::history::{History, Made, Snapshot, Structure};
use crate::track::{Objects, Ref, Supported};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The meshes of instances are left empty.
    Shallow,
    Whole,
}

/// When a structure's steps come. A mesh that was built after a top level that holds it comes late, as it did.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Early,
    Top,
    Late,
}

#[derive(Default)]
struct Steps {
    builds: Vec<Build>,
    copies: Vec<StructureCopy>,
    updates: Vec<Build>,
}

pub fn name(structure: &Ref<Structure>) -> String {
    let kind = if level(structure) == Level::Top { "top_level" } else { "mesh" };
    structure.name().unwrap_or_else(|| format!("{kind}{}", structure.number))
}

/// A generic one that was never built can only have been bound.
pub fn level(structure: &Structure) -> Level {
    lock(&structure.level).unwrap_or(Level::Top)
}

/// A top level that holds a destroyed mesh is no fault until a ray enters it. So one that may go unused is left out.
pub fn has_lost_a_mesh(objects: &Objects, top_level: &Structure) -> bool {
    let is_gone = |&address: &u64| objects.structure_at(address).is_some_and(|mesh| !mesh.is_alive());
    let history = top_level.history().and_then(Result::ok);
    history.is_some_and(|history| history.latest().is_some_and(|made| made.references.iter().any(is_gone)))
}

impl Draft {
    pub fn structure(&mut self, structure: &Ref<Structure>) -> Handle<job::Structure> {
        let known = self.structures.iter().find(|(known, _)| Arc::ptr_eq(known, structure)).map(|&(_, handle)| handle);
        known.unwrap_or_else(|| {
            let handle = self.new_structure(structure, level(structure));
            self.structures.push((structure.clone(), handle));
            handle
        })
    }

    fn new_structure(&mut self, structure: &Ref<Structure>, level: Level) -> Handle<job::Structure> {
        let (address, is_destroyed) = (structure.address.get().copied(), !structure.is_alive());
        self.job.structures.add(job::Structure { address, is_destroyed, ..job::Structure::new(name(structure), level) })
    }

    /// Adds the builds of the structures so far, and of the meshes that those hold.
    pub fn add_builds(&mut self, objects: &Objects, depth: Depth) -> Supported<()> {
        let mesh_at = |&address: &u64| objects.structure_at(address).filter(|it| *lock(&it.level) != Some(Level::Top));
        let (mut turns, mut meshes) = (BTreeMap::<Turn, Steps>::new(), BTreeMap::new());
        for (structure, handle) in self.structures.clone() {
            let Some(mut history) = history(&structure)? else { continue };
            // The meshes of an earlier build may be gone, with nobody at fault. Then the update has to stand for both.
            let was_filled =
                |it: &Ref<Structure>, made: &Made| it.filled_at.get().is_some_and(|&time| time < made.time);
            let is_whole = |made: &Made| {
                made.references.iter().all(|it| mesh_at(it).is_some_and(|it| it.is_alive() && was_filled(&it, made)))
            };
            if history.update.is_some() && history.build.as_deref().is_some_and(|build| !is_whole(build)) {
                history.build = history.update.take();
            }
            for made in history.build.iter().chain(&history.update) {
                for mesh in made.references.iter().filter_map(mesh_at) {
                    let turn = if was_filled(&mesh, made) { Turn::Early } else { Turn::Late };
                    let (_, latest) = meshes.entry(mesh.number).or_insert((mesh, turn));
                    *latest = turn.max(*latest);
                }
            }
            self.add_history(handle, &history, turns.entry(Turn::Top).or_default())?;
        }
        for (mesh, turn) in meshes.into_values() {
            let (handle, steps) = (self.new_structure(&mesh, Level::Bottom), turns.entry(turn).or_default());
            match depth {
                Depth::Shallow => {
                    steps.builds.extend(mesh.history().map(|_| Build::new(handle, Inputs::Geometries(Vec::new()))))
                }
                Depth::Whole => history(&mesh)?.map_or(Ok(()), |history| self.add_history(handle, &history, steps))?,
            }
        }
        for Steps { builds, copies, updates } in turns.into_values() {
            let copies = copies.into_iter().map(Step::CopyStructure);
            self.job.steps.extend(Step::building(builds).chain(copies).chain(Step::building(updates)));
        }
        Ok(())
    }

    fn add_history(&mut self, target: Handle<job::Structure>, history: &History, steps: &mut Steps) -> Supported<()> {
        if let Some(made) = &history.build {
            let level = made.inputs.level();
            let source = history
                .wrongly_compacted_from
                .clone()
                .map(|name| self.job.structures.add(job::Structure::new(name, level)));
            steps.builds.push(self.build(source.unwrap_or(target), made)?);
            steps.copies.extend(source.map(|from| StructureCopy { from, to: target, compact: true }));
        }
        if let Some(made) = &history.update {
            steps.updates.push(Build { update_of: Some(target), ..self.build(target, made)? });
        }
        Ok(())
    }

    fn build(&mut self, target: Handle<job::Structure>, made: &Made) -> Supported<Build> {
        let mut inputs = made.inputs.clone();
        let sources: HashMap<_, _> =
            made.sources.iter().map(|(address, snapshot, offset)| (*address, (snapshot, *offset))).collect();
        for pointer in inputs.pointers_mut() {
            if let Pointer::Address(address) = *pointer
                && let Some(&(snapshot, offset)) = sources.get(&address)
            {
                *pointer = Pointer::Buffer { buffer: self.snapshot(snapshot)?, offset };
            }
        }
        Ok(Build { target, update_of: None, flags: made.flags, inputs: inputs.into() })
    }

    /// The program's buffer itself, if the job has it and it still holds what builds read. Otherwise a buffer that is
    /// still to be [filled](Self::fill_snapshots).
    fn snapshot(&mut self, snapshot: &Arc<Snapshot>) -> Supported<Handle<job::Buffer>> {
        if let Some(&(_, known)) = self.snapshots.iter().rfind(|(known, _)| Arc::ptr_eq(known, snapshot)) {
            return Ok(known);
        }
        let buffer = &snapshot.buffer;
        if !buffer.address.get().is_some_and(|address| address.is_multiple_of(16)) {
            return Err("a build from a buffer whose address is no multiple of 16 is not supported".into());
        }
        let is_unchanged = |range: &&BufferRange| {
            let bytes = &self.job.buffers[range.buffer].data.bytes;
            range.size == bytes.len() && snapshot.agrees(0, bytes)
        };
        let handle = match self.buffers.get(&buffer.number).filter(is_unchanged) {
            Some(range) => range.buffer,
            None => {
                let suffix = if self.buffers.contains_key(&buffer.number) { "_as_built" } else { "" };
                let name = self.name(&(buffer.name().unwrap_or_else(|| format!("buffer{}", buffer.number)) + suffix));
                let data = self.blank(&name, snapshot.len().max(1))?.into();
                self.job.buffers.add(job::Buffer { name, data, address: None })
            }
        };
        self.snapshots.push((snapshot.clone(), handle));
        Ok(handle)
    }

    pub fn fill_snapshots(&mut self) {
        for (snapshot, buffer) in &self.snapshots {
            let job::Buffer { data, address, .. } = &mut self.job.buffers[*buffer];
            if address.is_none() {
                data.bytes = snapshot.read(0..data.bytes.len());
            }
        }
    }

    /// Whether a build has a fault that a driver might not survive. `with_indices` looks through those too.
    pub fn has_faulty_build(&self, with_indices: bool) -> bool {
        let snapshots: HashMap<_, _> = self.snapshots.iter().map(|(snapshot, buffer)| (*buffer, snapshot)).collect();
        let mut builds = Builds::new(&self.job);
        let mut is_faulty = |build: &Build| {
            let faults = builds.build(build, &mut |range| snapshots[&range.buffer].read(range.offset..range.end()));
            let has_stray_index =
                || builds.flaws(build.target).iter().any(|it| matches!(it.flaw, Flaw::VertexIndex { .. }));
            !faults.is_empty() || with_indices && has_stray_index()
        };
        // After a wrong compaction there is a finding already, and the copy is needed to judge what follows.
        let is_plain = self.job.steps.iter().all(|step| !matches!(step, Step::CopyStructure(_)));
        is_plain && self.job.builds().any(&mut is_faulty)
    }
}

fn history(structure: &Ref<Structure>) -> Supported<Option<History>> {
    structure.history().transpose().map_err(|cause| format!("for the build of `{}`, {cause}", name(structure)))
}
