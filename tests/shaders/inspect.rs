//! `spvray inspect`.

use serde_json::Value;

use crate::cases::{self, Form, Jobs};

fn inspect(arguments: &[&str]) -> (i32, String) {
    Jobs::write(&cases::read("inspect.cases"), Form::Legal).spvray(&[&["inspect"], arguments].concat())
}

#[test]
fn bindings_layouts_and_payloads_are_listed() {
    let (status, text) = inspect(&["module-1/paint.rchit"]);
    assert_eq!(status, 0, "{text}");
    insta::assert_snapshot!(text);
}

#[test]
fn offsets_follow_std140() {
    let report: Value = serde_json::from_str(&inspect(&["module-1/paint.rchit", "--json"]).1).unwrap();
    let variables = report["entry_points"][0]["variables"].as_array().unwrap();
    let members = variables.iter().find(|variable| variable["name"] == "world").unwrap()["members"].as_array().unwrap();
    let offsets = members.iter().map(|member| (member["path"].as_str().unwrap(), member["offset"].as_u64().unwrap()));
    assert_eq!(
        Vec::from_iter(offsets),
        [("time", 0), ("view", 16), ("lamps", 64), ("lamps[0].at", 64), ("lamps[0].power", 76), ("weights", 96)]
    );
}

#[test]
fn what_is_unsupported_is_refused_by_name() {
    let (status, text) = inspect(&["module-1/sparse.rgen"]);
    assert_eq!(status, 2);
    assert!(text.contains("SparseResidency is not supported"), "{text}");
    assert_eq!(inspect(&["module-1/sparse.rgen", "-D", "PLAIN"]).0, 0);
}

#[test]
fn init_leaves_out_a_shader_that_cannot_run_and_says_so() {
    let jobs = Jobs::write(&cases::read("inspect.cases"), Form::Legal);
    let (_, text) = jobs.spvray(&["init", "module-1/sparse.rgen"]);
    assert!(text.contains("cannot run `sparse`") && text.contains("the job will not run"), "{text}");
    let (_, text) = jobs.spvray(&["init", "module-1/sparse.rgen", "module-1/paint.rchit", "--name=both"]);
    assert!(text.contains("it is left out of the job"), "{text}");
    assert!(!jobs.spvray(&["init", "module-1/sparse.rgen", "-DPLAIN", "--name=plain"]).1.contains("warning"));
    assert_eq!(jobs.spvray(&["run", "plain.toml"]).0, 0);
}
