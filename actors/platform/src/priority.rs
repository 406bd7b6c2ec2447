//! The scheduling priority of a thread.
#![allow(unsafe_code)]

/// How readily a thread gives the processor up. The threads and processes that it starts inherit its priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Normal,
    /// The thread gets about a tenth of a core that another thread wants.
    Low,
    /// The thread gets only the time that no other thread wants.
    Idle,
}

impl Priority {
    /// Sets the priority of the calling thread alone. A failure only leaves the priority as it was.
    pub fn apply(self) {
        match self {
            Self::Normal => {}
            Self::Low => {
                // SAFETY: `nice` takes no pointer.
                unsafe { libc::nice(10) };
            }
            Self::Idle => {
                let parameters = libc::sched_param { sched_priority: 0 };
                // SAFETY: the pointer is to a live `sched_param`, and the call does not keep it.
                unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &parameters) };
            }
        }
    }
}
