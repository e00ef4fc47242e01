//! Submissions, presents, and the program's waits for them.

use ash::vk::{self, CommandBuffer, Fence, Queue};

use super::devices::device;
use crate::capture::submit::{Batch, Ends, submit};
use crate::capture::timeline::Point;
use crate::next::Next;
use crate::process::{self, lock};
use crate::raw;

hooks! {
    vkGetDeviceQueue: PFN_vkGetDeviceQueue,
    vkGetDeviceQueue2: PFN_vkGetDeviceQueue2,
    vkQueueSubmit: PFN_vkQueueSubmit,
    vkQueueSubmit2: PFN_vkQueueSubmit2,
    vkQueuePresent: PFN_vkQueuePresentKHR,
    vkQueueWaitIdle: PFN_vkQueueWaitIdle,
    vkDeviceWaitIdle: PFN_vkDeviceWaitIdle,
    vkWaitForFences: PFN_vkWaitForFences,
    vkWaitSemaphores: PFN_vkWaitSemaphores,
    vkGetFenceStatus: PFN_vkGetFenceStatus,
    vkGetSemaphoreCounterValue: PFN_vkGetSemaphoreCounterValue,
    vkCreateSemaphore: PFN_vkCreateSemaphore,
    vkDestroySemaphore: PFN_vkDestroySemaphore,
}

/// Made only from the program's own arguments, so its pointers are good.
struct First<'a>(&'a vk::SubmitInfo<'a>);
/// Likewise.
struct Second<'a>(&'a vk::SubmitInfo2<'a>);

impl First<'_> {
    fn points(
        &self,
        semaphores: *const vk::Semaphore,
        count: u32,
        values: fn(&vk::TimelineSemaphoreSubmitInfo) -> (*const u64, u32),
    ) -> Vec<Point> {
        // SAFETY: see the type.
        unsafe {
            let values =
                raw::find(self.0.p_next).map(values).map_or(&[][..], |(values, count)| raw::slice(values, count));
            raw::slice(semaphores, count).iter().copied().zip(values.iter().copied()).collect()
        }
    }
}

impl Batch for First<'_> {
    fn command_buffers(&self) -> Vec<CommandBuffer> {
        // SAFETY: see the type.
        unsafe { raw::slice(self.0.p_command_buffers, self.0.command_buffer_count) }.to_vec()
    }

    fn waits(&self) -> Vec<Point> {
        self.points(self.0.p_wait_semaphores, self.0.wait_semaphore_count, |it| {
            (it.p_wait_semaphore_values, it.wait_semaphore_value_count)
        })
    }

    fn signals(&self) -> Vec<Point> {
        self.points(self.0.p_signal_semaphores, self.0.signal_semaphore_count, |it| {
            (it.p_signal_semaphore_values, it.signal_semaphore_value_count)
        })
    }

    /// The counts of timeline values matter only where there are semaphores, so the chain can stay as it is.
    unsafe fn send(
        &self,
        next: &Next,
        queue: Queue,
        commands: &[CommandBuffer],
        ends: Ends,
        fence: Fence,
    ) -> vk::Result {
        let mut info = self.0.command_buffers(commands);
        info.wait_semaphore_count *= u32::from(ends.waits);
        info.signal_semaphore_count *= u32::from(ends.signals);
        (next.device.fp_v1_0().queue_submit)(queue, 1, &info, fence)
    }
}

impl Second<'_> {
    fn points(&self, infos: *const vk::SemaphoreSubmitInfo, count: u32) -> Vec<Point> {
        // SAFETY: see the type.
        unsafe { raw::slice(infos, count) }.iter().map(|it| (it.semaphore, it.value)).collect()
    }

    fn infos(&self) -> &[vk::CommandBufferSubmitInfo<'_>] {
        // SAFETY: see the type.
        unsafe { raw::slice(self.0.p_command_buffer_infos, self.0.command_buffer_info_count) }
    }
}

impl Batch for Second<'_> {
    fn command_buffers(&self) -> Vec<CommandBuffer> {
        self.infos().iter().map(|it| it.command_buffer).collect()
    }

    fn waits(&self) -> Vec<Point> {
        self.points(self.0.p_wait_semaphore_infos, self.0.wait_semaphore_info_count)
    }

    fn signals(&self) -> Vec<Point> {
        self.points(self.0.p_signal_semaphore_infos, self.0.signal_semaphore_info_count)
    }

    /// Where nothing was cut, each command buffer keeps its own device mask and chain.
    unsafe fn send(
        &self,
        next: &Next,
        queue: Queue,
        commands: &[CommandBuffer],
        ends: Ends,
        fence: Fence,
    ) -> vk::Result {
        let is_whole = ends.waits && ends.signals && commands.len() == self.infos().len();
        let info_at = |index: usize| if is_whole { self.infos()[index] } else { Default::default() };
        let infos: Vec<_> = commands.iter().enumerate().map(|(index, &it)| info_at(index).command_buffer(it)).collect();
        let mut info = self.0.command_buffer_infos(&infos);
        info.wait_semaphore_info_count *= u32::from(ends.waits);
        info.signal_semaphore_info_count *= u32::from(ends.signals);
        (next.device.fp_v1_3().queue_submit2)(queue, 1, &info, fence)
    }
}

