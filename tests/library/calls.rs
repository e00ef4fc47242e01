//! Calling one function.

use serde::{Deserialize, Serialize};
use serde_json::json;
use spvray::{ErrorKind, Job, Result};

use crate::{SCENE, WithSource, assert_says, glsl};

/// A file with no stage and no `main`.
fn functions(code: &str) -> Job {
    Job::new().set("shaders.code.source", glsl(code))
}

#[test]
fn a_function_that_main_does_not_call_can_be_called() -> Result<()> {
    let job = Job::new().source("code", "miss", "int twice(int n) { return 2 * n; } void main() {}");
    assert_eq!(job.call("twice").args(-21).run()?.returned::<i32>()?, -42);
    assert_says(job.call("twise").run(), "did you mean `twice`?");
    assert_says(job.call("twice").run(), "`int n` is not given");
    assert_says(job.call("twice").args(0.5).run(), "0.5 does not fit in int");
    Ok(())
}

#[test]
fn out_and_inout_parameters_come_back() -> Result<()> {
    let job = functions(
        "void bump(inout uint n) { n += 3; }
         float split(float x, inout uint calls, out float whole) { bump(calls); return modf(x, whole); }",
    );
    let results = job.call("split").args((2.25, 7)).run()?;
    assert_eq!(
        (results.returned::<f32>()?, results.get::<u32>("calls")?, results.get::<f32>("whole")?),
        (0.25, 10, 2.0)
    );
    Ok(())
}

#[test]
fn an_unwritten_result_is_a_finding_only_if_it_is_read() -> Result<()> {
    let rays = (0..70).map(|case| ([2 * (case % 2), 0, 3], [0, 0, -1]));
    let results = Job::from_file(SCENE).call("ball.enter_sphere").run_each(rays)?;
    assert_eq!((results[68].returned::<bool>()?, results[68].get::<f32>("t")?), (true, 2.0));
    assert!(!results[69].returned::<bool>()?);
    let error = results[69].get::<f32>("t").unwrap_err();
    assert_eq!((error.kind(), &*error.findings()[0].kind), (ErrorKind::Finding, "undefined-value"));

    let step = |result| json!({ "call": "ball.enter_sphere", "given": [[2, 0, 3], [0, 0, -1]], "result": result });
    Job::from_file(SCENE).set("steps", step(json!({ "return": false }))).run()?;
    assert_says(Job::from_file(SCENE).set("steps", step(json!({ "t": 0 }))).run(), "undefined-value");
    Ok(())
}

#[test]
fn a_parameter_named_as_a_hit_is_not_one() -> Result<()> {
    let step = json!({ "call": "ball.enter_sphere", "given": [[0, 0, 3], [0, 0, -1]], "result": { "t": 2 } });
    Job::from_file(SCENE).set("steps", step).run().map(drop)
}

#[test]
fn every_kind_of_value_passes_both_ways() -> Result<()> {
    let job = functions(
        "struct All { bool flag; int8_t tiny; float16_t half_; uint64_t wide; double exact; i16vec2 pair[2]; mat2x3 matrix; };
         All turn(All it) {
             return All(!it.flag, -it.tiny, -it.half_, ~it.wide, -it.exact, i16vec2[](it.pair[1], it.pair[0]), -it.matrix);
         }",
    );
    let (pair, matrix) = ([[1, -2], [3, -4]], [[1, 2, 3], [4, 5, 6]]);
    let results = job.call("turn").given("it", (true, 100, 0.5, u64::MAX - 5, 0.1, pair, matrix)).run()?;
    type Mixed = (bool, i8, f32, u64, f64, [[i16; 2]; 2], [[f32; 3]; 2]);
    let got: Mixed = results.returned()?;
    assert_eq!(got, (false, -100, -0.5, 5, -0.1, [[3, -4], [1, -2]], [[-1.0, -2.0, -3.0], [-4.0, -5.0, -6.0]]));
    assert_eq!(results.get::<[f32; 6]>("return.matrix")?, [-1.0, -2.0, -3.0, -4.0, -5.0, -6.0]);
    assert_eq!(results.get::<f32>("return.matrix[1].y")?, -5.0);
    assert_says(results.get::<u8>("return.tiny"), "-100");
    assert_says(results.get::<[f32; 2]>("return.matrix[0]"), "vec3");
    assert_says(results.get::<f32>("return.matrix[2]"), "it has 2 elements");
    Ok(())
}

