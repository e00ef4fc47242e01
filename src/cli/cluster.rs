//! Lets the Python package run the command's jobs on other machines.

use std::sync::Arc;

use spvray_format::freeze::{File, JOB_FILE, freeze};
use spvray_interp::Machine;
use spvray_job::{Condition, Job, Step};
use spvray_report::files::write_files;
use spvray_scenes::{Error, Result};

/// Told how many more invocations have finished.
pub type Advance = Arc<dyn Fn(u64) + Send + Sync>;

pub trait Cluster: Send + Sync {
    /// Brings a machine to the end of its job, which is the one that `files` hold.
    fn run(&self, machine: Machine, files: &[File], advance: Advance) -> Result<Machine>;
}

/// A job's frozen files, and the job that they give, whose handles are those that workers will have.
pub fn thaw(original: &Job) -> Result<(Vec<File<'_>>, Job)> {
    let files = freeze(original, "Frozen for a cluster.").map_err(Error::new)?;
    let folder = tempfile::tempdir().map_err(|cause| Error::new(format!("cannot make a temporary folder: {cause}")))?;
    write_files(&Vec::from_iter(files.iter().map(|(name, bytes)| (folder.path().join(name), bytes))))?;
    let mut job = spvray_scenes::load(&folder.path().join(JOB_FILE))?;
    restore_places(&mut job, original);
    Ok((files, job))
}

/// Makes messages name the user's files, and not the frozen ones.
fn restore_places(job: &mut Job, original: &Job) {
    for shader in job.shaders.handles() {
        let shader = &mut job.shaders[shader];
        let same =
            original.shaders.iter().find(|it| it.name == shader.name && it.module.words() == shader.module.words());
        shader.module = same.map_or(&shader.module, |it| &it.module).clone();
    }
    let has_place = |step: &Step| matches!(step, Step::Dispatch(_) | Step::Expect(_));
    for pair in job.steps.iter_mut().filter(|it| has_place(it)).zip(original.steps.iter().filter(|it| has_place(it))) {
        match pair {
            (Step::Dispatch(own), Step::Dispatch(original)) => own.place.clone_from(&original.place),
            (Step::Expect(own), Step::Expect(original)) => {
                own.place.clone_from(&original.place);
                if matches!(original.condition, Condition::Values(_) | Condition::Reference(_)) {
                    own.condition = original.condition.clone();
                }
            }
            _ => {}
        }
    }
}
