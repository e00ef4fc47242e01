//! A job that is loaded once and run many times.

use std::fs;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::json;
use spvray::{Cancellation, ErrorKind, Job, Result};

use crate::{SCENE, WithSource, assert_says};

/// A binding to another language hands these from thread to thread.
const _: fn() = || {
    fn is_shareable<T: Send + Sync + 'static>() {}
    is_shareable::<(spvray::Session, spvray::Run, spvray::Comparison, Cancellation)>();
};

/// Each run adds `step / divisor` and its own place to each of four by two sums.
fn adding() -> Job {
    let shader = "layout(binding = 0) buffer Sums { uint sums[]; };
        layout(binding = 1) buffer Params { uint step; uint divisor; vec3 tint; uint64_t big; bool on; };
        void main() {
            uint at = gl_LaunchIDEXT.y * gl_LaunchSizeEXT.x + gl_LaunchIDEXT.x;
            sums[at] += at;
            if (at == 7) sums[at] += step / divisor; else if (divisor != 0) sums[at] += step / divisor;
        }";
    Job::new()
        .source("add", "raygen", shader)
        .set("buffers.Sums.length", 8)
        .set("buffers.Params.value", json!({ "step": 10, "divisor": 1 }))
        .set("steps", json!([{ "dispatch": "add", "size": [4, 2] }]))
}

#[test]
fn a_second_run_reads_compiles_and_builds_nothing() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir("examples/shaders").unwrap().map(std::result::Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let job = Job::from_file(folder.path().join("scene.toml"));
    let mut session = job.set("steps", json!([{ "dispatch": "camera", "size": [65, 65] }])).session()?;
    folder.close().unwrap();

    let first = session.run()?;
    assert_eq!((first.shaders_lowered, first.structures_built), (4, 2));
    let before = session.read("picture")?;
    session.set("Params.albedo", [0, 1, 0])?;
    let second = session.run()?;
    assert_eq!(session.image("picture")?.texel(32, 32), [0.0, 0.8, 0.0, 1.0]);
    let cropped = session.run_region([1, 1], [2, 2])?;
    session.reset();
    let after_reset = session.run()?;
    assert_eq!(session.read("picture")?, before);
    for run in [second, cropped, after_reset] {
        run.check()?;
        assert_eq!((run.shaders_lowered, run.structures_built, run.dispatches.len()), (0, 0, 1));
    }
    Ok(())
}

#[test]
fn memory_lasts_from_run_to_run_until_it_is_reset() -> Result<()> {
    let mut session = adding().session()?;
    assert_eq!(session.resources()[..2], ["Sums", "Params"]);
    assert_eq!(session.get::<[u32; 8]>("Sums")?, [0; 8]);
    session.run()?.check()?;
    assert_eq!(session.get::<u32>("Sums[3]")?, 13);
    session.write("Params", 0, &100u32.to_le_bytes())?;
    session.run()?.check()?;
    assert_eq!(session.get::<u32>("Sums[3]")?, 116);
    assert_eq!(session.read("Sums")?[12..16], 116u32.to_le_bytes());
    session.reset();
    assert_eq!((session.get::<[u32; 8]>("Sums")?, session.get::<u32>("Params.step")?), ([0; 8], 10));
    Ok(())
}

#[test]
fn each_run_counts_its_frames_from_the_first() -> Result<()> {
    let counting = adding().set("buffers.Params.value.step", "frame");
    let mut session = counting.clone().set("steps[0].repeat", 3).session()?;
    for sum in [1 + 2, 2 * (1 + 2)] {
        session.run()?.check()?;
        assert_eq!(session.get::<u32>("Sums[0]")?, sum);
    }
    // A counter that no step advances is the caller's to set.
    let mut session = counting.session()?;
    session.set("Params.step", 5)?;
    session.run()?.check()?;
    assert_eq!(session.get::<u32>("Sums[0]")?, 5);
    Ok(())
}

#[test]
fn a_value_changes_only_what_it_names() -> Result<()> {
    let mut session = adding().session()?;
    session.set("Params", json!({ "tint": { "z": 0.5 }, "big": u64::MAX, "on": true }))?;
    session.set("Params.tint.x", f32::NEG_INFINITY)?;
    assert_eq!(session.get("Params").ok(), Some((10, 1, [f32::NEG_INFINITY, 0.0, 0.5], u64::MAX, true)));
    session.set("Sums[-1]", 9)?;
    session.set("Sums", [1, 2])?;
    assert_eq!(session.get::<[u32; 8]>("Sums")?, [1, 2, 0, 0, 0, 0, 0, 9]);
    Ok(())
}

