//! The side that takes the job's steps, and puts the shards together.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use spvray_job::{Dispatch, Handle, Pipeline, Resource, Step};

use super::encode;
use super::patch::Claims;
use super::plan::Habits;
use super::shard::{Answer, Part, Settings, Shard};
use super::snapshot::{Changes, Snapshot};
use crate::Result;
use crate::bind::launch::Launch;
use crate::check::Tally;
use crate::code::finding_kind::FindingKind;
use crate::code::print::Printed;
use crate::exec::Work;
use crate::run::dispatch;
use crate::run::machine::Machine;
use crate::run::outcome::DispatchStats;

pub struct Conductor {
    machine: Machine,
    changes: Changes,
    habits: BTreeMap<Handle<Pipeline>, Habits>,
    /// By step, what each expectation that failed had read. From that it can be failed again.
    failed: BTreeMap<usize, BTreeMap<Resource, ByteBuf>>,
    round: Option<Round>,
}

struct Round {
    first: Shard,
    answers: BTreeMap<usize, Answer>,
    claims: Claims,
    start: Instant,
}

/// All that a conductor needs besides a snapshot, to go on in another process.
#[derive(Serialize, Deserialize)]
struct Notes {
    habits: BTreeMap<Handle<Pipeline>, Habits>,
    failed: BTreeMap<usize, BTreeMap<Resource, ByteBuf>>,
    first: Option<Shard>,
    tally: Tally,
    dispatches: Vec<DispatchStats>,
    expectations: usize,
    printed: Vec<Printed>,
    warnings: BTreeSet<String>,
    rays_met_geometry: bool,
}

impl Conductor {
    /// The machine must have taken no step.
    pub fn new(machine: Machine) -> Self {
        Self { machine, changes: Changes::default(), habits: BTreeMap::new(), failed: BTreeMap::new(), round: None }
    }

    /// Once [`Self::plan`] gives nothing, it is as if the machine had taken every step itself.
    pub fn into_machine(self) -> Machine {
        self.machine
    }

    pub fn settings(&self) -> Vec<u8> {
        let it = &self.machine.prepared.options;
        encode(&Settings { checks: it.checks, allow: it.allow.clone(), region: it.region, step_budget: it.step_budget })
    }

    /// The shards that the round still lacks. Between rounds, it first takes steps up to the next, and cuts that for so
    /// many threads. There are none when the job is done.
    pub fn plan(&mut self, threads: usize) -> Result<Vec<Shard>> {
        let job = self.machine.job().clone();
        while self.round.is_none() && !self.machine.outcome.halted {
            let (first_step, rest) = (self.changes.next_step, &job.steps[self.changes.next_step..]);
            match rest.first() {
                None => break,
                Some(Step::Dispatch(first)) => {
                    let Machine { prepared, memory, .. } = &self.machine;
                    let tasks = dispatch::task_count(&Launch::new(prepared, memory, first, 0)?);
                    let (length, count) = self.habits_of(first).round(first, rest, tasks, threads);
                    self.round = Some(Round::new(Shard { first_step, end_step: first_step + length, index: 0, count }));
                }
                Some(step) => self.take(step)?,
            }
        }
        let Some(Round { first, answers, .. }) = &self.round else { return Ok(Vec::new()) };
        let lacking = (0..first.count).filter(|index| !answers.contains_key(index));
        Ok(lacking.map(|index| Shard { index, ..*first }).collect())
    }

    /// What every shard of the round starts from.
    pub fn snapshot(&self) -> Vec<u8> {
        encode(&Snapshot::new(&self.machine, &self.changes))
    }

    /// Whether a round is waiting for answers.
    pub fn is_waiting(&self) -> bool {
        self.round.is_some()
    }

    /// The invocations that have run.
    pub fn done(&self) -> u64 {
        let parts = self.round.iter().flat_map(|round| round.answers.values()).flat_map(|answer| &answer.parts);
        let whole = self.machine.outcome.dispatches.iter().map(|dispatch| dispatch.invocations);
        parts.map(|part| part.work.invocations).chain(whole).sum()
    }

    /// Takes a replica's answer, which may end the round or drop it. One that the round does not lack is ignored.
    pub fn accept(&mut self, answer: &[u8]) -> Result<()> {
        let answer: Answer = postcard::from_bytes(answer)?;
        let is_lacked = |round: &mut Round| {
            round.first == Shard { index: 0, ..answer.shard } && !round.answers.contains_key(&answer.shard.index)
        };
        let Some(mut round) = self.round.take_if(is_lacked) else { return Ok(()) };
        if let Some(obstacle) = self.obstacle(&answer, &mut round.claims) {
            self.learn(round.first, &obstacle);
            return Ok(());
        }
        round.answers.insert(answer.shard.index, answer);
        if round.answers.len() == round.first.count {
            return self.finish(round);
        }
        self.round = Some(round);
        Ok(())
    }

    /// Why a shard's results may not be those of a whole launch.
    fn obstacle(&self, answer: &Answer, claims: &mut Claims) -> Option<String> {
        if answer.wrote_inputs {
            Some("it writes its own tables or meshes".into())
        } else if answer.shard.count == 1 {
            None
        } else if let Some(shared) = claims.add(&answer.patch) {
            Some(format!(
                "some of its invocations write bytes of `{}` that others use",
                self.machine.job().name_of(shared)
            ))
        } else if answer.parts.iter().any(|part| part.halted) {
            Some("it runs out of steps".into())
        } else {
            answer.parts.iter().any(|part| part.tally.has(FindingKind::DataRace)).then(|| "it has a data race".into())
        }
    }

