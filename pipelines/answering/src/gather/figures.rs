//! Whether one of the library's figures is worth a look by the vision model.

use anyhow::Result;
use ragwell_core::images::Image;
use ragwell_core::text::words;
use ragwell_core::{AdapterSet, Call, Fault, Modality, Passage, Priority, prompt};

use super::fitting::Fitter;
use crate::english::figures::{label, speaks_of_a_picture};
use crate::evidence::{Findings, Passages};
use crate::parts::{Parts, SearchMode};
use crate::plan::Plan;
use crate::settings::Retrieval;
use crate::view::{View, may_answer};

/// A figure that is asked for by its number need not rank first.
const SEARCHED: usize = 12;
/// A picture with more text than this is a scan, and the text model reads what OCR found in it.
const CAPTION_WORDS: usize = 60;

/// A question that `reads_sections` is shown a picture only if its scope holds nothing else.
pub fn find(
    plan: &Plan,
    adapter_set: &AdapterSet,
    reads_sections: bool,
    parts: &Parts,
    call: &Call,
) -> Result<Option<Passages>> {
    if !plan.question.images.is_empty() || !plan.retrieves() || !parts.library.has_pictures()? {
        return Ok(None);
    }
    let Some(modality) = parts.model.vision(call)?.filter(|&modality| may_answer(modality, adapter_set)) else {
        return Ok(None);
    };
    let found = parts.library.search(&plan.query, SEARCHED, &plan.scope, SearchMode::TextAndPictures, call)?;
    let figure = match &found[..] {
        [alone] if alone.figure.is_some() && alone.text.is_empty() && !plan.scope.is_whole() => Some(alone),
        _ if reads_sections => None,
        ranked => figure_to_look_at(&plan.query, ranked, &parts.settings.retrieval),
    };
    let Some(figure) = figure else { return Ok(None) };
    let passages = with_neighbours(figure, &found, &plan.query, &parts.settings.retrieval);
    match show(passages, plan, modality, adapter_set, parts, call) {
        Ok(passages) => Ok(Some(passages)),
        Err(error) if error.is::<Fault>() => Err(error),
        Err(error) => {
            call.note(format!("figures are known only by their captions: {error:#}"))?;
            Ok(None)
        }
    }
}

/// The figure that the answer is likely to be in. It must rank first and clear the refusal threshold, unless the
/// question gives its number or speaks of a picture.
fn figure_to_look_at<'a>(query: &str, ranked: &'a [Passage], retrieval: &Retrieval) -> Option<&'a Passage> {
    let best = ranked.first()?;
    let mut figures = ranked.iter().filter(|passage| passage.figure.is_some());
    if let Some(number) = label(query) {
        return figures.find(|figure| label(&figure.text).as_ref() == Some(&number));
    }
    if speaks_of_a_picture(query) {
        let least = best.log_odds().max(retrieval.refusal_threshold) - retrieval.margin;
        return figures.next().filter(|figure| figure.log_odds() >= least);
    }
    let is_captioned_figure = best.figure.is_some() && words(&best.text).len() <= CAPTION_WORDS;
    (is_captioned_figure && best.log_odds() >= retrieval.refusal_threshold).then_some(best)
}

/// The figure's caption, and then the passages that rank near it.
fn with_neighbours(figure: &Passage, found: &[Passage], query: &str, retrieval: &Retrieval) -> Vec<Passage> {
    let mut passages = vec![Passage { priority: Priority::Subject, ..figure.clone() }];
    // What a figure's number finds besides is about anything, and a small model would answer from that.
    if label(query).is_none() {
        let least = retrieval.refusal_threshold.max(figure.log_odds() - retrieval.margin);
        let near = found.iter().filter(|other| other.figure.is_none() && other.log_odds() >= least);
        passages.extend(near.take(retrieval.passages - 1).cloned());
    }
    passages
}

/// Fails if the vision model cannot be loaded, or the picture leaves no room in its prompt.
fn show(
    passages: Vec<Passage>,
    plan: &Plan,
    modality: Modality,
    adapter_set: &AdapterSet,
    parts: &Parts,
    call: &Call,
) -> Result<Passages> {
    let picture: Vec<Image> = passages[0].figure.iter().map(|id| Image::Figure { figure: id.clone() }).collect();
    let view = View::with_model(modality, &picture, adapter_set, parts.model, call)?;
    let encoder = parts.model.encoder(modality, call)?;
    let room = prompt::room_for_passages(&*encoder, view.prompt_request(plan, parts))?;
    let passages = Fitter { encoder: &*encoder, library: parts.library, room }.split_oversized(passages)?;
    Ok(Passages {
        printed: None,
        computed: None,
        view,
        passages,
        opens_with_figure: true,
        search: Findings::default(),
        excerpt: None,
        focus: None,
        is_only_quoted: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Book, Chooser};

    #[test]
    fn a_figure_is_looked_at_when_it_ranks_first_or_is_asked_for() {
        let passage = |text: &str, score, is_figure: bool| Passage {
            text: text.into(),
            relevance: Some(score),
            figure: is_figure.then(String::new),
            ..Passage::default()
        };
        let ranked = [
            passage("See Figure 2-1 for the ramp.", 3.0, false),
            passage("Figure 2: The dock", 1.0, true),
            passage("Fig. 2.1 The ramp", -9.0, true),
        ];
        let retrieval = Retrieval {
            candidates: 20,
            rerank: 20,
            passages: 2,
            passage_tokens: 400,
            margin: 5.0,
            refusal_threshold: -4.0,
            chooser: Chooser::Reranker,
            gate_candidates: 8,
            book: Book::Open,
        };
        let chosen = |question, ranked| figure_to_look_at(question, ranked, &retrieval).map(Passage::log_odds);
        assert_eq!(chosen("What does figure 2–1 show?", &ranked), Some(-9.0));
        assert_eq!(chosen("What is in Fig 2?", &ranked), Some(1.0));
        assert_eq!(chosen("What is in the photos of the dock?", &ranked), Some(1.0));
        assert_eq!(chosen("What does the map of the dock show?", &ranked), Some(1.0));
        assert_eq!(chosen("How long is the dock?", &ranked[1..]), Some(1.0));
        let scan = [passage(&"word ".repeat(61), 2.0, true)];
        for (question, ranked) in [
            ("What does Figure 7 show?", &ranked[..]),
            ("How long is the dock?", &ranked),
            ("What were the dock's sales figures?", &ranked),
            ("How do I figure out the plot?", &ranked),
            ("How long is the ramp?", &ranked[2..]),
            ("Who signed the letter?", &scan),
        ] {
            assert_eq!(chosen(question, ranked), None, "{question}");
        }
    }
}
