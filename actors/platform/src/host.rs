//! Facts about the machine.

use std::io;

/// The machine's host name.
pub fn name() -> io::Result<String> {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname")?;
    Ok(name.trim().to_owned())
}

/// The mounted file systems, in the format of `fstab`. It is bytes because a mount point need not be UTF-8.
pub fn mount_table() -> io::Result<Vec<u8>> {
    std::fs::read("/proc/self/mounts")
}
