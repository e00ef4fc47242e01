//! No command destroys a file that a job needs.

use crate::{Folder, RIGHT, WRONG, paint};

const REFERENCE: &str = "{ expect = 'picture', reference = 'picture.png' }";

#[test]
fn no_output_replaces_an_input_or_a_reference() {
    let job = paint(0, 1, RIGHT).replace("length = 12", "bytes.file = 'sub/../numbers.bin'");
    let folder = Folder::for_painting().with("job.toml", job).with("numbers.bin", [7; 48]).with("sub/x", "");
    folder.run("run job.toml --out .").exits(2).says("an input of this command");
    assert_eq!(folder.read("numbers.bin"), [7; 48]);
    assert!(!folder.path("picture.bin").exists());

    folder.write("job.toml", paint(0, 1, REFERENCE));
    folder.run("test job.toml --bless").exits(0);
    folder.run("run job.toml --out .").exits(2).says("a reference");
}

#[test]
fn no_report_replaces_a_job_or_a_shader() {
    let job = paint(0, 1, RIGHT);
    let folder = Folder::for_painting().with("a.toml", &job).with("b.toml", &job).with("unused.slang", "mine");
    let shader = folder.read("paint.rgen.spv");
    for victim in ["a.toml", "b.toml", "paint.rgen.spv", "unused.slang"] {
        for command in ["test --junit", "test --coverage", "run --vary --html", "explain --at 0 --rays"] {
            folder.run(&format!("{command} {victim} b.toml")).exits(2).says("will not be written over");
        }
    }
    assert_eq!([folder.text("a.toml"), folder.text("b.toml")], [&*job; 2]);
    assert_eq!((folder.read("paint.rgen.spv"), &*folder.text("unused.slang")), (shader, "mine"));
    folder.run("test a.toml --junit report --coverage ./report").exits(2).says("two outputs");
    assert!(!folder.path("report").exists());
}

#[test]
fn blessing_takes_nothing_from_a_job_that_fails_otherwise() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, &format!("{WRONG}, {REFERENCE}")));
    folder.run("test job.toml --bless").exits(1).says("fails in another way");
    assert!(!folder.path("picture.png").exists());
}

#[test]
fn blessing_spares_a_picture_that_is_an_input_too() {
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, REFERENCE));
    folder.run("test job.toml --bless").exits(0);
    folder.write("job.toml", paint(9, 1, REFERENCE) + "images.old.file = 'picture.png'");
    folder.run("test job.toml --bless").exits(1).says("as an input");
    assert_eq!(folder.pixels("picture.png")[(0, 0)].0, [0, 0, 0, 255]);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::for_painting().with("job.toml", paint(0, 1, REFERENCE));
    symlink("store/real.png", folder.path("picture.png")).unwrap();
    folder.run("test job.toml --bless").exits(0);
    std::fs::set_permissions(folder.path("store/real.png"), PermissionsExt::from_mode(0o640)).unwrap();
    folder.write("job.toml", paint(9, 1, REFERENCE));
    folder.run("test job.toml --bless").exits(0);
    assert!(folder.path("picture.png").is_symlink());
    assert_eq!(folder.pixels("store/real.png")[(0, 0)].0, [0, 0, 9, 255]);
    assert_eq!(folder.path("store/real.png").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
