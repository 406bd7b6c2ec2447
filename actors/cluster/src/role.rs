//! The kinds of work that a worker can offer.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An actor that a worker can host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Role {
    Generator,
    Trainer,
    Writer,
    Embedder,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Generator, Self::Trainer, Self::Writer, Self::Embedder];
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Generator => "generator",
            Self::Trainer => "trainer",
            Self::Writer => "writer",
            Self::Embedder => "embedder",
        })
    }
}

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|role| role.to_string().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| format!("`{name}` is not a role; use generator, trainer, writer or embedder"))
    }
}
