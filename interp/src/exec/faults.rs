//! Reports the faults that a wave meets, and keeps their consequences quiet.

use super::frame::Frame;
use super::{Halt, Wave};
use crate::check::fault::{Fault, LimitFault, ValueFault};
use crate::check::{Key, Sighting};
use crate::code::ir::{CheckOperands, Consumer, Rule};
use crate::code::lanes::{Mask, Register};
use crate::code::origin::{self, STAND_IN};
use crate::code::program::{Action, Watched};
use crate::code::site::Spot;

impl Wave<'_> {
    /// Reports a fault at `spot`, and mutes its lanes. `facts` describes it in one lane.
    #[inline(always)]
    pub(super) fn fault<'f, F: Into<Fault<'f>>>(&mut self, spot: Spot, lanes: Mask, facts: impl FnOnce(usize) -> F) {
        if !lanes.is_empty() {
            self.remark(spot, lanes, facts);
            if self.checked {
                self.watch.muted |= lanes;
            }
        }
    }

    /// Reports something that leaves results as they are.
    #[inline(always)]
    pub(super) fn remark<'f, F: Into<Fault<'f>>>(&mut self, spot: Spot, lanes: Mask, facts: impl FnOnce(usize) -> F) {
        let lanes = self.reporting(lanes - self.watch.muted);
        if !lanes.is_empty()
            && let Some(first) = self.invocations.earliest(lanes)
        {
            self.sight(&facts(first).into(), spot, lanes);
        }
    }

    /// Adds `lanes` to those that met a fault, which describes the first of them. Only the earliest is worded.
    #[cold]
    fn sight(&mut self, fault: &Fault, spot: Spot, lanes: Mask) {
        let (prepared, kind) = (self.launch.prepared, fault.kind());
        if !prepared.reports(kind) {
            return;
        }
        let sighting = || Sighting::new(prepared, fault, &self.stack, spot);
        if self.is_recording() {
            return self.record_finding(spot, sighting());
        }
        let key = Key::of(prepared, fault, prepared.at(spot));
        match self.watch.sightings.iter_mut().find(|(known, _)| (known.kind, known.key) == (kind, key)) {
            Some((known, seen)) => {
                if self.invocations.earliest(*seen | lanes).is_some_and(|first| !seen.has(first)) {
                    *known = sighting();
                }
                *seen |= lanes;
            }
            None => self.watch.sightings.push((sighting(), lanes)),
        }
    }

    /// This halts every lane, so it is told even of those that are muted, or are not the one that is recorded.
    pub(super) fn out_of_steps(&mut self, spot: Spot, lanes: Mask) -> Halt {
        self.sight(&LimitFault::StepBudget.into(), spot, lanes);
        Halt
    }

    /// Looks at the origins of what an effect consumes. Returns the lanes that were muted before.
    #[inline]
    pub(super) fn before(&mut self, frame: &Frame, action: &Action, watched: &Watched, mask: Mask) -> Mask {
        let muted = self.watch.muted;
        let marked = mask & frame[watched.consumed].lanes_nonzero(self.level);
        if !marked.is_empty() {
            self.consume(&frame[watched.consumed], frame.spot(action.site), action, marked);
        }
        muted
    }

    /// The same for the first `count` operands that an effect carries, once it knows that it needs them.
    pub(super) fn consume_carried(&mut self, frame: &Frame, action: &Action, count: usize, mask: Mask) {
        let carried = || action.arg_origins().iter().take(count).map(|&reg| &frame[reg]);
        let marked = mask & carried().fold(Mask::NONE, |all, origins| all | origins.lanes_nonzero(self.level));
        if !marked.is_empty() {
            let gravest =
                Register(std::array::from_fn(|lane| carried().map(|origins| origins[lane]).fold(0, u32::max)));
            self.consume(&gravest, frame.spot(action.site), action, marked);
        }
    }

    #[cold]
    fn consume(&mut self, origins: &Register, spot: Spot, action: &Action, marked: Mask) {
        for (origin, lanes) in origins.groups(self.level, marked) {
            let fault = |consumer| move |_| ValueFault::Reaches { origin, consumer };
            match action.effect.consumer() {
                _ if origin == STAND_IN => self.watch.muted |= lanes,
                Some(consumer) if !origin::is_defined(origin) => self.fault(spot, lanes, fault(consumer)),
                Some(Consumer::Output) => self.remark(spot, lanes, fault(Consumer::Output)),
                _ => self.watch.nans = Some((spot, Box::new(*origins))),
            }
        }
    }

    /// Marks an effect's results as stand-ins in the lanes that are muted.
    #[inline]
    pub(super) fn after(&mut self, frame: &mut Frame, watched: &Watched, muted_before: Mask) {
        let muted = std::mem::replace(&mut self.watch.muted, muted_before);
        frame[watched.made] = Register::ZERO;
        if !muted.is_empty() {
            watched
                .result_origins
                .iter()
                .chain([&watched.made])
                .for_each(|&reg| frame[reg].fill_masked(self.level, STAND_IN, muted));
        }
    }

    pub(super) fn check(&mut self, frame: &mut Frame, action: &Action, rule: &Rule, mask: Mask) {
        let (CheckOperands { broken }, shown) = CheckOperands::split(&action.args);
        frame[action.results[0]] = Register::ZERO;
        let broken = mask & frame[broken].lanes_nonzero(self.level);
        self.fault(frame.spot(action.site), broken, |lane| ValueFault::Breaks { rule, shown: frame.bits(shown, lane) });
    }
}
