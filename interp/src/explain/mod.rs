//! Records one invocation, and tells what it did.
//!
//! [`record`] runs one invocation on the ordinary engine, with its shaders lowered to hold `probe`s. The hooks in
//! `exec::record` write a `tape`, which `tell` reads as a `story` of rays, and a `timeline` of lines and variables.
//! Nothing runs after that, so a debugger moves backwards as easily as forwards.

mod scenery;
mod story;
mod tell;
mod timeline;
mod value;

use std::sync::Arc;

use spirv::Capability;
use spvray_job::{Dispatch, Job, Stages, Step};

pub use self::scenery::{Bystander, Remedy, Scenery};
pub use self::story::*;
use self::tell::{Context, Teller};
pub use self::timeline::{Timeline, Variable};
pub use self::value::Value;
use crate::bind::launch::Launch;
use crate::bind::options::{Options, Region};
pub use crate::bind::table::Terms;
use crate::check::{Finding, host};
pub use crate::code::probe::VariableKind;
use crate::exec::Worker;
use crate::lower::context::Purpose;
use crate::run::dispatch::Progress;
use crate::run::machine::Machine;
pub use crate::tape::coverage::{Coverage, FileCoverage};
pub use crate::tape::entry::{Found, MAX_RECORD_BYTES, Table};
use crate::tape::past::{self, Past};
pub use crate::tape::stops::{StackFrame, Stop, StopKind};
use crate::{Error, Result};

/// What to record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    pub launch_id: [u32; 3],
    /// Counting from 0. By default the last that can trace rays, or else the last. Small tests come after those.
    pub dispatch: Option<usize>,
    /// Whether to make a [`Timeline`].
    pub stepping: bool,
}

pub struct Record {
    pub launch_id: [u32; 3],
    pub launch_size: [u32; 3],
    pub dispatch: usize,
    pub pipeline: String,
    /// How many other invocations ran with it, as its workgroup or subgroup.
    pub companions: u64,
    pub run: Run,
    /// The invocation's own, each time that it met one.
    pub findings: Vec<Finding>,
    /// Those of the scene, of the bindings and of earlier dispatches.
    pub earlier_findings: Vec<Finding>,
    pub printed: Vec<String>,
    /// Whether it was stopped at [`MAX_RECORD_BYTES`].
    pub cut: bool,
    /// Whether it was stopped, at that limit or at the step budget.
    pub halted: bool,
    pub scenery: Scenery,
    pub timeline: Option<Timeline>,
}

impl Record {
    /// All that happened, with each trace before the events of the shaders that it ran.
    pub fn events(&self) -> Vec<&Event> {
        self.run.all_events()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.events().into_iter().filter_map(Event::path)
    }
}

/// Runs a job up to a dispatch, and then one invocation of that, with those that it cooperates with.
pub fn record(job: Arc<Job>, options: &Options, target: Target, progress: Progress) -> Result<Record> {
    Machine::new(job, options)?.record(target, progress)
}

