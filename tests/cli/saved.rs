//! Files as people save them give the same result as clean ones, or a message that names the cause.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{Folder, SPVRAY};

/// Four rays fall on the quarters of the unit square, from a height of 8.
const SHADER: &str = "#version 460
#extension GL_EXT_ray_query : require
#include \"parts/height.glsl\"
layout(local_size_x = 2, local_size_y = 2) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer distances { float all[]; };
void main() {
    rayQueryEXT query;
    vec3 origin = vec3(gl_LocalInvocationID.xy * 0.5 + 0.25, HEIGHT);
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 0xff, origin, 0, vec3(0, 0, -1), 99);
    while (rayQueryProceedEXT(query));
    all[gl_LocalInvocationIndex] = rayQueryGetIntersectionTEXT(query, true);
}
";
const INCLUDED: &str = "// A macro on two lines.\n#define HEIGHT \\\n    8.0\n";

/// The square rises as z = 2x + 4y, so the rays meet it at heights of 1.5, 2.5, 3.5 and 4.5.
const CORNERS: [[f32; 3]; 4] = [[0., 0., 0.], [1., 0., 2.], [1., 1., 6.], [0., 1., 4.]];
const DISTANCES: [f32; 4] = [6.5, 5.5, 4.5, 3.5];
const POINTS: &str = "v 0 0 0\nv 1 0 2\nv 1 1 6\nv 0 1 4\n";

fn job(shader: &str, mesh: &str) -> String {
    format!(
        "# A comment.\nversion = 1\n\n[shaders]\nfall = '{shader}'\n\n[meshes.slope]\nfile = '{mesh}'\n
[top_levels.scene]\ninstances = ['slope']\n\n[buffers.distances]\nlength = 4\n
[[steps]]\ndispatch = 'fall'\nworkgroups = 1\n"
    )
}

fn script(shader: &str) -> String {
    format!(
        "#!amber\nSHADER compute fall {shader}
ACCELERATION_STRUCTURE BOTTOM_LEVEL slope\n  GEOMETRY TRIANGLES 0 0 0  1 0 2  1 1 6  0 0 0  1 1 6  0 1 4\n  END\nEND
ACCELERATION_STRUCTURE TOP_LEVEL scene\n  BOTTOM_LEVEL_INSTANCE slope\n  END\nEND
BUFFER distances DATA_TYPE float \\\n  SIZE 4 FILL 0 # A comment.
PIPELINE compute falling\n  ATTACH fall\n  BIND ACCELERATION_STRUCTURE scene DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER distances AS storage DESCRIPTOR_SET 0 BINDING 1\nEND\nRUN falling 1 1 1\n"
    )
}

fn with_binary_shader() -> Folder {
    let code = SHADER.replace("#version 460", "").replace("#include \"parts/height.glsl\"", INCLUDED);
    Folder::new().with_shader("fall.comp", &code)
}

#[track_caller]
fn assert_distances(folder: &Folder, job: &str) {
    folder.launch(Command::new(SPVRAY).args(["run", job, "--out", "out"])).exits(0);
    let distances: Vec<f32> = bytemuck::pod_collect_to_vec(&folder.read("out/distances.bin"));
    approx::assert_abs_diff_eq!(distances[..], DISTANCES[..], epsilon = 1e-5);
    std::fs::remove_dir_all(folder.path("out")).unwrap();
}

const WAYS_TO_SAVE: [fn(&str) -> String; 5] = [
    |text| text.into(),
    |text| format!("\u{feff}{text}"),
    |text| text.replace('\n', "\r\n"),
    |text| text.trim_end().replace("  ", "\t"),
    |text| format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', " \r\n").replace("\\ ", "\\")),
];

#[test]
fn a_byte_order_mark_line_ends_and_white_space_change_nothing() {
    for save in WAYS_TO_SAVE {
        let folder = Folder::new()
            .with("job.toml", save(&job("fall.comp", "slope.obj")))
            .with("job.amber", save(&script(&format!("GLSL\n{SHADER}END"))))
            .with("fall.comp", save(SHADER))
            .with("parts/height.glsl", save(INCLUDED))
            .with("slope.obj", save(&format!("# A comment.\n{POINTS}f 1 2 3\nf 1 3 4\n")));
        assert_distances(&folder, "job.toml");
        assert_distances(&folder, "job.amber");
    }
}

#[test]
fn paths_may_have_any_letters_and_start_from_the_job() {
    let folder = Folder::new()
        .with("mes scènes/光 線/Job #1.TOML", job("..\\Ombres portées\\Fall.COMP", "pente à 100%.Obj"))
        .with("mes scènes/光 線/Script.Amber", script("GLSL FILE \"..\\Ombres portées\\Fall.COMP\""))
        .with("mes scènes/光 線/pente à 100%.Obj", format!("{POINTS}f 1 2 3 4"))
        .with("mes scènes/Ombres portées/Fall.COMP", SHADER)
        .with("mes scènes/Ombres portées/parts/height.glsl", INCLUDED);
    assert_distances(&folder, "mes scènes/光 線/Job #1.TOML");
    assert_distances(&Folder::new(), folder.path("mes scènes/光 線/Script.Amber").to_str().unwrap());
    folder.run("test .").exits(0).says("2 passed");
}

