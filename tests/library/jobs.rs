//! Building, running and reading whole jobs.

use serde::Deserialize;
use spvray::{Checks, ErrorKind, Job, Result};

use crate::{SCENE, WithSource, assert_says};

/// Each of three invocations writes a row.
fn rows() -> Job {
    let code = "#extension GL_EXT_debug_printf : enable
        layout(constant_id = 0) const int OFFSET = 0;
        struct Row { vec3 at; int id; bool odd; };
        layout(binding = 0) uniform Params { layout(row_major) mat2 turn; float scale; };
        layout(binding = 1) buffer Rows { Row all[]; };
        void main() {
            int id = int(gl_GlobalInvocationID.x);
            all[id] = Row(vec3(turn[1], scale * id), id + OFFSET, id % 2 == 1);
            debugPrintfEXT(\"row %d\", id);
        }";
    Job::new()
        .source("fill", "compute", code)
        .set("buffers.Params.value.turn", [[1, 2], [3, 4]])
        .set("buffers.Params.value.scale", 0.5)
        .set("buffers.Rows.length", 3)
        .set("steps[].dispatch", "fill")
        .set("steps[-1].workgroups", 3)
}

#[test]
fn values_are_set_and_read_by_name() -> Result<()> {
    #[derive(Deserialize, PartialEq, Debug)]
    struct Row {
        odd: bool,
        id: i32,
    }
    let outputs = rows().set("shaders.fill.constants.OFFSET", -1).run()?;
    let expected = [(false, -1), (true, 0), (false, 1)].map(|(odd, id)| Row { odd, id });
    assert_eq!(outputs.get::<Vec<Row>>("Rows")?, expected);
    assert_eq!(outputs.get::<[f32; 3]>("Rows.all[2].at")?, [3.0, 4.0, 1.0]);
    assert_eq!(outputs.get::<f32>("Rows[-1].at.z")?, 1.0);
    assert_eq!(outputs.get::<[f32; 4]>("Params.turn")?, [1.0, 2.0, 3.0, 4.0]);
    // In memory the matrix goes row after row, 16 bytes apart.
    assert_eq!(outputs.bytes("Params")?[16..20], 2f32.to_le_bytes());
    assert_eq!(outputs.printed(), ["row 0", "row 1", "row 2"]);
    assert_says(outputs.get::<f32>("Rows.all[3].at.x"), "it has 3 elements");
    assert_says(outputs.get::<f32>("Params.scael"), "did you mean `scale`?");
    assert_says(outputs.get::<u32>("Params.scale"), "expected u32");
    assert_says(outputs.get::<f32>("Rowz"), "did you mean `Rows`?");
    Ok(())
}

#[test]
fn a_mistake_is_reported_at_the_line_of_rust_that_made_it() {
    let here = |line| format!("jobs.rs:{line}");
    assert_says(rows().set("buffers.Params.value.scael", 1).run(), &here(line!()));
    assert_says(rows().set("buffers.Params.value.scale", None::<f32>).run(), &here(line!()));
    assert_says(rows().allow("nonsense").run(), &here(line!()));
    assert_says(rows().call("nonsense").run(), &here(line!()));
    assert_says(rows().set("steps[2].repeat", 1).run(), "the list has 1 items");
    assert_says(rows().set("version.major", 1).run(), "not a table");
    assert_says(rows().set("steps[x]", 1).run(), "is not a key");
    assert_eq!(Job::from_file("missing.toml").run().unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn findings_fail_a_job_unless_it_lists_them() -> Result<()> {
    let faulty = rows().set("buffers.Rows.length", 2);
    assert_eq!(faulty.run().unwrap_err().findings()[0].launch_ids, [[2, 0, 0]]);
    let outputs = faulty.clone().set("findings", ["buffer-range"]).run()?;
    assert_eq!(outputs.findings()[0].shader.as_deref(), Some("fill"));
    assert!(faulty.checks(Checks::Off).threads(1).run()?.findings().is_empty());
    assert_eq!(rows().set("findings", ["buffer-range"]).run().unwrap_err().kind(), ErrorKind::Expectation);
    let endless =
        Job::new().source("code", "compute", "int spin(int n) { while (n != 1) n += 2; return n; } void main() {}");
    assert_says(endless.step_budget(1000).call("spin").args(0).run(), "step-budget");
    Ok(())
}

#[test]
fn images_are_read_and_saved() -> Result<()> {
    let outputs = Job::from_file(SCENE).set("shaders.sky.defines.UNUSED", 1).run()?;
    let picture = outputs.image("picture")?;
    assert_eq!((picture.width(), picture.texels().len()), (65, 65 * 65));
    assert_eq!((picture.texel(0, 0), picture.texel(32, 32)), ([0.6, 0.8, 1.0, 1.0], [0.8, 0.4, 0.2, 1.0]));
    let folder = tempfile::tempdir().unwrap();
    picture.save(folder.path().join("new/ball.PNG"))?;
    let saved = image::open(folder.path().join("new/ball.PNG")).unwrap().into_rgba8();
    assert_eq!(saved[(32, 32)].0, [204, 102, 51, 255]);
    assert_says(picture.save(folder.path().join("ball.gif")), ".png or .exr");
    Ok(())
}

#[test]
fn amberscript_runs_but_has_no_keys() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("script.amber");
    std::fs::write(&path, "#!amber\nBUFFER few DATA_TYPE uint8 DATA 1 2 3 END\nEXPECT few IDX 1 EQ 2\n").unwrap();
    assert_eq!(Job::from_file(&path).run()?.bytes("few")?, [1, 2, 3]);
    assert_says(Job::from_file(&path).set("subgroup_size", 4).run(), "AmberScript has no keys");
    Ok(())
}

#[test]
fn a_record_has_the_rays_of_the_job_and_not_of_its_small_tests() -> spvray::Result<()> {
    let job = Job::from_file(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shaders/scene.toml"));
    let (middle, corner) = (job.explain([32, 32, 0])?, job.explain([0, 0, 0])?);
    // The middle ray runs down the z axis to a unit ball.
    let ([ray], true) = (&middle.rays[..], middle.complete && middle.findings.is_empty()) else { panic!("{middle}") };
    approx::assert_relative_eq!(ray.origin[2] + ray.hit.unwrap().t * ray.direction[2], 1.0, epsilon = 1e-5);
    assert_eq!(corner.rays[0].hit, None);
    assert!(corner.to_string().contains("miss shader `sky`") && corner.json().contains(r#""launch_id":[0,0,0]"#));
    Ok(())
}
