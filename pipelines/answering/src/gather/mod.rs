//! Step 2: finds what the plan needs in the library.

pub mod training;

mod catalogue;
mod corrections;
mod evidence;
mod figures;
mod fitting;
mod passages;
mod sections;

pub(crate) use evidence::gather;
pub(crate) use sections::section_request;
