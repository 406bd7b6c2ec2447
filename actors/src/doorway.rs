//! The socket in the data folder through which commands reach a daemon. Whoever may read that folder is trusted.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::checker::CheckRows;
use crate::clerk::{Collections, Keys, RunDetail, ShowFigure};
use crate::cluster::Inspect;
use crate::evaluator::{Circumstances, Evaluate, EvaluateReader};
use crate::generator::{Sample, Study};
use crate::ingestor::{Add, Reindex, Remove};
use crate::notebook::{ListCorrections, ListExamples, Pins, Rate, ReviewExample, Withdraw};
use crate::registry::{CurrentRun, Manage, Resolve, TakeInventory};
use crate::retriever::{EvaluateRetrieval, Search};
use crate::supervision::Host;
use crate::{Actors, curator};

const SOCKET: &str = "daemon.sock";

/// A socket's path may have only 107 bytes, so it is named through the open folder.
fn at_socket<T>(data_dir: &Path, work: impl FnOnce(String) -> std::io::Result<T>) -> std::io::Result<T> {
    let folder = File::open(data_dir)?;
    work(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()))
}

/// `None` if no daemon runs on the folder.
pub fn dial(data_dir: &Path) -> Result<Option<UnixStream>> {
    if !data_dir.join(SOCKET).exists() {
        return Ok(None);
    }
    match at_socket(data_dir, UnixStream::connect) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Ok(None),
        other => other
            .map(Some)
            .with_context(|| format!("cannot reach the daemon in {}; run this as its user", data_dir.display())),
    }
}

/// The folder is this daemon's until it is dropped.
pub struct Tenancy {
    socket: PathBuf,
    _lock: File,
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        // One that is left behind only refuses connections.
        let _ = std::fs::remove_file(&self.socket);
    }
}

pub fn open(data_dir: &Path) -> Result<(Tenancy, UnixListener)> {
    ragwell_store::Store::open(data_dir)?;
    let lock = File::create(data_dir.join("daemon.lock"))?;
    // One that was killed a moment ago may not have let go yet.
    let began = Instant::now();
    while let Err(error) = lock.try_lock() {
        ensure!(matches!(error, TryLockError::WouldBlock), error);
        ensure!(
            began.elapsed() < Duration::from_secs(1),
            "a daemon is already running on {}; stop it, or name another --data-dir",
            data_dir.display()
        );
        std::thread::sleep(Duration::from_millis(50));
    }
    let _ = std::fs::remove_file(data_dir.join(SOCKET));
    Ok((
        Tenancy { socket: data_dir.join(SOCKET), _lock: lock },
        at_socket(data_dir, UnixListener::bind).context("cannot make a socket in the data folder")?,
    ))
}

impl Actors {
    /// All that the commands and the trainer's process ask for, but for questions and runs.
    pub fn host(&self) -> Host {
        let Self { ingestor, retriever, notebook, evaluator, registry, clerk, .. } = self;
        let mut host = Host::new(self.environment.patience());
        host.offer::<Add>(ingestor).offer::<Remove>(ingestor).offer::<Reindex>(ingestor);
        host.offer::<Search>(retriever).offer::<Search>(&self.bulk_retriever).offer::<CheckRows>(&self.checker);
        host.offer::<Rate>(notebook).offer::<Withdraw>(notebook).offer::<ListCorrections>(notebook);
        host.offer::<Pins>(notebook).offer::<ListExamples>(notebook).offer::<ReviewExample>(notebook);
        host.offer::<Evaluate>(evaluator).offer::<EvaluateReader>(evaluator).offer::<EvaluateRetrieval>(evaluator);
        host.offer::<Circumstances>(evaluator).offer::<RunDetail>(clerk).offer::<ShowFigure>(clerk);
        host.offer::<Manage>(registry).offer::<Resolve>(registry).offer::<CurrentRun>(registry);
        host.offer::<TakeInventory>(registry)
            .offer::<Keys>(clerk)
            .offer::<Collections>(clerk)
            .offer::<Inspect>(&self.inspector);
        host.offer::<curator::Export>(&self.curator).offer::<Sample>(&self.generator).offer::<Study>(&self.generator);
        host
    }
}
