//! Keeps the inputs of each build, and looks for its faults before the driver meets them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::BufferUsageFlags as Usage;
use spvray_job::{Inputs, InstanceArray, Job, Pointer, build_flags, numbered};

use super::draft::Draft;
use super::micromaps;
use super::readback::Source;
use super::scene::{self, Depth};
use super::snapshots::{Claim, Snapshots, Wanted};
use super::store::Partial;
use super::timeline::Sequel;
use crate::process;
use crate::protocol::Event;
use crate::record::work::{Build, Work};
use crate::track::history::{self, History, Made, Snapshot, Structure};
use crate::track::resources::Buffer;
use crate::track::{Objects, Ref, Supported};

const CALL: &str = "vkCmdBuildAccelerationStructuresKHR";

/// Only the first faulty build gets a job of its own.
static HAS_REPORTED: AtomicBool = AtomicBool::new(false);

/// Where a build's inputs are.
struct Located {
    /// For each pointer that points into a buffer: its address, that buffer, and the offset there.
    pointers: Vec<(u64, Ref<Buffer>, u64)>,
    micromap_indices: Vec<Option<Claim>>,
}

/// What to read before the builds of `work`, and what then to do.
pub fn prepare(objects: &Objects, builds: &[Build], work: Option<Arc<Work>>) -> (Vec<Source>, Sequel) {
    let mut wanted = Wanted::default();
    let located: Vec<_> = builds.iter().map(|build| locate(objects, build, &mut wanted)).collect();
    let sources = wanted.sources();
    let sequel: Sequel = Box::new(move |context, bytes| {
        let Some(Work::Build(builds)) = work.as_deref() else { return };
        let snapshots = bytes.map(|bytes| wanted.keep(context, bytes));
        for (build, located) in builds.iter().zip(located) {
            let made = snapshots.as_ref().map_err(String::clone).and_then(|all| made(build, located?, all));
            remember(build, made);
        }
        look_for_faults(&context.recorder.objects, builds);
    });
    (sources, sequel)
}

fn locate(objects: &Objects, build: &Build, wanted: &mut Wanted) -> Supported<Located> {
    let inputs = build.inputs.as_ref()?;
    if inputs.count() >= Job::MAX_PRIMITIVES {
        return Err(format!("it is over the limit of {} primitives", Job::MAX_PRIMITIVES));
    }
    let mut pointers = Vec::new();
    for (pointer, range) in inputs.extents() {
        let &Pointer::Address(address) = pointer else { continue };
        let Some((buffer, offset)) = objects.buffer_at(address, range.end) else { continue };
        wanted.add(&buffer, offset.saturating_add(range.start)..offset.saturating_add(range.end))?;
        pointers.push((address, buffer, offset));
    }
    // Where pointers to instances lead is known only once they are read.
    if matches!(inputs, Inputs::InstanceArray(InstanceArray { of_pointers: true, .. })) {
        let is_input = |it: &Ref<Buffer>| it.usage.contains(Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR);
        objects
            .addressed_buffers()
            .into_iter()
            .filter(is_input)
            .try_for_each(|buffer| wanted.add(&buffer, 0..u64::MAX).map(drop))?;
    }
    Ok(Located { pointers, micromap_indices: micromaps::claim_indices(objects, &build.attachments, wanted)? })
}

fn made(build: &Build, located: Located, snapshots: &Snapshots) -> Supported<Made> {
    let sources = located
        .pointers
        .into_iter()
        .map(|(address, buffer, offset)| (address, snapshots[&buffer.number].clone(), offset));
    let (mut inputs, sources, mut references) = (build.inputs.clone()?, Vec::from_iter(sources), Vec::new());
    micromaps::attach(&mut inputs, &build.attachments, &located.micromap_indices, snapshots)?;
    if let (Inputs::InstanceArray(array), [(_, snapshot, offset)]) = (&mut inputs, &sources[..]) {
        let start = (*offset as usize + array.primitive_offset as usize).min(snapshot.len());
        let mut bytes = snapshot.read(start..snapshot.len().min(start + array.count as usize * array.element_size()));
        if array.of_pointers {
            bytes = follow(array, &bytes, snapshots)?;
            *array = InstanceArray {
                data: Pointer::Bytes(bytes.clone().into()),
                of_pointers: false,
                primitive_offset: 0,
                ..*array
            };
        }
        let instances = bytes.chunks(array.element_size()).filter_map(|it| array.read(it));
        references.extend(instances.map(|(_, address)| address).filter(|&address| address != 0));
        references.sort();
        references.dedup();
    }
    Ok(Made { time: history::now(), flags: build.flags, inputs, sources, references })
}

