//! One dispatch.

use ash::vk::{self, StridedDeviceAddressRegionKHR as Region};
use spvray_job::{Dispatch, Launch};

use super::{Bindings, Objects};
use crate::vulkan::error::at_most;
use crate::vulkan::tables::Records;
use crate::vulkan::{Error, Result};

/// A dispatch, with all that it reads from buffers when it starts.
pub struct Command<'a> {
    pub dispatch: &'a Dispatch,
    pub size: [u32; 3],
    /// Ray generation, miss, hit and callable.
    pub tables: Vec<Option<Records>>,
    pub push_constants: Vec<u8>,
}

impl Objects<'_> {
    /// Runs a command or, if `empty`, the same with no invocations, and gives its time in seconds.
    pub fn launch(&self, command: &Command, bindings: &Bindings, empty: bool) -> Result<f64> {
        let Command { dispatch, push_constants, .. } = command;
        let (gpu, place, pipeline) = (self.gpu, &dispatch.place, &self.pipelines[dispatch.pipeline.index()]);
        let regions = self.regions(command)?;
        let [x, y, z] = if empty { [0; 3] } else { command.size };
        let most = gpu.limits().max_push_constants_size;
        at_most(
            format_args!("{place}: the size of the push constants"),
            push_constants.len() as u64,
            "maxPushConstantsSize",
            most,
        )?;
        let mut push_constants = push_constants.to_vec();
        push_constants.resize(most as usize, 0);
        let point = regions.map_or(vk::PipelineBindPoint::COMPUTE, |_| vk::PipelineBindPoint::RAY_TRACING_KHR);
        // SAFETY: the sets are of the pipeline's layout, and the launch is of its kind and within the limits.
        gpu.submit(place, |commands| unsafe {
            gpu.device.cmd_bind_pipeline(commands, point, pipeline.handle);
            if !bindings.0.is_empty() {
                gpu.device.cmd_bind_descriptor_sets(commands, point, pipeline.layout.handle, 0, &bindings.0, &[]);
            }
            gpu.device.cmd_push_constants(commands, pipeline.layout.handle, pipeline.layout.stages, 0, &push_constants);
            if let Some(size) = pipeline.stack_size {
                gpu.rays.cmd_set_ray_tracing_pipeline_stack_size(commands, size);
            }
            match &regions {
                Some([raygen, miss, hit, callable]) => {
                    gpu.rays.cmd_trace_rays(commands, raygen, miss, hit, callable, x, y, z)
                }
                None => gpu.device.cmd_dispatch(commands, x, y, z),
            }
        })
    }

    /// Holds the launch to the device's limits, and for rays uploads its tables.
    fn regions(&self, &Command { dispatch, size, ref tables, .. }: &Command) -> Result<Option<[Region; 4]>> {
        let (limits, place) = (self.gpu.limits(), &dispatch.place);
        match dispatch.launch {
            Launch::Workgroups(_) => {
                for (count, most) in size.into_iter().zip(limits.max_compute_work_group_count) {
                    at_most(
                        format_args!("{place}: a workgroup count"),
                        count.into(),
                        "maxComputeWorkGroupCount",
                        most,
                    )?;
                }
                Ok(None)
            }
            Launch::Rays { .. } | Launch::IndirectRays(_) => {
                for (axis, side) in size.into_iter().enumerate() {
                    let most = u64::from(limits.max_compute_work_group_count[axis])
                        * u64::from(limits.max_compute_work_group_size[axis]);
                    at_most(format_args!("{place}: a side of the launch"), side.into(), "limit on it", most)?;
                }
                let count = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
                let most = self.gpu.physical.rays.max_ray_dispatch_invocation_count;
                at_most(format_args!("{place}: the launch's size"), count, "maxRayDispatchInvocationCount", most)?;
                let [raygen, miss, hit, callable] =
                    [0, 1, 2, 3].map(|index| self.region(index, tables[index].as_ref()));
                // Its size must equal its stride.
                let raygen = raygen.map(|raygen| Region { stride: raygen.size, ..raygen });
                Ok(Some([raygen?, miss?, hit?, callable?]))
            }
            Launch::Fragments { .. } => Err(Error::Unsupported("running a fragment shader".into())),
        }
    }

    fn region(&self, index: usize, records: Option<&Records>) -> Result<Region> {
        let Some(Records { bytes, stride }) = records.filter(|it| !it.bytes.is_empty()) else {
            return Ok(Region::default());
        };
        let (usage, alignment) =
            (vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR, self.gpu.physical.rays.shader_group_base_alignment);
        let buffer = self.gpu.reuse(&self.tables[index], bytes.len(), usage, alignment)?;
        self.gpu.write(buffer, 0, bytes)?;
        Ok(Region { device_address: buffer.address, stride: *stride as u64, size: bytes.len() as u64 })
    }

    pub fn check_stride(&self, table: &str, stride: u64) -> Result<()> {
        let most = self.gpu.physical.rays.max_shader_group_stride;
        at_most(format_args!("the stride of `{table}`"), stride, "maxShaderGroupStride", most)
    }
}
