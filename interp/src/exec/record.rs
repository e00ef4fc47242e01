//! The hooks through which a wave is watched.

use super::frame::Frame;
use super::{Call, Flow, Wave};
use crate::lanes::Mask;
use crate::program::Action;
use crate::record::Probe;

#[derive(Default)]
pub struct Recorder {}

impl<'a> Wave<'a> {
    pub(super) fn observe(&mut self, _frame: &mut Frame, _action: &Action, probe: &Probe, _mask: Mask) -> Flow {
        match *probe {}
    }

    /// Carries out any effect of a program that was lowered to be recorded.
    pub(super) fn act_recorded(
        &mut self,
        frame: &mut Frame<'a>,
        action: &'a Action,
        mask: Mask,
        call: &mut Call<'_, 'a>,
    ) -> Flow<Mask> {
        self.act_watched(frame, action, mask, call)
    }
}
