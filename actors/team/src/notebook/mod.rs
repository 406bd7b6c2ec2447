//! The Notebook takes what people say: thumbs, corrections, pinned questions and reviews of written examples.

mod actor;
mod correcting;
mod feedback;
mod review;

pub use actor::{Notebook, NotebookParts};
pub use feedback::{Approve, ListCorrections, Pins, Rate, Reject, Unrate, Vouched, Withdraw};
pub use review::{ExampleInfo, Judgement, ListExamples, ReviewExample};
