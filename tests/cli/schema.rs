//! The schema has the keys and words that the reader takes, which it lists when it is given another.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{Folder, project};

const UNKNOWN: &str = "qqqqqqqqqqqq";

fn accepted(key: &str, value: Value, edit: impl FnOnce(spvray::Job) -> spvray::Job) -> BTreeSet<String> {
    let job = edit(spvray::Job::from_file(project("fuzz/seeds/keys.toml"))).set(key, value);
    let message = job.run().unwrap_err().to_string();
    let list = message.lines().next().unwrap().split_once("; expected ").unwrap_or_else(|| panic!("{message}")).1;
    list.split('`').skip(1).step_by(2).map(String::from).collect()
}

#[test]
fn the_schema_has_the_keys_of_each_table() {
    let schema = Folder::new().run("schema").exits(0).json();
    let keys = |object: &Value| BTreeSet::from_iter(object["properties"].as_object().unwrap().keys().cloned());
    assert_eq!(keys(&schema), accepted(UNKNOWN, json!(1), |job| job));
    for (definition, table) in [
        ("shader", "shaders.start"),
        ("group", "groups.leaves"),
        ("pipeline", "pipelines.main"),
        ("table", "pipelines.main.hit"),
        ("record", "pipelines.main.hit.records[0]"),
        ("mesh", "meshes.square"),
        ("geometry", "meshes.raw.geometries[0]"),
        ("strided", "meshes.raw.geometries[0].vertices"),
        ("indices", "meshes.raw.geometries[0].indices"),
        ("bytes", "meshes.raw.geometries[1].vertices.bytes"),
        ("top_level", "top_levels.scene"),
        ("instance", "top_levels.scene.instances[0]"),
        ("camera", "cameras.eye"),
        ("buffer", "buffers.spare"),
        ("image", "images.picture"),
        ("sampler", "samplers.blocky"),
    ] {
        assert_eq!(
            keys(&schema["definitions"][definition]),
            accepted(&format!("{table}.{UNKNOWN}"), json!(1), |job| job)
        );
    }
    for kind in ["dispatch", "call", "invoke", "trace", "expect", "write", "fill", "copy", "build", "update"] {
        let with_step = |job: spvray::Job| job.set(&format!("steps[].{kind}"), "any");
        assert_eq!(keys(&schema["definitions"][kind]), accepted(&format!("steps[-1].{UNKNOWN}"), json!(1), with_step));
    }
}

#[test]
fn the_schema_has_the_words_of_each_key() {
    let schema = Folder::new().run("schema").exits(0).json();
    for (pointer, key) in [
        ("shader/properties/stage", "shaders.start.stage"),
        ("shader/properties/spirv", "shaders.start.spirv"),
        ("pipeline/properties/flags/anyOf/1", "pipelines.main.flags"),
        ("instance/properties/flags/anyOf/1", "top_levels.scene.instances[0].flags"),
        ("indices/properties/type", "meshes.raw.geometries[0].indices.type"),
        ("image/properties/dimension", "images.sky.dimension"),
        ("address_mode", "samplers.blocky.address_mode"),
        ("sampler/properties/filter", "samplers.blocky.filter"),
        ("sampler/properties/compare", "samplers.blocky.compare"),
        ("sampler/properties/border_color", "samplers.blocky.border_color"),
        ("expect/properties/compare", "steps[4].compare"),
    ] {
        let words = schema.pointer(&format!("/definitions/{pointer}/enum")).unwrap().clone();
        assert_eq!(serde_json::from_value::<BTreeSet<_>>(words).unwrap(), accepted(key, json!(UNKNOWN), |job| job));
    }
}
