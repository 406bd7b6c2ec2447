//! The socket in the data folder through which commands reach a daemon. Whoever may read that folder is trusted.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const SOCKET: &str = "daemon.sock";

/// A socket's path may have only 107 bytes, so it is named through the open folder.
fn at_socket<T>(data_dir: &Path, work: impl FnOnce(PathBuf) -> std::io::Result<T>) -> std::io::Result<T> {
    let folder = File::open(data_dir)?;
    work(ragwell_platform::sockets::short_path(&folder, SOCKET))
}

/// Connects to the daemon; `None` if no daemon runs on the folder.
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

/// Keeps other daemons off the data folder until it is dropped.
pub struct DaemonLock {
    socket: PathBuf,
    _lock: File,
}

impl Drop for DaemonLock {
    fn drop(&mut self) {
        // A socket that is left behind only refuses connections.
        let _ = std::fs::remove_file(&self.socket);
    }
}

pub fn open(data_dir: &Path) -> Result<(DaemonLock, UnixListener)> {
    ragwell_store::Store::open(data_dir)?;
    let lock = File::create(data_dir.join("daemon.lock"))?;
    // A daemon that was killed a moment ago may not have let go yet.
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
    let socket = data_dir.join(SOCKET);
    let _ = std::fs::remove_file(&socket);
    let listener = at_socket(data_dir, UnixListener::bind).context("cannot make a socket in the data folder")?;
    Ok((DaemonLock { socket, _lock: lock }, listener))
}
