//! How much memory this process uses, how much it may use, and giving memory back.
#![allow(unsafe_code)]

use std::io;
use std::path::Path;
use std::time::Duration;

const TRIM_INTERVAL: Duration = Duration::from_secs(5);

/// The memory that this process holds now, or 0 if that cannot be read.
pub fn resident_bytes() -> usize {
    read_size("/proc/self/status", "VmRSS").unwrap_or(0)
}

/// The most memory that this process has held, or 0 if that cannot be read.
pub fn peak_resident_bytes() -> usize {
    read_size("/proc/self/status", "VmHWM").unwrap_or(0)
}

/// The most that this process could grow to, within the machine's free memory and its control groups' limits.
pub fn attainable_bytes() -> usize {
    let mut limits = control_group_limits();
    if let Some(available) = read_size("/proc/meminfo", "MemAvailable") {
        limits.push(available + resident_bytes());
    }
    limits.into_iter().min().unwrap_or(usize::MAX)
}

/// Returns freed memory to the kernel. glibc keeps it for itself unless it is asked.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` takes no pointer, and may be called from any thread at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Starts a thread that returns freed memory every few seconds.
///
/// In a process that serves for months, each thread's heap would otherwise stay as large as it ever was.
pub fn keep_returning_freed_memory() -> io::Result<()> {
    let trim = || {
        loop {
            std::thread::sleep(TRIM_INTERVAL);
            return_freed_memory();
        }
    };
    std::thread::Builder::new().name("trimming".into()).spawn(trim).map(drop)
}

/// Makes this process the first that the kernel kills when memory runs out, so that the others go on.
pub fn die_first_when_memory_runs_out() {
    // After a failure the kernel chooses by size alone.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// The limits in bytes of this process's control group and of the groups above it.
fn control_group_limits() -> Vec<usize> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own_group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or("");
    Path::new(own_group).ancestors().filter_map(control_group_limit).collect()
}

/// A group without a limit says `max`, which gives `None`.
fn control_group_limit(group: &Path) -> Option<usize> {
    let file = Path::new("/sys/fs/cgroup").join(group).join("memory.max");
    std::fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// Reads a line such as `VmRSS:  2048 kB`, and returns the size in bytes.
fn read_size(file: &str, key: &str) -> Option<usize> {
    let text = std::fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    let kilobytes: usize = value.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kilobytes << 10)
}
