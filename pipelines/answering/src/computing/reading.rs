//! A question as it reads against one table: which words name its columns and cells, and which are left over.

use std::cell::RefCell;
use std::collections::HashSet;

use ragwell_tables::{Date, DayOrder, Kind, Table};

use super::columns::{Naming, Profile, profiles};
use super::features::{Bundle, Bundles};
use super::likeness::{Vectors, label, summary};
use super::values::{Fit, Matcher, Mention};
use crate::english::tables::cues::{self, Cue, Head};
use crate::english::tables::periods::{self, Named};
use crate::english::tables::tokens::{Mask, Token, indices, key, name_keys, pieces, tokenize};
use crate::text::sentences;

/// The cosine from which a word has something to do with a column.
const RELATED: f32 = 0.45;

/// A question, with what is known beyond its words.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub question: &'a str,
    pub today: Option<Date>,
    /// Whether the asker chose the table's document.
    pub is_scoped: bool,
    pub vectors: &'a Vectors,
}

/// A table with its surroundings.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub table: &'a Table,
    /// Its file's name and its headings.
    pub name: &'a str,
    /// The text around it.
    pub prose: &'a str,
}

/// The tokens that are found in each place.
#[derive(Default)]
pub struct Places {
    /// As a whole cell; within one too; and by a similar word too.
    pub cell: Mask,
    pub in_cell: Mask,
    pub near_cell: Mask,
    /// The same for columns' names.
    pub column: Mask,
    pub in_column: Mask,
    pub near_column: Mask,
    /// In the table's name or notes.
    pub title: Mask,
    pub prose: Mask,
    /// The content words in the one sentence of the prose that has most.
    pub best_sentence: Mask,
}

pub struct Reading<'a> {
    pub asked: Asked<'a>,
    pub source: Source<'a>,
    pub table: &'a Table,
    pub tokens: Vec<Token>,
    pub cues: Vec<Option<Cue>>,
    pub head: Head,
    pub columns: Vec<Profile>,
    /// For each column.
    pub mentions: Vec<Vec<Mention>>,
    pub periods: Vec<Named>,
    pub places: Places,
    /// How near the question is to the table's name and header in meaning.
    pub likeness: f32,
    /// Identifiers, numbers, periods and unknown names. A query that passes over one answers another question.
    pub binding: Mask,
    pub described: Described,
}

/// What `describing` has made of a reading.
#[derive(Default)]
pub struct Described {
    pub bundles: RefCell<Bundles>,
    /// The features that every query on this table has.
    pub common: Bundle,
    /// For each token, the features of a query that leaves it unused.
    pub unused: Vec<Option<Bundle>>,
    /// The words that the table lacks, and that may be values to filter by.
    pub suspects: Mask,
    /// Whether the asker chose the document, and whether it has prose.
    pub setting: String,
    /// The question's words, pairs of words and cues.
    pub words: Vec<String>,
    /// Just its opening and its cues.
    pub outline: Vec<String>,
}

fn those(tokens: &[Token], holds: impl Fn(usize, &Token) -> bool) -> Mask {
    tokens.iter().enumerate().filter(|(at, token)| holds(*at, token)).fold(0, |mask, (at, _)| mask | 1 << at)
}

impl<'a> Reading<'a> {
    /// Without the tokens `left_out`. `None` if the question is too long to be one about a table.
    pub fn new(asked: Asked<'a>, source: Source<'a>, left_out: Mask) -> Option<Self> {
        let Source { table, .. } = source;
        let tokens =
            Some(tokenize(asked.question)).filter(|tokens| (1..=Mask::BITS as usize).contains(&tokens.len()))?;
        let tokens: Vec<Token> = indices(!left_out).map_while(|at| tokens.get(at).cloned()).collect();
        let cues: Vec<Option<Cue>> = tokens.iter().map(cues::cue).collect();
        let head = cues::head(&tokens);
        let mut matcher = Matcher::new(&tokens);
        let mentions: Vec<Vec<Mention>> = table.columns.iter().map(|column| matcher.mentions(column)).collect();
        let mentioned =
            |least| mentions.iter().flatten().filter(|one| one.fit >= least).fold(0, |mask, one| mask | one.mask);
        let free = those(&tokens, |at, token| !token.is_light && token.number.is_none() && cues[at].is_none())
            & !mentioned(Fit::Whole);
        let sought = cues::sought(&head.opening).or(head.noun.map(|at| tokens[at].text.as_str()));
        let columns = profiles(table, asked.question, &tokens, free, sought, asked.vectors);
        let naming = |least| columns.iter().filter(|one| one.naming >= least).fold(0, |mask, one| mask | one.mask);
        let among = |keys: HashSet<String>| those(&tokens, |_, token| keys.contains(&token.key));
        let in_sentence = |sentence| among(pieces(sentence).into_iter().map(key).collect());
        let by_sentence: Vec<Mask> = sentences(source.prose).into_iter().map(in_sentence).collect();
        let content = those(&tokens, |_, token| !token.is_light);
        let places = Places {
            cell: mentioned(Fit::Whole),
            in_cell: mentioned(Fit::Part),
            near_cell: mentioned(Fit::Loose),
            column: naming(Naming::Whole),
            in_column: naming(Naming::Part),
            near_column: naming(Naming::Synonym),
            title: among(table.notes.iter().map(String::as_str).chain([source.name]).flat_map(name_keys).collect()),
            prose: by_sentence.iter().fold(0, |all, mask| all | mask),
            best_sentence: by_sentence
                .iter()
                .map(|mask| mask & content)
                .max_by_key(|mask| mask.count_ones())
                .unwrap_or(0),
        };
        let order = table
            .columns
            .iter()
            .find_map(|column| if let Kind::Date { order } = column.kind { Some(order) } else { None });
        let periods = periods::named(&tokens, order.unwrap_or(DayOrder::DayFirst), asked.today);
        let likeness = asked.vectors.cosine(asked.question, &summary(source.name, table));
        let described = Described::default();
        let mut reading = Self {
            asked,
            source,
            table,
            tokens,
            cues,
            head,
            columns,
            mentions,
            periods,
            places,
            likeness,
            binding: 0,
            described,
        };
        reading.binding = reading.binding_tokens();
        Some(reading)
    }

