//! A machine's memory and structures before a step, as far as they differ from the job's own.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use spvray_job::{Buffer, BufferRange, Handle, Resource, Span, Step, Structure};

use crate::run::machine::Machine;

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    contents: BTreeMap<Resource, ByteBuf>,
    unfilled: BTreeSet<Resource>,
    pub changes: Changes,
}

/// What the steps so far have changed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    pub next_step: usize,
    pub written: BTreeSet<Resource>,
    /// For each structure, the build that gave it what it holds.
    readings: BTreeMap<Handle<Structure>, Reading>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Reading {
    step: usize,
    target: Handle<Structure>,
    /// What it read of buffers that had been written, by buffer, offset and size.
    bytes: BTreeMap<(Handle<Buffer>, usize, usize), ByteBuf>,
}

impl Changes {
    /// To be called just before the machine takes the next step.
    pub fn note(&mut self, step: &Step, machine: &Machine) {
        for build in step.builds() {
            let mut bytes = BTreeMap::new();
            let mut keep = |range: BufferRange| {
                let read = machine.read_part(range.into());
                if self.written.contains(&Resource::Buffer(range.buffer)) {
                    bytes.insert((range.buffer, range.offset, range.size), read.clone().into());
                }
                read
            };
            if !self.written.is_empty() {
                machine.structures.rehearse(build, &mut keep);
            }
            self.readings.insert(build.target, Reading { step: self.next_step, target: build.target, bytes });
        }
        if let Step::CopyStructure(copy) = step
            && let Some(reading) = self.readings.get(&copy.from)
        {
            self.readings.insert(copy.to, reading.clone());
        }
        self.written.extend(step.target().map(|span| span.resource));
        self.next_step += 1;
    }
}

impl Snapshot {
    pub fn new(machine: &Machine, changes: &Changes) -> Self {
        Self {
            contents: changes.written.iter().map(|&resource| (resource, machine.read(resource).into())).collect(),
            unfilled: machine.memory.unfilled.clone(),
            changes: changes.clone(),
        }
    }

    /// Brings up to date a machine that stands before the step `from`, which is no later.
    ///
    /// A build whose result has been replaced reads the job's first bytes. It makes no tree. All that is left of it
    /// is that the next build may seem to change its structure, which can give a resumed run one more warning.
    pub fn restore(&self, machine: &mut Machine, from: usize) {
        let job = machine.job().clone();
        let readings = BTreeMap::from_iter(self.changes.readings.values().map(|it| ((it.step, it.target), &it.bytes)));
        for (number, step) in job.steps.iter().enumerate().take(self.changes.next_step).skip(from) {
            for build in step.builds() {
                let kept = readings.get(&(number, build.target));
                let mut read = |range: BufferRange| {
                    let span = Span::from(range);
                    let kept = kept.and_then(|kept| kept.get(&(range.buffer, range.offset, range.size)));
                    kept.map_or(&job.initial_bytes(span.resource)[span.bytes()], |bytes| bytes).to_vec()
                };
                machine.structures.build(build, &mut read, false);
            }
            if let &Step::CopyStructure(copy) = step {
                machine.structures.copy(copy);
            }
        }
        self.contents.iter().for_each(|(&resource, bytes)| machine.write(resource, 0, bytes));
        machine.memory.unfilled.clone_from(&self.unfilled);
    }
}
