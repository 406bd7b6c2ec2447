//! Where documents are versions of one another, the one in force answers, unless the question names another.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ragwell_core::Passage;
use ragwell_core::text::words;

use crate::citations;
use crate::english::dates::{Date, first_date, month_in, years_in};
use crate::english::names::names;
use crate::english::versions::{self as wording, Standing};
use crate::parts::Parts;
use crate::plan::Plan;
use crate::text::{containment, has_digit, keys};

/// Two sentences are about the same thing if the shorter has this share of its words, numbers aside, in the other.
const SAME_RULE: f64 = 0.6;

/// A document as one version among others.
struct Edition {
    source: String,
    /// The folders and the file's name, without what marks a version.
    family: Vec<Vec<String>>,
    title: Vec<String>,
    /// The names in its opening, which tell two agreements on one form apart.
    parties: HashSet<String>,
    standing: Standing,
    date: Option<Date>,
    number: Option<Vec<u32>>,
    replaces_others: bool,
    /// The day of the file's last change.
    modified: Option<String>,
}

impl Edition {
    /// `shared` is the folder that all of the hits are in, whose name says nothing about any of them.
    fn of(passage: &Passage, shared: &Path, parts: &Parts) -> Result<Self> {
        Ok(Self::with_opening(passage, shared, parts.library.opening(&passage.source)?))
    }

    fn with_opening(passage: &Passage, shared: &Path, opening: String) -> Self {
        let path = Path::new(&passage.source);
        let path = path.strip_prefix(shared).unwrap_or(path).with_extension("").to_string_lossy().into_owned();
        let name = path.rsplit('/').next().unwrap_or_default();
        let title = passage.title.split(" > ").next().unwrap_or_default();
        let mut parties = keys(&names(&opening).join(" "));
        parties.retain(|key| !has_digit(key));
        Self {
            source: passage.source.clone(),
            family: path.split('/').map(wording::family_name).filter(|part| !part.is_empty()).collect(),
            title: wording::family_name(title),
            parties,
            standing: wording::standing(&path, &opening),
            date: wording::own_date(&opening).or(first_date(name)).or(first_date(title)).or(first_date(&path)),
            number: wording::version_number(name).or(wording::version_number(&opening)),
            replaces_others: wording::replaces_others(&opening),
            modified: passage.date.clone(),
        }
    }

    fn follows(&self, other: &Self, today: Option<Date>) -> bool {
        self.is_version_of(other) && self.precedence(today) > other.precedence(today)
    }

    fn is_version_of(&self, other: &Self) -> bool {
        let is_explicit = |edition: &Self| edition.replaces_others || edition.standing == Standing::Outdated;
        let differs = self.standing != other.standing || self.date != other.date || self.number != other.number;
        let has_same_parties = self.parties.is_subset(&other.parties) || other.parties.is_subset(&self.parties);
        let has_same_title = !self.title.is_empty() && self.title == other.title;
        let are_dated =
            (self.date.is_some() && other.date.is_some()) || (self.number.is_some() && other.number.is_some());
        let has_same_name = self.family == other.family
            || (self.family.last() == other.family.last() && (is_explicit(self) || is_explicit(other)));
        let is_related = (has_same_name && !self.family.is_empty())
            || (has_same_title && has_same_parties && (are_dated || is_explicit(self) || is_explicit(other)));
        is_related && (differs || self.replaces_others != other.replaces_others)
    }

    /// Greater for the version that is in force on that day.
    fn precedence(&self, day: Option<Date>) -> impl Ord + use<> {
        let has_begun = self.date.zip(day).is_none_or(|(date, day)| date <= day);
        let is_valid = self.standing.min(Standing::Unmarked);
        (
            has_begun,
            is_valid,
            self.date.is_none() && self.standing == Standing::Current,
            self.date,
            self.number.clone(),
            self.replaces_others,
            self.standing,
            self.modified.clone(),
        )
    }
}

fn shared_folder(passages: &[&Passage]) -> PathBuf {
    let mut folders = passages.iter().take(1).flat_map(|first| Path::new(&first.source).ancestors().skip(1));
    folders
        .find(|folder| passages.iter().all(|one| Path::new(&one.source).starts_with(folder)))
        .unwrap_or(Path::new(""))
        .into()
}

fn editions(passages: &[&Passage], parts: &Parts) -> Result<Vec<Edition>> {
    let shared = shared_folder(passages);
    passages.iter().map(|passage| Edition::of(passage, &shared, parts)).collect()
}

/// The indices of these tables' passages with the newest documents first, and without those that another replaces. A
/// date alone replaces nothing, since each month's sheet has its own rows.
pub fn current_first(passages: &[&Passage], plan: &Plan, parts: &Parts) -> Result<Vec<usize>> {
    let editions = editions(passages, parts)?;
    let today = first_date(&parts.library.today()?);
    let question = plan.asking();
    let wants_any = wording::version_number(question).is_some() || wording::asks_for_older(question, &[]);
    let is_replaced = |own: &Edition| {
        let is_named = own.date.is_some_and(|date| years_in(question).contains(&date.year));
        let replaces = |other: &Edition| {
            let is_explicit = other.replaces_others
                || own.standing < Standing::Unmarked
                || (own.number.is_some() && other.number.is_some());
            is_explicit && other.follows(own, today)
        };
        !wants_any && !is_named && editions.iter().any(replaces)
    };
    let mut order: Vec<usize> = (0..editions.len()).filter(|&at| !is_replaced(&editions[at])).collect();
    order.sort_by_cached_key(|&at| std::cmp::Reverse(editions[at].precedence(today)));
    Ok(order)
}

