//! From files on disk to passages: finding them, reading them and cutting them to size.

mod chunking;
mod discovery;
mod exclusions;
mod figures;
mod format;
mod jpeg;
mod mounts;
mod ocr;
mod outline;
mod picture;
mod readers;
mod reading;
mod tables;

pub use chunking::{Chunker, Section};
pub use discovery::{Found, discover, spellings};
pub use format::Format;
pub use mounts::Mounts;
pub use ocr::Tesseract;
pub use picture::Picture;
pub use readers::{MarkedPage, marked_page};
pub use reading::{Document, Gap, Line, Part, PrintedTable, Reading};
