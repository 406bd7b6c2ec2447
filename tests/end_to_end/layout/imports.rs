//! Which files of a crate import which, and the circles among them.

use std::collections::{BTreeMap, BTreeSet};

use super::paths::{Segments, outline};

/// The text of each file, by its path within `src`.
pub type Sources = BTreeMap<String, String>;

/// For each file, the other files that it imports from.
type Graph = BTreeMap<String, BTreeSet<String>>;

struct Module {
    file: String,
    named_paths: Vec<Segments>,
}

/// Circles such as `a.rs -> b.rs -> a.rs`. Where several share files, some show only once the others are broken.
pub fn circles(sources: &Sources) -> Vec<String> {
    let graph = graph(sources);
    let mut search = Search::default();
    for file in graph.keys() {
        search.visit(&graph, file);
    }
    search.circles
}

/// The modules that `lib.rs` leads to. A file that only a test module declares is not among them.
fn modules(sources: &Sources) -> BTreeMap<Segments, Module> {
    let mut modules = BTreeMap::new();
    let mut pending = vec![Segments::new()];
    while let Some(path) = pending.pop() {
        let file = file_of(&path, sources);
        let outline = outline(&sources[&file], &path);
        pending.extend(outline.children);
        modules.insert(path, Module { file, named_paths: outline.paths });
    }
    modules
}

fn file_of(module: &[String], sources: &Sources) -> String {
    if module.is_empty() {
        return "lib.rs".into();
    }
    let stem = module.join("/");
    let candidates = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
    let file = candidates.into_iter().find(|file| sources.contains_key(file));
    file.unwrap_or_else(|| panic!("the module {stem} has no file"))
}

fn graph(sources: &Sources) -> Graph {
    let modules = modules(sources);
    let mut graph = Graph::new();
    for module in modules.values() {
        let mut imported = BTreeSet::new();
        for path in &module.named_paths {
            // A path leads to the file of its longest prefix that is a module. The empty prefix is the crate's root.
            let target = (0..=path.len()).rev().find_map(|length| modules.get(&path[..length])).unwrap();
            if target.file != module.file {
                imported.insert(target.file.clone());
            }
        }
        graph.insert(module.file.clone(), imported);
    }
    graph
}

/// A depth-first search, in which an import of a file on the current trail closes a circle.
#[derive(Default)]
struct Search {
    trail: Vec<String>,
    visited: BTreeSet<String>,
    circles: Vec<String>,
}

impl Search {
    fn visit(&mut self, graph: &Graph, file: &str) {
        if let Some(start) = self.trail.iter().position(|earlier| earlier == file) {
            self.circles.push(format!("{} -> {file}", self.trail[start..].join(" -> ")));
        } else if self.visited.insert(file.into()) {
            self.trail.push(file.into());
            for imported in &graph[file] {
                self.visit(graph, imported);
            }
            self.trail.pop();
        }
    }
}

/// The circles in a crate where `a.rs` imports `b/c.rs`, and `b/c.rs` has this text.
fn circles_with(text_of_c: &str) -> Vec<String> {
    let files = [
        ("lib.rs", "mod a; pub mod b; pub use a::A;"),
        ("a.rs", "use crate::b::c::C; pub struct A;"),
        ("b/mod.rs", "pub mod c; mod d; pub mod e; pub use d::D;"),
        ("b/c.rs", text_of_c),
        ("b/c/tests.rs", "use crate::a::A;"),
        ("b/d.rs", "pub struct D;"),
        ("b/e.rs", "pub fn e(_: super::c::C) {}"),
    ];
    let mut sources = Sources::new();
    for (name, text) in files {
        sources.insert(name.into(), text.into());
    }
    circles(&sources)
}

#[test]
fn a_circle_is_found_however_its_import_is_written() {
    for text in [
        "use crate::a::A;",
        "use crate::a::*;",
        "pub(crate) use crate::{b::{self, D}, a::{A as Other}};",
        "use super::super::a;",
        "fn make() -> Vec<crate::a::A> { Vec::new() }",
        "mod inner { use super::super::super::a::A; }",
        "#[cfg(test)] mod tests { fn brace() -> char { '{' } } use crate::a::A;",
    ] {
        assert_eq!(circles_with(text), ["a.rs -> b/c.rs -> a.rs"], "{text}");
    }
    assert_eq!(circles_with("use crate::A;"), ["a.rs -> b/c.rs -> lib.rs -> a.rs"]);
    assert_eq!(circles_with("use crate::b; fn call() { b::e::e(C) }"), ["b/c.rs -> b/e.rs -> b/c.rs"]);
}

#[test]
fn comments_strings_tests_and_bare_mod_lines_close_no_circle() {
    for text in [
        "use super::D;",
        "use other::a::A;",
        "/// See [`crate::a::A`].\n/* use crate::a::A; */",
        "const TEXT: &str = \"use crate::a::A;\";",
        "#[cfg(test)] mod tests { use crate::a::A; }",
        "#[cfg(test)] pub(crate) mod tests;",
        "pub(in crate::a) struct C;",
    ] {
        assert_eq!(circles_with(text), Vec::<String>::new(), "{text}");
    }
}
