//! Hub names, the revisions that they stand for, and the commits that the default models are pinned to.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

pub const MAIN: &str = "main";

/// A folder that is already complete keeps its files when its pin changes, because adapters are tied to its weights.
/// These models are topped up only when damaged, so none may need `modules.json` or `layout::NEWER_FILES`.
const PINS: &[(&str, &str)] = &[
    ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951"),
    ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674"),
    ("HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"),
    ("HuggingFaceTB/SmolVLM-500M-Instruct", "753c1752602b5e739af7a7fa6947a635051897a3"),
    ("MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli", "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"),
    ("Qwen/Qwen2.5-1.5B-Instruct", "989aa7980e4cf806f80c7fef2b1adb7bc71aa306"),
    ("Qwen/Qwen2.5-7B-Instruct", "a09a35458c702b33eeacc393d103063234e8bc28"),
    ("Qwen/Qwen2.5-32B-Instruct", "5ede1c97bbab6ce5cda5812749b4c0bdf79b18dd"),
    ("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"),
    ("cross-encoder/nli-MiniLM2-L6-H768", "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"),
    ("deepset/roberta-base-squad2", "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4"),
    ("distilbert/distilbert-base-cased-distilled-squad", "564e9b582944a57a3e586bbb98fd6f0a4118db7f"),
    ("google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"),
    ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
];

/// `owner/model` or `owner/model@revision`.
pub struct HubName<'a> {
    pub repository: &'a str,
    /// The branch, tag or commit after the `@`.
    pub named_revision: Option<&'a str>,
}

impl<'a> HubName<'a> {
    pub fn parse(name: &'a str) -> Result<Self> {
        let parsed = match name.split_once('@') {
            Some((repository, revision)) => Self { repository, named_revision: Some(revision) },
            None => Self { repository: name, named_revision: None },
        };
        ensure!(
            parsed.repository.split_once('/').is_some_and(|(owner, model)| is_plain(owner) && is_plain(model)),
            "there is no such folder, and it is not a hub name like `owner/model` or `owner/model@revision`"
        );
        if let Some(revision) = parsed.named_revision
            && !revision.split(['/', '+']).all(is_plain)
        {
            bail!("`{revision}` is not a revision; after the `@`, name a branch, a tag or a commit");
        }
        Ok(parsed)
    }

    /// The revision to download: the one named, or else the pinned commit, or else `main`.
    pub fn revision(&self) -> &'a str {
        self.named_revision.or(self.pin()).unwrap_or(MAIN)
    }

    /// The built-in commit of a default model, unless a revision is named.
    pub fn pin(&self) -> Option<&'static str> {
        if self.named_revision.is_some() {
            return None;
        }
        PINS.iter().find(|pin| pin.0.eq_ignore_ascii_case(self.repository)).map(|pin| pin.1)
    }

    /// The path always ends in the model's own name, since an embedder's family is known by it.
    pub fn folder(&self, cache: &Path) -> PathBuf {
        let mut folder = cache.join("models");
        if let Some(revision) = self.named_revision {
            folder.push(format!("@{}", revision.replace('/', "%2F")));
        }
        folder.join(self.repository)
    }
}

/// Whether `name` is safe as one part of a path or a URL.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_model_that_a_profile_names_is_pinned() {
        let mut models = 0;
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../configs")).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_none_or(|extension| extension != "toml") {
                continue;
            }
            let text = std::fs::read_to_string(&path).unwrap();
            for name in text.split('"').filter_map(|quoted| HubName::parse(quoted).ok()) {
                assert!(is_commit(name.revision()), "{} has no pin", name.repository);
                models += 1;
            }
        }
        assert!(models >= 7, "only {models} models were found");
    }

    #[test]
    fn a_name_cannot_lead_out_of_the_cache() {
        for name in ["a", "a/b/c", "../b", "a/..", "a/b@", "a/b@..", "a/b@x/../y", "a/b@x@y", "a/b@x?y", "a@x/b"] {
            assert!(HubName::parse(name).is_err(), "{name}");
        }
    }
}
