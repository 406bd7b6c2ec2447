//! How promptly a waiting thread notices that its wait is over.

use std::time::Duration;

/// The time between two checks of a cancel switch or a deadline.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);
