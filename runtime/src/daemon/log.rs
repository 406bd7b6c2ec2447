//! Nobody watches a daemon's terminal, so what a command would print goes to the log.

use ragwell_core::Progress;

/// Logs a note for a person as a warning, and ignores other progress.
pub fn log_note(progress: &Progress) {
    if let Progress::Note(note) = progress {
        // A file's name must not forge a line of the log.
        tracing::warn!("{}", note.replace(char::is_control, " "));
    }
}
