//! Streams an answer to the caller, across attempts.

use anyhow::{Result, ensure};
use ragwell_core::{Call, Fault, Progress};

/// What the caller has been given of one answer, over all attempts.
#[derive(Default)]
pub struct StreamedText(String);

impl StreamedText {
    /// Passes on what is new in `written`, the text of the current attempt. A second attempt writes the first one's
    /// words again, and fails here if it writes others.
    pub fn catch_up(&mut self, written: &str, call: &Call) -> Result<()> {
        let Some(new) = written.strip_prefix(self.0.as_str()) else {
            let changed = "the worker that began this answer has gone, and the next one writes another; ask again";
            ensure!(self.0.starts_with(written), Fault::Cluster(changed.into()));
            return Ok(());
        };
        if !new.is_empty() {
            call.report(Progress::Text(new.into()))?;
            self.0.push_str(new);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ragwell_core::Cancel;

    use super::*;

    #[test]
    fn a_second_attempt_goes_on_where_the_first_one_stopped_unless_it_differs() {
        let (call, progress) = Call::new(Cancel::default(), Duration::MAX);
        let mut streamed = StreamedText::default();
        for written in ["Bay", "Bay 4", "B", "Bay 4", "Bay 4 closes"] {
            streamed.catch_up(written, &call).unwrap();
        }
        let heard: Vec<Progress> = progress.try_iter().collect();
        assert_eq!(heard, ["Bay", " 4", " closes"].map(|text| Progress::Text(text.into())));
        assert!(streamed.catch_up("Bay 5", &call).is_err());
    }
}
