//! How a passage's place ends if its text is not the document's own word.

/// What a mail repeats of an earlier one.
pub const QUOTED: &str = "quoted text";
/// A reviewer's remark.
pub const COMMENT: &str = "comment";
