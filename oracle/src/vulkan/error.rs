//! Why a job did not run on a device.

use std::time::Duration;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no loader, or no driver.
    #[error("Vulkan is not available: {0}")]
    Unavailable(String),
    #[error("no Vulkan device matches `{selector}`; the devices are {}", found.join(", "))]
    NoSuchDevice { selector: String, found: Vec<String> },
    #[error("{device} lacks {}", missing.join(", "))]
    Lacks { device: String, missing: Vec<String> },
    #[error("{what} is {value}, and the device's {limit} is {most}")]
    Limit { what: String, value: u64, limit: &'static str, most: u64 },
    #[error("{0} is not supported on Vulkan")]
    Unsupported(String),
    /// The job breaks a rule that drivers rely on.
    #[error("{place}: {cause}")]
    Invalid { place: String, cause: String },
    #[error(transparent)]
    Module(#[from] spvray_module::Error),
    #[error("{doing}: the device did not finish within {limit:?}")]
    Timeout { doing: String, limit: Duration },
    #[error("{doing}: the device was lost, as happens when a shader faults or runs too long")]
    Lost { doing: String },
    #[error("{doing}: the driver answered {result}")]
    Driver { doing: String, result: String },
    /// These two come from the observer of a run.
    #[error(transparent)]
    Reference(#[from] spvray_interp::Error),
    #[error("the run was stopped")]
    Stopped,
}

impl Error {
    pub(super) fn invalid(place: impl ToString, cause: impl ToString) -> Self {
        Self::Invalid { place: place.to_string(), cause: cause.to_string() }
    }

    pub(super) fn of_driver(doing: &str, result: ash::vk::Result) -> Self {
        match result {
            ash::vk::Result::ERROR_DEVICE_LOST => Self::Lost { doing: doing.into() },
            _ => Self::Driver { doing: doing.into(), result: format!("VK_{result:?}") },
        }
    }
}

/// Holds `value` to the device's limit of that name.
pub(super) fn at_most(what: impl ToString, value: u64, limit: &'static str, most: impl Into<u64>) -> Result<()> {
    let most = most.into();
    if value <= most { Ok(()) } else { Err(Error::Limit { what: what.to_string(), value, limit, most }) }
}