#[test]
fn what_does_not_fit_is_refused_and_writes_nothing() -> Result<()> {
    let mut session = adding().session()?;
    assert_says(session.set("Sums", [1; 9]), "past the buffer's 32 bytes");
    assert_says(session.set("Sums", [1, -1]), "-1 does not fit in uint");
    assert_says(session.set("Sums[8]", 1), "it has 8 elements");
    assert_says(session.set("Params.stop", 1), "did you mean `step`");
    assert_says(session.set("Params.big", "&Sums"), "`Job::set`");
    assert_says(session.set("Params.step", ()), "cannot set `Params.step`");
    assert_says(session.write("Sums", 30, &[1; 3]), "3 bytes at offset 30 of `Sums`, which has 32");
    assert_says(session.write("Sums", usize::MAX, &[1]), "which has 32");
    assert_says(session.write("Suns", 0, &[1]), "did you mean `Sums`");
    assert_says(session.read("nothing"), "unknown buffer, image or table");
    assert_eq!(session.read("Sums")?, [0; 32]);
    Ok(())
}

#[test]
fn a_region_keeps_the_launch_size_and_lasts_one_run() -> Result<()> {
    let mut session = adding().session()?;
    assert_eq!(session.run_region([2, 1], [u32::MAX, 1])?.dispatches[0].invocations, 2);
    assert_eq!(session.get::<[u32; 8]>("Sums")?, [0, 0, 0, 0, 0, 0, 16, 17]);
    assert_says(session.run_region([4, 0], [1, 1]), "outside every launch");
    assert_says(session.run_region([0, 0], [0, 1]), "outside every launch");
    assert_eq!(session.run()?.dispatches[0].invocations, 8);
    assert_eq!(session.get::<[u32; 8]>("Sums")?, [10, 11, 12, 13, 14, 15, 32, 34]);
    Ok(())
}

#[test]
fn results_are_read_despite_findings_and_failures_which_no_later_run_inherits() -> Result<()> {
    let mut session = adding().set("steps[]", json!({ "expect": "Sums", "value": [10] })).session()?;
    session.set("Params.divisor", 0)?;
    let run = session.run()?;
    assert_eq!((run.findings[0].kind.as_str(), run.findings[0].count, run.failures.len()), ("division-by-zero", 1, 1));
    assert_eq!(run.check().unwrap_err().kind(), ErrorKind::Finding);
    assert_eq!(session.get::<u32>("Sums[6]")?, 6);

    session.set("Params.divisor", 1)?;
    session.run()?.check()?;
    assert_eq!(session.run()?.check().unwrap_err().kind(), ErrorKind::Expectation);
    Ok(())
}

#[test]
fn progress_grows_to_the_total_in_each_run() -> Result<()> {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let sink = heard.clone();
    let job = Job::from_file(SCENE).set("steps", json!([{ "dispatch": "camera", "size": [65, 65], "repeat": 2 }]));
    let mut session = job.threads(3).on_progress(move |progress| sink.lock().unwrap().push(progress)).session()?;
    for side in [65, 10] {
        session.run_region([0, 0], [side, side])?.check()?;
        let (heard, total) = (std::mem::take(&mut *heard.lock().unwrap()), u64::from(2 * side * side));
        assert!(heard.len() >= 2 && heard.is_sorted_by(|a, b| a.done < b.done), "{heard:?}");
        assert!(heard.iter().all(|it| it.total == total) && heard.last().unwrap().done == total, "{heard:?}");
    }
    Ok(())
}

