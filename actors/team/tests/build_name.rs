//! The name of a build, by which the gate's cached answers are keyed.

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

#[test]
fn the_build_is_named_after_the_code_as_it_is_now() {
    let root = std::fs::canonicalize("../..").unwrap();
    let mut hash = Sha256::new();
    hash.update(std::fs::read(root.join("Cargo.lock")).unwrap());
    for layer in ["actors", "core", "models", "pipelines", "storage"] {
        for entry in WalkDir::new(root.join(layer)).sort_by_file_name() {
            let path = entry.unwrap().into_path();
            let is_source = path.strip_prefix(&root).unwrap().iter().any(|part| part == "src");
            if is_source
                && path
                    .extension()
                    .is_some_and(|kind| ["rs", "sql", "json", "jsonl"].iter().any(|known| kind == *known))
            {
                hash.update(std::fs::read(path).unwrap());
            }
        }
    }
    let short: String = hash.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(ragwell_team::BUILD, format!("{}+{short}", env!("CARGO_PKG_VERSION")));
}
