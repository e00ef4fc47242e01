//! What `spvray test --json` prints.

use std::path::PathBuf;

use serde::Serialize;
use spvray_report::files::portable_name;
use spvray_report::json::{Refusal, Run};

use super::Case;

#[derive(Serialize)]
pub struct Report<'a> {
    pub passed: usize,
    pub failed: usize,
    pub filtered_out: usize,
    pub jobs: Vec<Job<'a>>,
}

#[derive(Serialize)]
pub struct Job<'a> {
    #[serde(flatten)]
    outcome: Outcome<'a>,
    path: &'a str,
    passed: bool,
    seconds: f64,
    blessed: Vec<String>,
    pictures: Vec<String>,
    notes: &'a [String],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome<'a> {
    Ran(Run<'a>),
    Refused(Refusal<'a>),
}

/// With `--list`.
#[derive(Serialize)]
pub struct List {
    jobs: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    path: String,
}

impl<'a> Job<'a> {
    pub fn new(case: &'a Case) -> Self {
        let names = |paths: &[PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
        Self {
            outcome: match &case.run {
                Ok(run) => Outcome::Ran(Run::new(run)),
                Err(error) => Outcome::Refused(Refusal::new(error)),
            },
            path: &case.name,
            passed: case.passed(),
            seconds: case.seconds,
            blessed: names(&case.blessed),
            pictures: names(&case.pictures),
            notes: &case.notes,
        }
    }
}

impl List {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self { jobs: paths.iter().map(|path| Listed { path: portable_name(path) }).collect() }
    }
}
