//! Guesses at the next tokens. An answer mostly copies from its passages, and checking several tokens reads the weights
//! no more often than writing one.

/// The tokens to guess, by the length of the match: when the cores wait for memory, and when they have work enough.
const ALONE: [usize; 7] = [0, 1, 3, 3, 5, 7, 7];
const IN_A_CROWD: [usize; 7] = [0, 0, 0, 1, 1, 2, 3];
const CROWD: usize = 3;
pub const LONGEST: usize = 7;

/// What followed the longest earlier copy of the last tokens. `writing` counts the replies that are being written.
pub fn draft(tokens: &[u32], writing: usize) -> &[u32] {
    let lengths = if writing < CROWD { ALONE } else { IN_A_CROWD };
    let matched = |end: usize| {
        let pairs = tokens[..end].iter().rev().zip(tokens.iter().rev()).take(lengths.len() - 1);
        pairs.take_while(|(earlier, last)| earlier == last).count()
    };
    let Some(end) = (1..tokens.len()).max_by_key(|&end| matched(end)) else { return &[] };
    &tokens[end..tokens.len().min(end + lengths[matched(end)])]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_match_is_continued_and_a_crowd_guesses_less() {
        let tokens = [1, 2, 3, 4, 5, 6, 7, 9, 3, 8, 1, 2, 3];
        assert_eq!([draft(&tokens, 1), draft(&tokens, 8), draft(&[1, 2, 3], 1)], [&[4, 5, 6][..], &[4], &[]]);
    }
}
