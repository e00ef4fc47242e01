//! What the writer makes of a job. That frozen jobs run alike is tested with the command.

use std::fs;

use spvray_format::freeze::{JOB_FILE, freeze};
use spvray_job::{Data, Inputs, Job, Step};

use crate::{Folder, buffer};

/// The job file's text, the other files' paths, and the job that they make.
fn thaw(job: &Job) -> (String, Vec<String>, Job) {
    let files = freeze(job, "A heading\nof two lines\u{7}").unwrap();
    let folder = files.iter().fold(Folder::empty(), |folder, (path, bytes)| folder.with(path, bytes));
    let path = folder.0.path().join(JOB_FILE);
    let text = fs::read_to_string(&path).unwrap();
    let thawed = spvray_scenes::load(&path).unwrap_or_else(|error| panic!("{error}\n{text}"));
    (text, files.into_iter().map(|(path, _)| path).filter(|path| path != JOB_FILE).collect(), thawed)
}

#[test]
fn equal_data_is_stored_once_and_zeros_never() {
    let numbers = "type = 'uint[]', value = { for_each = 100, value = 'index' }";
    let job = Folder::empty()
        .job(&format!("[buffers]\none = {{ {numbers} }}\ntwo = {{ {numbers}, size = 9000 }}\nnone.size = 9000"));
    let (_, files, thawed) = thaw(&job);
    assert_eq!(files, ["data/one.bin", "shaders/c.spv"]);
    for name in ["one", "two", "none"] {
        assert_eq!(buffer(&thawed, name).data, buffer(&job, name).data);
    }
}

#[test]
fn small_data_is_shown_as_values_unless_that_would_change_it() {
    let folder = Folder::new("layout(binding = 0) buffer B { float share; uint64_t link; };", "share = 1;");
    for (contents, shown) in [
        ("value = { share = 0.1, link = '&B + 8' }", r#"value = { share = 0.1, link = "&B + 8" }"#),
        ("value = { share = -inf }", "value = { share = -inf, link = 0 }"),
        // The shortest digits of this float, read as a double and then rounded, give its neighbour.
        ("bytes = 'fd43ae15'\nsize = 16", "share = 7.038530691851209e-26"),
        ("bytes = '0100c07f'\nsize = 16", r#"bytes = "0100c07f""#),
        ("bytes = '00000000 01'\nsize = 16", r#"bytes = "00000000 01000000""#),
    ] {
        let job = folder.job(&format!("[buffers.B]\n{contents}"));
        let (text, _, thawed) = thaw(&job);
        assert!(text.contains(shown), "{text}");
        assert_eq!(buffer(&thawed, "B").data, buffer(&job, "B").data);
    }
}

#[test]
fn frames_are_folded_back_into_a_repeat() {
    let folder = Folder::new(
        "layout(push_constant) uniform P { float time; uint two; }; layout(binding = 0) buffer B { uint pad, frame; };",
        "pad = uint(time);",
    );
    let job = folder.job("repeat = 900\nfirst_frame = 2\npush_constants = { time = 'frame', two = 2 }\n[buffers.B]\nvalue.frame = 'frame'");
    let (text, _, thawed) = thaw(&job);
    assert!(text.contains("repeat = 900\nfirst_frame = 2\n") && text.lines().count() < 30, "{text}");
    let data = |job: &Job| -> Vec<Data> {
        let of = |step: &Step| match step {
            Step::Write { data, .. } => data.clone(),
            step => step.dispatch().unwrap().push_constants.clone(),
        };
        job.steps.iter().map(of).collect()
    };
    assert_eq!(data(&thawed), data(&job));
}

#[test]
fn any_name_stays_a_name() {
    let names = ["a b", "a_b", "A_B", "nul", "../up", "\"\n[[steps]]\\", "é", &"long".repeat(99)];
    let mut job = Folder::empty().job("");
    for (name, byte) in names.into_iter().zip(1..) {
        job.buffers.add(spvray_job::Buffer { name: name.into(), data: vec![byte; 99].into(), address: None });
    }
    let (_, files, thawed) = thaw(&job);
    assert!(files.iter().all(|path| path.matches('/').count() == 1 && !path.contains("..")), "{files:?}");
    for name in names {
        assert_eq!(buffer(&thawed, name).data, buffer(&job, name).data);
    }
}

#[test]
fn many_instances_go_into_a_file() {
    let instances = (0..1001).map(|index| format!("{{ mesh = 'm', custom_index = {index} }},")).collect::<String>();
    let job = Folder::empty()
        .job(&format!("[meshes.m]\nboxes = [0, 0, 0, 1, 1, 1]\n[top_levels.t]\ninstances = [{instances}]"));
    let (_, files, thawed) = thaw(&job);
    assert!(files.contains(&"data/t-instances.bin".into()), "{files:?}");
    assert!(matches!(*thawed.builds().last().unwrap().inputs, Inputs::InstanceArray(_)));
    assert_eq!(crate::built(&thawed, "t"), crate::built(&job, "t"));
}
