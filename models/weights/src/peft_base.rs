//! Whether the base that a PEFT folder names is the selected model. PEFT records no hash of its weights.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::base::BaseModel;
use crate::{files, model_name, tensors};

/// A hub name or a folder, and the revision that follows a hub name's `@`.
pub struct Reference<'a> {
    pub name: &'a str,
    pub revision: Option<&'a str>,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Self {
        match text.split_once('@') {
            Some((name, revision)) if name.matches('/').count() == 1 && !Path::new(text).is_dir() => {
                Self { name, revision: Some(revision) }
            }
            _ => Self { name: text, revision: None },
        }
    }
}

/// A configuration that names no base passes.
pub fn check_same_base(config: &Value, base: &BaseModel) -> Result<()> {
    let Some(text) = config["base_model_name_or_path"].as_str().filter(|text| !text.is_empty()) else { return Ok(()) };
    let recorded = Reference::parse(text);
    let selected = Reference::parse(&base.name);
    let full_name = canonical(selected.name);
    let is_same = match hash_of_folder(Path::new(recorded.name)) {
        Some(hash) => hash == base.hash,
        None => is_same_name(recorded.name, selected.name) || is_same_name(recorded.name, &full_name),
    };
    let is_vague = model_name::distinctive(recorded.name).is_none() || model_name::distinctive(&full_name).is_none();
    let doubt = if is_vague { " (a generic name does not tell which model a folder holds)" } else { "" };
    ensure!(
        is_same,
        "it was trained on `{text}`, and the selected model is `{full_name}`{doubt}; select its base with --model, or, \
         if the two have the same weights, set `base_model_name_or_path` to `{full_name}` in adapter_config.json"
    );
    let Some(revision) = config["revision"].as_str().or(recorded.revision).filter(|&name| name != "main") else {
        return Ok(());
    };
    match selected.revision {
        Some(pinned) => ensure!(
            is_same_revision(revision, pinned),
            "it was trained on revision `{revision}` of its base, and `{pinned}` is selected; give --model \
             `{}@{revision}`, or, if the two have the same weights, set `revision` to `{pinned}` in adapter_config.json",
            selected.name
        ),
        None => {
            tracing::warn!("the adapter was trained on revision `{revision}` of `{}`, which may differ", recorded.name)
        }
    }
    Ok(())
}

/// `None` unless the folder is on this machine and holds weights.
fn hash_of_folder(folder: &Path) -> Option<String> {
    if !folder.is_dir() {
        return None;
    }
    let cache = tempfile::tempdir().ok()?;
    files::content_hash(&tensors::shard_paths(folder).ok()?, cache.path()).ok()
}

/// A folder's absolute path without links, so that `.` has a name. A hub name stays as it is.
fn canonical(name: &str) -> String {
    match Path::new(name).canonicalize() {
        Ok(path) => path.to_string_lossy().into_owned(),
        Err(_) => name.into(),
    }
}

fn is_same_name(recorded: &str, selected: &str) -> bool {
    match model_name::distinctive(recorded) {
        Some(name) => model_name::distinctive(selected) == Some(name),
        // With its owner, even a generic hub name stands for one model.
        None => recorded.eq_ignore_ascii_case(selected) && !Path::new(selected).is_dir(),
    }
}

/// A commit's id may be shortened.
fn is_same_revision(first: &str, second: &str) -> bool {
    let is_commit = |revision: &str| revision.len() >= 7 && revision.chars().all(|digit| digit.is_ascii_hexdigit());
    if is_commit(first) && is_commit(second) {
        return first.starts_with(second) || second.starts_with(first);
    }
    first == second
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::base::Files;

    fn base(name: &str) -> BaseModel {
        BaseModel { name: name.into(), hash: String::new(), files: Files::Gguf(name.into()) }
    }

    fn accepts(recorded: &str, base: &BaseModel) -> bool {
        check_same_base(&json!({ "base_model_name_or_path": recorded }), base).is_ok()
    }

    #[test]
    fn mirrors_and_copies_are_the_same_base_and_a_sibling_is_not() {
        let names = [
            "Owner/Wren-1B-Instruct",
            "Owner/Wren-1B-Instruct@v2",
            "mirror/wren-1b-instruct-bnb-4bit",
            "/elsewhere/Wren-1B-Instruct/",
            r"D:\models\Wren-1B-Instruct",
            "/elsewhere/hub/models--Owner--Wren-1B-Instruct/snapshots/0123abc",
        ];
        for name in names {
            assert!(accepts(name, &base(names[0])), "{name}");
            assert!(accepts(names[0], &base(name)), "{name}");
            assert!(!accepts("Owner/Wren-1B", &base(name)), "{name}");
        }
    }

    #[test]
    fn two_revisions_must_agree() {
        let config = json!({ "base_model_name_or_path": "Owner/Wren", "revision": "0123abcdef" });
        check_same_base(&config, &base("Owner/Wren@0123abc")).unwrap();
        let error = check_same_base(&config, &base("Owner/Wren@v2")).unwrap_err();
        assert!(error.to_string().contains("`Owner/Wren@0123abcdef`"), "{error}");
        assert!(!accepts("Owner/Wren@v20", &base("Owner/Wren@v2")));
    }

    #[test]
    fn a_folder_on_this_machine_is_judged_by_its_weights() {
        let folder = tempfile::tempdir().unwrap();
        let name = folder.path().to_str().unwrap();
        let weights = folder.path().join("model.safetensors");
        std::fs::write(&weights, "weights").unwrap();
        let hash = files::content_hash(&[weights], folder.path()).unwrap();
        assert!(accepts(name, &BaseModel { hash, ..base("Owner/Wren") }));
        assert!(!accepts(name, &base(name)));
    }

    #[test]
    fn a_generic_name_is_no_match_unless_it_is_a_whole_hub_name() {
        for name in ["model", "Merged", "checkpoint-500", "final_model", "merged_16bit", "7B", "v2", "1000", ".."] {
            assert!(!accepts(&format!("/elsewhere/other/{name}"), &base(&format!("/elsewhere/mine/{name}"))), "{name}");
        }
        assert!(accepts("/elsewhere/wren-merged", &base("Owner/Wren-Merged")));
        assert!(accepts("Owner/model", &base("owner/model@v2")));
        assert!(!accepts("Other/model", &base("Owner/model")));
    }

    #[test]
    fn the_remedy_for_a_generic_name_works() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().canonicalize().unwrap().join("model");
        let weights = folder.join("model.safetensors");
        files::write_bytes(&weights, b"weights").unwrap();
        let hash = files::content_hash(&[weights], parent.path()).unwrap();
        let path = folder.to_str().unwrap();
        let selected = BaseModel { hash, ..base(&format!("{path}/../model")) };
        let config = json!({ "base_model_name_or_path": "/elsewhere/other/model" });
        let message = check_same_base(&config, &selected).unwrap_err().to_string();
        assert!(message.contains("generic") && message.contains(&format!("to `{path}` in")), "{message}");
        assert!(accepts(path, &selected));
    }

    #[test]
    fn a_path_of_dots_has_its_folder_s_name() {
        let parent = tempfile::tempdir().unwrap();
        let inner = parent.path().join("Wren-1B/inner");
        std::fs::create_dir_all(&inner).unwrap();
        let selected = base(inner.join("..").to_str().unwrap());
        assert!(accepts("Owner/Wren-1B", &selected));
        assert!(!accepts("Owner/Finch-1B", &selected));
    }
}
