//! Tracing a list of rays.

use serde_json::json;
use spvray::{Job, Result};

use crate::{WithSource, assert_says};

const DOWN: [f32; 3] = [0.0, 0.0, -1.0];

/// Two unit squares that face up the z axis, at z = 0 and z = -2.
fn squares() -> Job {
    Job::from_toml(
        "version = 1
         [meshes.square]
         positions = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
         indices = [0, 1, 2, 0, 2, 3]
         opaque = false
         no_duplicate_any_hit = true
         [top_levels.scene]
         instances = [
             { mesh = 'square', mask = 1, custom_index = 40 },
             { mesh = 'square', mask = 2, custom_index = 41, translate = [0, 0, -2], sbt_offset = 0 },
         ]",
    )
}

#[test]
fn rays_need_no_shader() -> Result<()> {
    let rays = [([0.75, 0.25, 1.0], DOWN), ([0.25, 0.75, -5.0], [0.0, 0.0, 2.0]), ([2.0, 0.0, 1.0], DOWN)];
    let hits = squares().set("top_levels.scene.instances[1].sbt_offset", 9).trace("scene").hits(rays)?;
    let [Some(above), Some(below), None] = hits[..] else { panic!("{hits:?}") };
    assert_eq!((above.t, above.instance, above.custom_index, above.primitive), (1.0, 0, 40, 0));
    assert_eq!((below.t, below.instance, below.custom_index, below.primitive), (1.5, 1, 41, 1));
    assert_eq!((above.barycentrics, below.barycentrics), ([0.5, 0.25], [0.25, 0.5]));
    assert_eq!((above.front_face, below.front_face), (true, false));
    Ok(())
}

#[test]
fn masks_flags_and_ranges_apply() -> Result<()> {
    let (test, origin) = (squares().trace("scene"), [0.75, 0.25, 1.0]);
    let t = |test: spvray::Test| Ok::<_, spvray::Error>(test.hits([(origin, DOWN)])?[0].map(|hit| hit.t));
    assert_eq!(t(test.clone().given("cull_mask", 2))?, Some(3.0));
    assert_eq!(t(test.clone().given("flags", "cull_front_facing_triangles"))?, None);
    assert_eq!(t(test.clone().given("flags", "skip_closest_hit_shader"))?, Some(1.0));
    let hits = test.hits([(origin, DOWN, 1.5, 9.0), (origin, DOWN, 0.0, 0.5)])?;
    assert_eq!((hits[0].unwrap().t, hits[1]), (3.0, None));
    assert_says(test.hits([(origin, DOWN, 2.0, 1.0)]), "ray-argument");
    assert_says(test.run(), "`vec3 origin` is not given");
    Ok(())
}

#[test]
fn any_hit_shaders_take_part() -> Result<()> {
    let code = "layout(location = 0) rayPayloadInEXT float light;
                void main() { if (gl_InstanceID == 0) { light *= 0.25; ignoreIntersectionEXT; } }";
    let test = squares().source("veil", "any_hit", code).trace("scene").given("payload", 8);
    let results = test.args(([0.75, 0.25, 1.0], DOWN)).run()?;
    assert_eq!((results.get::<f32>("t")?, results.get::<f32>("payload")?), (3.0, 2.0));
    Ok(())
}

#[test]
fn a_miss_does_not_pass_for_a_hit_on_primitive_zero() {
    let step = json!({ "trace": "scene", "given": [[5, 5, 1], DOWN], "result": { "primitive": 0 } });
    assert_says(squares().set("steps", step).run(), "hit: got 0, expected 1");
}
