//! The choices that the lanes of a replay make.

use super::Wave;
use super::frame::Frame;
use crate::lanes::Mask;
use crate::program::Action;
use crate::vary::Draw;

#[derive(Default)]
pub struct Variations {}

impl Wave<'_> {
    pub(super) fn vary(&mut self, _frame: &mut Frame, _action: &Action, draw: Draw, _mask: Mask) {
        match draw {}
    }
}