#[test]
fn another_thread_cancels_a_run_and_the_session_goes_on() -> Result<()> {
    // The second dispatch spins until its large budget is spent. The first only shows that the run began.
    let shader = "layout(binding = 0) buffer Count { uint goal; uint count; };
        layout(push_constant) uniform Push { bool spins; };
        void main() { while (spins && count != goal) count += 2; }";
    let steps = [false, true].map(|spins| json!({ "dispatch": "spin", "workgroups": 1, "push_constants": spins }));
    let (cancellation, (began, has_begun)) = (Cancellation::new(), mpsc::channel());
    let job = Job::new().source("spin", "compute", shader).set("buffers.Count.value", [1, 0]).set("steps", steps);
    let job = job.checks(spvray::Checks::Off).step_budget(20_000_000_000).cancelled_by(&cancellation);
    let mut session = job.clone().on_progress(move |_| _ = began.send(())).session()?;

    let runner = std::thread::spawn(move || (session.run(), session));
    has_begun.recv().unwrap();
    cancellation.cancel();
    let (run, mut session) = runner.join().unwrap();
    assert_eq!(run.unwrap_err().kind(), ErrorKind::Cancelled);
    for error in [session.run().err(), job.run().err(), job.vary().err(), job.explain([0; 3]).err()] {
        assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::Cancelled));
    }

    cancellation.clear();
    session.set("Count", [6, 0])?;
    let run = session.run()?;
    assert!(run.complete && run.dispatches.len() == 2 && run.findings.is_empty(), "{run:?}");
    assert_eq!(session.get::<u32>("Count.count")?, 6);
    Ok(())
}

#[test]
fn a_run_that_is_out_of_steps_is_not_complete() -> Result<()> {
    let run = adding().step_budget(1).session()?.run()?;
    assert_eq!((run.complete, run.findings[0].kind.as_str()), (false, "step-budget"));
    Ok(())
}

#[test]
fn coverage_is_counted_for_each_run_and_sums_with_that_of_small_tests() -> Result<()> {
    let job = Job::from_file(SCENE).set("steps", json!([{ "dispatch": "camera", "size": [65, 65] }]));
    assert_eq!(job.run()?.coverage().files(), []);

    let job = job.coverage(true);
    let mut session = job.session()?;
    session.run()?.check()?;
    // Two rays through the middle of the ball, and then a call that misses it.
    let mut coverage = session.run_region([32, 32], [2, 1])?.coverage;
    coverage.merge(job.call("shading.enter_sphere").args(([2, 0, 5], [0, 0, -1])).run()?.outputs().coverage());

    let file = coverage.files().into_iter().find(|file| file.path == "examples/shaders/shading.glsl").unwrap();
    let function = file.functions.iter().find(|function| function.name == "enter_sphere").unwrap();
    assert_eq!((function.count, file.lines[&11], file.lines[&14]), (3, 3, 2));
    assert_eq!(Vec::from_iter(file.branches.iter().map(|it| (it.line, &it.arms[..]))), [(13, &[1, 2][..])]);
    assert!(coverage.lcov().contains("\nBRDA:13,0,1,2\n"), "{}", coverage.lcov());
    Ok(())
}

#[test]
fn layouts_are_those_of_std430_and_of_the_format() -> Result<()> {
    use spvray::Layout::{Array, Float, Struct, Uint};
    let array = |element, length, stride| Array { element: Box::new(element), length, stride };
    let session = adding().session()?;
    assert_eq!(session.layout("Sums")?, Some(Struct(vec![("sums".into(), 0, array(Uint(4), 8, 4))])));
    let Some(Struct(members)) = session.layout("Params")? else { panic!("a block is a struct") };
    assert_eq!(members[2..4], [("tint".into(), 16, array(Float(4), 3, 4)), ("big".into(), 32, Uint(8))]);
    assert_eq!(session.outputs(), ["Sums", "Params"]);

    let picture = |format| {
        adding().set("images.picture", json!({ "size": [65, 65], "format": format })).session()?.layout("picture")
    };
    assert_eq!(picture("R16G16_SFLOAT")?, Some(array(array(array(Float(2), 2, 2), 65, 4), 65, 260)));
    for format in ["B8G8R8A8_UNORM", "A2B10G10R10_UNORM_PACK32"] {
        assert_eq!(picture(format)?, None);
    }
    Ok(())
}

#[test]
fn contents_are_a_resources_first_bytes() -> Result<()> {
    let ones = 1u32.to_le_bytes().repeat(8);
    assert_eq!(adding().contents("Sums", ones).run()?.get::<Vec<u32>>("Sums")?, [11, 12, 13, 14, 15, 16, 17, 18]);
    let refused = adding().blaming("script.lua", 7).contents("Sums", [0; 3]).run();
    assert_says(refused, "`Sums` has 32 bytes, and is given 3\n--> script.lua:7");
    Ok(())
}
