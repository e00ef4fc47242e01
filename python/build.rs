//! Takes a fingerprint of the sources that decide a shard's results. The version number alone would let two commits mix.

use std::fs;

use walkdir::WalkDir;

fn main() {
    let mut fingerprint = crc32fast::Hasher::new();
    for name in ["accel", "format", "interp", "job", "module", "scenes"] {
        let folder = format!("../{name}/src");
        println!("cargo::rerun-if-changed={folder}");
        let entries =
            WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.expect("sources can be listed"));
        for file in entries.filter(|entry| entry.path().extension().is_some_and(|it| it == "rs")) {
            let text = fs::read_to_string(file.path()).expect("sources can be read");
            text.lines().for_each(|line| fingerprint.update(line.as_bytes()));
        }
    }
    println!("cargo::rustc-env=FINGERPRINT={:08x}", fingerprint.finalize());
}
