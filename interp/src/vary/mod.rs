//! Replays invocations under the freedoms that the specification grants.
//!
//! A [`Variation`] is one imaginary GPU: a seed settles every choice that its [`Freedoms`] leave open. `passes::vary`
//! rewrites arithmetic so that each lane can be another GPU, and `exec::vary` makes the choices.
//!
//! [`Reference`] runs a job and keeps what replays need: a `ledger` of who wrote each element, and memory as it stood
//! before each dispatch. A [`Stage`] replays parts of one dispatch. Replays write to an `overlay` each, so they see
//! their own writes and nobody else's. Whether their results account for a GPU's is for the caller to say.

mod freedom;
mod ledger;
mod overlay;
mod reference;
mod stage;

use spvray_job::Resource;

pub use self::freedom::{Freedom, Freedoms, Variation};
pub(crate) use self::freedom::{Habits, scramble};
pub(crate) use self::ledger::Ledger;
pub use self::ledger::{Element, ElementType, Writer};
pub(crate) use self::overlay::Overlay;
pub use self::reference::Reference;
pub use self::stage::{Scope, Stage, Trial, Written};
use crate::ops::Op;

/// A byte offset in a resource.
pub type Place = (Resource, usize);

/// What an `Effect::Vary` draws. Each variant's comment lists its operands, then its results.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Draw {
    /// → the lane's answers to 32 questions of this kind, a bit each
    Choices(Freedom),
    /// → the magnitude below which the lane's floats become zero
    FlushLimit,
    /// the operation's operands → either neighbour of its exact result
    Rounded(Op),
    /// the operation's result, its operands → a result within the operation's bounds
    Inexact(Op),
    /// a result that is decorated `RelaxedPrecision` → one of half precision
    Relaxed,
    /// a float → one that rounds to either of its neighbours in half precision, or to one this many further off
    BeforeHalf(u8),
    /// a value, the size of the terms that made it → the value, with an error of a few ULP of those
    Blurred,
    /// a reported `t` → it, or the float before it
    Tied,
}
