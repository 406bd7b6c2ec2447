//! Checks a reply of whole sentences one sentence at a time.

use anyhow::Result;
use ragwell_core::Call;
use ragwell_core::grader::SUPPORTED;
use ragwell_core::text::words;

use crate::citations;
use crate::draft::Reply;
use crate::english::names::names;
use crate::parts::Parts;
use crate::plan::{Kind, Plan};
use crate::reply::Answer;
use crate::support;
use crate::text::{has_digit, keys, list_item, sentence_spans, share};

/// The reply as it stands, with its citations and its support.
pub fn marked(question: &str, reply: &Reply, parts: &Parts, call: &Call) -> Result<Answer> {
    let claims = support::claims(question, &reply.text, &reply.passages);
    let checked = support::check(vec![claims], parts.judge, call)?.remove(0);
    let citations = citations::cite(question, &reply.text, &reply.passages);
    Ok(Answer {
        answer: reply.text.clone(),
        citations,
        support: checked.support,
        unsupported: checked.unsupported,
        ..Answer::default()
    })
}

/// The reply without the sentences that fail, those that it repeats, and an unfinished last one. Its text is empty if
/// nothing is left that claims anything.
pub fn guarded(plan: &Plan, question: &str, reply: &Reply, is_cut: bool, parts: &Parts, call: &Call) -> Result<Answer> {
    let text = &reply.text;
    let mut spans = sentence_spans(text);
    if is_cut && spans.len() > 1 {
        spans.pop();
    }
    let mut claims = support::claims(question, &text[..spans.last().map_or(0, |last| last.end)], &reply.passages);
    if plan.kind == Kind::Draft {
        // A letter's greeting and thanks are in no document.
        let known = reply.passages.iter().flat_map(|passage| keys(&passage.titled())).collect();
        let states_a_fact = |sentence: &str| {
            let has_other_names = !keys(&names(sentence).join(" ")).is_subset(&keys(question));
            !sentence.contains('[') && (has_digit(sentence) || has_other_names || share(&keys(sentence), &known) >= 0.4)
        };
        claims.retain(|claim| states_a_fact(&claim.sentence));
    }
    let sentences: Vec<String> = claims.iter().map(|claim| claim.sentence.clone()).collect();
    let supports = support::of_each(claims, parts.judge, call)?;

    let mut answer = Answer::default();
    let mut kept = Vec::new();
    let mut said = Vec::new();
    let mut done = 0;
    for span in spans {
        let sentence = &text[span.clone()];
        let gap = &text[std::mem::replace(&mut done, span.end)..span.start];
        let support = sentences.iter().position(|claim| claim == sentence).map(|at| supports[at]);
        let place = citations::source_of(question, sentence, &reply.passages);
        let content = words(list_item(sentence).unwrap_or(sentence));
        if said.contains(&content) {
            continue;
        }
        said.push(content);
        match (support, place) {
            (None, _) => {}
            (Some(support), Some(place)) if support >= SUPPORTED => {
                citations::add(&mut answer.citations, place, sentence);
                kept.push(support);
            }
            _ => {
                answer.withheld += 1;
                continue;
            }
        }
        answer.answer += if answer.answer.is_empty() { "" } else { gap };
        answer.answer += sentence;
    }
    if kept.is_empty() {
        return Ok(Answer { withheld: answer.withheld, ..Answer::default() });
    }
    answer.support = kept.into_iter().fold(1.0, f64::min);
    Ok(answer)
}
