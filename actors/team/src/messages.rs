//! The messages that several actors take.

use ragwell_core::Request;
use serde::{Deserialize, Serialize};

/// Asks an actor to drop its models, to make room. It loads them again when it next needs them.
#[derive(Serialize, Deserialize)]
pub struct Release;

impl Request for Release {
    type Reply = ();
}

/// Asks an actor to load the models that a question needs, so that the first question does not wait for them.
#[derive(Serialize, Deserialize)]
pub struct Load;

impl Request for Load {
    type Reply = ();
}
