//! A job's acceleration structures, as its steps leave them, and the trees that rays go through.
//!
//! A build only reads its inputs. Trees grow when a dispatch needs them, all at once, and one is kept for as long as
//! its structure holds the same.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use spvray_accel::{self as accel, Blas, Hit, Mapping, MicroState, Tlas};
use spvray_job::build::{Builds, Built, Contents, Fault, Primitives};
use spvray_job::{
    Buffer, Build, Handle, Inputs, Instance, Job, Level, Micromap, Motion, ReadBuffer, Resource, Structure,
    StructureCopy, Subdivision, build_flags,
};

/// The structures while steps change them.
pub struct Structures {
    builds: Builds,
    scenes: Arc<Scenes>,
    /// Whether the scenes are those of the builds.
    is_grown: bool,
    /// The buffers that may have been written since a build read them, or since [`Self::take_stale`].
    written: BTreeSet<Handle<Buffer>>,
}

/// The structures as one dispatch finds them.
pub struct Scenes {
    pub builds: Builds,
    /// By structure. A bottom level has a tree only if an instance refers to it.
    bottom_levels: Vec<Option<Tree<Blas>>>,
    top_levels: Vec<Option<Tree<Tlas>>>,
    /// Whether any of those bottom levels keeps its vertices from shaders.
    hides_vertices: bool,
}

/// A tree, and what it was made of.
type Tree<T> = (Arc<Contents>, Arc<T>);

/// The trees that had to be made anew.
#[derive(Clone, Copy, Default)]
pub struct Growth {
    pub structures: usize,
    /// Their primitives and instances.
    pub items: usize,
}

impl Structures {
    /// Before any step. The trees of `earlier` are used again where they fit.
    pub fn new(job: &Job, earlier: Arc<Scenes>) -> Self {
        Self { builds: Builds::new(job), scenes: earlier, is_grown: false, written: BTreeSet::new() }
    }

    /// Gives the faults of the command, and with `examine` those of any data that it changed.
    pub fn build(&mut self, build: &Build, read: ReadBuffer, examine: bool) -> Vec<Fault> {
        self.is_grown = false;
        self.builds.buffers_of(&build.inputs).for_each(|buffer| _ = self.written.remove(&buffer));
        let contents = |builds: &Builds| builds.get(build.target).map(|built| built.contents.clone());
        let before = contents(&self.builds);
        let mut faults = self.builds.build(build, read);
        let is_same = before.zip(contents(&self.builds)).is_some_and(|(old, new)| Arc::ptr_eq(&old, &new));
        if examine && !is_same {
            faults.extend(self.builds.flaws(build.target));
        }
        faults
    }

    /// Reads what a build would, and changes nothing.
    pub fn rehearse(&self, build: &Build, read: ReadBuffer) {
        self.builds.rehearse(build, read);
    }

    pub fn copy(&mut self, copy: StructureCopy) -> Option<Fault> {
        self.is_grown = false;
        self.builds.copy(copy)
    }

    pub fn note_write(&mut self, resource: Resource) {
        if let Resource::Buffer(buffer) = resource {
            self.written.insert(buffer);
        }
    }

    /// Whether any structure was built from a resource.
    pub fn have_read(&self, job: &Job, resource: Resource) -> bool {
        let mut built = job.structures.handles().filter_map(|structure| self.builds.get(structure));
        built.any(|it| self.builds.buffers_of(&it.inputs).any(|buffer| Resource::Buffer(buffer) == resource))
    }

    /// The meshes in use whose buffers have been given other positions since their builds.
    pub fn take_stale(&mut self, job: &Job, read: ReadBuffer) -> Vec<Handle<Structure>> {
        let (written, builds) = (std::mem::take(&mut self.written), &self.builds);
        let in_use = job
            .structures
            .handles()
            .filter(|it| !written.is_empty() && self.scenes.bottom_levels[it.index()].is_some());
        let is_written = |built: &Built| builds.buffers_of(&built.inputs).any(|buffer| written.contains(&buffer));
        in_use.filter(|&mesh| builds.get(mesh).is_some_and(is_written) && builds.is_stale(mesh, read)).collect()
    }

