//! A logical device, the objects that it owns, and its one queue.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use ash::vk::{self, AccessFlags, PipelineStageFlags as Stage};
use ash::{ext, khr};

use super::allocations::Memory;
use super::{Features, Physical};
use crate::vulkan::needs::Needs;
use crate::vulkan::{Error, Result};

pub struct Gpu {
    pub physical: Arc<Physical>,
    pub(in crate::vulkan) needs: Needs,
    pub(super) device: ash::Device,
    /// The functions of these three may be called only if the job needs their extension.
    pub(super) rays: khr::ray_tracing_pipeline::Device,
    pub(super) structures: khr::acceleration_structure::Device,
    pub(super) micromaps: ext::opacity_micromap::Device,
    pub(super) memory: Memory,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    timestamps: vk::QueryPool,
    time_limit: Duration,
    /// Work overran, and may still be running.
    abandoned: Cell<bool>,
    destructors: RefCell<Vec<Destructor>>,
}

type Destructor = Box<dyn FnOnce(&Gpu)>;

impl Gpu {
    pub(in crate::vulkan) fn new(physical: &Arc<Physical>, needs: Needs, time_limit: Duration) -> Result<Self> {
        let device = create_device(physical, &needs)?;
        let mut gpu = Self {
            physical: physical.clone(),
            needs,
            rays: khr::ray_tracing_pipeline::Device::new(&physical.instance, &device),
            structures: khr::acceleration_structure::Device::new(&physical.instance, &device),
            micromaps: ext::opacity_micromap::Device::new(&physical.instance, &device),
            device,
            memory: Memory::default(),
            commands: vk::CommandBuffer::null(),
            fence: vk::Fence::null(),
            timestamps: vk::QueryPool::null(),
            time_limit,
            abandoned: Cell::new(false),
            destructors: RefCell::default(),
        };
        const DOING: &str = "preparing the queue";
        let pool = vk::CommandPoolCreateInfo::default()
            .queue_family_index(physical.queue_family)
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        let queries = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: the device has a queue of this family.
        unsafe {
            let pool = gpu.device.create_command_pool(&pool, None);
            let pool = gpu.own(DOING, pool, |gpu, it| gpu.device.destroy_command_pool(it, None))?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            gpu.commands = check(DOING, gpu.device.allocate_command_buffers(&info))?[0];
            let fence = gpu.device.create_fence(&vk::FenceCreateInfo::default(), None);
            gpu.fence = gpu.own(DOING, fence, |gpu, it| gpu.device.destroy_fence(it, None))?;
            let queries = gpu.device.create_query_pool(&queries, None);
            gpu.timestamps = gpu.own(DOING, queries, |gpu, it| gpu.device.destroy_query_pool(it, None))?;
        }
        Ok(gpu)
    }

