//! Parts that do what a test tells them to, and remember what they were asked.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use ragwell_answering::parts::{
    Completion, Correction, History, Judge, Library, Mentions, Model, PieceSize, SearchMode, StoredTable,
};
use ragwell_answering::settings::{Answers, Book, Chooser, Retrieval, Settings};
use ragwell_answering::text::{keys, share, stems};
use ragwell_answering::{Answer, Parts, Request};
use ragwell_core::context_gate::{Choice, ContextGate, CutOff, Offered};
use ragwell_core::generation::Generation;
use ragwell_core::images::{Image, PromptImage};
use ragwell_core::prompt::ChatEncoder;
use ragwell_core::{
    Call, Cancel, Inference, Modality, Passage, PassageId, Progress, Question, Reading, Scope, Span, Style, Turn,
};
use ragwell_tables::{Table, markdown};

pub const BAY: &str = "Bay 4 closes at 17:40.";
pub const RAMP: &str = "The ramp is greased on Mondays.";

pub fn passage(text: &str, relevance: f32) -> Passage {
    Passage {
        id: PassageId::of("", text, None),
        source: "/docs/dock.md".into(),
        text: text.into(),
        relevance: Some(relevance),
        ..Passage::default()
    }
}

pub fn in_document(source: &str, title: &str, text: &str, relevance: f32) -> Passage {
    let id = PassageId::of(title, text, None);
    Passage { id, source: format!("/docs/{source}"), title: title.into(), ..passage(text, relevance) }
}

pub fn request(question: &str) -> Request {
    Request { question: Question { question: question.into(), ..Question::default() }, ..Request::default() }
}

pub fn in_file(question: &str) -> Request {
    Request { scope: Scope { source: Some("/docs/dock.md".into()), ..Scope::default() }, ..request(question) }
}

/// One token for each byte, so that a prompt can be read back.
pub struct Bytes;

impl ChatEncoder for Bytes {
    fn encode_chat(&self, turns: &[Turn], _: &[PromptImage]) -> Result<Vec<u32>> {
        self.encode_text(&turns.iter().map(|turn| format!("<{}>{}", turn.role, turn.content)).collect::<String>())
    }

    fn encode_text(&self, text: &str) -> Result<Vec<u32>> {
        Ok(text.bytes().map(u32::from).collect())
    }
}

