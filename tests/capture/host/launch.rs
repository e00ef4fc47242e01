//! One dispatch that casts a ray for each pixel.

use std::ffi::CStr;

use ash::{khr, vk};

use super::descriptors::{Bindings, Slot};
use super::gpu::Gpu;
use super::memory::Buffer;
use super::pipeline::Pipeline;
use super::plan::{Command, Descriptors};
use super::tables::{self, Regions};

/// The width and height of a launch.
pub const SIDE: u32 = 8;
/// The same in workgroups of `query.comp`.
const GROUPS: u32 = SIDE / 4;

pub struct Launch {
    pub bindings: Bindings,
    pub push_constant: u32,
    label: Option<&'static CStr>,
    pipeline: Pipeline,
    regions: Regions,
}

impl Launch {
    pub fn new(
        gpu: &Gpu,
        way: Descriptors,
        slots: Vec<Slot>,
        label: Option<&'static CStr>,
        push_constant: u32,
    ) -> Self {
        let bindings = Bindings::new(gpu, way, slots);
        let flags = match way {
            Descriptors::InBuffer => vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT,
            _ => vk::PipelineCreateFlags::empty(),
        };
        let pipeline = Pipeline::casting(gpu, bindings.layout, flags);
        let regions = if gpu.plan.queries() { Regions::default() } else { tables::regions(gpu, pipeline.handle) };
        Self { bindings, push_constant, label, pipeline, regions }
    }

    pub fn record(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        self.pipeline.bind(gpu, commands);
        self.bindings.bind(gpu, commands);
        if !gpu.plan.skip_push_constants {
            self.pipeline.layout.push(gpu, commands, &self.push_constant.to_ne_bytes());
        }
        match self.label {
            // SAFETY: `commands` is recording, and the label ends where it began.
            Some(label) => unsafe {
                gpu.debug.cmd_begin_debug_utils_label(commands, &vk::DebugUtilsLabelEXT::default().label_name(label));
                self.dispatch(gpu, commands);
                gpu.debug.cmd_end_debug_utils_label(commands);
            },
            None => self.dispatch(gpu, commands),
        }
        gpu.barrier(commands);
    }

    fn dispatch(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        let rays = || gpu.load(khr::ray_tracing_pipeline::Device::new);
        let [raygen, miss, hit, callable] = &self.regions;
        // SAFETY: `record` has bound all that the shaders use, and they stay within a launch of this size.
        unsafe {
            match gpu.plan.command {
                Command::Trace => rays().cmd_trace_rays(commands, raygen, miss, hit, callable, SIDE, SIDE, 1),
                Command::TraceIndirect => {
                    let address = arguments(gpu, commands, &[], SIDE).address;
                    rays().cmd_trace_rays_indirect(commands, raygen, miss, hit, callable, address);
                }
                Command::TraceIndirect2 => {
                    let mut tables = vec![raygen.device_address, raygen.size];
                    tables.extend([miss, hit, callable].iter().flat_map(|r| [r.device_address, r.size, r.stride]));
                    let address = arguments(gpu, commands, &tables, SIDE).address;
                    gpu.load(khr::ray_tracing_maintenance1::Device::new).cmd_trace_rays_indirect2(commands, address);
                }
                Command::Query => gpu.device.cmd_dispatch(commands, GROUPS, GROUPS, 1),
                Command::QueryIndirect => {
                    gpu.device.cmd_dispatch_indirect(commands, arguments(gpu, commands, &[], GROUPS).handle, 0);
                }
            }
        }
    }
}

/// The arguments of an indirect command. The command buffer writes them, so they cannot be read at its submission.
fn arguments(gpu: &Gpu, commands: vk::CommandBuffer, tables: &[u64], side: u32) -> Buffer {
    // The last word is the padding of `VkTraceRaysIndirectCommand2KHR`.
    let bytes = [bytemuck::cast_slice(tables), bytemuck::bytes_of(&[side, side, 1, 0])].concat();
    let buffer = gpu.buffer("indirect-arguments", vk::BufferUsageFlags::INDIRECT_BUFFER, bytes.len() as u64);
    // SAFETY: `commands` is recording, and the bytes are whole words that fill the buffer.
    unsafe { gpu.device.cmd_update_buffer(commands, buffer.handle, 0, &bytes) };
    gpu.barrier(commands);
    buffer
}
