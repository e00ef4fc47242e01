//! Each limit of `docs/limits.md`, passed by a little or by far, under a cap on memory and processor time.

use std::fs::File;

use serde_json::{Value, json};

use crate::{Folder, Ran};

/// Threads' stacks count towards it, and the GLSL compiler's alone takes 256.
const CAP_MIB: usize = 768;

fn capped_at(mebibytes: usize, folder: &Folder, job: &str) -> Ran {
    folder.run_after(&format!("ulimit -d {}; ulimit -t 60", mebibytes << 10), &format!("run {job} --threads 2"))
}

fn capped(folder: &Folder, job: &str) -> Ran {
    capped_at(CAP_MIB, folder, job)
}

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// A compute shader with `declarations` and a `body`, which may have functions after it.
fn assembly(declarations: &str, body: &str, functions: &str) -> String {
    format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%call = OpTypeFunction %void
        %t0 = OpTypeInt 32 0\n%one = OpConstant %t0 1\n{declarations}
        %main = OpFunction %void None %call\n%start = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n{functions}"
    )
}

fn job(shader: &str, rest: &str) -> String {
    format!("version = 1\nshaders.s = '{shader}'\nsteps = [{{ dispatch = 's', workgroups = 1 }}]\n{rest}")
}

/// Runs a job with a shader that does nothing.
fn with_idle_shader(folder: Folder, rest: &str) -> Folder {
    folder.with("idle.spvasm", assembly("", "", "")).with("job.toml", job("idle.spvasm", rest))
}

fn run_job(rest: &str) -> Ran {
    capped(&with_idle_shader(Folder::new(), rest), "job.toml")
}

fn run_steps(steps: &str, rest: &str) -> Ran {
    let job = format!("version = 1\nshaders.s = 'idle.spvasm'\nsteps = [{steps}]\n{rest}");
    capped(&with_idle_shader(Folder::new(), "").with("job.toml", job), "job.toml")
}

fn run_shader(name: &str, text: &str) -> Ran {
    capped(&Folder::new().with(name, text).with("job.toml", job(name, "")), "job.toml")
}

fn run_glsl(code: &str) -> Ran {
    capped(&Folder::new().with_shader("s.comp", code).with("job.toml", job("s.comp.spv", "")), "job.toml")
}

fn run_script(text: &str) -> Ran {
    let script =
        format!("SHADER compute s SPIRV-ASM\n{}END\nPIPELINE compute p\nATTACH s\nEND\n{text}", assembly("", "", ""));
    capped(&Folder::new().with("job.amber", script), "job.amber")
}

fn run_mesh(name: &str, text: &str) -> Ran {
    capped(&with_idle_shader(Folder::new().with(name, text), &format!("meshes.m.file = '{name}'")), "job.toml")
}

#[test]
fn a_file_that_is_too_large_is_not_read() {
    for (name, limit, rest) in [
        ("large.toml", 16 << 20, ""),
        ("large.amber", 1 << 30, ""),
        ("large.spv", 64 << 20, "shaders.large = 'large.spv'"),
        ("large.comp", 64 << 20, "shaders.large = 'large.comp'"),
        ("large.obj", 2 << 30, "meshes.m.file = 'large.obj'"),
        ("large.glb", 2 << 30, "meshes.m.file = 'large.glb'"),
        ("large.png", 2 << 30, "images.i.file = 'large.png'"),
        ("large.bin", 2 << 30, "buffers.b.bytes.file = 'large.bin'"),
    ] {
        let folder = with_idle_shader(Folder::new(), rest);
        File::create(folder.path(name)).unwrap().set_len(limit + 4).unwrap();
        capped(&folder, if rest.is_empty() { name } else { "job.toml" }).exits(2).says(&format!("limit of {limit}"));
    }
    run_job("buffers.b.bytes.file = '/dev/zero'").exits(2).says("not a regular file");
}

/// Functions of which each calls the next, `calls` times.
fn chain(length: usize, calls: usize) -> String {
    let function = |at| {
        let call = |call| format!("%r{at}_{call} = OpFunctionCall %void %f{}\n", at + 1);
        let body = repeated(if at + 1 < length { calls } else { 0 }, call);
        format!("%f{at} = OpFunction %void None %call\n%l{at} = OpLabel\n{body}OpReturn\nOpFunctionEnd\n")
    };
    assembly("", "%r = OpFunctionCall %void %f0", &repeated(length, function))
}

