//! Random programs give the same bits with each pass off and on.

use std::collections::BTreeSet;
use std::sync::Arc;

use spvray_interp::{Checks, Options, Pass, listing, run};
use spvray_job::Job;

use crate::programs::{WORDS_PER_INVOCATION, program};

const SEEDS: u64 = 100;
/// A whole wave, and part of another.
const INVOCATIONS: usize = 100;

fn job(source: &str) -> Arc<Job> {
    let length = INVOCATIONS * WORDS_PER_INVOCATION;
    crate::job(source, &format!("buffers.B.length = {length}\nsteps = [{{ dispatch = 's', size = [{INVOCATIONS}] }}]"))
        .into()
}

fn output(job: &Arc<Job>, checks: Checks, skipped_passes: Vec<Pass>) -> Vec<u8> {
    let (outcome, outputs) =
        run(job, &Options { checks, threads: 1, skipped_passes, ..Options::default() }, &|_| {}).unwrap();
    assert_eq!(outcome.findings, []);
    outputs.into_values().next().unwrap()
}

#[test]
fn no_pass_changes_a_bit() {
    let all_but = |pass| Vec::from_iter(Pass::ALL.into_iter().filter(|&other| other != pass));
    // Each pass is left out of the whole, and is also the only one, so that no other can hide its mistake.
    let ways = Vec::from_iter(Pass::ALL.into_iter().flat_map(|pass| [vec![pass], all_but(pass)]).chain([Vec::new()]));
    for seed in 0..SEEDS {
        let source = program(seed);
        let job = job(&source);
        let plain = output(&job, Checks::Off, Pass::ALL.into());
        let rows = BTreeSet::from_iter(plain.chunks(4 * WORDS_PER_INVOCATION));
        assert!(rows.len() > INVOCATIONS / 2, "seed {seed} gives results that could hide a mistake:\n{source}");
        for checks in [Checks::Off, Checks::On] {
            for skipped in &ways {
                let is_same = output(&job, checks, skipped.clone()) == plain;
                assert!(is_same, "seed {seed} differs with checks {checks:?}, skipping {skipped:?}:\n{source}");
            }
        }
    }
}

#[test]
fn the_programs_give_every_rule_of_fusing_some_work() {
    let mut words = BTreeSet::new();
    for job in (0..SEEDS).map(|seed| job(&program(seed))) {
        let text = listing(&job, job.shaders.handles().next().unwrap(), Checks::Off, &[]).unwrap();
        words.extend(text.split_whitespace().map(String::from));
    }
    for fused in "MulAdd MulSub SubMul Dot2 Dot3 Det2 AbsSub Clamp IMulAdd Length2 Length3 FloorDiv".split(' ') {
        assert!(words.contains(fused), "no program has a {fused}");
    }
}
