//! The examples of `docs/job-files.md`, and what they show of pipelines and instances.

use std::fs;
use std::path::{Path, PathBuf};

use spvray_job::{Descriptor, Format, GroupHandle, GroupShaders, Job, Launch, Stages, Step};
use spvray_scenes::{Result, job_file, load};

use crate::{Folder, buffer, built, bytes_of, floats, words};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/job_file/manual")
}

/// The triangle, and the job that the other examples make up.
fn examples() -> (String, String) {
    let manual = fs::read_to_string(folder().join("../../../../docs/job-files.md")).unwrap();
    let mut blocks = manual.split("```toml").skip(1).map(|rest| rest.split("```").next().unwrap());
    (blocks.next().unwrap().into(), blocks.collect())
}

fn parse(text: &str) -> Result<Job> {
    job_file::parse(text, &folder().join("job.toml"))
}

fn edited(old: &str, new: &str) -> Result<Job> {
    let text = examples().1;
    assert!(text.contains(old), "{old}");
    parse(&text.replacen(old, new, 1))
}

#[test]
fn the_triangle_needs_no_pipeline_tables_or_bindings() {
    let job = parse(&examples().0).unwrap();
    let Stages::RayTracing { groups, max_recursion_depth: 1, flags: 0 } = &job.pipelines.as_ref()[0].stages else {
        panic!()
    };
    assert!(matches!(groups[2].shaders, GroupShaders::Hit { closest_hit: Some(_), any_hit: None, intersection: None }));
    for (table, group) in ["raygen.raygen", "raygen.miss", "raygen.hit"].into_iter().zip(groups) {
        assert_eq!(buffer(&job, table).data.bytes, group.handle.0);
    }
    assert_eq!(groups[2].handle, GroupHandle::invented(0, 2));
    assert_eq!(
        (job.images.as_ref()[0].format, job.images.as_ref()[0].bytes.len()),
        (Format::R8G8B8A8_UNORM, 256 * 256 * 4)
    );
    let dispatch = job.dispatches().next().unwrap();
    assert_eq!(dispatch.launch.size(), [256, 256, 1]);
    assert!(matches!(dispatch.bindings[0].descriptors[..], [Descriptor::TopLevel(_)]));
}

#[test]
fn the_other_examples_make_one_job() {
    let job = parse(&examples().1).unwrap();
    assert_eq!((job.subgroup_size, job.shaders.as_ref()[2].specialization[&7]), (16, 4));

    let hit = &buffer(&job, "main.hit").data.bytes;
    assert_eq!((floats(&hit[32..44]), floats(&hit[96..108])), (vec![1.0, 0.5, 0.0], vec![1.0, 0.0, 0.0]));
    assert_eq!((&hit[..32], &hit[128..]), (&hit[64..96], &[0; 64][..]));

    // A quarter turn about y takes z to x.
    let scene = built(&job, "scene");
    let instances = scene.instances();
    assert_eq!(instances[0].transform, [[0.0, 0.0, 2.0, 0.0], [0.0, 2.0, 0.0, 0.0], [-2.0, 0.0, 0.0, -5.0]]);
    assert_eq!((instances[1].transform[0], instances[1].sbt_offset, instances[1].mask), ([1.0, 0.0, 0.0, 3.0], 1, 15));

    assert_eq!(crate::triangles(&job, "raw"), [[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0]]]);

    let Launch::Fragments { size: [3, 1], inputs, outputs } = &job.dispatches().last().unwrap().launch else {
        panic!()
    };
    assert_eq!((inputs[0].location, words(&job.buffers[inputs[0].buffer].data.bytes)), (2, vec![0, 5, 2]));
    assert_eq!((outputs[0].location, buffer(&job, "doubled").data.bytes.len()), (0, 12));
}

#[test]
fn a_short_stride_makes_records_overlap() {
    let job = edited("hit.stride = 64", "hit.stride = 36").unwrap();
    let (table, region) = (buffer(&job, "main.hit"), job.dispatches().next().unwrap().launch.tables()[2].unwrap());
    assert_eq!((region.stride, floats(&table.data.bytes[32..36])), (36, vec![1.0]));
    assert_eq!(table.data.bytes[..32], table.data.bytes[36..68]);
}

