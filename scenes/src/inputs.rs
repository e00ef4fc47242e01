//! The files that this process has read, so that no command writes over one.
//!
//! A job reaches files through shaders, includes, meshes and their materials. All are opened by one function, and a list
//! that is kept there cannot miss any.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// What a file was read as. If it was read as both, it is an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A picture that a result is compared with, and that blessing replaces.
    Reference,
    Input,
}

static READ: Mutex<BTreeMap<PathBuf, Role>> = Mutex::new(BTreeMap::new());

pub(crate) fn note(path: &Path, role: Role) {
    let Ok(path) = path.canonicalize() else { return };
    let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
    read.entry(path).and_modify(|known| *known = role.max(*known)).or_insert(role);
}

/// `None` if the file has not been read, by this path or any other.
pub fn role_of(path: &Path) -> Option<Role> {
    READ.lock().unwrap_or_else(PoisonError::into_inner).get(&path.canonicalize().ok()?).copied()
}
