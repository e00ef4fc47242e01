//! The examples of `docs/raw-jobs.md`, each completed to a job.

use std::fs;
use std::path::Path;

use spvray_job::{Descriptor, Format, Job, Stages};
use spvray_scenes::job_file;

use crate::{buffer, words};

/// The example that has `key`, followed by `rest`.
fn completed(key: &str, rest: &str) -> Job {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_to_string(here.join("../docs/raw-jobs.md")).unwrap();
    let mut blocks = manual.split("```toml").skip(1).map(|after| after.split("```").next().unwrap());
    let example = blocks.find(|block| block.contains(key)).unwrap();
    let text = format!("version = 1\n{example}\n{rest}");
    job_file::parse(&text, &here.join("tests/job_file/manual/job.toml")).unwrap_or_else(|error| panic!("{error}"))
}

fn dispatch_of(glsl: &str) -> String {
    format!(
        "[shaders.main]\nstage = 'compute'\nsource = '''#version 460\n{glsl}'''\n\
        [[steps]]\ndispatch = 'main'\nworkgroups = 1"
    )
}

#[test]
fn a_buffer_lies_within_a_pool() {
    let job = completed(
        "within",
        &dispatch_of("layout(binding = 0) buffer Params { uint frame; }; void main() { frame++; }"),
    );
    let pool = &buffer(&job, "pool").data.bytes;
    assert_eq!((pool.len(), words(&pool[252..264])), (4096, vec![0, 3, 0]));
}

#[test]
fn a_table_holds_the_handles_of_its_groups() {
    let job = completed(
        "handles",
        "[shaders]\ncamera = 'triangle.rgen'\nsky = 'triangle.rmiss'\npaint = 'triangle.rchit'\n\
        [top_levels.scene]\ninstances = []\n[images.picture]\nsize = [256, 256]",
    );
    let Stages::RayTracing { groups, .. } = &job.pipelines.as_ref()[0].stages else { panic!() };
    let records = buffer(&job, "table").data.bytes.chunks(64).map(|record| &record[..32]);
    assert!(records.eq(groups.iter().map(|group| &group.handle.0[..])));
    let tables = job.dispatches().next().unwrap().launch.tables();
    assert_eq!([tables[1].unwrap().stride, tables[2].unwrap().stride], [32, 64]);
}

#[test]
fn an_array_has_null_and_unwritten_descriptors() {
    let images = "[images]\natlas = { size = [2, 2], layers = 3, format = 'R8G8B8A8_SRGB' }\n\
        wood = { size = [2, 2], format = 'R8_UNORM' }\nstone = { size = [2, 2], format = 'R8_UNORM' }\n";
    let shader = "#extension GL_EXT_samplerless_texture_functions : require
        layout(binding = 0) uniform texture2D shadow;
        layout(binding = 1) uniform texture2D textures[33];
        void main() { texelFetch(shadow, ivec2(0), 0); texelFetch(textures[0], ivec2(0), 0); }";
    let job = completed("swizzle", &(images.to_string() + &dispatch_of(shader)));
    let [shadow, textures] = &job.dispatches().next().unwrap().bindings[..] else { panic!() };
    assert!(
        matches!(shadow.descriptors[..], [Descriptor::Image { view, .. }] if view.format == Format::R8G8B8A8_UNORM)
    );
    let [Descriptor::Image { .. }, Descriptor::Null, unwritten @ .., Descriptor::Image { .. }] =
        &textures.descriptors[..]
    else {
        panic!()
    };
    assert_eq!(unwritten, [Descriptor::Unwritten; 30]);
}
