//! Gives the crate a hash of the sources that decide an answer, since the version number moves far less often.

use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

const SOURCES: [&str; 9] = [
    "Cargo.lock",
    "actors/src",
    "models/inference/src",
    "models/kernels/src",
    "models/task/src",
    "models/training/src",
    "models/weights/src",
    "storage/documents/src",
    "storage/store/src",
];

fn main() -> std::io::Result<()> {
    let mut hash = Sha256::new();
    for source in SOURCES.map(|source| Path::new("..").join(source)) {
        println!("cargo::rerun-if-changed={}", source.display());
        for entry in WalkDir::new(source).sort_by_file_name() {
            let path = entry?.into_path();
            // An editor's backups and locks are no part of it.
            if path
                .extension()
                .is_some_and(|extension| ["rs", "sql", "jsonl", "lock"].iter().any(|one| extension == *one))
            {
                hash.update(std::fs::read(path)?);
            }
        }
    }
    let short: String = hash.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=RAGWELL_CODE_HASH={short}");
    Ok(())
}
