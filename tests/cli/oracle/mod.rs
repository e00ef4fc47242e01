//! `spvray compare` and `run --vary`. With no Vulkan, the tests that need it are skipped and say so.

mod chaos;
mod corruptions;
mod freedoms;
mod mutants;
mod programs;

use serde_json::json;

use crate::vulkan::has_vulkan;
use crate::{Folder, paint};

/// A job whose one invocation writes floats to `results.all`, with a triangle that has an edge along x = 0.
fn computing(body: &str, steps: usize) -> Folder {
    let shader = format!(
        "
        #extension GL_EXT_ray_query : require
        layout(binding = 0) buffer results {{ float all[]; }};
        layout(binding = 1) uniform accelerationStructureEXT scene;
        layout(push_constant) uniform Push {{ float one; uint frame; }};
        float hits(float x) {{
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, 0, 0xff, vec3(x, 0, 1), 0, vec3(0, 0, -1), 9);
            while (rayQueryProceedEXT(query)) {{}}
            return float(rayQueryGetIntersectionTypeEXT(query, true));
        }}
        void main() {{ {body} }}"
    );
    let job = format!(
        "version = 1
        shaders.it = 'it.comp.spv'
        meshes.it.positions = [[0, -1, 0], [1, 0, 0], [0, 1, 0]]
        top_levels.scene.instances = ['it']
        buffers.results.length = 2
        steps = {{ dispatch = 'it', workgroups = 1, push_constants = [1, 'frame'], repeat = {steps} }}"
    );
    Folder::new().with_shader("it.comp", &shader).with("job.toml", job)
}

/// The exit status, and the verdict and freedoms of the worst element.
fn judged(folder: &Folder, values: [f32; 2]) -> (i32, serde_json::Value) {
    folder.write("gpu/results.bin", bytemuck::cast_slice(&values));
    let ran = folder.run("compare job.toml --against gpu --json");
    let worst = &ran.json()["resources"][0]["worst"][0];
    (ran.status.unwrap(), json!([worst["verdict"], worst["freedoms"]]))
}

#[test]
fn a_ray_at_an_edge_may_go_either_way_and_no_other_may() {
    let folder = computing("all[0] = hits(1e-8); all[1] = hits(0.25);", 1);
    assert_eq!(judged(&folder, [1.0, 1.0]), (0, json!([null, null])));
    assert_eq!(judged(&folder, [0.0, 1.0]), (0, json!(["explained", ["edge"]])));
    assert_eq!(judged(&folder, [1.0, 0.0]), (1, json!(["mismatch", []])));
    assert_eq!(judged(&folder, [0.5, 1.0]), (1, json!(["mismatch", []])));
    let varied = folder.run("run job.toml --vary --json").exits(0).json();
    assert_eq!(varied["vary"]["freedoms"], json!({ "edge": 1 }));
}

#[test]
fn a_product_may_be_fused_unless_it_is_precise() {
    // (1 + 2^-12)^2 is 1 + 2^-11 + 2^-24, whose last term only a fused operation keeps.
    let body = "float x = one + 1.0 / 4096.0; float y = x * x - (1.0 + 1.0 / 2048.0); all[0] = y * 16777216.0;";
    assert_eq!(judged(&computing(body, 1), [1.0, 0.0]), (0, json!(["explained", ["fusing"]])));
    assert_eq!(judged(&computing(&body.replace("float y", "precise float y"), 1), [64.0, 0.0]).0, 1);
}

#[test]
fn a_result_that_scatters_is_unstable_and_fails() {
    let folder =
        computing("all[0] = fract(43758.5 * sin(1000.0 * one)); all[1] = fract(12345.6 * sin(2000.0 * one));", 1);
    assert_eq!(judged(&folder, [0.123_456, 0.654_321]), (1, json!(["unstable", []])));
}

#[test]
fn what_follows_from_an_earlier_difference_is_downstream() {
    let folder = computing("if (frame == 0) all[0] = hits(1e-8); else all[1] = 5.0 * all[0];", 2);
    assert_eq!(judged(&folder, [0.0, 0.0]).0, 0);
    let report = folder.run("compare job.toml --against gpu --json").json();
    assert_eq!(report["verdicts"]["downstream"], 1, "{report}");
    assert_eq!(judged(&folder, [0.0, 3.0]).0, 1);
}

#[test]
fn a_picture_is_judged_from_a_png_and_findings_come_first() {
    let folder = Folder::for_painting().with("job.toml", paint(9, 1, "")).with("other.toml", paint(90, 1, ""));
    folder.run("run other.toml --out out").exits(0);
    folder.write("gpu/picture.png", folder.read("out/picture.png"));
    let report = folder.run("compare job.toml --against gpu --json").exits(1).json();
    // The two columns on the left have the other blue.
    assert_eq!((&report["verdicts"]["mismatch"], &report["verdicts"]["match"]), (&json!(6), &json!(6)));
    folder.run("compare other.toml --against gpu").exits(0).says("`numbers` was not compared");
    folder.write("job.toml", paint(90, 0, ""));
    folder.run("compare job.toml --against gpu").exits(3).says("division-by-zero");
}

#[test]
fn a_driver_that_crashes_is_no_bare_signal() {
    let shader = "
        #extension GL_EXT_buffer_reference_uvec2 : require
        layout(buffer_reference) buffer Nowhere { uint word; };
        layout(push_constant) uniform Push { uvec2 address; };
        void main() { Nowhere(address).word = 1; }";
    let job = "version = 1\nshaders.it = 'it.comp.spv'
        steps = { dispatch = 'it', workgroups = 1, push_constants = { address = [16, 0] } }";
    let folder = Folder::new().with_shader("it.comp", shader).with("job.toml", job);
    // Only a driver that runs on the CPU crashes the process, and a GPU should not be made to fault.
    if has_vulkan() && !folder.run("run job.toml --device vulkan:llvmpipe").err.contains("no Vulkan device matches") {
        let ran = folder.run("run job.toml --device vulkan:llvmpipe --json").exits(2).says("the Vulkan driver crashed");
        assert!(ran.json()["error"]["message"].is_string());
    }
}
