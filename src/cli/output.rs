//! Writes to the terminal and to files.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use spvray_job::{Dimension, Job, Resource};
use spvray_scenes::{Error, Result, pictures};

/// Prints a line on standard output. A reader that has gone away is no reason to stop.
pub fn say(line: impl Display) {
    _ = writeln!(anstream::stdout().lock(), "{line}");
}

/// Prints a line on standard error.
pub fn warn(line: impl Display) {
    _ = writeln!(anstream::stderr().lock(), "{line}");
}

/// A resource's name as a file's: what a file system might misread is percent-encoded.
pub fn file_stem(name: &str) -> String {
    let encode =
        |(position, c): (usize, char)| match c.is_alphanumeric() || "_-".contains(c) || c == '.' && position > 0 {
            true => c.to_string(),
            false => c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
        };
    name.char_indices().map(encode).collect()
}

/// Writes each resource as `NAME.bin`, and 2D images also as `.png` and `.exr`. Returns the paths.
pub fn write_resources<'a>(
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

/// Writes all the files under temporary names, and only then renames them. So a run that is interrupted, or finds the
/// disk full, leaves each earlier file whole.
pub fn write_files(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let stage = |path: &Path, bytes: &[u8]| {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().prefix(".spvray-").make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(bytes).map(|()| file.into_temp_path())
    };
    let refusal = |path: &Path, error: std::io::Error| Error::in_file(path, format!("cannot be written: {error}"));
    let staged: Vec<_> = files
        .iter()
        .map(|(path, bytes)| stage(path, bytes).map_err(|error| refusal(path, error)))
        .collect::<Result<_>>()?;
    staged
        .into_iter()
        .zip(files)
        .try_for_each(|(temporary, (path, _))| temporary.persist(path).map_err(|failed| refusal(path, failed.error)))
}
