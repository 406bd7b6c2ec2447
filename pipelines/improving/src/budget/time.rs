//! A run's budget, and how much of it is spent.

/// Kept back for loading models and writing files.
pub(super) const SPARE_SECONDS: f64 = 3.0;

/// Both are in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    pub budget: f64,
    pub spent: f64,
}

impl Time {
    /// The seconds that can still be given out; negative once the run is late.
    pub fn left(self) -> f64 {
        self.budget - self.spent - SPARE_SECONDS
    }
}
