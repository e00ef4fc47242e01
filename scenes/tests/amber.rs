//! AmberScript to jobs. The Vulkan runner's tests run scripts on a driver.

use std::path::Path;

use spvray_job::*;
use spvray_scenes::amber;

fn parse(text: &str) -> Job {
    amber::parse(Path::new("test.amber"), text).unwrap_or_else(|error| panic!("{error}"))
}

/// The words of a buffer `b` that `declarations` define.
fn words(declarations: &str) -> Vec<u32> {
    let job = parse(&format!("{declarations}\nEXPECT b EQ_BUFFER b"));
    job.buffers.first().unwrap().data.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Whether each expectation holds of the initial contents.
fn outcomes(text: &str) -> Vec<bool> {
    let job = parse(text);
    let holds = |step: &Step| match step {
        Step::Expect(it) => it.check(&job, &mut |resource| job.initial_bytes(resource).to_vec()).is_ok(),
        other => panic!("{other:?}"),
    };
    job.steps.iter().map(holds).collect()
}

#[test]
fn types_are_laid_out_as_amber_does() {
    assert_eq!(words("BUFFER b DATA_TYPE vec3<int32> DATA 1 2 3 \\\n 4 5 -1 END"), [1, 2, 3, 0, 4, 5, u32::MAX, 0]);
    assert_eq!(words("BUFFER b DATA_TYPE uint32[] STD140 DATA 1 0x10 END"), [1, 0, 0, 0, 16, 0, 0, 0]);
    assert_eq!(words("BUFFER b DATA_TYPE mat2x2<uint32> STD140 SIZE 1 FILL 7"), [7, 7, 0, 0, 7, 7, 0, 0]);
    assert_eq!(words("BUFFER b DATA_TYPE mat2x2<uint32> SIZE 1 FILL 7"), [7; 4]);
    assert_eq!(words("BUFFER b DATA_TYPE uint8 SIZE 4 SERIES_FROM 254 INC_BY 1"), [0x0100_fffe]);
    assert_eq!(words("BUFFER b DATA_TYPE float SIZE 2 SERIES_FROM 1 INC_BY 1"), [0x3f80_0000, 0x4000_0000]);
    // 0.3 lies between the halves 0x34cc and 0x34cd, nearer the second.
    assert_eq!(words("BUFFER b DATA_TYPE float16 DATA 0.3 -2.0 END"), [0xc000_34cc]);
    // As a float, this is 1 + 1/1024 exactly.
    assert_eq!(words("BUFFER b DATA_TYPE float16 DATA 1.00097656 0 END"), [0x3c01]);
    assert_eq!(words("BUFFER b DATA_TYPE A2B10G10R10_UNORM_PACK32 DATA 0xc0000001 END"), [0xc000_0001]);
}

#[test]
fn a_scalar_moves_into_padding_and_a_vector_does_not() {
    let of = |header: &str, members: &str, values: &str| {
        words(&format!(
            "STRUCT s {header}\n{}\nEND\nBUFFER b DATA_TYPE s DATA {values} END",
            members.replace(';', "\n")
        ))
    };
    assert_eq!(of("", "vec3<int32> a; int32 b", "1 2 3 4"), [1, 2, 3, 4]);
    assert_eq!(of("", "int32 a; int32 b; vec4<int32> c", "1 2 3 4 5 6"), [1, 2, 0, 0, 3, 4, 5, 6]);
    assert_eq!(of("", "int32 a; vec2<int32> b; vec3<int32> c", "1 2 3 4 5 6"), [1, 0, 0, 0, 2, 3, 0, 0, 4, 5, 6, 0]);
    assert_eq!(of("STRIDE 16", "int32 a OFFSET 4; int32 b", "1 2 3 4"), [0, 1, 2, 0, 0, 3, 4, 0]);
}

#[test]
fn expectations_skip_padding_and_keep_to_their_tolerances() {
    let script = "BUFFER b DATA_TYPE vec3<float> DATA 1 2 3 100 200 .1 END # comment
        IMAGE i FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 1 HEIGHT 2 DATA 0 0 0 0  10 20 30 40 END
        EXPECT b IDX 0 EQ 1 2 3 100 200 0.1
        EXPECT b IDX 16 TOLERANCE 1% EQ 101 199
        EXPECT b IDX 8 LT 4 101
        EXPECT i IDX 0 1 SIZE 1 1 EQ_RGBA 30 20 10 40
        EXPECT b IDX 16 TOLERANCE 1 EQ 101 198
        EXPECT b IDX 32 EQ 0
        EXPECT i IDX 0 1 SIZE 1 1 EQ_RGB 31 20 10
        EXPECT i IDX 0 1 SIZE 1 2 EQ_RGB 30 20 10";
    assert_eq!(outcomes(script), [true, true, true, true, false, false, false, false]);
}

#[test]
fn geometry_reads_integers_and_both_forms_of_flags() {
    let job = parse(
        "ACCELERATION_STRUCTURE BOTTOM_LEVEL b\nGEOMETRY AABBS\nFLAGS\nOPAQUE\nEND\n0 0 0 1 2 3\nEND\nEND
        ACCELERATION_STRUCTURE TOP_LEVEL t
          BOTTOM_LEVEL_INSTANCE b INDEX 0x10 MASK 3 OFFSET 2 FLAGS FORCE_OPAQUE 1
            TRANSFORM 1 0 0 5  0 1 0 6  0 0 1 7 END
          END
          BOTTOM_LEVEL_INSTANCE b END
        END
        PIPELINE raytracing p\nEND",
    );
    let inputs: Vec<_> = job.builds().map(|build| &*build.inputs).collect();
    let [Inputs::Geometries(geometries), Inputs::Instances(instances)] = inputs[..] else { panic!("{inputs:?}") };
    assert_eq!(geometries, &[Geometry::of_boxes(&[[0.0, 0.0, 0.0, 1.0, 2.0, 3.0]])]);
    let summary = |it: &Instance| (it.custom_index, it.mask, it.sbt_offset, it.flags, it.transform[2][3]);
    let instances: Vec<_> = instances.iter().map(summary).collect();
    assert_eq!(instances, [(16, 3, 2, 5, 7.0), (0, 255, 0, 0, 0.0)]);
    assert!(matches!(job.pipelines.first().unwrap().stages, Stages::RayTracing { max_recursion_depth: 1, .. }));
}

#[test]
fn bad_scripts_get_the_place_and_the_cause() {
    for (script, start) in [
        ("\nPIPELINE graphics p\nEND", "2:10: graphics pipelines are not supported"),
        ("[require]\n", "1:1: this is VkScript"),
        ("SHADER compute s OPENCL-C\nEND", "1:18: OpenCL C is not supported"),
        ("SHADER compute s GLSL\nBLEND", "1:22: SHADER has no END"),
        ("PIPELINE compute p\nSHADER_OPTIMIZATION s\n-O --graphics-robust-access", "3:4: --graphics-robust-access"),
        ("RUN p 1 1 1", "1:5: there is no pipeline called `p`"),
        ("BUFFER b DATA_TYPE int32 DATA 1.5 END", "1:31: 1.5 is not a value of type int"),
        ("BUFFER b DATA_TYPE vec2<int32> DATA 1 END", "1:39: the last element has 1 of its 2 values"),
        ("BUFFER b DATA_TYPE double SIZE 4000000000 FILL 1", "1:32: a buffer or image may take at most"),
        ("BUFFER b DATA_TYPE int8 SIZE 1 FILE BINARY gone", "1:44: gone: cannot be read"),
        ("IMAGE i FORMAT R8_UINT DIM_2D WIDTH 2", "1:7: the image has no HEIGHT"),
        ("BUFFER b FORMAT R8_UINT\nREPEAT 2000000\nEXPECT b IDX 0 EQ 1\nEND", "2:8: a script may run at most"),
    ] {
        let error = amber::parse(Path::new("t"), script).unwrap_err().to_string();
        assert!(error.starts_with(&format!("t:{start}")), "{error}");
    }
}

#[cfg(feature = "glsl")]
#[test]
fn an_inline_shader_has_the_lines_of_the_script() {
    let script = "# one\nSHADER compute s GLSL\n#version 310 es\nlayout(binding = 0) buffer B { int x; };\n\
                  void main() { x = -x; }\nEND\nPIPELINE compute p\nATTACH s\nEND\n\nRUN p 1 1 1";
    let job = parse(script);
    let module = &job.shaders.first().unwrap().module;
    let negation = module.instructions().find(|it| it.op == spirv::Op::SNegate).unwrap();
    let line = module.locate(negation.index).source.unwrap();
    assert_eq!((&*line.file, line.number, line.text.as_deref()), ("test.amber", 5, Some("void main() { x = -x; }")));
    assert_eq!(job.dispatches().next().unwrap().place, "test.amber:11");
    let error = amber::parse(Path::new("test.amber"), &script.replace("-x", "y")).unwrap_err();
    assert!(error.to_string().starts_with("test.amber:5: 'y'"), "{error}");
}