    /// Brings the trees up to date, on the current thread pool. `spare` may have some that fit.
    pub fn grow(&mut self, job: &Job, spare: &Scenes) -> (Arc<Scenes>, Growth) {
        let mut growth = Growth::default();
        if !self.is_grown {
            self.scenes = Scenes::grow(job, &self.builds, [&self.scenes, spare], &mut growth).into();
            self.is_grown = true;
        }
        (self.scenes.clone(), growth)
    }
}

impl Scenes {
    /// Those of a job that has built nothing.
    pub fn new(job: &Job) -> Self {
        let count = job.structures.len();
        Self {
            builds: Builds::new(job),
            bottom_levels: vec![None; count],
            top_levels: vec![None; count],
            hides_vertices: false,
        }
    }

    fn grow(job: &Job, builds: &Builds, earlier: [&Self; 2], growth: &mut Growth) -> Self {
        let contents = |structure: Handle<Structure>| Some((structure, &builds.get(structure)?.contents));
        let top_levels = job.structures.handles().filter(|&it| job.structures[it].level == Level::Top);
        let top_levels: Vec<_> = top_levels.filter_map(contents).collect();
        let instances = top_levels.iter().flat_map(|(_, contents)| contents.instances());
        let in_use: BTreeSet<_> = instances.filter_map(|instance| instance.bottom_level).collect();
        let hides_vertices = in_use.iter().filter_map(|&it| builds.get(it)).any(hides_vertices);

        let bottom_levels = trees(
            job,
            &Vec::from_iter(in_use.into_iter().filter_map(contents)),
            earlier.map(|scenes| &scenes.bottom_levels[..]),
            |_, _| true,
            |contents| Blas::build(contents.geometries().iter().map(geometry).collect()),
            growth,
        );
        let blas = |instance: &Instance| Some(&bottom_levels[instance.bottom_level?.index()].as_ref()?.1);
        let has_same_bottom_levels = |contents: &Contents, tlas: &Tlas| {
            let mut pairs = contents.instances().iter().zip(tlas.instances());
            pairs.all(|(wanted, held)| blas(wanted).map(Arc::as_ptr) == held.blas.as_ref().map(Arc::as_ptr))
        };
        let top_levels = trees(
            job,
            &top_levels,
            earlier.map(|scenes| &scenes.top_levels[..]),
            has_same_bottom_levels,
            |contents| Tlas::build(contents.instances().iter().map(|it| instance(it, blas(it))).collect()),
            growth,
        );
        Self { builds: builds.clone(), bottom_levels, top_levels, hides_vertices }
    }

    /// `None` unless it is a top level that has been built.
    #[inline]
    pub fn top_level(&self, structure: Handle<Structure>) -> Option<&Tlas> {
        self.top_levels[structure.index()].as_ref().map(|(_, tlas)| &**tlas)
    }

    pub fn is_built_for_motion(&self, structure: Handle<Structure>) -> bool {
        self.builds.get(structure).is_some_and(|built| built.flags & build_flags::MOTION != 0)
    }

    /// The bottom level of an instance.
    pub fn bottom_level(&self, top_level: Handle<Structure>, instance: u32) -> Option<Handle<Structure>> {
        self.builds.get(top_level)?.contents.instances().get(instance as usize)?.bottom_level
    }

    pub fn has_boxes(&self) -> bool {
        let mut geometries = self.bottom_levels.iter().flatten().filter_map(|(it, _)| it.geometries().first());
        geometries.any(|(primitives, _)| matches!(primitives, Primitives::Boxes(_)))
    }

    /// Whether the geometry of a hit, in one of the top levels, allows only one any-hit call for each primitive.
    pub fn forbids_duplicates(&self, scene: &Tlas, hit: &Hit) -> bool {
        match self.mesh_of(scene, hit).map(|built| &*built.inputs) {
            Some(Inputs::Geometries(all)) => all[hit.geometry as usize].no_duplicate_any_hit,
            Some(Inputs::Instances(_) | Inputs::InstanceArray(_)) | None => false,
        }
    }