    pub(super) fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.physical.properties.limits
    }

    /// Takes a new object, to destroy it with the device: once that is idle, and in reverse order.
    pub(super) fn own<T: Copy + 'static>(&self, doing: &str, made: VkResult<T>, destroy: fn(&Gpu, T)) -> Result<T> {
        let object = check(doing, made)?;
        self.destructors.borrow_mut().push(Box::new(move |gpu| destroy(gpu, object)));
        Ok(object)
    }

    /// Gives an object the job's name for it, for captures and debuggers.
    pub(super) fn name(&self, object: impl vk::Handle, name: &str) {
        let (instance, name) = (&self.physical.instance, std::ffi::CString::new(name).unwrap_or_default());
        if instance.has_names {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(&name);
            // SAFETY: the instance has the extension, and the object is this device's. A name is no great loss.
            _ = unsafe {
                ash::ext::debug_utils::Device::new(instance, &self.device).set_debug_utils_object_name(&info)
            };
        }
    }

    /// Runs the commands that `record` makes, and gives their time in seconds. Later work and the host see their writes.
    pub(super) fn submit(&self, doing: &str, record: impl FnOnce(vk::CommandBuffer)) -> Result<f64> {
        let (device, commands) = (&self.device, [self.commands]);
        let timeout = || Error::Timeout { doing: doing.into(), limit: self.time_limit };
        if self.abandoned.get() {
            return Err(timeout());
        }
        self.record(doing, record)?;
        let submission = [vk::SubmitInfo::default().command_buffers(&commands)];
        let start = Instant::now();
        // SAFETY: the device is idle, so the fence and the queue are free.
        let finished = unsafe {
            let queue = device.get_device_queue(self.physical.queue_family, 0);
            check(doing, device.reset_fences(&[self.fence]))?;
            check(doing, device.queue_submit(queue, &submission, self.fence))?;
            device.wait_for_fences(&[self.fence], true, self.time_limit.as_nanos().min(i64::MAX as u128 / 2) as u64)
        };
        let elapsed = start.elapsed().as_secs_f64();
        self.abandoned.set(finished.is_err_and(|result| result != vk::Result::ERROR_DEVICE_LOST));
        match finished {
            Err(vk::Result::TIMEOUT) => Err(timeout()),
            Err(result) => Err(Error::of_driver(doing, result)),
            Ok(()) if self.has_timestamps() => self.between_timestamps(doing),
            Ok(()) => Ok(elapsed),
        }
    }

    fn record(&self, doing: &str, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let (device, commands) = (&self.device, self.commands);
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(AccessFlags::MEMORY_WRITE)
            .dst_access_mask(AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE | AccessFlags::HOST_READ)];
        // SAFETY: the device is idle, so the command buffer and the queries are free.
        unsafe {
            check(doing, device.begin_command_buffer(commands, &begin))?;
            if self.has_timestamps() {
                device.cmd_reset_query_pool(commands, self.timestamps, 0, 2);
                device.cmd_write_timestamp(commands, Stage::TOP_OF_PIPE, self.timestamps, 0);
            }
            record(commands);
            if self.has_timestamps() {
                device.cmd_write_timestamp(commands, Stage::BOTTOM_OF_PIPE, self.timestamps, 1);
            }
            let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
            device.cmd_pipeline_barrier(commands, before, after, Default::default(), &barrier, &[], &[]);
            check(doing, device.end_command_buffer(commands))
        }
    }

    fn has_timestamps(&self) -> bool {
        self.physical.timestamp_bits > 0 && !self.physical.is_cpu()
    }

    fn between_timestamps(&self, doing: &str) -> Result<f64> {
        let (mut ticks, flags) = ([0u64; 2], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        // SAFETY: the submission that has just finished wrote both queries.
        check(doing, unsafe { self.device.get_query_pool_results(self.timestamps, 0, &mut ticks, flags) })?;
        let ticks = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - self.physical.timestamp_bits);
        Ok(ticks as f64 * f64::from(self.limits().timestamp_period) * 1e-9)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self.abandoned.get() {
            // The driver is still at work, so it must stay loaded, with all that it may touch.
            return std::mem::forget(self.physical.clone());
        }
        self.destructors.take().into_iter().rev().for_each(|destroy| destroy(self));
        // SAFETY: the device is idle or lost, and has no objects left.
        unsafe { self.device.destroy_device(None) }
    }
}

fn create_device(physical: &Physical, needs: &Needs) -> Result<ash::Device> {
    let require = |missing: Vec<String>| {
        if missing.is_empty() { Ok(()) } else { Err(Error::Lacks { device: physical.name.clone(), missing }) }
    };
    require(needs.extensions.iter().filter(|it| !physical.has(it)).map(|it| it.to_string_lossy().into()).collect())?;
    let mut features = Features::of(physical, &needs.extensions);
    require(needs.missing_features(&features, physical.v11.subgroup_supported_operations))?;
    let mut features = features.chain(physical.has_v13(), &needs.extensions);
    // These have no features: they only let a module name them.
    let hints = [ash::google::hlsl_functionality1::NAME, ash::google::user_type::NAME].into_iter();
    let extensions = needs.extensions.iter().copied().chain(hints.filter(|it| physical.has(it)));
    let extensions: Vec<_> = extensions.map(|name| name.as_ptr()).collect();
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(physical.queue_family).queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut features);
    // SAFETY: the device has these extensions, features and queue.
    check("opening the device", unsafe { physical.instance.create_device(physical.handle, &info, None) })
}

pub(super) fn check<T>(doing: &str, result: VkResult<T>) -> Result<T> {
    result.map_err(|result| Error::of_driver(doing, result))
}
