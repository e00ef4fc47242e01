//! Why there is nothing to report.

use spvray_oracle::vulkan;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// Bad or unsupported input, or no such device.
    Input(spvray_scenes::Error),
    Cancelled,
}

/// An error of the engine, with its place in a shader if it has one.
pub fn engine_error(error: spvray_interp::Error) -> spvray_scenes::Error {
    match error {
        spvray_interp::Error::Module(error) => error.into(),
        error => spvray_scenes::Error::new(error),
    }
}

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self::Input(spvray_scenes::Error::new(message))
    }
}

impl From<spvray_scenes::Error> for Error {
    fn from(error: spvray_scenes::Error) -> Self {
        Self::Input(error)
    }
}

impl From<spvray_interp::Error> for Error {
    fn from(error: spvray_interp::Error) -> Self {
        match error {
            spvray_interp::Error::Cancelled => Self::Cancelled,
            error => Self::Input(engine_error(error)),
        }
    }
}

impl From<vulkan::Error> for Error {
    fn from(error: vulkan::Error) -> Self {
        match error {
            vulkan::Error::Reference(error) => error.into(),
            error => Self::new(error),
        }
    }
}

impl From<Error> for spvray_scenes::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(error) => error,
            Error::Cancelled => engine_error(spvray_interp::Error::Cancelled),
        }
    }
}
