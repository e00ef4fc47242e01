//! What happens at a probe.

use crate::code::ir::PointerOperands;
use crate::code::lanes::Mask;
use crate::code::probe::{Holder, Probe};
use crate::code::program::Action;
use crate::exec::frame::Frame;
use crate::exec::{Call, Wave};
use crate::tape::coverage::Counter;
use crate::tape::past::{Home, Span};

impl<'a> Wave<'a> {
    /// Counts the lanes at a probe for coverage.
    pub(in crate::exec) fn count(&mut self, frame: &Frame, action: &Action, probe: &Probe, mask: Mask) {
        let mut add = |instruction, arm, lanes: Mask| {
            self.recorder.reached.add(Counter { shader: frame.shader.index(), instruction, arm }, lanes.len().into())
        };
        match probe {
            &Probe::Reach(instruction) => add(instruction, None, mask),
            Probe::Branch { instruction, cases } => {
                let (selector, mut pending) = (|lane| frame.bits(&action.args, lane), mask);
                while let Some(value) = pending.first().map(selector) {
                    let lanes = pending.such_that(|lane| selector(lane) == value);
                    add(*instruction, Some(cases.iter().position(|&case| case == value).unwrap_or(cases.len())), lanes);
                    pending -= lanes;
                }
            }
            _ => {}
        }
    }

    /// Adds to the timeline what a probe tells of the recorded lane.
    pub(super) fn observe(&self, frame: &Frame, action: &Action, probe: &Probe, call: &Call<'_, 'a>) {
        let (words, log) = (|| self.recorded_words(frame, &action.args, action.arg_origins()), &mut self.tape().log);
        let operand = |index: usize| frame[action.args[index]][self.recorded_lane()];
        match probe {
            Probe::Enter(function) => log.enter(function.clone()),
            Probe::Inlined(calls) => log.inlined(calls),
            Probe::Line(mark) => log.line(*mark),
            Probe::Return { mark, from_function, shape } => {
                log.returned(*mark, *from_function, shape.clone().map(|shape| (shape, Home::Words(words()))))
            }
            Probe::Bind(symbol, holder) => {
                let home = match *holder {
                    Holder::Cells(first) => {
                        Home::Cells { run: log.run_number(), first: first.saturating_add(operand(0)) }
                    }
                    Holder::Words => Home::Words(words()),
                    Holder::Memory(space) => {
                        let found =
                            self.locate(frame, PointerOperands::of(&action.args), space, self.recorded_lane(), call);
                        Home::Memory(found.and_then(|(window, offset)| window.skip(offset)).map(Span::from))
                    }
                    Holder::Descriptors(first) => Home::Descriptors(first),
                };
                log.bind(symbol, home);
            }
            Probe::Set(cells) => {
                let cells = cells.start.saturating_add(operand(0))..cells.end;
                cells.zip(&words()[1..]).for_each(|(cell, &word)| log.set(cell, word));
            }
            Probe::Lend(cells) => log.lend(cells.clone()),
            Probe::Borrow(cells) => log.borrow(cells.clone()),
            Probe::Reach(_) | Probe::Branch { .. } => {}
        }
    }
}
