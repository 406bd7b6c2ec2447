//! Fetches one file, resuming where an earlier attempt or an earlier run stopped.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result, bail};
use url::Url;

use super::client::{Client, Metadata, Response, Transient, header};
use super::progress::Progress;
use super::verify::{self, Checksum, LOGIN_REMEDY};
use crate::files;

const BLOCK_BYTES: usize = 128 << 10;
const QUEUED_BLOCKS: usize = 16;

pub struct Transfer<'a> {
    pub client: &'a Client<'a>,
    pub url: Url,
    pub name: &'a str,
    pub metadata: &'a Metadata,
    /// Where the bytes gather. Its name must depend on the ETag, so that two versions of a file are never joined.
    pub partial: PathBuf,
    pub progress: &'a Progress<'a>,
}

impl Transfer<'_> {
    /// The file appears at `path` only whole and checked.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.receive()?;
        if let Some(expected) = &self.metadata.checksum {
            self.verify(expected)?;
        } else {
            tracing::info!("the hub gives no checksum for {}", self.name);
        }
        if let Some(defect) = verify::defect(self.name, &self.partial)? {
            files::remove(&self.partial)?;
            bail!("{defect} came in its place; {LOGIN_REMEDY}");
        }
        files::move_whole(&self.partial, path)
    }

    /// A file with the wrong checksum is fetched once more, from its start.
    fn verify(&self, expected: &Checksum) -> Result<()> {
        let first = expected.measure(&self.partial, self.progress)?;
        if first == *expected {
            return Ok(());
        }
        files::remove(&self.partial)?;
        self.receive()?;
        let second = expected.measure(&self.partial, self.progress)?;
        // A server that names no commit may have tags of its own that only look like git's. Two equal copies then show
        // that nothing was damaged on the way.
        let may_have_own_tags = self.metadata.commit.is_none() && matches!(expected, Checksum::GitBlob(_));
        let has_foreign_tag = may_have_own_tags && second == first;
        if second == *expected || has_foreign_tag {
            return Ok(());
        }
        files::remove(&self.partial)?;
        bail!("it was damaged twice, as its checksum shows; check the proxy or HF_ENDPOINT, and try again")
    }

    fn receive(&self) -> Result<()> {
        self.progress.set(0, self.metadata.size)?;
        self.client.retry(self.progress, || self.attempt())
    }

    fn attempt(&self) -> Result<()> {
        let unwritable = || format!("cannot write {}; make room, or set RAGWELL_CACHE_DIR", self.partial.display());
        let mut file = File::options().create(true).append(true).open(&self.partial).with_context(unwritable)?;
        let size = self.metadata.size;
        // Without a tag, nothing shows that the bytes so far belong to this version of the file.
        if self.metadata.etag.is_none() {
            file.set_len(0)?;
        }
        let mut done = file.metadata()?.len();
        if size == Some(done) {
            return Ok(());
        }

        let response = self.client.get(&self.url, done, self.progress)?;
        let Some(span) = Span::of(&response).filter(|span| span.start == 0 || span.start == done) else {
            file.set_len(0)?;
            bail!(Transient::new("the hub did not send the part that was asked for".into()));
        };
        if let Some((size, announced)) = size.zip(span.total)
            && size != announced
        {
            bail!(Transient::new(format!("the file has {size} bytes, but one of {announced} bytes was offered")));
        }
        // A server that ignores Range sends the whole file.
        done = span.start;
        file.set_len(done)?;

        let total = size.or(span.total);
        let blocks = read_in_background(response);
        loop {
            let block = self.progress.receive(&blocks)?;
            let block = block.map_err(|error| self.client.network_error(&self.url, error.into()))?;
            if block.is_empty() {
                break;
            }
            done += block.len() as u64;
            if total.is_some_and(|total| done > total) {
                file.set_len(0)?;
                bail!(Transient::new("more bytes came than the file has".into()));
            }
            file.write_all(&block).with_context(unwritable)?;
            self.progress.set(done, total)?;
        }
        if let Some(total) = total
            && done < total
        {
            bail!(Transient::new(format!("only {done} of {total} bytes came")));
        }
        Ok(())
    }
}

/// Where in the file a response's body starts, and the length of the whole file.
struct Span {
    start: u64,
    total: Option<u64>,
}

impl Span {
    fn of(response: &Response) -> Option<Self> {
        match response.status().as_u16() {
            200 => Some(Self { start: 0, total: response.body().content_length() }),
            206 => {
                // The header reads `bytes FIRST-LAST/TOTAL`.
                let mut numbers = header(response, "content-range")?.strip_prefix("bytes ")?.split(['-', '/']);
                let start = numbers.next()?.parse().ok()?;
                let total = numbers.nth(1)?.parse().ok();
                Some(Self { start, total })
            }
            _ => None,
        }
    }
}

/// The body's blocks, and then an empty one or an error. A thread reads them, so that a stall can be cancelled.
fn read_in_background(response: Response) -> Receiver<std::io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::sync_channel(QUEUED_BLOCKS);
    std::thread::spawn(move || {
        let mut reader = response.into_body().into_reader();
        let mut buffer = vec![0; BLOCK_BYTES];
        loop {
            let length = reader.read(&mut buffer);
            let is_last = !matches!(length, Ok(1..));
            let block = length.map(|length| buffer[..length].to_vec());
            if sender.send(block).is_err() || is_last {
                return;
            }
        }
    });
    receiver
}
