//! Replays parts of one dispatch.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use spvray_job::Resource;

use super::Reference;
use super::reference::{HostStep, PastStep, depends_on_others};
use super::whole::run_whole;
use crate::Result;
use crate::bind::cells::Place;
use crate::bind::grid::Invocations;
use crate::bind::launch::Launch;
use crate::bind::ledger::{Element, ElementType};
use crate::bind::memory::Memory;
use crate::bind::overlay::{Overlay, places};
use crate::bind::prepared::Prepared;
use crate::check::{Finding, Tally};
use crate::code::finding_kind::Checks;
use crate::code::freedom::{Freedom, Freedoms, Variation};
use crate::code::ir::Effect;
use crate::code::lanes::LANES;
use crate::code::program::Action;
use crate::exec::Worker;

/// How much must run for an invocation to be replayed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Invocation,
    /// Its workgroup, or the tile that holds its subgroup.
    Group,
    /// The whole launch, in another order.
    Launch,
}

#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub invocation: u32,
    pub variation: Variation,
}

/// Memory after a trial.
pub struct Written<'a> {
    under: &'a Memory,
    overlay: &'a Overlay,
    /// Its own freedoms, less those that it had no chance to use.
    pub freedoms: Freedoms,
}

pub struct Replayer<'a> {
    reference: &'a Reference,
    /// The dispatch's place in the history.
    position: usize,
    /// It, as the reference ran it.
    plain: Launch<'a>,
    steps: AtomicU64,
    replays: AtomicU64,
}

/// An earlier step that a replay goes through, so that an invocation varies in every frame that it accumulates.
enum Link<'a> {
    Run(Box<Launch<'a>>),
    /// A dispatch that is not replayed, and what it may have overwritten.
    Skip(&'a BTreeSet<Resource>),
    Host(&'a HostStep),
}

impl Written<'_> {
    /// An element's bytes, padded with zeros.
    pub fn bytes(&self, resource: Resource, element: &Element) -> [u8; 16] {
        self.overlay.bytes(self.under.window(resource).cells, (resource, element.offset), element.ty.size())
    }

    /// All of a resource, after a trial of a whole launch.
    pub fn resource(&self, resource: Resource) -> Vec<u8> {
        self.under.window(resource).cells.to_vec()
    }

    /// A texel as the shader gave it, before it was rounded to its format.
    pub fn unrounded(&self, resource: Resource, element: &Element) -> Option<[u32; 4]> {
        let ElementType::Texel(format) = element.ty else { return None };
        let (texel, mut bytes) = (*self.overlay.texels.get(&(resource, element.offset))?, [0; 16]);
        format.encode(texel, &mut bytes);
        (bytes == self.bytes(resource, element)).then_some(texel)
    }
}

impl Reference {
    /// Prepares to replay a dispatch. `None` if it is settled, or too much memory has been written since.
    pub fn replayer(&mut self, dispatch: u32) -> Result<Option<Replayer<'_>>> {
        self.lower_to_vary()?;
        let found = self.history.iter().position(|past| past.number() == Some(dispatch) && past.memory().is_some());
        found.map(|position| Replayer::new(self, position)).transpose()
    }
}

impl<'a> Replayer<'a> {
    fn new(reference: &'a Reference, position: usize) -> Result<Self> {
        let PastStep::Dispatch { dispatch, number, before: Some(before), .. } = &reference.history[position] else {
            unreachable!("only a dispatch whose memory was kept is replayed");
        };
        let plain = Launch::new(&reference.machine.prepared, before, dispatch, *number as usize)?;
        Ok(Self { reference, position, plain, steps: AtomicU64::new(0), replays: AtomicU64::new(0) })
    }