#[test]
fn calls_nest_64_deep_and_inline_to_2_million_operations() {
    run_shader("s.spvasm", &chain(63, 1)).exits(0);
    run_shader("s.spvasm", &chain(64, 1)).exits(2).says("over 64 calls");
    run_shader("s.spvasm", &chain(50, 2)).exits(2).says("over 2097152 operations");
}

#[test]
fn types_nest_64_deep_and_have_65536_members() {
    let nested = |depth, members: usize| {
        let level = |at| format!("%t{} = OpTypeStruct{}\n", at + 1, format!(" %t{at}").repeat(members));
        run_shader("s.spvasm", &assembly(&repeated(depth, level), "", ""))
    };
    nested(60, 1).exits(0);
    nested(20_000, 1).exits(2).says("over 64 deep");
    nested(40, 2).exits(2).says("over 65536 members");
    for (depth, members) in [(100, 1), (40, 2)] {
        let level =
            |at| format!("STRUCT t{}\n{}END\n", at + 1, repeated(members, |member| format!("t{at} m{member}\n")));
        run_script(&format!("STRUCT t0\nint32 m\nEND\n{}", repeated(depth, level)))
            .exits(2)
            .says("65536 members, 64 levels");
    }
}

#[test]
fn variables_queries_and_workgroups_are_limited() {
    let array = |storage, length: usize| {
        run_glsl(&format!("\n{storage} uint a[{length}]; void main() {{ a[gl_WorkGroupID.x] = 1; }}"))
    };
    array("", 31 << 10).exits(0);
    let three = "\nuint a[32000], b[32000], c[32000]; void main() { uint i = gl_WorkGroupID.x; a[b[c[i]++]++]++; }";
    run_glsl(three).exits(2).says("over 256 KiB");
    array("", (32 << 10) + 1).exits(2).says("over 128 KiB");
    array("shared", 256 << 10).exits(0);
    array("shared", 256 << 20).exits(2).says("over 1024 KiB of workgroup memory");
    let queries = "\n#extension GL_EXT_ray_query : require
        void main() { rayQueryEXT queries[257]; rayQueryTerminateEXT(queries[gl_WorkGroupID.x]); }";
    run_glsl(queries).exits(2).says("more than 256 ray queries");
    run_shader("s.spvasm", &assembly("", "", "").replace("1 1 1", "65536 65536 1")).exits(2).says("workgroup");
}

#[test]
fn text_that_nests_without_end_is_refused() {
    let deep = |open: &str, close: &str| open.repeat(100_000) + "1" + &close.repeat(100_000);
    run_job(&format!("buffers.b.value = {}", deep("[", "]"))).exits(2).says("job.toml:4");
    run_job(&format!("buffers.b.value.{} = 1", deep("a.", ""))).exits(2).says("job.toml");
    run_mesh("m.gltf", &format!("{{ \"extras\": {} }}", deep("[", "]"))).exits(2).says("m.gltf");
    run_shader("s.comp", &format!("void main() {{ int i = {}; }}", deep("(", ")"))).exits(2).says("s.comp:1");
}

#[test]
fn includes_are_limited_in_depth_and_number() {
    run_shader("s.comp", "#include \"s.comp\"\n").exits(2).says("more than 64 deep");
    let folder = Folder::new().with("job.toml", job("0.comp", "")).with("40.comp", "\n");
    (0..40).for_each(|at| folder.write(&format!("{at}.comp"), format!("#include \"{}.comp\"\n", at + 1).repeat(2)));
    capped(&folder, "job.toml").exits(2).says("more than 10000 files");
}

#[test]
fn endless_recursion_is_a_finding() {
    let trace = "void main() { traceRayEXT(scene, 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 1, 0); }";
    let trace = |storage| {
        format!(
            "\nlayout(binding = 0) uniform accelerationStructureEXT scene; layout(location = 0) {storage} int p; {trace}"
        )
    };
    let call =
        |storage| format!("\nlayout(location = 0) {storage} int data; void main() {{ executeCallableEXT(0, 0); }}");
    for (start, (name, again), kind) in [
        (trace("rayPayloadEXT"), ("again.rmiss", trace("rayPayloadInEXT")), "recursion-depth"),
        (call("callableDataEXT"), ("again.rcall", call("callableDataInEXT")), "call-depth"),
    ] {
        let job = format!(
            "version = 1\nshaders = {{ start = 'start.rgen.spv', again = '{name}.spv' }}
            top_levels.scene.instances = []\nsteps = [{{ dispatch = 'start', size = 64 }}]"
        );
        let folder = Folder::new().with_shader("start.rgen", &start).with_shader(name, &again).with("job.toml", job);
        capped(&folder, "job.toml").exits(3).says(kind);
        capped(&folder, "job.toml --checks off").exits(3).says("call-depth");
    }
}

