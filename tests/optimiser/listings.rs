//! Snapshots of lowered shaders. Each holds its source, so that it can be checked by reading.

use spvray_interp::{Checks, Pass, listing};

const BUFFER: &str = "layout(binding = 0) buffer B { float x, y; uint n; float result; };";

fn lowered(source: &str, checks: Checks, skipped: &[Pass]) -> String {
    let job = crate::job(source, "buffers.B = {}\nsteps = [{ dispatch = 's', size = [1] }]");
    listing(&job, job.shaders.handles().next().unwrap(), checks, skipped).unwrap()
}

/// Shows a shader, and then each of some ways to lower it.
fn snapshot(name: &str, source: &str, ways: &[(Checks, &[Pass])]) {
    let way = |&(checks, skipped): &(Checks, &[Pass])| {
        format!("\n-- checks {checks:?}, skipping {skipped:?}\n{}", lowered(source, checks, skipped))
    };
    let text = format!("{}\n{}", source.replace("\n        ", "\n"), String::from_iter(ways.iter().map(way)));
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn calls_and_variables_leave_nothing_behind() {
    let source = "
        float scaled(float value, float by) { return value * by; }
        void main() { float unused = sin(x); result = scaled(y, 3.0) + 1.0; }";
    snapshot(
        "calls",
        &[BUFFER, source].concat(),
        &[(Checks::Off, &Pass::ALL), (Checks::Off, &[Pass::Fuse]), (Checks::Off, &[])],
    );
}

#[test]
fn constant_branches_are_folded_and_equal_values_reused() {
    let source = "
        void main() {
            float a = x;
            int mode = 2;
            switch (mode * 2) {
                case 4: result = sqrt(a) / sqrt(a); break;
                default: result = y;
            }
        }";
    snapshot("folding", &[BUFFER, source].concat(), &[(Checks::Off, &[])]);
}

#[test]
fn what_a_loop_changes_stays_in_variables() {
    let source = "
        void main() {
            float sum = 0.0, factor = x;
            for (uint i = 0; i < n; i++) sum += factor * float(i);
            result = sum;
        }";
    snapshot("loop", &[BUFFER, source].concat(), &[(Checks::Off, &[])]);
}

#[test]
fn only_the_used_members_of_a_struct_are_loaded() {
    let source = "struct Light { vec3 position; float power; };
        layout(binding = 0) buffer B { Light lights[4]; float result; };
        void main() { Light light = lights[3]; result = light.power; }";
    snapshot("struct", source, &[(Checks::Off, &[])]);
}

#[test]
fn checks_follow_only_what_may_be_undefined() {
    let source = "
        void main() {
            float maybe, surely = 1.0;
            if (n > 0) { maybe = 2.0; surely = 3.0; }
            result = maybe + surely;
        }";
    snapshot("origins", &[BUFFER, source].concat(), &[(Checks::Off, &[]), (Checks::On, &[])]);
}

#[test]
fn an_index_is_checked_unless_it_is_constant() {
    let source = "
        void main() { uint table[2] = uint[](5, 7); n = table[n] + table[1]; }";
    snapshot("array", &[BUFFER, source].concat(), &[(Checks::Off, &[]), (Checks::On, &[])]);
}
