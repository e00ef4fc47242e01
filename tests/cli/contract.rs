//! What scripts rely on: exit statuses, JSON, the shared flags and the files that `run` writes.

use std::process::Command;

use serde_json::json;

use crate::{Folder, RIGHT, SPVRAY, WRONG, paint};

#[test]
fn the_exit_status_tells_the_worst_that_happened() {
    let folder = Folder::for_painting();
    for (job, status, text) in [
        (paint(0, 1, RIGHT), 0, "1 of 1 expectation met"),
        (paint(0, 1, WRONG), 1, "got 411, expected 7"),
        (paint(0, 1, "{ expect = 'nothing', value = 1 }"), 2, "`nothing`"),
        (paint(0, 0, ""), 3, "division-by-zero"),
        (paint(0, 0, WRONG), 3, "expected 7"),
    ] {
        folder.write("job.toml", job);
        folder.run("run job.toml").exits(status).says(text);
        folder.run("run job.toml --json").exits(status).json();
    }
}

#[test]
fn json_has_the_dispatches_and_the_findings() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 0, "")).with_shader(
        "trace.rgen",
        "\nlayout(binding = 0) uniform accelerationStructureEXT scene; layout(location = 0) rayPayloadEXT int unused;
        void main() { for (int i = 0; i < 3; i++) traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 1, 0); }",
    );
    let report = folder.run("run --json job.toml").json();
    let finding = &report["findings"][0];
    assert_eq!((&finding["kind"], &finding["count"]), (&json!("division-by-zero"), &json!(12)));
    assert_eq!((&finding["at"]["file"], &finding["at"]["line"]), (&json!("paint.rgen"), &json!(9)));

    let job = "version = 1\nshaders.trace = 'trace.rgen.spv'\npipelines.main = { raygen = 'trace', miss = [{}] }
        top_levels.scene.instances = []\nsteps = [{ dispatch = 'main', size = [5, 2], repeat = 2 }]";
    let report = folder.with("job.toml", job).run("--json run job.toml").exits(0).json();
    let dispatches = report["dispatches"].as_array().unwrap();
    assert_eq!((dispatches.len(), &report["findings"]), (2, &json!([])));
    assert_eq!((&dispatches[1]["invocations"], &dispatches[1]["rays"]), (&json!(10), &json!(30)));
    assert!(dispatches[1]["seconds"].is_f64() && report["build_seconds"].is_f64(), "{report}");
}

#[test]
fn findings_can_be_allowed_turned_off_or_expected() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 0, ""));
    for flags in ["--allow division-by-zero", "--allow array-index,division-by-zero", "--checks off"] {
        assert_eq!(folder.run(&format!("run job.toml --json {flags}")).exits(0).json()["findings"], json!([]));
    }
    folder.run("run job.toml --allow array-index").exits(3);
    for (divisor, status) in [(0, 0), (1, 1)] {
        folder.write("job.toml", paint(0, divisor, "") + "findings = ['division-by-zero']");
        folder.run("run job.toml").exits(status);
    }
}

#[test]
fn out_has_every_writable_resource_and_a_region_keeps_the_launch_size() {
    let folder = Folder::for_painting().with("job.toml", paint(9, 1, RIGHT));
    folder.run("run job.toml --out deep/out").exits(0);
    assert_eq!(folder.list("deep/out"), ["numbers.bin", "picture.bin", "picture.exr", "picture.png"]);
    assert_eq!(folder.words("deep/out/numbers.bin"), [400, 401, 402, 403, 410, 411, 412, 413, 420, 421, 422, 423]);
    assert_eq!(folder.read("deep/out/picture.bin")[36..44], [1, 2, 9, 255, 2, 2, 0, 255]);
    for picture in ["deep/out/picture.png", "deep/out/picture.exr"] {
        assert_eq!(folder.pixels(picture).into_raw(), folder.read("deep/out/picture.bin"));
    }
    folder.run("run job.toml --region 2,1,9,1 --out crop").exits(0).says("expectations are not checked");
    assert_eq!(folder.words("crop/numbers.bin"), [0, 0, 0, 0, 0, 0, 412, 413, 0, 0, 0, 0]);
    folder.run("run job.toml --region 4,0,1,1").exits(2).says("outside");
}

#[test]
fn a_resource_name_cannot_leave_the_output_folder() {
    let script = "SHADER compute fill SPIRV-BIN FILE fill.comp.spv\nBUFFER ../b DATA_TYPE uint32 DATA 0 END
        PIPELINE compute p\nATTACH fill\nBIND BUFFER ../b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1";
    let fill = "\nlayout(binding = 0) buffer B { uint b; }; void main() { b = 5; }";
    let folder = Folder::new().with_shader("fill.comp", fill).with("job.amber", script);
    folder.run("run job.amber --out out").exits(0);
    assert_eq!(folder.words("out/%2E.%2Fb.bin"), [5]);
}