#[test]
fn launches_and_steps_are_limited() {
    for size in ["[32768, 32769]", "[4294967295, 4294967295, 4294967295]"] {
        run_steps(&format!("{{ dispatch = 's', workgroups = {size} }}"), "").exits(2).says("1073741824 invocations");
    }
    run_script("RUN p 1024 1024 1025").exits(2).says("1073741824 invocations");
    let wide = assembly("", "", "").replace("1 1 1", "1024 1 1");
    let folder =
        Folder::new().with("s.spvasm", wide).with("job.toml", job("s.spvasm", "").replace("= 1 }", "= 1048577 }"));
    capped(&folder, "job.toml").exits(2).says("1073741824 invocations");

    let steps = "{ repeat = 1000000, steps = [{ dispatch = 's', workgroups = 1 }, { copy = 'a', to = 'b' }] }";
    run_steps(steps, "buffers = { a.size = 4, b.size = 4 }").exits(2).says("1048576 steps");
    run_script("REPEAT 1048577\nRUN p 1 1 1\nEND").exits(2).says("1048576 commands");
}

#[test]
fn one_resource_takes_2_gibibytes() {
    for rest in [
        "buffers.b.size = 2147483649",
        "buffers.b = { type = 'vec4[]', length = 134217729 }",
        "images.i = { size = [16384, 8193], format = 'rgba32f' }",
        "images.i = { size = [16384, 8192], format = 'rgba32f', mip_levels = 2 }",
        "images.i.size = [4294967295, 4294967295, 4294967295]",
    ] {
        run_job(rest).exits(2).says("2147483648");
    }
    for text in
        ["BUFFER b DATA_TYPE uint8 SIZE 2147483649 FILL 1", "IMAGE i DATA_TYPE float DIM_2D WIDTH 65536 HEIGHT 65536"]
    {
        run_script(text).exits(2).says("2147483648");
    }
}

/// The buffers before the one that passes the limit are allocated, though never touched.
#[test]
fn a_job_takes_8_gibibytes_and_a_script_4() {
    let folder = with_idle_shader(Folder::new(), &repeated(100, |at| format!("buffers.b{at}.size = 1073741824\n")));
    capped_at((8 << 10) + CAP_MIB, &folder, "job.toml").exits(2).says("8589934592");
    folder.write("job.amber", repeated(100, |at| format!("BUFFER b{at} DATA_TYPE uint8 SIZE 1073741824 FILL 0\n")));
    capped_at((4 << 10) + CAP_MIB, &folder, "job.amber").exits(2).says("4 GiB");
}

#[test]
fn values_are_limited() {
    let rows = |count: usize| format!("{{ for_each = {count}, value = 'index' }}");
    run_job(&format!("buffers.b = {{ type = 'uint[]', value = {} }}", rows(67108865))).exits(2).says("67108864");
    let step = format!("{{ expect = 'b', value = {} }}", rows(4194305));
    run_steps(&step, "buffers.b = { type = 'uint[]', length = 4194305 }").exits(2).says("4194304 values");
    let push =
        "BUFFER b DATA_TYPE uint8 SIZE 4097 FILL 0\nPIPELINE compute q\nATTACH s\nBIND BUFFER b AS push_constant\nEND";
    run_script(push).exits(2).says("4096 bytes");
}

#[test]
fn a_bottom_level_is_refused_before_it_is_built() {
    let geometry = "{ boxes = { buffer = 'v', stride = 1, count = 1048576 } },";
    let rest = format!("buffers.v.size = 1048600\nmeshes.m.geometries = [{}]", geometry.repeat(256));
    run_job(&rest).exits(2).says("8589934592");
}

