//! Paths of Unix sockets.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

/// A path to `name` in `folder` that fits a socket's address, which holds only 107 bytes.
///
/// The path is valid only in this process, and only while `folder` stays open.
pub fn short_path(folder: &File, name: &str) -> PathBuf {
    PathBuf::from(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()))
}
