//! Reading the files that a job names.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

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
    Ok(bytes)
}

/// Reads a UTF-8 file of at most `limit` bytes, less any byte-order mark.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    let mut text = String::from_utf8(read_bytes(path, limit)?)
        .map_err(|cause| Error::in_file(path, format!("not UTF-8 text: {cause}")))?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().and_then(OsStr::to_str).unwrap_or_default().to_ascii_lowercase()
}