    pub fn reference(&self) -> &'a Reference {
        self.reference
    }

    pub fn invocation_count(&self) -> u64 {
        self.plain.grid.invocation_count()
    }

    /// The least scope that a replay can have.
    pub fn scope(&self) -> Scope {
        if self.plain.cooperates() { Scope::Group } else { Scope::Invocation }
    }

    /// Whether results can depend on invocations beyond that.
    pub fn depends_on_others(&self) -> bool {
        self.actions().any(depends_on_others)
    }

    pub fn has_atomics(&self) -> bool {
        self.actions().any(|action| matches!(action.effect, Effect::Atomic(..)))
    }

    fn actions(&self) -> impl Iterator<Item = &Action> {
        self.plain.pipeline.shaders().into_iter().flat_map(|shader| self.plain.prepared.program(shader).actions())
    }

    /// What every check finds in some trials. Each is run by itself, and through no earlier dispatch.
    pub fn findings(&self, trials: &[Trial]) -> Result<Vec<Finding>> {
        let (prepared, mut tally) = (self.reference.lower_varied(Checks::All)?, Tally::default());
        let launch = Launch::new(&prepared, self.plain.memory, self.plain.dispatch, self.plain.number)?;
        let run = |worker: &mut Worker, trial: &Trial| {
            worker.set_variations(&[trial.variation], Some(&Arc::new(Mutex::new(vec![Overlay::default()]))));
            worker.replay(|wave| self.wave(self.scope(), &[*trial], wave)).sightings
        };
        let found: Vec<_> =
            self.reference.install(|| trials.par_iter().map_init(|| Worker::new(&launch), run).collect());
        found.into_iter().flatten().for_each(|(sighting, ids)| tally.add(sighting, launch.number, &ids));
        let mut findings = tally.findings(&prepared);
        findings.iter_mut().for_each(|finding| finding.count = finding.launch_ids.len() as u64);
        prepared.cancellation.check().map(|()| findings)
    }

    /// A number that is the same for invocations that are replayed together.
    pub fn unit_of(&self, scope: Scope, invocation: u32) -> usize {
        match scope {
            Scope::Invocation => invocation as usize,
            Scope::Group => self.plain.grid.task_of(self.plain.grid.id(invocation)),
            Scope::Launch => 0,
        }
    }

    /// The work of all replays so far, in the units of the step budget.
    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// How many invocations have been replayed with variations.
    pub fn replays(&self) -> u64 {
        self.replays.load(Relaxed)
    }

    /// Runs the trials, and gives what `read` makes of each, or `None` for one that did not end. Trials with no
    /// freedoms are fastest in a call of their own.
    pub fn replay<T: Send>(
        &self,
        scope: Scope,
        trials: &[Trial],
        read: impl Fn(usize, &Written) -> T + Sync,
    ) -> Result<Vec<Option<T>>> {
        if trials.is_empty() {
            return Ok(Vec::new());
        }
        let varies = trials.iter().any(|trial| trial.variation.freedoms != Freedoms::NONE);
        let each = match scope {
            Scope::Invocation => 1,
            Scope::Group => (LANES * self.plain.grid.waves_per_task()) as u64,
            Scope::Launch => self.invocation_count(),
        };
        self.replays.fetch_add(u64::from(varies) * each * trials.len() as u64, Relaxed);
        let prepared = self.reference.prepared_for(trials.iter().map(|trial| trial.variation));
        if scope == Scope::Launch {
            let run = |(index, trial): (usize, &Trial)| {
                let mut memory = self.plain.memory.share();
                for &resource in &self.plain.writable {
                    memory.replace(resource, self.plain.memory.window(resource).cells.clone());
                }
                let effort = run_whole(
                    &Launch::new(prepared, &memory, self.plain.dispatch, self.plain.number)?,
                    trial.variation,
                    &mut Tally::default(),
                );
                prepared.cancellation.check()?;
                self.steps.fetch_add(effort.steps, Relaxed);
                let written =
                    Written { under: &memory, overlay: &Overlay::default(), freedoms: trial.variation.freedoms };
                Ok((!effort.halted).then(|| read(index, &written)))
            };
            return self.reference.install(|| trials.par_iter().enumerate().with_max_len(1).map(run).collect());
        }
        let chain = self.chain(prepared, if varies { 0 } else { self.position })?;
        let width = if scope == Scope::Invocation { LANES } else { 1 };
        let workers_of_chain =
            || chain.iter().map(|link| if let Link::Run(launch) = link { Some(Worker::new(launch)) } else { None });
        let batches = trials.par_chunks(width).enumerate().map_init(
            || workers_of_chain().collect::<Vec<_>>(),
            |workers, (batch, trials)| {
                self.replay_batch(&chain, workers, scope, trials, |index, it| read(batch * width + index, it))
            },
        );
        let results = self.reference.install(|| batches.flatten_iter().collect());
        prepared.cancellation.check().map(|()| results)
    }

    /// The steps from `first` in the history to this dispatch, and the copies after it.
    fn chain(&self, prepared: &'a Prepared, first: usize) -> Result<Vec<Link<'a>>> {
        let (history, mut chain) = (&self.reference.history, Vec::new());
        for (position, past) in history.iter().enumerate().skip(first) {
            match past {
                PastStep::Host(step) if position < self.position || matches!(step, HostStep::Copy { .. }) => {
                    chain.push(Link::Host(step));
                }
                PastStep::Dispatch { dispatch, number, before, .. } if position <= self.position => {
                    let footprint = &self.reference.footprints[*number as usize];
                    let before = before.as_ref().filter(|_| footprint.size == self.plain.grid.size);
                    let launch = before.map(|before| Launch::new(prepared, before, dispatch, *number as usize));
                    let alike = |launch: &Launch| {
                        dispatch.pipeline == self.plain.dispatch.pipeline
                            || !launch.cooperates() && !self.plain.cooperates()
                    };
                    chain.push(
                        launch
                            .transpose()?
                            .filter(alike)
                            .map_or(Link::Skip(&footprint.writable), |it| Link::Run(it.into())),
                    );
                }
                PastStep::Host(_) | PastStep::Dispatch { .. } => {}
            }
        }
        Ok(chain)
    }

    /// Takes up to 64 trials through a chain, a lane each, or else one with its whole group.
    fn replay_batch<T>(
        &self,
        chain: &[Link],
        workers: &mut [Option<Worker>],
        scope: Scope,
        trials: &[Trial],
        read: impl Fn(usize, &Written) -> T,
    ) -> Vec<Option<T>> {
        let variations = Vec::from_iter(trials.iter().map(|trial| trial.variation));
        let overlays = Arc::new(Mutex::new(Vec::from_iter(trials.iter().map(|_| Overlay::default()))));
        let each =
            |change: &dyn Fn(&mut Overlay)| overlays.lock().expect("one thread has it").iter_mut().for_each(change);
        let waves = |wave| self.wave(scope, trials, wave);
        let mut chances = [Freedoms::NONE; LANES];
        for (link, worker) in chain.iter().zip(workers) {
            match (link, worker) {
                (Link::Run(launch), Some(worker)) => {
                    worker.set_variations(&variations, Some(&overlays));
                    let effort = worker.replay(waves);
                    self.steps.fetch_add(effort.steps, Relaxed);
                    if effort.halted {
                        return trials.iter().map(|_| None).collect();
                    }
                    worker.note_chances(&mut chances[..trials.len()]);
                    if launch.number != self.plain.number {
                        each(&|overlay| overlay.forget(|place| self.is_adopted(place, launch.number)));
                    }
                }
                (Link::Skip(writable), _) => {
                    each(&|overlay| overlay.forget(|(resource, _)| writable.contains(&resource)))
                }
                (&Link::Host(&HostStep::Copy { from, to }), _) => each(&|overlay| overlay.copy(from, to)),
                (&Link::Host(&HostStep::Write(span)), _) => {
                    each(&|overlay| overlay.forget(|place| places(span).contains(&place)));
                }
                (Link::Run(_), None) => unreachable!("each launch of a chain has a worker"),
            }
        }
        let overlays = overlays.lock().expect("one thread has it");
        let result = |(index, overlay)| {
            let had_chance = |&freedom: &Freedom| chances[index as usize].has(freedom);
            let freedoms = variations[index as usize].freedoms.iter().filter(had_chance).collect();
            Some(read(index as usize, &Written { under: self.plain.memory, overlay, freedoms }))
        };
        (0u8..).zip(overlays.iter()).map(result).collect()
    }

    /// One of the waves that run a batch.
    fn wave(&self, scope: Scope, trials: &[Trial], wave: usize) -> Invocations {
        let grid = &self.plain.grid;
        match scope {
            Scope::Invocation => grid.gather(trials.iter().map(|trial| trial.invocation)),
            _ => grid.wave(grid.task_of(grid.id(trials[0].invocation)), wave),
        }
    }

    /// Whether later dispatches read the device's own value for what `dispatch` wrote at a place.
    fn is_adopted(&self, place: Place, dispatch: usize) -> bool {
        self.reference.adopted.contains(&place.0)
            && self.reference.writer(place).is_some_and(|writer| writer.dispatch as usize == dispatch)
    }
}
