//! Shaders that are large, though little is live in them.

use std::sync::Arc;

use spvray_interp::{Checks, FindingKind, Options, run};

/// Tracking NaNs gives each of these 73,728 operations a constant, and a frame has 65,536 registers.
#[test]
fn constants_do_not_use_up_the_registers() {
    let source = format!(
        "layout(binding = 0) buffer B {{ vec4 first, last; }};
        vec4 climb(vec4 v) {{ {} return v; }}
        void main() {{ vec4 v = first; {} last = v * sqrt(v.x); }}",
        "v += vec4(1, 2, 3, 4);".repeat(128),
        "v = climb(v);".repeat(144),
    );
    let outcome = |start: f32| {
        let rest = format!("buffers.B.value.first = [{start}, 0, 0, 0]\nsteps = [{{ dispatch = 's', size = [1] }}]");
        let options = Options { checks: Checks::All, ..Options::default() };
        run(&Arc::new(crate::job(&source, &rest)), &options, &|_| {}).unwrap()
    };
    let height = 128.0 * 144.0;
    let (clean, outputs) = outcome(4.0 - height);
    assert_eq!(clean.findings, []);
    let floats: Vec<f32> = bytemuck::pod_collect_to_vec(&outputs.into_values().next().unwrap());
    assert_eq!(floats[4..], [8.0, 4.0 * height, 6.0 * height, 8.0 * height]);

    let (faulty, _) = outcome(-1.0 - height);
    assert_eq!(Vec::from_iter(faulty.findings.iter().map(|finding| finding.kind)), [FindingKind::NanOutput]);
}
