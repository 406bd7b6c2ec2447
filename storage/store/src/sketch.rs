//! A few bytes that tell whether two texts are versions of each other, and that hold too little to give a word away.

use crate::Chunk;

const LENGTH: usize = 128;
/// Of the word pairs in either text, the share that is in both. Unrelated texts stay far under it.
const ALIKE: f64 = 0.35;

/// MinHash over word pairs, of which one byte a hash is kept. It is stored, so its hashes never change.
#[derive(Clone, Debug, PartialEq)]
pub struct Sketch(pub(crate) Vec<u8>);

impl Sketch {
    /// `None` for under two words.
    pub fn of<'a>(chunks: impl IntoIterator<Item = &'a Chunk>) -> Option<Self> {
        let mut least = [u64::MAX; LENGTH];
        for chunk in chunks {
            let words: Vec<u32> = chunk.text.split_whitespace().map(|word| crc32fast::hash(word.as_bytes())).collect();
            for pair in words.windows(2) {
                let pair = mix(u64::from(pair[0]) << 32 | u64::from(pair[1]));
                for (seed, least) in (0u64..).zip(&mut least) {
                    *least = mix(pair ^ seed).min(*least);
                }
            }
        }
        (least[0] != u64::MAX).then(|| Self(least.iter().map(|&hash| hash as u8).collect()))
    }

    /// From 0 to 1; `None` if the texts are not versions of each other.
    pub fn likeness(&self, other: &Self) -> Option<f64> {
        let equal = std::iter::zip(&self.0, &other.0).filter(|(own, other)| own == other).count();
        Some(equal as f64 / LENGTH as f64).filter(|&share| share >= ALIKE)
    }
}

/// SplitMix64's finalizer.
fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sketch(words: std::ops::Range<usize>) -> Sketch {
        let text = words.map(|number| format!("w{number} ")).collect();
        Sketch::of([&Chunk { text, ..Chunk::default() }]).unwrap()
    }

    #[test]
    fn likeness_is_the_share_of_word_pairs_in_common() {
        for (shift, jaccard) in [(0, 1.0), (100, 9.0 / 11.0), (300, 7.0 / 13.0)] {
            let likeness = sketch(0..1001).likeness(&sketch(shift..1001 + shift)).unwrap();
            assert!((likeness - jaccard).abs() < 0.1, "{likeness} for {jaccard}");
        }
        assert_eq!(sketch(0..1001).likeness(&sketch(700..1701)), None);
        assert_eq!(Sketch::of([&Chunk::default()]), None);
    }
}