    fn learn(&mut self, dropped: Shard, obstacle: &str) {
        let job = self.machine.job().clone();
        let first = job.steps[dropped.first_step].dispatch().expect("a round starts with a dispatch");
        let (is_single, habits) = (dropped.end_step == dropped.first_step + 1, self.habits_of(first));
        (habits.needs_exchange, habits.is_whole) = (!is_single, habits.is_whole || is_single);
        if is_single {
            let name = &job.pipelines[first.pipeline].name;
            self.machine.outcome.warnings.insert(format!("`{name}` runs whole on one worker, since {obstacle}"));
        }
    }

    fn habits_of(&mut self, dispatch: &Dispatch) -> &mut Habits {
        self.habits.entry(dispatch.pipeline).or_default()
    }

    fn finish(&mut self, Round { first, answers, start, .. }: Round) -> Result<()> {
        let job = self.machine.job().clone();
        let (mut parts, patches): (Vec<_>, Vec<_>) =
            answers.into_values().map(|it| (it.parts.into_iter(), it.patch)).unzip();
        let seconds = start.elapsed().as_secs_f64() / parts[0].len() as f64;
        for step in &job.steps[first.first_step..first.end_step] {
            match step {
                Step::Dispatch(_) if self.machine.outcome.halted => break,
                Step::Dispatch(dispatch) => {
                    self.changes.note(step, &self.machine);
                    self.absorb(dispatch, parts.iter_mut().filter_map(Iterator::next).collect(), seconds)?;
                }
                write => self.take(write)?,
            }
        }
        // Each shard took the round's writes too, so its bytes are the final ones.
        for patch in patches {
            patch.apply(&self.machine.memory);
            for resource in patch.written() {
                self.changes.written.insert(resource);
                self.machine.structures.note_write(resource);
            }
        }
        Ok(())
    }

    fn absorb(&mut self, dispatch: &Dispatch, parts: Vec<Part>, seconds: f64) -> Result<()> {
        let habits = self.habits_of(dispatch);
        (habits.dispatches, habits.seconds) = (habits.dispatches + 1, parts.iter().map(|part| part.seconds).sum());
        self.machine.dispatch_by(dispatch, |launch, tally, outcome| {
            let mut work = Work::default();
            for part in parts {
                tally.append(part.tally, launch.number);
                dispatch::add_printed(part.printed, false, outcome);
                outcome.warnings.extend(part.warnings);
                outcome.halted |= part.halted;
                work.add(part.work);
            }
            dispatch::close(launch, work, seconds, outcome);
        })
    }

    /// Takes a step that runs no shader.
    fn take(&mut self, step: &Step) -> Result<()> {
        let (number, failures) = (self.changes.next_step, self.machine.outcome.failures.len());
        self.changes.note(step, &self.machine);
        self.machine.step(step, &|_| {})?;
        if let Step::Expect(expectation) = step
            && self.machine.outcome.failures.len() > failures
        {
            let read = self.failed.entry(number).or_default();
            _ = expectation
                .check(self.machine.job(), &mut |it| read.entry(it).or_insert(self.machine.read(it).into()).to_vec());
        }
        Ok(())
    }

    /// With the round's [snapshot](Self::snapshot), it is all that [`Self::resume`] needs.
    pub fn notes(&self) -> Vec<u8> {
        let outcome = &self.machine.outcome;
        encode(&Notes {
            habits: self.habits.clone(),
            failed: self.failed.clone(),
            first: self.round.as_ref().map(|round| round.first),
            tally: self.machine.tally.clone(),
            dispatches: outcome.dispatches.clone(),
            expectations: outcome.expectations,
            printed: outcome.printed.clone(),
            warnings: outcome.warnings.clone(),
            rays_met_geometry: outcome.rays_met_geometry,
        })
    }

    /// Puts a new conductor at the start of another's round. It then accepts the answers that the other was given.
    pub fn resume(&mut self, snapshot: &[u8], notes: &[u8]) -> Result<()> {
        let (snapshot, notes): (Snapshot, Notes) = (postcard::from_bytes(snapshot)?, postcard::from_bytes(notes)?);
        snapshot.restore(&mut self.machine, 0);
        let Machine { prepared, tally, outcome, .. } = &mut self.machine;
        for (&step, read) in &notes.failed {
            let Step::Expect(expectation) = &prepared.job.steps[step] else { continue };
            outcome.failures.extend(expectation.check(&prepared.job, &mut |it| read[&it].to_vec()).err());
        }
        *tally = notes.tally;
        outcome.dispatches = notes.dispatches;
        outcome.expectations = notes.expectations;
        outcome.printed = notes.printed;
        outcome.warnings = notes.warnings;
        outcome.rays_met_geometry = notes.rays_met_geometry;
        (self.changes, self.habits, self.failed) = (snapshot.changes, notes.habits, notes.failed);
        self.round = notes.first.map(Round::new);
        Ok(())
    }
}

impl Round {
    fn new(first: Shard) -> Self {
        Self { first, answers: BTreeMap::new(), claims: Claims::default(), start: Instant::now() }
    }
}
