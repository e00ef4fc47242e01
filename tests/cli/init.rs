//! `spvray init`.

use crate::Folder;

#[test]
fn a_first_job_shows_the_stand_in_and_overwrites_nothing() {
    let folder = Folder::new().with_copy_of("tests/scenes");
    folder.run("init camera.rgen night.rmiss paint.rchit").exits(0).says("job.toml");
    folder.edit("camera.rgen", "vec3(0), 0.0", "vec3(0, 0, 3), 0.0");
    folder.run("run job.toml --checks all --out out").exits(0);
    let picture = folder.pixels("out/picture.png");
    // The guess for a tint is 0.8, and the middle ray meets the shader's normal head on.
    assert_eq!((picture[(0, 0)].0, picture[(128, 128)].0), ([0, 0, 0, 255], [204, 204, 204, 255]));

    folder.write("job.toml", "mine");
    folder.run("init camera.rgen").exits(2).says("exists already");
    assert_eq!(folder.text("job.toml"), "mine");
}

#[test]
fn shaders_of_every_stage_get_a_job_that_runs() {
    let folder = Folder::new().with_copy_of("tests/scenes").with_copy_of("scenes/gallery");
    let daylight = "common/daylight.rgen common/nothing.rmiss common/unblocked.rmiss";
    for (index, shaders) in [
        "tour.rgen veil.rahit slab.rint slab.rchit twice.rcall",
        "paint.rchit night.rmiss",
        "occlusion/occlusion.comp",
        &format!("{daylight} shapes/floor.rchit common/sphere.rint shapes/metal.rcall"),
    ]
    .iter()
    .enumerate()
    {
        folder.run(&format!("init --name job{index} {shaders}")).exits(0);
        let ran = folder.run(&format!("run job{index}.toml --json --checks off --region 0,0,16,16")).exits(0);
        assert_ne!(ran.json()["dispatches"][0]["invocations"], 0);
    }
}

#[test]
fn each_kind_of_descriptor_is_bound() {
    let shader = "
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Remote { float there; };
        struct Vertex { vec4 pos; vec3 normal; };
        layout(binding = 0) uniform sampler2D all[];
        layout(binding = 1) uniform samplerCube sky;
        layout(binding = 2) uniform texture3D fog;
        layout(binding = 3) uniform sampler camera;
        layout(binding = 4) uniform usamplerBuffer texels;
        layout(binding = 5) readonly buffer Vertices { Vertex vertices[]; };
        layout(set = 1, binding = 0) uniform Block { mat4 viewInverse; Remote remote; float weights[3]; } two[2];
        layout(set = 1, binding = 1) buffer Sum { float sums[]; };
        void main() {
            sums[0] = textureLod(all[1], vec2(0), 0).x + textureLod(sky, vec3(1), 0).x
                + textureLod(sampler3D(fog, camera), vec3(0), 0).x + texelFetch(texels, 0).x;
            sums[1] = two[1].viewInverse[3].z + two[0].remote.there + two[0].weights[2];
            sums[2] = length(vertices[3].normal);
        }";
    let folder = Folder::new().with_shader("all kinds.rgen", shader);
    folder.launch(std::process::Command::new(crate::SPVRAY).args(["init", "all kinds.rgen.spv"])).exits(0);
    folder.run("run job.toml --out out").exits(0);
    let sums = folder.words("out/Sum.bin").into_iter().map(f32::from_bits).take(3).collect::<Vec<_>>();
    // The camera stands at z = 3, and a float whose name says nothing is 1.
    approx::assert_relative_eq!(sums[..], [3.0, 5.0, 1.0], epsilon = 1e-6);
}

#[test]
fn shaders_may_declare_one_block_differently() {
    let hit = "\nlayout(binding = 0) buffer A { float first; } a; void main() { a.first = 2; }";
    let start = "\nlayout(constant_id = 3) const int BOUNCES = -2;
        layout(binding = 0) buffer B { float other; } b; void main() { b.other += BOUNCES; }";
    let folder = Folder::new().with_shader("a.rchit", hit).with_shader("b.rgen", start);
    folder.run("init a.rchit.spv b.rgen.spv").exits(0);
    assert!(folder.text("job.toml").contains("constants = { BOUNCES = -2 }"));
    folder.run("run job.toml").exits(0);
}

#[test]
fn hit_shaders_are_grouped_by_their_names_and_interfaces() {
    let shader = |payload: &str| {
        format!("\nlayout(location = 0) rayPayloadInEXT {payload} p; void main() {{ p = {payload}(1); }}")
    };
    let files = [
        ("glass.rchit", "vec3"),
        ("leaf.rchit", "vec3"),
        ("LeafAnyHit.rahit", "vec3"),
        ("glass.rahit", "uint"),
        ("glass_tint.rahit", "vec3"),
    ];
    let folder = files.iter().fold(Folder::new(), |folder, (name, payload)| folder.with_shader(name, &shader(payload)));
    folder.run(&format!("init {}", files.map(|(name, _)| format!("{name}.spv")).join(" "))).exits(0);
    let text = folder.text("job.toml");
    for group in [
        "{ closest_hit = \"leaf\", any_hit = \"LeafAnyHit\" }\n",
        "{ closest_hit = \"glass\", any_hit = \"glass_tint\" } # a guess",
        "{ any_hit = \"glass_any_hit\" }\n",
    ] {
        assert!(text.contains(group), "no {group} in {text}");
    }
}
