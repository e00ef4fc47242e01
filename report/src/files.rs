//! Names files, and writes them whole or not at all, and never over what a job needs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use spvray_format::file_stem;
use spvray_scenes::inputs::{self, Role};
use spvray_scenes::{Error, Result, is_job, is_shader};
use tempfile::TempPath;

/// A path, with the same separator on every system.
pub fn portable_name(path: &Path) -> String {
    path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Refuses a path to which no result or report may go: a job, a shader, or anything that has been read.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let what = match inputs::role_of(path) {
        _ if !path.is_file() => return Ok(()),
        _ if is_job(path) => "a job",
        Some(Role::Input) => "an input of this command",
        Some(Role::Reference) => "a reference, which only `test --bless` replaces",
        None if is_shader(path) => "a shader",
        None => return Ok(()),
    };
    Err(Error::in_file(path, format!("will not be written over: it is {what}")))
}

/// As [`write_files`], if every path passes [`check_replaceable`].
pub fn write_results(files: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<()> {
    files.iter().try_for_each(|(path, _)| check_replaceable(path))?;
    write_files(files)
}

/// Writes all the files under temporary names, and only then renames them. So a run that is interrupted, or finds the
/// disk full, leaves each earlier file whole. Links and permissions stay as they were.
pub fn write_files(files: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<()> {
    let refusal = |path: &Path, error: io::Error| Error::in_file(path, format!("cannot be written: {error}"));
    let (mut staged, mut targets) = (Vec::new(), HashSet::new());
    for (path, bytes) in files {
        let Some((temporary, target)) = stage(path, bytes.as_ref()).map_err(|error| refusal(path, error))? else {
            continue;
        };
        let ignores_case = cfg!(any(windows, target_os = "macos"));
        if !targets.insert(if ignores_case { target.as_os_str().to_ascii_lowercase() } else { target.clone().into() }) {
            return Err(Error::in_file(path, "two outputs would go to this one file"));
        }
        staged.push((temporary, target, path));
    }
    staged.into_iter().try_for_each(|(temporary, target, path)| {
        temporary.persist(target).map_err(|failed| refusal(path, failed.error))
    })
}

/// A temporary file, and the one that it is to replace. A device or a pipe cannot be replaced, and is written at once.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Option<(TempPath, PathBuf)>> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes).map(|()| None);
    }
    let target = past_links(path)?;
    let folder = target.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().prefix(".spvray-").make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    Ok(Some((file.into_temp_path(), folder.canonicalize()?.join(target.file_name().unwrap_or_default()))))
}

/// The file that a path leads to, which need not exist yet.
fn past_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let next = |link: &PathBuf| link.read_link().ok().map(|target| link.with_file_name(target));
    let last = std::iter::successors(Some(path.into()), next).take(MAX_LINKS).find(|it: &PathBuf| !it.is_symlink());
    last.ok_or_else(|| io::Error::other("its links form a loop"))
}
