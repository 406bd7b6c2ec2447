//! Gives the crate a hash of the sources that decide an answer, since the version number moves far less often.

use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// The folders whose crates are hashed. Each is a crate, holds crates, or both.
const LAYERS: [&str; 5] = ["actors", "core", "models", "pipelines", "storage"];
/// Other files in a `src` folder, such as an editor's backups, are no part of the build.
const EXTENSIONS: [&str; 4] = ["rs", "sql", "json", "jsonl"];

fn main() -> io::Result<()> {
    let root = Path::new("../..");
    let mut hash = Sha256::new();

    // A new crate changes the lock file, so the layers' own folders need no watching.
    let lock_file = root.join("Cargo.lock");
    println!("cargo::rerun-if-changed={}", lock_file.display());
    hash.update(std::fs::read(lock_file)?);

    for folder in source_folders(root)? {
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if is_source(&path) {
                hash.update(std::fs::read(path)?);
            }
        }
    }
    let short: String = hash.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=RAGWELL_CODE_HASH={short}");
    Ok(())
}

/// The `src` folder of every crate in the layers, sorted.
fn source_folders(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for layer in LAYERS {
        for entry in WalkDir::new(root.join(layer)).max_depth(1) {
            let path = entry?.into_path();
            if path.join("Cargo.toml").is_file() {
                folders.push(path.join("src"));
            }
        }
    }
    folders.sort();
    Ok(folders)
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}