#[test]
fn derived_pipelines_cannot_copy_without_end() {
    let bindings = repeated(2048, |at| format!("BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING {at}\n"));
    let copies = repeated(2048, |at| format!("DERIVE_PIPELINE q{at} FROM q\nEND\n"));
    let script = format!("BUFFER b DATA_TYPE int32 DATA 0 END\nPIPELINE compute q\nATTACH s\n{bindings}END\n{copies}");
    run_script(&script).exits(2).says("4194304");
}

#[test]
fn printing_and_the_search_for_races_are_cut_short_with_a_warning() {
    let code = "\n#extension GL_EXT_debug_printf : require
        layout(binding = 0) buffer B { uint prints; uint writes; uint all[]; };
        void main() {
            for (uint i = 0; i < prints; i++) debugPrintfEXT(\"%u\", i);
            for (uint i = 0; i < writes; i++) all[i] = i;
        }";
    let folder = Folder::new().with_shader("s.comp", code);
    let run = |workgroups: u32, prints: u32, writes: u32| {
        let rest = format!("buffers.B = {{ length = {writes}, value = {{ prints = {prints}, writes = {writes} }} }}");
        folder.write("job.toml", job("s.comp.spv", &rest).replace("= 1 }", &format!("= {workgroups} }}")));
        let report = capped(&folder, "job.toml --checks all --json").exits(0).json();
        (report["printed"].as_array().unwrap().len(), report["warnings"].as_array().unwrap().len())
    };
    // Each round of a loop also reads its bound, so these are 100,000 accesses.
    assert_eq!(run(1, 1000, 50_000 - 501), (1000, 0));
    assert_eq!(run(1, 0, 1 << 20), (0, 1));
    assert_eq!(run(100_001, 1, 0), (100_000, 1));
    assert!(matches!(run(1, 50_000, 0), (1000..50_000, 1)));
}

#[test]
fn a_picture_is_refused_by_its_header() {
    let header = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 8193 +X 16384\n";
    let folder = with_idle_shader(Folder::new().with("i.hdr", header), "images.i.file = 'i.hdr'");
    capped(&folder, "job.toml").exits(2).says("134217728 pixels");
}

#[test]
fn a_mesh_is_refused_before_it_is_built() {
    let gltf = |vertices: usize, indices: usize, primitives: usize, nodes: usize| {
        let accessor = |count, component, ty| json!({ "count": count, "componentType": component, "type": ty });
        let primitive = json!({ "attributes": { "POSITION": 0, "NORMAL": 0 }, "indices": 1 });
        let document = json!({
            "asset": { "version": "2.0" },
            "scenes": [{ "nodes": Value::from_iter(0..nodes) }],
            "nodes": vec![json!({ "mesh": 0 }); nodes],
            "meshes": [{ "primitives": vec![primitive; primitives] }],
            "accessors": [accessor(vertices, 5126, "VEC3"), accessor(indices, 5125, "SCALAR")],
        });
        run_mesh("m.gltf", &document.to_string())
    };
    gltf(3, 3, 10, 10).exits(0);
    gltf(1 << 15, 3, 1, 1025).exits(2).says("33554432 vertices");
    gltf(3, 3 << 15, 1025, 1).exits(2).says("33554432 triangles");
    gltf(3, 3, 1024, 1025).exits(2).says("1048576 geometries");

    let star = repeated(1026, |at| {
        let (angle, radius) = (at as f64 * std::f64::consts::TAU / 1026.0, 1.0 + (at % 2) as f64);
        format!("v {} {} 0\n", radius * angle.cos(), radius * angle.sin())
    });
    run_mesh("m.obj", &format!("{star}f{}", repeated(1026, |at| format!(" {}", at + 1)))).exits(2).says("1024 corners");
}

/// Each face has three vertices of its own, with a normal or without. They take 32 MiB, and reading needs about as much again.
#[test]
fn an_obj_mesh_is_held_only_once() {
    let faces = (1 << 19) / 3;
    for face in ["f 1 2 3\n", "vn 0 0 1\nf 1//-1 2//-1 3//-1\n"] {
        let mesh = format!("v 0 0 0\nv 1 0 0\nv 0 1 0\n{}", face.repeat(faces));
        let folder = with_idle_shader(Folder::new().with("m.obj", mesh), "meshes.m.file = 'm.obj'");
        capped_at(112, &folder, "job.toml").exits(0);
    }
}
