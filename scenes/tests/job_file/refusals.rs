use std::path::Path;

use spvray_scenes::job_file;

use crate::Folder;

#[test]
fn each_fault_has_its_cause_and_line() {
    let folder = Folder::new("layout(binding = 2) buffer B { uint count; vec2 points[]; };", "count = 1;");
    let with_buffer = |rest: &str| format!("{rest}\n[buffers.B]");
    for (rest, line, cause) in [
        (String::new(), 3, "`c` uses the storage buffer `B` (set 0, binding 2), but nothing is bound"),
        ("[buffer.B]".into(), 6, "unknown key `buffer`; did you mean `buffers`?"),
        ("[buffers.B]\nlenght = 1".into(), 7, "did you mean `length`?"),
        ("[buffers.B]\nvalue = { cuont = 1 }".into(), 7, "unknown member `cuont`; did you mean `count`?"),
        ("[buffers.B]\nvalue.zzz = 1".into(), 7, "expected `count` or `points`"),
        ("[buffers.B]\nvalue.count = -1".into(), 7, "count: -1 does not fit in uint"),
        ("[buffers.B]\nvalue.points = [\n[1, 2],\n[3],\n]".into(), 9, "points[1]: vec2 takes 2 numbers, not 1"),
        ("[buffers.B]\nvalue.count = '3'".into(), 7, "expected a number"),
        ("[buffers.B]\nvalue.count = '&nowhere'".into(), 7, "unknown buffer `nowhere`"),
        ("[buffers.B]\nvalue.points = [1, 2, 3, 4]\nlength = 1".into(), 8, "more elements than `length`"),
        ("[buffers.B]\nvalue = {}\nbytes = ''".into(), 8, "`bytes` cannot go with `value`"),
        ("[buffers.B]\nbytes = 'abc'".into(), 7, "pairs of hexadecimal digits"),
        ("[buffers.B]\nbytes.file = 'absent.bin'".into(), 7, "absent.bin: cannot be read"),
        ("[buffers.B]\nsize =".into(), 7, ""),
        (with_buffer("[buffers.loose]\nvalue = [1]"), 7, "`loose` has no layout"),
        (with_buffer("[buffers.'../up']\nsize = 4"), 6, "must be 1 to 100 bytes of letters"),
        (with_buffer("[buffers.Nul]\nsize = 4"), 6, "a device on Windows"),
        (with_buffer("[images.b]\nsize = 4"), 6, "already taken"),
        (
            with_buffer("[buffers.x]\nsize = 8\naddress = 8\n[buffers.y]\nsize = 1\naddress = 15"),
            9,
            "inside the buffer `x`",
        ),
        (with_buffer("[bindings]\nC = 'B'"), 7, "unknown shader variable `C`"),
        (with_buffer("push_addresses = 0"), 6, "no meaning without `push_bytes`"),
        (with_buffer("size = 4"), 6, "takes `workgroups`"),
        (with_buffer("[[steps]]\nexpect = 'B'\nvalue.points = [1, 2]"), 8, "past the 8 bytes of `B`"),
        (with_buffer("[[steps]]\nexpect = 'B'\nvalue = {}"), 8, "expects nothing"),
        (with_buffer("[[steps]]\nwrite = 'B'\nbytes = '0000'\noffset = 7"), 8, "reaches byte 9 of a buffer of 8"),
        (with_buffer("[buffers.x]\nwithin = 'B'\noffset = 4\nsize = 8"), 6, "8 bytes at offset 4 do not fit in the 8"),
        (with_buffer("[buffers.x]\nsize = 4\nname = 'B'"), 9, "the name `B` is already taken"),
        (with_buffer("[buffers.x]\nsize = 40\nhandles.0 = 'c.sky'"), 8, "unknown group `sky`"),
        (with_buffer("[[steps]]\nfill = 'B'\nsize = 9\nvalue = 0"), 8, "an integer from 0 to 8"),
        (with_buffer("[[steps]]\nbuild = 'B'"), 7, "unknown mesh or top level `B`"),
        (with_buffer("[[steps]]\nupdate = 'm'\n[meshes.m]\nbuilt = false"), 8, "this needs `file`"),
        (with_buffer("[[steps]]\ncopy = 'm'\nto = 't'\n[meshes.m]\n[top_levels.t]"), 8, "unknown mesh `t`"),
        (with_buffer("[images.i]\nsize = 4\nformat = 'BC7_UNORM_BLOCK'\nfill = 0"), 9, "which takes `bytes`"),
        (with_buffer("[cameras.eye]\nposition = [0, 3, 0]"), 6, "another direction than `up`"),
    ] {
        let message = folder.refusal(&rest);
        assert!(message.starts_with(&format!("job.toml:{line}:")) && message.contains(cause), "{rest}\n{message}");
    }
}

#[test]
fn limits_are_refused_before_memory_is_taken() {
    let folder = Folder::empty();
    for (rest, cause) in [
        ("[buffers.B]\nsize = 0x8000_0001", "limit of 2147483648"),
        ("[buffers.B]\ntype = 'vec4[]'\nlength = 0xffff_ffff_ffff", "limit of 2147483648"),
        ("[buffers.B]\ntype = 'uint[]'\nvalue.600000000 = 1", "limit of 2147483648"),
        ("[buffers.B]\ntype = 'uint[]'\nvalue = { for_each = 1_000_000_000, value = 0 }", "0 to 67108864"),
        ("[images.I]\nsize = [4000000000, 4000000000, 4000000000]\nfill = 0", "limit of 2147483648"),
        ("repeat = 2_000_000", "1 to 1048576"),
        ("[[steps]]\ndispatch = 'c'\nworkgroups = [65536, 65536]", "at most 1073741824 invocations"),
    ] {
        let message = folder.refusal(rest);
        assert!(message.contains(cause), "{message}");
    }
    let five = (0..5).map(|index| format!("[buffers.b{index}]\nsize = 0x8000_0000\n")).collect::<String>();
    assert!(folder.refusal(&five).contains("its limit of 8589934592 in all"));
}

#[test]
fn the_version_is_checked_first() {
    let refusal = |text| job_file::parse(text, Path::new("job.toml")).unwrap_err().to_string();
    assert_eq!(refusal(""), "job.toml:1:1: a job file must start with `version = 1`");
    assert!(refusal("novelty = 1\nversion = 2").starts_with("job.toml:2:1: version 2 needs a newer spvray"));
    assert!(refusal("version = 1").ends_with("the job has no [[steps]]"));
}
