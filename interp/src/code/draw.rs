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
    Rounded(Rounded),
    /// the operands of a sum or a difference, of which one has been rounded → the same, or if they nearly cancel, a
    /// result that they could have given without that rounding
    Cancelling { subtracts: bool },
    /// the operation's result, its operands → a result within the operation's bounds
    Inexact(Inexact),
    /// a result that is decorated `RelaxedPrecision` → one of half precision
    Relaxed,
    /// a float → one that rounds to either of its neighbours in half precision, or to one this many further off
    BeforeHalf(u8),
    /// a value, the size of the terms that made it → the value, with an error of a few ULP of those
    Blurred,
    /// a reported `t` → it, or the float before it
    Tied,
}

macro_rules! subsets {
    ($($(#[$doc:meta])* $name:ident { $($op:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $name {
            $($op),*
        }

        impl $name {
            pub fn of(op: Op) -> Option<Self> {
                match op {
                    $(Op::$op => Some(Self::$op),)*
                    _ => None,
                }
            }

            pub fn op(self) -> Op {
                match self {
                    $(Self::$op => Op::$op),*
                }
            }
        }
    )*};
}

subsets! {
    /// The operations that Vulkan wants correctly rounded, in any mode.
    Rounded { FAdd, FSub, FMul, Fma, UToF, SToF }
    /// Those for which it gives a bound on the error.
    Inexact {
        FDiv, Sqrt, InverseSqrt, Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
        Exp, Exp2, Log, Log2, Pow
    }
}
