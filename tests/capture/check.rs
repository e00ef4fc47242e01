//! What `check` says of each of the host's cases.

use serde_json::{Value, json};

use crate::host::{Expected, cases};
use crate::{Folder, can_trace};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn each_legal_case_passes_and_leaves_nothing() {
    if !can_trace() {
        return;
    }
    for case in cases() {
        let Expected::Pass { dispatches } = case.expected else { continue };
        eprintln!("{}", case.name);
        let folder = Folder::new();
        let ran = folder.on_host("check --json", &case.name);
        if ran.all.contains("unsupported: ") && std::env::var_os("SPVRAY_REQUIRE_VULKAN").is_none() {
            continue;
        }
        let report = ran.exits(0).json();
        assert_eq!(list(&report["captures"]).len(), dispatches as usize);
        for capture in list(&report["captures"]) {
            assert_eq!(capture["comparison"]["passed"], true);
            assert!(capture["comparison"]["elements"].as_u64().unwrap() >= 64, "{capture}");
        }
        assert_eq!(report["program"], json!({ "status": 0, "signal": null, "stopped": false }));
        assert_eq!(folder.list("."), [""; 0]);
    }
}

#[test]
fn each_fault_is_named_with_its_call_and_object_and_can_be_seen_again() {
    if !can_trace() {
        return;
    }
    for case in cases() {
        let Expected::Finding { kind, object } = case.expected else { continue };
        eprintln!("{}", case.name);
        let folder = Folder::new();
        let report = folder.on_host("check --json", &case.name).exits(3).json();
        let kept = list(&report["captures"]).iter().find(|it| it["job"].is_string()).unwrap();
        let kinds = Vec::from_iter(list(&report["findings"]).iter().map(|it| it["kind"].as_str().unwrap()));
        assert_eq!(kinds, [kind], "{report}");
        let told = format!("{} {}", kept["call"], report["findings"][0]["message"]);
        assert!(told.contains("vkCmd") && told.contains(&format!("`{object}`")), "{told}");

        let next = report["next"].as_str().unwrap().strip_prefix("spvray ").unwrap();
        folder.spvray(next).exits(3).says(kind);
    }
}

#[test]
fn a_program_that_does_not_simply_trace_and_end_is_told_of() {
    if !can_trace() {
        return;
    }
    for case in cases() {
        let check = || Folder::new().on_host("check --linger 1", &case.name);
        match case.expected {
            Expected::Pass { .. } | Expected::Finding { .. } => continue,
            Expected::Refusal { extension } => check().exits(2).says(extension).says("1 dispatch checked"),
            Expected::NothingTraced => check().exits(2).says("nothing was traced"),
            Expected::Endless => check().exits(0).says("was stopped").says("3 dispatches checked"),
            Expected::Exit(status) => check().exits(1).says(&format!("exited with status {status}")),
            Expected::Abort => check().exits(1).says("signal 6 (SIGABRT)").says("1 dispatch checked"),
        };
    }
}

#[cfg(unix)]
#[test]
fn a_program_with_no_vulkan_does_not_pass() {
    let folder = Folder::new();
    folder.spvray("check -- true").exits(2).says("nothing was traced");
    folder.spvray("check --wait 0 -- sleep 1000").exits(2).says("nothing was traced").says("was stopped");
    folder.spvray("check -- ./missing --json").exits(2).says("./missing").says("cannot be run");
    assert_eq!(folder.list("."), [""; 0]);
}
