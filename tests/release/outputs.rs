//! The release's job files give the bits that they gave, and the files that it wrote still open.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{Workspace, assert_pinned, copy_folder, files_in, project};

/// The jobs that pass. Between them they use every key of the format.
const JOBS: [&str; 14] = [
    "amber/descriptors.amber",
    "amber/images.amber",
    "amber/rays.amber",
    "ball/scene.toml",
    "keys/keys.toml",
    "keys/meshes/embedded.toml",
    "keys/meshes/house.toml",
    "keys/statements.amber",
    "sign/sign.toml",
    "words/finding.toml",
    "words/modules.toml",
    "words/rays.toml",
    "words/samplers.toml",
    "words/values.toml",
];

/// A picture's hash is that of its pixels, so that it may be compressed in another way.
fn hash(file: &Path) -> u32 {
    match file.extension().unwrap() == "bin" {
        true => crc32fast::hash(&fs::read(file).unwrap()),
        false => crc32fast::hash(image::open(file).unwrap().as_bytes()),
    }
}

/// The name and hash of each file that `run --out` writes.
fn outputs(workspace: &Workspace, name: &str, arguments: &str) -> Vec<String> {
    workspace.run(0, &format!("run {arguments} --out ../new/{name}"));
    let folder = workspace.path("new").join(name);
    files_in(&folder).iter().map(|file| format!("{name} {} {:08x}", file.display(), hash(&folder.join(file)))).collect()
}

#[test]
fn the_frozen_jobs_give_the_same_outputs() {
    let workspace = Workspace::new();
    let facts = JOBS.iter().flat_map(|job| outputs(&workspace, job, &format!("{job} --threads 1")));
    assert_pinned("outputs.txt", &facts.collect());
}

#[test]
fn the_gallery_gives_the_same_outputs() {
    let (workspace, mut facts) = (Workspace::new(), BTreeSet::new());
    copy_folder(&project("scenes/gallery"), &workspace.path("gallery"));
    for scene in ["cornell", "foliage", "occlusion", "shapes", "textured"] {
        facts.extend(outputs(&workspace, scene, &format!("../gallery/{scene}/{scene}.toml --checks off")));
    }
    assert_pinned("gallery.txt", &facts);
}

#[test]
fn each_file_of_an_out_folder_is_still_read_and_matches() {
    let workspace = Workspace::new();
    for (job, folder) in [("sign/sign.toml", "sign"), ("words/samplers.toml", "samplers"), ("amber/rays.amber", "rays")]
    {
        let folder = workspace.path("out").join(folder);
        assert!(!files_in(&folder).is_empty());
        // Alone, since `compare` reads only the most exact file of each resource.
        for file in files_in(&folder) {
            let alone = workspace.path("alone");
            fs::create_dir(&alone).unwrap();
            fs::copy(folder.join(&file), alone.join(&file)).unwrap();
            let output = workspace.run(0, &format!("compare {job} --against ../alone --json"));
            let report: Value = serde_json::from_slice(&output).unwrap();
            assert!(report["elements"].as_u64() > Some(0), "{file:?}: {report}");
            assert_eq!(report["verdicts"]["match"], report["elements"], "{file:?}: {report}");
            fs::remove_dir_all(alone).unwrap();
        }
    }
}