pub struct Script {
    pub settings: Settings,
    /// The library, in reading order. A search returns it by falling relevance.
    pub passages: Vec<Passage>,
    /// What a search returns instead, if its query contains the first text.
    pub hits_for: Option<(&'static str, Vec<Passage>)>,
    /// A reply that ends in `…` was cut short there.
    pub replies: RefCell<VecDeque<&'static str>>,
    /// Whether the passages' Markdown tables are stored as typed ones.
    pub has_tables: bool,
    /// What OCR finds in every image.
    pub printed: Option<&'static str>,
    pub vision: Option<Modality>,
    pub is_vision_broken: bool,
    pub gate: Option<ContextGate>,
    /// With this, every adapter is the starter, and gives this chance to the passages not telling.
    pub abstention: Option<f32>,
    /// What the entailment model says of every pair. With `None`, a premise entails what has no other words.
    pub inference: Option<Inference>,
    /// The words that the reader points at, in any text that has them.
    pub spans: Vec<&'static str>,
    pub corrections: Vec<Correction>,
    pub queries: RefCell<Vec<(String, SearchMode)>>,
    pub completions: RefCell<Vec<Completion>>,
    pub recorded: RefCell<Vec<(Vec<String>, Option<Style>)>>,
    pub notes: Arc<Mutex<Vec<String>>>,
    pub streamed: Arc<Mutex<String>>,
}

impl Script {
    /// The model's replies are given as they are.
    pub fn new(passages: impl IntoIterator<Item = Passage>, replies: &[&'static str]) -> Self {
        let retrieval = Retrieval {
            candidates: 20,
            rerank: 20,
            passages: 2,
            passage_tokens: 200,
            margin: 5.0,
            refusal_threshold: -4.0,
            chooser: Chooser::Gate,
            gate_candidates: 4,
            book: Book::Open,
        };
        Self {
            settings: Settings {
                retrieval,
                answer: Answers { short_tokens: 32, full_tokens: 128, sections: 8, min_confidence: 0.0 },
            },
            passages: passages.into_iter().collect(),
            hits_for: None,
            replies: RefCell::new(replies.iter().copied().collect()),
            has_tables: false,
            printed: None,
            vision: None,
            is_vision_broken: false,
            gate: None,
            abstention: None,
            inference: Some(Inference { entails: 1.0, contradicts: 0.0 }),
            spans: Vec::new(),
            corrections: Vec::new(),
            queries: RefCell::default(),
            completions: RefCell::default(),
            recorded: RefCell::default(),
            notes: Arc::default(),
            streamed: Arc::default(),
        }
    }

    /// Replies are verified, as they are by default.
    pub fn guarded(
        passages: impl IntoIterator<Item = Passage>,
        replies: &[&'static str],
        spans: &[&'static str],
    ) -> Self {
        let mut script = Self { inference: None, spans: spans.into(), ..Self::new(passages, replies) };
        script.settings.answer.min_confidence = 0.4;
        script.settings.retrieval.passage_tokens = 380;
        script
    }

    pub fn ask(&self, question: &str) -> Answer {
        self.answer(&request(question))
    }

    pub fn parts(&self) -> Parts<'_> {
        Parts { settings: self.settings, library: self, model: self, judge: self, history: self }
    }

    pub fn try_answer(&self, request: &Request) -> Result<Answer> {
        let notes = self.notes.clone();
        let streamed = self.streamed.clone();
        let listener = move |progress| {
            match progress {
                Progress::Note(note) => notes.lock().unwrap().push(note),
                Progress::Text(text) => *streamed.lock().unwrap() += &text,
                _ => {}
            }
            true
        };
        let call = Call::with_listener(Arc::new(listener), Cancel::default(), Duration::MAX);
        ragwell_answering::answer(request, &self.parts(), &call)
    }

    pub fn answer(&self, request: &Request) -> Answer {
        self.try_answer(request).unwrap()
    }

    pub fn error(&self, request: &Request) -> String {
        format!("{:#}", self.try_answer(request).unwrap_err())
    }

    pub fn prompts(&self) -> Vec<String> {
        let text = |completion: &Completion| completion.prompt.iter().map(|&id| char::from(id as u8)).collect();
        self.completions.borrow().iter().map(text).collect()
    }
}

fn is_in(passage: &Passage, scope: &Scope) -> bool {
    scope.source.as_ref().is_none_or(|source| Path::new(&passage.source).starts_with(source))
}

impl Library for Script {
    fn is_empty(&self) -> Result<bool> {
        Ok(self.passages.is_empty())
    }

    fn passage_count(&self) -> Result<usize> {
        Ok(self.passages.len())
    }

    fn has_pictures(&self) -> Result<bool> {
        Ok(self.passages.iter().any(|passage| passage.figure.is_some()))
    }

    fn check_scope(&self, scope: &Scope) -> Result<()> {
        ensure!(scope.collection.as_deref() != Some("missing"), "there is no collection `missing`");
        Ok(())
    }

    fn documents(&self, scope: &Scope) -> Result<Vec<String>> {
        let sources =
            self.passages.iter().filter(|passage| is_in(passage, scope)).map(|passage| passage.source.clone());
        Ok(BTreeSet::from_iter(sources).into_iter().collect())
    }

    fn first_passage(&self, document: &str) -> Result<Option<Passage>> {
        Ok(self.passages.iter().find(|passage| passage.source == document).cloned())
    }

    fn opening(&self, document: &str) -> Result<String> {
        Ok(self.first_passage(document)?.map(|first| first.titled()).unwrap_or_default())
    }

    fn around(&self, passage: &Passage, _: u32) -> Result<Vec<Passage>> {
        Ok(self.passages.iter().filter(|other| other.source == passage.source).cloned().collect())
    }

    fn first_uses(&self, words: &[String], scope: &Scope) -> Result<Vec<Option<Passage>>> {
        let first_use = |word: &String| {
            let has_it = |passage: &&Passage| !stems(word).is_disjoint(&stems(&passage.titled()));
            self.passages.iter().filter(|passage| is_in(passage, scope)).find(has_it).cloned()
        };
        Ok(words.iter().map(first_use).collect())
    }

    fn tables(&self, _: &str, scope: &Scope, _: usize) -> Result<Vec<StoredTable>> {
        let with_table = |(id, passage): (i64, &Passage)| {
            let table = Table::new(&markdown::find(&passage.text).first()?.layout());
            (self.has_tables && is_in(passage, scope)).then(|| StoredTable { id, table, first: passage.clone() })
        };
        Ok((0..).zip(&self.passages).filter_map(with_table).collect())
    }

    fn table_rows(&self, table: i64, rows: &[usize]) -> Result<Vec<(Passage, String)>> {
        let passage = &self.passages[table as usize];
        let found = markdown::find(&passage.text).remove(0);
        Ok(rows.iter().map(|&row| (passage.clone(), found.lines[found.layout().origins[row]].into())).collect())
    }

    fn printed_text(&self, _: &Image) -> Result<Option<String>> {
        Ok(self.printed.map(String::from))
    }

    /// No text is like another.
    fn vectors(&self, texts: Vec<String>, _: &Call) -> Result<Vec<Vec<f32>>> {
        Ok(vec![Vec::new(); texts.len()])
    }

    fn today(&self) -> Result<String> {
        Ok("2026-06-15".into())
    }

    fn mentions(&self, words: &str, _: &Scope, _: usize) -> Result<Mentions> {
        let passages = Vec::from_iter(self.passages.iter().filter(|passage| passage.text.contains(words)).cloned());
        Ok(Mentions { count: passages.len(), passages })
    }

    fn passages_in(&self, scope: &Scope) -> Result<Vec<Passage>> {
        let worded = self.passages.iter().filter(|passage| !passage.text.is_empty() && is_in(passage, scope));
        Ok(worded.map(|passage| Passage { relevance: None, ..passage.clone() }).collect())
    }

    fn search(&self, query: &str, limit: usize, scope: &Scope, mode: SearchMode, _: &Call) -> Result<Vec<Passage>> {
        self.queries.borrow_mut().push((query.into(), mode));
        let mut hits = match &self.hits_for {
            Some((text, hits)) if query.contains(text) => hits.clone(),
            _ => self.passages.clone(),
        };
        hits.retain(|hit| mode == SearchMode::TextAndPictures || !hit.text.is_empty());
        hits.retain(|hit| is_in(hit, scope));
        hits.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
        hits.truncate(limit);
        Ok(hits)
    }

    /// A passage's relevance is twice the number of the query's words in it.
    fn rerank(&self, query: &str, mut passages: Vec<Passage>, _: &Call) -> Result<Vec<Passage>> {
        let asked = stems(query);
        for passage in &mut passages {
            let shared = stems(&passage.text).intersection(&asked).count();
            passage.relevance = Some(2.0 * shared as f32);
        }
        passages.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
        Ok(passages)
    }

    /// A passage's vector says whether it speaks of the ramp.
    fn embed(&self, _: &str, passages: Vec<Passage>, cut_off: CutOff, _: &Call) -> Result<Choice> {
        let with_vector = |passage: Passage| {
            let vector = vec![f32::from(passage.text.contains("ramp"))];
            Offered::new(passage, vector)
        };
        let passages = passages.into_iter().map(with_vector).collect();
        Ok(Choice { embedder: "scripted".into(), query: vec![1.0], passages, cut_off })
    }

    /// Each sentence becomes a piece.
    fn split(&self, passage: &Passage, _: PieceSize) -> Result<Vec<Passage>> {
        let sentences = ragwell_answering::text::sentences(&passage.text);
        Ok(sentences.into_iter().map(|text| Passage { text: text.into(), ..passage.clone() }).collect())
    }
}

impl Model for Script {
    fn name(&self) -> &str {
        "scripted"
    }

    fn vision(&self, _: &Call) -> Result<Option<Modality>> {
        Ok(self.vision)
    }

    fn context_tokens(&self, _: Modality) -> usize {
        600
    }

    fn encoder(&self, _: Modality, _: &Call) -> Result<Arc<dyn ChatEncoder>> {
        Ok(Arc::new(Bytes))
    }

    fn prompt_images(&self, _: Modality, images: &[Image], _: &Call) -> Result<Vec<PromptImage>> {
        if self.is_vision_broken && !images.is_empty() {
            bail!("the vision model cannot be downloaded");
        }
        let shown = |image: &Image| PromptImage {
            image: image.clone(),
            token: String::new(),
            markup: String::new(),
            features: Default::default(),
        };
        Ok(images.iter().map(shown).collect())
    }

    fn context_gate(&self, _: &str) -> Result<Option<ContextGate>> {
        Ok(self.gate.clone())
    }

    fn is_from_starter(&self, _: &str) -> Result<bool> {
        Ok(self.abstention.is_some())
    }

    /// Each reply takes ten tokens.
    fn generate(&self, completion: Completion, _: &Call) -> Result<Generation> {
        // Between queries, this model has no preference.
        if self.has_tables && !completion.watched.is_empty() {
            return Ok(Generation { openings: vec![-1.0; completion.watched.len()], ..Generation::default() });
        }
        let reply = self.replies.borrow_mut().pop_front().expect("the model was asked more often than scripted");
        let mut generation = Generation {
            text: reply.trim_end_matches('…').into(),
            truncated: reply.ends_with('…'),
            adapter: completion.adapter.clone(),
            ..Generation::default()
        };
        if completion.watched.len() > 1 {
            let is_yes = std::mem::take(&mut generation.text) == "Yes";
            generation.openings = if is_yes { vec![-0.1, -9.0, -3.0, -9.0] } else { vec![-3.0, -9.0, -0.1, -9.0] };
        }
        generation.openings.extend(self.abstention.filter(|_| !completion.watched.is_empty()).map(f32::ln));
        generation.usage.generated_tokens = 10;
        self.completions.borrow_mut().push(completion);
        Ok(generation)
    }
}

impl Judge for Script {
    fn infer(&self, pairs: Vec<(String, String)>, _: &Call) -> Result<Option<Vec<Inference>>> {
        let by_words = |(premise, statement): &(String, String)| {
            let negation = keys("not");
            let is_covered = share(&(&keys(statement) - &negation), &keys(premise)) == 1.0;
            let agrees = premise.contains(" not ") == statement.contains(" not ");
            Inference { entails: f64::from(is_covered && agrees), contradicts: f64::from(is_covered && !agrees) }
        };
        Ok(Some(pairs.iter().map(|pair| self.inference.unwrap_or_else(|| by_words(pair))).collect()))
    }

    fn read(&self, pairs: Vec<(String, String)>, _: &Call) -> Result<Option<Vec<Reading>>> {
        let read = |(_, text): &(String, String)| {
            let found = self.spans.iter().find_map(|span| text.find(span).map(|start| start..start + span.len()));
            let reading = |bytes| Reading { best: Span { bytes, confidence: 0.95 }, no_answer: 0.001 };
            found.map_or(Reading { best: Span::default(), no_answer: 1.0 }, reading)
        };
        Ok(Some(pairs.iter().map(read).collect()))
    }
}

impl History for Script {
    fn corrections(&self, _: &Request) -> Result<Vec<Correction>> {
        Ok(self.corrections.clone())
    }

    fn record(&self, _: &Request, _: &Answer, shown: &[Passage], style: Option<Style>) -> Result<String> {
        self.recorded.borrow_mut().push((shown.iter().map(|passage| passage.text.clone()).collect(), style));
        Ok("recorded".into())
    }
}
