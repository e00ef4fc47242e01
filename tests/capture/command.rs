//! `capture`: which dispatches it takes, what it leaves, and what becomes of the program.

use std::fs;

use crate::{Folder, Ran, can_trace, with_host};

#[test]
fn a_capture_is_an_ordinary_job_under_the_programs_names() {
    if !can_trace() {
        return;
    }
    let folder = Folder::new();
    folder
        .on_host("capture --out c", "images")
        .exits(0)
        .says("wrote c/0000/job.toml: vkCmdTraceRaysKHR of `grid-pipeline`");
    assert_eq!(folder.list("c"), ["0000"]);
    folder.spvray("run c/0000/job.toml --out ours").exits(0);
    assert_eq!(folder.list("c/0000/device"), folder.list("ours"));
    assert!(folder.list("ours").iter().any(|name| name.ends_with(".png")));
    folder.spvray("compare c/0000/job.toml --against c/0000/device").exits(0);
    folder.spvray("compare c/0000/job.toml --device vulkan").exits(0);
    folder.spvray("explain c/0000/job.toml --at 6,3").exits(0).says("`scene-tlas`");
    folder.spvray("freeze c/0000/job.toml --out frozen").exits(0);
}

#[test]
fn a_device_that_wrote_something_else_is_caught() {
    if !can_trace() {
        return;
    }
    let folder = Folder::new();
    folder.on_host("capture --out c", "plain").exits(0);
    let path = folder.path("c/0000/device").join(&folder.list("c/0000/device")[0]);
    let mut bytes = fs::read(&path).unwrap();
    bytes[3] ^= 0x40;
    fs::write(path, bytes).unwrap();
    folder.spvray("compare c/0000/job.toml --against c/0000/device").exits(1);
}

#[test]
fn the_flags_choose_dispatches() {
    if !can_trace() {
        return;
    }
    let calls = |flags: &str, case: &str| -> Vec<String> {
        let report = Folder::new().on_host(&format!("capture --json --out c {flags}"), case).exits(0).json();
        report["captures"].as_array().unwrap().iter().map(|it| it["call"].as_str().unwrap().into()).collect()
    };
    let skipped = calls("--skip 1 --count 9", "resubmitted");
    assert!(
        skipped.len() == 2 && skipped[0].contains("dispatch 1") && skipped[1].contains("dispatch 2"),
        "{skipped:?}"
    );
    let labelled = calls("--label second --count 9", "labels");
    assert!(labelled.len() == 1 && labelled[0].contains("in `second`"), "{labelled:?}");
    assert_eq!(calls("--count 9", "computed-vertices").len(), 1);
    assert_eq!(calls("--count 9 --every-compute", "computed-vertices").len(), 2);
    Folder::new().on_host("capture --out c --skip 3", "resubmitted").exits(2).says("none of the program's 3");
    Folder::new().on_host("capture --out c --frame 1", "plain").exits(2);
}

#[cfg(unix)]
#[test]
fn the_printed_variables_capture_a_program_that_a_launcher_starts() {
    if !can_trace() {
        return;
    }
    let folder = Folder::new();
    let exports = folder.spvray("capture --out it's --print-env").exits(0).out;
    let mut shell = folder.command("sh", "-c");
    shell.args([&format!("{exports} cd / && \"$@\""), "launcher"]);
    Ran::from(with_host(&mut shell, "plain").output().unwrap()).exits(0);
    folder.spvray("compare it's/0000/job.toml --against it's/0000/device").exits(0);
}

#[cfg(unix)]
#[test]
fn a_capture_that_cannot_be_written_is_a_message_and_the_program_goes_on() {
    if !can_trace() {
        return;
    }
    let folder = Folder::new();
    let mut command = folder.command(crate::SPVRAY, "capture --json --out c -- sh -c");
    // A file stands where the layer must make a folder. The host checks its own results.
    command.args(["touch c/.partial-${SPVRAY_CAPTURE_JOURNAL##*/}-$$-0; exec \"$@\"", "hinderer"]);
    let report = Ran::from(with_host(&mut command, "plain").output().unwrap()).exits(2).json();
    assert!(report["refused"][0]["cause"].as_str().unwrap().contains("cannot be written"), "{report}");
    assert_eq!(report["program"]["status"], 0);
    assert_eq!(report["captures"], serde_json::json!([]));
}

#[cfg(unix)]
#[test]
fn a_program_that_is_killed_leaves_only_whole_captures() {
    if !can_trace() {
        return;
    }
    let folder = Folder::new();
    let mut command = folder.command(crate::SPVRAY, "capture --out c --count 1000 -- sh -c");
    command.args(["(until [ -d c/0002 ] || ! kill -0 $$; do sleep 0.01; done; kill -9 $$) & exec \"$@\"", "killer"]);
    Ran::from(with_host(&mut command, "endless").output().unwrap()).exits(1).says("signal 9 (SIGKILL)");
    assert!(folder.list("c").len() >= 3);
    for name in folder.list("c") {
        folder.spvray(&format!("compare c/{name}/job.toml --against c/{name}/device")).exits(0);
    }
}

#[test]
fn another_runs_unfinished_capture_is_left_alone() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("out/.partial-other-1-0")).unwrap();
    folder.command(crate::SPVRAY, "capture --out out --").args([crate::SPVRAY, "schema"]).output().unwrap();
    assert_eq!(folder.list("out"), [".partial-other-1-0"]);
}
