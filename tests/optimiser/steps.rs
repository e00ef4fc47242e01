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

#[test]
fn indexing_a_constant_table_costs_the_same_at_any_length() {
    let uses = [
        "sum += SQUARES[sum % LENGTH];",
        "uint copy[] = SQUARES; sum += copy[sum % LENGTH] + copy[1];",
        "sum += pick(SQUARES, sum);",
    ];
    for (code, checks) in uses.into_iter().flat_map(|code| [(code, Checks::Off), (code, Checks::On)]) {
        let steps = [5, 300].map(|length| {
            let squares = Vec::from_iter((0..length).map(|at: u32| format!("{}u", at * at + 1))).join(", ");
            let job = job(&format!(
                "const uint LENGTH = {length}, SQUARES[] = {{ {squares} }};
                uint pick(uint from[LENGTH], uint at) {{ return from[at % LENGTH]; }}
                void main() {{ uint sum = words[0]; for (int i = 0; i < 20; i++) {{ {code} }} words[1] = sum; }}"
            ));
            steps_of_run(&job, &Options { checks, ..Options::default() })
        });
        assert_eq!(steps[0], steps[1], "{code}");
    }
}
