//! Places a worker in a child process, where a hang, an abort or a lack of memory costs only the one request.
//!
//! The child's standard input is a socket that carries lines of JSON both ways, so that nothing which a library prints
//! can get between them.

mod parent;
mod program;
mod protocol;
mod serving;

pub use parent::{Child, Lost};
pub use program::{Program, role, to_parent};
pub use serving::serve;