#[cfg(unix)]
#[test]
fn a_write_that_is_cut_short_leaves_the_earlier_files_whole() {
    let large = |blue| paint(blue, 1, "").replace("picture.size = [4, 3]", "picture.size = [64, 64]");
    let folder = Folder::for_painting().with("old.toml", large(1)).with("new.toml", large(2).replace(", 1]", ", 2]"));
    folder.run("run old.toml --out out").exits(0);
    let names = folder.list("out");
    let contents = || Vec::from_iter(names.iter().map(|name| folder.read(&format!("out/{name}"))));
    let before = contents();
    // The first file fits within this limit, and the second does not. The signal kills; ignored, it is a full disk.
    folder
        .run_after("trap '' XFSZ; ulimit -f 2", "run new.toml --out out")
        .exits(2)
        .says("picture.bin")
        .says("written");
    assert_eq!((&folder.list("out"), &contents()), (&names, &before));
    assert_eq!(folder.run_after("ulimit -c 0; ulimit -f 2", "run new.toml --out out").status, None);
    assert_eq!(contents(), before);
    folder.run("run new.toml --out out").exits(0);
    assert!(contents().iter().zip(&before).all(|(new, old)| new != old));
}

#[test]
fn an_endless_loop_runs_out_of_steps_and_writes_nothing() {
    let spin = "\nlayout(binding = 0) buffer B { uint b; };\nvoid main() {\n  while (b != 1) b += 2;\n}";
    let job = "version = 1\nshaders.spin = 'spin.comp.spv'\nbuffers.B.value = 0
        steps = [{ dispatch = 'spin', workgroups = 1 }]";
    let folder = Folder::new().with_shader("spin.comp", spin).with("job.toml", job);
    for flags in ["", "--checks off", "--allow step-budget"] {
        let arguments = format!("run job.toml --step-budget 10000 --out out {flags}");
        folder.run(&arguments).exits(3).says("step-budget").says("spin.comp:5");
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn bad_input_is_refused_with_its_cause_and_place() {
    let job = |shader| format!("version = 1\nshaders.s = '{shader}'\nsteps = [{{ dispatch = 's', workgroups = 1 }}]");
    let folder = Folder::for_painting().with("typo.comp", "#version 460\nvoid main() {\n  missing = 1;\n}");
    folder.write("cut.spv", &folder.read("paint.rgen.spv")[..102]);
    for (name, text, file, line, cause) in [
        ("syntax.toml", "version = 1\n[shaders\n".into(), "syntax.toml", Some(2), "`]`"),
        ("key.toml", "version = 1\n\nshader = 1".into(), "key.toml", Some(3), "`shaders`"),
        ("newer.toml", "version = 99".into(), "newer.toml", Some(1), "newer spvray"),
        ("absent.toml", job("absent.spv"), "absent.toml", Some(2), "absent.spv: cannot be read"),
        ("cut.toml", job("cut.spv"), "cut.toml", Some(2), "cut.spv"),
        ("typo.toml", job("typo.comp"), "typo.comp", Some(3), "missing"),
        ("draw.amber", "#!amber\nPIPELINE graphics p\nEND".into(), "draw.amber", Some(2), "graphics"),
        ("empty.amber", String::new(), "empty.amber", None, "no pipeline"),
        ("job.yaml", String::new(), "job.yaml", None, ".toml or .amber"),
    ] {
        folder.write(name, text);
        let ran = folder.run(&format!("run {name} --json")).exits(2);
        let error = &ran.json()["error"];
        assert_eq!((error["file"].as_str(), error["line"].as_u64()), (Some(file), line), "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause) && ran.err.contains(cause), "{error}");
    }
}

#[test]
fn bad_arguments_are_refused_by_name_and_in_json() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, ""));
    for (flags, cause) in [
        ("--threads 0", "--threads"),
        ("--checks most", "--checks"),
        ("--region 1,2,3", "X,Y,W,H"),
        ("--allow everything", "division-by-zero"),
        ("--device metal", "vulkan"),
        ("--out job.toml", "cannot be written"),
        ("--colour", "--colour"),
    ] {
        let ran = folder.run(&format!("run job.toml {flags} --json")).exits(2).says(cause);
        assert!(ran.json()["error"]["message"].as_str().unwrap().contains(cause), "{ran:?}");
    }
    folder.run("--version").exits(0).says(env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_missing_device_is_bad_input() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, ""));
    for command in ["run", "test"] {
        folder.run(&format!("{command} job.toml --device vulkan:no-such-device")).exits(2).says("Vulkan");
    }
}

#[test]
fn a_reader_that_goes_away_does_not_change_the_status() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, WRONG));
    let (_, writer) = std::io::pipe().unwrap();
    folder.launch(Command::new(SPVRAY).args(["run", "job.toml"]).stdout(writer)).exits(1);
}

#[test]
fn a_row_past_the_end_of_a_local_array_reads_zero_and_spoils_nothing() {
    let shader = "
        layout(constant_id = 0) const int ROW = 2;
        layout(binding = 0) buffer numbers { uint all[]; };
        uint before[2][2], between[2], after[2][2];
        void main() {
            uint i = all[0];
            between[i] = 7;
            before[ROW][i] = 8;
            after[ROW][i] = 9;
            all[1] = between[i] + before[ROW][i] + after[ROW][i];
        }";
    let job = "version = 1
        shaders.it = 'it.comp.spv'
        buffers.numbers.length = 2
        steps = [{ dispatch = 'it', workgroups = 1 }, { expect = 'numbers', value = [0, 7] }]";
    let folder = Folder::new().with_shader("it.comp", shader).with("job.toml", job);
    folder.run("run job.toml --checks off").exits(0);
    folder.run("run job.toml").exits(3).says("array-index");
}