impl Machine {
    /// Does what [`record`] does, on a machine that has taken no step.
    pub fn record(mut self, target: Target, progress: Progress) -> Result<Record> {
        let (job, launch_id) = (&self.job().clone(), target.launch_id);
        let (number, dispatch) = target.dispatch_in(job)?;
        let region = Some(Region { origin: [launch_id[0], launch_id[1]], size: [1, 1] });
        let prepared = self.prepare_for(Purpose::Record, Options { region, ..self.prepared.options.clone() })?;
        let check_id = |launch: &Launch| {
            let ([x, y, z], [width, height, depth]) = (launch_id, launch.grid.size);
            let size = format!("{width} × {height} × {depth}");
            let cause = format!("the launch ID {x},{y},{z} is outside dispatch {number}, whose size is {size}");
            let is_inside = x < width && y < height && z < depth;
            is_inside.then_some(()).ok_or(Error::Dispatch { place: dispatch.place.clone(), cause })
        };
        // A mistyped ID is refused before any time is spent, if the size is known by then.
        let early = Launch::new(&prepared, &self.memory, dispatch, number)?;
        if early.skipped.is_none() && dispatch.launch.command().is_none() {
            check_id(&early)?;
        }
        self.run_up_to(dispatch, progress)?;
        self.grow_scenes();

        let launch = Launch::new(&prepared, &self.memory, dispatch, number)?;
        if let Some(sighting) = host::skipped(&launch) {
            let cause = format!("this dispatch is skipped, since {}", sighting.note.message);
            return Err(Error::Dispatch { place: dispatch.place.clone(), cause });
        }
        check_id(&launch)?;
        self.tally.add_static(&prepared, host::faults(&launch));
        let launch_size = launch.grid.size;
        let (mut tape, report, workgroup) = self.pool.install(|| Worker::record(&launch, launch_id, target.stepping));
        self.cancellation().check()?;
        let slots = launch.slots.iter().map(|slot| slot.iter().map(|it| past::describe(job, it)).collect()).collect();
        let (cut, earlier_findings) = (report.halted && tape.is_full(), self.outcome().findings);

        let (overwritten, cells) = (tape.overwritten.sealed(), std::mem::take(&mut tape.log.cells).sealed());
        let push_constants = dispatch.push_constants.bytes.clone();
        let past = Arc::new(Past { memory: self.memory, push_constants, workgroup, overwritten, cells, slots });
        let scenery = Scenery::new(job, past.memory.scenes.clone());
        let context =
            Context { prepared: &prepared, scenery: &scenery, past: past.clone(), dispatch: number, launch_id };
        let mut teller = Teller::new(context, tape.entries);
        Ok(Record {
            launch_id,
            launch_size,
            dispatch: number,
            pipeline: job.pipelines[dispatch.pipeline].name.clone(),
            companions: report.work.invocations - 1,
            run: teller.run(&mut Vec::new(), None).expect("a tape starts with a shader"),
            findings: teller.findings,
            earlier_findings,
            printed: teller.printed,
            cut,
            halted: report.halted,
            scenery,
            timeline: Timeline::new(tape.log, job, past),
        })
    }

    fn run_up_to(&mut self, dispatch: &Dispatch, progress: Progress) -> Result<()> {
        let before = |step: &&Step| !step.dispatch().is_some_and(|other| std::ptr::eq(other, dispatch));
        for step in self.job().clone().steps.iter().take_while(before).filter(|step| !matches!(step, Step::Expect(_))) {
            self.step(step, progress)?;
        }
        if self.outcome.halted {
            let culprit = self.outcome.dispatches.len() - 1;
            let cause = format!("this dispatch is never reached, since dispatch {culprit} runs out of steps");
            return Err(Error::Dispatch { place: dispatch.place.clone(), cause });
        }
        Ok(())
    }
}

impl Target {
    /// The dispatch that is meant, with its number.
    pub fn dispatch_in(self, job: &Job) -> Result<(usize, &Dispatch)> {
        let all: Vec<_> = job.dispatches().collect();
        let traces = |dispatch: &&Dispatch| match job.pipelines[dispatch.pipeline].stages {
            Stages::RayTracing { .. } => true,
            Stages::Compute(shader) | Stages::Fragment(shader) => {
                job.shaders[shader].module.capabilities().contains(&Capability::RayQueryKHR)
            }
        };
        let likeliest = (0..all.len()).max_by_key(|&number| (!all[number].is_harness, traces(&all[number])));
        let number = self.dispatch.or(likeliest).unwrap_or(0);
        all.get(number).map(|&dispatch| (number, dispatch)).ok_or_else(|| {
            let cause = match all.len() {
                0 => "the job has none".into(),
                count => format!("the job's last is dispatch {}", count - 1),
            };
            Error::Dispatch { place: format!("there is no dispatch {number}"), cause }
        })
    }
}
