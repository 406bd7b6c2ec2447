//! A reply on its way to being weighed, and the checks that every form of reply shares.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use ragwell_core::text::words;
use ragwell_core::{Call, Passage, Reading, Scope};

use super::confidence;
use crate::candidate::{Candidate, Flaw, Form};
use crate::citations::{Citation, Place};
use crate::draft::Draft;
use crate::english::dates::{is_month_or_day, month_in, month_number};
use crate::english::dimensions;
use crate::english::names::{names, numbered, possible_names};
use crate::english::words::is_light_word;
use crate::evidence::Passages;
use crate::parts::Parts;
use crate::plan::{Kind, Plan};
use crate::rarity::Rarity;
use crate::spelling::is_a_common_word;
use crate::tables::{has_rows, spelled_rows};
use crate::text::{keys, leaned_on, sentences, share, squeezed};

/// Looking up more of a question's words would tell nothing new.
const MAX_LOOKED_UP: usize = 40;
/// In the reader's log-odds that there is an answer.
const REJECTED: f64 = -3.0;

/// All that is known about one question.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub plan: &'a Plan<'a>,
    pub evidence: &'a Passages,
    pub draft: &'a Draft,
    pub parts: &'a Parts<'a>,
    pub call: &'a Call,
}

pub struct Offer {
    pub candidate: Candidate,
    pub citations: Vec<Citation>,
}

#[derive(Clone, Default)]
pub struct Signals(BTreeMap<String, f64>);

impl Signals {
    pub fn set(&mut self, name: &str, value: impl Into<f64>) {
        self.0.insert(name.into(), value.into());
    }

    /// How sure the reader is that the text has an answer at all, and of its best one.
    pub fn set_reading(&mut self, reading: &Reading) {
        self.set("reader_margin", confidence::logit(chance_of_an_answer(reading)));
        self.set("reader_confidence", reading.best.confidence);
    }

    fn get(&self, name: &str) -> f64 {
        self.0.get(name).copied().unwrap_or(0.0)
    }

    /// Whether the reader is sure that there is no answer, to a question of the sort that it was trained on.
    fn is_rejected(&self, form: Form) -> bool {
        let is_plain = ["two_hops", "table", "choice"].iter().all(|sort| self.get(sort) == 0.0);
        self.get("reader_margin") < REJECTED
            && is_plain
            && (form != Form::Excerpt || self.get("passage_coverage") < 1.0)
    }

    pub fn offer(mut self, form: Form, text: String, flaw: Option<Flaw>, citations: Vec<Citation>) -> Offer {
        let is_rejected = self.is_rejected(form);
        if is_rejected {
            self.set("reader_rejects", true);
        }
        let flaw = flaw.or((is_rejected && self.get("unknown_words") > 0.0).then_some(Flaw::UnknownSubject));
        let confidence = if flaw.is_some() { 0.0 } else { confidence::of(form, &self.0) };
        Offer { candidate: Candidate { form, text, signals: self.0, flaw, confidence }, citations }
    }
}

