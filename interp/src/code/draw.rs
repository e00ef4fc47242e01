//! The choices that a program asks for when it is lowered to vary.

use super::freedom::Freedom;
use super::ops::Op;

/// What an `Effect::Vary` draws. Each variant's comment lists its operands, then its results.
#[derive(Clone, Copy, Debug)]
pub enum Draw {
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
