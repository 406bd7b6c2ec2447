//! The models that Ollama keeps on this machine. They are read where they are, and Ollama need not run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files;

pub const PREFIX: &str = "ollama:";
const SERVICE_STORE: &str = "/usr/share/ollama/.ollama/models";
/// What a name's host and namespace are if it leaves them out.
const USUAL_PARTS: [&str; 2] = ["registry.ollama.ai", "library"];
const WEIGHTS: &str = "application/vnd.ollama.image.model";
const ADAPTER: &str = "application/vnd.ollama.image.adapter";

/// The GGUF file of a model such as `llama3.2:1b`.
pub fn weights(model: &str) -> Result<PathBuf> {
    let stores = match std::env::var_os("OLLAMA_MODELS") {
        Some(store) => vec![store.into()],
        None => std::env::home_dir()
            .map(|home| home.join(".ollama/models"))
            .into_iter()
            .chain([SERVICE_STORE.into()])
            .collect(),
    };
    weights_among(model, &stores)
}

fn weights_among(model: &str, stores: &[PathBuf]) -> Result<PathBuf> {
    let (name, tag) = model.rsplit_once(':').unwrap_or((model, "latest"));
    let missing_parts = USUAL_PARTS.len().saturating_sub(name.matches('/').count());
    let manifest = [&["manifests"], &USUAL_PARTS[..missing_parts], &[name, tag]].concat().join("/");
    let has_it = |store: &&PathBuf| files::inside(store, &manifest).is_ok_and(|path| path.is_file());
    let store = stores.iter().find(has_it).with_context(|| {
        let places = Vec::from_iter(stores.iter().map(|store| store.to_string_lossy())).join(" or ");
        format!(
            "Ollama has no such model that this user may read in {places}; give a name from `ollama list`, or set \
             OLLAMA_MODELS to its folder"
        )
    })?;
    blob_of(store, &store.join(manifest))
}

fn blob_of(store: &Path, manifest: &Path) -> Result<PathBuf> {
    let manifest = files::read_json(manifest)?;
    let digest_of =
        |kind: &str| manifest["layers"].as_array()?.iter().find(|layer| layer["mediaType"] == kind)?["digest"].as_str();
    ensure!(digest_of(ADAPTER).is_none(), "it has an adapter of its own, which would be left out; name its base model");
    let digest = digest_of(WEIGHTS).context("Ollama has no GGUF file for it on this machine; name another model")?;
    let blob = files::inside(&store.join("blobs"), &digest.replace(':', "-"))?;
    ensure!(blob.is_file(), "its weights are missing from {}; pull it again with Ollama", store.display());
    Ok(blob)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_finds_its_weights_with_or_without_its_host_and_tag() {
        let store = tempfile::tempdir().unwrap();
        let stores = ["/nowhere".into(), store.path().to_path_buf()];
        let put = |manifest: &str, kinds: &[&str], digest: &str| {
            let layers = Vec::from_iter(
                kinds.iter().map(|kind| json!({"mediaType": kind, "digest": format!("sha256:{digest}")})),
            );
            let text = json!({"layers": layers}).to_string();
            files::write_bytes(&stores[1].join("manifests").join(manifest), text.as_bytes()).unwrap();
            files::write_bytes(&stores[1].join(format!("blobs/sha256-{digest}")), b"GGUF").unwrap();
        };
        put("registry.ollama.ai/library/wren/latest", &[WEIGHTS], "a1");
        put("registry.ollama.ai/ana/wren/1b", &[WEIGHTS], "b2");
        put("hf.co/ana/wren-GGUF/Q8_0", &[WEIGHTS], "c3");
        put("registry.ollama.ai/library/tuned/latest", &[WEIGHTS, ADAPTER], "d4");
        for (name, digest) in
            [("wren", "a1"), ("wren:latest", "a1"), ("ana/wren:1b", "b2"), ("hf.co/ana/wren-GGUF:Q8_0", "c3")]
        {
            assert!(weights_among(name, &stores).unwrap().ends_with(format!("blobs/sha256-{digest}")), "{name}");
        }
        for (name, cause) in
            [("wren:7b", "ollama list"), ("../library/wren", "ollama list"), ("tuned", "adapter of its own")]
        {
            assert!(weights_among(name, &stores).unwrap_err().to_string().contains(cause), "{name}");
        }
    }
}
