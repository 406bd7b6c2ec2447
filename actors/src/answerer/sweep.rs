//! Summaries and lists that go through a file, a folder or a collection section by section.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ragwell_task::prompt::{self, ChatEncoder, Request};
use ragwell_task::reach::{self, Reach};
use ragwell_task::style::Style;
use ragwell_task::text::{one_line, sentences, stems, words};
use ragwell_task::{Passage, lessons};

use super::{Answer, Answerer, Ask, Drawn, View};
use crate::retriever::Search;
use crate::supervision::Call;
use crate::{Scope, passages};

/// The most passages that the reranker looks through for a list.
const SEARCHED: usize = 400;
/// For each section of a summary.
const TOKENS: usize = 96;
const SENTENCES: usize = 3;

impl Answerer {
    pub(super) fn sweep(&self, ask: &Ask, view: &View, reach: Reach, call: &Call) -> Result<Drawn> {
        let (settings, encoder, asked) =
            (&self.environment.settings, view.environment.encoder(call)?, &ask.question.question);
        let all = self.store.chunks(&ask.scope.chunks(&self.store)?.unwrap_or_default())?;
        let all: Vec<Passage> = all.into_iter().filter(|one| !one.chunk.is_wordless()).map(passages::stored).collect();
        let top_heading = all.first().and_then(|first| first.title.split(" > ").next()).unwrap_or_default();
        let is_whole =
            reach == Reach::Summary && reach::is_about_the_whole(asked, &format!("{top_heading} {}", ask.scope.key()));
        let (question, total) = (if is_whole { lessons::SUMMARIZE } else { asked }, all.len());
        let system = prompt::kept_turns(&ask.question.history, usize::MAX);
        let mut request = Request {
            question,
            history: &system,
            images: &[],
            style: Style::Full,
            limits: settings.limits(Style::Full),
        };
        let (most_tokens, most_sentences) =
            if reach == Reach::List { (usize::MAX, usize::MAX) } else { (TOKENS, SENTENCES) };
        request.limits.answer = request.limits.answer.min(most_tokens);

        let room = prompt::room_for_passages(&*encoder, request)?;
        let wanted = if is_whole { all } else { self.bearing_on(asked, &ask.scope, all, call)? };
        let is_all = wanted.len() == total;
        let sections = sections(&*encoder, passages::split_oversized(&*encoder, wanted, room)?, room, is_whole)?;
        let count = sections.len().min(settings.answer.sections);
        let has_headings = sections.iter().any(|section| label(&section[0]) != label(&sections[0][0]));
        let (mut answer, mut shown, mut said) = (Answer::default(), Vec::new(), HashSet::new());
        let (mut lines, mut supports, mut unanswered) = (Vec::new(), Vec::new(), 0);
        for done in 0..count {
            call.count("reading sections", done, count)?;
            let left = ask.decoding.max_tokens.unwrap_or(usize::MAX) - answer.usage.generated_tokens;
            if left == 0 {
                answer.truncated = true;
                break;
            }
            let prompt = prompt::build(&*encoder, request, &sections[done * sections.len() / count])?;
            let order = ask.order(view, prompt.ids, request.limits.answer.min(left));
            let generation = self.team.generator.call(order, call)?;
            answer.usage += generation.usage;
            let mut kept = sentences(&generation.text);
            answer.truncated |= generation.truncated && reach == Reach::List;
            kept.truncate(most_sentences.min(kept.len() - usize::from(generation.truncated && kept.len() > 1)));
            // Passages overlap, so neighbours may say the same.
            kept.retain(|sentence| said.insert(words(sentence)));
            if prompt::is_refusal(&generation.text) {
                unanswered += 1;
            } else if let Some(first) = prompt.passages.first().filter(|_| !kept.is_empty()) {
                let part = self.grounded(question, one_line(&kept.join(" ")), &prompt.passages, true, call)?;
                lines.push(if has_headings { format!("{}: {}", label(first), part.answer) } else { part.answer });
                supports.push(part.support);
                answer.citations.extend(part.citations);
                answer.unsupported.extend(part.unsupported);
            }
            shown.extend(prompt.passages);
        }
        if lines.is_empty() {
            return Ok((Answer { passages_read: shown.len(), usage: answer.usage, ..Answer::refusal() }, shown));
        }
        // The product over so many sentences would be near 0 for any summary.
        answer.support = supports.iter().sum::<f64>() / supports.len() as f64;
        answer.answer = lines.join("\n");
        answer.passages_read = shown.len();
        answer.passages_left_out = sections.iter().map(Vec::len).sum::<usize>() - shown.len();
        answer.partial = !is_all || answer.truncated || answer.passages_left_out > 0 || (is_whole && unanswered > 0);
        Ok((answer, shown))
    }

    /// Those that the reranker finds about as fitting as the best, or that have all of the question's words.
    fn bearing_on(&self, question: &str, scope: &Scope, mut all: Vec<Passage>, call: &Call) -> Result<Vec<Passage>> {
        let (settings, query) = (self.environment.settings.retrieval, reach::subject(question));
        let search = Search::new(query, all.len().min(SEARCHED), scope.clone());
        let found = self.team.retriever.call(search, call)?;
        let best = found.first().map_or(f32::MIN, |best| best.score);
        let least = (best - 1.5 * settings.margin)
            .max(settings.refusal_threshold - if best < settings.refusal_threshold { 0.0 } else { settings.margin });
        let scores: HashMap<&str, f32> = found.iter().map(|passage| (passage.text.as_str(), passage.score)).collect();
        let asked = &stems(query) - &stems("all every mentioned listed");
        all.retain(|passage| {
            scores.get(passage.text.as_str()).is_some_and(|&score| score >= least)
                || (!asked.is_empty() && asked.is_subset(&stems(&passage.titled())))
        });
        Ok(all)
    }
}

/// Its own heading, or else its file's name.
fn label(passage: &Passage) -> &str {
    let heading = passage.title.rsplit(" > ").next().filter(|heading| !heading.is_empty());
    heading.or(passage.source.rsplit('/').next()).unwrap_or_default()
}

/// With `joined`, neighbours under one heading share a prompt as far as they fit.
fn sections(encoder: &dyn ChatEncoder, passages: Vec<Passage>, room: usize, joined: bool) -> Result<Vec<Vec<Passage>>> {
    let (mut sections, mut used): (Vec<Vec<Passage>>, _) = (Vec::new(), 0);
    for passage in passages {
        let tokens = prompt::passage_tokens(encoder, &passage)?;
        used += tokens;
        match sections.last_mut() {
            Some(last)
                if joined && used <= room && (&last[0].source, &last[0].title) == (&passage.source, &passage.title) =>
            {
                last.push(passage);
            }
            _ => {
                sections.push(vec![passage]);
                used = tokens;
            }
        }
    }
    Ok(sections)
}
