//! The hooks through which a wave is watched.
//!
//! Most of a record is taken from around the effects of a recorded program, so an ordinary run pays nothing for it.
//! What happens inside a trace cannot be seen from there, and has hooks that sit behind [`Wave::is_recorded`].

mod probes;
mod rays;
mod writes;

use std::sync::{Mutex, MutexGuard};

use spvray_job::{Handle, Launch as Kind, Shader};

use super::frame::Frame;
use super::{Call, Halt, OrHalt, Report, Wave, Worker};
use crate::bind::grid::Invocations;
use crate::bind::launch::Launch;
use crate::check::Sighting;
use crate::code::ir::{CallOperands, Effect, ImageOp};
use crate::code::lanes::{Mask, Reg};
use crate::code::origin;
use crate::code::program::Action;
use crate::code::site::{At, Spot};
use crate::tape::coverage::Reached;
use crate::tape::entry::{Entry, Tape, Words};
use crate::tape::past::Word;

#[derive(Default)]
pub struct Recorder<'a> {
    /// The waves of a workgroup share one.
    tape: Option<&'a Mutex<Tape>>,
    /// The lane that is recorded, if it is in this wave.
    lane: Mask,
    stepping: bool,
    pub reached: Reached,
}

impl Worker<'_> {
    /// Records the invocation `id` of a launch that is cropped to its x and y. Returns also the workgroup's memory.
    pub fn record(launch: &Launch, id: [u32; 3], stepping: bool) -> (Tape, Report, Vec<u8>) {
        let (tape, waves) = (Mutex::new(Tape::default()), with_companions(launch, id));
        tape.lock().expect(UNPOISONED).push(Entry::Start(launch.entry));
        let mut worker = Worker::new(launch);
        for (wave, invocations) in worker.waves.iter_mut().zip(&waves) {
            let lane = invocations.live.such_that(|lane| invocations.id(lane) == id);
            wave.recorder = Recorder { tape: Some(&tape), lane, stepping, reached: Reached::default() };
        }
        let report = worker.run_waves(|index| waves[index].clone());
        let workgroup = worker.workgroup.memory.to_vec();
        drop(worker);
        (tape.into_inner().expect(UNPOISONED), report, workgroup)
    }
}

const UNPOISONED: &str = "one thread records";

/// The invocation `id` in the lane that it has in a full run, with its workgroup or subgroup if it can tell.
fn with_companions(launch: &Launch, id: [u32; 3]) -> Vec<Invocations> {
    let (grid, prepared) = (&launch.grid, launch.prepared);
    let mut waves: Vec<_> = (0..grid.waves_per_task()).map(|index| grid.wave(grid.task_of(id), index)).collect();
    let cooperates = launch.cooperates();
    if cooperates && matches!(launch.dispatch.launch, Kind::Workgroups(_)) {
        return waves;
    }
    let size = if cooperates { prepared.job.subgroup_size as usize } else { 1 };
    for wave in &mut waves {
        let own = wave.live.such_that(|lane| wave.id(lane) == id).first();
        let subgroup = own.map_or(Mask::NONE, |lane| Mask::run(lane / size * size, size));
        wave.live = subgroup.such_that(|lane| (0..3).all(|axis| wave.id(lane)[axis] < grid.size[axis]));
    }
    waves
}

impl<'a> Wave<'a> {
    /// Whether the recorded invocation is among some lanes.
    #[inline(always)]
    pub(super) fn is_recorded(&self, mask: Mask) -> bool {
        !(self.recorder.lane & mask).is_empty()
    }

    pub(super) fn is_recording(&self) -> bool {
        self.recorder.tape.is_some()
    }

