//! Watches invocations: the record of one, and the coverage of all.

/// What an `Effect::Observe` tells.
#[derive(Debug)]
pub(crate) enum Probe {}

/// What the waves of one task reached.
#[derive(Default)]
pub(crate) struct Reached {}

#[derive(Clone, Debug, Default)]
pub struct Coverage {}

impl Reached {
    pub fn is_empty(&self) -> bool {
        true
    }
}

impl Coverage {
    pub(crate) fn add(&mut self, _launch: &crate::launch::Launch, _reached: Reached) {}
}
