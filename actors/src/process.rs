//! This process's memory, its threads' priority, and its children.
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

/// For a process that serves for months: each of its threads' heaps would otherwise stay as large as it ever was.
pub fn keep_returning_freed_memory() -> std::io::Result<()> {
    let trim = || {
        loop {
            std::thread::sleep(std::time::Duration::from_secs(5));
            return_freed_memory();
        }
    };
    std::thread::Builder::new().name("trimming".into()).spawn(trim).map(drop)
}

/// How readily a thread gives the processor up. The threads and processes that it starts inherit it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    Normal,
    /// About a tenth of a core that another thread wants.
    Low,
    /// Only what no other thread wants.
    Idle,
}

impl Priority {
    /// For the calling thread alone. A failure only leaves the priority as it was.
    pub(crate) fn apply(self) {
        match self {
            Self::Normal => {}
            // SAFETY: it takes no pointer.
            Self::Low => _ = unsafe { libc::nice(10) },
            Self::Idle => {
                // SAFETY: the pointer is to a live `sched_param`, and is not kept.
                unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &libc::sched_param { sched_priority: 0 }) };
            }
        }
    }
}

/// Makes this process the kernel's first choice, so that answers go on. A failure leaves the choice to its size.
pub fn die_first_when_memory_runs_out() {
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// Whatever this process and its children create from now on, only their user can read.
pub fn keep_files_private() {
    // SAFETY: it takes no pointer, and cannot fail.
    unsafe { libc::umask(0o077) };
}

/// Past it, the child's allocations fail. It also leaves no core file, which would hold the text that it was reading.
pub fn limit_memory(child: &std::process::Child, bytes: u64) -> std::io::Result<()> {
    for (resource, most) in [(libc::RLIMIT_DATA, bytes), (libc::RLIMIT_CORE, 0)] {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: each pointer is null or to a live `rlimit`, and neither call keeps one.
        let failed = unsafe {
            libc::prlimit(child.id() as libc::pid_t, resource, std::ptr::null(), &mut limit) != 0 || {
                limit.rlim_cur = limit.rlim_cur.min(most);
                libc::prlimit(child.id() as libc::pid_t, resource, &limit, std::ptr::null_mut()) != 0
            }
        };
        if failed {
            return Err(std::io::Error::last_os_error());
        }
    }
    Ok(())
}

/// `leader` must not have been waited for, or its number could be another's by now.
pub fn kill_group(leader: &std::process::Child) {
    // SAFETY: it takes no pointer.
    unsafe { libc::killpg(leader.id() as libc::pid_t, libc::SIGKILL) };
}

/// Has this process killed when the thread that started it ends.
pub fn end_with_parent() {
    // SAFETY: this option takes a signal's number and no pointer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
}
