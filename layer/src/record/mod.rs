//! Command buffers, cut into parts.
//!
//! Which dispatch is wanted is known only at submission, and so is what its descriptors hold. So a command buffer of the
//! program's is several of the driver's: a new one starts before each build, and before and after each dispatch that
//! could be captured. At submission, copies can then go between any two. Bound state does not carry over from one command
//! buffer to the next, so each part starts with a `replay` of it.
//!
//! The program's handle points to a [`Commands`]. The layer need not know a command to send it to the present part:
//! `forward` does that for any.

pub mod bound;
pub mod builds;
pub mod forward;
pub mod replay;
pub mod work;

use std::ffi::CString;
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{self, CommandBufferLevel as Level, Handle};

use self::bound::Bound;
use self::forward::{Header, Table};
use self::replay::Replay;
use self::work::{Note, Part, Work};
use crate::next::Next;
use crate::process;
use crate::raw;
use crate::track::{Objects, Supported};

/// What a device's command buffers share.
pub struct Recorder {
    pub next: Next,
    pub objects: Objects,
    pub forwarded: Table,
    /// The next layer's functions for the state that is only replayed.
    pub setters: Vec<vk::PFN_vkVoidFunction>,
}

#[repr(C)]
pub struct Commands {
    pub header: Header,
    pub recorder: Arc<Recorder>,
    pool: vk::CommandPool,
    level: Level,
    /// The first is the driver's own command buffer for the program's.
    pub parts: Vec<Part>,
    pub recording: Recording,
}

/// What matters only between the beginning and the end.
#[derive(Default)]
pub struct Recording {
    usage: vk::CommandBufferUsageFlags,
    inheritance: vk::CommandBufferInheritanceInfo<'static>,
    pub replay: Replay,
    pub bound: Bound,
    /// The commands that have begun something which must end in the same command buffer.
    pub scopes: Vec<&'static str>,
    /// The debug labels that were begun here, and are open.
    pub labels: Vec<(CString, [f32; 4])>,
}

impl Commands {
    /// Gives the program's handle for a command buffer that the next layer has made.
    ///
    /// # Safety
    /// `own` is new, and of that pool and level.
    pub unsafe fn wrap(
        recorder: &Arc<Recorder>,
        own: vk::CommandBuffer,
        pool: vk::CommandPool,
        level: Level,
    ) -> vk::CommandBuffer {
        // SAFETY: as the caller promises.
        let header = unsafe {
            recorder.next.adopt(own);
            Header::new(own, &recorder.forwarded)
        };
        let (recorder, parts) = (recorder.clone(), vec![Part::new(own, None)]);
        let commands = Self { header, recorder, pool, level, parts, recording: Recording::default() };
        vk::CommandBuffer::from_raw(Box::into_raw(Box::new(commands)) as u64)
    }

    /// # Safety
    /// The handle is from [`Self::wrap`], and is being recorded, reset or freed by this thread.
    pub unsafe fn of<'a>(handle: vk::CommandBuffer) -> &'a mut Self {
        // SAFETY: as the caller promises.
        unsafe { &mut *(handle.as_raw() as *mut Self) }
    }

    /// # Safety
    /// The handle is from [`Self::wrap`], and no thread is recording it.
    pub unsafe fn recorded<'a>(handle: vk::CommandBuffer) -> &'a Self {
        // SAFETY: as the caller promises.
        unsafe { &*(handle.as_raw() as *const Self) }
    }

    /// # Safety
    /// The handle is from [`Self::wrap`], and is never used again.
    pub unsafe fn unwrap(handle: vk::CommandBuffer) -> Box<Self> {
        // SAFETY: as the caller promises.
        unsafe { Box::from_raw(handle.as_raw() as *mut Self) }
    }

    pub fn next(&self) -> &Next {
        &self.recorder.next
    }

    pub fn first(&self) -> vk::CommandBuffer {
        self.parts[0].commands
    }

    /// Where commands go now.
    pub fn current(&self) -> vk::CommandBuffer {
        self.header.current
    }

    /// Frees all parts but the first, which is for the caller to reset.
    ///
    /// # Safety
    /// None is pending, and no other thread is using the pool.
    pub unsafe fn clear(&mut self) {
        let later: Vec<_> = self.parts.drain(1..).map(|part| part.commands).collect();
        if !later.is_empty() {
            // SAFETY: as the caller promises.
            unsafe { self.next().device.free_command_buffers(self.pool, &later) };
        }
        (self.header.current, self.recording) = (self.first(), Recording::default());
        self.parts[0].notes.clear();
        self.header.forget_seen();
    }

