//! ROUGE's F-measures, as Google's `rouge-score` gives them without stemming.

use crate::metrics::overlap;

/// Runs of ASCII letters and digits; the reference drops all else.
fn tokens(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|token| !token.is_empty()).map(String::from).collect()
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
