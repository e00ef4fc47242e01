//! Reading the files that a job names.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::inputs::{self, Role};
use crate::{Error, Result};

/// Reads a regular file of at most `limit` bytes. A pipe or a device might never end.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    read_as(Role::Input, path, limit)
}

pub(crate) fn read_as(role: Role, path: &Path, limit: usize) -> Result<Vec<u8>> {
    inputs::note(path, role);
    let unreadable = |cause: io::Error| Error::in_file(path, format!("cannot be read: {cause}"));
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Error::in_file(path, "not a regular file"));
    }
    if metadata.len() > limit as u64 {
        return Err(Error::in_file(path, format!("{} bytes, more than the limit of {limit}", metadata.len())));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path).and_then(|file| file.take(limit as u64).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.starts_with(b"version https://git-lfs.github.com/spec/") {
        return Err(Error::in_file(path, "this is a Git LFS pointer, not the file itself: run `git lfs pull`"));
    }
    Ok(bytes)
}

/// Reads a text file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    text(&read_bytes(path, limit)?).map(Cow::into_owned).map_err(|cause| Error::in_file(path, cause))
}

/// UTF-8, or whatever a byte-order mark says. Other bytes become U+FFFD. Editors and exporters leave them in comments,
/// where they do no harm, and anywhere else they make a word that is refused at its line.
pub(crate) fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    match text.contains('\0') {
        true => Err(Error::new("it has NUL bytes: it is binary, or UTF-16 with no byte-order mark")),
        false => Ok(text),
    }
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().and_then(OsStr::to_str).unwrap_or_default().to_ascii_lowercase()
}

/// The file that `file` calls `name`, with either kind of slash.
pub(crate) fn beside(file: &Path, name: &str) -> PathBuf {
    file.with_file_name(name.replace('\\', "/"))
}
