//! A run of a job that remembers enough to replay any of its invocations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use spirv::ExecutionMode;
use spvray_job::{
    Build, Data, Dispatch, Executor, Expectation, Job, Launch as Kind, Resource, Shader, Span, Step, StructureCopy,
};

use super::whole::{Rerun, run_job};
use crate::bind::cancellation::Cancellation;
use crate::bind::cells::{Cells, Owner, Place};
use crate::bind::launch::Launch;
use crate::bind::ledger::{Element, Ledger, Writer};
use crate::bind::memory::Memory;
use crate::bind::options::Options;
use crate::bind::prepared::Prepared;
use crate::bind::scene::Structures;
use crate::code::finding_kind::{Checks, FindingKind};
use crate::code::freedom::{Freedom, Freedoms, Variation};
use crate::code::ir::{Effect, ImageOp};
use crate::code::program::Action;
use crate::lower::context::Purpose;
use crate::run::dispatch::Progress;
use crate::run::machine::Machine;
use crate::run::outcome::Outcome;
use crate::{Error, Result};

/// The most bytes kept of memory as it stood before earlier dispatches.
const MAX_HISTORY_BYTES: usize = 2 << 30;
/// About what a primitive or an instance takes in a tree.
const TREE_BYTES: usize = 128;
/// A varied operation counts for this many times as much in the step budget as a plain one, at most.
const VARIED_COST: u64 = 16;

pub struct Reference {
    pub(super) machine: Machine,
    /// The shaders, lowered so that they can vary, once that has been needed.
    varied: Option<Prepared>,
    /// By dispatch.
    pub(super) footprints: Vec<Footprint>,
    /// The steps since the device's memory was last seen.
    pub(super) history: Vec<PastStep>,
    /// What the device holds, where that is known and is not what we hold.
    known: BTreeMap<Resource, Vec<u8>>,
    /// As they would be if they were built from that.
    structures: Structures,
    /// What has changed since the last copy of memory was taken.
    changed: BTreeSet<Resource>,
    /// The resources whose device bytes have been put into the history.
    pub(super) adopted: BTreeSet<Resource>,
    dispatched: u32,
}

/// The size of a launch, and what it can write.
pub(super) struct Footprint {
    pub size: [u32; 3],
    pub writable: BTreeSet<Resource>,
}

pub(super) enum PastStep {
    Dispatch { dispatch: Box<Dispatch>, number: u32, before: Option<Memory>, bytes: usize },
    Host(HostStep),
}

/// The bytes that a step of the host changed.
pub(super) enum HostStep {
    Write(Span),
    Copy { from: Span, to: Span },
}

/// A reference while it notes a step that its machine is about to take.
struct Noting<'a>(&'a mut Reference);

impl Reference {
    pub fn new(job: Arc<Job>, options: &Options) -> Result<Self> {
        if let Some(dispatch) = job.dispatches().find(|dispatch| matches!(dispatch.launch, Kind::Fragments { .. })) {
            let cause = "varying a fragment shader is not supported".into();
            return Err(Error::Dispatch { place: dispatch.place.clone(), cause });
        }
        let mut machine = Machine::new(job.clone(), options)?;
        let footprint = |(number, dispatch)| {
            let Launch { grid, writable, .. } = Launch::new(&machine.prepared, &machine.memory, dispatch, number)?;
            Ok(Footprint { size: grid.size, writable })
        };
        let footprints = job.dispatches().enumerate().map(footprint).collect::<Result<_>>()?;
        let copies = job.steps.iter().filter(|step| matches!(step, Step::Copy { .. }));
        let targets = copies.filter_map(Step::target).map(|span| span.resource);
        let outputs: BTreeSet<_> = machine.outcome.writable.iter().copied().chain(targets).collect();
        machine.memory.ledger = Ledger::new(&machine.prepared, outputs.into_iter());
        let (varied, history, known, changed, adopted) = Default::default();
        let structures = Structures::new(&job, machine.memory.scenes.clone());
        Ok(Self { machine, varied, footprints, history, known, structures, changed, adopted, dispatched: 0 })
    }

    pub fn job(&self) -> &Arc<Job> {
        self.machine.job()
    }

