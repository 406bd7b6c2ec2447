//! What a person should know about an answer, in the words that chat front ends and the terminal share.

use crate::Answer;

/// `remedy` follows the caveat on a partial answer, since each interface has its own way to name a file.
pub fn caveats(answer: &Answer, remedy: &str) -> Vec<String> {
    let mut caveats = Vec::new();
    if answer.corrected {
        caveats.push("a correction that was given for this question".into());
    }
    if let Some(question) = &answer.read_as {
        caveats.push(format!("read as \"{question}\""));
    }
    if answer.quoted {
        caveats.push("quoted from the document".into());
    }
    if answer.withheld > 0 {
        caveats.push(format!("{} left out, which the documents did not bear out", count(answer.withheld, "sentence")));
    }
    if answer.partial {
        let passages = count(answer.passages_read, "passage");
        caveats.push(format!("drawn from only {passages}, so it may be incomplete{remedy}"));
    }
    if answer.images_read > 0 && !answer.refused {
        caveats.push("read from an image, so it may be misread".into());
    }
    if answer.truncated {
        caveats.push("cut short at the length limit".into());
    }
    if answer.passages_left_out > 0 {
        caveats.push(format!("{} did not fit", count(answer.passages_left_out, "passage")));
    }
    if answer.turns_left_out > 0 {
        caveats.push(format!("{} did not fit", count(answer.turns_left_out, "earlier turn")));
    }
    caveats
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
