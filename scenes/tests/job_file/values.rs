use spvray_job::{BufferRange, Descriptor, Step};

use crate::{Folder, assert_near, buffer, floats, words};

const MEMBERS: &str = "float a; vec3 b; float c[2]; layout(row_major) mat2 m; bool flag;";

#[test]
fn one_value_is_laid_out_by_each_rule() {
    let laid_out = |rule| {
        let folder = Folder::new(&format!("layout(binding = 0, {rule}) buffer B {{ {MEMBERS} }};"), "a = 1;");
        let job =
            folder.job("[buffers.B]\nvalue = { a = 1, b = [2, 3, 4], c = [5, 6], m = [[7, 8], [9, 10]], flag = true }");
        let bytes = &buffer(&job, "B").data.bytes;
        assert_eq!(words(bytes).last(), Some(&1));
        floats(&bytes[..bytes.len() - 4]).into_iter().map(|it| it as u8).collect::<Vec<_>>()
    };
    assert_eq!(laid_out("scalar"), [1, 2, 3, 4, 5, 6, 7, 9, 8, 10]);
    assert_eq!(laid_out("std430"), [1, 0, 0, 0, 2, 3, 4, 5, 6, 0, 7, 9, 8, 10]);
    assert_eq!(laid_out("std140"), [1, 0, 0, 0, 2, 3, 4, 0, 5, 0, 0, 0, 6, 0, 0, 0, 7, 9, 0, 0, 8, 10, 0, 0]);
}

#[test]
fn narrow_and_wide_scalars_keep_their_bits() {
    let folder =
        Folder::new("layout(binding = 0) buffer B { int8_t a; float16_t b; uint64_t c; double d; };", "d = 1;");
    let job = folder.job("[buffers.B]\nvalue = { a = -1, b = 1.5, c = 0xffff_0000_0000_0001, d = -2 }");
    assert_eq!(words(&buffer(&job, "B").data.bytes), [0x3e00_00ff, 0, 1, 0xffff_0000, 0, 0xc000_0000]);
}

#[test]
fn a_runtime_array_takes_a_length_and_a_buffer_a_size() {
    let folder =
        Folder::new("layout(binding = 0) buffer B { uint n; vec3 v[]; };", "n = 1;").with("raw.bin", [1, 2, 3, 4]);
    let bytes = |keys: &str| buffer(&folder.job(&format!("[buffers.B]\n{keys}")), "B").data.bytes.clone();
    assert_eq!(bytes("length = 3").len(), 16 + 3 * 16);
    assert_eq!(bytes("value.v = [[1, 2, 3]]").len(), 32);
    assert_eq!(bytes("value.n = 0x030201\nsize = 2"), [1, 2]);
    assert_eq!(bytes("bytes = { file = 'raw.bin', offset = 1, size = 2 }\nsize = 3"), [2, 3, 0]);
}

#[test]
fn addresses_are_filled_in_and_marked() {
    let folder = Folder::new(
        "layout(buffer_reference) buffer Node;
         layout(buffer_reference) buffer Node { Node next; int x; };
         layout(binding = 0) buffer B { Node head; uvec2 pair; uint64_t rows[]; };",
        "head.x = 1;",
    );
    let job = folder.job(
        "[buffers]
         B.value = { head = '&free', pair = '&fixed + 8', rows = { for_each = 2, value = '&fixed + index * 16 + 1' } }
         free = { type = 'Node', value = { next = '&free', x = 7 } }
         fixed = { size = 32, address = 0x100_0000_0010 }",
    );
    let (block, free) = (&buffer(&job, "B").data, buffer(&job, "free"));
    let address = free.address.unwrap();
    assert!(address.abs_diff(0x100_0000_0010) >= 32);
    let (low, high) = (address as u32, (address >> 32) as u32);
    assert_eq!(words(&block.bytes), [low, high, 0x18, 0x100, 0x11, 0x100, 0x21, 0x100]);
    assert_eq!((&block.addresses, words(&free.data.bytes)), (&vec![0, 8, 16, 24], vec![low, high, 7]));
}

#[test]
fn the_camera_looks_down_minus_z_with_y_down() {
    let folder =
        Folder::new("layout(binding = 0) buffer B { mat4 inverse_view, projection; };", "projection[0].x = 1;");
    let job = folder.job(
        "[cameras.eye]\nposition = [5, 0, 0]\nfov = 90\naspect = 2\nnear = 1\nfar = 3
         [buffers.B]\nvalue = ['eye.view_inverse', 'eye.projection']",
    );
    // From +x, right is -z. Depth is 0 at z = -1 and 1 at z = -3.
    let inverse_view = [0., 0., -1., 0., 0., 1., 0., 0., 1., 0., 0., 0., 5., 0., 0., 1.];
    let projection = [0.5, 0., 0., 0., 0., -1., 0., 0., 0., 0., -1.5, -1., 0., 0., -1.5, 0.];
    assert_near(&floats(&buffer(&job, "B").data.bytes), &[inverse_view, projection].concat());

    let job = folder
        .job("[cameras.eye]\nposition = [5, 0, 0]\n[buffers.B]\nvalue.inverse_view = 'eye.view_inverse_transposed'");
    assert_near(&floats(&buffer(&job, "B").data.bytes)[..4], &[0., 0., 1., 5.]);
}