    pub fn options(&self) -> &Options {
        &self.machine.prepared.options
    }

    pub fn cancellation(&self) -> &Cancellation {
        self.machine.cancellation()
    }

    pub fn invocation_counts(&self) -> &[u64] {
        self.machine.invocation_counts()
    }

    pub fn launch_size(&self, dispatch: u32) -> [u32; 3] {
        self.footprints[dispatch as usize].size
    }

    /// The resources that a dispatch can write.
    pub fn writable(&self, dispatch: u32) -> impl Iterator<Item = Resource> {
        self.footprints[dispatch as usize].writable.iter().copied()
    }

    pub fn outcome(&self) -> Outcome {
        self.machine.outcome()
    }

    pub fn halted(&self) -> bool {
        self.machine.outcome.halted
    }

    pub fn is_cropped(&self) -> bool {
        self.machine.prepared.options.region.is_some()
    }

    /// The resources that shaders can write, or that others are copied to.
    pub fn outputs(&self) -> Vec<Resource> {
        self.machine.memory.ledger.resources().collect()
    }

    pub fn read(&self, resource: Resource) -> Vec<u8> {
        self.machine.read(resource)
    }

    /// The elements of one of the [`Self::outputs`], in order.
    pub fn elements(&self, resource: Resource) -> impl Iterator<Item = Element> {
        self.elements_from(resource, 0)
    }

    pub fn elements_from(&self, resource: Resource, offset: usize) -> impl Iterator<Item = Element> {
        let account = self.machine.memory.ledger.account(Owner::Resource(resource));
        account.into_iter().flat_map(move |account| account.elements_from(offset))
    }

    pub(super) fn writer(&self, (resource, offset): Place) -> Option<Writer> {
        self.machine.memory.ledger.account(Owner::Resource(resource))?.element(offset).writer
    }

