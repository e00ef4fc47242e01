//! The SPIR-V version for text that states none.

use spirv::{Capability, ImageOperands, LoopControl, Op, StorageClass};

use crate::{Id, Instruction, Module, Type};

/// What came into the core from an extension: the extension, and the minor version that has no need of it.
const PROMOTED: [(&str, u8); 16] = [
    ("SPV_KHR_16bit_storage", 3),
    ("SPV_KHR_device_group", 3),
    ("SPV_KHR_multiview", 3),
    ("SPV_KHR_shader_draw_parameters", 3),
    ("SPV_KHR_storage_buffer_storage_class", 3),
    ("SPV_KHR_variable_pointers", 3),
    ("SPV_GOOGLE_decorate_string", 4),
    ("SPV_KHR_float_controls", 4),
    ("SPV_KHR_no_integer_wrap_decoration", 4),
    ("SPV_EXT_descriptor_indexing", 5),
    ("SPV_KHR_8bit_storage", 5),
    ("SPV_KHR_physical_storage_buffer", 5),
    ("SPV_KHR_vulkan_memory_model", 5),
    ("SPV_EXT_demote_to_helper_invocation", 6),
    ("SPV_KHR_integer_dot_product", 6),
    ("SPV_KHR_terminate_invocation", 6),
];

/// The earliest version that has what the module uses, as the word of a header.
pub(crate) fn least_version(module: &Module) -> u32 {
    let mut listed = module.entry_points().iter().flat_map(|entry| &entry.listed);
    let is_stage_io = |&id: &Id| {
        let class = module.definition(id).and_then(|variable| StorageClass::from_u32(*variable.operands.first()?));
        matches!(class, Some(StorageClass::Input | StorageClass::Output))
    };
    let for_interface = if listed.all(is_stage_io) { 0 } else { 4 };
    let needs = module.instructions().map(|it| in_core_since(it).max(without_extension(it)));
    u32::from_be_bytes([0, 1, needs.fold(for_interface, u8::max), 0])
}

fn in_core_since(it: Instruction) -> u8 {
    let extends = (ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND).bits();
    let by_mask =
        |mask: u32| if mask & ImageOperands::NONTEMPORAL.bits() != 0 { 6 } else { 4 * u8::from(mask & extends != 0) };
    let is_vector = |ty| matches!(it.module.ty(ty), Some(Type::Vector { .. }));
    match (it.op, it.operands) {
        (Op::ModuleProcessed, _) => 1,
        (Op::ExecutionModeId | Op::DecorateId, _) => 2,
        (Op::CopyLogical | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => 4,
        (Op::LoopMerge, &[_, _, control, ..]) if control >= LoopControl::MIN_ITERATIONS.bits() => 4,
        (Op::LoopMerge, &[_, _, control, ..]) if control >= LoopControl::DEPENDENCY_INFINITE.bits() => 1,
        (
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod,
            &[_, _, mask, ..],
        )
        | (Op::ImageWrite | Op::ImageGather, &[_, _, _, mask, ..]) => by_mask(mask),
        // Choosing a whole composite.
        (Op::Select, &[condition, ..]) => match it.module.ty(it.result_type) {
            Some(Type::Vector { .. })
                if it.module.definition(Id(condition)).is_some_and(|it| is_vector(it.result_type)) =>
            {
                0
            }
            Some(Type::Vector { .. } | Type::Matrix { .. } | Type::Array { .. } | Type::Struct(_)) => 4,
            _ => 0,
        },
        (Op::Capability, &[capability]) => match Capability::from_u32(capability) {
            Some(Capability::ShaderLayer | Capability::ShaderViewportIndex) => 5,
            Some(Capability::UniformDecoration) => 6,
            _ if (Capability::GroupNonUniform as u32..=Capability::GroupNonUniformQuad as u32)
                .contains(&capability) =>
            {
                3
            }
            _ => 0,
        },
        (Op::Extension, _) => match it.string(0).0.as_str() {
            "SPV_KHR_vulkan_memory_model" => 3,
            "SPV_KHR_ray_tracing" | "SPV_KHR_workgroup_memory_explicit_layout" | "SPV_EXT_mesh_shader" => 4,
            _ => 0,
        },
        _ => 0,
    }
}

/// The version that an instruction needs because it belongs to an extension that the module does not declare.
fn without_extension(it: Instruction) -> u8 {
    use rspirv::dr::Operand;
    let operand = match (it.op, it.operands) {
        (Op::Capability, &[word]) => Capability::from_u32(word).map(Operand::from),
        (Op::TypePointer, &[word, ..]) => StorageClass::from_u32(word).map(Operand::from),
        (Op::Decorate, &[_, word, ..]) => spirv::Decoration::from_u32(word).map(Operand::from),
        _ => None,
    };
    let mut extensions = operand.map_or(Vec::new(), |operand| operand.required_extensions());
    extensions.extend(crate::module::instruction::grammar(it.op as u32).map_or(&[][..], |entry| entry.extensions));
    if extensions.iter().any(|wanted| it.module.extensions().iter().any(|declared| declared == wanted)) {
        return 0;
    }
    PROMOTED.iter().find(|(extension, _)| extensions.contains(extension)).map_or(0, |&(_, minor)| minor)
}