impl Case<'_> {
    /// The words that the evidence should have. A question such as "Why?" takes them from its conversation.
    pub fn asked(&self) -> HashSet<String> {
        Some(keys(self.plan.asking())).filter(|own| !own.is_empty()).unwrap_or_else(|| keys(&self.plan.query))
    }

    /// The passage that is most plainly about one side of a comparison.
    pub fn about(&self, side: &str) -> Option<&Passage> {
        let named = keys(side);
        let fit = |passage: &&Passage| {
            2.0 * share(&named, &keys(&passage.under_headings(""))) + share(&named, &keys(&passage.titled()))
        };
        let fitting = self.evidence.search.ranked.iter().rev().filter(|passage| fit(passage) >= 0.6);
        fitting.max_by(|a, b| fit(a).total_cmp(&fit(b)))
    }

    /// How well the passages, and within them the text that a reply would cite, match the question.
    pub fn match_signals(&self, passages: &[Passage], cited: &str) -> Result<Signals> {
        let asked = self.asked();
        let known: HashSet<String> = passages.iter().flat_map(|passage| keys(&passage.titled())).collect();
        let mut lacking = words(self.plan.asking());
        lacking.retain(|word| !is_light_word(word) && keys(word).is_disjoint(&known));
        lacking.truncate(if self.plan.retrieves() { MAX_LOOKED_UP } else { 0 });
        let unknown =
            self.parts.library.first_uses(&lacking, &self.plan.scope)?.iter().filter(|used| used.is_none()).count();
        let named = keys(&names(self.plan.asking()).join(" "));
        let mut signals = Signals::default();
        signals.set("relevance", passages.iter().map(Passage::log_odds).fold(-12.0, f32::max));
        signals.set("passage_coverage", share(&asked, &known));
        signals.set("quote_coverage", share(&asked, &keys(cited)));
        signals.set("rare_coverage", Rarity::among(&self.evidence.search.ranked, self.plan.asking()).coverage(cited));
        signals.set("unknown_words", unknown.min(2) as f64);
        signals.set("names_lacking", !named.is_subset(&known));
        signals.set("two_hops", self.evidence.search.is_two_hops);
        if let Some(chance) = self.draft.abstention {
            signals.set("starter_abstains", confidence::logit(chance));
        }
        Ok(signals)
    }

    /// Whether the question is about someone or something other than the cited text. `passages` are all that the reply
    /// may draw on.
    pub fn other_subject(&self, passages: &[&Passage], cited: &str) -> Result<Option<Flaw>> {
        let question = self.plan.asking();
        let own = numbered(cited);
        let is_another = |(noun, number): &(String, String)| {
            own.iter().any(|(other, _)| other == noun) && !keys(number).is_subset(&keys(cited))
        };
        if numbered(question).iter().any(is_another) || dimensions::differ(question, cited) {
            return Ok(Some(Flaw::OtherThing));
        }
        let text: String = passages.iter().map(|passage| passage.titled() + " ").collect();
        // One month's sheet says nothing about another month.
        let is_that_month = |passage: &&Passage| {
            let own = words(&format!("{} {}", passage.source, passage.titled()).replace(['_', '.'], " "));
            own.iter().any(|word| month_number(word) == month_in(question))
        };
        if month_in(question).is_some()
            && passages.iter().all(|passage| has_rows(&passage.text) && !is_that_month(passage))
        {
            return Ok(Some(Flaw::OtherThing));
        }
        let mut named = names(question);
        for word in possible_names(question)
            .into_iter()
            .filter(|word| named.is_empty() && keys(word).is_disjoint(&keys(&text)))
            .collect::<Vec<_>>()
        {
            if self.plan.retrieves() && !is_a_common_word(&word, self.parts, self.call)? {
                named.push(word);
            }
        }
        // "From October to March" decides a question about June.
        named.retain(|name| self.plan.kind != Kind::YesOrNo || !is_month_or_day(&name.to_lowercase()));
        for name in named {
            if !self.has_name(&name, &text, passages)? {
                return Ok(Some(Flaw::AbsentName));
            }
        }
        Ok(None)
    }

    /// A name is there if the passages' documents have one of its words, and the library has them all.
    fn has_name(&self, name: &str, text: &str, passages: &[&Passage]) -> Result<bool> {
        let known = keys(text);
        let initials: String =
            text.split_whitespace().filter_map(|word| word.chars().next().filter(|c| c.is_uppercase())).collect();
        let mut lacking = words(name);
        lacking.retain(|word| !is_light_word(word));
        let count = lacking.len();
        lacking.retain(|word| !keys(word).is_subset(&known));
        let is_abbreviation = name.len() > 1 && initials.contains(&name.replace('.', ""));
        if lacking.is_empty() || is_abbreviation || (name.len() > 3 && squeezed(text).contains(&squeezed(name))) {
            return Ok(true);
        }
        if !self.plan.retrieves() {
            return Ok(lacking.len() < count);
        }
        let library = self.parts.library;
        let mut is_in_document = lacking.len() < count;
        for passage in passages {
            let document = Scope { source: Some(passage.source.as_str().into()), ..self.plan.scope.clone() };
            is_in_document = is_in_document || library.first_uses(&lacking, &document)?.iter().any(Option::is_some);
        }
        Ok(is_in_document && library.first_uses(&lacking, &self.plan.scope)?.iter().all(Option::is_some))
    }
}

/// The reader's best span against "no answer".
pub fn chance_of_an_answer(reading: &Reading) -> f64 {
    reading.best.confidence / (reading.best.confidence + reading.no_answer).max(1e-12)
}

/// The place's text as it reads alone: under its headings, after the sentence that it leans on, and for a row with its
/// columns' names.
pub fn standalone(Place { passage, quote }: Place) -> String {
    if let Some(spelled) = spelled_rows(&passage.text).get(quote) {
        return passage.under_headings(spelled);
    }
    let all = sentences(&passage.text);
    let before = all.iter().position(|own| *own == quote).and_then(|at| leaned_on(&all, at));
    passage.under_headings(&format!("{} {quote}", before.map_or("", |at| all[at])))
}
