//! `spvray test`.

use std::collections::BTreeMap;

use quick_xml::events::Event;
use serde_json::json;

use crate::{Folder, RIGHT, WRONG, paint};

/// Two jobs that pass, three that fail in different ways, and files that are no jobs.
fn suite() -> Folder {
    Folder::for_painting()
        .with("a-right.toml", paint(0, 1, RIGHT))
        .with("b-wrong.toml", paint(0, 1, WRONG))
        .with("c-finding.toml", paint(0, 0, ""))
        .with("d-broken.toml", "[shaders")
        .with("more/E.AMBER", "BUFFER b DATA_TYPE int32 DATA 1 END\nEXPECT b IDX 0 EQ 1")
        .with("Cargo.toml", "[package]\nname = 'shaders'")
        .with(".hidden/f.toml", "[shaders")
}

fn against(reference: &str) -> String {
    format!("{{ expect = 'picture', reference = '{reference}' }}")
}

#[test]
fn every_job_runs_and_the_last_line_counts_them() {
    let folder = suite();
    let ran = folder.run("test . --jobs 1").exits(1).says("got 411, expected 7").says("division-by-zero");
    assert!(ran.out.ends_with("\n2 passed, 3 failed\n"), "{}", ran.out);
    assert_eq!(folder.run("test . --jobs 4").out, ran.out);
    assert!(folder.run("test a-right.toml more ./more").exits(0).out.ends_with("\n2 passed, 0 failed\n"));

    let report = folder.run("test . --json").exits(1).json();
    let verdicts = Vec::from_iter(report["jobs"].as_array().unwrap().iter().map(|job| job["passed"].clone()));
    assert_eq!(json!([report["passed"], report["failed"], verdicts]), json!([2, 3, [true, false, false, false, true]]));
}

#[test]
fn filters_choose_by_path_and_finding_nothing_is_an_error() {
    let folder = suite().with("empty/notes.txt", "");
    assert_eq!(folder.run("test . --list -f right -f more/").exits(0).out, "./a-right.toml\n./more/E.AMBER\n");
    let ran = folder.run("test . --filter .toml --skip wrong --skip c- --skip d-").exits(0);
    assert_eq!(ran.out, "ok   ./a-right.toml\n4 filtered out\n1 passed, 0 failed\n");
    folder.run("test . --filter rihgt").exits(2).says("no job");
    folder.run("test empty").exits(2).says("no job");
    folder.run("test a-right.toml absent").exits(2).says("absent");
}

#[cfg(unix)]
#[test]
fn stray_links_are_passed_over_but_not_a_broken_link_to_a_job() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, RIGHT));
    for (target, link) in [(".", "loop"), ("nowhere", "stray"), ("nowhere", "moved.amber")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    folder.run("test .").exits(1).says("FAIL ./moved.amber").says("1 passed, 1 failed");
}

/// Each element's name and attributes.
fn elements(xml: &str) -> Vec<(String, BTreeMap<String, String>)> {
    let (mut reader, mut found) = (quick_xml::Reader::from_str(xml), Vec::new());
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(element) | Event::Empty(element) => {
                let attributes = element.attributes().map(Result::unwrap);
                let attributes = attributes.map(|it| (text(it.key.0), it.unescape_value().unwrap().into()));
                found.push((text(element.name().0), attributes.collect()));
            }
            Event::Eof => return found,
            _ => {}
        }
    }
}

#[test]
fn junit_tells_failures_from_errors() {
    let folder = suite();
    folder.run("test . --junit reports/junit.xml").exits(1);
    let found = elements(&String::from_utf8(folder.read("reports/junit.xml")).unwrap());
    let names = Vec::from_iter(found.iter().map(|(name, _)| name.as_str())).join(" ");
    assert_eq!(names, "testsuites testsuite testcase testcase failure testcase failure testcase error testcase");
    assert_eq!(["tests", "failures", "errors"].map(|key| &found[1].1[key]), ["5", "2", "1"]);
    assert_eq!([&found[6].1["type"], &found[9].1["classname"]], ["division-by-zero", "./more"]);
}

