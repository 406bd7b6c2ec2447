//! Every part of making examples, played from a script.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ragwell_answering::parts::{
    Completion, Correction, History, Judge, Library, Mentions, Model, PieceSize, SearchMode, StoredTable,
};
use ragwell_answering::settings::{Answers, Book, Chooser, Retrieval};
use ragwell_answering::{Answer, Request};
use ragwell_core::context_gate::{Choice, ContextGate, CutOff, Offered};
use ragwell_core::example::Example;
use ragwell_core::generation::Generation;
use ragwell_core::images::{Image, PromptImage};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{Call, Inference, Modality, Passage, Question, Scope, Span, Style, Turn};
use ragwell_improving::clock::Clock;
use ragwell_improving::examples;
use ragwell_improving::examples::dataset::{Curation, Dataset};
use ragwell_improving::examples::holdout::{Side, side_of};
use ragwell_improving::examples::orders::{Assemble, Write};
use ragwell_improving::examples::parts::{
    Feedback, Line, Parts, Provenance, Rating, Records, Round, Scorers, StoredPassage, Student, Tokenizer, Writer,
};
use ragwell_improving::examples::pool::{Pool, StoredExample};
use ragwell_improving::examples::settings::Settings;

use super::script::{BUILDER, CRANES, StoredRating, collection_of, crane};

pub const TEXTS_AT_ONCE: usize = 4;

/// A library with a passage on each bay's crane, and models that ask and answer who built it.
#[derive(Default)]
pub struct Harbour {
    pub passages: Vec<Passage>,
    /// Passages that are never written about, and that rank first wherever a search may see them.
    pub payslips: Vec<Passage>,
    /// Whether only the cranes' collection may be trained on.
    pub is_payroll_closed: bool,
    /// A query that holds one of these words finds only the passages beside the word.
    pub hits: Vec<(&'static str, Vec<Passage>)>,
    /// The newest rating comes first.
    pub ratings: Vec<StoredRating>,
    pub unrated: Vec<Question>,
    pub pinned: Vec<String>,
    pub newest_learned: i64,
    /// With this, replies are verified.
    pub is_guarded: bool,
    /// What the starting adapter replies to every prompt, if there is one.
    pub reply: Option<&'static str>,
    /// Only writing moves the clock, by this much for each batch.
    pub batch_time: Duration,

    pub stored: RefCell<Vec<StoredExample>>,
    pub batches: Cell<u32>,
    pub is_released: Cell<bool>,
}

impl Harbour {
    pub fn with_bays(count: usize) -> Self {
        Self { passages: (0..count).map(crane).collect(), ..Self::default() }
    }

    /// A library that has had all the time that it needs for writing.
    pub fn with_questions() -> Self {
        let harbour = Self::with_bays(120);
        harbour.write_for(3600.0, 0.0);
        harbour
    }

    pub fn run<T>(&self, work: impl FnOnce(&Parts, &Call) -> T) -> T {
        let retrieval = Retrieval {
            candidates: 8,
            rerank: 8,
            passages: 3,
            passage_tokens: 1000,
            margin: 5.0,
            refusal_threshold: -5.0,
            chooser: Chooser::Gate,
            gate_candidates: 8,
            book: Book::Open,
        };
        let min_confidence = if self.is_guarded { 0.4 } else { 0.0 };
        let answer = Answers { short_tokens: 32, full_tokens: 128, sections: 1, min_confidence };
        let answering = ragwell_answering::Parts {
            settings: ragwell_answering::settings::Settings { retrieval, answer },
            library: self,
            model: self,
            judge: self,
            history: self,
        };
        let settings = Settings {
            seed: 1,
            refusals: 0.15,
            full_answers: 0.15,
            max_tokens: 4096,
            max_steps: None,
            max_questions: None,
            context_batch: 4,
            cream_prompts: 8,
            reader_language: None,
        };
        let parts = Parts {
            settings: &settings,
            answering: &answering,
            records: self,
            feedback: self,
            writer: self,
            scorers: self,
            student: self,
            clock: self,
        };
        work(&parts, &Call::detached())
    }

