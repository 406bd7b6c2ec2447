//! The name of this build.

/// The version, with a hash of the code that it was built from.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("RAGWELL_CODE_HASH"));