    /// # Safety
    /// As for `vkBeginCommandBuffer`.
    pub unsafe fn begin(&mut self, info: &vk::CommandBufferBeginInfo) -> vk::Result {
        // SAFETY: as the caller promises. Only a secondary's inheritance is valid.
        unsafe {
            self.clear();
            if self.level == Level::SECONDARY
                && let Some(given) = info.p_inheritance_info.as_ref()
            {
                let inheritance = &mut self.recording.inheritance;
                (inheritance.occlusion_query_enable, inheritance.query_flags) =
                    (given.occlusion_query_enable, given.query_flags);
                inheritance.pipeline_statistics = given.pipeline_statistics;
                let condition = raw::find::<vk::CommandBufferInheritanceConditionalRenderingInfoEXT>(given.p_next);
                if condition.is_some_and(|it| it.conditional_rendering_enable == vk::TRUE) {
                    self.recording.scopes.push("inherited conditional rendering");
                }
            }
            self.recording.usage = info.flags;
            (self.next().device.fp_v1_0().begin_command_buffer)(self.first(), info)
        }
    }

    pub fn note(&mut self, note: Note) {
        self.parts.last_mut().expect("there is always a first part").notes.push(note);
    }

    /// Records a command that does some work. A build starts a part, and a dispatch has one to itself.
    pub fn isolate(&mut self, work: Option<Arc<Work>>, record: impl FnOnce(&Self)) {
        let is_alone = work.and_then(|work| {
            process::guarded(|| match self.cut(Some(work.clone())) {
                Ok(()) => matches!(*work, Work::Dispatch(_)),
                Err(cause) => {
                    self.note(Note::Uncut(work, cause));
                    false
                }
            })
        });
        record(self);
        if is_alone == Some(true) {
            // If this fails, the part goes on, and is no longer the dispatch's alone.
            if let Some(Err(cause)) = process::guarded(|| self.cut(None)) {
                let work = self.parts.last_mut().and_then(|part| part.work.take());
                work.into_iter().for_each(|work| self.note(Note::Uncut(work, cause.clone())));
            }
        }
    }

    /// `vkCmdExecuteCommands`, for one secondary.
    pub fn execute(&mut self, secondary: &Self) {
        // What was bound is undefined from here on.
        (self.recording.replay, self.recording.bound) = Default::default();
        self.header.forget_seen();
        for part in &secondary.parts {
            self.isolate(part.work.clone().filter(|_| process::is_active()), |own| {
                // SAFETY: the program has asked for this of the whole secondary.
                unsafe { own.next().device.cmd_execute_commands(own.current(), &[part.commands]) };
            });
            process::if_active(|| part.notes.iter().for_each(|note| self.note(note.clone())));
        }
    }

    fn cut(&mut self, work: Option<Arc<Work>>) -> Supported<()> {
        if self.next().facts.is_group {
            return Err("a group of devices is not supported".into());
        }
        if let Some(command) = self.recording.scopes.last() {
            return Err(format!("work within {command} is not supported"));
        }
        if let Some(command) = self.header.unknown_state() {
            return Err(format!("{command} before it in its command buffer is not supported"));
        }
        // SAFETY: this thread is recording, so it has the pool; and no render pass is open around a build or a dispatch.
        let commands = unsafe { self.open_part() }.map_err(|result| format!("the driver answered VK_{result:?}"))?;
        self.parts.push(Part::new(commands, work));
        self.header.current = commands;
        self.recording.replay.run(&self.recorder.next, commands);
        Ok(())
    }

    /// Begins another command buffer, and only then ends the present one.
    unsafe fn open_part(&self) -> VkResult<vk::CommandBuffer> {
        let (next, Recording { usage, inheritance, labels, .. }) = (self.next(), &self.recording);
        // A secondary must end the labels that it begins.
        let labels = if self.level == Level::SECONDARY { &labels[..] } else { &[] };
        let info = vk::CommandBufferBeginInfo::default().flags(*usage).inheritance_info(inheritance);
        // SAFETY: as `cut` says.
        unsafe {
            let commands = next.command_buffer(self.pool, self.level)?;
            let opened = next.device.begin_command_buffer(commands, &info).and_then(|()| {
                for (name, color) in labels {
                    let label = vk::DebugUtilsLabelEXT::default().label_name(name).color(*color);
                    (next.debug_utils.cmd_end_debug_utils_label_ext)(self.current());
                    (next.debug_utils.cmd_begin_debug_utils_label_ext)(commands, &label);
                }
                next.device.end_command_buffer(self.current())
            });
            opened.map(|()| commands).inspect_err(|_| next.device.free_command_buffers(self.pool, &[commands]))
        }
    }
}
