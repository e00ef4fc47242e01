//! What shaders take from the step budget.

use std::sync::Arc;

use spvray_interp::record::{Target, record};
use spvray_interp::{Checks, Options, run};
use spvray_job::Job;

/// One invocation, with a buffer of 64 words.
fn job(source: &str) -> Arc<Job> {
    let source = format!("layout(binding = 0) buffer B {{ uint words[64]; }};\n{source}");
    crate::job(&source, "buffers.B = {}\nsteps = [{ dispatch = 's', size = [1] }]").into()
}

/// The least budget with which something does not halt.
fn least_budget(options: &Options, halts: impl Fn(&Options) -> bool) -> u64 {
    let (mut short, mut enough) = (0, 1 << 20);
    while enough - short > 1 {
        let step_budget = u64::midpoint(short, enough);
        if halts(&Options { step_budget, threads: 1, ..options.clone() }) {
            short = step_budget;
        } else {
            enough = step_budget;
        }
    }
    enough
}

fn steps_of_run(job: &Arc<Job>, options: &Options) -> u64 {
    least_budget(options, |options| run(job, options, &|_| {}).unwrap().0.halted)
}

#[test]
fn watching_a_run_takes_no_steps() {
    let job = job("
        uint stir(uint seed) { float unused = sqrt(float(seed)); return seed * 69069 + 1; }
        void main() {
            uint seed = words[0];
            for (int round = 0; round < 50; round++) if (round % 3 > 0) seed = stir(seed);
            words[1] = seed;
        }");
    for checks in [Checks::Off, Checks::On, Checks::All] {
        let options = Options { checks, ..Options::default() };
        let steps = steps_of_run(&job, &options);
        assert!((500..50_000).contains(&steps), "{steps}");
        assert_eq!(steps_of_run(&job, &Options { coverage: true, ..options.clone() }), steps);
        for stepping in [false, true] {
            let target = Target { stepping, ..Target::default() };
            let halts = |options: &Options| record(job.clone(), options, target, &|_| {}).unwrap().halted;
            assert_eq!(least_budget(&options, halts), steps);
        }
    }
}
