//! A run's states, and one function for each step from a state to the next. `lib.rs` has the loop that calls them.

mod assemble;
mod baseline;
mod close;
mod fingerprint;
mod fit;
mod held_out;
mod judge;
mod planning;
mod prepare;
mod resume;
mod saved;
mod sources;
mod start;
mod state;
mod train;
mod turn;
mod write;

pub(crate) use assemble::{assemble, assemble_figures};
pub(crate) use baseline::begin_training;
pub use close::why_given_up;
pub(crate) use close::{cancel_on_retirement, close};
pub(crate) use held_out::begin_contest;
pub(crate) use judge::{judge, stop_without_gain};
pub(crate) use prepare::prepare;
pub use saved::adapters_made;
pub(crate) use state::{Run, State};
pub(crate) use train::train_stage;
pub(crate) use write::{write, write_on_figures};