    fn tape(&self) -> MutexGuard<'a, Tape> {
        self.recorder.tape.expect("only a recording wave has a recorded lane").lock().expect(UNPOISONED)
    }

    fn recorded_lane(&self) -> usize {
        self.recorder.lane.first().unwrap_or_default()
    }

    /// The recorded lane of some registers, of which the last may have origins.
    fn recorded_words(&self, frame: &Frame, regs: &[Reg], origins: &[Reg]) -> Words {
        let (lane, plain) = (self.recorded_lane(), regs.len().saturating_sub(origins.len()));
        let origins = std::iter::repeat_n(0, plain).chain(origins.iter().map(|&reg| frame[reg][lane]));
        let word = |(&reg, origin): (&Reg, u32)| Word { bits: frame[reg][lane], defined: origin::is_defined(origin) };
        regs.iter().zip(origins).map(word).collect()
    }

    fn place_of(&self, frame: &Frame, action: &Action) -> At {
        self.launch.prepared.at(frame.spot(action.site))
    }

    /// Carries out any effect of a program that was lowered to be recorded.
    #[cold]
    #[inline(never)]
    pub(super) fn act_recorded(
        &mut self,
        frame: &mut Frame<'a>,
        action: &'a Action,
        mask: Mask,
        call: &mut Call<'_, 'a>,
    ) -> OrHalt<Mask> {
        let (recorded, stepping) = (self.is_recorded(mask), self.recorder.stepping);
        if matches!(action.effect, Effect::Observe(_)) && !(recorded && stepping) {
            return Ok(mask);
        }
        if self.tape().is_full() {
            return Err(Halt);
        }
        match &action.effect {
            Effect::Observe(probe) => {
                self.observe(frame, action, probe, call);
                return Ok(mask);
            }
            Effect::Store(access) | Effect::Atomic(access, _) if stepping => {
                self.remember_overwritten(frame, action, access, mask, call)
            }
            _ => {}
        }
        if recorded {
            self.record_before(frame, action, call);
        }
        let remaining = self.act_watched(frame, action, mask, call)?;
        if recorded {
            self.record_after(frame, action, call);
        }
        Ok(remaining)
    }

    fn record_before(&self, frame: &Frame, action: &Action, call: &Call<'_, 'a>) {
        let at = self.place_of(frame, action);
        let words = || self.recorded_words(frame, &action.args, action.arg_origins());
        let entry = match &action.effect {
            &Effect::Trace { usage, .. } => self.trace_entry(at, &words(), usage),
            Effect::Execute(_) => self.execute_entry(frame, action, &words()),
            Effect::Call(_) => Entry::Call { at, data: CallOperands::split(&words()).1.into() },
            Effect::Report => self.report_entry(at, &words(), call),
            Effect::Ignore => Entry::Ignore(at),
            Effect::Terminate => Entry::Terminate(at),
            Effect::Print(template) => {
                Entry::Print(at, template.render(&Vec::from_iter(words().iter().map(|it| it.bits))))
            }
            _ => return,
        };
        self.tape().push(entry);
    }

    fn record_after(&self, frame: &Frame, action: &Action, call: &Call<'_, 'a>) {
        let entry = match &action.effect {
            Effect::Trace { usage, payload } if usage.fills_hit_object() => {
                let words = self.recorded_words(frame, &action.results, action.result_origins());
                Some(Entry::Returned(words[words.len() - payload.as_ref().map_or(0, |it| it.words())..].into()))
            }
            Effect::Trace { .. } | Effect::Execute(_) | Effect::Call(_) | Effect::Report => {
                Some(Entry::Returned(self.recorded_words(frame, &action.results, action.result_origins())))
            }
            &Effect::Query(op) => self.query_entry(frame, action, op),
            Effect::Store(access) | Effect::Atomic(access, _) => self.store_entry(frame, action, access, call),
            Effect::Image(ImageOp::Write, ty) => Some(self.texel_entry(frame, action, ty)),
            &Effect::Send(channel) => self.output_entry(frame, action, channel),
            _ => None,
        };
        entry.into_iter().for_each(|entry| self.tape().push(entry));
    }

    #[cold]
    pub(super) fn invoke_recorded(&mut self, shader: Handle<Shader>, mask: Mask, call: &mut Call<'_, 'a>) -> OrHalt {
        self.tape().push(Entry::Start(shader));
        self.invoke(shader, mask, call)?;
        self.tape().push(Entry::End);
        Ok(())
    }

    /// Of the lanes that meet a fault, those that tell of it. A record drops its companions' findings.
    #[inline]
    pub(super) fn reporting(&self, lanes: Mask) -> Mask {
        if self.is_recording() { lanes & self.recorder.lane } else { lanes }
    }

    /// Takes the place of a wave's own report of a finding.
    #[cold]
    pub(super) fn record_finding(&self, spot: Spot, sighting: Sighting) {
        self.tape().push(Entry::Finding(self.launch.prepared.at(spot), sighting.into()));
    }
}
