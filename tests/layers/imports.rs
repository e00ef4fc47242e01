//! Which files of a crate name things that which others define.
//!
//! A name is followed through re-exports and globs to the file that defines it. Modules for tests are left out, and so
//! is whatever is reached without a path, such as a method.

use std::collections::{BTreeMap, BTreeSet};

use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The segments of a path. Those of a module start below the crate, so the root's are none.
pub type Path = Vec<String>;
/// From each file to the others that it imports. A file is known by its module.
pub type Graph = BTreeMap<Path, BTreeSet<Path>>;
/// Gives the text of a file, by its path under `src`.
pub type Sources<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
struct Module {
    file: Path,
    defined: BTreeSet<String>,
    imported: BTreeMap<String, Path>,
    globs: Vec<Path>,
    /// Every path that it writes, as written.
    named: BTreeSet<Path>,
}

#[derive(Default)]
struct Crate(BTreeMap<Path, Module>);

enum Found {
    Module(Path),
    /// Something in this module.
    Item(Path),
}

pub fn graph(sources: Sources) -> Graph {
    let mut all = Crate::default();
    all.read_file(Vec::new(), sources);
    let mut graph = Graph::new();
    for (path, module) in &all.0 {
        let found = module.named.iter().filter_map(|named| all.resolve(path, named, &mut Vec::new()));
        let files = found.map(|(Found::Module(at) | Found::Item(at))| all.0[&at].file.clone());
        graph.entry(module.file.clone()).or_default().extend(files.filter(|file| *file != module.file));
    }
    graph
}

impl Crate {
    fn read_file(&mut self, path: Path, sources: Sources) {
        let stem = path.join("/");
        let text = match path.is_empty() {
            true => sources("lib.rs"),
            false => sources(&format!("{stem}.rs")).or_else(|| sources(&format!("{stem}/mod.rs"))),
        };
        let file = syn::parse_file(&text.unwrap_or_else(|| panic!("the module `{stem}` has no file"))).unwrap();
        self.read_items(path.clone(), path, &file.items, sources);
    }

    fn read_items(&mut self, path: Path, file: Path, items: &[Item], sources: Sources) {
        let mut module = Module { file: file.clone(), ..Module::default() };
        for item in items {
            let Item::Mod(child) = item else {
                module.defined.extend(names_of(item));
                module.visit_item(item);
                continue;
            };
            let child_path = [&path[..], &[child.ident.to_string()]].concat();
            match &child.content {
                _ if child.attrs.iter().any(is_for_tests) => {}
                Some((_, items)) => self.read_items(child_path, file.clone(), items, sources),
                None => self.read_file(child_path, sources),
            }
        }
        self.0.insert(path, module);
    }

    /// What `path` means in the module `from`. `None` if it is nothing of this crate.
    fn resolve(&self, from: &Path, path: &[String], open: &mut Vec<(Path, String)>) -> Option<Found> {
        let mut at = from.clone();
        for (index, segment) in path.iter().enumerate() {
            at = match segment.as_str() {
                "crate" => Vec::new(),
                "self" => at,
                "super" => at.split_last()?.1.to_vec(),
                name => match self.look_up(&at, name, index + 1 < path.len(), open) {
                    Some(Found::Module(module)) => module,
                    // A name that a module is known to have, and does not show, comes from a macro there.
                    None if index > 0 && !self.0[&at].imported.contains_key(name) => return Some(Found::Item(at)),
                    found => return found,
                },
            };
        }
        Some(Found::Module(at))
    }

    /// A module and a function may share a name, and only the module `has_members`. `open` holds the searches that are
    /// under way, since globs may go round.
    fn look_up(&self, at: &Path, name: &str, has_members: bool, open: &mut Vec<(Path, String)>) -> Option<Found> {
        let (module, child, search) = (&self.0[at], [&at[..], &[name.into()]].concat(), (at.clone(), name.into()));
        let child = self.0.contains_key(&child).then_some(Found::Module(child));
        if has_members && child.is_some() || open.contains(&search) {
            return child;
        }
        open.push(search);
        let found = match module.imported.get(name) {
            Some(path) => self.resolve(at, path, open),
            None if module.defined.contains(name) => Some(Found::Item(at.clone())),
            None => child.or_else(|| {
                module.globs.iter().find_map(|glob| match self.resolve(at, glob, open)? {
                    Found::Module(other) => self.look_up(&other, name, has_members, open),
                    Found::Item(_) => None,
                })
            }),
        };
        open.pop();
        found
    }
}

fn is_for_tests(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("cfg") && attribute.parse_args::<syn::Ident>().is_ok_and(|condition| condition == "test")
}

/// What an item defines. A macro is taken to define the capitalised names that stand outside all its brackets.
fn names_of(item: &Item) -> Vec<String> {
    let name = match item {
        Item::Const(syn::ItemConst { ident, .. })
        | Item::Enum(syn::ItemEnum { ident, .. })
        | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
        | Item::Macro(syn::ItemMacro { ident: Some(ident), .. })
        | Item::Static(syn::ItemStatic { ident, .. })
        | Item::Struct(syn::ItemStruct { ident, .. })
        | Item::Trait(syn::ItemTrait { ident, .. })
        | Item::Type(syn::ItemType { ident, .. }) => ident,
        Item::Macro(call) => {
            let tokens = call.mac.tokens.clone().into_iter().map(|token| token.to_string());
            return tokens.filter(|token| token.starts_with(char::is_uppercase)).collect();
        }
        _ => return Vec::new(),
    };
    vec![name.to_string()]
}

impl Module {
    fn import(&mut self, mut path: Path, tree: &UseTree) {
        let (ident, alias) = match tree {
            UseTree::Path(inner) => return self.import([path, vec![inner.ident.to_string()]].concat(), &inner.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(path.clone(), tree)),
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((ident != "self").then(|| ident.to_string()));
        self.imported.extend(alias.or(path.last().cloned()).map(|name| (name, path.clone())));
        self.named.insert(path);
    }

    /// Finds the paths of several segments among a macro's tokens.
    fn scan(&mut self, mut cursor: Cursor) {
        while let Some((_, next)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.scan(inside);
            }
            let (mut path, mut segment) = (Path::new(), cursor.ident());
            cursor = next;
            while let Some((ident, rest)) = segment {
                path.push(ident.to_string());
                (cursor, segment) = (rest, after_colon(rest).and_then(after_colon).and_then(Cursor::ident));
            }
            self.named.extend((path.len() > 1).then_some(path));
        }
    }
}

fn after_colon(cursor: Cursor) -> Option<Cursor> {
    cursor.punct().filter(|(punct, _)| punct.as_char() == ':').map(|(_, rest)| rest)
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.named.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.scan(TokenBuffer::new2(call.tokens.clone()).begin());
        visit::visit_macro(self, call);
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
