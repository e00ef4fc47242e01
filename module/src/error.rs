//! Why a module cannot be read or run.

use crate::Location;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The bytes are not a sequence of SPIR-V instructions, or something is wrong with the module as a whole.
    #[error("{module}: {cause}")]
    Malformed { module: String, cause: String },
    #[error("{module}:{line}:{column}: {cause}")]
    Syntax { module: String, line: u32, column: u32, cause: String },
    /// One instruction has no clear meaning.
    #[error("{at}: {cause}")]
    Invalid { at: Box<Location>, cause: String },
    /// One instruction is legal, but asks for more than spvray offers.
    #[error("{at}: {feature} is not supported")]
    Unsupported { at: Box<Location>, feature: String },
}
