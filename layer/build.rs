//! Builds this crate a second time, as a shared library, for the first to carry. `cargo install` installs only programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Set during the second build.
const INNER: &str = "SPVRAY_BUILDING_LAYER";
/// Lets builds of several profiles share the second build.
const TARGET_DIR: &str = "SPVRAY_LAYER_TARGET_DIR";

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    for sources in ["src", "../format/src", "../job/src", "../module/src", "../Cargo.lock"] {
        if Path::new(sources).exists() {
            println!("cargo::rerun-if-changed={sources}");
        }
    }
    let is_supported = ["x86_64", "aarch64"].contains(&variable("CARGO_CFG_TARGET_ARCH").as_str());
    let library = if is_supported && env::var_os(INNER).is_none() { build(&out) } else { Vec::new() };
    std::fs::write(out.join("layer"), library).expect("OUT_DIR can be written");
}

/// Empty if it fails, so that the rest of spvray can still be had.
fn build(out: &Path) -> Vec<u8> {
    let (target, folder) = (variable("TARGET"), env::var_os(TARGET_DIR).map_or(out.join("target"), PathBuf::from));
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["rustc", "--lib", "--crate-type=cdylib", "--release", "--locked", "--target", &target]);
    // The layer mostly copies bytes, so it is quick to build sooner than quick to run.
    let settings = ["opt-level=1", "strip=true", "package.ash.opt-level=0", "package.rspirv.opt-level=0"];
    cargo.args(settings.map(|setting| format!("--config=profile.release.{setting}")));
    cargo.arg("--target-dir").arg(&folder).env(INNER, "1").env_remove("RUSTC_WORKSPACE_WRAPPER");
    let name = match variable("CARGO_CFG_TARGET_OS").as_str() {
        "windows" => "spvray_layer.dll",
        "macos" => "libspvray_layer.dylib",
        _ => {
            // The loader closes a layer with each instance, and the count of dispatches must outlive that.
            cargo.args(["--", "-Clink-arg=-Wl,-z,nodelete"]);
            "libspvray_layer.so"
        }
    };
    let built = cargo.output().and_then(|output| match output.status.success() {
        true => std::fs::read(folder.join(target).join("release").join(name)),
        false => Err(std::io::Error::other(String::from_utf8_lossy(&output.stderr))),
    });
    built.unwrap_or_else(|cause| {
        format!("the capture layer was not built: {cause}").lines().for_each(|line| println!("cargo::warning={line}"));
        Vec::new()
    })
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}
