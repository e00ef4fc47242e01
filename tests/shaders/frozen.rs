//! A frozen job runs as its original does, in another folder and with no compiler.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cases::{self, Form, Jobs};

#[test]
fn legal_cases_give_the_same_bits() {
    for topic in ["builds", "hosts"] {
        check(&format!("language/{topic}.cases"), Form::Legal);
    }
    check("equivalents.cases", Form::FIRST);
}

#[test]
fn faulty_cases_give_the_same_findings() {
    for topic in ["builds", "hosts", "scenes", "extensions"] {
        check(&format!("faults/{topic}.cases"), Form::Faulty);
    }
}

#[test]
#[ignore = "it compiles every case twice, which takes minutes"]
fn so_does_every_other_case() {
    crate::language::TOPICS.iter().for_each(|topic| check(&format!("language/{topic}.cases"), Form::Legal));
    crate::faults::TOPICS.iter().for_each(|topic| check(&format!("faults/{topic}.cases"), Form::Faulty));
}

fn check(file: &str, form: Form) {
    let cases = cases::read(file);
    let (jobs, elsewhere) = (Jobs::write(&cases, form), TempDir::new().unwrap());
    for case in &cases {
        let (status, text) = jobs.spvray(&["freeze", &format!("{}/job.toml", case.name), "--out", "frozen"]);
        assert_eq!(status, 0, "{}: {text}", case.title);
        let (original, moved) = (jobs.folder.path().join(&case.name), elsewhere.path().join(&case.name));
        fs::rename(jobs.folder.path().join("frozen"), &moved).unwrap();

        let expected = run(&original, &std::env::var("PATH").unwrap());
        assert_ne!(expected.0["status"], 2, "{}", case.title);
        fs::remove_dir_all(original).unwrap();
        assert_eq!(run(&moved, ""), expected, "{}", case.title);
    }
}

/// What a run tells that does not depend on where its job is, and the files that it writes.
fn run(folder: &Path, path: &str) -> (Value, BTreeMap<String, Vec<u8>>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spvray"));
    // One thread, since some cases race.
    command.args(["run", "job.toml", "--json", "--out=out", "--checks=all", "--step-budget=1000000", "--threads=1"]);
    let output = command.current_dir(folder).env("PATH", path).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let finding = |it: &Value| json!([it["kind"], it["message"], it["count"], it["launch_ids"]]);
    let findings = Vec::from_iter(report["findings"].as_array().into_iter().flatten().map(finding));
    let files = fs::read_dir(folder.join("out")).into_iter().flatten().map(|entry| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
    });
    (json!({ "status": output.status.code(), "findings": findings, "printed": report["printed"] }), files.collect())
}
