//! What is still to be done about work that was submitted, in the order that the device does that work.
//!
//! The layer waits for each readback before it submits what follows. So a job is whole on the disk before a faulty
//! dispatch can bring the driver down. But a timeline semaphore may be waited for before anything is on its way to signal
//! it, and then to wait would be to wait for the program. Readbacks are then left pending, until one of its later calls.
//! So are those of builds that a program repeats in the frames that are skipped.

use std::collections::{HashMap, VecDeque};
use std::sync::Weak;

use ash::prelude::VkResult;
use ash::vk;

use super::readback::Readback;
use crate::next::Next;
use crate::process;
use crate::record::Recorder;
use crate::track::Supported;
use crate::track::history::Snapshot;

/// A timeline semaphore, and a value of it.
pub type Point = (vk::Semaphore, u64);

/// It is given the bytes of each source of its readback.
pub type Sequel = Box<dyn FnOnce(&mut Context, Supported<Vec<&[u8]>>) + Send>;

pub struct Context<'a> {
    pub recorder: &'a Recorder,
    /// By the number of its buffer, the last snapshot.
    pub snapshots: &'a mut HashMap<u64, Weak<Snapshot>>,
}

#[derive(Default)]
pub struct Timeline {
    pending: VecDeque<Pending>,
    /// For each timeline semaphore, the greatest value that it has, or that submitted work will give it.
    promised: HashMap<vk::Semaphore, u64>,
    /// What queues wait for, and nothing has yet promised.
    unmet: Vec<(vk::Queue, Point)>,
    pub queues: HashMap<vk::Queue, Queue>,
    /// By queue family, for readbacks.
    pools: HashMap<u32, vk::CommandPool>,
    snapshots: HashMap<u64, Weak<Snapshot>>,
}

#[derive(Default)]
pub struct Queue {
    pub family: u32,
    /// The debug labels that are open.
    pub labels: Vec<String>,
    /// On a device with several queues, one for each batch that may still be running.
    fences: VecDeque<vk::Fence>,
}

struct Pending {
    queue: vk::Queue,
    /// What its queue was waiting for, unpromised, when it was submitted.
    held_by: Vec<Point>,
    readback: Option<Readback>,
    pace: Pace,
    sequel: Sequel,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// The program waits for it, where that is safe.
    Urgent,
    Idle,
}

impl Timeline {
    pub fn add_semaphore(&mut self, semaphore: vk::Semaphore, value: u64) {
        self.promised.insert(semaphore, value);
    }

    pub fn remove_semaphore(&mut self, semaphore: vk::Semaphore) {
        self.promised.remove(&semaphore);
        self.unmet.retain(|&(_, (waited, _))| waited != semaphore);
    }

    /// Binary semaphores are passed over: Vulkan has their signals submitted first.
    pub fn wait(&mut self, queue: vk::Queue, points: Vec<Point>) {
        let unmet =
            points.into_iter().filter(|(semaphore, value)| self.promised.get(semaphore).is_some_and(|it| it < value));
        self.unmet.extend(unmet.map(|point| (queue, point)));
    }

    /// What the queue has pending comes before whatever waits for these signals, though that was submitted earlier.
    pub fn signal(&mut self, queue: vk::Queue, points: Vec<Point>) {
        // A queue that is held promises nothing: its signal may be a later value of what it waits for.
        let is_held = self.is_held(queue);
        for (semaphore, value) in points {
            if let Some(promised) = self.promised.get_mut(&semaphore).filter(|_| !is_held) {
                *promised = value.max(*promised);
            }
            let waits = |it: &Pending| it.queue != queue && it.held_by.iter().any(|&(on, _)| on == semaphore);
            if let Some(first) = self.pending.iter().position(waits) {
                self.pending.make_contiguous()[first..].sort_by_key(|it| it.queue != queue);
            }
        }
    }

    pub fn pool(&mut self, next: &Next, queue: vk::Queue) -> VkResult<vk::CommandPool> {
        let family = self.queues.entry(queue).or_default().family;
        if let Some(&pool) = self.pools.get(&family) {
            return Ok(pool);
        }
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: the device has a queue of this family.
        unsafe { next.device.create_command_pool(&info, None) }.inspect(|&pool| _ = self.pools.insert(family, pool))
    }

    /// Has `sequel` run after all before it, and once its readback, which has been submitted, is done.
    pub fn then(&mut self, recorder: &Recorder, queue: vk::Queue, readback: Option<(Readback, Pace)>, sequel: Sequel) {
        let held_by = self.unmet.iter().filter(|&&(held, _)| held == queue).map(|&(_, point)| point).collect();
        let (readback, pace) = readback.unzip();
        self.pending.push_back(Pending { queue, held_by, readback, pace: pace.unwrap_or(Pace::Idle), sequel });
        self.settle(recorder);
    }

