//! The workspace's crates and their dependencies, as the manifests give them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::Table;

pub struct Member {
    pub name: String,
    /// The top folder that it is in.
    pub layer: String,
    /// The crates that it names, apart from those that only its tests need.
    pub dependencies: Vec<String>,
    folder: PathBuf,
}

impl Member {
    fn read(layer: &str, folder: PathBuf) -> Self {
        let manifest = read_manifest(&folder);
        let mut dependencies = dependencies_in(&manifest);
        if let Some(targets) = manifest.get("target") {
            for target in targets.as_table().unwrap().values() {
                dependencies.extend(dependencies_in(target.as_table().unwrap()));
            }
        }
        let name = manifest["package"]["name"].as_str().unwrap();
        Self { name: name.into(), layer: layer.into(), dependencies, folder }
    }

    /// Its `src` folder.
    pub fn sources(&self) -> PathBuf {
        self.folder.join("src")
    }
}

pub struct Workspace {
    pub members: Vec<Member>,
}

impl Workspace {
    pub fn read() -> Self {
        let root = std::fs::canonicalize(crate::fixture("..")).unwrap();
        let manifest = read_manifest(&root);
        let mut members = Vec::new();
        for pattern in manifest["workspace"]["members"].as_array().unwrap() {
            let pattern = pattern.as_str().unwrap();
            let layer = pattern.split('/').next().unwrap();
            for folder in expand(&root, pattern) {
                members.push(Member::read(layer, folder));
            }
        }
        Self { members }
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn layer(&self, layer: &str) -> Vec<&Member> {
        let members: Vec<&Member> = self.members.iter().filter(|member| member.layer == layer).collect();
        assert!(!members.is_empty(), "`{layer}` has no crates");
        members
    }

    /// The crates that `member` names, and those that it needs through other members.
    pub fn all_dependencies(&self, member: &Member) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let mut pending = member.dependencies.clone();
        while let Some(name) = pending.pop() {
            if found.insert(name.clone())
                && let Some(next) = self.member(&name)
            {
                pending.extend(next.dependencies.iter().cloned());
            }
        }
        found
    }
}

fn read_manifest(folder: &Path) -> Table {
    toml::from_str(&std::fs::read_to_string(folder.join("Cargo.toml")).unwrap()).unwrap()
}

fn dependencies_in(table: &Table) -> Vec<String> {
    let mut names = Vec::new();
    for section in ["dependencies", "build-dependencies"] {
        if let Some(dependencies) = table.get(section) {
            names.extend(dependencies.as_table().unwrap().keys().cloned());
        }
    }
    names
}

/// The folders that an entry of `members` stands for, such as `core` or `actors/*`.
fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let Some(parent) = pattern.strip_suffix("/*") else {
        return vec![root.join(pattern)];
    };
    let mut folders = Vec::new();
    for entry in std::fs::read_dir(root.join(parent)).unwrap() {
        let folder = entry.unwrap().path();
        if folder.join("Cargo.toml").is_file() {
            folders.push(folder);
        }
    }
    folders.sort();
    folders
}