#[test]
fn a_record_can_be_expected_by_member() {
    let job = edited("[[steps]]", "[[steps]]\nexpect = 'main.hit'\nrecord = 1\nvalue.tint.y = 3\n[[steps]]").unwrap();
    let [Step::Build(_), Step::Build(_), Step::Expect(expectation), ..] = &job.steps[..] else { panic!() };
    let mut table = vec![0; 192];
    assert!(expectation.check(&job, &mut |_| table.clone()).unwrap_err().to_string().contains("tint.y"));
    table[64 + 32 + 4..][..4].copy_from_slice(&3f32.to_le_bytes());
    expectation.check(&job, &mut |_| table.clone()).unwrap();
}

#[test]
fn raw_instances_are_unpacked() {
    let mut instance = bytes_of(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0]);
    instance.extend([3, 2, 1, 0xf0, 6, 5, 4, 8, 0, 0x50, 0, 0, 0, 0, 0, 0]);
    instance.extend([0; 64]);
    let job = edited("[cameras.eye]", &format!("[top_levels.raw-scene]\nbytes = {instance:?}\n[cameras.eye]")).unwrap();
    let scene = built(&job, "raw-scene");
    let [first, second] = scene.instances() else { panic!() };
    assert_eq!((first.custom_index, first.mask, first.sbt_offset, first.flags), (0x01_0203, 0xf0, 0x04_0506, 8));
    assert_eq!((first.transform[1], &*job.structures[first.bottom_level.unwrap()].name), ([5.0, 6.0, 7.0, 8.0], "raw"));
    assert_eq!(second.bottom_level, None);
}

#[test]
fn a_grid_of_inputs_goes_row_after_row() {
    let job =
        edited("inputs = { start = [0, 5, 2] }", "size = [2, 2]\ninputs.2 = { origin = 1, dx = 2, dy = 10 }").unwrap();
    let Launch::Fragments { inputs, .. } = &job.dispatches().last().unwrap().launch else { panic!() };
    assert_eq!(words(&job.buffers[inputs[0].buffer].data.bytes), [1, 3, 11, 13]);
}

#[test]
fn faults_in_pipelines_are_named() {
    for (old, new, cause) in [
        (r#"closest_hit = "paint""#, "any_hit = 'paint'", "the stage of `paint` is closest_hit, not any_hit"),
        (r#"miss = ["sky"]"#, "miss = 'ski'", "did you mean `sky`?"),
        (", value = { tint = [1, 0.5, 0] }", "", "`paint` uses the shader record `Record`"),
        ("BOUNCES = 4", "BOUNCES = 4.5", "4.5 does not fit in int"),
        ("BOUNCES = 4", "8 = 4", "expected `BOUNCES` or `7`"),
        (r#"push_constants = { seed = "frame" }"#, "", "`camera` uses push constants"),
        ("inputs = { start = [0, 5, 2] }", "size = 3", "reads `start` (location 2)"),
        ("mask = 0x0f", "mask = 256", "an integer from 0 to 255"),
        (r#""model.textures""#, "'checks'", "room for 1, but 2"),
    ] {
        let message = edited(old, new).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_job_loads_as_people_save_it() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let mut saved = Folder::empty();
    for name in ["triangle.rgen", "triangle.rmiss", "triangle.rchit"] {
        let text = windows(&fs::read_to_string(folder().join(name)).unwrap());
        saved = saved.with(&format!("mes scènes/ombrés 2/{}", name.to_uppercase()), text);
    }
    let mut text = examples().0;
    for stage in ["rgen", "rmiss", "rchit"] {
        text =
            text.replace(&format!("\"triangle.{stage}\""), &format!("'ombrés 2\\TRIANGLE.{}'", stage.to_uppercase()));
    }
    let saved = saved.with("mes scènes/Job.TOML", windows(&text));
    let (job, clean) = (load(&saved.0.path().join("mes scènes/Job.TOML")).unwrap(), parse(&examples().0).unwrap());
    let summary =
        |job: &Job| format!("{:?}", (&job.pipelines, &job.buffers, &job.structures, Vec::from_iter(job.builds())));
    assert_eq!(summary(&job), summary(&clean));
}
