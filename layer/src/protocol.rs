//! What the command tells the layer, by variables of the environment, and what the layer answers, by lines in a file.

use std::env;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

pub const LAYER_NAME: &str = "VK_LAYER_SPVRAY_capture";
/// In a capture, the folder of what the device wrote.
pub const DEVICE_FOLDER: &str = "device";

/// Which dispatches to capture, and where to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub out: PathBuf,
    /// Of the dispatches that the fields below choose.
    pub skip: u64,
    pub count: u64,
    /// Only those after this many presents, and before the next.
    pub frame: Option<u64>,
    /// Only those within a debug label that has this text.
    pub label: Option<String>,
    /// Also the compute dispatches that trace no ray.
    pub every_compute: bool,
    /// The file that [`Event`]s are added to. With none, they go to standard error.
    pub journal: Option<PathBuf>,
}

impl Settings {
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let number = |number: u64| OsString::from(number.to_string());
        let all = [
            ("SPVRAY_CAPTURE_OUT", Some(self.out.clone().into())),
            ("SPVRAY_CAPTURE_SKIP", Some(number(self.skip))),
            ("SPVRAY_CAPTURE_COUNT", Some(number(self.count))),
            ("SPVRAY_CAPTURE_FRAME", self.frame.map(number)),
            ("SPVRAY_CAPTURE_LABEL", self.label.clone().map(OsString::from)),
            ("SPVRAY_CAPTURE_EVERY_COMPUTE", self.every_compute.then(|| number(1))),
            ("SPVRAY_CAPTURE_JOURNAL", self.journal.clone().map(OsString::from)),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// A folder whose name starts with this is not yet a whole capture. Runs that share `out` have different ones.
    pub fn partial_prefix(&self) -> String {
        let run = self.journal.as_ref().and_then(|journal| journal.file_name()).unwrap_or_default();
        format!(".partial-{}-", run.display())
    }

    /// `None` if no folder is named.
    pub(crate) fn of_environment() -> Option<Self> {
        let number = |name| env::var(name).ok()?.parse().ok();
        Some(Self {
            out: env::var_os("SPVRAY_CAPTURE_OUT")?.into(),
            skip: number("SPVRAY_CAPTURE_SKIP").unwrap_or(0),
            count: number("SPVRAY_CAPTURE_COUNT").unwrap_or(1),
            frame: number("SPVRAY_CAPTURE_FRAME"),
            label: env::var("SPVRAY_CAPTURE_LABEL").ok(),
            every_compute: number("SPVRAY_CAPTURE_EVERY_COMPUTE") == Some(1),
            journal: env::var_os("SPVRAY_CAPTURE_JOURNAL").map(PathBuf::from),
        })
    }
}

/// A folder is given by its name within [`Settings::out`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The program has opened a device.
    Opened { device: String },
    /// A dispatch is being copied.
    Begun { call: String },
    /// Its job is whole, and the device is about to run it.
    Ready { folder: String, call: String },
    /// What the device wrote is there too, and the folder has its last name.
    Captured { folder: String, call: String },
    /// A build breaks a rule. The folder has a job of that build alone, in case the driver does not survive it.
    FaultyBuild { folder: String, call: String },
    /// One dispatch was not captured.
    Refused { call: String, cause: String },
    /// The program has closed a device, having submitted this many dispatches that trace rays in all.
    Closed { traced: u64 },
    /// No more will be captured.
    Finished,
}

impl Event {
    /// Its fields, with tabs between them.
    pub(crate) fn line(&self) -> String {
        let fields: &[&str] = match self {
            Self::Opened { device } => &["opened", device],
            Self::Begun { call } => &["begun", call],
            Self::Ready { folder, call } => &["ready", folder, call],
            Self::Captured { folder, call } => &["captured", folder, call],
            Self::FaultyBuild { folder, call } => &["faulty-build", folder, call],
            Self::Refused { call, cause } => &["refused", call, cause],
            Self::Closed { traced } => &["closed", &traced.to_string()],
            Self::Finished => &["finished"],
        };
        Vec::from_iter(fields.iter().map(|field| field.replace(char::is_control, " "))).join("\t") + "\n"
    }

    pub fn of_line(line: &str) -> Option<Self> {
        Some(match Vec::from_iter(line.split('\t'))[..] {
            ["opened", device] => Self::Opened { device: device.into() },
            ["begun", call] => Self::Begun { call: call.into() },
            ["ready", folder, call] => Self::Ready { folder: folder.into(), call: call.into() },
            ["captured", folder, call] => Self::Captured { folder: folder.into(), call: call.into() },
            ["faulty-build", folder, call] => Self::FaultyBuild { folder: folder.into(), call: call.into() },
            ["refused", call, cause] => Self::Refused { call: call.into(), cause: cause.into() },
            ["closed", traced] => Self::Closed { traced: traced.parse().ok()? },
            ["finished"] => Self::Finished,
            _ => return None,
        })
    }

    /// Whether a person wants to be told.
    pub fn is_news(&self) -> bool {
        matches!(self, Self::Captured { .. } | Self::FaultyBuild { .. } | Self::Refused { .. })
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Opened { device } => write!(f, "waiting for rays on {device}"),
            Self::Begun { call } => write!(f, "copying {call}"),
            Self::Ready { call, .. } => write!(f, "the device is running {call}"),
            Self::Captured { folder, call } => write!(f, "captured {folder}: {call}"),
            Self::FaultyBuild { folder, call } => write!(f, "captured {folder}: {call}, which breaks a rule"),
            Self::Refused { call, cause } => write!(f, "{call} was not captured: {cause}"),
            Self::Closed { .. } => write!(f, "the program has closed a device"),
            Self::Finished => write!(f, "no more will be captured"),
        }
    }
}
