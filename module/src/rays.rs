//! The forms that a trace takes in the ray-tracing extensions.

use spirv::Op;

use crate::Instruction;

/// Where an instruction that starts a ray has its operands.
#[derive(Clone, Copy)]
pub struct TraceForm {
    /// The position of the acceleration structure. It is 1 if a hit object comes first.
    pub first: usize,
    /// Whether a time follows the ray's end.
    pub timed: bool,
}

impl Instruction<'_> {
    pub fn trace_form(&self) -> Option<TraceForm> {
        use Op::*;
        let (first, timed) = match self.op {
            TraceRayKHR | TraceNV => (0, false),
            TraceRayMotionNV | TraceMotionNV => (0, true),
            HitObjectTraceRayNV | HitObjectTraceRayEXT | HitObjectTraceReorderExecuteEXT => (1, false),
            HitObjectTraceRayMotionNV | HitObjectTraceRayMotionEXT | HitObjectTraceMotionReorderExecuteEXT => (1, true),
            _ => return None,
        };
        Some(TraceForm { first, timed })
    }

    /// The position of the payload, if this runs the shaders of a ray.
    pub fn payload_position(&self) -> Option<usize> {
        match self.op {
            Op::HitObjectExecuteShaderNV | Op::HitObjectExecuteShaderEXT | Op::HitObjectReorderExecuteShaderEXT => {
                Some(1)
            }
            _ => self.trace_form().map(|form| form.first + 10 + usize::from(form.timed)),
        }
    }
}
