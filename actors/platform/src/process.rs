//! Controls this process and its children: permissions, limits, signals and exits.
#![allow(unsafe_code)]

use std::io;
use std::process::Child;

/// A path to the running program. It stays right even after an upgrade has replaced the program's file.
pub const OWN_PROGRAM: &str = "/proc/self/exe";

/// Makes every file that this process and its children create from now on readable only by their user.
pub fn keep_files_private() {
    // SAFETY: `umask` takes no pointer, and cannot fail.
    unsafe { libc::umask(0o077) };
}

/// Makes the child's allocations fail past `bytes`.
///
/// The child also leaves no core file, which would hold the data that it was reading.
pub fn limit_memory(child: &Child, bytes: u64) -> io::Result<()> {
    let id = child.id() as libc::pid_t;
    for (resource, most) in [(libc::RLIMIT_DATA, bytes), (libc::RLIMIT_CORE, 0)] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: one pointer is null and the other is to a live `rlimit`, which the call does not keep.
        check(unsafe { libc::prlimit(id, resource, std::ptr::null(), &mut limit) })?;
        limit.rlim_cur = limit.rlim_cur.min(most);
        // SAFETY: one pointer is to a live `rlimit`, which the call does not keep, and the other is null.
        check(unsafe { libc::prlimit(id, resource, &limit, std::ptr::null_mut()) })?;
    }
    Ok(())
}

/// Kills `leader` and every process in its group.
///
/// `leader` must not have been waited for, or its id could belong to another process by now.
pub fn kill_group(leader: &Child) {
    // SAFETY: `killpg` takes no pointer.
    unsafe { libc::killpg(leader.id() as libc::pid_t, libc::SIGKILL) };
}

/// Has this process killed when the thread that started it ends.
pub fn end_with_parent() {
    // SAFETY: this option of `prctl` takes a signal's number and no pointer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
}

/// Ends this process without running exit handlers.
///
/// `std::process::exit` would run the destructors of C++ libraries under threads that still use them.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` takes no pointer, and runs no more of this process's code.
    unsafe { libc::_exit(code) }
}

/// Ignores SIGHUP from now on. Returns whether it was ignored already, as it is under `nohup`.
pub fn ignore_hangup() -> bool {
    // SAFETY: no handler is installed, so no code runs inside a signal.
    let previous = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    previous == libc::SIG_IGN
}

/// Turns the status of a system call into its error.
fn check(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
