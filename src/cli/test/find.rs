//! Which jobs to run, and what to call them.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use spvray_report::files::portable_name;
use spvray_scenes::{Error, Result, is_job};
use walkdir::{DirEntry, WalkDir};

#[derive(clap::Args)]
pub struct Selection {
    /// Jobs, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the jobs whose path contains this, or that of another --filter
    #[arg(long, short, value_name = "TEXT")]
    filter: Vec<String>,
    /// Leave out the jobs whose path contains this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
}

impl Selection {
    /// Each job once, and how many were filtered out. Finding none is an error, lest a typo pass.
    pub fn jobs(&self) -> Result<(Vec<PathBuf>, usize)> {
        let mut jobs = self.paths.iter().map(|path| search(path)).collect::<Result<Vec<_>>>()?.concat();
        let mut known = HashSet::new();
        // A job's paths start from its folder, so a link to it from another folder is another job.
        jobs.retain(|job| {
            known.insert((job.with_file_name(".").canonicalize().ok(), job.file_name().map(PathBuf::from)))
        });
        let found = jobs.len();
        jobs.retain(|job| self.takes(&portable_name(job)));
        match jobs.len() {
            0 => Err(Error::new(format!("the filters leave no job to run, of the {found} found"))),
            taken => Ok((jobs, found - taken)),
        }
    }

    fn takes(&self, name: &str) -> bool {
        let has = |text: &String| name.contains(text);
        (self.filter.is_empty() || self.filter.iter().any(has)) && !self.skip.iter().any(has)
    }
}

/// A file, or the jobs under a folder in the order of their names.
fn search(root: &Path) -> Result<Vec<PathBuf>> {
    let visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut jobs = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => jobs.extend((entry.depth() == 0 || is_job(entry.path())).then(|| entry.into_path())),
            Err(error) => match (error.path(), error.io_error()) {
                // A link to a folder that is being searched already.
                (_, None) => {}
                // A broken link matters only in the place of a job, which then fails.
                (Some(link), _) if error.depth() > 0 && link.is_symlink() && !link.is_dir() => {
                    jobs.extend(is_job(link).then(|| link.into()));
                }
                (path, Some(cause)) => {
                    return Err(Error::in_file(path.unwrap_or(root), format!("cannot be read: {cause}")));
                }
            },
        }
    }
    if jobs.is_empty() { Err(Error::in_file(root, "there is no job (.toml or .amber) here")) } else { Ok(jobs) }
}

/// A job's path as one that stays within the folder that it is joined to.
pub fn folder_name(job: &Path) -> PathBuf {
    let inside = |component| match component {
        Component::Normal(name) => Some(name),
        Component::ParentDir => Some("__".as_ref()),
        Component::Prefix(_) | Component::RootDir | Component::CurDir => None,
    };
    job.components().filter_map(inside).collect()
}
