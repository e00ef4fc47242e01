//! Reads results from a folder, laid out as `run --out` writes one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use spvray_job::{Dimension, Job, Resource};
use spvray_oracle::judge::Seen;
use spvray_scenes::{Error, Result, read_bytes};

use crate::cli::output::file_stem;

/// The files that could hold a resource, the most exact first.
pub fn candidates(job: &Job, resource: Resource, folder: &Path) -> Vec<PathBuf> {
    let extensions = match resource {
        Resource::Image(image) if job.images[image].dimension == Dimension::Two => &["bin", "exr", "png"][..],
        _ => &["bin"],
    };
    let stem = file_stem(job.name_of(resource));
    extensions.iter().map(|extension| folder.join(format!("{stem}.{extension}"))).collect()
}

/// Reads those of `outputs` that the folder has. It must have one, lest a wrong name pass for agreement.
pub fn read(job: &Job, outputs: &[Resource], folder: &Path) -> Result<BTreeMap<Resource, Seen>> {
    let mut found = BTreeMap::new();
    for &resource in outputs {
        let Some(path) = candidates(job, resource, folder).into_iter().find(|path| path.exists()) else { continue };
        let file = read_bytes(&path, Job::MAX_RESOURCE_BYTES)?;
        let seen = match resource {
            Resource::Image(image) if path.extension() != Some("bin".as_ref()) => {
                Seen::of_picture(&job.images[image], &file)
            }
            _ => Seen::of_bytes(job, resource, file),
        };
        found.insert(resource, seen.map_err(|error| Error::in_file(&path, error.message))?);
    }
    if found.is_empty() {
        let paths = outputs.iter().flat_map(|&resource| candidates(job, resource, Path::new("")));
        let names = Vec::from_iter(paths.map(|path| path.display().to_string())).join(", ");
        return Err(Error::in_file(folder, format!("none of the job's results is here: looked for {names}")));
    }
    Ok(found)
}
