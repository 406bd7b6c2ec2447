//! A JPEG file's outline, read without decoding it.

const START: &[u8] = b"\xff\xd8";
const END: &[u8] = b"\xff\xd9";

pub fn is_jpeg(bytes: &[u8]) -> bool {
    bytes.starts_with(START)
}

/// The image alone: without comments, the camera's notes such as its position, or what follows its end. `None` if it
/// has no end, where the decoder would paint the missing part grey.
pub fn bare(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut kept) = (bytes.strip_prefix(START)?, START.to_vec());
    // The headers are skipped whole, since a thumbnail among them has an end of its own.
    while let [0xff, marker @ (0xc0..=0xcf | 0xdb..=0xfe), high, low, ..] = *rest {
        let segment;
        (segment, rest) = rest.split_at_checked(2 + usize::from(u16::from_be_bytes([high, low])))?;
        // Those numbered E0 and EE say how the colours are coded.
        if !matches!(marker, 0xe1..=0xed | 0xef | 0xfe) {
            kept.extend(segment);
        }
    }
    kept.extend(&rest[..rest.windows(2).position(|pair| pair == END)? + END.len()]);
    Some(kept)
}
