//! Finds the indices into descriptors that have to be compared between lanes.

use crate::code::descriptor::NON_UNIFORM;
use crate::code::ir::{Body, Effect, ImageOp, Kind, Space, Value};
use crate::code::ops::Op;

#[derive(Clone, Copy, PartialEq)]
enum Spread {
    /// The same in every invocation, and every time.
    Uniform,
    /// A descriptor that is declared to differ.
    Declared,
    Unknown,
}

/// Whether some descriptor is neither declared `NonUniform` nor sure to be the same in all lanes.
pub fn has_bare_index(body: &Body) -> bool {
    let mut spreads = vec![Spread::Uniform; body.values.count()];
    for inst in &body.insts {
        let of = |value: &Value| spreads[value.index()];
        let is_flag = |&value: &Value| body.values.known(value) == Some(NON_UNIFORM);
        let descriptors = if let Kind::Effect(effect, _) = &inst.kind { descriptor_count(effect) } else { 0 };
        if inst.args[..descriptors].iter().any(|it| of(it) == Spread::Unknown) {
            return true;
        }
        let are_uniform = |values: &[Value]| values.iter().all(|it| of(it) == Spread::Uniform);
        let spread = match &inst.kind {
            Kind::Pure(Op::Or) if inst.args.iter().any(is_flag) => Spread::Declared,
            Kind::Pure(Op::Copy) => of(&inst.args[0]),
            Kind::Pure(_) | Kind::LookUp(_) if are_uniform(&inst.args) => Spread::Uniform,
            Kind::Effect(Effect::Load(access), _)
                if access.space != Space::ShaderRecord
                    && access.space != Space::Workgroup
                    && are_uniform(&inst.args[..2]) =>
            {
                Spread::Uniform
            }
            _ => Spread::Unknown,
        };
        inst.results.iter().for_each(|result| spreads[result.index()] = spread);
    }
    false
}

/// How many of an effect's first operands are descriptors that must be uniform.
fn descriptor_count(effect: &Effect) -> usize {
    match effect {
        Effect::Load(access) | Effect::Store(access) | Effect::Atomic(access, _) => {
            (access.space == Space::Descriptor).into()
        }
        Effect::Image(ImageOp::Sample { .. } | ImageOp::Gather { .. }, _) => 2,
        Effect::Image(..) | Effect::BufferSize => 1,
        _ => 0,
    }
}
