//! An array is read as a table of constants only where it is one.

use std::sync::Arc;

use spvray_interp::{Checks, Options, run};

/// What four invocations leave in `sum`. Each starts with the array `a` as 1, 2, 3, 4, and its number in `own`.
fn sums(code: &str, checks: Checks) -> Vec<u32> {
    let source = format!(
        "layout(binding = 0) buffer B {{ uint sums[4]; }};
        void main() {{ uint own = gl_LaunchIDEXT.x, sum = 0, a[] = {{ 1, 2, 3, 4 }}; {code} sums[own] = sum; }}"
    );
    let job = Arc::new(crate::job(&source, "buffers.B = {}\nsteps = [{ dispatch = 's', size = [4] }]"));
    let (outcome, outputs) = run(&job, &Options { checks, ..Options::default() }, &|_| {}).unwrap();
    assert_eq!(outcome.findings, [], "{code}");
    bytemuck::pod_collect_to_vec(&outputs.into_values().next().unwrap())
}

#[test]
fn a_read_sees_every_write_that_can_reach_it() {
    for (code, wanted) in [
        ("sum = a[own];", [1, 2, 3, 4]),
        ("sum = a[own]; a[1] = 20; sum += a[own];", [2, 22, 6, 8]),
        ("a[2] = 10 * own; sum = a[own];", [1, 2, 20, 4]),
        ("a[own & 1] = 9; sum = a[own];", [9, 9, 3, 4]),
        ("if (own > 1) { a[0] = 7; sum = a[own & 1]; } sum += a[own & 1];", [1, 2, 14, 4]),
        ("if (own > 1) a[0] = 7; else sum = a[own];", [1, 2, 0, 0]),
        ("for (uint i = 0; i < 2; i++) { sum += a[own]; a[3] = 40; }", [2, 4, 6, 44]),
        ("for (uint i = 0; i < 2; i++) { sum += a[own]; a[3] = 4; }", [2, 4, 6, 8]),
        ("for (uint i = 0; i < 2; i++) { a[0] = a[1]; sum += a[own]; a[1] = 30; }", [32, 32, 6, 8]),
        ("uint b[] = a; b[0] = a[3]; sum = a[own] + b[own];", [5, 4, 6, 8]),
        ("for (uint i = 0;; i++) { uint last = a[i]; if (i == own) { sum = last; break; } }", [1, 2, 3, 4]),
    ] {
        for checks in [Checks::Off, Checks::On] {
            assert_eq!(sums(code, checks), wanted, "{code}");
        }
    }
}

#[test]
fn an_unchecked_index_past_the_end_reads_zero() {
    assert_eq!(sums("sum = a[2 * own];", Checks::Off), [1, 3, 0, 0]);
}
