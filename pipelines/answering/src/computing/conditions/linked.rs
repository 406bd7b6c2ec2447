//! A condition with the words that it stands for, the rows that pass it, and its features.

use std::cmp::Reverse;
use std::rc::Rc;

use ragwell_tables::Kind;

use crate::computing::columns::Naming;
use crate::computing::features::{Bundle, bucket, crossed};
use crate::computing::filtering::passing;
use crate::computing::query::{Condition, Test};
use crate::computing::reading::Reading;
use crate::english::tables::tokens::{Mask, indices};

/// Of a wider table, only the first columns and those that the question names are tried in each role.
const MAX_COLUMNS: usize = 12;

#[derive(Clone)]
pub struct Linked {
    pub condition: Rc<Condition>,
    /// For each row.
    pub passes: Rc<Vec<bool>>,
    pub count: usize,
    /// The tokens that it stands for, which no other condition may use.
    pub mask: Mask,
    /// Those, and the tokens that name its column.
    pub used: Mask,
    /// What sort of condition it is, for the ranker.
    pub sort: &'static str,
    /// Its words in the question, or its cell.
    pub name: Rc<str>,
    pub bundles: Vec<Bundle>,
}

impl Linked {
    /// Whether it names one value, which may be set against another of its column.
    pub fn is_a_value(&self) -> bool {
        matches!(self.sort, "cell" | "words" | "number" | "date")
    }
}

impl Reading<'_> {
    pub fn columns_that(&self, holds: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut columns: Vec<usize> = (0..self.columns.len()).filter(|&column| holds(column)).collect();
        columns.sort_by_key(|&column| Reverse(self.columns[column].naming));
        columns.truncate(MAX_COLUMNS);
        columns
    }

    pub fn numeric_columns(&self) -> Vec<usize> {
        self.columns_that(|column| self.table.columns[column].has_numbers())
    }

    pub fn ordered_columns(&self) -> Vec<usize> {
        self.columns_that(|column| self.table.columns[column].kind != Kind::Text)
    }

    pub(super) fn link(
        &self,
        sort: &'static str,
        column: usize,
        test: Test,
        mask: Mask,
        mut details: Vec<String>,
    ) -> Linked {
        let profile = &self.columns[column];
        let words: Vec<&str> = indices(mask).map(|at| self.tokens[at].text.as_str()).collect();
        let name = match &test {
            Test::Among { names, .. } => names.join(", "),
            _ => words.join(" "),
        };
        let condition = Condition { column, test };
        let passes = passing(self.table, &condition);
        let count = passes.iter().filter(|passes| **passes).count();
        let distance =
            indices(profile.mask & !mask).flat_map(|one| indices(mask).map(move |other| one.abs_diff(other))).min();
        details.extend([
            format!("after={}", self.word_before(mask)),
            format!("before={}", self.word_after(mask)),
            format!("rows={}", bucket(count)),
            format!("{:?}", profile.shape),
            format!("column={:?} distance={:?}", profile.naming, distance.map(bucket)),
            format!("claimed={}", self.places.column & mask == mask || self.places.title & mask == mask),
            format!("is-head={}", self.head.noun.is_some_and(|at| mask >> at & 1 == 1)),
        ]);
        let bundles = vec![self.bundle(crossed(&format!("if {sort}"), &details))];
        let is_near = profile.naming > Naming::Synonym
            || !matches!(sort, "cell" | "words")
            || distance.is_some_and(|distance| distance <= 4);
        let used = mask | if is_near { profile.mask } else { 0 };
        Linked {
            condition: Rc::new(condition),
            passes: Rc::new(passes),
            count,
            mask,
            used,
            sort,
            name: name.into(),
            bundles,
        }
    }

    /// For a condition whose column is a guess, where a mention's is known.
    pub(super) fn link_to(
        &self,
        sort: &'static str,
        column: usize,
        test: Test,
        mask: Mask,
        details: Vec<String>,
    ) -> Linked {
        let mut linked = self.link(sort, column, test, mask, details);
        linked.bundles.push(self.column_in(
            if sort == "date" || sort == "dates" { "dated" } else { "tested" },
            column,
            mask,
        ));
        linked
    }
}