#[test]
fn an_hlsl_matrix_is_also_a_list_of_columns() {
    // How DXC declares a `column_major float2x3`: two SPIR-V columns of three, row-major.
    let module =
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\nOpSource HLSL 600
        OpName %B \"B\"\nOpDecorate %B Block\nOpMemberDecorate %B 0 Offset 0\nOpMemberDecorate %B 0 RowMajor
        OpMemberDecorate %B 0 MatrixStride 8\n%void = OpTypeVoid\n%fn = OpTypeFunction %void\n%float = OpTypeFloat 32
        %row = OpTypeVector %float 3\n%matrix = OpTypeMatrix %row 2\n%B = OpTypeStruct %matrix
        %main = OpFunction %void None %fn\n%start = OpLabel\nOpReturn\nOpFunctionEnd";
    let text = "version = 1\nshaders.c = 'c.spvasm'\nsteps = [{ dispatch = 'c', workgroups = 1 }]
        buffers.B = { type = 'B', value = [[1, 2], [3, 4], [5, 6]] }";
    let folder = Folder::empty().with("c.spvasm", module).with("job.toml", text);
    let job = spvray_scenes::load(&folder.0.path().join("job.toml")).unwrap();
    assert_eq!(floats(&buffer(&job, "B").data.bytes), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
}

#[test]
fn repeats_count_frames_in_push_constants_and_buffers() {
    let folder = Folder::new(
        "layout(push_constant) uniform P { float time; }; layout(binding = 0) buffer B { uint pad, frame; };",
        "pad = uint(time);",
    );
    let job =
        folder.job("repeat = 2\nfirst_frame = 4\npush_constants.time = 'frame'\n[buffers.B]\nvalue.frame = 'frame'");
    let summary = job.steps.iter().map(|step| match step {
        Step::Write { offset, data, .. } => format!("write {:?} at {offset}", words(&data.bytes)),
        Step::Dispatch(dispatch) => format!("push {:?}", floats(&dispatch.push_constants.bytes)),
        _ => panic!(),
    });
    assert_eq!(summary.collect::<Vec<_>>(), ["write [4] at 4", "push [4.0]", "write [5] at 4", "push [5.0]"]);
}

#[test]
fn a_block_of_steps_repeats_together_and_a_write_keeps_other_members() {
    let folder = Folder::new("layout(binding = 0) buffer B { uint a, b, c, d; };", "a = 1;");
    let job = folder.job(
        "[[steps]]\nrepeat = 2\nsteps = [{ write = 'B', value = { a = 1, c = 3, d = 4 } }, { copy = 'B', to = 'C' }]
         [buffers]\nB = {}\nC.size = 16",
    );
    let writes = job.steps.iter().map(|step| {
        if let Step::Write { offset, data, .. } = step { Some((*offset, words(&data.bytes))) } else { None }
    });
    let round = [Some((0, vec![1])), Some((8, vec![3, 4])), None];
    assert_eq!(writes.skip(1).collect::<Vec<_>>(), [round.clone(), round].concat());
}

#[test]
fn a_steps_binding_outranks_the_files_which_outranks_the_name() {
    let folder = Folder::new("layout(set = 1, binding = 10) buffer Block { uint a; } named;", "named.a = 1;");
    let bound = |rest: &str| {
        let job = folder.job(&format!("{rest}\n[buffers]\nnamed.size = 8\nshared.size = 8\nown.size = 8"));
        let binding = &job.dispatches().next().unwrap().bindings[0];
        let Descriptor::Buffer { range: BufferRange { buffer, offset, size }, .. } = binding.descriptors[0] else {
            panic!()
        };
        format!("{}.{} {} {offset} {size}", binding.set, binding.binding, job.buffers[buffer].name)
    };
    assert_eq!(bound(""), "1.10 named 0 8");
    assert_eq!(bound("[bindings]\nBlock = 'shared'"), "1.10 shared 0 8");
    assert_eq!(bound("bindings.named = { buffer = 'own', offset = 4 }\n[bindings]\n1.10 = 'shared'"), "1.10 own 4 4");
}

#[test]
fn an_expectation_checks_only_what_it_names() {
    let folder = Folder::new("layout(binding = 0) buffer B { uint n; float t[]; };", "n = 1;");
    let job = folder.job("[[steps]]\nexpect = 'B'\nvalue.t.1 = 2\ntolerance = 0.25\n[buffers.B]\nlength = 2");
    let Step::Expect(expectation) = &job.steps[1] else { panic!() };
    let check = |last| expectation.check(&job, &mut |_| crate::bytes_of(&[9.0, 9.0, last]));
    check(2.25).unwrap();
    let failure = check(2.5).unwrap_err().to_string();
    assert!(failure.contains("job.toml:7") && failure.contains("t[1]"), "{failure}");
}

#[test]
fn a_struct_of_one_member_takes_that_members_table() {
    let folder =
        Folder::new("struct P { float gain; vec2 at; }; layout(binding = 0) buffer B { P p; };", "p.gain = 1;");
    for value in ["{ gain = 2, at.y = 3 }", "{ p = { gain = 2, at.y = 3 } }"] {
        assert_eq!(
            floats(&buffer(&folder.job(&format!("[buffers.B]\nvalue = {value}")), "B").data.bytes),
            [2., 0., 0., 3.]
        );
    }
    assert!(folder.refusal("[buffers.B]\nvalue = { gane = 2 }").contains("unknown member `gane`"));
}

#[test]
fn a_float_may_be_given_an_integers_bits() {
    let folder = Folder::new("layout(binding = 0) buffer B { vec2 v[1]; float f; };", "f = 1;");
    let job = folder.job("[buffers.B]\nvalue = { v = [{ bits = 7 }, { bits = -1 }], f.bits = 0x7fa00001 }");
    assert_eq!(words(&buffer(&job, "B").data.bytes), [7, u32::MAX, 0x7fa0_0001]);
    assert!(folder.refusal("[buffers.B]\nvalue.f.bits = 0x1_0000_0000").contains("does not fit"));
}
