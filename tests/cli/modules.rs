//! Five modules as people paste them, some of them invalid. They are in `$SHARED/modules`, so these tests are opt-in.

use serde_json::{Value, json};

use crate::Folder;

const TRIANGLE: &str = "positions = [[2, -1, -1], [2, 1, -1], [2, 0, 1]]";

fn with_module(name: &str) -> Folder {
    let shared = std::env::var("SHARED").expect("SHARED names the folder of shared cases");
    Folder::new().with("module.txt", std::fs::read(format!("{shared}/modules/{name}")).unwrap())
}

fn job(rest: &str) -> String {
    format!("version = 1\nshaders.it = 'module.txt'\n{rest}")
}

fn each<'v>(list: &'v Value, key: &str) -> Vec<&'v Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

fn queries(record: &Value) -> Vec<&Value> {
    record["run"]["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "query").collect()
}

#[test]
#[ignore = "needs the shared cases"]
fn every_query_operation_runs_in_four_scenes() {
    let folder = with_module("rayQuery-allOps.rgen.txt");
    let (veil, crate_) = (format!("{TRIANGLE}, opaque = false"), "boxes = [[0.25, -1, -1, 3, 1, 1]]");
    for (mesh, instances, changes, hit, findings) in [
        (TRIANGLE, "[]", json!([]), json!([null, null]), json!(["query-state", "undefined-value"])),
        (TRIANGLE, "['it']", json!([]), json!(["triangle", 2.0]), json!(["undefined-value"])),
        (&veil, "['it']", json!(["terminate", "confirm"]), json!(["triangle", 2.0]), json!([])),
        (crate_, "['it']", json!(["generate", "terminate"]), json!(["box", 0.5]), json!([])),
    ] {
        let rest = format!(
            "meshes.it = {{ {mesh} }}
            top_levels.rtas.instances = {instances}
            buffers.Log.value = [7, 9]
            steps = [{{ dispatch = 'it', size = 1 }}, {{ expect = 'Log', value = [0, 0] }}]"
        );
        folder.write("job.toml", job(&rest));
        let report = folder.run("run job.toml --checks all --json").json();
        let mut kinds = each(&report["findings"], "kind");
        kinds.sort_by_key(|kind| kind.as_str());
        assert_eq!((json!(kinds), &report["failures"]), (findings, &json!([])), "{rest}");

        let record = folder.run("explain job.toml --at 0 --json").json();
        let [query] = queries(&record)[..] else { panic!("{record}") };
        assert_eq!(
            json!([query["origin"], query["direction"], query["t_max"]]),
            json!([[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], 9999.0])
        );
        assert_eq!(json!([query["hit"]["type"], query["hit"]["t"]]), hit);
        let mut operations = each(&query["operations"], "kind");
        operations.retain(|kind| *kind != "get" && *kind != "proceed");
        assert_eq!(json!(operations), changes);
    }
}

#[test]
#[ignore = "needs the shared cases"]
fn each_invocation_initialises_three_queries_with_its_own_ray() {
    let rest = format!(
        "meshes.it = {{ {TRIANGLE} }}
        top_levels.rtas.instances = ['it']
        buffers.Rays.value = {{ for_each = 12, value = {{ pos = [0, 0, 'index'], dir = [1, 0, 0], tmax = 9 }} }}
        steps = {{ dispatch = 'it', size = [2, 3, 2] }}"
    );
    let folder = with_module("rayQuery-no-cse.rgen.txt").with("job.toml", job(&rest));
    folder.run("run job.toml --checks all").exits(0);
    for index in 0..12 {
        let at = format!("{},{},{}", index % 2, index / 2 % 3, index / 6);
        let record = folder.run(&format!("explain job.toml --json --at {at}")).exits(0).json();
        let got = queries(&record).into_iter().map(|it| json!([it["flags"], it["cull_mask"], it["origin"][2]]));
        let z = f64::from(index);
        assert_eq!(Value::from_iter(got), json!([[0, 16, z], [1, 32, z], [0, 16, z]]));
    }
    folder.edit("job.toml", "for_each = 12", "for_each = 11");
    let findings = &folder.run("run job.toml --checks all --json").exits(3).json()["findings"];
    assert_eq!(json!([each(findings, "kind"), each(findings, "launch_ids")]), json!([["buffer-range"], [[[1, 2, 1]]]]));
}

#[test]
#[ignore = "needs the shared cases"]
fn an_nv_shader_stores_into_its_record() {
    let rest = format!(
        "shaders.sky = 'sky.rmiss.spv'
        pipelines.main = {{ raygen = {{ group = 'it', value = {{}} }}, miss = 'sky' }}
        meshes.it = {{ {TRIANGLE} }}
        top_levels.accNV.instances = ['it']
        steps = [{{ dispatch = 'main', size = 1 }}, {{ expect = 'main.raygen', record = 0, value = {{ arr = [0, 0, 0, 1] }} }}]"
    );
    let sky = "\nlayout(location = 0) rayPayloadInEXT vec4 payload; void main() { payload = vec4(1, 2, 3, 4); }";
    let folder = with_module("RayGenShader.rgen.txt").with_shader("sky.rmiss", sky).with("job.toml", job(&rest));
    let report = folder.run("run job.toml --checks all --json").exits(3).json();
    let kinds = json!(["missing-location", "undefined-value"]);
    assert_eq!((json!(each(&report["findings"], "kind")), &report["failures"]), (kinds, &json!([])));

    // %51 is the constant 0.
    folder.edit("module.txt", "41 42 44", "41 42 51");
    folder.edit("job.toml", "arr = ", "pad = [1, 2, 3, 4], arr = ");
    folder.run("run job.toml --checks all").exits(0);
}

#[test]
#[ignore = "needs the shared cases"]
fn a_fragment_shader_counts_links_and_steps_by_its_lines() {
    let rest =
        "buffers.src_link_offsets.value.fragments = { 5.next = 2, 2.next = 7, 7.next = 0, 3.next = 4, 4.next = 3 }
        steps = [{ dispatch = 'it', inputs.inv = [0, 5, 3] }, { expect = 'outv', value = [0, 3, 128] }]";
    let folder = with_module("count-depth.frag.spvasm").with("job.toml", job(rest));
    folder.run("run job.toml --checks all").exits(0);
    let replies = folder.run_with_input("debug job.toml --at 0 --json", &"step\n".repeat(6)).exits(0).json();
    let place = |at: &Value| format!("{}:{}", at["file"].as_str().unwrap(), at["line"]);
    let places = Vec::from_iter(each(&replies["commands"], "at").into_iter().map(place));
    assert_eq!(
        places,
        [
            "csgpainter.sc:342",
            "core.sc:206",
            "csgpainter.sc:343",
            "csgpainter.sc:344",
            "csgpainter.sc:368",
            "core.sc:2344"
        ]
    );
}
