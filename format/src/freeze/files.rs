//! The files beside a job file. Equal contents are stored once.

use std::borrow::Cow;
use std::collections::HashMap;

use super::File;
use super::item::{Item, Table};
use super::keys::Claims;

/// Fewer bytes than this stand in the job file itself.
const MAX_INLINE_BYTES: usize = 48;

#[derive(Default)]
pub struct Files<'j> {
    paths: HashMap<Cow<'j, [u8]>, String>,
    stems: HashMap<&'static str, Claims>,
}

impl<'j> Files<'j> {
    /// The path of a file with these contents. A new one is named after `stem`.
    pub fn add(&mut self, folder: &'static str, stem: &str, extension: &str, bytes: Cow<'j, [u8]>) -> String {
        let path = || format!("{folder}/{}.{extension}", self.stems.entry(folder).or_default().claim(stem));
        self.paths.entry(bytes).or_insert_with(path).clone()
    }

    /// A value for a key `bytes`.
    pub fn bytes(&mut self, stem: &str, bytes: impl Into<Cow<'j, [u8]>>) -> Item {
        match bytes.into() {
            bytes if bytes.len() <= MAX_INLINE_BYTES => hexadecimal(&bytes),
            bytes => Table::default().with("file", self.add("data", stem, "bin", bytes)).into(),
        }
    }

    /// In the order of their paths.
    pub fn into_iter(self) -> impl Iterator<Item = File<'j>> {
        let mut files: Vec<_> = self.paths.into_iter().map(|(bytes, path)| (path, bytes)).collect();
        files.sort_by(|(one, _), (other, _)| one.cmp(other));
        files.into_iter()
    }
}

/// In groups of four bytes.
pub fn hexadecimal(bytes: &[u8]) -> Item {
    let words = bytes.chunks(4).map(|word| word.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    Vec::from_iter(words).join(" ").into()
}