    pub fn tokens_that(&self, holds: impl Fn(&Token) -> bool) -> Mask {
        those(&self.tokens, |_, token| holds(token))
    }

    pub fn content(&self) -> Mask {
        self.tokens_that(|token| !token.is_light)
    }

    /// Whether these tokens have a part of an identifier without the rest, as "AB" is of "AB-12".
    pub fn splits_an_identifier(&self, mask: Mask) -> bool {
        let own = |word| self.tokens_that(|token| token.word_index == word && !token.is_light);
        indices(mask).any(|at| self.tokens[at].is_in_identifier() && own(self.tokens[at].word_index) & !mask != 0)
    }

    /// The tokens that are one of these cues.
    pub fn cued(&self, wanted: &[Cue]) -> Mask {
        those(&self.tokens, |at, _| self.cues[at].is_some_and(|cue| wanted.contains(&cue)))
    }

    /// The content words that stand in the table's name, its header or its cells.
    pub fn known(&self) -> Mask {
        (self.places.title | self.places.in_column | self.places.cell) & self.content()
    }

    fn binding_tokens(&self) -> Mask {
        let places = &self.places;
        let operations = those(&self.tokens, |at, _| self.cues[at].is_some());
        let periods = self.periods.iter().filter(|named| named.is_binding).fold(0, |all, named| all | named.mask);
        let periods = periods & self.content() & !self.cued(&[Cue::Before, Cue::After]);
        let names = self.tokens_that(|token| token.is_capitalized && !token.is_light);
        let is_shouted = self.tokens.len() > 5
            && self.tokens.iter().skip(1).all(|token| token.is_capitalized || token.is_light || token.has_digits());
        let unknown_names = if is_shouted { 0 } else { names & !places.near_cell & !operations };
        let numbers = self.tokens_that(|token| token.has_digits() || token.is_in_identifier());
        // A report's column "2019" is its "December 31, 2019".
        let dated_columns = self.periods.iter().filter(|named| named.mask & places.in_column != 0);
        let in_header = dated_columns.fold(places.in_column, |all, named| all | named.mask);
        // "The total salary" of a sheet without salaries is not the total of something else.
        let is_measured = |at: usize| {
            at > 0 && matches!(self.cues[at - 1], Some(Cue::Sum | Cue::Average)) && self.head.noun == Some(at)
        };
        let is_near = |at: usize| {
            self.table
                .columns
                .iter()
                .any(|column| self.asked.vectors.cosine(&self.tokens[at].text, &label(column)) >= RELATED)
        };
        let unknown_measure =
            those(&self.tokens, |at, _| is_measured(at) && !is_near(at)) & !places.near_column & !places.near_cell;
        (numbers | periods | unknown_names | unknown_measure) & !places.title & !places.prose & !in_header
    }

    /// A token as the ranker sees it. What a cell holds, and numbers, say nothing by their spelling.
    pub fn word(&self, at: Option<usize>) -> &str {
        match at.and_then(|at| Some((at, self.tokens.get(at)?))) {
            None => "-",
            Some((_, token)) if token.has_digits() => "0",
            Some((at, token)) if !token.is_light && self.cues[at].is_none() && self.places.cell >> at & 1 == 1 => "*",
            Some((_, token)) => &token.key,
        }
    }

    pub fn word_before(&self, mask: Mask) -> &str {
        self.word((mask.trailing_zeros() as usize).checked_sub(1).filter(|_| mask != 0))
    }

    pub fn word_after(&self, mask: Mask) -> &str {
        self.word(mask.checked_ilog2().map(|last| last as usize + 1))
    }
}
