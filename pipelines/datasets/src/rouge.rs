//! ROUGE's F-measures, as Google's `rouge-score` gives them without stemming.

use crate::metrics::overlap;

/// The last letter of the Latin blocks.
const LATIN_END: char = '\u{24f}';

/// The tokens are runs of ASCII letters and digits, as in `rouge-score`. That library drops all else, and so gives 0 to
/// a right reply in another script; here those scripts' letters count too.
fn tokens(text: &str) -> Vec<String> {
    let counts = |c: char| c.is_ascii_alphanumeric() || (c > LATIN_END && c.is_alphabetic());
    text.to_lowercase().split(|c| !counts(c)).filter(|token| !token.is_empty()).map(String::from).collect()
}

/// ROUGE-N, which compares runs of `order` tokens.
pub fn n(order: usize, reply: &str, reference: &str) -> f64 {
    let reply = tokens(reply);
    let reference = tokens(reference);
    let reply_grams: Vec<&[String]> = reply.windows(order).collect();
    let reference_grams: Vec<&[String]> = reference.windows(order).collect();
    overlap(&reply_grams, &reference_grams)
}

/// ROUGE-L, which measures the longest common subsequence of tokens.
pub fn l(reply: &str, reference: &str) -> f64 {
    let reply = tokens(reply);
    let reference = tokens(reference);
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
