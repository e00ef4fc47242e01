//! Models as exporters write them.

use crate::meshes::{FAN, POINTS, SQUARE, corners, data, gltf};
use crate::{Folder, assert_near, floats, images};

fn reds(library: &[u8], names: &[&[u8]]) -> Vec<f32> {
    let faces = names.iter().map(|name| [b"usemtl ", *name, b"\nf 1 2 3\n"].concat());
    let obj = [format!("mtllib \"M.mtl\" # all\n{POINTS}").into_bytes()].into_iter().chain(faces);
    let folder = Folder::empty().with("m.obj", Vec::from_iter(obj).concat()).with("m.mtl", library);
    let colours = floats(&data(&folder, "m.obj", "{ for_each = 'm.geometries', value = 'base_color' }", "vec4"));
    colours.into_iter().step_by(4).collect()
}

#[test]
fn materials_whose_names_differ_stay_apart() {
    for [first, second] in [[&b"Material #25"[..], b"Material #26"], [b"\xea\xf0", b"\xf1\xe8"], [b"a#1", b"a#2"]] {
        let library = [b"newmtl ", first, b"\nKd 0.25\nnewmtl ", second, b"\nKd 0.5\n"].concat();
        assert_eq!(reds(&library, &[second, first]), [0.5, 0.25]);
    }
    assert_eq!(reds(b"newmtl red # shiny\nKd 0.25 # dull\n", &[b"red", b"red\t# walls"]), [0.25, 0.25]);

    let folder = Folder::empty().with("m.obj", format!("mtllib m.mtl\n{POINTS}usemtl Material #27\nf 1 2 3"));
    let keys = "[meshes.m]\nfile = 'm.obj'\n[buffers.b]\ntype = 'float[]'\nvalue = 'm.materials'";
    assert!(folder.with("m.mtl", "newmtl Material #25").refusal(keys).contains("unknown material `Material #27`"));
}

const FACE: &str = "vt 0.5 0.25\nusemtl a\nf 1/1 2/1 3/1";
const TEXTURED: &str = "bindings.all = 'm.textures'\n[meshes.m]\nfile = 'm.obj'";

fn textured(statements: &str) -> Folder {
    Folder::new("layout(binding = 0) uniform sampler2D all[1];", "textureLod(all[0], vec2(0), 0);")
        .with("m.obj", format!("mtllib m.mtl\n{POINTS}{FACE}"))
        .with("m.mtl", format!("newmtl a\n{statements}"))
        .with("Maps/Old wall.png", images::png(1, &[[9; 4]]))
        .with("7 #2.png", images::png(1, &[[9; 4]]))
}

#[test]
fn a_texture_is_found_however_its_path_is_written() {
    for path in [
        "\"Maps/Old wall.png\" # bricks",
        r"maps\OLD WALL.PNG",
        r"C:\Users\Artist\maps\old wall.png",
        "-bm 0.5 -blendu off -mm 0 1 -s 1 1 1 Maps/Old wall.png",
        "-o 0 0 0 7 #2.png",
    ] {
        let job = textured(&format!("map_Kd {path}")).job(TEXTURED);
        assert_eq!(job.images.as_ref()[0].bytes, [9; 4], "{path}");
    }
    for (statements, cause) in [
        ("map_Kd Old wall.png", "cannot be read"),
        ("map_Kd -mm 0.5 2 7 #2.png", "`-mm 0.5 2` is not supported"),
        ("map_Kd -scale 2 a.png", "unknown texture option `-scale`"),
        ("map_Kd -s 2 a.png\nnorm a.png", "different scales or offsets"),
    ] {
        let message = textured(statements).refusal(TEXTURED);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_textures_scale_and_offset_move_the_coordinates() {
    let folder = Folder::empty()
        .with("m.obj", format!("mtllib m.mtl\n{POINTS}{FACE}"))
        .with("m.mtl", "newmtl a\nmap_Kd -s 2 3 -o 1 0.125 a.png");
    // (0.5, 0.25) becomes (2 * 0.5 + 1, 3 * 0.25 + 0.125), and v is then counted from the top.
    let uvs = data(&folder, "m.obj", "'m.uvs'", "vec2");
    assert_eq!(floats(&uvs)[..2], [2., 0.125]);
}

#[test]
fn faces_of_no_area_and_their_normals_spoil_nothing() {
    for normal in ["nan nan nan", "-nan(ind) 0 1", "-1.#IND00 -1.#IND00 1.#QNAN0", "0 0 0"] {
        let obj = format!("{POINTS}vn {normal}\nf 1 2\nf 1//1 2//1 3//1 4//1\nf 3\n");
        let folder = Folder::empty().with("m.obj", obj);
        assert_eq!(corners(&folder, "m.obj"), SQUARE);
        assert_eq!(floats(&data(&folder, "m.obj", "'m.normals'", "vec3"))[..3], [0., 0., 1.]);
    }
}

#[test]
fn what_gltf_allows_is_read() {
    for (old, new) in [
        (r#"[{ "nodes": [0] }]"#, r#"[{ "nodes": [0] }, {}]"#),
        (r#""scenes": [{ "nodes": [0] }],"#, ""),
        (r#""count": 4"#, r#""count": 4.0"#),
        (r#""2.0""#, r#""2.1", "minVersion": "2.0""#),
        (r#""mode": 6 }"#, r#""mode": 6 }, { "attributes": {} }"#),
        (r#""scenes""#, r#""animations": [{ "channels": [{ "target": {} }] }], "scenes""#),
        (r#""scenes""#, r#""extensionsRequired": ["KHR_materials_unlit", "EXT_texture_webp"], "scenes""#),
        ("d%C3%A9%20ta.bin", "Dé TA.bin"),
    ] {
        assert_eq!(corners(&gltf(old, new), "m.gltf"), FAN, "{new}");
    }
    for (old, new, cause) in [
        (r#""2.0""#, r#""2.1", "minVersion": "2.1""#, "needs glTF 2.1"),
        (r#""2.0""#, r#""1.0""#, "it is glTF 1.0"),
        (r#""count": 4"#, r#""count": 4.5"#, "accessors[0].count"),
    ] {
        let message = gltf(old, new).refusal("[meshes.m]\nfile = 'm.gltf'");
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn morph_targets_have_their_default_weights() {
    let folder = gltf(r#""mode": 6 }]"#, r#""mode": 6, "targets": [{ "POSITION": 0 }] }], "weights": [0.5]"#);
    assert_eq!(corners(&folder, "m.gltf"), FAN.map(|it| 1.5 * it));
}

#[test]
fn coordinates_are_those_that_the_texture_uses() {
    let new = r#""TEXCOORD_1": 2, "POSITION": 0 }, "material": 0, "mode": 6 }] }],
        "extensionsRequired": ["KHR_texture_transform"], "images": [{ "uri": "t.png" }], "textures": [{ "source": 0 }],
        "materials": [{ "emissiveTexture": { "index": 0, "texCoord": 1, "extensions": {
            "KHR_texture_transform": { "offset": [0, 1], "rotation": 1.57079632679, "scale": [0.5, 0.5] } } } }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" }, { "componentType": 5121, "count": 1, "type": "SCALAR" },
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC2" }], "extras": ["#;
    let folder = gltf("\"POSITION\": 0 }, \"mode\": 6 }] }],\n    \"accessors\": [", new);
    // The extension's own example, which shows the lower left quadrant turned by a quarter: (1, 0) and (1, 1) come here.
    assert_near(&floats(&data(&folder, "m.gltf", "'m.uvs'", "vec2"))[..4], &[0., 0.5, 0.5, 0.5]);
}
