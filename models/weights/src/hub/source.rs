//! Chooses the revision that a model's files are asked for, and holds them all to one commit.

use anyhow::{Context, Result, bail, ensure};

use super::client::{Client, Metadata, Unavailable};
use super::layout::CONFIG;
use super::progress::Progress;
use super::revisions::{HubName, MAIN, is_commit};
use super::{Hub, OnDownload};

pub struct Source<'a> {
    pub repository: &'a str,
    /// A commit wherever the hub serves one, since a branch may move during the download.
    pub revision: String,
    /// Every file must come from this commit. Some mirrors never name one.
    commit: Option<String>,
    /// The built-in pin that `main` stands in for.
    missing_pin: Option<&'static str>,
}

impl<'a> Source<'a> {
    /// Proves that the revision exists, which a mirror's bare 404 for an optional file does not.
    pub fn resolve(hub: &Hub, name: &'a str, on_download: OnDownload) -> Result<Self> {
        let name = HubName::parse(name)?;
        let client = Client::new(hub)?;
        let progress = Progress::new(format!("{}/{CONFIG}", name.repository), on_download);
        let mut source = Self::at(name.repository, name.revision());
        if hub.is_mirror() && name.pin().is_some() && !source.is_served(&client, &progress)? {
            source = Self::at(name.repository, MAIN);
            source.missing_pin = name.pin();
        }
        let config = source.metadata(CONFIG, &client, &progress)?;
        ensure!(config.is_some(), source.missing(CONFIG));
        if let Some(commit) = source.commit.clone()
            && !is_commit(&source.revision)
        {
            // A mirror may name a branch's commit and still serve the files only under the branch.
            let mut fixed = Self::at(name.repository, &commit);
            if !hub.is_mirror() || fixed.is_served(&client, &progress)? {
                source.revision = commit;
            }
        }
        Ok(source)
    }

    /// For a single file, which has no others to agree with.
    pub fn as_named(name: &'a str) -> Result<Self> {
        let name = HubName::parse(name)?;
        Ok(Self::at(name.repository, name.named_revision.unwrap_or(MAIN)))
    }

    fn at(repository: &'a str, revision: &str) -> Self {
        let commit = if is_commit(revision) { Some(revision.to_lowercase()) } else { None };
        Self { repository, revision: revision.into(), commit, missing_pin: None }
    }

    /// A failing network is an error, since it says nothing about the revision.
    fn is_served(&mut self, client: &Client, progress: &Progress) -> Result<bool> {
        match self.metadata(CONFIG, client, progress) {
            Ok(config) => Ok(config.is_some()),
            Err(error) if error.is::<Unavailable>() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// `None` if the hub has no such file.
    pub fn metadata(&mut self, file: &str, client: &Client, progress: &Progress) -> Result<Option<Metadata>> {
        let url = client.url(self.repository, &self.revision, file);
        let metadata = client.retry(progress, || client.head(&url, progress));
        let metadata = metadata.with_context(|| self.failed(file))?;
        if let Some(offered) = metadata.as_ref().and_then(|metadata| metadata.commit.as_ref()) {
            if let Some(expected) = &self.commit
                && expected != offered
            {
                bail!(Unavailable(format!(
                    "the hub offers {file} from commit {offered}, and not from {expected}; try again, check \
                     HF_ENDPOINT, or name `{}@{offered}`",
                    self.repository
                )));
            }
            self.commit = Some(offered.clone());
        }
        Ok(metadata)
    }

    pub fn warn_if_pin_is_missing(&self) {
        if let Some(pin) = self.missing_pin
            && self.commit.as_deref() != Some(pin)
        {
            tracing::warn!(
                "HF_ENDPOINT lacks the pinned commit of `{0}`, so `{MAIN}` is used, which may differ; to insist on \
                 the commit, name `{0}@{pin}`",
                self.repository
            );
        }
    }

    pub fn failed(&self, file: &str) -> String {
        format!("cannot download {file} at revision {}", self.revision)
    }

    pub fn missing(&self, file: &str) -> String {
        format!(
            "the hub has no {file} under that name at revision {}; check the name, name another revision as in \
             `{}@main`, or name a folder",
            self.revision, self.repository
        )
    }
}
