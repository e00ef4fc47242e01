//! What became of a program and its dispatches, put together from the layer's events.

use std::fmt;
use std::process::ExitStatus;

use serde::Serialize;
use spvray_layer::protocol::Event;
use spvray_report::diagnostic::counted;

use super::choice::Choice;

#[derive(Default)]
pub struct Story {
    pub captures: Vec<Capture>,
    pub refused: Vec<Refused>,
    /// Those whose jobs are whole, and that the device has not finished.
    pub running: Vec<Capture>,
    /// Of the folders that are this program's, and no whole captures.
    pub partial_prefix: String,
    /// How many are being copied.
    copying: usize,
    has_device: bool,
    traced: u64,
}

pub struct Capture {
    /// Its name within the folder of captures.
    pub folder: String,
    pub call: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Dispatch,
    FaultyBuild,
    /// A dispatch that the device did not survive, or did not finish.
    Unfinished,
}

#[derive(Serialize)]
pub struct Refused {
    pub call: String,
    pub cause: String,
}

#[derive(Clone, Copy, Serialize)]
pub struct Ending {
    pub status: Option<i32>,
    pub signal: Option<i32>,
    /// Whether it ended because spvray, or the user, stopped it.
    pub stopped: bool,
}

impl Story {
    pub fn add(&mut self, event: Event) {
        match event {
            Event::Opened { .. } => self.has_device = true,
            Event::Begun { .. } => self.copying += 1,
            Event::Ready { folder, call } => {
                self.copying = self.copying.saturating_sub(1);
                self.running.push(Capture { folder, call, kind: Kind::Unfinished });
            }
            Event::Captured { folder, call } => {
                self.running.retain(|it| it.call != call);
                self.captures.push(Capture { folder, call, kind: Kind::Dispatch });
            }
            Event::FaultyBuild { folder, call } => {
                self.captures.push(Capture { folder, call, kind: Kind::FaultyBuild })
            }
            Event::Refused { call, cause } => {
                self.copying = self.copying.saturating_sub(1);
                self.refused.push(Refused { call, cause });
            }
            Event::Closed { traced } => self.traced = self.traced.max(traced),
            Event::Finished => {}
        }
    }

    pub fn is_busy(&self) -> bool {
        self.copying > 0 || self.running.iter().any(|it| self.refused.iter().all(|refused| refused.call != it.call))
    }

    pub fn has_met_a_dispatch(&self) -> bool {
        !self.refused.is_empty() || self.captures.iter().any(|it| it.kind != Kind::FaultyBuild)
    }

    /// Why there is no dispatch to show, unless there is one, or a refusal says why not.
    pub fn lack(&self, choice: &Choice) -> Option<String> {
        let cause = match self.traced {
            _ if self.has_met_a_dispatch() => return None,
            _ if self.is_busy() => "the program ended in the middle of its first dispatch".into(),
            _ if !self.has_device => {
                "nothing was traced: the program opened no Vulkan device through the loader".into()
            }
            0 if choice.is_narrow() => "nothing was traced where the flags say".into(),
            0 => "nothing was traced: the program submitted no vkCmdTraceRays, and no compute shader with a ray query \
                  (ray queries in graphics pipelines are not supported)"
                .into(),
            count => format!("the flags choose none of the program's {}", counted(count, "tracing command")),
        };
        Some(cause)
    }
}

impl Ending {
    pub fn new(status: ExitStatus, stopped: bool) -> Self {
        #[cfg(unix)]
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        #[cfg(not(unix))]
        let signal = None;
        Self { status: status.code(), signal, stopped }
    }

    pub fn is_failure(self) -> bool {
        !self.stopped && self.status != Some(0)
    }

    /// Whether someone else ended it: by SIGHUP, SIGINT, SIGKILL or SIGTERM.
    pub fn was_killed(self) -> bool {
        self.stopped || matches!(self.signal, Some(1 | 2 | 9 | 15))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.status, self.signal) {
            _ if self.stopped => write!(f, "the program was still running, and was stopped"),
            (Some(status), _) => write!(f, "the program exited with status {status}"),
            (None, signal) => write!(f, "the program was ended by signal {}", signal.map_or_else(String::new, name)),
        }
    }
}

fn name(signal: i32) -> String {
    #[cfg(unix)]
    if let Ok(known) = nix::sys::signal::Signal::try_from(signal) {
        return format!("{signal} ({known})");
    }
    signal.to_string()
}
