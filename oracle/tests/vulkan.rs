//! Jobs on whatever Vulkan device there is. With none they are skipped, unless `SPVRAY_REQUIRE_VULKAN` is set.

#[path = "../../tests/common/vulkan.rs"]
mod vulkan;

use std::path::Path;
use std::time::Duration;

use spvray_job::{Data, GroupHandle, Job, Launch, Level, Pointer, Resource, Step};
use spvray_oracle::vulkan::{Device, Error, Outcome, RunOptions};
use spvray_scenes::amber;

use self::vulkan::{has_vulkan, or_skip};

const DESCRIPTORS: &str = include_str!("scripts/descriptors.amber");
const RAYS: &str = include_str!("scripts/rays.amber");

fn parse(script: &str) -> Job {
    amber::parse(Path::new("test.amber"), script).unwrap_or_else(|error| panic!("{error}"))
}

fn try_run(job: &Job, options: &RunOptions) -> Result<Outcome, Error> {
    Device::open(None)?.run(job, options, |_| Ok(()))
}

fn run_and_pass(job: &Job) -> Option<Outcome> {
    let outcome = or_skip(try_run(job, &RunOptions::default()))?;
    assert_eq!(outcome.failures.iter().map(ToString::to_string).collect::<Vec<_>>(), [""; 0]);
    Some(outcome)
}

#[test]
fn descriptors_and_constants_reach_the_shader() {
    run_and_pass(&parse(DESCRIPTORS));
}

#[test]
fn images_are_sampled_stored_and_copied() {
    run_and_pass(&parse(include_str!("scripts/images.amber")));
}

#[test]
fn rays_reach_every_kind_of_group() {
    run_and_pass(&parse(RAYS));
}

#[test]
fn addresses_and_handles_are_translated_both_ways() {
    let mut job = parse(include_str!("scripts/addresses.amber"));
    let pointers = |values: &[u64]| Data {
        bytes: values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        addresses: (0..values.len()).map(|index| 8 * index).collect(),
    };
    let buffer = |name: &str| job.buffers.handles().find(|&it| job.buffers[it].name == name).unwrap();
    let (starts, links) = (buffer("starts"), buffer("links"));
    let world = job.structures.handles().find(|&it| job.structures[it].level == Level::Top).unwrap();
    let numbers = job.buffers.first().unwrap().address.unwrap();
    job.structures[world].address = Some(0x7700);
    let record = &mut job.buffers[starts].data;
    record.bytes.truncate(GroupHandle::SIZE);
    record.bytes.extend(pointers(&[numbers + 4, 0, 0, 0]).bytes);
    record.addresses = vec![GroupHandle::SIZE];
    let first = job.steps.iter().position(|step| step.dispatch().is_some()).unwrap();
    let Step::Dispatch(dispatch) = &mut job.steps[first] else { unreachable!() };
    let Launch::Rays { tables, .. } = &mut dispatch.launch else { panic!("the script traces rays") };
    tables.raygen =
        Some(spvray_job::Table { start: Pointer::Buffer { buffer: starts, offset: 0 }, stride: 64, size: 64 });
    dispatch.push_constants = pointers(&[numbers]);
    let linked = pointers(&[numbers + 8, 0x7700]);
    job.steps.insert(0, Step::Write { resource: Resource::Buffer(links), offset: 0, data: linked.clone() });

    let Some(outcome) = run_and_pass(&job) else { return };
    assert_eq!(outcome.bytes[&Resource::Buffer(links)], linked.bytes);
    assert_eq!(outcome.bytes[&Resource::Buffer(starts)], job.buffers[starts].data.bytes);
}

#[test]
fn the_observer_sees_each_dispatch_and_failures_are_kept() {
    let (job, mut sums) = (parse(&DESCRIPTORS.replace("EQ 1124", "EQ 1125")), Vec::new());
    let outcome = Device::open(None).and_then(|device| {
        device.run(&job, &RunOptions::default(), |snapshot| {
            sums.push((snapshot.index, snapshot.read(job.resources().next().unwrap())?));
            Ok(())
        })
    });
    let Some(outcome) = or_skip(outcome) else { return };
    assert_eq!(sums, Vec::from_iter((0..4).map(|run| (run, (1124 + 731 * run as i32).to_le_bytes().to_vec()))));
    assert!(outcome.seconds.len() == 4 && outcome.seconds.iter().all(|&seconds| seconds > 0.0));
    assert!(matches!(&outcome.failures[..], [only] if only.to_string().ends_with("got 1124, expected 1125")));
}

#[test]
fn a_job_that_would_misuse_the_driver_is_refused() {
    // With this, the device has what the jobs need.
    if run_and_pass(&parse(RAYS)).is_none() {
        return;
    }
    for (script, cause) in [
        (DESCRIPTORS.replace("SET 0 BINDING 1", "SET 0 BINDING 9"), "`texels` (set 0, binding 1): nothing is bound"),
        (DESCRIPTORS.replace("uniform_texel_buffer", "uniform"), "another kind of descriptor"),
        (DESCRIPTORS.replace("A8_SINT", "A8_SNORM"), "has integers, and the other floats"),
        (RAYS.replace("USE_LIBRARY", "MAX_RAY_RECURSION_DEPTH 9999\nUSE_LIBRARY"), "maxRayRecursionDepth"),
    ] {
        let error = try_run(&parse(&script), &RunOptions::default()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(matches!(Device::open(Some("no such card")), Err(Error::NoSuchDevice { .. })));
}

#[test]
fn work_past_the_time_limit_is_abandoned() {
    if has_vulkan() {
        // Even an empty launch takes some time, so it is enough that one submission of the many is not instant.
        let job = parse(&DESCRIPTORS.replace("REPEAT 3", "REPEAT 10000"));
        assert!(matches!(try_run(&job, &RunOptions { time_limit: Duration::ZERO }), Err(Error::Timeout { .. })));
    }
}
