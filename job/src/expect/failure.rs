//! An expectation that was not met, in words.

use std::fmt;

use super::{Mismatch, Rendered};

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub place: String,
    /// The resource's name.
    pub resource: String,
    pub mismatch: Box<Mismatch>,
    /// Both pictures, if an image did not match its reference.
    pub rendered: Option<Box<Rendered>>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: `{}`: {}", self.place, self.resource, self.mismatch)
    }
}

impl std::error::Error for Failure {}
