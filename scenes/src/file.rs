//! Reading the files that a job names.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Reads a regular file of at most `limit` bytes. A pipe or a device might never end.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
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

/// Reads a text file of at most `limit` bytes, less any byte-order mark.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    text(read_bytes(path, limit)?).map_err(|cause| Error::in_file(path, cause))
}

/// Bytes that are not UTF-8 become U+FFFD. Editors and exporters leave them in comments, where they do no harm, and
/// anywhere else they make a word that is refused at its line.
pub(crate) fn text(bytes: Vec<u8>) -> Result<String> {
    if bytes.contains(&0) {
        return Err(Error::new("it has NUL bytes, as UTF-16 and binary files do: save it as UTF-8 text"));
    }
    let mut text = String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// The file that `file` calls `name`, with either kind of slash.
pub(crate) fn beside(file: &Path, name: &str) -> PathBuf {
    file.with_file_name(name.replace('\\', "/"))
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().and_then(OsStr::to_str).unwrap_or_default().to_ascii_lowercase()
}
