//! What each opacity micromap was built from.

use std::sync::Mutex;

use super::Supported;
use crate::process::lock;

/// What it holds has no indices: those are for each geometry to give.
#[derive(Default)]
pub struct Micromap(Mutex<Option<Supported<spvray_job::Micromap>>>);

impl Micromap {
    pub fn contents(&self) -> Supported<spvray_job::Micromap> {
        lock(&self.0).clone().unwrap_or_else(|| Err("its micromap was not built by a command".into()))
    }

    pub fn fill(&self, contents: Supported<spvray_job::Micromap>) {
        *lock(&self.0) = Some(contents);
    }
}
