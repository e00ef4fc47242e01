//! The folder that `run --out` writes, and `compare --against` reads. Its layout is a promise.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use spvray_job::{Dimension, Job, Resource};
use spvray_oracle::judge::Seen;
use spvray_scenes::{Error, Result, pictures, read_bytes};

use crate::files::{file_stem, write_files};

/// Writes each resource as `NAME.bin`, and 2D images also as `.png` and `.exr`. Returns the paths.
pub fn write<'a>(
    job: &Job,
    outputs: impl IntoIterator<Item = (&'a Resource, &'a Vec<u8>)>,
    folder: &Path,
) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for (&resource, bytes) in outputs {
        let path = |extension| folder.join(format!("{}.{extension}", file_stem(job.name_of(resource))));
        files.push((path("bin"), bytes.clone()));
        if let Resource::Image(image) = resource
            && job.images[image].dimension == Dimension::Two
        {
            files.push((path("png"), pictures::encode_png(&job.images[image], bytes)?));
            files.push((path("exr"), pictures::encode_exr(&job.images[image], bytes)?));
        }
    }
    write_files(&files)?;
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

/// The files that could hold a resource, the most exact first.
fn candidates(job: &Job, resource: Resource, folder: &Path) -> Vec<PathBuf> {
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
