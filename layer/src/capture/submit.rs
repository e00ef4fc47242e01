//! Submits a batch part by part, with readbacks between them.

use std::sync::Mutex;

use ash::vk;

use super::readback::{Readback, Source};
use super::timeline::{Pace, Point, Sequel, Timeline, failure};
use super::{builds, dispatch, micromaps};
use crate::next::Next;
use crate::process::{self, lock};
use crate::protocol::Event;
use crate::record::work::{Dispatch, Note, Part, Work};
use crate::record::{Commands, Recorder};
use crate::track::Supported;

/// A `VkSubmitInfo` of either kind, as the program gave it.
pub trait Batch: Sized {
    /// The program's handles.
    fn command_buffers(&self) -> Vec<vk::CommandBuffer>;
    fn waits(&self) -> Vec<Point>;
    fn signals(&self) -> Vec<Point>;

    /// Submits the batch with other command buffers, and without its waits or signals unless it is told.
    ///
    /// # Safety
    /// This thread has the queue.
    unsafe fn send(
        &self,
        next: &Next,
        queue: vk::Queue,
        commands: &[vk::CommandBuffer],
        ends: Ends,
        fence: vk::Fence,
    ) -> vk::Result;
}

/// Semaphores order all that comes after a wait or before a signal on their queue, so the waits of a batch can go with
/// its first piece and the signals with its last.
#[derive(Clone, Copy)]
pub struct Ends {
    pub waits: bool,
    pub signals: bool,
}

struct Sender<'a, B> {
    recorder: &'a Recorder,
    queue: vk::Queue,
    batch: &'a B,
    parts: Vec<&'a Part>,
    /// How many parts have been submitted, if anything has.
    sent: Option<usize>,
}

/// # Safety
/// As for `vkQueueSubmit`.
pub unsafe fn submit(
    recorder: &Recorder,
    timeline: &Mutex<Timeline>,
    queue: vk::Queue,
    batch: &impl Batch,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the program has finished recording them.
    let parts = batch.command_buffers().into_iter().flat_map(|it| &unsafe { Commands::recorded(it) }.parts).collect();
    let mut sender = Sender { recorder, queue, batch, parts, sent: None };
    // The lock is held until the signals are on their way, so that no other thread takes them for unpromised.
    let mut timeline = process::is_active().then(|| lock(timeline));
    if let Some(timeline) = &mut timeline {
        process::guarded(|| sender.walk(timeline));
    }
    let result = sender.send(sender.parts.len(), None, fence);
    if let Some(timeline) = timeline.as_mut().filter(|_| result == vk::Result::SUCCESS) {
        process::guarded(|| {
            timeline.signal(queue, batch.signals());
            // SAFETY: as the caller promises.
            unsafe { timeline.mark(&recorder.next.device, queue) };
            timeline.settle(recorder);
        });
    }
    result
}

