//! The order in which a stage meets its examples: files by weight, every kind evenly spread, conversations late.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::iter::zip;

use ragwell_core::example::{Difficulty, Example};
use ragwell_core::grader::Grader;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

/// However much its file weighs, an example is drawn at most about this often in an epoch.
const MOST_REPEATS: f64 = 4.0;
/// The largest share of a file's draws that are refusals. With SQuAD 2.0's half, a small model learns to refuse
/// whenever it is unsure.
pub const MOST_REFUSALS: f64 = 0.2;
/// The curriculum starts above 0, so that data that is all conversations can still be drawn.
const LEAST_PROGRESS: f64 = 1e-3;

/// Draws examples by stratified sampling.
pub struct Mixer {
    strata: Vec<Stratum>,
    seed: u64,
    purpose: &'static str,
}

/// How far a mixer has come: for each stratum, its draws so far and the share of a draw that it is owed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cursor(Vec<(usize, f64)>);

/// What the examples of one stratum have in common. Strata are sorted by it, and a saved cursor relies on that order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    file: usize,
    difficulty: Difficulty,
    has_history: bool,
}

struct Stratum {
    /// The indices of the stratum's examples.
    items: Vec<usize>,
    share: f64,
    has_history: bool,
    /// An epoch, and the items in that epoch's order.
    shuffled: RefCell<Option<(usize, Vec<usize>)>>,
}

/// A file's weight, and how many examples came from it.
#[derive(Clone, Copy)]
struct Source {
    weight: f64,
    count: f64,
}

impl Mixer {
    pub fn new<'a>(
        examples: impl IntoIterator<Item = &'a Example>,
        seed: u64,
        purpose: &'static str,
        grader: &dyn Grader,
    ) -> Self {
        let mut kinds = BTreeMap::<Kind, Vec<usize>>::new();
        let mut files = BTreeMap::<usize, Source>::new();
        for (index, example) in examples.into_iter().enumerate() {
            let file = example.origin.file;
            let kind = Kind { file, difficulty: grader.difficulty(example), has_history: !example.history.is_empty() };
            kinds.entry(kind).or_default().push(index);
            files.entry(file).or_insert(Source { weight: example.origin.weight, count: 0.0 }).count += 1.0;
        }
        Self { strata: strata(kinds, &files), seed, purpose }
    }

    /// The next example's index; the mixer must have examples. `curriculum` is the share of the stage that is done:
    /// with it, conversations go from none of their share of the draws to twice that share.
    pub fn draw(&self, cursor: &mut Cursor, curriculum: Option<f64>) -> usize {
        let places = &mut cursor.0;
        let ramp = curriculum.map_or(1.0, |progress| 2.0 * progress.max(LEAST_PROGRESS));
        let share = |stratum: &Stratum| stratum.share * if stratum.has_history { ramp } else { 1.0 };
        let total: f64 = self.strata.iter().map(share).sum();
        places.resize(self.strata.len(), (0, 0.0));
        for ((_, owed), stratum) in zip(places.iter_mut(), &self.strata) {
            *owed += share(stratum) / total;
        }
        let most_owed = (0..places.len()).max_by(|&a, &b| places[a].1.total_cmp(&places[b].1)).unwrap_or_default();
        let (drawn, owed) = places[most_owed];
        places[most_owed] = (drawn + 1, owed - 1.0);
        self.item(most_owed, drawn)
    }

    /// The item that a stratum gives after `drawn` others. Each epoch of a stratum has its own order.
    fn item(&self, stratum: usize, drawn: usize) -> usize {
        let Stratum { items, shuffled, .. } = &self.strata[stratum];
        let epoch = drawn / items.len();
        let mut shuffled = shuffled.borrow_mut();
        shuffled.take_if(|(known, _)| *known != epoch);
        let (_, order) = shuffled.get_or_insert_with(|| {
            let mut random = ragwell_core::random(self.seed, &format!("{} {stratum}", self.purpose), epoch as u64);
            let mut order = items.clone();
            order.shuffle(&mut random);
            (epoch, order)
        });
        order[drawn % items.len()]
    }
}

/// Gives each kind of example its share of the draws.
fn strata(kinds: BTreeMap<Kind, Vec<usize>>, files: &BTreeMap<usize, Source>) -> Vec<Stratum> {
    let mut refusal_shares = BTreeMap::<usize, f64>::new();
    for (kind, items) in &kinds {
        if kind.difficulty == Difficulty::Unanswerable {
            *refusal_shares.entry(kind.file).or_default() += items.len() as f64 / files[&kind.file].count;
        }
    }
    let sources: Vec<Source> = files.values().copied().collect();
    let file_shares: BTreeMap<usize, f64> = zip(files.keys().copied(), capped_shares(&sources)).collect();

    let mut strata = Vec::new();
    for (kind, items) in kinds {
        let item_share = file_shares[&kind.file] / files[&kind.file].count;
        let refusals = refusal_shares.get(&kind.file).copied().unwrap_or(0.0);
        let share = item_share * items.len() as f64 * balance(kind.difficulty, refusals);
        strata.push(Stratum { items, share, has_history: kind.has_history, shuffled: RefCell::default() });
    }
    strata
}

/// The factor on the draws of this difficulty, in a file with this share of refusals.
fn balance(difficulty: Difficulty, refusals: f64) -> f64 {
    let for_answers = ((1.0 - MOST_REFUSALS) / (1.0 - refusals)).clamp(1.0, MOST_REPEATS);
    if difficulty == Difficulty::Unanswerable { (1.0 - for_answers * (1.0 - refusals)) / refusals } else { for_answers }
}

/// Each file's share of the draws. What a small file cannot fill goes to the others by their weights.
fn capped_shares(files: &[Source]) -> Vec<f64> {
    let examples: f64 = files.iter().map(|file| file.count).sum();
    let examples_per_weight = |file: usize| files[file].count / files[file].weight;
    let mut scarcest_first: Vec<usize> = (0..files.len()).collect();
    scarcest_first.sort_by(|&a, &b| examples_per_weight(a).total_cmp(&examples_per_weight(b)));

    let mut shares = vec![0.0; files.len()];
    let mut left: f64 = 1.0;
    for (place, &file) in scarcest_first.iter().enumerate() {
        let weights: f64 = scarcest_first[place..].iter().map(|&other| files[other].weight).sum();
        let by_weight = left * files[file].weight / weights;
        shares[file] = by_weight.min(MOST_REPEATS * files[file].count / examples);
        left -= shares[file];
    }
    shares
}
