//! A token is bytes, and may end inside a character.

/// Turns a stream of bytes into whole characters. An unfinished last character is never emitted.
pub struct Utf8Stream(encoding_rs::Decoder);

impl Utf8Stream {
    pub fn new() -> Self {
        Self(encoding_rs::UTF_8.new_decoder_without_bom_handling())
    }

    pub fn push(&mut self, bytes: &[u8]) -> String {
        let mut text = String::with_capacity(self.0.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.0.decode_to_string(bytes, &mut text, false);
        text
    }
}
