//! Step 5: joins the answers to a question's parts, passes a person's answer on, and keeps it for feedback.

use anyhow::Result;
use ragwell_core::generation::Decoding;
use ragwell_core::{Call, Modality, Progress};

use crate::parts::Parts;
use crate::reply::Answer;
use crate::request::Request;
use crate::text::{sentence_spans, word_count};
use crate::understand::Understood;
use crate::verify::Verified;

/// Two parts of a question may well have the same short answer.
const REPEATABLE_WORDS: usize = 8;

pub fn deliver(
    request: &Request,
    understood: &Understood,
    mut verified: Vec<Verified>,
    parts: &Parts,
    call: &Call,
) -> Result<Answer> {
    let Verified { mut answer, mut basis, style, is_kept, is_held_back } =
        if verified.len() == 1 { verified.remove(0) } else { joined(understood, verified) };
    answer.read_as = understood.read_as.clone().filter(|_| !answer.corrected);
    if is_held_back && !answer.refused {
        keep_within(&request.decoding, &mut answer, parts, call)?;
    }
    if !request.is_from_person() {
        return Ok(answer);
    }
    answer.candidates.clear();
    if is_held_back && !answer.refused {
        let mut done = 0;
        for sentence in sentence_spans(&answer.answer) {
            call.report(Progress::Text(answer.answer[done..sentence.end].into()))?;
            done = sentence.end;
        }
    }
    // A conversation shows every turn again, so there a correction is recorded too. It keeps its own id.
    if is_kept || (answer.corrected && request.conversation.is_some()) {
        // Feedback is filed under the first passage, so the cited one goes first.
        let quote = answer.citations.first().map(|citation| citation.quote.as_str());
        basis.sort_by_key(|passage| !quote.is_some_and(|quote| passage.text.contains(quote)));
        let id = parts.history.record(request, &answer, &basis, style)?;
        if is_kept {
            answer.id = id;
        }
    }
    Ok(answer)
}

/// Ends the text before the caller's first stop text, and within their limit of tokens.
fn keep_within(limits: &Decoding, answer: &mut Answer, parts: &Parts, call: &Call) -> Result<()> {
    let text = &mut answer.answer;
    if let Some(stop) = limits.stop.iter().filter_map(|stop| text.find(stop)).min() {
        text.truncate(text[..stop].trim_end().len());
    }
    let Some(limit) = limits.max_tokens else { return Ok(()) };
    let encoder = parts.model.encoder(Modality::Text, call)?;
    let fits = |&end: &usize| encoder.encode_text(&text[..end]).is_ok_and(|tokens| tokens.len() <= limit);
    if !fits(&text.len()) {
        let ends: Vec<usize> = text.char_indices().map(|(end, _)| end).collect();
        let end = ends[ends.partition_point(fits).saturating_sub(1)];
        text.truncate(text[..end].trim_end().len());
        answer.truncated = true;
    }
    answer.usage.generated_tokens = answer.usage.generated_tokens.min(limit);
    Ok(())
}

/// A line for each part. The whole is a refusal only if every part is one.
fn joined(understood: &Understood, parts: Vec<Verified>) -> Verified {
    let given = || parts.iter().map(|part| &part.answer).filter(|answer| !answer.refused);
    let mut answer = Answer {
        refused: given().count() == 0,
        quoted: given().count() > 0 && given().all(|answer| answer.quoted),
        support: given().map(|answer| answer.support).reduce(f64::min).unwrap_or(0.0),
        ..Answer::default()
    };
    let mut lines: Vec<String> = Vec::new();
    let mut basis = Vec::new();
    for (plan, part) in understood.plans.iter().zip(parts) {
        let own = part.answer;
        let line = match &plan.side {
            _ if answer.refused => own.answer,
            Some(side) => format!("{side}: {}", own.answer),
            None if own.refused => format!("{} {}", plan.question.question, own.answer),
            None => own.answer,
        };
        // One passage often answers two parts.
        if !lines.iter().any(|earlier| earlier.contains(&line) && word_count(&line) > REPEATABLE_WORDS) {
            lines.push(line);
        }
        answer.citations.extend(own.citations);
        answer.closest.extend(own.closest.into_iter().take(usize::from(answer.refused)));
        answer.withheld += own.withheld;
        answer.partial |= own.partial;
        answer.truncated |= own.truncated;
        answer.passages_read += own.passages_read;
        answer.images_read += own.images_read;
        answer.passages_left_out += own.passages_left_out;
        answer.turns_left_out = answer.turns_left_out.max(own.turns_left_out);
        answer.adapter = own.adapter;
        answer.usage += own.usage;
        basis.extend(part.basis);
    }
    lines.truncate(if answer.refused { 1 } else { lines.len() });
    answer.answer = lines.join("\n");
    Verified { is_held_back: true, answer, basis, style: None, is_kept: true }
}
