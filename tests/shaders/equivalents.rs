//! No software driver has micromaps or motion blur. So each case is held to a twin that needs neither, on a driver.

use std::fs;

use crate::cases::{self, Form, Jobs};
use crate::vulkan::has_vulkan;

fn results(jobs: &Jobs, case: &str, device: &str) -> Vec<f32> {
    let (status, text) =
        jobs.spvray(&["run", &format!("{case}/job.toml"), "--checks=all", "--device", device, "--out=out"]);
    assert_eq!(status, 0, "{case}: {text}");
    let bytes = fs::read(jobs.folder.path().join("out/Result.bin")).unwrap();
    bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
}

#[test]
fn each_case_gives_what_its_twin_does() {
    let cases = cases::read("equivalents.cases");
    let (extended, plain) = (Jobs::write(&cases, Form::FIRST), Jobs::write(&cases, Form::SECOND));
    let device = if has_vulkan() { "vulkan" } else { "cpu" };
    for case in &cases {
        let (ours, theirs) = (results(&extended, &case.name, "cpu"), results(&plain, &case.name, device));
        let hits = theirs.iter().filter(|&&t| t != -1.0).count();
        assert!((50..950).contains(&hits), "{}: {hits} rays hit", case.title);
        let differing = ours.iter().zip(&theirs).enumerate().filter(|(_, (a, b))| (*a - *b).abs() > 1e-4);
        assert_eq!(Vec::from_iter(differing), [], "{}", case.title);
    }
}

#[test]
fn explain_names_the_micro_triangle_and_its_state() {
    let jobs = Jobs::write(&cases::read("equivalents.cases")[..1], Form::FIRST);
    // The first byte, 0x1b, has the states 3, 2, 1 and 0. The last of those lies at the start of the second row.
    for (pixel, told) in
        [("1,1", "0 of level 2, which is unknown-opaque"), ("1,9", "3 of level 2, which is transparent")]
    {
        let (_, text) = jobs.spvray(&["explain", "micromap-1/job.toml", "--at", pixel]);
        assert!(text.contains(&format!("in micro-triangle {told}")), "{text}");
    }
}

#[test]
fn explain_tells_of_times_and_of_hit_objects_that_are_executed() {
    let jobs = Jobs::write(&cases::read("language/hit_objects.cases")[4..5], Form::FIRST);
    let (_, text) = jobs.spvray(&["explain", "ours-5/job.toml", "--at", "2,0"]);
    for told in ["trace into a hit object", "time 0.5", "executes a hit object", "closest-hit shader `paint`"] {
        assert!(text.contains(told), "{text}");
    }
}
