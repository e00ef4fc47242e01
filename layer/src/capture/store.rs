//! Writes captures so that each is whole or not there, and so that what they have in common is on the disk once.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use spvray_format::file_stem;
use spvray_format::freeze::freeze;
use spvray_job::Job;

use crate::process::{SETTINGS, lock};
use crate::protocol::DEVICE_FOLDER;
use crate::track::Supported;

/// A smaller file takes one block either way, and is likelier to be edited.
const LEAST_SHARED_BYTES: usize = 4096;

/// By the hash of their contents, the files of earlier captures.
static PUBLISHED: Mutex<BTreeMap<u64, PathBuf>> = Mutex::new(BTreeMap::new());

/// A folder under a temporary name. It is removed unless it is published or abandoned.
pub struct Partial {
    name: String,
    /// By the hash of their contents, its own files.
    files: HashMap<u64, String>,
    is_kept: bool,
}

impl Partial {
    pub fn of_job(job: &Job, heading: &str) -> Supported<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let name = format!("{}{}-{}", SETTINGS.partial_prefix(), std::process::id(), MADE.fetch_add(1, Relaxed));
        let mut partial = Self { name, files: HashMap::new(), is_kept: false };
        let files = freeze(job, heading).map_err(|cause| cause.to_string())?;
        files.into_iter().try_for_each(|(path, bytes)| partial.add(path, &bytes))?;
        Ok(partial)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn add_output(&mut self, resource: &str, bytes: &[u8]) -> Supported<()> {
        self.add(format!("{DEVICE_FOLDER}/{}.bin", file_stem(resource)), bytes)
    }

    /// Leaves it under its temporary name.
    pub fn abandon(&mut self) {
        self.is_kept = true;
    }

    /// Gives it the first of `names` that is free.
    pub fn publish(mut self, names: impl Iterator<Item = String>) -> Supported<String> {
        for name in names {
            let path = SETTINGS.out.join(&name);
            match (!path.exists()).then(|| fs::rename(self.path(), &path)) {
                Some(Ok(())) => {
                    lock(&PUBLISHED).extend(self.files.drain().map(|(hash, file)| (hash, path.join(file))));
                    self.is_kept = true;
                    return Ok(name);
                }
                // Unless another process has just taken the name.
                Some(Err(cause)) if !path.exists() => return Err(unwritable(&path, cause)),
                Some(Err(_)) | None => {}
            }
        }
        Err("no name is left for it".into())
    }

    fn path(&self) -> PathBuf {
        SETTINGS.out.join(&self.name)
    }

    fn add(&mut self, file: String, bytes: &[u8]) -> Supported<()> {
        let path = self.path().join(&file);
        let hash = (bytes.len() >= LEAST_SHARED_BYTES && file.ends_with(".bin")).then(|| {
            let mut hasher = DefaultHasher::new();
            hasher.write(bytes);
            hasher.finish()
        });
        let twin = hash.and_then(|hash| {
            self.files.get(&hash).map(|own| self.path().join(own)).or(lock(&PUBLISHED).get(&hash).cloned())
        });
        let twin = twin.filter(|twin| fs::read(twin).is_ok_and(|its| its == bytes));
        let write = || match twin.map(|twin| fs::hard_link(twin, &path)) {
            Some(Ok(())) => Ok(()),
            Some(Err(_)) | None => fs::write(&path, bytes),
        };
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| write())
            .map_err(|cause| unwritable(&path, cause))?;
        self.files.extend(hash.map(|hash| (hash, file)));
        Ok(())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if !self.is_kept {
            _ = fs::remove_dir_all(self.path());
        }
    }
}

fn unwritable(path: &Path, cause: io::Error) -> String {
    format!("{} cannot be written: {cause}", path.display())
}
