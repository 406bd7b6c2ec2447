//! ROUGE's F-measures, as Google's `rouge-score` gives them without stemming.

use crate::metrics::overlap;

/// The last letter of the Latin blocks.
const LATIN_END: char = '\u{24f}';

/// Runs of ASCII letters and digits, as in the reference. That drops all else, and so would give 0 to a right reply in
/// another script; those scripts' letters count too.
fn tokens(text: &str) -> Vec<String> {
    let counts = |c: char| c.is_ascii_alphanumeric() || (c > LATIN_END && c.is_alphabetic());
    text.to_lowercase().split(|c| !counts(c)).filter(|token| !token.is_empty()).map(String::from).collect()
}

pub fn n(order: usize, reply: &str, reference: &str) -> f64 {
    let (reply, reference) = (tokens(reply), tokens(reference));
    overlap(&Vec::from_iter(reply.windows(order)), &Vec::from_iter(reference.windows(order)))
}

/// From the longest common subsequence.
pub fn l(reply: &str, reference: &str) -> f64 {
    let (reply, reference) = (tokens(reply), tokens(reference));
    let mut longest = vec![0usize; reference.len() + 1];
    for token in &reply {
        let mut diagonal = 0;
        for (index, other) in reference.iter().enumerate() {
            let best = if token == other { diagonal + 1 } else { longest[index].max(longest[index + 1]) };
            diagonal = std::mem::replace(&mut longest[index + 1], best);
        }
    }
    2.0 * longest[reference.len()] as f64 / (reply.len() + reference.len()).max(1) as f64
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_in_other_scripts_count() {
        assert_eq!(super::n(1, "Паром уходит утром", "паром уходит вечером"), 2.0 / 3.0);
    }
}
