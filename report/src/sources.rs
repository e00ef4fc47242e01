//! Finds the source files that modules name.

use std::path::{Path, PathBuf};

use spvray_job::Job;

/// The folders to search, in order: the working directory, the job's and its modules'.
pub struct Sources(Vec<PathBuf>);

impl Sources {
    pub fn of_job(job: &Job, path: &Path) -> Self {
        let neighbours = [path].into_iter().chain(job.shaders.iter().map(|shader| shader.module.name().as_ref()));
        Self([Path::new("")].into_iter().chain(neighbours.filter_map(Path::parent)).map(PathBuf::from).collect())
    }

    /// The absolute path of a source, if it is on this machine.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        dunce::canonicalize(self.0.iter().map(|folder| folder.join(name)).find(|path| path.is_file())?).ok()
    }
}