#[test]
fn structs_go_by_their_members_names() -> Result<()> {
    #[derive(Serialize, Deserialize, PartialEq, Debug)]
    struct Span {
        end: f32,
        start: f32,
    }
    let job =
        functions("struct Span { float start, end; }; Span grow(Span it) { return Span(it.start - 1, 2 * it.end); }");
    let grown: Span = job.call("grow").args([Span { start: 0.0, end: f32::INFINITY }]).run()?.returned()?;
    assert_eq!(grown, Span { start: -1.0, end: f32::INFINITY });
    Ok(())
}

#[test]
fn overloads_are_chosen_by_their_types() -> Result<()> {
    let job = functions("float size(float x) { return abs(x); } float size(vec2 v) { return length(v); }");
    assert_says(job.call("size").args(1).run(), "`size(float)` or `size(vec2)`");
    assert_eq!(job.call("size(vec2)").args([3, 4]).run()?.returned::<f32>()?, 5.0);
    assert_eq!(job.call("code.size(float)").args(-2).run()?.returned::<f32>()?, 2.0);
    Ok(())
}

#[test]
fn globals_built_ins_and_resources_reach_a_function() -> Result<()> {
    let job = functions(
        "uint state = gl_LaunchIDEXT.x + 1;
         layout(binding = 0) buffer Log { uint last; };
         layout(push_constant) uniform Push { uint stride; };
         uint next() { last = state; return state += stride; }",
    );
    let test = job.set("buffers.Log.value", 0).call("next").set("push_constants.stride", 10);
    let results = test.clone().given("gl_LaunchIDEXT.x", 4).run()?;
    assert_eq!((results.get::<u32>("state")?, results.outputs().get::<u32>("Log.last")?), (15, 5));
    assert_eq!(test.given("state", 100).run()?.returned::<u32>()?, 110);
    Ok(())
}

#[test]
fn textures_and_addresses_can_be_arguments() -> Result<()> {
    let job = functions(
        "layout(buffer_reference) buffer Numbers { float all[]; };
         float scaled(sampler2D map, Numbers numbers) { return textureLod(map, vec2(0.5), 0).g * numbers.all[1]; }",
    );
    let job = job.set("images.map", json!({ "size": [1, 1], "fill": [0, 3, 0, 0] }));
    let job = job.set("buffers.numbers", json!({ "type": "float[]", "value": [5, 7] }));
    assert_eq!(job.call("scaled").args("&numbers").run()?.returned::<f32>()?, 21.0);
    Ok(())
}

#[test]
fn a_finding_names_its_line_and_its_cases() -> Result<()> {
    let job = functions("\nint share(int n) { return 12 / n; }");
    let error = job.call("share").run_each([1, 0, 3]).unwrap_err();
    let [finding] = error.findings() else { panic!("{error}") };
    assert_eq!((&*finding.kind, finding.location.as_ref().unwrap().line), ("division-by-zero", 6));
    assert_eq!(finding.launch_ids, [[1, 0, 0]]);
    assert_eq!(job.allow("division-by-zero").call("share").run_each([1, 0, 3])?[2].returned::<i32>()?, 4);
    Ok(())
}

#[test]
fn a_wrong_answer_in_a_job_file_names_its_case() {
    let job = Job::from_file(SCENE).set("steps[2].cases[1].returns", 0.5);
    let error = job.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Expectation);
    assert_says::<()>(Err(error), "case 1 (examples/shaders/scene.toml:38), return: got 1.0, expected 0.5");
}

#[test]
fn an_include_file_may_be_saved_on_windows() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("é t.GLSL");
    std::fs::write(&path, "\u{feff}#define HALF \\\r\n 0.5\r\nfloat halve(float x) { return HALF * x; } // end")
        .unwrap();
    assert_eq!(Job::new().shader("file", path).call("halve").args(3).run()?.returned::<f32>()?, 1.5);
    Ok(())
}

#[test]
fn what_cannot_run_alone_is_refused() {
    let job = Job::new().source("code", "fragment", "float slope(float x) { return dFdx(x); } void main() {}");
    assert_says(job.call("slope").args(1).run(), "OpDPdx in a function that runs alone is not supported");
    let job = functions("float first(float many[5000]) { return many[0]; } void nothing() {}");
    assert_says(job.call("first").run(), "1 to 4096 words");
    assert_says(job.call("nothing").run_each(vec![json!({}); 65_536]), "1 to 65535 cases");
    assert_says(functions("float broken() { return x; }").call("broken").run(), "undeclared identifier");
}