    pub fn write_for(&self, seconds: f64, seconds_to_learn_one: f64) -> Curation {
        let order = Write {
            seconds,
            seconds_to_learn_one,
            newest_learned: self.newest_learned,
            least_gate_questions: 10,
            gate_questions: 15,
            validation_questions: 2,
            is_held_out_only: false,
            accepted_before: 0,
        };
        self.run(|parts, call| examples::write(&order, parts, call)).unwrap()
    }

    pub fn assemble(&self, excluded: Vec<String>) -> Dataset {
        let written = Curation::default();
        let order = Assemble {
            tokens: 1 << 30,
            start: self.reply.map(|_| "start".into()),
            newest_learned: self.newest_learned,
            choosing_seconds: 600.0,
            excluded,
            written,
        };
        self.run(|parts, call| examples::assemble(&order, parts, call)).unwrap()
    }

    /// Held-out passages alternate with the others, so that every search offers some.
    fn ranking(&self, query: &str) -> Vec<Passage> {
        if let Some((_, hits)) = self.hits.iter().find(|(word, _)| query.contains(*word)) {
            return hits.clone();
        }
        let on_side = |side: Side| self.passages.iter().filter(move |passage| side_of(&passage.text) == side);
        let cranes = on_side(Side::Gate).zip(on_side(Side::Training)).flat_map(|(held, free)| [held, free]);
        self.payslips.iter().chain(cranes).cloned().collect()
    }
}

impl Clock for Harbour {
    fn now(&self) -> Duration {
        self.batch_time * self.batches.get()
    }
}

/// One token for each byte.
struct Bytes;

impl ChatEncoder for Bytes {
    fn encode_chat(&self, turns: &[Turn], _: &[PromptImage]) -> Result<Vec<u32>> {
        self.encode_text(&turns.iter().map(|turn| turn.content.as_str()).collect::<String>())
    }

    fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        Ok(text.bytes().map(u32::from).collect())
    }
}

impl Tokenizer for Bytes {
    fn encode_answer(&self, answer: &str) -> Result<Vec<u32>> {
        self.encode_text(answer)
    }
}

impl Records for Harbour {
    fn revision(&self) -> Result<i64> {
        Ok(0)
    }

    fn training_scope(&self) -> Result<Scope> {
        let allowed = if self.is_payroll_closed { Some(vec![CRANES.to_string()]) } else { None };
        Ok(Scope { allowed, ..Scope::default() })
    }

    fn has_trainable_documents(&self) -> Result<bool> {
        Ok(true)
    }

    fn passages_to_write_on(&self, _: u32) -> Result<Vec<StoredPassage>> {
        let numbered = (0..).zip(self.passages.clone());
        let rounds = |passage: &Passage| self.stored.borrow().iter().any(|one| one.passage == *passage).into();
        Ok(numbered.map(|(number, passage)| StoredPassage { number, rounds: rounds(&passage), passage }).collect())
    }

    fn figures_to_write_on(&self, _: u32) -> Result<Vec<StoredPassage>> {
        Ok(Vec::new())
    }

    fn pool(&self) -> Result<Pool> {
        Ok(Pool::new(self.stored.borrow().clone()))
    }

    fn put_rounds(&self, rounds: Vec<Round>, _: bool) -> Result<()> {
        let mut stored = self.stored.borrow_mut();
        for Round { passage, examples } in rounds {
            for example in examples {
                let id = stored.len() as i64 + 1;
                stored.push(StoredExample { id, passage: passage.clone(), example, review: None, gate_uses: 0 });
            }
        }
        Ok(())
    }

    fn data_url(&self, _: &Image) -> Result<String> {
        unreachable!("there are no figures")
    }
}

impl Feedback for Harbour {
    fn rating_count(&self) -> Result<usize> {
        Ok(self.ratings.len())
    }

