//! One `Machine`, run again and again: cropped, restarted, reset and cancelled.
#![cfg(feature = "glsl")]

use std::sync::Arc;
use std::time::Duration;

use spvray_interp::{Error, FindingKind, Machine, Options, Region, Result};
use spvray_job::Resource;

/// Four invocations, each of which runs `body` on its own word of a buffer.
fn machine(body: &str, options: &Options) -> Machine {
    let folder = tempfile::tempdir().unwrap();
    let shader = format!(
        "#version 460
        #extension GL_EXT_ray_tracing : require
        layout(binding = 0) buffer B {{ uint words[]; }};
        void main() {{ uint own = gl_LaunchIDEXT.x; {body} }}"
    );
    let job = "version = 1\nshaders.s = 's.rgen'\nbuffers.B.length = 4\nsteps = [{ dispatch = 's', size = [4, 1] }]";
    std::fs::write(folder.path().join("s.rgen"), shader).unwrap();
    std::fs::write(folder.path().join("job.toml"), job).unwrap();
    Machine::new(Arc::new(spvray_scenes::load(&folder.path().join("job.toml")).unwrap()), options).unwrap()
}

fn buffer(machine: &Machine) -> Resource {
    *machine.outcome().writable.first().unwrap()
}

fn run(machine: &mut Machine) -> Result<Vec<u32>> {
    machine.job().clone().steps.iter().try_for_each(|step| machine.step(step, &|_| {}))?;
    Ok(machine.read(buffer(machine)).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

#[test]
fn a_restart_keeps_memory_and_a_reset_does_not() {
    let mut machine = machine("words[own] += own + 1;", &Options::default());
    assert_eq!(run(&mut machine).unwrap(), [1, 2, 3, 4]);
    machine.restart();
    assert_eq!(run(&mut machine).unwrap(), [2, 4, 6, 8]);
    assert_eq!(machine.outcome().dispatches.len(), 1);
    machine.reset();
    assert_eq!(run(&mut machine).unwrap(), [1, 2, 3, 4]);
}

#[test]
fn a_region_can_be_set_and_cleared_between_runs() {
    let mut machine = machine("words[own] += 1;", &Options::default());
    machine.set_region(Some(Region { origin: [1, 0], size: [2, 1] })).unwrap();
    assert_eq!(machine.invocation_counts(), [2]);
    assert_eq!(run(&mut machine).unwrap(), [0, 1, 1, 0]);
    machine.restart();
    machine.set_region(None).unwrap();
    assert_eq!(machine.invocation_counts(), [4]);
    assert_eq!(run(&mut machine).unwrap(), [1, 2, 2, 1]);
}

#[test]
fn a_restart_forgets_findings_and_halting() {
    let options = Options { step_budget: 10_000, ..Options::default() };
    let mut machine = machine("while (words[0] == 0) {} words[own] = 7;", &options);
    run(&mut machine).unwrap();
    let outcome = machine.outcome();
    assert!(outcome.halted);
    assert_eq!(Vec::from_iter(outcome.findings.iter().map(|finding| finding.kind)), [FindingKind::StepBudget]);

    machine.restart();
    machine.write(buffer(&machine), 0, &[1]);
    assert_eq!(run(&mut machine).unwrap(), [7; 4]);
    assert!(!machine.outcome().halted && machine.outcome().findings.is_empty());
}

#[test]
fn cancelling_stops_a_loop_that_would_outlast_the_test() {
    // Minutes of work, so that a flag which is ignored fails the test with a finding, and does not hang it.
    let options = Options { step_budget: 100 * Options::DEFAULT_STEP_BUDGET, ..Options::default() };
    let mut machine = machine("while (words[0] == 0) {} words[own] = 7;", &options);
    let cancellation = machine.cancellation().clone();
    let canceller = std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(100));
        cancellation.cancel();
    });
    assert!(matches!(run(&mut machine), Err(Error::Cancelled)));
    canceller.join().unwrap();
    assert_eq!(machine.outcome().findings, []);

    machine.restart();
    machine.write(buffer(&machine), 0, &[1]);
    assert!(matches!(run(&mut machine), Err(Error::Cancelled)), "the flag stays raised");
    machine.cancellation().clear();
    assert_eq!(run(&mut machine).unwrap(), [7; 4]);
}
