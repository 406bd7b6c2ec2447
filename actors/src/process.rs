//! This process's memory and its threads' priority.
#![allow(unsafe_code)]

/// A `kB` line of a file in `/proc`, in bytes.
fn kilobytes(file: &str, key: &str) -> Option<usize> {
    let text = std::fs::read_to_string(file).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<usize>().ok()? << 10)
}

pub fn resident_bytes() -> usize {
    kilobytes("/proc/self/status", "VmRSS").unwrap_or(0)
}

pub fn peak_resident_bytes() -> usize {
    kilobytes("/proc/self/status", "VmHWM").unwrap_or(0)
}

/// The most that this process could grow to, within the machine's free memory and its control groups' limits.
pub fn attainable_bytes() -> usize {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = std::path::Path::new(groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or(""));
    let limits = group.ancestors().filter_map(|group| {
        let file = std::path::Path::new("/sys/fs/cgroup").join(group).join("memory.max");
        std::fs::read_to_string(file).ok()?.trim().parse().ok()
    });
    let free = kilobytes("/proc/meminfo", "MemAvailable").map(|free| free + resident_bytes());
    limits.chain(free).min().unwrap_or(usize::MAX)
}

/// glibc keeps freed memory for itself unless it is asked.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and may be called from any thread at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Lets answers take the processor first. On Linux a thread has its own nice value.
pub fn lower_thread_priority() {
    // SAFETY: it takes no pointer, and a failure only leaves the priority as it was.
    unsafe { libc::nice(10) };
}
