//! What is kept of a person's question, and the correction that may answer it.

use anyhow::Result;
use ragwell_store::{Asked, Basis};
use ragwell_task::images::Image;
use ragwell_task::prompt;
use ragwell_task::style::Style;

use super::{Answer, Answerer, Ask, Drawn};
use crate::supervision::Call;
use crate::{Progress, collection_name, corrections, passages};

/// More than a follow-up can lean on.
const EARLIER_QUESTIONS: usize = 30;

impl Ask {
    /// Without the turns and the style of its prompt.
    fn as_asked(&self) -> Result<Asked> {
        let of_user = self.question.history.iter().filter(|turn| turn.role == "user");
        let earlier: Vec<&str> = of_user.map(|turn| turn.content.as_str()).collect();
        let collections = match &self.scope.collection {
            Some(picked) => Some(vec![collection_name(picked)?]),
            None => self.scope.allowed.clone(),
        };
        let mut asked = Asked {
            question: self.question.question.trim().into(),
            history: "[]".into(),
            earlier: serde_json::to_string(&earlier[earlier.len().saturating_sub(EARLIER_QUESTIONS)..])?,
            within: self.scope.real_source().map(|path| path.to_string_lossy().into()),
            images: self.question.images.iter().map(Image::id).collect(),
            collections,
            ..Asked::default()
        };
        asked.key = corrections::wordings(&asked)?.swap_remove(0) + &self.scope.key() + &asked.images;
        Ok(asked)
    }
}

impl Answerer {
    /// Of those that the asker may see, one in the collection that they picked comes first.
    pub(super) fn correction(&self, ask: &Ask, call: &Call) -> Result<Option<Answer>> {
        let picked = ask.scope.collection.as_deref().map(collection_name).transpose()?;
        let mut visible = Vec::new();
        for rating in corrections::of(&ask.as_asked()?, &self.store)? {
            let needed = corrections::audience(&rating, &self.store)?;
            if ask.scope.sees_all_of(needed.as_ref()) {
                let is_in_picked = picked.as_ref().zip(needed).is_some_and(|(picked, needed)| needed.contains(picked));
                visible.push((!is_in_picked, rating));
            }
        }
        visible.sort_by_key(|(is_elsewhere, _)| *is_elsewhere);
        for (_, rating) in visible {
            let passages = match rating.basis {
                Basis::Current(chunk) => vec![passages::stored(chunk)],
                Basis::None => Vec::new(),
                Basis::SetAside(_) => continue,
                Basis::Edited(source) => {
                    let note =
                        format!("correction {} is not used, because its passage in {source} has changed", rating.id);
                    call.report(Progress::Note(note))?;
                    continue;
                }
            };
            // A collection or a file that is not there is an error, whether or not the question has a correction.
            if !ask.scope.is_whole() {
                ask.scope.chunks(&self.store)?;
            }
            let text = rating.correction.unwrap_or_default();
            let answer = if prompt::is_refusal(&text) {
                Answer::refusal()
            } else {
                self.grounded(&ask.question.question, text, &passages, true, call)?
            };
            return Ok(Some(Answer { id: rating.id, corrected: true, adapter: ask.lineup.text.clone(), ..answer }));
        }
        Ok(None)
    }

    pub(super) fn record(&self, ask: &Ask, (answer, shown): &mut Drawn, style: Option<Style>) -> Result<()> {
        let mut asked = ask.as_asked()?;
        if let Some(style) = style {
            let mut history = prompt::kept_turns(&ask.question.history, answer.turns_left_out);
            for turn in history.iter_mut().filter(|turn| turn.role == "assistant") {
                // A client remembers answers that have been erased here, and they must not come back with it.
                let said = turn.content.trim();
                turn.content = if self.store.has_said(said)? { said.into() } else { String::new() };
            }
            asked.history = serde_json::to_string(&history)?;
            asked.style = Some(if style == Style::Full { "full" } else { "short" }.into());
        }
        shown.sort_by_key(|passage| !answer.citations.first().is_some_and(|cited| passage.text.contains(&cited.quote)));
        let shown: Vec<_> = shown.iter().map(passages::excerpt).collect();
        answer.id =
            self.store.record_answer(&asked, &answer.answer, answer.adapter.as_deref(), ask.name.as_deref(), &shown)?;
        Ok(())
    }
}
