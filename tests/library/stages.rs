//! Running one shader alone.

use serde_json::json;
use spvray::{Job, Result};

use crate::{SCENE, WithSource, assert_says};

#[test]
fn a_closest_hit_shader_sees_what_is_given() -> Result<()> {
    let job = Job::new().source(
        "hit",
        "closest_hit",
        "struct Payload { vec3 at; float weight; int id; };
         layout(location = 0) rayPayloadInEXT Payload payload;
         layout(shaderRecordEXT) buffer Record { float gain; };
         hitAttributeEXT vec2 uv;
         void main() {
             payload.at = gl_ObjectRayOriginEXT + gl_HitTEXT * gl_ObjectRayDirectionEXT;
             payload.weight *= gain * uv.y;
             payload.id = 10 * gl_PrimitiveID + gl_InstanceCustomIndexEXT;
         }",
    );
    assert_says(job.invoke("hit").run(), "give this step a `record");
    let results = job
        .invoke("hit")
        .set("record.value.gain", 3)
        .given("payload.weight", 2)
        .given("attributes", [0.5, 0.25])
        .given("gl_WorldRayOriginEXT", [12, 4, 6])
        .given("gl_ObjectToWorldEXT", [[2, 0, 0], [0, 2, 0], [0, 0, 2], [10, 0, 0]])
        .given("gl_HitTEXT", 4)
        .given("gl_PrimitiveID", 7)
        .given("gl_InstanceCustomIndexEXT", 5)
        .run()?;
    assert_eq!(results.get::<([f32; 3], f32, i32)>("payload")?, ([1.0, 2.0, 1.0], 1.5, 75));
    Ok(())
}

#[test]
fn an_any_hit_shader_gives_its_verdict_from_within_a_function() -> Result<()> {
    let job = Job::new().source(
        "cut",
        "any_hit",
        "layout(location = 0) rayPayloadInEXT int seen;
         void judge() { if (gl_PrimitiveID == 1) ignoreIntersectionEXT; if (gl_PrimitiveID == 2) terminateRayEXT; }
         void main() { seen += 1; judge(); seen += 10; }",
    );
    let results = job.invoke("cut").given("payload", 100).run_each((0..3).map(|id| json!({ "gl_PrimitiveID": id })))?;
    let all = results.iter().map(|it| Ok((it.get("payload")?, it.get("ignored")?, it.get("terminated")?)));
    assert_eq!(all.collect::<Result<Vec<_>>>()?, [(111, false, false), (101, true, false), (101, false, true)]);
    Ok(())
}

#[test]
fn an_intersection_shader_keeps_its_closest_report_within_the_range() -> Result<()> {
    let job = Job::new().source(
        "slabs",
        "intersection",
        "hitAttributeEXT float range;
         void report(float t, uint kind) { range = gl_RayTmaxEXT; reportIntersectionEXT(t, kind); }
         void main() { report(5, 1); report(2, 2); report(3, 3); }",
    );
    let ranges = [(0.0, 9.0), (2.5, 4.0), (6.0, 9.0)];
    let results =
        job.invoke("slabs").run_each(ranges.map(|it| json!({ "gl_RayTminEXT": it.0, "gl_RayTmaxEXT": it.1 })))?;
    assert_eq!(results[0].get::<(bool, f32, u32, f32)>("")?, (true, 2.0, 2, 5.0));
    assert_eq!(results[1].get::<(bool, f32, u32, f32)>("")?, (true, 3.0, 3, 4.0));
    assert_eq!(results[2].get::<Option<f32>>("t")?, None);
    assert_says(results[2].get::<f32>("t"), "nothing was hit");
    Ok(())
}

#[test]
fn a_shader_that_runs_alone_can_trace_and_call() -> Result<()> {
    let job = Job::from_file(SCENE)
        .source("dim", "callable", "layout(location = 0) callableDataInEXT vec3 color; void main() { color /= 2; }")
        .source(
            "mirror",
            "miss",
            "layout(binding = 0) uniform accelerationStructureEXT scene;
             layout(location = 0) rayPayloadInEXT vec3 color;
             layout(location = 1) callableDataEXT vec3 data;
             void main() {
                 traceRayEXT(scene, 0, 0xff, 0, 0, 0, vec3(0, 0, 5), 0, gl_WorldRayDirectionEXT, 9, 0);
                 data = color;
                 executeCallableEXT(0, 1);
                 color = data;
             }",
        );
    assert_eq!(
        job.invoke("dim").given("callable_data", [2, 4, 6]).run()?.get::<[f32; 3]>("callable_data")?,
        [1., 2., 3.]
    );
    assert_eq!(job.invoke("mirror").run()?.get::<[f32; 3]>("payload")?, [0.4, 0.2, 0.1]);
    assert_says(job.invoke("camera").run(), "unknown any-hit, closest-hit, intersection, miss or callable shader");
    assert_says(job.invoke("sky").given("gl_WorldRayDirection", [0, 1, 0]).run(), "`gl_WorldRayDirectionEXT`?");
    Ok(())
}
