//! Notes which of the integers that a shader stores are packed floats, so that they can be compared field by field.

use std::collections::HashMap;

use spirv::GlslStd450Op;
use spvray_job::Format;
use spvray_module::{Instruction, Module, Scalar};

use crate::code::ir::{Body, Effect, Kind, PointerOperands};
use crate::code::ops::Op;

pub fn note(body: &mut Body, module: &Module) {
    let mut packed = HashMap::new();
    for inst in &mut body.insts {
        match &mut inst.kind {
            &mut Kind::Pure(op) => {
                let instruction = module.instruction(body.sites[inst.site.0 as usize].instruction);
                packed.extend(format_made(op, instruction).map(|format| (inst.results[0], format)));
            }
            Kind::Effect(Effect::Store(access), _) => {
                for (field, value) in access.fields.iter_mut().zip(PointerOperands::split(&inst.args).1) {
                    field.packing = packed.get(value).copied().filter(|_| field.ty == Scalar::Uint(32));
                }
            }
            _ => {}
        }
    }
}

/// The format of a word that `op` makes, as the last step of `instruction`.
fn format_made(op: Op, instruction: Instruction) -> Option<Format> {
    match (op, instruction.op) {
        (Op::SettleNan, spirv::Op::Bitcast) => Some(Format::R32_SFLOAT),
        (_, spirv::Op::ExtInst) => match GlslStd450Op::from_u32(*instruction.operands.get(1)?)? {
            GlslStd450Op::PackHalf2x16 => Some(Format::R16G16_SFLOAT),
            GlslStd450Op::PackUnorm2x16 => Some(Format::R16G16_UNORM),
            GlslStd450Op::PackSnorm2x16 => Some(Format::R16G16_SNORM),
            GlslStd450Op::PackUnorm4x8 => Some(Format::R8G8B8A8_UNORM),
            GlslStd450Op::PackSnorm4x8 => Some(Format::R8G8B8A8_SNORM),
            _ => None,
        },
        _ => None,
    }
}
