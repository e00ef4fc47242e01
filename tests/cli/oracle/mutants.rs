//! Small mistakes in the gallery, run on a Vulkan driver and judged against the job without them.
//!
//! Each line of `mutants.txt` has a scene, a file, some text in it, and what replaces that.

use crate::Folder;
use crate::vulkan::has_vulkan;

/// The gallery at about a quarter of its width and height.
fn gallery() -> Folder {
    let folder = Folder::new().with_copy_of("scenes/gallery");
    for (scene, old, new) in [
        ("cornell", "[352, 352]", "[88, 88]"),
        ("foliage", "[640, 360]", "[160, 90]"),
        ("occlusion", "[640, 360]", "[160, 88]"),
        ("occlusion", "[80, 45]", "[20, 11]"),
        ("shapes", "[576, 324]", "[144, 81]"),
        ("textured", "[576, 324]", "[144, 81]"),
    ] {
        folder.edit(&format!("{scene}/{scene}.toml"), old, new);
    }
    folder
}

/// The greatest difference in a channel between the pictures in two folders, in steps of 1/255.
fn difference(folder: &Folder, a: &str, b: &str) -> u8 {
    let [a, b] = [a, b].map(|name| folder.pixels(&format!("{name}/picture.png")));
    a.iter().zip(b.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

#[test]
#[ignore = "takes minutes"]
fn nearly_every_mutant_is_caught() {
    assert!(has_vulkan());
    let mutants = Vec::from_iter(include_str!("mutants.txt").lines().map(|line| Vec::from_iter(line.split(" | "))));
    let (folder, mut caught, mut over_threshold) = (gallery(), 0, 0);
    for of_scene in mutants.chunk_by(|a, b| a[0] == b[0]) {
        let job = format!("{0}/{0}.toml", of_scene[0][0]);
        folder.run(&format!("run {job} --out reference")).exits(0);
        folder.run(&format!("run {job} --out sound --device vulkan")).exits(0);
        folder.run(&format!("compare {job} --against sound")).exits(0);
        let threshold = difference(&folder, "reference", "sound");
        for mutant in of_scene {
            let &[_, file, old, new] = &mutant[..] else { panic!("{mutant:?}") };
            let original = folder.read(file);
            folder.edit(file, old, new);
            folder.run(&format!("run {job} --out mutant --device vulkan")).exits(0);
            folder.write(file, original);
            assert_ne!(difference(&folder, "sound", "mutant"), 0, "{mutant:?} changes nothing");
            let ran = folder.run(&format!("compare {job} --against mutant --json"));
            let (verdicts, most) = (&ran.json()["verdicts"], difference(&folder, "reference", "mutant"));
            println!(
                "{mutant:?}: {} mismatches; differs by {most}, where the threshold is {threshold}",
                verdicts["mismatch"]
            );
            caught += usize::from(ran.status == Some(1));
            over_threshold += usize::from(most > threshold);
        }
    }
    println!("of {} mutants, `compare` catches {caught} and a threshold {over_threshold}", mutants.len());
    assert!(mutants.len() >= 40 && caught * 100 >= mutants.len() * 95);
}
