//! Recording command buffers, and submitting them.

use std::thread;
use std::time::Duration;

use ash::vk;

use super::gpu::Gpu;
use super::plan::Timeline;

/// A timeline semaphore's values: the host signals the first to start the work, and the work signals the second.
const STARTED: u64 = 1;
const FINISHED: u64 = 2;

impl Gpu {
    /// Records and runs some preparation.
    pub fn execute(&self, body: impl FnOnce(vk::CommandBuffer)) {
        let pool = self.command_pool();
        self.submit(self.record(pool, "setup-commands", vk::CommandBufferLevel::PRIMARY, body));
        self.free(pool);
    }

    /// Records a primary command buffer that can be submitted many times.
    pub fn record_frame(&self, body: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        let pool = self.command_pool();
        if !self.plan.secondary {
            return self.record(pool, "frame-commands", vk::CommandBufferLevel::PRIMARY, body);
        }
        let inner = self.record(pool, "inner-commands", vk::CommandBufferLevel::SECONDARY, body);
        self.record(pool, "frame-commands", vk::CommandBufferLevel::PRIMARY, |commands| {
            // SAFETY: `inner` is secondary, and fully recorded.
            unsafe { self.device.cmd_execute_commands(commands, &[inner]) }
        })
    }

    fn command_pool(&self) -> vk::CommandPool {
        // SAFETY: the default family is that of our queue.
        self.own("command-pool", unsafe { self.device.create_command_pool(&Default::default(), None) })
    }

    fn record(
        &self,
        pool: vk::CommandPool,
        name: &str,
        level: vk::CommandBufferLevel,
        body: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
        // SAFETY: the command buffer is new, and `body` only records into it.
        unsafe {
            let commands = self.device.allocate_command_buffers(&info).unwrap()[0];
            self.name(name, commands);
            self.device.begin_command_buffer(commands, &begin).unwrap();
            self.barrier(commands);
            body(commands);
            self.barrier(commands);
            self.device.end_command_buffer(commands).unwrap();
            commands
        }
    }

    /// Orders everything before it, on the host or the device, against everything after it.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        let stages = vk::PipelineStageFlags::ALL_COMMANDS | vk::PipelineStageFlags::HOST;
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let barrier = vk::MemoryBarrier::default().src_access_mask(access).dst_access_mask(access);
        // SAFETY: `commands` is recording.
        unsafe { self.device.cmd_pipeline_barrier(commands, stages, stages, Default::default(), &[barrier], &[], &[]) }
    }

    /// Runs a frame as the plan says. `prepare` is called before the work can start, but perhaps after its submission.
    pub fn submit_frame(&self, commands: vk::CommandBuffer, prepare: impl Fn()) {
        if self.plan.timeline == Timeline::Unused {
            prepare();
            return self.submit(commands);
        }
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the semaphore's value only rises, and the work that uses it is waited for.
        unsafe {
            let timeline = self.own("timeline", self.device.create_semaphore(&info, None));
            let start = || {
                prepare();
                let info = vk::SemaphoreSignalInfo::default().semaphore(timeline).value(STARTED);
                self.device.signal_semaphore(&info).unwrap();
            };
            if self.plan.timeline == Timeline::SignalledEarly {
                start();
            }
            self.enqueue(commands, &[timeline], vk::Fence::null());
            if self.plan.timeline == Timeline::SignalledLate {
                // Whoever does not wait for the semaphore gets time to read the wrong uniform.
                thread::sleep(Duration::from_millis(50));
                start();
            }
            let timelines = [timeline];
            let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&[FINISHED]);
            self.device.wait_semaphores(&info, u64::MAX).unwrap();
        }
    }

    fn submit(&self, commands: vk::CommandBuffer) {
        // SAFETY: the fence is new, and is waited for before it is freed.
        unsafe {
            let fence = self.own("fence", self.device.create_fence(&Default::default(), None));
            self.enqueue(commands, &[], fence);
            self.device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
            self.free(fence);
        }
    }

    /// Submits work that waits for each of `timelines` to be `STARTED`, and makes it `FINISHED`.
    fn enqueue(&self, commands: vk::CommandBuffer, timelines: &[vk::Semaphore], fence: vk::Fence) {
        if self.plan.submit2 {
            let step = vk::SemaphoreSubmitInfo::default().stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
            let [waits, signals] = [STARTED, FINISHED].map(|value| {
                timelines.iter().map(|&timeline| step.semaphore(timeline).value(value)).collect::<Vec<_>>()
            });
            let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
            let info = vk::SubmitInfo2::default()
                .command_buffer_infos(&commands)
                .wait_semaphore_infos(&waits)
                .signal_semaphore_infos(&signals);
            // SAFETY: the command buffer is recorded and not pending.
            unsafe { self.device.queue_submit2(self.queue, &[info], fence) }.unwrap();
        } else {
            let [waits, signals] = [STARTED, FINISHED].map(|value| vec![value; timelines.len()]);
            let mut values = vk::TimelineSemaphoreSubmitInfo::default()
                .wait_semaphore_values(&waits)
                .signal_semaphore_values(&signals);
            let (commands, stages) = ([commands], vec![vk::PipelineStageFlags::ALL_COMMANDS; timelines.len()]);
            let mut info = vk::SubmitInfo::default().command_buffers(&commands);
            if !timelines.is_empty() {
                info = info.wait_semaphores(timelines).wait_dst_stage_mask(&stages);
                info = info.signal_semaphores(timelines).push_next(&mut values);
            }
            // SAFETY: the command buffer is recorded and not pending.
            unsafe { self.device.queue_submit(self.queue, &[info], fence) }.unwrap();
        }
    }
}
