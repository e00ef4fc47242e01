//! The folder that `run --out` writes, and `compare --against` reads. Its layout is a promise.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use spvray_job::{Dimension, Image, Job, Resource};
use spvray_oracle::judge::Seen;
use spvray_scenes::{Error, Result, pictures, read_bytes};

use crate::files::{check_replaceable, file_stem, write_files, write_results};

type Encoder = fn(&Image, &[u8]) -> Result<Vec<u8>>;

/// The kinds of picture file, the less exact first.
const PICTURES: [(&str, Encoder); 2] = [("png", pictures::encode_png), ("exr", pictures::encode_exr)];

/// What a folder holds of a job's outputs.
#[derive(Default)]
pub struct Dump {
    pub seen: BTreeMap<Resource, Seen>,
    /// One for each file that was passed over for another which does not show the same.
    pub warnings: Vec<String>,
}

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
    write_results(&files)?;
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

/// Refuses what [`write`] would, before the time is spent on a run.
pub fn check(job: &Job, outputs: impl IntoIterator<Item = Resource>, folder: &Path) -> Result<()> {
    for resource in outputs {
        check_replaceable(&path(job, resource, folder, "bin"))?;
        for (image, (extension, _)) in flat(job, resource).into_iter().flat_map(|it| PICTURES.map(|kind| (it, kind))) {
            check_replaceable(&picture_path(image, 0, folder, extension))?;
        }
    }
    Ok(())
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
    let (Some(image), mut files) = (flat(job, resource), Vec::new()) else { return Ok(Vec::new()) };
    for (layer, bytes) in layers(image, bytes).enumerate() {
        for (extension, encode) in PICTURES {
            files.push((picture_path(image, layer, folder, extension), encode(image, bytes)?));
        }
    }
    Ok(files)
}

/// The image, if it is one that has pictures.
fn flat(job: &Job, resource: Resource) -> Option<&Image> {
    let Resource::Image(image) = resource else { return None };
    Some(&job.images[image]).filter(|image| image.dimension == Dimension::Two)
}

/// Those of the first level.
fn layers<'b>(image: &Image, bytes: &'b [u8]) -> impl Iterator<Item = &'b [u8]> + use<'b> {
    bytes.chunks(image.level_offset(1) / image.layers as usize).take(image.layers as usize)
}

fn path(job: &Job, resource: Resource, folder: &Path, extension: &str) -> PathBuf {
    folder.join(format!("{}.{extension}", file_stem(job.name_of(resource))))
}

fn picture_path(image: &Image, layer: usize, folder: &Path, extension: &str) -> PathBuf {
    let suffix = if layer == 0 { String::new() } else { format!(".layer{layer}") };
    folder.join(format!("{}{suffix}.{extension}", file_stem(&image.name)))
}

/// Reads those of `outputs` that the folder has. It must have one, lest a wrong name pass for agreement.
pub fn read(job: &Job, outputs: &[Resource], folder: &Path) -> Result<Dump> {
    let (mut dump, mut sought) = (Dump::default(), Vec::new());
    for &resource in outputs {
        let (raw, image) = (path(job, resource, folder, "bin"), flat(job, resource));
        let mut seen = match raw.exists() {
            true => Some(read_file(&raw, |bytes| Seen::of_bytes(job, resource, bytes))?),
            false => None,
        };
        sought.push(path(job, resource, Path::new(""), "bin"));
        for (image, &(extension, encode)) in
            image.into_iter().flat_map(|it| PICTURES.iter().rev().map(move |kind| (it, kind)))
        {
            sought.push(path(job, resource, Path::new(""), extension));
            let paths = (0..image.layers as usize).map(|layer| picture_path(image, layer, folder, extension));
            seen = match seen {
                Some(seen) => Some(seen),
                None => read_pictures(image, paths.clone())?,
            };
            let mut judged = layers(image, seen.as_ref().map_or(&[], Seen::bytes));
            for (path, bytes) in paths.map(|path| (path, judged.next())).filter(|(path, _)| path.exists()) {
                if !bytes.is_some_and(|bytes| shows(&path, image, bytes, encode)) {
                    let path = path.display();
                    dump.warnings
                        .push(format!("{path} was not judged, and does not show what was judged for `{}`", image.name));
                }
            }
        }
        dump.seen.extend(seen.map(|seen| (resource, seen)));
    }
    if dump.seen.is_empty() {
        let names = Vec::from_iter(sought.iter().map(|path| path.display().to_string())).join(", ");
        return Err(Error::in_file(folder, format!("none of the job's results is here: looked for {names}")));
    }
    Ok(dump)
}

fn read_file(path: &Path, decode: impl FnOnce(Vec<u8>) -> Result<Seen>) -> Result<Seen> {
    decode(read_bytes(path, Job::MAX_RESOURCE_BYTES)?).map_err(|error| Error::in_file(path, error.message))
}

/// The layers up to the first that has no file.
fn read_pictures(image: &Image, paths: impl Iterator<Item = PathBuf>) -> Result<Option<Seen>> {
    let mut layers =
        paths.take_while(|path| path.exists()).map(|path| read_file(&path, |file| Seen::of_picture(image, &file)));
    let Some(mut all) = layers.next().transpose()? else { return Ok(None) };
    layers.try_for_each(|layer| layer.map(|layer| all.append(layer)))?;
    Ok(Some(all))
}

/// Whether a picture file holds a layer's bytes, as far as it can.
fn shows(path: &Path, image: &Image, bytes: &[u8], encode: Encoder) -> bool {
    let texels = |file: &[u8]| pictures::decode(file, Some(image.format.decompressed())).map(|it| it.image.bytes).ok();
    let (Ok(file), Ok(ours)) = (read_bytes(path, Job::MAX_RESOURCE_BYTES), encode(image, bytes)) else { return false };
    file == ours || texels(&file).is_some_and(|theirs| theirs == bytes || Some(theirs) == texels(&ours))
}
