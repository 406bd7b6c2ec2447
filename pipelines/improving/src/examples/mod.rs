//! Training examples and held-out questions: from labelled rows, or from the documents and people's feedback.
//!
//! Each message in [`orders`] has one function here. The database and the models are the traits in [`parts`].

pub mod dataset;
pub mod drafts;
pub mod holdout;
pub mod orders;
pub mod parts;
pub mod pool;
pub mod quality;
pub mod settings;
pub mod writing;

mod asking;
mod assembly;
mod chats;
mod choices;
mod computed;
mod duplicates;
mod encoding;
mod export;
mod feedback;
mod figures;
mod labelled;
mod lessons;
mod lookups;
mod quiz;
mod rounds;
mod rules;
mod served;
mod sharing;
mod sorting;
mod sources;
mod split;
mod survey;
mod targets;
mod variants;

pub use assembly::{assemble, hold_out};
pub use chats::make_chats;
pub use export::export;
pub use figures::{assemble_figures, write_on_figures};
pub use labelled::{TrialCache, curate};
pub use rounds::write;
pub use survey::survey;