#[cfg(unix)]
#[test]
fn markup_in_names_and_messages_stays_text_in_junit() {
    let name = "<b a=\"1\">&amp; ]]> 'é'\x01.amber";
    let folder = Folder::new().with(name, "</error><injected/>\x7f\u{ffff}");
    folder.run("test . --junit junit.xml").exits(1);
    let xml = String::from_utf8(folder.read("junit.xml")).unwrap();
    let found = elements(&xml);
    assert_eq!((found.len(), &found[2].1["name"]), (4, &name.replace('\x01', "\u{fffd}")));
    assert!(found[3].1["message"].contains("</error><injected/>"));
    assert!(!xml.contains(|c| c < ' ' && c != '\n' || c == '\u{ffff}'), "{xml:?}");
}

#[test]
fn bless_writes_what_is_missing_or_changed_and_nothing_else() {
    for reference in ["golden/picture.png", "picture.EXR"] {
        let folder = Folder::for_painting().with("job.toml", paint(7, 1, &against(reference)));
        folder.run("test .").exits(1).says("--bless");
        assert!(!folder.path(reference).exists());
        for blue in [7, 8] {
            folder.write("job.toml", paint(blue, 1, &against(reference)));
            folder.run("test . --bless").exits(0).says("blessed");
            assert_eq!(folder.pixels(reference)[(1, 2)].0, [1, 2, blue as u8, 255]);
            folder.run("test .").exits(0);
        }
        assert_eq!(folder.run("test . --bless --json").exits(0).json()["jobs"][0]["blessed"], json!([]));
    }
}

#[test]
fn bless_does_not_hide_a_failure() {
    let folder = Folder::for_painting();
    let bless = |job: String| {
        folder.write("job.toml", job);
        folder.run("test . --bless").exits(1)
    };
    bless(paint(7, 0, &against("undefined.png"))).says("has a finding");
    bless(paint(7, 1, &against("lossy.jpg"))).says("only a .png or an .exr");
    assert!(!folder.path("undefined.png").exists() && !folder.path("lossy.jpg").exists());
    bless(paint(7, 1, &format!("{}, {WRONG}", against("values.png")))).says("expected 7");

    let later = "{ dispatch = 'paint', size = 1, push_constants = [8, 1] }";
    bless(paint(7, 1, &format!("{0}, {later}, {0}", against("twice.png")))).says("still does not match");

    folder.write("first.toml", paint(7, 1, &against("shared.png")));
    bless(paint(8, 1, &against("./shared.png"))).says("an earlier job uses it");
    assert_eq!(folder.pixels("shared.png")[(0, 0)].0, [0, 0, 7, 255]);
}

#[test]
fn the_difference_picture_marks_the_pixels_out_of_tolerance() {
    let mut expected = image::RgbaImage::from_fn(4, 3, |x, y| [x as u8, y as u8, 0, 255].into());
    for (at, blue) in [((0, 0), 2), ((3, 1), 40), ((1, 2), 10)] {
        expected[at][2] = blue;
    }
    let step = "{ expect = 'picture', reference = 'expected.png', tolerance = 0.01 }";
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, step));
    expected.save(folder.path("expected.png")).unwrap();
    folder.run("test job.toml").exits(1).says("2 of 12 pixels").says("picture.diff.png");
    let difference = folder.pixels("spvray-failures/job.toml/picture.diff.png");
    let marked = difference.enumerate_pixels().filter(|(.., pixel)| pixel[0] != pixel[2]);
    assert_eq!(
        Vec::from_iter(marked.map(|(x, y, pixel)| (x, y, pixel[0], pixel[1]))),
        [(3, 1, 255, 255), (1, 2, 255, 63)]
    );
    assert_eq!(folder.pixels("spvray-failures/job.toml/picture.png")[(3, 1)].0, [3, 1, 0, 255]);

    image::RgbaImage::new(1, 1).save(folder.path("expected.png")).unwrap();
    folder.run("test job.toml --out elsewhere").exits(1).says("1 × 1");
    assert_eq!(folder.list("elsewhere/job.toml"), ["picture.exr", "picture.png"]);
}
