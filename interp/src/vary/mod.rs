//! Replays invocations under the freedoms that the specification grants.

/// What an `Effect::Vary` draws.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Draw {}
