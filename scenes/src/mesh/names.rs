//! The names in models, as the machines that made them wrote them.

use std::path::{Path, PathBuf};

/// The most parts of another machine's path that are tried.
const MAX_PARTS: usize = 16;

/// OBJ has no encoding, and exporters write names in their system's. So bytes that are not UTF-8 are spelt out, and two
/// names that differ in them stay two.
pub fn spelt_out(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\u{fffd}{byte:02X}")));
    }
    text
}

/// The file that `model` calls `name`: as it is written; or else the only one that fits in another letter case; or else,
/// for a whole path on another machine, the file beside the model that has the most of its last parts.
pub fn find_file(model: &Path, name: &str) -> PathBuf {
    let name = name.replace('\\', "/");
    let as_written = model.with_file_name(&name);
    if as_written.exists() {
        return as_written;
    }
    let parts = Vec::from_iter(name.split('/').filter(|part| !part.is_empty()));
    let is_whole = name.starts_with('/') || name.get(1..3) == Some(":/");
    let mut starts = if is_whole { parts.len().saturating_sub(MAX_PARTS)..parts.len() } else { 0..1 };
    let folder = model.parent().unwrap_or(Path::new(""));
    let follow = |start: usize| parts[start..].iter().try_fold(folder.to_owned(), |folder, part| entry(&folder, part));
    starts.find_map(follow).unwrap_or(as_written)
}

fn entry(folder: &Path, name: &str) -> Option<PathBuf> {
    if folder.join(name).exists() {
        return Some(folder.join(name));
    }
    let entries = Path::new(".").join(folder).read_dir().ok()?.flatten().map(|entry| entry.file_name());
    let mut alike = entries.filter(|it| spelt_out(it.as_encoded_bytes()).to_lowercase() == name.to_lowercase());
    alike.next().filter(|_| alike.next().is_none()).map(|only| folder.join(only))
}
