//! What release 0.1.0 (commit 7c3f3e0) promised: that its programs, job files and outputs work with every later one.
//!
//! `jobs/`, `out/`, `commands.txt`, `findings.txt` and `api.rs` are frozen. Add to them, and never edit them to make a test pass.
//!
//! `pinned/` holds facts that the release's own command gave, one to a line. Today's command must give them all, and may
//! give more. They guard sameness; other tests guard rightness. To take them again after adding a job or changing the
//! gallery, build that commit and name its command: `SPVRAY_PIN=path/to/spvray cargo test --test release`.
//! `SPVRAY_TESTED` names another command to hold to them, such as a script that starts an emulator.
#![cfg(feature = "glsl")]

mod api;
mod commands;
mod outputs;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;
use walkdir::WalkDir;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The release's own command, if its facts are being taken.
fn release() -> Option<PathBuf> {
    std::env::var_os("SPVRAY_PIN").map(|path| fs::canonicalize(path).unwrap())
}

#[track_caller]
fn assert_pinned(name: &str, facts: &BTreeSet<String>) {
    let path = project("tests/release/pinned").join(name);
    if release().is_some() {
        fs::write(&path, String::from_iter(facts.iter().map(|fact| format!("{fact}\n")))).unwrap();
    }
    let pinned = fs::read_to_string(path).unwrap();
    let lost = Vec::from_iter(pinned.lines().filter(|&fact| !facts.contains(fact)));
    assert!(!pinned.is_empty(), "{name} pins nothing");
    assert!(lost.is_empty(), "the release gave these lines of {name}, and this build does not:\n{}", lost.join("\n"));
}

/// The paths of the files under a folder, from that folder.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files.map(|file| file.path().strip_prefix(folder).unwrap().into()).collect()
}

fn copy_folder(from: &Path, to: &Path) {
    for file in files_in(from) {
        fs::create_dir_all(to.join(&file).parent().unwrap()).unwrap();
        fs::copy(from.join(&file), to.join(&file)).unwrap();
    }
}

/// A copy of the frozen files, which a command may change.
struct Workspace(TempDir);

impl Workspace {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        copy_folder(&project("tests/release"), folder.path());
        Self(folder)
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a command line in `jobs/`. It may end with `< FILE`.
    #[track_caller]
    fn run(&self, status: i32, line: &str) -> Vec<u8> {
        let folder = self.path("jobs");
        let (arguments, input) = match line.split_once(" < ") {
            Some((arguments, file)) => (arguments, fs::File::open(folder.join(file)).unwrap().into()),
            None => (line, Stdio::null()),
        };
        let other = release().or_else(|| std::env::var_os("SPVRAY_TESTED").map(PathBuf::from));
        let mut command = Command::new(other.unwrap_or(env!("CARGO_BIN_EXE_spvray").into()));
        command.args(arguments.split_whitespace()).stdin(input).current_dir(folder);
        let Output { status: got, stdout, stderr } = command.output().unwrap();
        let [out, err] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert_eq!(got.code(), Some(status), "spvray {line}\n{out}{err}");
        stdout
    }
}