    /// Runs `work` on the job's threads.
    pub(super) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.machine.pool.install(work)
    }

    /// Takes the job's next step.
    pub fn step(&mut self, step: &Step, progress: Progress) -> Result<()> {
        step.take(&mut Noting(self))?;
        self.machine.step(step, progress)
    }

    /// Copies memory as it stands before a dispatch. What has not changed is shared with the last copy.
    fn remember(&mut self, dispatch: &Dispatch) -> Result<()> {
        let own_growth = self.machine.grow_scenes();
        let launch = Launch::new(&self.machine.prepared, &self.machine.memory, dispatch, self.dispatched as usize)?;
        self.footprints[launch.number] = Footprint { size: launch.grid.size, writable: launch.writable };
        // Replays keep the size that the reference had, and stay skipped if that was.
        let direct = if launch.skipped.is_some() { dispatch.launch.clone() } else { launch.direct };

        let last = self.history.iter().rev().find_map(PastStep::memory);
        let (live, changed) = (&self.machine.memory, std::mem::take(&mut self.changed));
        let changed = if last.is_some() { changed } else { self.volatile() };
        let mut before = last.unwrap_or(live).share();
        for &resource in &changed {
            match self.known.get(&resource) {
                Some(bytes) => before.replace(resource, Cells::new(bytes)),
                None => before.replace(resource, live.window(resource).cells.clone()),
            }
        }
        let (scenes, growth) = self.machine.pool.install(|| self.structures.grow(self.machine.job(), &live.scenes));
        let trees = TREE_BYTES * (own_growth.items + growth.items);
        before.scenes = scenes;
        let bytes = trees + changed.iter().map(|&resource| live.window(resource).size).sum::<usize>();
        self.changed = self.footprints[self.dispatched as usize].writable.clone();
        self.known.retain(|resource, _| !self.changed.contains(resource));
        self.history.push(PastStep::Dispatch {
            dispatch: Dispatch { launch: direct, ..dispatch.clone() }.into(),
            number: self.dispatched,
            before: Some(before),
            bytes,
        });
        self.dispatched += 1;

        let mut kept = 0;
        for past in self.history.iter_mut().rev() {
            if let PastStep::Dispatch { before, bytes, .. } = past {
                before.take_if(|_| kept > MAX_HISTORY_BYTES);
                kept += *bytes;
            }
        }
        Ok(())
    }

    /// The resources that any step changes.
    fn volatile(&self) -> BTreeSet<Resource> {
        let written = self.job().steps.iter().filter_map(Step::target).map(|span| span.resource);
        self.machine.memory.ledger.resources().chain(written).collect()
    }

    /// The number of the first dispatch that has run since [`Self::settle`], or else of the next.
    pub fn first_unsettled(&self) -> u32 {
        self.history.iter().find_map(PastStep::number).unwrap_or(self.dispatched)
    }

    /// The last of those dispatches that could have written to a resource.
    pub fn last_to_write(&self, resource: Resource) -> Option<u32> {
        (self.first_unsettled()..self.dispatched)
            .rfind(|&number| self.footprints[number as usize].writable.contains(&resource))
    }

    /// What the device held before the first of those dispatches, as far as we know.
    pub fn before(&self, resource: Resource) -> Option<Vec<u8>> {
        let first = self.history.iter().find_map(PastStep::memory).map(|memory| memory.window(resource).cells.to_vec());
        first.or_else(|| self.known.get(&resource).cloned())
    }

    /// Takes the device's `bytes` for a resource as it is now. Replays of a dispatch will read the device's values for
    /// the elements that were last written before it.
    pub fn adopt(&mut self, resource: Resource, bytes: &[u8]) {
        let first = self.first_unsettled();
        let copied =
            |past: &PastStep| matches!(past, PastStep::Host(HostStep::Copy { to, .. }) if to.resource == resource);
        let since_copy = &self.history[self.history.iter().rposition(copied).unwrap_or(0)..];
        let mut last = None;
        for (number, memory) in since_copy.iter().filter_map(|past| past.number().zip(past.memory())) {
            let cells = memory.window(resource).cells;
            if number == first || last.replace(std::ptr::from_ref(cells)) == Some(cells) {
                continue;
            }
            for Element { offset, ty, writer } in self.elements(resource) {
                if writer.is_some_and(|writer| (first..number).contains(&writer.dispatch))
                    && let Some(own) = bytes.get(offset..offset + ty.size())
                {
                    cells.write_bytes(offset, own);
                }
            }
        }
        self.adopted.insert(resource);
    }

    /// Forgets the history. Later replays will start from `device`, which has whole resources as they are now.
    pub fn settle(&mut self, device: impl IntoIterator<Item = (Resource, Vec<u8>)>) {
        self.known.extend(device);
        self.history.clear();
        self.adopted.clear();
    }

    pub(super) fn lower_to_vary(&mut self) -> Result<()> {
        if self.varied.is_none() {
            self.varied = Some(self.lower_varied(Checks::Off)?);
        }
        Ok(())
    }

    pub(super) fn lower_varied(&self, checks: Checks) -> Result<Prepared> {
        let own = &self.machine.prepared.options;
        let step_budget = own.step_budget.saturating_mul(VARIED_COST);
        // Races take a whole launch to find, and no variation changes them.
        let allow = [&own.allow[..], &[FindingKind::DataRace]].concat();
        self.machine.prepare_for(Purpose::Vary, Options { checks, allow, coverage: false, step_budget, ..own.clone() })
    }

    /// The programs that can act out some variations. Traversal and filtering vary without the help of a program.
    pub(super) fn prepared_for(&self, mut variations: impl Iterator<Item = Variation>) -> &Prepared {
        let needs = [Freedom::Precision, Freedom::Fusing, Freedom::Folding, Freedom::Denormals, Freedom::Tie];
        let is_needed = variations.any(|variation| needs.into_iter().any(|freedom| variation.freedoms.has(freedom)));
        self.varied.as_ref().filter(|_| is_needed).unwrap_or(&self.machine.prepared)
    }

    /// The freedoms that could matter to the job's shaders.
    pub fn freedoms(&self) -> Freedoms {
        use Freedom::*;
        let prepared = &self.machine.prepared;
        let of = |action: &Action| match &action.effect {
            Effect::Trace { .. } | Effect::Query(_) => &[CandidateOrder, Duplicates, Tie, Edge][..],
            Effect::Image(ImageOp::Sample { .. } | ImageOp::Gather { .. }, _) => &[Filtering],
            Effect::Image(ImageOp::Read, ty) if !ty.storage => &[Filtering],
            _ if depends_on_others(action) => &[InvocationOrder],
            _ => &[],
        };
        let preserves = |Shader { module, entry, .. }: &Shader| {
            module.execution_modes(entry, ExecutionMode::SignedZeroInfNanPreserve).any(|it| it.rest(2) == [32])
        };
        let folding = (!self.job().shaders.iter().all(preserves)).then_some(Folding);
        prepared.actions().flat_map(of).copied().chain([Precision, Fusing, Denormals]).chain(folding).collect()
    }

    /// Runs the whole job again for each variation, with the reference's checks.
    pub fn rerun(&self, variations: &[Variation]) -> Result<Vec<Rerun>> {
        let (prepared, outputs) = (self.lower_varied(self.machine.prepared.options.checks)?, self.outputs());
        let run = |&variation: &Variation| run_job(&prepared, self.machine.memory.scenes.clone(), variation, &outputs);
        self.install(|| variations.par_iter().with_max_len(1).map(run).collect())
    }
}

