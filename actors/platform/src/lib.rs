//! Everything that needs `/proc`, `/sys` or libc, behind safe functions. A port to another system starts here.

pub mod host;
pub mod memory;
pub mod peers;
pub mod process;
pub mod sockets;

mod priority;

pub use priority::Priority;
