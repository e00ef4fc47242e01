//! Why a job cannot run. What goes wrong while it runs is a finding instead.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Module(#[from] spvray_module::Error),
    /// A dispatch does not give its shaders what they need, or asks for too much.
    #[error("{place}: {cause}")]
    Dispatch { place: String, cause: String },
    #[error(transparent)]
    Malformed(#[from] spvray_job::Malformed),
    #[error("the run was cancelled")]
    Cancelled,
    /// Bytes that should have come from [`crate::split`].
    #[error("a part of a split run is damaged: {0}")]
    Damaged(#[from] postcard::Error),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}
