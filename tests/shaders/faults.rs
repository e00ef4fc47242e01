//! Each case in `faults/` is labelled with the one finding that its faulty form gives. Its legal form gives none.

use spvray_interp::{Checks, FindingKind};

use crate::cases::{self, Form, Jobs};

const BUDGET: &str = "--step-budget=1000000";

macro_rules! topics {
    ($($topic:ident),*) => {
        pub const TOPICS: &[&str] = &[$(stringify!($topic)),*];

        $(#[test]
        fn $topic() {
            check(stringify!($topic));
        })*
    };
}

topics!(values, interfaces, rays, queries, memory, races, scenes, builds, hosts, extensions, sampling, groups);

fn check(topic: &str) {
    let cases = cases::read(&format!("faults/{topic}.cases"));
    let (status, text) = Jobs::write(&cases, Form::Legal).test(&["--checks=all", BUDGET]);
    assert_eq!(status, 0, "{text}");

    let faulty = Jobs::write(&cases, Form::Faulty);
    let (_, text) = faulty.test(&["--checks=all", BUDGET]);
    let mut wrong = String::new();
    for (case, report) in cases.iter().zip(faulty.reports(&[BUDGET])) {
        let (name, label) = (&case.name, case.label.as_str());
        let by_default = label.parse::<FindingKind>().unwrap().level() <= Checks::On;
        let on = report["findings"].as_array().into_iter().flatten().map(|finding| finding["kind"].as_str().unwrap());
        let told = text.split_once(&format!("FAIL {name}/job.toml\n")).map_or("", |(_, rest)| rest);
        let lines = told.lines().take_while(|line| !line.starts_with("FAIL") && !line.starts_with("ok"));
        let all = lines.filter_map(|line| Some(line.strip_prefix("error[")?.split_once(']')?.0));
        if !on.eq(by_default.then_some(label)) || !all.eq([label]) {
            wrong += &format!("{name} ({}) gives other findings than its label\n", case.title);
        }
    }
    assert!(wrong.is_empty(), "{text}{wrong}");
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(topic, text.split("\nfailed:\n").next().unwrap());
    });
}

#[test]
fn a_warning_fails_nothing_and_can_be_allowed() {
    let cases = cases::read("faults/warnings.cases");
    let (odd, plain) = (Jobs::write(&cases, Form::Faulty), Jobs::write(&cases, Form::Legal));
    let allow_all = format!("--allow={}", Vec::from_iter(cases.iter().map(|case| &*case.label)).join(","));
    for report in
        [plain.reports(&["--checks=all"]), odd.reports(&[&allow_all]), odd.reports(&["--checks=off"])].concat()
    {
        assert!(report["passed"] == true && report["warnings"] == serde_json::json!([]), "{report}");
    }
    for (case, report) in cases.iter().zip(odd.reports(&[])) {
        let [warning] = &report["warnings"].as_array().unwrap()[..] else { panic!("{report}") };
        assert!(
            report["passed"] == true && warning.as_str().unwrap().ends_with(&format!("[{}]", case.label)),
            "{report}"
        );
    }
}

#[test]
fn every_kind_has_a_case() {
    let cases: Vec<_> =
        TOPICS.iter().chain(&["warnings"]).flat_map(|topic| cases::read(&format!("faults/{topic}.cases"))).collect();
    for kind in FindingKind::ALL {
        assert!(cases.iter().any(|case| case.label == kind.name()), "no case gives {kind}");
    }
}

#[test]
fn the_manual_lists_every_kind_with_its_level() {
    let rows = include_str!("../../docs/findings.md").lines().filter_map(|line| {
        let cells: Vec<_> = line.strip_prefix("| `")?.split(" | ").collect();
        (cells.len() == 4).then(|| format!("{} {}", cells[0].trim_matches('`'), cells[1]))
    });
    let kinds = FindingKind::ALL.iter().map(|kind| format!("{kind} {:?}", kind.level()).to_lowercase());
    let (mut rows, mut kinds) = (Vec::from_iter(rows), Vec::from_iter(kinds));
    rows.sort();
    kinds.sort();
    assert_eq!(rows, kinds);
}