    fn current_ratings(&self, admits: &dyn Fn(&Provenance) -> Result<bool>) -> Result<Vec<Rating>> {
        let mut ratings = Vec::new();
        for stored in &self.ratings {
            let provenance = Provenance {
                answer_id: &stored.rating.answer_id,
                source: &stored.rating.basis.source,
                collections: &stored.collections,
                has_history: !stored.rating.question.history.is_empty(),
            };
            if admits(&provenance)? {
                ratings.push(stored.rating.clone());
            }
        }
        Ok(ratings)
    }

    fn unrated_questions(&self, limit: usize) -> Result<Vec<Question>> {
        Ok(self.unrated.iter().take(limit).cloned().collect())
    }

    fn pinned_questions(&self) -> Result<Vec<String>> {
        Ok(self.pinned.clone())
    }

    fn passages_shown(&self, answer_id: &str) -> Result<Vec<Passage>> {
        Ok(self.ratings.iter().find(|stored| stored.rating.answer_id == answer_id).unwrap().shown.clone())
    }

    fn sources_shown(&self, answer_id: &str) -> Result<Vec<String>> {
        Ok(self.passages_shown(answer_id)?.into_iter().map(|passage| passage.source).collect())
    }

    fn collection_of(&self, source: &str) -> Result<Option<String>> {
        Ok(Some(collection_of(source).into()))
    }

    fn may_train_on(&self, collection: &str) -> Result<bool> {
        Ok(collection == CRANES || !self.is_payroll_closed)
    }

    fn may_learn_from(&self, source: &str) -> Result<bool> {
        self.may_train_on(collection_of(source))
    }
}

impl Writer for Harbour {
    fn texts_at_once(&self) -> usize {
        TEXTS_AT_ONCE
    }

    fn copies(&self, _: &Call) -> Result<usize> {
        Ok(1)
    }

    fn write(&self, texts: Vec<Vec<String>>, _: f32, _: u64, _: &Call) -> Result<Vec<Vec<Line>>> {
        self.batches.set(self.batches.get() + 1);
        let mut written = Vec::new();
        for cues in texts {
            let bay: String = cues[0].chars().filter(char::is_ascii_digit).collect();
            written.push(vec![Line { text: format!(" built crane {bay}?"), mean_log_prob: 0.0 }; cues.len()]);
        }
        Ok(written)
    }

    fn release(&self, _: &Call) -> Result<()> {
        self.is_released.set(true);
        Ok(())
    }
}

impl Scorers for Harbour {
    fn require_reader(&self) -> Result<()> {
        Ok(())
    }

    fn read(&self, pairs: Vec<(String, String)>, _: &Call) -> Result<Vec<Span>> {
        let starts = pairs.iter().map(|(_, text)| text.find(BUILDER).unwrap());
        Ok(starts.map(|start| Span { bytes: start..start + BUILDER.len(), confidence: 0.9 }).collect())
    }

    fn relevance(&self, pairs: Vec<(String, Passage)>, _: &Call) -> Result<Vec<f32>> {
        Ok(vec![8.0; pairs.len()])
    }

    fn resemblance(&self, _: &str, _: Vec<String>, _: &Call) -> Result<Vec<Option<f32>>> {
        unreachable!("there are no figures")
    }
}

impl Student for Harbour {
    fn tokenizer(&self, _: Modality, _: &Call) -> Result<Box<dyn Tokenizer>> {
        Ok(Box::new(Bytes))
    }

    fn encode_image(&self, _: &Image, _: &Call) -> Result<()> {
        unreachable!("there are no figures")
    }

    fn training_tokens(&self, examples: &[Example]) -> usize {
        examples.iter().map(|example| example.prompt.len() + example.target.len()).sum()
    }
}

impl Library for Harbour {
    fn is_empty(&self) -> Result<bool> {
        Ok(self.passages.is_empty())
    }

    fn passage_count(&self) -> Result<usize> {
        Ok(self.passages.len())
    }

    fn has_pictures(&self) -> Result<bool> {
        Ok(false)
    }

    fn check_scope(&self, _: &Scope) -> Result<()> {
        Ok(())
    }

    fn documents(&self, _: &Scope) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn first_passage(&self, _: &str) -> Result<Option<Passage>> {
        Ok(None)
    }

