//! The commands that set state which no capture needs, and which a new part must have all the same.
//!
//! A command that is not here is still passed on. It only keeps the rest of its command buffer from being cut.

use std::ffi::CString;

use ash::vk::{self, CommandBuffer};

use crate::next::Next;
use crate::process;
use crate::raw;
use crate::record::Commands;

/// Each row has a command's values, and then its arrays, with their lengths. `by` lists the values that say
/// which state it sets. An enumerant, a mask and a truth value are each a `u32` here.
macro_rules! setters {
    ($($name:ident($($value:ident: $ty:ty),* $(; $($array:ident: [$item:ty; $count:expr]),*)?) $(by $($key:ident),*)?;)*) => {
        #[allow(non_camel_case_types, clippy::enum_variant_names)]
        enum Setter {
            $($name),*
        }

        /// The next layer's, in the order of the rows.
        pub fn setters(next: &Next) -> Vec<vk::PFN_vkVoidFunction> {
            [$(stringify!($name)),*].map(|name| next.alias(&CString::new(name).ok()?)).into()
        }

        pub fn find(name: &str) -> vk::PFN_vkVoidFunction {
            match name {
                $(stringify!($name) => {
                    type Function = unsafe extern "system" fn(CommandBuffer, $($ty,)* $($(*const $item),*)?);

                    unsafe extern "system" fn hook(handle: CommandBuffer, $($value: $ty,)* $($($array: *const $item),*)?) {
                        let commands = Commands::of(handle);
                        let Some(set) = commands.recorder.setters[Setter::$name as usize] else { return };
                        let set = std::mem::transmute::<unsafe extern "system" fn(), Function>(set);
                        set(commands.current(), $($value,)* $($($array),*)?);
                        process::if_active(|| {
                            $($(let $array = (!$array.is_null()).then(|| raw::slice($array, $count).to_vec());)*)?
                            let key = (stringify!($name), padded(&[$($($key),*)?]));
                            commands.recording.replay.add(key, move |_, it| {
                                set(it, $($value,)* $($($array.as_ref().map_or(std::ptr::null(), Vec::as_ptr)),*)?)
                            });
                        });
                    }
                    // SAFETY: the caller casts it back to the type that its name has.
                    Some(unsafe { std::mem::transmute::<Function, unsafe extern "system" fn()>(hook) })
                })*
                _ => None,
            }
        }
    };
}

fn padded(values: &[u32]) -> [u32; 4] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(0))
}

setters! {
    vkCmdSetRayTracingPipelineStackSize(size: u32);
    vkCmdSetDeviceMask(mask: u32);
    vkCmdSetDescriptorBufferOffsets(point: u32, layout: vk::PipelineLayout, first: u32, count: u32; buffers: [u32; count], offsets: [u64; count]) by point, first, count;
    vkCmdBindDescriptorBufferEmbeddedSamplers(point: u32, layout: vk::PipelineLayout, number: u32) by point, number;
    vkCmdBindIndexBuffer(buffer: vk::Buffer, offset: u64, ty: u32);
    vkCmdBindIndexBuffer2(buffer: vk::Buffer, offset: u64, size: u64, ty: u32);
    vkCmdBindVertexBuffers(first: u32, count: u32; buffers: [vk::Buffer; count], offsets: [u64; count]) by first, count;
    vkCmdBindVertexBuffers2(first: u32, count: u32; buffers: [vk::Buffer; count], offsets: [u64; count], sizes: [u64; count], strides: [u64; count]) by first, count;
    vkCmdSetViewport(first: u32, count: u32; viewports: [vk::Viewport; count]) by first, count;
    vkCmdSetScissor(first: u32, count: u32; scissors: [vk::Rect2D; count]) by first, count;
    vkCmdSetViewportWithCount(count: u32; viewports: [vk::Viewport; count]);
    vkCmdSetScissorWithCount(count: u32; scissors: [vk::Rect2D; count]);
    vkCmdSetLineWidth(width: f32);
    vkCmdSetDepthBias(constant: f32, clamp: f32, slope: f32);
    vkCmdSetBlendConstants(; constants: [f32; 4]);
    vkCmdSetDepthBounds(least: f32, greatest: f32);
    vkCmdSetStencilCompareMask(faces: u32, mask: u32) by faces;
    vkCmdSetStencilWriteMask(faces: u32, mask: u32) by faces;
    vkCmdSetStencilReference(faces: u32, reference: u32) by faces;
    vkCmdSetStencilOp(faces: u32, fail: u32, pass: u32, depth_fail: u32, compare: u32) by faces;
    vkCmdSetCullMode(mode: u32);
    vkCmdSetFrontFace(face: u32);
    vkCmdSetPrimitiveTopology(topology: u32);
    vkCmdSetDepthTestEnable(enable: u32);
    vkCmdSetDepthWriteEnable(enable: u32);
    vkCmdSetDepthCompareOp(op: u32);
    vkCmdSetDepthBoundsTestEnable(enable: u32);
    vkCmdSetStencilTestEnable(enable: u32);
    vkCmdSetRasterizerDiscardEnable(enable: u32);
    vkCmdSetDepthBiasEnable(enable: u32);
    vkCmdSetPrimitiveRestartEnable(enable: u32);
    vkCmdSetLineStipple(factor: u32, pattern: u16);
    vkCmdSetPatchControlPoints(points: u32);
    vkCmdSetLogicOp(op: u32);
    vkCmdSetLogicOpEnable(enable: u32);
    vkCmdSetDepthClampEnable(enable: u32);
    vkCmdSetDepthClipEnable(enable: u32);
    vkCmdSetPolygonMode(mode: u32);
    vkCmdSetRasterizationSamples(samples: u32);
    vkCmdSetSampleMask(samples: u32; mask: [u32; samples.div_ceil(32)]);
    vkCmdSetAlphaToCoverageEnable(enable: u32);
    vkCmdSetAlphaToOneEnable(enable: u32);
    vkCmdSetTessellationDomainOrigin(origin: u32);
    vkCmdSetConservativeRasterizationMode(mode: u32);
    vkCmdSetLineRasterizationMode(mode: u32);
    vkCmdSetLineStippleEnable(enable: u32);
    vkCmdSetProvokingVertexMode(mode: u32);
    vkCmdSetColorWriteEnable(count: u32; enables: [u32; count]);
    vkCmdSetColorBlendEnable(first: u32, count: u32; enables: [u32; count]) by first, count;
    vkCmdSetColorBlendEquation(first: u32, count: u32; equations: [vk::ColorBlendEquationEXT; count]) by first, count;
    vkCmdSetColorWriteMask(first: u32, count: u32; masks: [u32; count]) by first, count;
}
