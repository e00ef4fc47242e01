//! The cases in `language/` have no fault. Those labelled `checks` test their own results, against values worked out
//! from the specifications; a Vulkan driver, if there is one, must agree. Those labelled `ours` do the same for what a
//! driver may do differently. Those labelled `samples` leave numbers in `result`, to be compared with a driver's.

use std::fs;

use crate::cases::{self, Case, Form, Jobs};
use crate::vulkan::has_vulkan;

macro_rules! topics {
    ($($topic:ident),*) => {
        pub const TOPICS: &[&str] = &[$(stringify!($topic)),*];

        $(#[test]
        fn $topic() {
            check(stringify!($topic));
        })*
    };
}

topics!(numbers, memory, subgroups, images, rays, builds, hosts);

fn check(topic: &str) {
    let cases = cases::read(&format!("language/{topic}.cases"));
    let (status, text) = Jobs::write(&cases, Form::Legal).test(&["--checks=all"]);
    assert_eq!(status, 0, "{text}");

    let portable: Vec<_> = cases.into_iter().filter(|case| case.label != "ours").collect();
    if !has_vulkan() {
        return;
    }
    let jobs = Jobs::write(&portable, Form::Legal);
    let (status, text) = jobs.test(&["--device=vulkan"]);
    assert_eq!(status, 0, "{text}");
    portable.iter().filter(|case| case.label == "samples").for_each(|case| compare(&jobs, case));
}

/// Filter weights need only have 8 bits. With texels from 0 to 1, each of four axes may then be off by 1/256.
const FILTERING_ERROR: f32 = 4.0 / 256.0;

fn compare(jobs: &Jobs, case: &Case) {
    let [ours, theirs] = ["cpu", "vulkan"].map(|device| {
        let (status, text) =
            jobs.spvray(&["run", &format!("{}/job.toml", case.name), "--device", device, "--out", device]);
        assert_eq!(status, 0, "{text}");
        let bytes = fs::read(jobs.folder.path().join(device).join("Result.bin")).unwrap();
        Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)))
    });
    assert!(
        ours.iter().filter(|&&value| value != 0.0).count() > ours.len() / 2,
        "{}: too little is sampled",
        case.title
    );
    let differing: Vec<_> = (0..)
        .zip(ours.iter().zip(&theirs))
        .filter(|(_, (a, b))| (*a - *b).abs().total_cmp(&FILTERING_ERROR).is_gt())
        .collect();
    assert!(differing.is_empty(), "{}: {differing:?}", case.title);
}

#[test]
fn hit_objects_and_partitions() {
    for form in [Form::FIRST, Form::SECOND] {
        let jobs = Jobs::write(&cases::read("language/hit_objects.cases"), form);
        for checks in ["--checks=off", "--checks=all"] {
            let (status, text) = jobs.test(&[checks]);
            assert_eq!(status, 0, "{text}");
        }
    }
}

#[test]
fn a_device_that_builds_and_binds_as_we_do_is_judged_to_agree() {
    if !has_vulkan() {
        return;
    }
    for topic in ["builds", "hosts"] {
        let mut cases = cases::read(&format!("language/{topic}.cases"));
        cases.retain(|case| case.label == "checks");
        let jobs = Jobs::write(&cases, Form::Legal);
        for case in &cases {
            let (status, text) = jobs.spvray(&["compare", &format!("{}/job.toml", case.name), "--device=vulkan"]);
            assert_eq!(status, 0, "{}: {text}", case.title);
        }
    }
}

#[test]
fn printf_comes_with_its_launch_id() {
    let jobs = Jobs::write(&cases::read("language/printing.cases"), Form::Legal);
    let printed = &jobs.reports(&[])[0]["printed"];
    let lines = printed.as_array().unwrap().iter().map(|it| format!("{} {}", it["launch_id"], it["text"]));
    assert_eq!(
        Vec::from_iter(lines),
        [
            r#"[1,0,0] "from 1.50, 0.00, 0.00""#,
            r#"[1,0,0] "hit 0xff at 1""#,
            r#"[3,0,0] "from 3.50, 0.00, 0.00""#,
            r#"[3,0,0] "missed -3 300000000""#
        ]
    );
}