    fn opening(&self, _: &str) -> Result<String> {
        Ok(String::new())
    }

    fn around(&self, _: &Passage, _: u32) -> Result<Vec<Passage>> {
        Ok(Vec::new())
    }

    fn first_uses(&self, words: &[String], _: &Scope) -> Result<Vec<Option<Passage>>> {
        Ok(vec![self.passages.first().cloned(); words.len()])
    }

    fn tables(&self, _: &str, _: &Scope, _: usize) -> Result<Vec<StoredTable>> {
        Ok(Vec::new())
    }

    fn table_rows(&self, _: i64, _: &[usize]) -> Result<Vec<(Passage, String)>> {
        Ok(Vec::new())
    }

    fn printed_text(&self, _: &Image) -> Result<Option<String>> {
        Ok(None)
    }

    fn vectors(&self, texts: Vec<String>, _: &Call) -> Result<Vec<Vec<f32>>> {
        Ok(vec![Vec::new(); texts.len()])
    }

    fn today(&self) -> Result<String> {
        Ok("2026-06-15".into())
    }

    fn mentions(&self, _: &str, _: &Scope, _: usize) -> Result<Mentions> {
        Ok(Mentions { count: 0, passages: Vec::new() })
    }

    fn passages_in(&self, _: &Scope) -> Result<Vec<Passage>> {
        Ok(self.passages.clone())
    }

    fn search(&self, query: &str, limit: usize, scope: &Scope, _: SearchMode, call: &Call) -> Result<Vec<Passage>> {
        let mut found = self.ranking(query);
        if let Some(allowed) = &scope.allowed {
            found.retain(|passage| allowed.iter().any(|name| name == collection_of(&passage.source)));
        }
        found.truncate(limit);
        self.rerank(query, found, call)
    }

    fn rerank(&self, _: &str, passages: Vec<Passage>, _: &Call) -> Result<Vec<Passage>> {
        Ok(passages.into_iter().map(|passage| Passage { relevance: Some(8.0), ..passage }).collect())
    }

    fn embed(&self, _: &str, passages: Vec<Passage>, cut_off: CutOff, _: &Call) -> Result<Choice> {
        let passages = passages.into_iter().map(|passage| Offered::new(passage, Vec::new())).collect();
        Ok(Choice { embedder: String::new(), query: Vec::new(), passages, cut_off })
    }

    fn split(&self, _: &Passage, _: PieceSize) -> Result<Vec<Passage>> {
        unreachable!("every passage fits")
    }
}

impl Model for Harbour {
    fn name(&self) -> &str {
        "scripted"
    }

    fn vision(&self, _: &Call) -> Result<Option<Modality>> {
        Ok(None)
    }

    fn context_tokens(&self, _: Modality) -> usize {
        4096
    }

    fn encoder(&self, _: Modality, _: &Call) -> Result<Arc<dyn ChatEncoder>> {
        Ok(Arc::new(Bytes))
    }

    fn prompt_images(&self, _: Modality, _: &[Image], _: &Call) -> Result<Vec<PromptImage>> {
        Ok(Vec::new())
    }

    fn is_from_starter(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn context_gate(&self, _: &str) -> Result<Option<ContextGate>> {
        Ok(None)
    }

    fn generate(&self, _: Completion, _: &Call) -> Result<Generation> {
        Ok(Generation { text: self.reply.unwrap().into(), ..Generation::default() })
    }
}

impl Judge for Harbour {
    fn infer(&self, _: Vec<(String, String)>, _: &Call) -> Result<Option<Vec<Inference>>> {
        Ok(None)
    }

    fn read(&self, _: Vec<(String, String)>, _: &Call) -> Result<Option<Vec<ragwell_core::Reading>>> {
        Ok(None)
    }
}

impl History for Harbour {
    fn corrections(&self, _: &Request) -> Result<Vec<Correction>> {
        Ok(Vec::new())
    }

    fn record(&self, _: &Request, _: &Answer, _: &[Passage], _: Option<Style>) -> Result<String> {
        unreachable!("no person asks")
    }
}
