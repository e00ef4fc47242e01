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
        files.push((path(job, resource, folder, "bin"), bytes.clone()));
        files.extend(pictures_of(job, resource, bytes, folder)?);
    }
    write_files(&files)?;
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

/// Completes a folder that has only the `.bin` files.
pub fn add_pictures(job: &Job, folder: &Path) -> Result<()> {
    let images = job.images.handles().map(Resource::Image);
    for (image, raw) in images.map(|it| (it, path(job, it, folder, "bin"))).filter(|(_, raw)| raw.exists()) {
        write_files(&pictures_of(job, image, &read_bytes(&raw, Job::MAX_RESOURCE_BYTES)?, folder)?)?;
    }
    Ok(())
}

fn pictures_of(job: &Job, resource: Resource, bytes: &[u8], folder: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    match resource {
        Resource::Image(image) if job.images[image].dimension == Dimension::Two => Ok(vec![
            (path(job, resource, folder, "png"), pictures::encode_png(&job.images[image], bytes)?),
            (path(job, resource, folder, "exr"), pictures::encode_exr(&job.images[image], bytes)?),
        ]),
        Resource::Image(_) | Resource::Buffer(_) => Ok(Vec::new()),
    }
}

fn path(job: &Job, resource: Resource, folder: &Path, extension: &str) -> PathBuf {
    folder.join(format!("{}.{extension}", file_stem(job.name_of(resource))))
}

/// The files that could hold a resource, the most exact first.
fn candidates(job: &Job, resource: Resource, folder: &Path) -> Vec<PathBuf> {
    let extensions = match resource {
        Resource::Image(image) if job.images[image].dimension == Dimension::Two => &["bin", "exr", "png"][..],
        _ => &["bin"],
    };
    extensions.iter().map(|extension| path(job, resource, folder, extension)).collect()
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