/// The instances that some pointers lead to.
fn follow(array: &InstanceArray, pointers: &[u8], snapshots: &Snapshots) -> Supported<Vec<u8>> {
    let mut instances = Vec::new();
    for (index, pointer) in pointers.as_chunks().0.iter().copied().map(u64::from_le_bytes).enumerate() {
        let (address, size) = array.pointee(pointer);
        let read = |snapshot: &Arc<Snapshot>| {
            let start = usize::try_from(address.checked_sub(*snapshot.buffer.address.get()?)?).ok()?;
            (start.checked_add(size)? <= snapshot.len()).then(|| snapshot.read(start..start + size))
        };
        let found = snapshots.values().find_map(read).filter(|_| address.is_multiple_of(16));
        let cause =
            || format!("the pointer to instance {index}, {address:#x}, is not a multiple of 16 in a buffer for builds");
        instances.extend(array.in_place(pointer, &found.ok_or_else(cause)?));
    }
    Ok(instances)
}

fn remember(build: &Build, made: Supported<Made>) {
    let history = made.map(Arc::new).and_then(|made| match &build.update_of {
        None => Ok(History { build: Some(made), ..History::default() }),
        Some(source) => {
            let before = source.as_ref().and_then(|source| source.history()).transpose()?;
            Ok(History { update: Some(made), ..before.unwrap_or_default() })
        }
    });
    build.target.fill(Some(history));
}

pub fn copy(from: &Ref<Structure>, to: &Ref<Structure>, compact: bool) {
    let mut history = from.history();
    if let Some(Ok(history)) = &mut history
        && compact
        && history.latest().is_some_and(|made| made.flags & build_flags::ALLOW_COMPACTION == 0)
    {
        history.wrongly_compacted_from = Some(scene::name(from));
    }
    to.fill(history);
}

pub fn spoil(work: &Work, cause: &str) {
    match work {
        Work::Build(builds) => builds.iter().for_each(|build| build.target.fill(Some(Err(cause.into())))),
        Work::BuildMicromaps(builds) => builds.iter().for_each(|build| build.target.fill(Err(cause.into()))),
        Work::Dispatch(_) => {}
    }
}

fn look_for_faults(objects: &Objects, builds: &[Build]) {
    let draft = |build: &Build, depth| {
        let mut draft = Draft::default();
        draft.structure(&build.target);
        draft.add_builds(objects, depth).ok().filter(|()| draft.job.validate().is_ok()).map(|()| draft)
    };
    let is_faulty =
        |build: &&Build| draft(build, Depth::Shallow).is_some_and(|it| it.has_faulty_build(build.update_of.is_none()));
    let Some(build) = builds.iter().filter(|_| !HAS_REPORTED.load(Relaxed)).find(is_faulty) else { return };
    let Some(mut draft) = draft(build, Depth::Shallow).filter(|_| !HAS_REPORTED.swap(true, Relaxed)) else { return };
    draft.fill_snapshots();
    let call = format!("{CALL} of `{}`", scene::name(&build.target));
    let heading = format!("{call}, which breaks a rule. The meshes of its instances, if it has any, are left empty.");
    let names = numbered("faulty-build", '-');
    process::report(&match Partial::of_job(&draft.job, &heading).and_then(|partial| partial.publish(names)) {
        Ok(folder) => Event::FaultyBuild { folder, call },
        Err(cause) => Event::Refused { call, cause },
    });
}
