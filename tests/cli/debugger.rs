//! `spvray explain` and `spvray debug`, on the jobs in `tests/scenes`.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use serde_json::Value;
use spvray_interp::record::{Target, What};
use spvray_interp::{Machine, Options, Region};

use crate::{Folder, project};

fn scenes() -> Folder {
    Folder::new().with_copy_of("tests/scenes")
}

#[test]
fn each_mistake_of_the_host_is_plain_to_read() {
    let folder = scenes();
    for mistake in ["zero-mask", "transposed", "winding", "stride", "short-tmax"] {
        let ran = folder.run(&format!("explain {mistake}.toml --at 4,4"));
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(mistake, ran.out + &ran.err);
        });
    }
}

#[test]
fn a_recorded_invocation_writes_the_bits_of_the_full_run() {
    let mut random = Pcg32::seed_from_u64(6);
    for scene in ["cornell", "foliage", "occlusion", "shapes", "textured"] {
        let job = spvray_scenes::load(&project(&format!("scenes/gallery/{scene}/{scene}.toml"))).unwrap();
        let mut full = Machine::new(job.clone().into(), &Options::default()).unwrap();
        job.steps.iter().for_each(|step| full.step(step, &|_| {}).unwrap());
        let [width, height, _] = job.images.first().unwrap().extent;
        for _ in 0..8 {
            let origin = [width, height].map(|side| random.random_range(0..side));
            // Earlier frames are needed only at this pixel.
            let options = Options { region: Some(Region { origin, size: [1, 1] }), ..Options::default() };
            let target = Target { launch_id: [origin[0], origin[1], 0], dispatch: None, stepping: random.random() };
            let record = Machine::new(job.clone().into(), &options).unwrap().record(target, &|_| {}).unwrap();
            let mut compared = 0;
            for event in record.events() {
                let What::Write(write) = &event.what else { continue };
                let bytes = full.read(write.resource.as_ref().unwrap().0);
                for (offset, stored) in &write.stored {
                    assert_eq!(bytes[*offset..][..stored.len()], stored[..], "{scene} at {origin:?}");
                    compared += stored.len();
                }
            }
            assert!(compared >= 4);
        }
    }
}

/// For each command, where it leaves the debugger and a part of what it says.
#[track_caller]
fn converse(arguments: &str, script: &[(&str, &str, &str)]) {
    let input = String::from_iter(script.iter().map(|(command, ..)| format!("{command}\n")));
    let replies = scenes().run_with_input(&format!("debug {arguments} --json"), &input).json();
    for (index, (_, place, text)) in script.iter().enumerate() {
        let reply = &replies["commands"][index];
        let said = reply["output"].as_str().or(reply["error"].as_str()).unwrap();
        let at = format!("{}:{}", reply["at"]["file"].as_str().unwrap_or_default(), reply["at"]["line"]);
        assert!((place.is_empty() || at == *place) && said.contains(text), "{index}: {reply:#}");
    }
}

#[test]
fn stepping_enters_calls_and_every_stage_and_goes_back() {
    converse(
        "tour.toml --at 0 --dispatch 0",
        &[
            ("backtrace", "tour.rgen:15", "main"),
            ("next 2", "tour.rgen:17", ""),
            ("step", "tour.rgen:11", "squared"),
            ("print x", "tour.rgen:11", "1"),
            ("finish", "tour.rgen:17", ""),
            ("break 21", "", ""),
            ("continue", "tour.rgen:21", "sum 14.0"),
            ("step", "veil.rahit:6", ""),
            ("break intersection", "", ""),
            ("break twice.rcall:6", "", ""),
            ("continue", "slab.rint:6", ""),
            ("continue", "twice.rcall:6", ""),
            ("print amount", "", "5"),
            ("backtrace", "", "slab.rchit:9"),
            ("up 2", "", "tour.rgen:21"),
            ("print sum", "", "14"),
            ("reverse-continue", "slab.rint:6", ""),
            ("reverse-finish", "tour.rgen:21", ""),
            ("delete", "", ""),
            ("next", "tour.rgen:22", ""),
            ("print carried", "", "124"),
            ("reverse-next", "tour.rgen:21", ""),
            ("print carried", "", "14"),
        ],
    );
}

#[test]
fn conditions_watchpoints_and_findings_stop_it() {
    converse(
        "tour.toml --at 0 --dispatch 1",
        &[
            ("break squared if x > 2.5", "", ""),
            ("continue", "tour.rgen:11", ""),
            ("print x * x + 1", "", "10"),
            ("up", "", ""),
            ("watch sum", "", ""),
            ("continue", "", "14"),
            ("reverse-continue", "tour.rgen:17", "5"),
            ("delete", "", ""),
            ("continue", "tour.rgen:23", "division-by-zero"),
            ("print totals[0]", "", "124"),
            ("print summ", "", "no variable `summ`"),
        ],
    );
}

#[test]
fn a_launch_id_or_dispatch_out_of_range_is_refused() {
    scenes().run("explain sign.toml --at 8,0").exits(2).says("8 × 8");
    scenes().run("debug sign.toml --at 0,0 --dispatch 1").exits(2).says("dispatch");
}

#[test]
fn a_runaway_record_ends_at_its_limit() {
    let folder = scenes();
    folder.edit("tour.rgen", "i <= 3", "i != int(divisor) - 9");
    folder.run_with_input("debug tour.toml --at 0 --dispatch 0", "").exits(3).says("limit of 128 MiB");
}

#[test]
fn rays_are_written_as_gltf() {
    let folder = scenes();
    let record: Value = folder.run("explain sign.toml --at 4,4 --rays rays.glb --json").exits(0).json();
    assert_eq!(record["run"]["events"][0]["hit"]["t"], 5.0);
    // The file has the triangle that was met, so a ray finds it there too.
    let job =
        spvray::Job::new().set("meshes.met.file", folder.path("rays.glb")).set("top_levels.all.instances", ["met"]);
    let hits = job.trace("all").hits([([-1, -1, 0], [0, 0, -1])]).unwrap();
    assert_eq!(hits[0].map(|hit| hit.t), Some(5.0));
}

#[test]
fn the_manual_shows_what_the_commands_print() {
    let (folder, manual) = (scenes(), std::fs::read_to_string(project("docs/debugging.md")).unwrap());
    let blocks =
        Vec::from_iter(manual.split("```console\n$ spvray ").skip(1).map(|rest| rest.split("```").next().unwrap()));
    assert!(blocks.len() >= 2);
    for (arguments, shown) in blocks.into_iter().map(|block| block.split_once('\n').unwrap()) {
        let typed = Vec::from_iter(shown.lines().filter_map(|line| line.strip_prefix("(spvray) ")));
        assert_eq!(folder.run_with_input(arguments, &typed.join("\n")).out, shown);
    }
}

#[test]
fn a_hit_shows_its_normal_and_attributes_and_a_skipped_any_hit_shader() {
    let folder = scenes();
    let sign = folder.run("explain sign.toml --at 4,4 --json").exits(0).json();
    assert_eq!(sign["run"]["events"][0]["hit"]["normal"], serde_json::json!([0.0, 0.0, 1.0]));
    folder.run("explain tour.toml --at 0,0 --dispatch 0").exits(0).says("attributes");
    folder.edit("tour.toml", "opaque = false", "opaque = true");
    folder
        .run("explain tour.toml --at 0,0 --dispatch 0")
        .says("the any-hit shader `veil` does not run, since the geometry is opaque");
}
