use spvray_job::{Descriptor, Format};

use crate::{Folder, assert_near, buffer, bytes_of, floats, images, words};

/// A mesh's `field`, packed as `ty`.
pub fn data(folder: &Folder, file: &str, field: &str, ty: &str) -> Vec<u8> {
    let job = folder.job(&format!("[meshes.m]\nfile = '{file}'\n[buffers.b]\ntype = '{ty}[]'\nvalue = {field}"));
    buffer(&job, "b").data.bytes.clone()
}

/// Nine coordinates for each triangle.
pub fn corners(folder: &Folder, file: &str) -> Vec<f32> {
    floats(&data(folder, file, "{ for_each = 'm.triangles', value = 'positions' }", "float"))
}

pub const SQUARE: [f32; 18] = [0., 0., 0., 1., 0., 0., 1., 1., 0., 0., 0., 0., 1., 1., 0., 0., 1., 0.];
pub const POINTS: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";

#[test]
fn an_obj_reads_the_same_however_it_is_saved() {
    for (name, text) in [
        ("m.obj", format!("{POINTS}f 1 2 3\nf 1 3 4\n")),
        ("m.obj", format!("{POINTS}f -4 -3 -2 -1")),
        ("m.obj", format!("# note \\\n{POINTS}vt 0 0\nvn 0 0 1\n\n  f\t1/1/1 2//1 \\\n 3/1 4 # quad\n")),
        ("m.obj", format!("mtllib absent.mtl\nusemtl red\n{POINTS}l 1 2\nf 1 2 3 4\n")),
        ("m.obj", format!("# note\n{POINTS}f 1 2 3 4\n").replace('\n', "\r")),
        ("carré 1/M.OBJ", format!("\u{feff}{POINTS}f 1 2 3 4\n").replace('\n', "\r\n")),
    ] {
        assert_eq!(corners(&Folder::empty().with(name, &text), name), SQUARE, "{text}");
    }
    let latin_1 = [b"g carr\xe9\n", POINTS.as_bytes(), b"f 1 2 3 4"].concat();
    assert_eq!(corners(&Folder::empty().with("m.obj", latin_1), "m.obj"), SQUARE);
}

#[test]
fn a_concave_face_keeps_its_area() {
    // A dart of area 1. A fan about its first corner would cover the notch twice.
    let folder = Folder::empty().with("m.obj", "v 0 0 0\nv 1 1 0\nv 2 0 0\nv 1 2 0\nf 1 2 3 4");
    let area = |p: &[f32]| ((p[3] - p[0]) * (p[7] - p[1]) - (p[4] - p[1]) * (p[6] - p[0])) / 2.0;
    assert_eq!(corners(&folder, "m.obj").chunks(9).map(area).collect::<Vec<_>>(), [0.5, 0.5]);
}

#[test]
fn obj_data_is_interleaved_into_the_shaders_structs() {
    let folder = Folder::new(
        "struct Vertex { vec2 uv; vec3 Normal; }; struct Part { vec3 emission; uint firstIndex; };
         layout(binding = 0) buffer V { Vertex v[]; }; layout(binding = 1) buffer P { Part p[]; };",
        "v[0].uv = p[0].emission.xy;",
    );
    let obj = format!("mtllib my lib.mtl\n{POINTS}vt 0.5 0.25\nf 1/1 2/1 3/1\nusemtl lamp\nf 4 3 1");
    let folder = folder.with("m.obj", obj).with("my lib.mtl", "newmtl lamp\nKe 1 2 3\nNs 10");
    let job = folder.job("[meshes.m]\nfile = 'm.obj'\n[buffers]\nV.value = 'm.vertices'\nP.value = 'm.geometries'");
    let (vertices, parts) = (floats(&buffer(&job, "V").data.bytes), &buffer(&job, "P").data.bytes);
    assert_eq!((&vertices[..8], &vertices[44..]), (&[0.5, 0.75, 0., 0., 0., 0., 1., 0.][..], &[0., 0., -1., 0.][..]));
    assert_eq!((floats(&parts[16..28]), words(&parts[28..])), (vec![1.0, 2.0, 3.0], vec![3]));
    assert_eq!(crate::built(&job, "m").geometries().len(), 2);

    let folder = Folder::empty().with("m.obj", format!("{POINTS}f 1 2 3\ng second\nf 1 3 4"));
    assert_eq!(words(&data(&folder, "m.obj", "'m.indices'", "uvec3")), [0, 1, 2, 3, 4, 5]);
    assert_eq!(words(&data(&folder, "m.obj", "'m.local_indices'", "uint")), [0, 1, 2, 0, 1, 2]);
    let flat = data(&folder, "m.obj", "{ for_each = 'm.geometries', value = ['index', 7], flat = true }", "uvec4");
    assert_eq!(words(&flat), [0, 7, 1, 7]);
}

