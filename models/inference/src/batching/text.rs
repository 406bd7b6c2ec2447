//! A reply's text as it grows: whole characters, and nothing of a stop string.

use crate::utf8::Utf8Stream;

pub struct Text {
    stream: Utf8Stream,
    stops: Vec<String>,
    pub whole: String,
    /// The bytes that have been handed out.
    told: usize,
}

impl Text {
    pub fn new(mut stops: Vec<String>) -> Self {
        stops.retain(|stop| !stop.is_empty());
        Self { stream: Utf8Stream::new(), stops, whole: String::new(), told: 0 }
    }

    /// Returns whether a stop string has ended the text.
    pub fn push(&mut self, bytes: &[u8]) -> bool {
        self.whole += &self.stream.push(bytes);
        let stop = self.stops.iter().filter_map(|stop| self.whole[self.told..].find(stop)).min();
        stop.inspect(|stop| self.whole.truncate(self.told + stop)).is_some()
    }

    /// What is new. Until the end, what may yet become a stop string is held back.
    pub fn news(&mut self, has_ended: bool) -> String {
        let new = &self.whole[self.told..];
        let may_stop = |at: &usize| !has_ended && self.stops.iter().any(|stop| stop.starts_with(&new[*at..]));
        let safe = new.char_indices().map(|(at, _)| at).find(may_stop).unwrap_or(new.len());
        self.told += safe;
        new[..safe].into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_pieces_join_to_the_text_before_the_stop(written in "[aü冷]{0,12}", stop in "[aü冷]{1,3}") {
            let (mut text, mut told) = (Text::new(vec![stop.clone(), String::new()]), String::new());
            for byte in written.bytes() {
                if text.push(&[byte]) {
                    break;
                }
                told += &text.news(false);
            }
            told += &text.news(true);
            prop_assert_eq!([told.as_str(), &text.whole], [written.split(&stop).next().unwrap(); 2]);
        }
    }
}