    /// Runs the sequels of all that is done, or that can safely be waited for.
    pub fn settle(&mut self, recorder: &Recorder) {
        let device = &recorder.next.device;
        self.unmet.retain(|(_, (semaphore, value))| {
            // SAFETY: it is a live timeline semaphore. The host may have signalled it.
            let reached = || unsafe { device.get_semaphore_counter_value(*semaphore) }.unwrap_or(u64::MAX);
            self.promised.get(semaphore).is_some_and(|promised| promised < value) && reached() < *value
        });
        while !self.pending.is_empty() {
            // Queues that are held let the others pass. Destructions have no queue, and pass nothing.
            let is_free = |it: &Pending| it.queue != vk::Queue::null() && !self.is_held(it.queue);
            let is_destruction = self.pending[0].queue == vk::Queue::null();
            let next = self.pending.iter().position(is_free).filter(|_| !is_destruction).unwrap_or(0);
            let is_urgent = self.pending.iter().any(|it| is_free(it) && it.pace == Pace::Urgent);
            let patience = if is_urgent && is_free(&self.pending[next]) { u64::MAX } else { 0 };
            // SAFETY: the fence is the layer's own, and has been submitted.
            let wait = |readback: &Readback| unsafe { device.wait_for_fences(&[readback.fence], true, patience) };
            let waited = self.pending[next].readback.as_ref().map_or(Ok(()), wait);
            let done = (waited != Err(vk::Result::TIMEOUT)).then(|| self.pending.remove(next)).flatten();
            let Some(Pending { readback, sequel, .. }) = done else { return };
            // SAFETY: the fence has been signalled.
            let bytes = waited.map(|()| readback.as_ref().map_or(Vec::new(), |it| unsafe { it.bytes() }));
            let mut context = Context { recorder, snapshots: &mut self.snapshots };
            process::guarded(|| sequel(&mut context, bytes.map_err(failure)));
            // SAFETY: it is done, or the device is lost; and the pools are used only through `self`.
            readback.into_iter().for_each(|readback| unsafe { readback.free(&recorder.next) });
        }
    }

    fn is_held(&self, queue: vk::Queue) -> bool {
        self.unmet.iter().any(|&(held, _)| held == queue)
    }

    /// Marks the end of what a queue has been given, for [`Self::quieten`].
    ///
    /// # Safety
    /// This thread has the queue.
    pub unsafe fn mark(&mut self, device: &ash::Device, queue: vk::Queue) {
        let has_company = self.queues.len() > 1;
        let Some(Queue { fences, .. }) = self.queues.get_mut(&queue).filter(|_| has_company) else { return };
        // SAFETY: as the caller promises. The fences are the layer's own, and one is destroyed only when it is idle.
        unsafe {
            while fences.front().is_some_and(|&fence| device.get_fence_status(fence) == Ok(true)) {
                fences.pop_front().inspect(|&fence| device.destroy_fence(fence, None));
            }
            let Ok(fence) = device.create_fence(&Default::default(), None) else { return };
            match device.queue_submit(queue, &[], fence) {
                Ok(()) => fences.push_back(fence),
                Err(_) => device.destroy_fence(fence, None),
            }
        }
    }

    /// Waits for the other queues, which may be using what a readback is about to copy. A held one is left.
    pub fn quieten(&self, device: &ash::Device, queue: vk::Queue) {
        let others = self.queues.iter().filter(|&(&other, _)| other != queue && !self.is_held(other));
        for &fence in others.filter_map(|(_, other)| other.fences.back()) {
            // SAFETY: the fence is the layer's own, and has been submitted. A lost device is met again soon enough.
            _ = unsafe { device.wait_for_fences(&[fence], true, u64::MAX) };
        }
    }

    /// # Safety
    /// The device is idle, and is about to be destroyed.
    pub unsafe fn close(&mut self, recorder: &Recorder) {
        self.unmet.clear();
        self.settle(recorder);
        let fences = self.queues.drain().flat_map(|(_, queue)| queue.fences);
        // SAFETY: as the caller promises.
        fences.for_each(|fence| unsafe { recorder.next.device.destroy_fence(fence, None) });
        // SAFETY: likewise.
        self.pools.drain().for_each(|(_, pool)| unsafe { recorder.next.device.destroy_command_pool(pool, None) });
    }
}

pub fn failure(result: vk::Result) -> String {
    format!("copying its memory failed with VK_{result:?}")
}
