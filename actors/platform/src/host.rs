//! Facts about the machine.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The machine's host name.
pub fn name() -> io::Result<String> {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname")?;
    Ok(name.trim().to_owned())
}

/// The mounted file systems, in the format of `fstab`. It is bytes because a mount point need not be UTF-8.
pub fn mount_table() -> io::Result<Vec<u8>> {
    std::fs::read("/proc/self/mounts")
}

/// The room that this user has left on the disk of `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let mut disk = MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the path ends in a zero byte, and `disk` has room for the struct.
    if unsafe { libc::statvfs(path.as_ptr(), disk.as_mut_ptr()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: a call that succeeds fills in every field.
    let disk = unsafe { disk.assume_init() };
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