impl<B: Batch> Sender<'_, B> {
    fn walk(&mut self, timeline: &mut Timeline) {
        timeline.wait(self.queue, self.batch.waits());
        for (position, part) in self.parts.clone().into_iter().enumerate().take_while(|_| process::is_active()) {
            match part.work.as_deref() {
                Some(Work::Dispatch(dispatch)) => self.dispatch(timeline, position, dispatch),
                Some(Work::Build(all)) => {
                    let (sources, sequel) = builds::prepare(&self.recorder.objects, all, part.work.clone());
                    let is_new = all.iter().any(|build| build.target.filled_at.get().is_none());
                    let pace = if is_new || process::is_about_to_capture() { Pace::Urgent } else { Pace::Idle };
                    self.read(timeline, position, &sources, pace, sequel);
                }
                Some(Work::BuildMicromaps(all)) => {
                    let (sources, sequel) = micromaps::prepare(&self.recorder.objects, all);
                    self.read(timeline, position, &sources, Pace::Urgent, sequel);
                }
                None => {}
            }
            part.notes.iter().for_each(|note| self.follow(timeline, note));
        }
    }

    fn follow(&self, timeline: &mut Timeline, note: &Note) {
        let labels = &mut timeline.queues.entry(self.queue).or_default().labels;
        let change: Sequel = match note.clone() {
            Note::BeginLabel(label) => return labels.push(label),
            Note::EndLabel => return drop(labels.pop()),
            Note::Transition(image, range, layout) => return image.transition(&range, layout),
            Note::Copy { from, to, compact } => Box::new(move |_, _| builds::copy(&from, &to, compact)),
            Note::CopyMicromap { from, to } => Box::new(move |_, _| to.fill(from.contents())),
            Note::Spoil(structure, cause) => Box::new(move |_, _| structure.fill(Some(Err(cause)))),
            Note::Uncut(work, cause) => match &*work {
                Work::Dispatch(dispatch) => {
                    let call = dispatch::choose(dispatch, labels);
                    return call
                        .into_iter()
                        .for_each(|call| process::conclude(&Event::Refused { call, cause: cause.clone() }));
                }
                Work::Build(_) | Work::BuildMicromaps(_) => Box::new(move |_, _| builds::spoil(&work, &cause)),
            },
        };
        timeline.then(self.recorder, self.queue, None, change);
    }

    fn dispatch(&mut self, timeline: &mut Timeline, position: usize, dispatch: &Dispatch) {
        let Some(call) = dispatch::choose(dispatch, &timeline.queues.entry(self.queue).or_default().labels) else {
            return;
        };
        process::report(&Event::Begun { call: call.clone() });
        match dispatch::prepare(self.recorder, dispatch, &call) {
            Ok([(before, first), (after, second)]) => {
                timeline.quieten(&self.recorder.next.device, self.queue);
                self.read(timeline, position, &before, Pace::Urgent, first);
                self.read(timeline, position + 1, &after, Pace::Urgent, second);
            }
            Err(cause) => process::conclude(&Event::Refused { call, cause }),
        }
    }

    /// Reads the sources just before the part at `position`.
    fn read(&mut self, timeline: &mut Timeline, position: usize, sources: &[Source], pace: Pace, sequel: Sequel) {
        match self.send_readback(timeline, position, sources) {
            Ok(readback) => timeline.then(self.recorder, self.queue, Some((readback, pace)), sequel),
            Err(cause) => {
                timeline.then(self.recorder, self.queue, None, Box::new(|context, _| sequel(context, Err(cause))))
            }
        }
    }

    fn send_readback(&mut self, timeline: &mut Timeline, position: usize, sources: &[Source]) -> Supported<Readback> {
        let (next, family) = (&self.recorder.next, timeline.queues.entry(self.queue).or_default().family);
        let is_depth = |it: &Source| matches!(it, Source::Image { image, .. } if image.info.aspects().0 == vk::ImageAspectFlags::DEPTH);
        if sources.iter().any(is_depth) && !next.facts.families[family as usize].contains(vk::QueueFlags::GRAPHICS) {
            return Err("a depth image on a queue without graphics is not supported".into());
        }
        // SAFETY: the timeline is locked, which keeps its pools for this thread, and the sources from being destroyed.
        unsafe {
            let readback =
                timeline.pool(next, self.queue).and_then(|pool| Readback::new(next, pool, sources)).map_err(failure)?;
            match self.send(position, Some(readback.commands), readback.fence) {
                vk::Result::SUCCESS => Ok(readback),
                result => {
                    readback.free(next);
                    Err(failure(result))
                }
            }
        }
    }

    /// Submits the parts that are left before `end`, and then the readback. With no readback, that ends the batch.
    fn send(&mut self, end: usize, readback: Option<vk::CommandBuffer>, fence: vk::Fence) -> vk::Result {
        let parts = self.parts[self.sent.unwrap_or(0)..end].iter().map(|part| part.commands);
        let (commands, ends) =
            (Vec::from_iter(parts.chain(readback)), Ends { waits: self.sent.is_none(), signals: readback.is_none() });
        // SAFETY: this thread is within the program's own submission to the queue.
        let result = unsafe { self.batch.send(&self.recorder.next, self.queue, &commands, ends, fence) };
        self.sent = if result == vk::Result::SUCCESS { Some(end) } else { self.sent };
        result
    }
}
