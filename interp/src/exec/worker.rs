//! Runs one task after another on a thread: a single wave, all the waves of a workgroup, or a pool of tiles.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::frame::Frame;
use super::transfer::PassedData;
use super::{Call, OrHalt, Report, Wave};
use crate::bind::cells::{Cells, Owner};
use crate::bind::grid::Invocations;
use crate::bind::launch::Launch;
use crate::bind::table::TableKind;
use crate::check::fault::ValueFault;
use crate::code::lanes::{Mask, Register};

pub struct Worker<'a> {
    pub(super) launch: &'a Launch<'a>,
    pub(super) waves: Vec<Wave<'a>>,
    pub(super) workgroup: Workgroup,
}

/// Workgroup memory, and the origin of each of its words.
pub struct Workgroup {
    pub memory: Cells,
    pub origins: Cells,
}

impl Workgroup {
    /// What the shader that a launch starts in is given.
    fn call<'c, 'a>(&'c self, data: &'c mut PassedData) -> Call<'c, 'a> {
        Call {
            workgroup: self,
            traversal: None,
            data,
            table: TableKind::RayGeneration,
            records: &Register::ZERO,
            depth: 0,
        }
    }
}

impl<'a> Worker<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Self {
        let zeros = vec![0; launch.size_of(Owner::Workgroup)];
        let workgroup = Workgroup { memory: Cells::new(&zeros), origins: Cells::new(&zeros) };
        Self { launch, waves: (0..launch.grid.waves_per_task()).map(|_| Wave::new(launch)).collect(), workgroup }
    }

    pub fn run(&mut self, task: usize) -> Report {
        let grid = &self.launch.grid;
        self.run_waves(|index| grid.wave(task, index))
    }

    /// Runs tasks of one wave each, and regroups their invocations.
    pub fn run_pool(&mut self, tasks: Range<usize>) -> Report {
        self.waves[0].run_pool(tasks, &mut self.workgroup.call(&mut PassedData::default()))
    }

    /// Runs the invocations that `invocations` gives for each wave's index, as one task.
    pub(super) fn run_waves(&mut self, invocations: impl Fn(usize) -> Invocations) -> Report {
        let unwritten = &self.launch.prepared.program(self.launch.entry).signature.workgroup_origins;
        self.workgroup.memory.words().iter().for_each(|word| word.store(0, Relaxed));
        self.workgroup.origins.words().iter().zip(unwritten).for_each(|(word, &origin)| word.store(origin, Relaxed));
        for (index, wave) in self.waves.iter_mut().enumerate() {
            wave.invocations = invocations(index);
            (wave.steps, wave.checkpoint, wave.clock, wave.watch) = Default::default();
        }
        let mut report = Report { halted: self.take_turns().is_err(), ..Report::default() };
        for wave in &mut self.waves {
            wave.finish(&mut report);
            report.reached.append(&mut wave.recorder.reached);
        }
        report.accesses.sort_by_key(|accesses| accesses.epoch);
        report
    }

    /// Runs each wave to its next barrier, and again, until all have ended.
    fn take_turns(&mut self) -> OrHalt {
        let mut frames: Vec<_> =
            self.waves.iter_mut().map(|wave| wave.enter(self.launch.entry, wave.invocations.live)).collect();
        let data = &mut PassedData::default();
        let mut call = self.workgroup.call(data);
        let (mut waiting, count) = (true, frames.len());
        let first = self.waves[0].first_wave(count);
        while std::mem::take(&mut waiting) {
            for index in (first..count).chain(0..first) {
                let (wave, frame) = (&mut self.waves[index], &mut frames[index]);
                wave.resume(frame, &mut call)?;
                wave.watch.epoch += 1;
            }
            check_barrier(&mut self.waves, &frames);
            frames.iter_mut().for_each(|frame| waiting |= frame.release());
        }
        self.waves.iter_mut().zip(frames).for_each(|(wave, frame)| wave.leave(frame));
        Ok(())
    }
}

/// Reports the first barrier at which some of a workgroup's invocations wait, unless they all do.
fn check_barrier(waves: &mut [Wave], frames: &[Frame]) {
    let Some(site) = frames.iter().flat_map(|frame| &frame.parked).map(|&(.., site)| site).min() else { return };
    let there = |frame: &Frame| {
        frame.parked.iter().filter(|&&(.., at)| at == site).fold(Mask::NONE, |all, &(_, lanes, _)| all | lanes)
    };
    let waiting = frames.iter().map(|frame| there(frame).len()).sum();
    let all = waves.iter().map(|wave| wave.invocations.live.len()).sum();
    for (wave, frame) in waves.iter_mut().zip(frames).filter(|_| waiting != all) {
        wave.remark(frame.spot(site), there(frame), |_| ValueFault::DivergentBarrier { waiting, all });
    }
}