#[test]
fn obj_faces_may_be_quads_and_count_backwards() {
    let folder = with_binary_shader().with("job.toml", job("fall.comp.spv", "slope.obj"));
    for faces in ["f 1 2 3 4", "f -4 -3 -2 -1", "vt 0 0\nvn 0 0 1\nf -4/-1/-1 2/1/1 3//1\ng other\nf 1/1 -2/1 -1/1"] {
        folder.write("slope.obj", format!("{POINTS}{faces}"));
        assert_distances(&folder, "job.toml");
    }
}

/// A fan over accessor 0, which is `accessor` with what every one has.
fn gltf(mut accessor: Value, views: Value, buffer: Value) -> String {
    (accessor["componentType"], accessor["count"], accessor["type"]) = (5126.into(), 4.into(), "VEC3".into());
    let meshes = json!([{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 6 }] }]);
    let document = json!({
        "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }], "meshes": meshes,
        "accessors": [accessor], "bufferViews": views, "buffers": [buffer],
    });
    format!("{document:#}")
}

#[test]
fn gltf_data_may_be_apart_embedded_or_binary_and_dense_interleaved_or_sparse() {
    let view = |offset, length| json!({ "buffer": 0, "byteOffset": offset, "byteLength": length });
    let sparse =
        json!({ "count": 3, "indices": { "bufferView": 0, "componentType": 5125 }, "values": { "bufferView": 1 } });
    let layouts: [(_, _, Vec<f32>); 3] = [
        (json!({ "bufferView": 0 }), json!([view(0, 48)]), CORNERS.concat()),
        (
            json!({ "bufferView": 0, "byteOffset": 8 }),
            json!([{ "buffer": 0, "byteLength": 80, "byteStride": 20 }]),
            CORNERS.map(|[x, y, z]| [9., 9., x, y, z]).concat(),
        ),
        (
            json!({ "sparse": sparse }),
            json!([view(0, 12), view(12, 36)]),
            [[1, 2, 3].map(f32::from_bits), CORNERS[1], CORNERS[2], CORNERS[3]].concat(),
        ),
    ];
    let folder = with_binary_shader();
    for (accessor, views, numbers) in layouts {
        let bytes: &[u8] = bytemuck::cast_slice(&numbers);
        let with =
            |uri: Option<&str>| gltf(accessor.clone(), views.clone(), json!({ "byteLength": bytes.len(), "uri": uri }));
        let embedded = format!("data:application/gltf-buffer;base64,{}", BASE64_STANDARD.encode(bytes));
        let (json, word) = (format!("{:2048}", with(None)), |number: usize| (number as u32).to_le_bytes());
        let header = [*b"glTF", word(2), word(2076 + bytes.len()), word(2048), *b"JSON"].concat();
        folder.write("a b/dé ta.bin", bytes);
        for (name, contents) in [
            ("a b/apart.GLTF", WAYS_TO_SAVE[4](&with(Some("d%C3%A9%20ta.bin"))).into_bytes()),
            ("a b/unescaped.gltf", with(Some(".\\dé ta.bin")).into_bytes()),
            ("embedded.gltf", with(Some(&embedded)).into_bytes()),
            ("binary.Glb", [&header, json.as_bytes(), &word(bytes.len()), b"BIN\0", bytes].concat()),
        ] {
            folder.write(name, contents);
            folder.write("job.toml", job("fall.comp.spv", name));
            assert_distances(&folder, "job.toml");
        }
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_the_cause() {
    let utf_16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";
    let folder = with_binary_shader();
    for (name, contents, cause) in [
        ("job.toml", utf_16("version = 1"), "UTF-16"),
        ("job.amber", utf_16("#!amber"), "UTF-16"),
        ("job.toml", b"# caf\xe9\nversion = 1\xa0".into(), "job.toml:2:"),
        ("slope.obj", utf_16(POINTS), "UTF-16"),
        ("slope.gltf", utf_16("{}"), "UTF-16"),
        ("slope.obj", b"v 0,5 0 0".into(), "`0,5`"),
        ("slope.obj", Vec::new(), "no triangles"),
        ("slope.glb", pointer.into(), "Git LFS"),
        ("slope.fbx", Vec::new(), ".obj, .gltf or .glb"),
    ] {
        folder.write("mesh.toml", job("fall.comp.spv", name));
        folder.write(name, contents);
        folder.run(&format!("run {}", if name.starts_with("job") { name } else { "mesh.toml" })).exits(2).says(cause);
    }
}

#[test]
fn utf_16_with_its_mark_is_text() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let utf_16 = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(order));
        let obj = format!("{POINTS}\nf 1 2 3\n");
        let plain = with_binary_shader().with("slope.obj", &obj).with("job.toml", job("fall.comp.spv", "slope.obj"));
        let wide =
            with_binary_shader().with("slope.obj", utf_16(&obj)).with("job.toml", utf_16(&plain.text("job.toml")));
        let outputs = |folder: &Folder| {
            folder.run("run job.toml --out out");
            Vec::from_iter(folder.list("out").iter().map(|name| folder.read(&format!("out/{name}"))))
        };
        assert_eq!(outputs(&wide), outputs(&plain));
    }
}