/// The paths of the first document's versions and its own, with the one in force first. Each document is given as its
/// first passage and its opening.
pub fn versions_of_first(documents: &[(Passage, String)], today: &str) -> Vec<String> {
    let shared = shared_folder(&Vec::from_iter(documents.iter().map(|(passage, _)| passage)));
    let mut editions =
        documents.iter().map(|(passage, opening)| Edition::with_opening(passage, &shared, opening.clone()));
    let Some(own) = editions.next() else { return Vec::new() };
    let mut family: Vec<Edition> = editions.filter(|other| other.is_version_of(&own)).collect();
    family.push(own);
    family.sort_by_cached_key(|edition| std::cmp::Reverse(edition.precedence(first_date(today))));
    family.into_iter().map(|edition| edition.source).collect()
}

/// The documents of which a later version is among the passages.
pub fn superseded(passages: &[Passage], parts: &Parts) -> Result<Vec<String>> {
    let editions = editions(&Vec::from_iter(passages), parts)?;
    let today = first_date(&parts.library.today()?);
    let is_superseded = |own: &&Edition| editions.iter().any(|other| other.follows(own, today));
    Ok(editions.iter().filter(is_superseded).map(|edition| edition.source.clone()).collect())
}

/// Returns the hits without those that a version in force overrules, and the best such passage if it says something
/// else and the question did not name a version.
pub fn in_force(mut hits: Vec<Passage>, plan: &Plan, parts: &Parts) -> Result<(Vec<Passage>, Option<Passage>)> {
    let Some(best) = hits.first().cloned() else { return Ok((hits, None)) };
    let shared = &shared_folder(&hits.iter().collect::<Vec<_>>());
    let mut family = vec![Edition::of(&best, shared, parts)?];
    let mut seen = HashSet::from([&best.source]);
    for hit in hits.iter().filter(|hit| seen.insert(&hit.source)) {
        let edition = Edition::of(hit, shared, parts)?;
        if edition.is_version_of(&family[0]) {
            family.push(edition);
        }
    }
    if family.len() == 1 {
        return Ok((hits, None));
    }
    let question = plan.asking();
    let today = first_date(&parts.library.today()?);
    family.sort_by_cached_key(|edition| std::cmp::Reverse(edition.precedence(today)));
    let Some(chosen) = asked_for(question, &family) else { return Ok((hits, None)) };

    let own: Vec<Passage> = hits.iter().filter(|hit| hit.source == chosen.source).cloned().collect();
    let rule = |passage: &Passage| citations::closest(question, passage).quote;
    let is_named = chosen.source != family[0].source || !years_in(question).is_empty();
    let is_overruled = |hit: &mut Passage| {
        let Some(edition) =
            family.iter().find(|edition| edition.source == hit.source && edition.source != chosen.source)
        else {
            return false;
        };
        // In a series such as minutes, an earlier document still stands where no later one says the same thing anew.
        let is_replaced = chosen.replaces_others || edition.standing == Standing::Outdated;
        is_replaced || own.iter().any(|passage| is_the_same_rule(&rule(passage), &rule(hit)))
    };
    let overruled: Vec<Passage> = hits.extract_if(.., is_overruled).collect();
    let counterpart = |old: &Passage| own.iter().find(|passage| is_the_same_rule(&rule(passage), &rule(old)));
    // The new wording takes the old one's rank.
    if let Some(new) = overruled.first().filter(|old| old.id == best.id).and_then(counterpart) {
        hits.retain(|hit| hit.id != new.id);
        hits.insert(0, Passage { relevance: best.relevance, ..new.clone() });
    }
    let differs = |old: &Passage| {
        let is_older = family.iter().any(|edition| {
            edition.source == old.source
                && edition.standing != Standing::Draft
                && edition.date.zip(today).is_none_or(|(date, today)| date <= today)
        });
        is_older && counterpart(old).is_some_and(|new| new.id == hits[0].id && words(&rule(new)) != words(&rule(old)))
    };
    let outdated = overruled.iter().find(|old| !is_named && differs(old)).cloned();
    Ok((hits, outdated))
}

/// The version that the question means, of those given with the one in force first. `None` if it means several, or a
/// period that the dates do not settle.
fn asked_for<'a>(question: &str, family: &'a [Edition]) -> Option<&'a Edition> {
    let years = years_in(question);
    let has_its_number = |edition: &&Edition| {
        let name =
            keys(&Path::new(&edition.source).file_stem().unwrap_or_default().to_string_lossy().replace('-', " "));
        years.iter().any(|year| name.contains(&year.to_string()))
    };
    if let [named] = family.iter().filter(has_its_number).collect::<Vec<_>>()[..] {
        return Some(named).filter(|_| years.len() == 1);
    }
    if let Some(number) = wording::version_number(question) {
        return family.iter().find(|edition| edition.number.as_ref().is_some_and(|own| own.starts_with(&number)));
    }
    let year = years.first().copied();
    let month = month_in(question);
    if years.len() > 1 {
        return None;
    }
    if year.is_some() || month.is_some() {
        let fits = |date: Date| {
            year.is_none_or(|year| date.year == year) && month.is_none_or(|month| date.month == Some(month))
        };
        let exact = family.iter().find(|edition| edition.date.is_some_and(fits));
        let Some(year) = year else { return exact.or(family.first().filter(|edition| edition.replaces_others)) };
        let end = Date { year, month: month.or(Some(12)), day: Some(31) };
        let begun = family.iter().filter(|edition| edition.date.is_some_and(|date| date <= end));
        return exact.or(begun.max_by_key(|edition| edition.date)).or(family.first());
    }
    family.get(usize::from(wording::asks_for_older(question, &family[0].family.concat())))
}

fn is_the_same_rule(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| keys(text).into_iter().filter(|key| !has_digit(key)).collect());
    containment(&one, &other) >= SAME_RULE
}
