//! Step 2: finds what the plan needs in the library.

pub mod training;

mod catalogue;
mod charts;
mod corrections;
mod cues;
mod evidence;
mod excerpt;
mod figures;
mod fitting;
mod focus;
mod hops;
mod passages;
mod search;
mod sections;
mod tables;
mod versions;
mod voices;

pub use versions::versions_of_first;

pub(crate) use evidence::gather;
pub(crate) use sections::section_request;
pub(crate) use tables::{Interpreted, find as compute, interpreted};
