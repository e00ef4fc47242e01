//! What a shader asks of a device by its instructions and execution modes, beyond what its capabilities tell.

use std::collections::BTreeSet;

use ash::vk;
use spirv::{Decoration, ExecutionMode, Op, StorageClass};
use spvray_job::Shader;
use spvray_module::{Id, Instruction, Packing, Scalar, Shapes, Type};

use super::Result;
use super::driver::{Features, Physical};
use super::error::at_most;

/// A kind of atomic operation on floats.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FloatAtomic {
    memory: Memory,
    pub bits: u32,
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Memory {
    Buffer,
    Shared,
    Image,
}

/// As the names of the features end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Atomics,
    AtomicAdd,
    AtomicMinMax,
}

impl FloatAtomic {
    pub fn all_in(shader: &Shader) -> BTreeSet<Self> {
        shader.module.instructions().filter_map(Self::of).collect()
    }

    fn of(it: Instruction) -> Option<Self> {
        let operation = match it.op {
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange => Operation::Atomics,
            Op::AtomicFAddEXT => Operation::AtomicAdd,
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => Operation::AtomicMinMax,
            _ => return None,
        };
        let pointer = it.module.definition(Id(*it.operands.first()?))?;
        let &Type::Pointer { class, pointee } = it.module.ty(pointer.result_type)? else { return None };
        let &Type::Scalar(Scalar::Float(bits)) = it.module.ty(pointee)? else { return None };
        let memory = match class {
            StorageClass::Image => Memory::Image,
            StorageClass::Workgroup => Memory::Shared,
            _ => Memory::Buffer,
        };
        Some(Self { memory, bits: bits.into(), operation })
    }

    /// The name of its feature, if the device lacks that.
    #[rustfmt::skip]
    pub fn lacked(self, Features { atomic_float: one, atomic_float2: two, .. }: &Features) -> Option<String> {
        use Memory::*;
        let Self { memory, bits, operation } = self;
        let features = match (memory, bits) {
            (Buffer, 16) => [two.shader_buffer_float16_atomics, two.shader_buffer_float16_atomic_add, two.shader_buffer_float16_atomic_min_max],
            (Buffer, 32) => [one.shader_buffer_float32_atomics, one.shader_buffer_float32_atomic_add, two.shader_buffer_float32_atomic_min_max],
            (Buffer, 64) => [one.shader_buffer_float64_atomics, one.shader_buffer_float64_atomic_add, two.shader_buffer_float64_atomic_min_max],
            (Shared, 16) => [two.shader_shared_float16_atomics, two.shader_shared_float16_atomic_add, two.shader_shared_float16_atomic_min_max],
            (Shared, 32) => [one.shader_shared_float32_atomics, one.shader_shared_float32_atomic_add, two.shader_shared_float32_atomic_min_max],
            (Shared, 64) => [one.shader_shared_float64_atomics, one.shader_shared_float64_atomic_add, two.shader_shared_float64_atomic_min_max],
            (Image, 32) => [one.shader_image_float32_atomics, one.shader_image_float32_atomic_add, two.shader_image_float32_atomic_min_max],
            _ => [vk::FALSE; 3],
        };
        (features[operation as usize] == vk::FALSE).then(|| format!("shader{memory:?}Float{bits}{operation:?}"))
    }
}

/// Refuses a shader whose float controls the device lacks, or whose workgroup memory it has no room for.
pub(super) fn check(shader: &Shader, device: &Physical) -> Result<()> {
    check_float_controls(shader, device)?;
    let most = device.properties.limits.max_compute_shared_memory_size;
    let what = format_args!("the workgroup memory of `{}`", shader.name);
    at_most(what, workgroup_bytes(shader)?, "maxComputeSharedMemorySize", most)
}

#[rustfmt::skip]
fn check_float_controls(Shader { module, entry, .. }: &Shader, device: &Physical) -> Result<()> {
    use ExecutionMode::*;
    let it = &device.v12;
    let controls = [
        (SignedZeroInfNanPreserve, [it.shader_signed_zero_inf_nan_preserve_float16, it.shader_signed_zero_inf_nan_preserve_float32, it.shader_signed_zero_inf_nan_preserve_float64]),
        (DenormPreserve, [it.shader_denorm_preserve_float16, it.shader_denorm_preserve_float32, it.shader_denorm_preserve_float64]),
        (DenormFlushToZero, [it.shader_denorm_flush_to_zero_float16, it.shader_denorm_flush_to_zero_float32, it.shader_denorm_flush_to_zero_float64]),
        (RoundingModeRTE, [it.shader_rounding_mode_rte_float16, it.shader_rounding_mode_rte_float32, it.shader_rounding_mode_rte_float64]),
        (RoundingModeRTZ, [it.shader_rounding_mode_rtz_float16, it.shader_rounding_mode_rtz_float32, it.shader_rounding_mode_rtz_float64]),
    ];
    for (mode, supported) in controls {
        for (bits, supported) in [16, 32, 64].into_iter().zip(supported) {
            if supported == vk::FALSE && module.execution_modes(entry, mode).any(|it| it.rest(2) == [bits]) {
                return Err(device.lacks(format!("shader{mode:?}Float{bits} (for {})", module.name())));
            }
        }
    }
    Ok(())
}

/// Without padding, which a device may leave out. Blocks alias, so only the largest counts.
fn workgroup_bytes(Shader { module, entry, specialization, .. }: &Shader) -> Result<u64> {
    let (mut shapes, mut bytes) = (Shapes::new(module), 0);
    for constant in module.globals() {
        let given = module.decoration(constant.result, Decoration::SpecId).and_then(|id| specialization.get(&id));
        given.inspect(|&&value| shapes.specialize(constant.result, value as u32));
    }
    for variable in module.interface(entry)?.into_iter().filter(|it| it.used && it.class == StorageClass::Workgroup) {
        let is_block = module.decoration(variable.ty, Decoration::Block).is_some();
        // A length that is computed from other constants is not known here.
        let packing = if is_block { Packing::Explicit } else { Packing::of(variable.class) };
        let size = shapes.of(variable.ty, packing).map_or(0, |shape| shape.size.into());
        bytes = if is_block { bytes.max(size) } else { bytes + size };
    }
    Ok(bytes)
}