    /// Whether the mesh of a hit was built without the flag that lets shaders read its vertices.
    pub fn hides_vertices(&self, scene: Option<&Tlas>, hit: &Hit) -> bool {
        self.hides_vertices && scene.and_then(|scene| self.mesh_of(scene, hit)).is_some_and(hides_vertices)
    }

    fn mesh_of(&self, scene: &Tlas, hit: &Hit) -> Option<&Built> {
        let (contents, _) = self.top_levels.iter().flatten().find(|(_, tlas)| std::ptr::eq(&**tlas, scene))?;
        self.builds.get(contents.instances().get(hit.instance as usize)?.bottom_level?)
    }
}

fn hides_vertices(mesh: &Built) -> bool {
    mesh.flags & build_flags::ALLOW_DATA_ACCESS == 0
}

/// A tree for each of `wanted`, by structure: an `earlier` one that was made of the same and still `fits`, or a new one.
fn trees<T: Send + Sync>(
    job: &Job,
    wanted: &[(Handle<Structure>, &Arc<Contents>)],
    earlier: [&[Option<Tree<T>>]; 2],
    fits: impl Fn(&Contents, &T) -> bool + Sync,
    make: impl Fn(&Contents) -> T + Sync,
    growth: &mut Growth,
) -> Vec<Option<Tree<T>>> {
    let tree = |&(structure, contents): &(Handle<Structure>, &Arc<Contents>)| {
        let mut candidates = earlier.iter().filter_map(|trees| trees[structure.index()].as_ref());
        match candidates.find(|(old, tree)| (Arc::ptr_eq(old, contents) || old == contents) && fits(contents, tree)) {
            Some((_, tree)) => (tree.clone(), false),
            None => (Arc::new(make(contents)), true),
        }
    };
    let made: Vec<_> = wanted.par_iter().map(tree).collect();
    let mut all = vec![None; job.structures.len()];
    for (&(structure, contents), (tree, is_new)) in wanted.iter().zip(made) {
        if is_new {
            let primitives = contents.geometries().iter().map(|(primitives, _)| primitives.count());
            growth.structures += 1;
            growth.items += primitives.sum::<usize>() + contents.instances().len();
        }
        all[structure.index()] = Some((contents.clone(), tree));
    }
    all
}

fn geometry((primitives, opaque): &(Primitives, bool)) -> accel::Geometry {
    match primitives {
        Primitives::Triangles(triangles) => {
            let indices = (0..triangles.count).into_par_iter().with_min_len(4096);
            accel::Geometry {
                primitives: accel::Primitives::Triangles(indices.map(|index| triangles.get(index)).collect()),
                opaque: *opaque,
                ends: triangles.ends().collect(),
                micromap: triangles.micromap.as_deref().map(|it| micromap(it, triangles.count)),
            }
        }
        Primitives::Boxes(boxes) => accel::Geometry::new(
            accel::Primitives::Boxes((0..boxes.count).map(|index| boxes.get(index)).collect()),
            *opaque,
        ),
    }
}

/// A triangle for which it has nothing is left to the any-hit shader.
fn micromap(given: &Micromap, count: usize) -> accel::Micromap {
    let mapping = |triangle| match given.subdivision(triangle) {
        Ok(Subdivision::Listed(it)) => {
            Mapping::Subdivided { offset: it.offset, level: it.level as u8, bits: it.format as u8 }
        }
        Ok(Subdivision::Special(state)) => Mapping::Whole(MicroState::ALL[usize::from(state)]),
        Err(_) => Mapping::Whole(MicroState::UnknownOpaque),
    };
    accel::Micromap { triangles: (0..count).map(mapping).collect(), data: given.data.clone() }
}

fn instance(instance: &Instance, blas: Option<&Arc<Blas>>) -> accel::Instance {
    accel::Instance {
        blas: blas.cloned(),
        transform: instance.transform,
        motion: instance.motion.as_deref().map(|motion| match *motion {
            Motion::Matrix(ends) => accel::Motion::Matrix(ends).into(),
            Motion::Srt(ends) => accel::Motion::Srt(ends).into(),
        }),
        custom_index: instance.custom_index & Instance::MAX_24_BITS,
        mask: instance.mask,
        sbt_offset: instance.sbt_offset & Instance::MAX_24_BITS,
        flags: instance.flags,
    }
}
