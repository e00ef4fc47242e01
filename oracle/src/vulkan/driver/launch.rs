//! One dispatch.

use ash::vk::{self, StridedDeviceAddressRegionKHR as Region};
use spvray_job::{Dispatch, GroupHandle, Handle, Launch, Table};

use super::{Bindings, Objects};
use crate::vulkan::error::at_most;
use crate::vulkan::{Error, Result};

impl Objects<'_> {
    /// Runs `dispatch` or, if `empty`, the same with no invocations, and gives its time in seconds.
    pub fn launch(&self, dispatch: &Dispatch, bindings: &Bindings, push_constants: &[u8], empty: bool) -> Result<f64> {
        let (gpu, place, pipeline) = (self.gpu, &dispatch.place, &self.pipelines[dispatch.pipeline.index()]);
        let (size, regions) = self.extent(dispatch)?;
        let [x, y, z] = if empty { [0; 3] } else { size };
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

    /// The launch's size, and for rays its tables.
    fn extent(&self, dispatch: &Dispatch) -> Result<([u32; 3], Option<[Region; 4]>)> {
        let (limits, place) = (self.gpu.limits(), &dispatch.place);
        match dispatch.launch {
            Launch::Workgroups(size) => {
                for (count, most) in size.into_iter().zip(limits.max_compute_work_group_count) {
                    at_most(
                        format_args!("{place}: a workgroup count"),
                        count.into(),
                        "maxComputeWorkGroupCount",
                        most,
                    )?;
                }
                Ok((size, None))
            }
            Launch::Rays { tables, size } => {
                for (axis, side) in size.into_iter().enumerate() {
                    let most = u64::from(limits.max_compute_work_group_count[axis])
                        * u64::from(limits.max_compute_work_group_size[axis]);
                    at_most(format_args!("{place}: a side of the launch"), side.into(), "limit on it", most)?;
                }
                let count = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
                let most = self.gpu.physical.rays.max_ray_dispatch_invocation_count;
                at_most(format_args!("{place}: the launch's size"), count, "maxRayDispatchInvocationCount", most)?;
                let table = &self.job.tables[tables.raygen];
                if GroupHandle::from_bytes(&table.data.bytes)
                    .is_none_or(|it| it.pipeline as usize != dispatch.pipeline.index())
                {
                    return Err(Error::invalid(
                        place,
                        format!("`{}` does not start with a group of this pipeline", table.name),
                    ));
                }
                // Its size must equal its stride, which leaves the first record.
                let raygen = self.region(Some(tables.raygen))?;
                let record = if raygen.stride == 0 { raygen.size } else { raygen.stride };
                let raygen = Region { stride: record, size: record, ..raygen };
                Ok((
                    size,
                    Some([raygen, self.region(tables.miss)?, self.region(tables.hit)?, self.region(tables.callable)?]),
                ))
            }
            Launch::Fragments { .. } => Err(Error::Unsupported("running a fragment shader".into())),
        }
    }

    fn region(&self, table: Option<Handle<Table>>) -> Result<Region> {
        let Some(table) = table else { return Ok(Region::default()) };
        let (&Table { ref name, stride, .. }, rays) = (&self.job.tables[table], &self.gpu.physical.rays);
        at_most(
            format_args!("the stride of `{name}`"),
            stride.into(),
            "maxShaderGroupStride",
            rays.max_shader_group_stride,
        )?;
        if !stride.is_multiple_of(rays.shader_group_handle_alignment) {
            let cause = format!("its stride of {stride} is not a multiple of {}", rays.shader_group_handle_alignment);
            return Err(Error::invalid(format!("table `{name}`"), cause));
        }
        let buffer = self.tables[table.index()];
        Ok(Region { device_address: buffer.address, stride: stride.into(), size: buffer.size })
    }
}