#[test]
fn a_damaged_obj_is_refused_at_its_line() {
    for (last, cause) in [
        ("f 1 2 5", "there is no vertex 5"),
        ("f 0 1 2", "there is no vertex 0"),
        ("f 1 2 -5", "there is no vertex -5"),
        ("f 1//1 2 3", "there is no normal 1"),
        ("f 1 2", "needs 3 corners"),
        ("v 1,5 0 0", "`1,5` is not a finite number"),
        ("v 1 2", "expected 3 numbers, found 2"),
        ("face 1 2 3", "unknown statement `face`"),
    ] {
        let message = Folder::empty().with("m.obj", format!("{POINTS}{last}")).refusal("[meshes.m]\nfile = 'm.obj'");
        assert!(message.starts_with("m.obj:5:") && message.contains(cause), "{message}");
    }
}

/// A square, as positions interleaved with a marker; then indices for a strip; then one sparse position.
fn blob() -> Vec<u8> {
    let vertices = bytes_of(&[0., 0., 0., 9., 1., 0., 0., 9., 1., 1., 0., 9., 0., 1., 0., 9.]);
    [vertices, vec![1, 2, 0, 3], vec![2, 0, 0, 0], bytes_of(&[5., 6., 7.])].concat()
}

const GLTF: &str = r#"{
    "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
    "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "mode": 6 }] }],
    "accessors": [
        { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" },
        { "bufferView": 1, "componentType": 5121, "count": 4, "type": "SCALAR" }
    ],
    "bufferViews": [
        { "buffer": 0, "byteLength": 64, "byteStride": 16 }, { "buffer": 0, "byteOffset": 64, "byteLength": 20 }
    ],
    "buffers": [{ "uri": "d%C3%A9%20ta.bin", "byteLength": 84 }]
}"#;

pub const FAN: [f32; 18] = [1., 0., 0., 1., 1., 0., 0., 0., 0., 1., 1., 0., 0., 1., 0., 0., 0., 0.];

pub fn gltf(old: &str, new: &str) -> Folder {
    assert!(GLTF.contains(old), "{old}");
    Folder::empty().with("dé ta.bin", blob()).with("m.gltf", GLTF.replacen(old, new, 1))
}

