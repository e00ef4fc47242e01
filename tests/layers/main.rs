//! The shape of the source: folders import one way, and files form no circles.

mod imports;

use std::collections::BTreeSet;

use self::imports::{Graph, Path};

/// The folders of the crates that may have no circle.
const CRATES: &[&str] =
    &[".", "accel", "format", "interp", "job", "layer", "library", "module", "oracle", "python", "report", "scenes"];

/// The modules of `interp`. Each may import those of earlier rows, and no other of its own row.
const LAYERS: &[&[&str]] = &[
    &["error"],
    &["code"],
    &["lower"],
    &["bind"],
    &["check"],
    &["tape"],
    &["exec"],
    &["run"],
    &["explain", "replay", "split"],
];

fn graph_of(folder: &str) -> Graph {
    let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).join("src");
    imports::graph(&|file| std::fs::read_to_string(source.join(file)).ok())
}

fn show(from: &Path, to: &Path) -> String {
    let name = |path: &Path| if path.is_empty() { "crate".into() } else { path.join("::") };
    format!("{} -> {}", name(from), name(to))
}

/// The imports that go against some layers. The root may import anything, and nothing may import it.
fn breaches(graph: &Graph, layers: &[&[&str]]) -> Vec<String> {
    let row = |path: &Path| {
        let Some(folder) = path.first() else { return usize::MAX };
        layers
            .iter()
            .position(|row| row.contains(&folder.as_str()))
            .unwrap_or_else(|| panic!("`{folder}` has no layer"))
    };
    let imports = graph.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    imports.filter(|(from, to)| from.first() != to.first() && row(to) >= row(from)).map(|(a, b)| show(a, b)).collect()
}

/// The files that `from` leads to in one step or more, without leaving `files`.
fn reached<'g>(graph: &'g Graph, files: &BTreeSet<&Path>, from: &'g Path) -> BTreeSet<&'g Path> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(file) = pending.pop() {
        pending.extend(graph[file].iter().filter(|&next| files.contains(next) && reached.insert(next)));
    }
    reached
}

/// The imports within each set of files that all lead to each other. A parent may be in a circle with its own
/// children, so where one file is above all the rest of a set, it is taken out, and the rest are searched again.
fn circles(graph: &Graph) -> Vec<Vec<String>> {
    let (mut found, mut files) = (Vec::new(), BTreeSet::from_iter(graph.keys()));
    // A parent sorts before its children, so it is met first.
    while let Some(&first) = files.first() {
        let mut circle = reached(graph, &files, first);
        circle.retain(|&other| reached(graph, &files, other).contains(first));
        if !circle.iter().all(|other| other.starts_with(first)) {
            let imports = circle.iter().flat_map(|&from| graph[from].iter().map(move |to| (from, to)));
            found.push(imports.filter(|(_, to)| circle.contains(to)).map(|(from, to)| show(from, to)).collect());
            files.retain(|file| !circle.contains(file));
        }
        files.remove(first);
    }
    found
}

#[test]
fn the_folders_of_interp_import_one_way() {
    let graph = graph_of("interp");
    let folders: BTreeSet<_> = graph.keys().filter_map(|path| path.first()).map(String::as_str).collect();
    assert_eq!(folders, LAYERS.concat().into_iter().collect());
    assert_eq!(breaches(&graph, LAYERS), [""; 0]);
}

#[test]
fn no_crate_has_a_circle_of_files() {
    let found = CRATES.iter().flat_map(|folder| circles(&graph_of(folder)).into_iter().map(move |it| (folder, it)));
    let found: Vec<_> = found.collect();
    assert!(found.is_empty(), "{found:#?}");
}

/// Results are the same at every level, so no run could show that one place ignores `Options::simd`.
#[test]
fn the_engine_picks_its_instruction_set_in_one_place() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["accel/src", "interp/src"].into_iter().flat_map(|folder| walkdir::WalkDir::new(root.join(folder)));
    let picks = |file: &walkdir::DirEntry| {
        let text = std::fs::read_to_string(file.path()).unwrap();
        let mut code = text.lines().take_while(|&line| line != "mod tests {").filter(|line| !line.starts_with("//"));
        code.any(|line| line.contains("Level::new()"))
    };
    let pickers = files.map(Result::unwrap).filter(|file| file.file_type().is_file()).filter(picks);
    assert_eq!(Vec::from_iter(pickers.map(walkdir::DirEntry::into_path)), [root.join("interp/src/bind/prepared.rs")]);
}

fn sample(files: &[(&str, &str)]) -> Graph {
    imports::graph(&|name| files.iter().find(|(file, _)| *file == name).map(|(_, text)| text.to_string()))
}

#[test]
fn a_circle_is_found_however_its_import_is_written() {
    let root = "mod a; mod b; pub use a::*; pub use a::A as Renamed; pub use b::B;";
    let with =
        |b| circles(&sample(&[("lib.rs", root), ("a.rs", "pub struct A(crate::B); pub fn f() {}"), ("b.rs", b)]));
    for b in [
        "use crate::a::A; pub struct B;",
        "use crate::A; pub struct B;",
        "use crate::{Renamed as Again}; pub struct B;",
        "use super::*; pub struct B(Box<A>);",
        "pub struct B(Vec<super::A>);",
        "pub struct B; fn g() { crate::f() }",
        "pub struct B; fn g() { use crate::a; }",
        "pub struct B; fn g() { assert!(matches!((crate::f(), 1), _)); }",
        "pub struct B; mod inner { use super::super::a::f; }",
    ] {
        assert_eq!(with(b), [["a -> b", "b -> a"]], "{b}");
    }
    for b in
        ["pub struct B;", "use std::fmt::*; pub struct B(A);", "pub struct B; #[cfg(test)] mod tests { use crate::A; }"]
    {
        assert!(with(b).is_empty(), "{b}");
    }
}

#[test]
fn only_a_parent_may_be_in_a_circle_with_its_children() {
    let with = |x, y, other| {
        let parent = "mod x; mod y; pub struct P(x::X, y::Y);";
        let files = [("lib.rs", "mod p; mod q;"), ("p/mod.rs", parent), ("p/x.rs", x), ("p/y.rs", y), ("q.rs", other)];
        circles(&sample(&files))
    };
    assert!(with("pub struct X(super::P, super::y::Y);", "pub struct Y(super::P);", "use crate::p::P;").is_empty());
    assert_eq!(
        with("pub struct X(super::P, super::y::Y);", "pub struct Y(super::x::X);", ""),
        [["p::x -> p::y", "p::y -> p::x"]]
    );
    assert_eq!(
        with("pub struct X(crate::q::Q);", "pub struct Y;", "pub struct Q(crate::p::P);"),
        [["p -> p::x", "p::x -> q", "q -> p"]]
    );
}

#[test]
fn an_import_of_a_later_or_an_equal_layer_is_found() {
    let graph = sample(&[
        ("lib.rs", "mod low; mod left; mod right; pub use left::Left;"),
        ("low.rs", "pub struct Low(crate::Left);"),
        ("left.rs", "pub struct Left(crate::low::Low);"),
        ("right.rs", "use crate::left::Left;"),
    ]);
    assert_eq!(breaches(&graph, &[&["low"], &["left", "right"]]), ["low -> left", "right -> left"]);
}
