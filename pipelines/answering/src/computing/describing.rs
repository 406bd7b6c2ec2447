//! Describes a reading to the ranker: the question, the table as a whole, each unused word and each column.

use super::columns::{Naming, Profile, Shape};
use super::features::{Bundle, bucket, crossed};
use super::likeness::{kinds, label, summary, tenths};
use super::reading::Reading;
use crate::english::tables::cues;
use crate::english::tables::synonyms::{names_a_limit, names_a_price, names_a_quantity, names_money};
use crate::english::tables::tokens::{Mask, indices};

/// Describes the readings of one question, each against the others.
pub fn describe(readings: &mut [Reading]) {
    let all: Vec<Rival> = readings
        .iter()
        .map(|one| Rival { known: one.known(), title: one.places.title & one.content(), likeness: one.likeness })
        .collect();
    for (index, reading) in readings.iter_mut().enumerate() {
        let mut rivals = all.clone();
        rivals.remove(index);
        reading.describe_question();
        let scope = if reading.asked.is_scoped { "scoped" } else { "found" };
        let setting = format!("{scope}{}", if reading.source.prose.is_empty() { "" } else { "+prose" });
        reading.described.unused =
            (0..reading.tokens.len()).map(|at| reading.unused_bundle(at, &rivals, &setting)).collect();
        reading.described.suspects = reading.suspects();
        reading.described.setting = setting.clone();
        reading.described.common = reading.common_bundle(&rivals, &setting);
    }
}

/// How another table fits the question.
#[derive(Clone)]
struct Rival {
    known: Mask,
    title: Mask,
    likeness: f32,
}

