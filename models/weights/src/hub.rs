//! Finds a model's folder, downloading it from the Hugging Face hub the first time.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use crate::{files, tensors};

pub(crate) const OPTIONAL_FILES: [&str; 6] = [
    "tokenizer_config.json",
    "chat_template.jinja",
    "generation_config.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    tensors::SHARD_INDEX,
];
/// Written last, so that a folder that has it has everything.
const COMPLETE: &str = ".complete";

/// Told a file's name, the bytes so far and the total. An error from it stops the download.
pub type OnDownload<'a> = &'a dyn Fn(&str, u64, u64) -> Result<()>;

#[derive(Clone, Debug)]
pub struct Hub {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    pub offline: bool,
}

impl Hub {
    /// Reads the variables that the hub's own clients read.
    pub fn from_environment(cache: PathBuf) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let is_on = |value: String| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
        Self {
            cache,
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_on),
        }
    }

    /// The `config.json` of `name`, which is a path or a hub name. Nothing else is fetched.
    pub fn config(&self, name: &str, progress: OnDownload) -> Result<Value> {
        let (folder, is_complete) = self.place(name)?;
        if !is_complete {
            Download { hub: self, agent: agent(), name, folder: &folder, progress }.required("config.json")?;
        }
        files::read_json(&folder.join("config.json"))
    }

    /// The folder of `name`. `accept` sees `config.json` before anything else is fetched.
    pub fn folder(&self, name: &str, accept: impl Fn(&Value) -> Result<()>, progress: OnDownload) -> Result<PathBuf> {
        accept(&self.config(name, progress)?)?;
        let (folder, is_complete) = self.place(name)?;
        if is_complete {
            return Ok(folder);
        }
        let download = Download { hub: self, agent: agent(), name, folder: &folder, progress };
        files::sweep(&folder);
        download.required("tokenizer.json")?;
        for file in OPTIONAL_FILES {
            download.optional(file)?;
        }
        for shard in tensors::shard_names(&folder)? {
            download.required(&shard)?;
        }
        files::write_bytes(&folder.join(COMPLETE), b"")?;
        Ok(folder)
    }

    /// Where the model is or will be, and whether it is all there.
    pub(crate) fn place(&self, name: &str) -> Result<(PathBuf, bool)> {
        if Path::new(name).is_dir() {
            return Ok((name.into(), true));
        }
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        ensure!(
            name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model)),
            "there is no such folder, and it is not a hub name like `owner/model`"
        );
        let folder = self.cache.join("models").join(name);
        let is_complete = folder.join(COMPLETE).exists();
        ensure!(
            is_complete || !self.offline,
            "it is not downloaded and HF_HUB_OFFLINE is set; unset that, or name a folder"
        );
        Ok((folder, is_complete))
    }
}

fn agent() -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .http_status_as_error(false);
    config.build().into()
}

struct Download<'a> {
    hub: &'a Hub,
    agent: ureq::Agent,
    name: &'a str,
    folder: &'a Path,
    progress: OnDownload<'a>,
}

impl Download<'_> {
    fn required(&self, file: &str) -> Result<()> {
        ensure!(self.optional(file)?, "the hub has no {file} under that name; check the name, or name a folder");
        Ok(())
    }

    /// False if the hub has no such file.
    fn optional(&self, file: &str) -> Result<bool> {
        let path = self.folder.join(file);
        if path.exists() {
            return Ok(true);
        }
        let url = format!("{}/{}/resolve/main/{file}", self.hub.endpoint.trim_end_matches('/'), self.name);
        let unreachable = || format!("cannot reach {}; check the network, or name a folder", self.hub.endpoint);
        // The checksum is on the hub's own reply, not on that of the storage it redirects to.
        let head = self
            .authorised(self.agent.head(&url))
            .config()
            .max_redirects(0)
            .build()
            .call()
            .with_context(unreachable)?;
        match head.status().as_u16() {
            404 => return Ok(false),
            401 | 403 => bail!("the hub does not have it or keeps it private; check the name, or set HF_TOKEN"),
            _ => {}
        }
        let tag = head.headers().get("x-linked-etag").or(head.headers().get("etag"));
        let checksum =
            tag.and_then(|tag| tag.to_str().ok()).map(|tag| tag.trim_matches('"')).filter(|tag| tag.len() == 64);

        let response = self.authorised(self.agent.get(&url)).call().with_context(unreachable)?;
        ensure!(response.status().is_success(), "the hub answered {} for {file}; try again later", response.status());
        let (total, mut done) = (response.body().content_length().unwrap_or(0), 0);
        let label = format!("{}/{file}", self.name);
        files::write_whole(&path, |writer| {
            let hash = files::hash_stream(response.into_body().into_reader(), |block| {
                writer.write_all(block)?;
                done += block.len() as u64;
                (self.progress)(&label, done, total)
            })?;
            ensure!(checksum.is_none_or(|expected| expected == hash), "the download is damaged; try again");
            Ok(())
        })?;
        Ok(true)
    }

    fn authorised<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        match &self.hub.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }
}