/// The fence goes with the last batch.
unsafe fn submit_all(queue: Queue, batches: impl ExactSizeIterator<Item = impl Batch>, fence: Fence) -> vk::Result {
    let (device, count) = (device(queue), batches.len());
    if count == 0 {
        return (device.next.device.fp_v1_0().queue_submit)(queue, 0, std::ptr::null(), fence);
    }
    let fence_for = |index| if index + 1 == count { fence } else { Fence::null() };
    let mut results =
        batches.enumerate().map(|(index, it)| submit(&device, &device.timeline, queue, &it, fence_for(index)));
    results.find(|&result| result != vk::Result::SUCCESS).unwrap_or(vk::Result::SUCCESS)
}

unsafe extern "system" fn vkQueueSubmit(
    queue: Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: Fence,
) -> vk::Result {
    submit_all(queue, raw::slice(batches, count).iter().map(First), fence)
}

unsafe extern "system" fn vkQueueSubmit2(
    queue: Queue,
    count: u32,
    batches: *const vk::SubmitInfo2,
    fence: Fence,
) -> vk::Result {
    submit_all(queue, raw::slice(batches, count).iter().map(Second), fence)
}

unsafe extern "system" fn vkGetDeviceQueue(handle: vk::Device, family: u32, index: u32, queue: *mut Queue) {
    let device = device(handle);
    (device.next.device.fp_v1_0().get_device_queue)(handle, family, index, queue);
    process::if_active(|| lock(&device.timeline).queues.entry(*queue).or_default().family = family);
}

unsafe extern "system" fn vkGetDeviceQueue2(handle: vk::Device, info: *const vk::DeviceQueueInfo2, queue: *mut Queue) {
    let device = device(handle);
    (device.next.device.fp_v1_1().get_device_queue2)(handle, info, queue);
    process::if_active(|| lock(&device.timeline).queues.entry(*queue).or_default().family = (*info).queue_family_index);
}

unsafe extern "system" fn vkQueuePresent(queue: Queue, info: *const vk::PresentInfoKHR) -> vk::Result {
    let device = device(queue);
    device.settle();
    process::if_active(process::end_frame);
    (device.next.swapchains.queue_present_khr)(queue, info)
}

unsafe extern "system" fn vkQueueWaitIdle(queue: Queue) -> vk::Result {
    let device = device(queue);
    ((device.next.device.fp_v1_0().queue_wait_idle)(queue), device.settle()).0
}

unsafe extern "system" fn vkDeviceWaitIdle(handle: vk::Device) -> vk::Result {
    let device = device(handle);
    ((device.next.device.fp_v1_0().device_wait_idle)(handle), device.settle()).0
}

unsafe extern "system" fn vkWaitForFences(
    handle: vk::Device,
    count: u32,
    fences: *const Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    let device = device(handle);
    ((device.next.device.fp_v1_0().wait_for_fences)(handle, count, fences, all, timeout), device.settle()).0
}

unsafe extern "system" fn vkWaitSemaphores(
    handle: vk::Device,
    info: *const vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    let device = device(handle);
    ((device.next.device.fp_v1_2().wait_semaphores)(handle, info, timeout), device.settle()).0
}

unsafe extern "system" fn vkGetFenceStatus(handle: vk::Device, fence: Fence) -> vk::Result {
    let device = device(handle);
    ((device.next.device.fp_v1_0().get_fence_status)(handle, fence), device.settle()).0
}

unsafe extern "system" fn vkGetSemaphoreCounterValue(
    handle: vk::Device,
    semaphore: vk::Semaphore,
    value: *mut u64,
) -> vk::Result {
    let device = device(handle);
    ((device.next.device.fp_v1_2().get_semaphore_counter_value)(handle, semaphore, value), device.settle()).0
}

unsafe extern "system" fn vkCreateSemaphore(
    handle: vk::Device,
    info: *const vk::SemaphoreCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    made: *mut vk::Semaphore,
) -> vk::Result {
    let device = device(handle);
    let result = (device.next.device.fp_v1_0().create_semaphore)(handle, info, allocator, made);
    let kind = raw::find::<vk::SemaphoreTypeCreateInfo>((*info).p_next);
    if let Some(kind) =
        kind.filter(|it| it.semaphore_type == vk::SemaphoreType::TIMELINE && result == vk::Result::SUCCESS)
    {
        process::if_active(|| lock(&device.timeline).add_semaphore(*made, kind.initial_value));
    }
    result
}

unsafe extern "system" fn vkDestroySemaphore(
    handle: vk::Device,
    semaphore: vk::Semaphore,
    allocator: *const vk::AllocationCallbacks,
) {
    let device = device(handle);
    lock(&device.timeline).remove_semaphore(semaphore);
    (device.next.device.fp_v1_0().destroy_semaphore)(handle, semaphore, allocator);
}
