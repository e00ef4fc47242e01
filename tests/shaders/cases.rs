//! Reads a `.cases` file, and writes each of its cases out as a job.
//!
//! A line `=== LABEL: what it shows` starts a case, and `--- NAME` starts one of its files. Files before the first case
//! belong to every case that has none of that name. `«this @ that»` is `this` in a case's faulty form and `that` in its
//! legal one. GLSL files start with `prelude.glsl`. A case's job is `base.toml`, then the shared `job.toml`, then its own,
//! each laid over the last, with every shader under the stem of its file's name.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use toml::Table;

const GLSL_START: &str =
    "#version 460\n#extension GL_GOOGLE_include_directive : require\n#include \"../prelude.glsl\"\n";

#[derive(Clone, Copy)]
pub enum Form {
    Faulty,
    Legal,
}

impl Form {
    /// For a case whose forms are both legal.
    pub const FIRST: Self = Self::Faulty;
    pub const SECOND: Self = Self::Legal;
}

pub struct Case {
    pub label: String,
    pub title: String,
    /// The label, numbered among the cases that share it.
    pub name: String,
    files: Vec<(String, String)>,
}

/// The cases of a file beside this one.
pub fn read(file: &str) -> Vec<Case> {
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/shaders").join(file)).unwrap();
    let files = |section: &str| -> Vec<_> {
        let named =
            |file: &str| file.split_once('\n').map_or((file.into(), String::new()), |(a, b)| (a.into(), b.into()));
        section.split("\n--- ").skip(1).map(named).collect()
    };
    let mut sections = text.split("\n=== ");
    let (shared, mut counts) = (files(sections.next().unwrap()), BTreeMap::new());
    let case = |section: &str| {
        let (label, title) = section.lines().next().unwrap().split_once(": ").unwrap();
        let count = counts.entry(label.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        let (name, files) = (format!("{label}-{count}"), [shared.clone(), files(section)].concat());
        Case { label: label.into(), title: title.into(), name, files }
    };
    sections.map(case).collect()
}

/// A folder of jobs.
pub struct Jobs {
    pub folder: TempDir,
    paths: Vec<String>,
}

impl Jobs {
    pub fn write(cases: &[Case], form: Form) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("prelude.glsl"), include_str!("prelude.glsl")).unwrap();
        cases.iter().for_each(|case| case.write(&folder.path().join(&case.name), form));
        Self { folder, paths: cases.iter().map(|case| format!("{}/job.toml", case.name)).collect() }
    }

    /// Runs spvray in the folder, and returns its exit status, and all that it printed.
    pub fn spvray(&self, arguments: &[&str]) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spvray"));
        let output = command.current_dir(&self.folder).env("NO_COLOR", "1").args(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// Runs `spvray test` on them all.
    pub fn test(&self, flags: &[&str]) -> (i32, String) {
        self.spvray(&[&["test"], flags, &Vec::from_iter(self.paths.iter().map(String::as_str))].concat())
    }

    /// The same, for each job's report in JSON.
    pub fn reports(&self, flags: &[&str]) -> Vec<Value> {
        let (_, text) = self.test(&[flags, &["--json"]].concat());
        let all: Value = serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}"));
        let report = |path: &String| all["jobs"].as_array().unwrap().iter().find(|job| job["path"] == **path).cloned();
        self.paths.iter().map(|path| report(path).unwrap()).collect()
    }
}

impl Case {
    fn write(&self, folder: &Path, form: Form) {
        let mut job: Table = include_str!("base.toml").parse().unwrap();
        let mut shaders = Table::new();
        fs::create_dir(folder).unwrap();
        for (name, text) in &self.files {
            let (text, (stem, extension)) = (choose(text, form), name.split_once('.').unwrap());
            if extension == "toml" {
                lay_over(&mut job, text.parse().unwrap_or_else(|error| panic!("{}: {error}", self.name)));
                continue;
            }
            let start = if extension == "spvasm" { "" } else { GLSL_START };
            fs::write(folder.join(name), format!("{start}{text}\n")).unwrap();
            shaders.insert(stem.into(), name.as_str().into());
        }
        for (stem, options) in job.get("shaders").and_then(toml::Value::as_table).into_iter().flatten() {
            let mut options = options.as_table().unwrap().clone();
            options.insert("file".into(), shaders[stem].clone());
            shaders[stem] = options.into();
        }
        job.insert("shaders".into(), shaders.into());
        fs::write(folder.join("job.toml"), job.to_string()).unwrap();
    }
}

fn choose(text: &str, form: Form) -> String {
    let mut parts = text.split('«');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        let (choice, rest) = part.split_once('»').unwrap();
        text + choice.split('@').nth(form as usize).unwrap().trim() + rest
    })
}

/// Replaces each entry of `job`'s tables, and each of its other values, that `top` has too.
fn lay_over(job: &mut Table, top: Table) {
    for (key, value) in top {
        match (job.get_mut(&key), value) {
            (Some(toml::Value::Table(below)), toml::Value::Table(above)) => below.extend(above),
            (_, value) => _ = job.insert(key, value),
        }
    }
}
