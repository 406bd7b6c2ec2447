//! Answering's history: the answers and corrections in the database.

use anyhow::Result;
use ragwell_answering::parts::{Basis, Correction, History};
use ragwell_answering::{Answer, Request};
use ragwell_core::images::Image;
use ragwell_core::{Passage, Style, collection_name, prompt};
use ragwell_documents::Picture;
use ragwell_search::passage_of;
use ragwell_store::{Asked, Excerpt, Presentation, Quote, Store};

use crate::corrections;
use crate::details::Details;
use crate::resources::pictures::picture;

/// More earlier questions than a follow-up can lean on.
const EARLIER_QUESTIONS: usize = 30;

pub struct StoredHistory<'a>(pub &'a Store);

impl History for StoredHistory<'_> {
    fn corrections(&self, request: &Request) -> Result<Vec<Correction>> {
        let mut found = Vec::new();
        let asked = as_asked(request)?;
        let exact = corrections::of(&asked, self.0)?;
        let exact_count = exact.len();
        for rating in exact.into_iter().chain(corrections::of_similar(&asked, self.0)?) {
            let other_wording = (found.len() >= exact_count).then(|| rating.asked.question.clone());
            let audience = corrections::audience(&rating, self.0)?;
            let basis = match rating.basis {
                ragwell_store::Basis::Current(chunk) => Basis::Current(Box::new(passage_of(chunk))),
                ragwell_store::Basis::None => Basis::None,
                ragwell_store::Basis::SetAside(_) => Basis::SetAside,
                ragwell_store::Basis::Edited(source) => Basis::Edited(source),
            };
            found.push(Correction {
                id: rating.id,
                text: rating.correction.unwrap_or_default(),
                other_wording,
                basis,
                audience,
            });
        }
        Ok(found)
    }

    fn record(&self, request: &Request, answer: &Answer, shown: &[Passage], style: Option<Style>) -> Result<String> {
        let store = self.0;
        let mut asked = as_asked(request)?;
        if let Some(style) = style {
            let mut history = prompt::kept_turns(&request.question.history, answer.turns_left_out);
            for turn in history.iter_mut().filter(|turn| turn.role == "assistant") {
                // A client remembers answers that have been erased here, and they must not come back with it.
                let said = turn.content.trim();
                turn.content = if store.has_said(said)? { said.into() } else { String::new() };
            }
            asked.history = serde_json::to_string(&history)?;
            asked.style = Some(if style == Style::Full { "full" } else { "short" }.into());
        }
        let shown: Vec<_> =
            shown.iter().map(|passage| Excerpt { source: &passage.source, text: &passage.text }).collect();
        let conversation = request.conversation.as_deref();
        let details = serde_json::to_string(&Details::of(request, answer))?;
        let images = kept_images(request, store)?;
        let quotes = quotes(answer);
        let presentation = Presentation { conversation, details: Some(&details), quotes: &quotes, images: &images };
        let adapter = answer.adapter.as_deref();
        store.record_answer(&asked, &answer.answer, adapter, request.name.as_deref(), &shown, presentation)
    }
}

fn quotes(answer: &Answer) -> Vec<Quote<'_>> {
    let mut quotes = Vec::new();
    for citation in if answer.refused { &answer.closest } else { &answer.citations } {
        let excerpt = Excerpt { source: &citation.source, text: &citation.quote };
        quotes.push(Quote {
            excerpt,
            page: citation.page,
            passage: &citation.passage,
            picture: citation.figure.as_deref(),
            supports: &citation.supports,
        });
    }
    quotes
}

/// Only a conversation shows its images again.
fn kept_images(request: &Request, store: &Store) -> Result<Vec<Vec<u8>>> {
    let mut images = Vec::new();
    for image in request.question.images.iter().filter(|_| request.conversation.is_some()) {
        images.push(Picture::of(&picture(image, store)?.pixels()?)?.0);
    }
    Ok(images)
}

/// The question as it is stored, without the turns and the style of its prompt.
fn as_asked(request: &Request) -> Result<Asked> {
    let Request { question, scope, .. } = request;
    let of_user = question.history.iter().filter(|turn| turn.role == "user");
    let earlier: Vec<&str> = of_user.map(|turn| turn.content.as_str()).collect();
    let collections = match &scope.collection {
        Some(picked) => Some(vec![collection_name(picked)?]),
        None => scope.allowed.clone(),
    };
    let mut asked = Asked {
        question: question.question.trim().into(),
        history: "[]".into(),
        earlier: serde_json::to_string(&earlier[earlier.len().saturating_sub(EARLIER_QUESTIONS)..])?,
        within: scope.within(),
        images: question.images.iter().map(Image::id).collect(),
        collections,
        ..Asked::default()
    };
    asked.key = corrections::wordings(&asked)?.swap_remove(0) + &scope.key() + &asked.images;
    Ok(asked)
}
