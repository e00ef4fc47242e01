//! Says where an undefined value or a NaN came from.

use super::Note;
use crate::code::origin::{Cause, Lack, Origins};

pub const NAN_MADE: &str = "the NaN was first made here";

/// Says that a value of this origin has reached `consumer`.
pub fn note(origins: &Origins, origin: u32, consumer: &str) -> Note {
    let (at, cause) = origins.get(origin);
    match cause {
        Cause::Unwritten { variable, word, lack } => {
            let path = word.and_then(|word| variable.1.leaf_at(4 * word)).map(|(path, ..)| path).unwrap_or_default();
            let (state, rule) = match lack {
                Lack::NeverWritten => ("was never written", "SPIR-V, OpVariable"),
                Lack::NotInHit => ("is not among the hit's attributes", "Vulkan, Ray Tracing Pipeline Interface"),
            };
            Note::new(rule, format!("`{}{path}` {state}, and its value reaches {consumer}", variable.0))
                .related(format!("`{}` is declared here", variable.0), *at)
        }
        Cause::Poison(what) => {
            let message = format!("the result of {what} is undefined, and it reaches {consumer}");
            Note::new("SPIR-V or GLSL.std.450, under the instruction that made the value", message)
                .related("the value comes from here", *at)
        }
        Cause::Nan => {
            Note::new("Vulkan, Precision and Operation of SPIR-V Instructions", format!("a NaN reaches {consumer}"))
                .related(NAN_MADE, *at)
        }
    }
}
