//! Finding the files that `#include` names.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::{MAX_FILE_BYTES, ShaderOptions};
use crate::read_text;

const MAX_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 10_000;

pub(super) struct Includer<'a> {
    options: &'a ShaderOptions,
    main: &'a str,
    /// The text of each file included so far, by its label.
    pub texts: HashMap<String, String>,
    count: usize,
    bytes: usize,
}

impl<'a> Includer<'a> {
    pub fn new(main: &'a str, options: &'a ShaderOptions) -> Self {
        Self { options, main, texts: HashMap::new(), count: 0, bytes: 0 }
    }

    /// The label and text of `header`, or why not. `beside` is the including file, for the quoted form.
    pub fn find(&mut self, header: &str, beside: Option<&str>, depth: usize) -> Result<(String, String), String> {
        self.count += 1;
        if depth > MAX_DEPTH {
            return Err(format!("includes nest more than {MAX_DEPTH} deep: does a file include itself?"));
        }
        if self.count > MAX_INCLUDES || self.bytes > MAX_FILE_BYTES {
            return Err(format!("more than {MAX_INCLUDES} files or {MAX_FILE_BYTES} bytes are included"));
        }
        let own_folder = beside.and_then(|file| Path::new(if file.is_empty() { self.main } else { file }).parent());
        let folders = own_folder.into_iter().chain(self.options.include_dirs.iter().map(PathBuf::as_path));
        let paths: Vec<_> = folders.map(|folder| folder.join(header)).collect();
        let (path, text) = match paths.iter().map(PathBuf::as_path).chain([header.as_ref()]).find_map(|path| {
            self.options.virtual_files.iter().find(|(name, _)| lexical(name.as_ref()) == lexical(path))
        }) {
            Some((name, text)) => (name.clone(), text.clone()),
            None => {
                let path = paths.iter().find(|path| path.exists()).ok_or("no such file")?;
                (path.display().to_string(), read_text(path, MAX_FILE_BYTES).map_err(|error| error.message)?)
            }
        };
        self.bytes += text.len();
        self.texts.insert(label(&path), text.clone());
        Ok((label(&path), text))
    }
}

/// A file's name, as it may stand between the quotes of `#line`.
pub(super) fn label(name: &str) -> String {
    name.replace(|character: char| character == '"' || character.is_control(), "_")
}

/// The parts of a path, with `.` and `..` resolved.
fn lexical(path: &Path) -> Vec<Component<'_>> {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}
