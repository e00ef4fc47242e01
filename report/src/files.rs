//! Names files, and writes them whole or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};

pub use spvray_format::file_stem;
use spvray_scenes::{Error, Result};

/// A path, with the same separator on every system.
pub fn portable_name(path: &Path) -> String {
    path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Writes all the files under temporary names, and only then renames them. So a run that is interrupted, or finds the
/// disk full, leaves each earlier file whole.
pub fn write_files(files: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<()> {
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
        .map(|(path, bytes)| stage(path, bytes.as_ref()).map_err(|error| refusal(path, error)))
        .collect::<Result<_>>()?;
    staged
        .into_iter()
        .zip(files)
        .try_for_each(|(temporary, (path, _))| temporary.persist(path).map_err(|failed| refusal(path, failed.error)))
}