/// Some bytes as the device holds them, as far as that is `known`, and otherwise as we do.
fn on_device(known: &BTreeMap<Resource, Vec<u8>>, live: &Memory, span: Span) -> Vec<u8> {
    known.get(&span.resource).map_or_else(|| live.read(span), |bytes| bytes[span.bytes()].to_vec())
}

impl Executor for Noting<'_> {
    type Error = Error;

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        self.0.remember(dispatch)
    }

    fn build(&mut self, builds: &[Build]) -> Result<()> {
        let Reference { structures, known, machine, .. } = self.0;
        for build in builds {
            structures.build(build, &mut |range| on_device(known, &machine.memory, range.into()), false);
        }
        Ok(())
    }

    fn copy_structure(&mut self, copy: StructureCopy) -> Result<()> {
        self.0.structures.copy(copy);
        Ok(())
    }

    fn write(&mut self, to: Span, data: &Data) -> Result<()> {
        let Reference { machine, known, changed, history, .. } = self.0;
        machine.memory.ledger.erase(to);
        known.entry(to.resource).and_modify(|bytes| bytes[to.bytes()].copy_from_slice(&data.bytes));
        changed.insert(to.resource);
        history.push(PastStep::Host(HostStep::Write(to)));
        Ok(())
    }

    fn copy(&mut self, from: Span, to: Span) -> Result<()> {
        let Reference { machine, known, changed, history, .. } = self.0;
        if from == to {
            return Ok(());
        }
        let is_whole = to == machine.job().whole(to.resource);
        machine.memory.ledger.copy(from, to);
        if known.contains_key(&from.resource) || known.contains_key(&to.resource) && !is_whole {
            let bytes = on_device(known, &machine.memory, from);
            known.entry(to.resource).or_insert_with(|| machine.read(to.resource))[to.bytes()].copy_from_slice(&bytes);
        } else {
            known.remove(&to.resource);
        }
        changed.insert(to.resource);
        // Overlays hold whole words, and the last of a resource may be cut short.
        let size = if is_whole { to.size.next_multiple_of(4) } else { to.size };
        history.push(PastStep::Host(HostStep::Copy { from: Span { size, ..from }, to: Span { size, ..to } }));
        Ok(())
    }

    fn expect(&mut self, _: &Expectation) -> Result<()> {
        Ok(())
    }
}

impl PastStep {
    pub fn number(&self) -> Option<u32> {
        if let Self::Dispatch { number, .. } = self { Some(*number) } else { None }
    }

    pub fn memory(&self) -> Option<&Memory> {
        if let Self::Dispatch { before, .. } = self { before.as_ref() } else { None }
    }
}

/// Whether an effect's result can depend on who else runs, or when.
pub(super) fn depends_on_others(action: &Action) -> bool {
    matches!(
        action.effect,
        Effect::Atomic(..) | Effect::Ballot | Effect::Shuffle | Effect::Partition | Effect::Reduce { .. }
    )
}