impl Reading<'_> {
    fn describe_question(&mut self) {
        let mut outline = vec![format!("wh={}", self.head.opening)];
        outline.extend(self.cues.iter().flatten().map(|cue| format!("{cue:?}")));
        let is_about_money = self.tokens.iter().any(cues::speaks_of_money);
        outline.push(format!("wh={} money={is_about_money}", self.head.opening));
        outline.extend(is_about_money.then(|| "money".into()));
        if let Some(at) = self.head.noun {
            let names_numbers = (0..self.columns.len())
                .any(|column| self.columns[column].mask >> at & 1 == 1 && self.table.columns[column].has_numbers());
            outline.push(format!("wh={} of {} numbers={names_numbers}", self.head.opening, self.class_of(at)));
        }
        let mut words = outline.clone();
        words.push(format!("wh={} {}", self.head.opening, self.word(self.head.noun)));
        for at in 0..self.tokens.len() {
            words.push(self.word(Some(at)).into());
            if self.tokens[at].is_light || self.cues[at].is_some() {
                words.push(format!("{} {}", self.word(Some(at)), self.word(Some(at + 1))));
            }
        }
        let is_plural = self.head.noun.is_some_and(|at| self.tokens[at].text.ends_with('s'));
        outline.push(format!("wh={} plural={is_plural}", self.head.opening));
        for list in [&mut outline, &mut words] {
            list.sort();
            list.dedup();
        }
        self.described.outline = outline;
        self.described.words = words;
    }

    /// Where a token stands in the table.
    fn class_of(&self, at: usize) -> String {
        let places = &self.places;
        let has = |mask: Mask| mask >> at & 1 == 1;
        if let Some(cue) = self.cues[at] {
            return format!("{cue:?}{}", if has(places.in_column) { " column" } else { "" });
        }
        let exact = [
            (places.cell, "cell"),
            (places.in_cell & !places.cell, "in-cell"),
            (places.column, "column"),
            (places.in_column & !places.column, "in-column"),
            (places.title, "title"),
            (self.tokens_that(|token| token.number.is_some()), "number"),
        ];
        let found: Vec<&str> = exact.iter().filter(|(mask, _)| has(*mask)).map(|(_, place)| *place).collect();
        let loose = [(places.near_column, "synonym"), (places.near_cell, "loose"), (places.prose, "prose")];
        let otherwise = loose.into_iter().find(|(mask, _)| has(*mask)).map_or("unknown", |(_, place)| place);
        if found.is_empty() { otherwise.into() } else { found.join("+") }
    }

    /// How near a token is in meaning to the table's names, and to its cells.
    fn likeness_of(&self, at: usize) -> [f32; 2] {
        let nearest = |texts: Vec<String>| {
            texts.iter().map(|text| self.asked.vectors.cosine(&self.tokens[at].text, text)).fold(0.0, f32::max)
        };
        let names = self.table.columns.iter().map(label).chain([summary(self.source.name, self.table)]);
        [names.collect(), self.table.columns.iter().flat_map(kinds).collect()].map(nearest)
    }

    fn suspects(&self) -> Mask {
        let is_suspect = |&at: &usize| {
            let [to_names, to_cells] = self.likeness_of(at);
            let is_introduced =
                self.tokens[..at].iter().rfind(|token| !token.is("the a our")).is_some_and(cues::introduces_a_value);
            let is_beside_a_cell = (self.places.in_cell >> 1 | self.places.in_cell << 1) >> at & 1 == 1;
            self.class_of(at) == "unknown"
                && (to_cells > to_names || (to_names < 0.4 && (is_introduced || is_beside_a_cell)))
        };
        indices(self.content()).filter(is_suspect).fold(0, |mask, at| mask | 1 << at)
    }

    fn unused_bundle(&self, at: usize, rivals: &[Rival], setting: &str) -> Option<Bundle> {
        let token = Some(&self.tokens[at]).filter(|token| !token.is_light)?;
        let has = |mask: Mask| mask >> at & 1 == 1;
        let [to_names, to_cells] = self.likeness_of(at);
        let details = [
            setting.into(),
            format!("{setting} capital={}", token.is_capitalized),
            format!("{setting} head={}", self.head.noun == Some(at)),
            format!("{setting} after={}", self.word(at.checked_sub(1))),
            format!("after={}", self.word(at.checked_sub(1))),
            format!("before={}", self.word(Some(at + 1))),
            format!("verb={}", cues::looks_like_a_verb(token)),
            format!("like={}", tenths(to_names)),
            format!("like cells={} more={}", tenths(to_cells), to_cells > to_names),
            format!(
                "{setting} elsewhere={} {}",
                rivals.iter().any(|rival| has(rival.known)),
                rivals.iter().any(|rival| has(rival.title))
            ),
        ];
        let mut features = crossed(&format!("unused {}", self.class_of(at)), &details);
        features.push(format!("unused word={}", self.word(Some(at))));
        Some(self.described.bundles.borrow_mut().add(features))
    }

    fn common_bundle(&self, rivals: &[Rival], setting: &str) -> Bundle {
        let places = &self.places;
        let content = self.content();
        let in_table = (places.in_cell | places.in_column) & content;
        let fifths = |mask: Mask| 5 * mask.count_ones() / content.count_ones().max(1);
        let lead = |own: Mask, other: Mask| (own.count_ones() as i32 - other.count_ones() as i32).clamp(-4, 3);
        let mut details = vec![
            format!("covers={}", fifths(in_table)),
            format!("title={}", bucket((places.title & content).count_ones() as usize)),
            format!("prose={}", fifths(places.best_sentence)),
            format!("lead={}", lead(in_table, places.best_sentence)),
            format!("head={}", self.head.noun.is_some_and(|at| (places.title | in_table) >> at & 1 == 1)),
            format!("like={}", tenths(self.likeness)),
        ];
        if let Some(best) = rivals.iter().max_by_key(|rival| rival.known.count_ones()) {
            let nearest = rivals.iter().map(|rival| rival.likeness).fold(0.0, f32::max);
            details.push(format!("ahead={}", lead(self.known(), best.known)));
            details.push(format!("nearer={}", (20.0 * (self.likeness - nearest)).floor().clamp(-5.0, 3.0)));
        }
        details.extend(self.described.outline.iter().cloned());
        let mut features = crossed(&format!("table {setting}"), &details);
        features.extend(self.described.words.iter().map(|word| format!("table&{word}")));
        self.described.bundles.borrow_mut().add(features)
    }

    /// A bundle of features that only one part of a query has.
    pub fn bundle(&self, features: Vec<String>) -> Bundle {
        self.described.bundles.borrow_mut().add(features)
    }

    pub fn plain(&self, name: &str) -> Bundle {
        self.described.bundles.borrow_mut().crossed(name, &[])
    }

    /// A feature together with how the question opens, and with its cues.
    pub fn by_outline(&self, name: &str) -> Bundle {
        self.described.bundles.borrow_mut().crossed(name, &self.described.outline)
    }

    /// A feature together with each of the question's words.
    pub fn by_words(&self, name: &str) -> Bundle {
        self.described.bundles.borrow_mut().crossed(name, &self.described.words)
    }

    /// The features of a column in a role, such as being summed. `taken` are tokens that something else has used.
    pub fn column_in(&self, role: &str, column: usize, taken: Mask) -> Bundle {
        let profile = &self.columns[column];
        let is_taken = profile.mask != 0 && profile.mask & !taken == 0;
        self.described
            .bundles
            .borrow_mut()
            .named(&format!("{role} {column} {is_taken}"), || self.column_features(role, column, is_taken))
    }

    fn column_features(&self, role: &str, column: usize, is_taken: bool) -> Vec<String> {
        let Profile { keys, naming, mask, shape, is_unique, likeness } = &self.columns[column];
        let opening = &self.head.opening;
        let naming = format!("{naming:?}{}", if is_taken { " taken" } else { "" });
        let is_head = self.head.noun.is_some_and(|at| mask >> at & 1 == 1);
        let head_is_named = self.head.noun.is_some_and(|at| self.places.near_column >> at & 1 == 1);
        let is_outdone = self.columns.iter().any(|other| {
            other.mask & mask == *mask && (other.naming, other.mask) > (self.columns[column].naming, *mask)
        });
        let is_text = |shape| {
            matches!(
                shape,
                Shape::Name | Shape::Words | Shape::Identifier | Shape::Prose | Shape::Flag | Shape::Weekday
            )
        };
        let peers: Vec<usize> =
            (0..self.columns.len()).filter(|&other| is_text(self.columns[other].shape) == is_text(*shape)).collect();
        let place = format!(
            "text={} place={}",
            is_text(*shape),
            bucket(peers.iter().take_while(|&&other| other < column).count())
        );
        let alike = self.columns.iter().filter(|other| other.shape == *shape).count();
        let cue_before =
            indices(*mask).next().and_then(|at| self.cues[at.saturating_sub(3)..at].iter().rev().flatten().next());
        let mut details = vec![
            naming.clone(),
            format!("{naming} outdone={is_outdone}"),
            format!("{naming} head={is_head} named={head_is_named}"),
            format!("{naming} head={is_head} wh={opening}"),
            format!("head={is_head} {shape:?} wh={opening}"),
            format!("{naming} after={}", self.word_before(*mask)),
            format!("{naming} before={}", self.word_after(*mask)),
            format!("{naming} cue={cue_before:?}"),
            format!("{shape:?}"),
            format!("{shape:?} {naming}"),
            format!("{shape:?} alike={}", bucket(alike)),
            format!("{shape:?} wh={opening}"),
            format!("{shape:?} wh={opening} {}", self.word(self.head.noun)),
            format!("{place} unique={is_unique}"),
            format!("{place} wh={opening} named={head_is_named}"),
            format!("last={} text={}", peers.last() == Some(&column), is_text(*shape)),
        ];
        for (at, sort) in ["question", "word", "head"].into_iter().enumerate() {
            let nearer = |among: &[usize]| {
                bucket(among.iter().filter(|&&other| self.columns[other].likeness[at] > likeness[at]).count())
            };
            details.push(format!("like {sort} nearer={} named={}", nearer(&peers), *mask != 0));
            details.push(format!("like {sort}={} named={}", tenths(likeness[at]), *mask != 0));
        }
        let left_out = self
            .columns
            .iter()
            .filter(|other| other.naming == Naming::Whole && other.mask & mask != 0 && other.mask & !mask != 0);
        details.push(format!("{naming} in another's name={}", left_out.count() > 0));
        details.push(format!("{naming} words={} of={}", bucket(mask.count_ones() as usize), bucket(keys.len())));
        details.push(format!("{naming} in title={}", *mask != 0 && mask & !self.places.title == 0));
        let sorts = [
            ("money", names_money(keys) || *shape == Shape::Money),
            ("price", names_a_price(keys)),
            ("quantity", names_a_quantity(keys)),
            ("limit", names_a_limit(keys)),
        ];
        for (sort, _) in sorts.into_iter().filter(|(_, holds)| *holds && self.table.columns[column].has_numbers()) {
            details.extend(self.described.outline.iter().map(|cue| format!("{sort} {cue}")));
            details.push(format!("{sort} {naming}"));
        }
        details.push(format!("like head={} wh={opening}", tenths(likeness[2])));
        let mut telling: Vec<&str> =
            indices(self.content() & !self.places.cell).map(|at| self.word(Some(at))).collect();
        details.extend(telling.iter().map(|word| format!("{shape:?} word={word}")));
        telling.push(opening);
        for key in keys.iter().take(4).filter(|key| key.starts_with(char::is_alphabetic)) {
            details.push(format!("name={key}"));
            details.extend(telling.iter().filter(|word| *word != key).map(|word| format!("name={key} word={word}")));
        }
        // What shows that a column is meant holds for every role.
        let general = details.iter().filter(|detail| detail.starts_with("like ") || detail.starts_with(&naming));
        general.map(|detail| format!("any&{detail}")).chain(crossed(role, &details)).collect()
    }
}
