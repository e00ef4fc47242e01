//! The same bits and the same findings, however a job is run.

use std::path::Path;
use std::sync::Arc;

use spvray_interp::{Checks, FindingKind, Options, Region, run};

use crate::Folder;

/// Threads, whether to use the widest instructions, and checks.
const WAYS: [(usize, bool, Checks); 4] =
    [(1, true, Checks::Off), (3, false, Checks::Off), (2, false, Checks::On), (5, true, Checks::All)];

fn gives_the_same_bits(path: &str, region: Option<Region>) {
    let job = Arc::new(spvray_scenes::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap());
    let [first, others @ ..] = WAYS.map(|(threads, simd, checks)| {
        let (outcome, outputs) =
            run(&job, &Options { threads, simd, checks, region, ..Options::default() }, &|_| {}).unwrap();
        assert_eq!(outcome.failures, []);
        (outputs, outcome.printed, Vec::from_iter(outcome.dispatches.iter().map(|it| it.rays)))
    });
    assert!(first.0.iter().all(|(&resource, bytes)| bytes != job.initial_bytes(resource)) && !first.0.is_empty());
    for (other, way) in others.iter().zip(&WAYS[1..]) {
        assert!(*other == first, "{path} differs with {way:?}");
    }
    // A pixel does not depend on which others run beside it.
    let Some(Region { origin: [x, y], .. }) = region else { return };
    let alone = Options { region: Some(Region { origin: [x + 9, y + 5], size: [1, 1] }), ..Options::default() };
    for (resource, bytes) in run(&job, &alone, &|_| {}).unwrap().1 {
        let written: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] != job.initial_bytes(resource)[at]).collect();
        assert!(!written.is_empty() && written.iter().all(|&at| bytes[at] == first.0[&resource][at]), "{path}");
    }
}

#[test]
fn the_gallery_gives_the_same_bits() {
    for (scene, origin) in [
        ("cornell", [205, 190]),
        ("foliage", [203, 85]),
        ("occlusion", [301, 170]),
        ("shapes", [275, 125]),
        ("textured", [270, 125]),
    ] {
        gives_the_same_bits(&format!("scenes/gallery/{scene}/{scene}.toml"), Some(Region { origin, size: [21, 13] }));
    }
}

#[test]
fn arithmetic_subgroups_and_printing_give_the_same_bits() {
    gives_the_same_bits("tests/cli/samples/arithmetic.amber", None);
}

#[test]
fn findings_do_not_depend_on_the_number_of_threads() {
    let faulty = "
        layout(binding = 0) buffer B { uint shared_by_all; uint own[]; };
        void main() {
            uint index = gl_LaunchIDEXT.y * 200 + gl_LaunchIDEXT.x, unset;
            if (index % 97 != 3) unset = 1;
            own[index + index / 19990 * 99] = 7 / (index % 1001);
            if (unset == 1 && index % 4999 == 0) shared_by_all = index;
        }";
    let job = "version = 1\nshaders.s = 'faulty.rgen.spv'\nbuffers.B.length = 20000
        steps = [{ dispatch = 's', size = [200, 100] }]";
    let folder = Folder::new().with_shader("faulty.rgen", faulty).with("job.toml", job);
    let job = Arc::new(spvray_scenes::load(&folder.path("job.toml")).unwrap());
    let [first, others @ ..] = [1, 2, 3, 16].map(|threads| {
        run(&job, &Options { threads, checks: Checks::All, ..Options::default() }, &|_| {}).unwrap().0.findings
    });
    let count = |kind| first.iter().find(|finding| finding.kind == kind).map(|finding| finding.count);
    // The multiples of 1001, the last ten, and 3 more than the multiples of 97.
    let counts = [FindingKind::DivisionByZero, FindingKind::BufferRange, FindingKind::UndefinedValue].map(count);
    assert_eq!(counts, [Some(20), Some(10), Some(207)], "{first:#?}");
    assert!(count(FindingKind::DataRace).is_some());
    others.iter().for_each(|other| assert_eq!(other, &first));
}
