//! Replays invocations under the freedoms that the specification grants.
//!
//! A [`Variation`] is one imaginary GPU: a seed settles every choice that its [`Freedoms`] leave open. `passes::vary`
//! rewrites arithmetic so that each lane can be another GPU, and `exec::vary` makes the choices.
//!
//! [`Reference`] runs a job and keeps what replays need: a `ledger` of who wrote each element, and memory as it stood
//! before each dispatch. A [`Replayer`] replays parts of one dispatch. Replays write to an `overlay` each, so they see
//! their own writes and nobody else's. Whether their results account for a GPU's is for the caller to say.

mod reference;
mod replayer;
mod whole;

pub use self::reference::Reference;
pub use self::replayer::{Replayer, Scope, Trial, Written};
pub use self::whole::Rerun;
pub use crate::bind::cells::Place;
pub use crate::bind::ledger::{Element, ElementType, Writer};
pub use crate::code::freedom::{Freedom, Freedoms, Lean, Variation};
pub use crate::code::slip::Slip;
