//! `compare` and `vary`.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use spvray::{Cancellation, ErrorKind, Job, Result, Verdict};

use crate::vulkan::has_vulkan;
use crate::{SCENE, WithSource, assert_says};

/// Four invocations each write `expression` to `Floats`, and their number to `Numbers`.
fn computing(expression: &str) -> Job {
    let shader = format!(
        "layout(binding = 0) buffer Floats {{ float floats[4]; }};
        layout(binding = 1) buffer Numbers {{ uint numbers[4]; }};
        void main() {{
            uint i = gl_WorkGroupID.x;
            float x = 0.001 * (i + 1);
            floats[i] = {expression};
            numbers[i] = i;
        }}"
    );
    Job::new()
        .source("compute", "compute", &shader)
        .set("buffers", json!({ "Floats": {}, "Numbers": {} }))
        .set("steps", json!([{ "dispatch": "compute", "workgroups": 4 }]))
}

fn floats(values: [f32; 4]) -> Vec<u8> {
    bytemuck::cast_slice(&values).into()
}

#[test]
fn given_bytes_are_judged_element_by_element() -> Result<()> {
    let job = computing("2.0 * i");
    let right = job.compare_bytes([("Floats", floats([0.0, 2.0, 4.0, 6.0]))])?;
    right.check()?;
    assert_eq!((right.counts.elements, right.counts.verdicts[&Verdict::Match]), (4, 4));
    assert_eq!(right.warnings, ["`Numbers` was not compared: no bytes were given for it"]);

    let wrong = job.compare_bytes([("Floats", floats([0.0, 2.0, 5.0, 6.0]))])?;
    assert_eq!(wrong.check().unwrap_err().kind(), ErrorKind::Expectation);
    assert_says(wrong.check(), "float at byte 8 is 5.0, not 4.0");
    assert_eq!((wrong.resources[0].name.as_str(), wrong.counts.verdicts[&Verdict::Mismatch]), ("Floats", 1));
    let [element] = &wrong.resources[0].worst[..] else { panic!("{wrong}") };
    assert_eq!((element.verdict, element.offset, element.launch_id), (Verdict::Mismatch, 8, Some([2, 0, 0])));
    assert_eq!((&element.reference[..], &element.value[..]), (&[4.0][..], &[5.0][..]));

    let report: Value = serde_json::from_str(&wrong.json()).unwrap();
    assert_eq!((&report["passed"], &report["findings"]), (&json!(false), &json!([])));
    assert!(wrong.html().contains("disagrees with the reference in 1 of 4 elements"));
    Ok(())
}

#[test]
fn results_that_cannot_be_the_jobs_are_refused() {
    let (job, zeros) = (computing("x"), &[0; 16][..]);
    assert_says(job.compare_bytes([("Floats", zeros); 0]), "no results were given");
    assert_says(job.compare_bytes([("Floats", zeros); 2]), "`Floats` was given twice");
    assert_says(job.compare_bytes([("Float", zeros)]), "did you mean `Floats`");
    assert_says(job.compare_bytes([("Floats", &zeros[1..])]), "15 bytes, and `Floats` has 16");
    assert_says(job.compare_folder("examples"), "none of the job's results is here");
    assert_says(job.compare_vulkan(Some("no such card")), "Vulkan");
    assert_says(job.max_unstable(f64::NAN).compare_bytes([("Floats", zeros)]), "from 0 to 1");
}

#[test]
fn a_saved_picture_is_judged_from_its_folder() -> Result<()> {
    let (job, folder) = (Job::from_file(SCENE), tempfile::tempdir().unwrap());
    job.run()?.image("picture")?.save(folder.path().join("picture.png"))?;
    job.compare_folder(folder.path())?.check()?;
    let other = job.set("buffers.Params.value.albedo", [0, 0, 1]).compare_folder(folder.path())?;
    assert!(other.check().is_err() && other.resources[0].worst[0].texel.is_some(), "{other}");
    Ok(())
}

#[test]
fn a_finding_leaves_no_right_answer() -> Result<()> {
    let comparison = computing("8 / i").compare_bytes([("Numbers", bytemuck::cast_slice(&[0, 1, 2, 3]))])?;
    assert_eq!(comparison.findings[0].kind, "division-by-zero");
    assert_eq!(comparison.check().unwrap_err().kind(), ErrorKind::Finding);
    Ok(())
}

#[test]
fn a_device_is_judged() -> Result<()> {
    if has_vulkan() {
        let comparison = computing("sin(x) - x").compare_vulkan(None)?;
        comparison.check()?;
        assert_eq!(comparison.counts.elements, 8);
    }
    Ok(())
}

#[test]
fn varying_names_what_a_gpu_may_change() -> Result<()> {
    computing("2.0 * i").vary()?.check()?;

    // Vulkan allows `sin` an error far greater than this difference.
    let varied = computing("sin(x) - x").vary()?;
    let explained = Vec::from_iter(varied.resources.iter().map(|it| it.counts.verdicts[&Verdict::Explained]));
    assert_eq!((&explained[..], varied.counts.freedoms["precision"]), (&[4, 0][..], 4));
    assert_says(varied.check(), "4 of 8 elements can differ between GPUs");
    let reseeded = computing("sin(x) - x").seed(1).vary()?;
    assert_ne!(reseeded.resources[0].worst, varied.resources[0].worst);

    assert_eq!(computing("x").step_budget(1).vary().unwrap_err().findings()[0].kind, "step-budget");
    Ok(())
}

#[test]
fn comparing_and_varying_report_progress_and_can_be_cancelled() -> Result<()> {
    let (last, cancellation) = (Arc::new(Mutex::new(None)), Cancellation::new());
    let sink = last.clone();
    let job = computing("2.0 * i").cancelled_by(&cancellation);
    let watched = job.clone().on_progress(move |it| *sink.lock().unwrap() = Some((it.done, it.total)));
    watched.compare_bytes([("Floats", floats([0.0, 2.0, 4.0, 6.0]))])?.check()?;
    assert_eq!(*last.lock().unwrap(), Some((4, 4)));
    watched.vary()?.check()?;
    assert_eq!(*last.lock().unwrap(), Some((100, 100)));

    let flag = cancellation.clone();
    let stopped = job.on_progress(move |_| flag.cancel());
    assert_eq!(stopped.vary().unwrap_err().kind(), ErrorKind::Cancelled);
    cancellation.clear();
    assert_eq!(stopped.compare_bytes([("Floats", [0; 16])]).unwrap_err().kind(), ErrorKind::Cancelled);
    Ok(())
}
