//! How a child is started, and how it finds its role and its parent.

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;
use ragwell_platform::process::end_with_parent;

/// A child's first argument. Its role is the second.
const CHILD_ARGUMENT: &str = "__child";

/// The executable that children run. It calls [`role`] at its start, to learn whether it is a child.
#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
    /// The name that process lists and errors show.
    pub name: &'static str,
    /// The version that a [`Child`](super::Child) must report.
    pub version: &'static str,
}

impl Program {
    /// Returns the process, and the parent's end of its socket.
    pub(crate) fn spawn(&self, role: &str, stderr: Stdio) -> Result<(std::process::Child, UnixStream)> {
        let (parent_end, child_end) = UnixStream::pair()?;
        // The child has a process group of its own, so that Ctrl-C reaches it only through its parent.
        let process = Command::new(&self.path)
            .arg0(self.name)
            .args([CHILD_ARGUMENT, role])
            .stdin(OwnedFd::from(child_end))
            .stdout(Stdio::null())
            .stderr(stderr)
            .process_group(0)
            .spawn()?;
        Ok((process, parent_end))
    }
}

/// The role that this process was started in, if it is a child.
pub fn role() -> Option<OsString> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? == CHILD_ARGUMENT { arguments.next() } else { None }
}

/// Returns the child's end of the socket. From now on this process does not outlive its parent.
pub fn to_parent() -> Result<UnixStream> {
    end_with_parent();
    Ok(std::io::stdin().as_fd().try_clone_to_owned()?.into())
}
