//! The switch that stops a request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Stops a request from another thread. Clones share one switch, which cannot be reset.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    is_cancelled: Arc<AtomicBool>,
    /// Cancelling the parent cancels this switch too.
    parent: Option<Arc<Cancel>>,
}

impl Cancel {
    /// Asks the request to stop. A training run saves a checkpoint first.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Whether `cancel` was called.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed) || self.parent.as_ref().is_some_and(|parent| parent.is_cancelled())
    }

    pub(crate) fn child(&self) -> Self {
        Self { is_cancelled: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }
}