#[test]
fn gltf_data_may_be_external_embedded_or_binary() {
    assert_eq!(corners(&gltf("{", "\u{feff}{"), "m.gltf"), FAN);

    let digits: Vec<_> = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']).collect();
    let quad = |three: &[u8]| {
        [18, 12, 6, 0].map(|shift| digits[u32::from_be_bytes([0, three[0], three[1], three[2]]) as usize >> shift & 63])
    };
    let uri = format!("data:application/octet-stream;base64,{}", blob().chunks(3).flat_map(quad).collect::<String>());
    assert_eq!(corners(&gltf("d%C3%A9%20ta.bin", &uri), "m.gltf"), FAN);

    let json = format!("{:1024}", GLTF.replace(r#""uri": "d%C3%A9%20ta.bin","#, ""));
    let word = u32::to_le_bytes;
    let glb = [b"glTF", &word(2)[..], &word(1136), &word(1024), b"JSON", json.as_bytes(), &word(84), b"BIN\0", &blob()]
        .concat();
    assert_eq!(corners(&Folder::empty().with("M.GLB", &glb), "M.GLB"), FAN);
    for cut in [6, 12, 500, 1100] {
        assert!(Folder::empty().with("m.glb", &glb[..cut]).refusal("[meshes.m]\nfile = 'm.glb'").contains("m.glb: "));
    }
}

#[test]
fn gltf_strips_keep_their_winding_and_sparse_values_replace_dense_ones() {
    let strip = corners(&gltf(r#""mode": 6"#, r#""mode": 5, "indices": 1"#), "m.gltf");
    assert_eq!(strip, [1., 0., 0., 1., 1., 0., 0., 0., 0., 1., 1., 0., 0., 1., 0., 0., 0., 0.]);
    let sparse = r#""VEC3", "sparse": { "count": 1, "values": { "bufferView": 1, "byteOffset": 8 },
        "indices": { "bufferView": 1, "byteOffset": 4, "componentType": 5123 } }"#;
    assert_eq!(corners(&gltf(r#""VEC3""#, sparse), "m.gltf")[..9], [1., 0., 0., 5., 6., 7., 0., 0., 0.]);
}

#[test]
fn gltf_nodes_compose_and_a_mirror_keeps_the_front_face() {
    let nodes = r#"[
        { "children": [1], "translation": [10, 0, 0], "rotation": [0, 0, 0.70710678, 0.70710678] },
        { "mesh": 0, "matrix": [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, 0, 0, 0, 3, 1] }
    ]"#;
    let folder = gltf(r#"[{ "mesh": 0 }]"#, nodes);
    // The point (x, y, 0) goes to (10 - y, 2x, 3), and the last two corners swap.
    assert_near(&corners(&folder, "m.gltf")[..9], &[10., 2., 3., 10., 0., 3., 9., 2., 3.]);
    assert_near(&floats(&data(&folder, "m.gltf", "'m.normals'", "vec3"))[..3], &[0., 0., -1.]);
}

#[test]
fn gltf_textures_bind_as_an_array() {
    let materials = r#""mode": 6, "material": 0 }] }], "images": [{ "uri": "t.png" }], "samplers": [{ "wrapS": 33071 }],
        "textures": [{ "source": 0 }, { "source": 0, "sampler": 0 }],
        "materials": [{ "alphaMode": "MASK", "pbrMetallicRoughness": { "baseColorTexture": { "index": 1 } } }]"#;
    let folder =
        Folder::new("layout(binding = 0) uniform sampler2D all[];", "textureLod(all[nonuniformEXT(0)], vec2(0), 0);");
    let folder = folder.with("dé ta.bin", blob()).with("t.png", images::png(2, &[[9; 4]; 2]));
    let folder = folder.with("m.gltf", GLTF.replace(r#""mode": 6 }] }]"#, materials));
    let job = folder.job("bindings.all = ['m.textures']\n[meshes.m]\nfile = 'm.gltf'");
    let [_, Descriptor::Image { view, sampler: Some(sampler) }] =
        job.dispatches().next().unwrap().bindings[0].descriptors[..]
    else {
        panic!()
    };
    assert_eq!(
        (job.images.as_ref()[0].format, view.format, view.levels),
        (Format::R8G8B8A8_UNORM, Format::R8G8B8A8_SRGB, 2)
    );
    assert_eq!(job.samplers[sampler].address_modes[0], spvray_job::AddressMode::ClampToEdge);
    assert!(!crate::built(&job, "m").geometries()[0].1);
}

#[test]
fn a_damaged_gltf_is_refused_with_the_part_at_fault() {
    for (old, new, cause) in [
        (r#""POSITION": 0"#, r#""POSITION": 7"#, "mesh 0, primitive 0: there is no accessor 7"),
        (r#""count": 4"#, r#""count": 5"#, "accessor 0: it runs past the end of buffer view 0"),
        (r#""count": 4"#, r#""count": 4000000000"#, "the limit is"),
        (r#""VEC3""#, r#""MAT4""#, "expected 4 elements of 3 numbers"),
        (r#""byteLength": 64"#, r#""byteLength": 640"#, "runs past the 84 bytes of buffer 0"),
        (r#"{ "mesh": 0 }"#, r#"{ "children": [0] }"#, "its own ancestor"),
        (r#""mode": 6"#, r#""mode": 4"#, "4 corners do not make whole triangles"),
        (r#""mode": 6"#, r#""mode": 1"#, "no triangles"),
        (r#""scenes""#, r#""extensionsRequired": ["KHR_draco_mesh_compression"], "scenes""#, "requires KHR_draco"),
        (r#""mode": 6"#, r#""mode": "#, "at line 3"),
        ("%C3%A9", "%FF", "neither a path nor a data URI"),
    ] {
        let message = gltf(old, new).refusal("[meshes.m]\nfile = 'm.gltf'");
        assert!(message.starts_with("job.toml:7:1: m.gltf: ") && message.contains(cause), "{message}");
    }
}
