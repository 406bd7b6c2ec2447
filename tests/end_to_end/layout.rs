//! The rules of the workspace's layout, checked on its manifests and sources. Nothing here builds or runs the program.

mod crates;
mod imports;
mod paths;
mod tokens;

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use self::crates::Workspace;
use self::tokens::{Token, tokenize};

/// The start of the name of each crate that pipelines must stay free of, so that their tests build in moments.
const HEAVY_CRATES: [&str; 5] = ["actix", "async-nats", "candle", "llama-cpp", "rusqlite"];

fn allowed_layers(layer: &str) -> &'static [&'static str] {
    match layer {
        "runtime" | "actors" => &["actors", "pipelines", "models", "storage", "core"],
        "pipelines" => &["pipelines", "core"],
        "models" => &["models", "core"],
        "storage" => &["storage", "core"],
        "core" => &["core"],
        other => panic!("`{other}` is not a layer"),
    }
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    assert!(!files.is_empty(), "{} has no sources", folder.display());
    files
}

/// The files under `folder` whose code has a token that `is_wanted` accepts, each with the first such token.
fn files_with(folder: &Path, is_wanted: impl Fn(&Token) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for file in rust_files(folder) {
        let tokens = tokenize(&std::fs::read_to_string(&file).unwrap());
        if let Some(token) = tokens.into_iter().find(&is_wanted) {
            found.push(format!("{}: {token:?}", file.display()));
        }
    }
    found
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

#[test]
fn a_crate_depends_only_on_its_own_layer_and_those_below() {
    let workspace = Workspace::read();
    let mut problems = Vec::new();
    for member in &workspace.members {
        let allowed = allowed_layers(&member.layer);
        for dependency in member.dependencies.iter().filter_map(|name| workspace.member(name)) {
            if !allowed.contains(&dependency.layer.as_str()) {
                problems.push(format!("{} depends on {}, in {}", member.name, dependency.name, dependency.layer));
            }
        }
    }
    assert_none(&problems);
}

#[test]
fn pipelines_need_no_actors_models_or_database() {
    let workspace = Workspace::read();
    let mut problems = Vec::new();
    for member in workspace.layer("pipelines") {
        for name in workspace.all_dependencies(member) {
            if HEAVY_CRATES.iter().any(|heavy| name.starts_with(*heavy)) {
                problems.push(format!("{} needs {name}", member.name));
            }
        }
    }
    assert_none(&problems);

    // The team names actix only through supervision, which shows that indirect dependencies are followed.
    let team = workspace.member("ragwell-team").unwrap();
    assert!(workspace.all_dependencies(team).contains("actix"));
}

#[test]
fn supervision_knows_nothing_of_the_product() {
    let workspace = Workspace::read();
    let supervision = workspace.member("ragwell-supervision").unwrap();
    let mut members = workspace.all_dependencies(supervision);
    members.retain(|name| workspace.member(name).is_some());
    assert_eq!(Vec::from_iter(members), ["ragwell-call", "ragwell-platform"]);

    let names_the_product = |token: &Token| match token {
        Token::Word(word) if word == "ragwell_call" || word == "ragwell_platform" => false,
        Token::Word(text) | Token::Text(text) => text.to_lowercase().contains("ragwell"),
        _ => false,
    };
    assert_none(&files_with(&supervision.sources(), names_the_product));
}

#[test]
fn a_change_to_a_word_list_compiles_no_model_again() {
    let workspace = Workspace::read();
    let mut with_word_lists = Vec::new();
    for member in &workspace.members {
        if member.sources().join("english").is_dir() {
            with_word_lists.push(member.name.as_str());
        }
    }
    assert_eq!(with_word_lists, ["ragwell-answering"]);
    for member in workspace.layer("models") {
        assert!(!workspace.all_dependencies(member).contains("ragwell-answering"), "{} needs word lists", member.name);
    }
}

#[test]
fn no_files_of_pipelines_or_actors_import_each_other_in_a_circle() {
    let workspace = Workspace::read();
    let mut problems = Vec::new();
    for member in [workspace.layer("pipelines"), workspace.layer("actors")].concat() {
        let folder = member.sources();
        let mut sources = imports::Sources::new();
        for file in rust_files(&folder) {
            let name = file.strip_prefix(&folder).unwrap().display().to_string();
            sources.insert(name, std::fs::read_to_string(&file).unwrap());
        }
        for circle in imports::circles(&sources) {
            problems.push(format!("{}: {circle}", member.name));
        }
    }
    assert_none(&problems);
}

/// Whether the token is libc's name, or a path in `/proc` or `/sys`. A message that mentions one is not a path.
fn is_platform_specific(token: &Token) -> bool {
    match token {
        Token::Word(word) => word == "libc",
        Token::Text(text) => Path::new(text).starts_with("/proc") || Path::new(text).starts_with("/sys"),
        _ => false,
    }
}

#[test]
fn only_the_platform_crate_touches_libc_proc_and_sys() {
    let mut problems = Vec::new();
    for member in Workspace::read().members {
        let found = files_with(&member.sources(), is_platform_specific);
        if member.name == "ragwell-platform" {
            assert!(!found.is_empty(), "the check finds nothing even in the platform crate");
        } else {
            problems.extend(found);
        }
    }
    assert_none(&problems);
}

#[test]
fn the_command_line_and_http_use_only_the_public_api() {
    let workspace = Workspace::read();
    let runtime = workspace.member("ragwell").unwrap();
    let names_an_inner_crate = |token: &Token| match token {
        Token::Word(word) => word.starts_with("ragwell_") && workspace.member(&word.replace('_', "-")).is_some(),
        _ => false,
    };
    let mut problems = Vec::new();
    for folder in ["cli", "http"] {
        problems.extend(files_with(&runtime.sources().join(folder), names_an_inner_crate));
    }
    assert_none(&problems);
}
