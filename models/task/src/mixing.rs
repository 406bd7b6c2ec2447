//! The order in which a stage meets its examples: files by weight, every kind evenly spread, conversations late.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::examples::{Difficulty, Example};

/// However much its file weighs, an example is drawn about this often in an epoch, at most.
const MOST_REPEATS: f64 = 4.0;
/// Of a file's draws. With SQuAD 2.0's half, a small model learns to refuse whenever it is unsure.
pub const MOST_REFUSALS: f64 = 0.2;
/// The curriculum's start, for data that is all conversations.
const LEAST_PROGRESS: f64 = 1e-3;

/// Items of one file and difficulty that all follow an earlier turn, or all do not.
struct Stratum {
    items: Vec<usize>,
    share: f64,
    has_history: bool,
    /// An epoch, and the items in its order.
    shuffled: RefCell<Option<(usize, Vec<usize>)>>,
}

pub struct Mixer {
    strata: Vec<Stratum>,
    seed: u64,
    purpose: &'static str,
}

/// How far a mixer has come: for each stratum, its draws so far and the share of a draw that it is owed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cursor(Vec<(usize, f64)>);

impl Mixer {
    pub fn new<'a>(items: impl IntoIterator<Item = &'a Example>, seed: u64, purpose: &'static str) -> Self {
        let (mut kinds, mut files) = (BTreeMap::<_, Vec<usize>>::new(), BTreeMap::new());
        for (index, example) in items.into_iter().enumerate() {
            kinds
                .entry((example.origin.file, example.difficulty(), !example.history.is_empty()))
                .or_default()
                .push(index);
            files.entry(example.origin.file).or_insert((example.origin.weight, 0.0)).1 += 1.0;
        }
        let mut refusals = BTreeMap::<usize, f64>::new();
        for ((file, ..), items) in kinds.iter().filter(|((_, kind, _), _)| *kind == Difficulty::Unanswerable) {
            *refusals.entry(*file).or_default() += items.len() as f64 / files[file].1;
        }
        let shares = capped_shares(&Vec::from_iter(files.values().copied()));
        let for_each_item: BTreeMap<usize, f64> =
            files.iter().zip(shares).map(|((&file, (_, count)), share)| (file, share / count)).collect();
        let stratum = |((file, kind, has_history), items): ((usize, _, bool), Vec<usize>)| Stratum {
            share: for_each_item[&file]
                * items.len() as f64
                * balance(kind, refusals.get(&file).copied().unwrap_or(0.0)),
            items,
            has_history,
            shuffled: RefCell::default(),
        };
        Self { strata: kinds.into_iter().map(stratum).collect(), seed, purpose }
    }

    /// The next item's index, from items that are not empty. With a `curriculum`, the share of the stage that is
    /// done, conversations go from none of their share to twice it.
    pub fn draw(&self, Cursor(places): &mut Cursor, curriculum: Option<f64>) -> usize {
        let ramp = curriculum.map_or(1.0, |progress| 2.0 * progress.max(LEAST_PROGRESS));
        let share = |stratum: &Stratum| stratum.share * if stratum.has_history { ramp } else { 1.0 };
        let total: f64 = self.strata.iter().map(share).sum();
        places.resize(self.strata.len(), (0, 0.0));
        places.iter_mut().zip(&self.strata).for_each(|((_, owed), stratum)| *owed += share(stratum) / total);
        let next = (0..places.len()).max_by(|&a, &b| places[a].1.total_cmp(&places[b].1)).unwrap_or_default();
        let (Stratum { items, shuffled, .. }, (drawn, owed)) = (&self.strata[next], places[next]);
        places[next] = (drawn + 1, owed - 1.0);

        let (epoch, mut shuffled) = (drawn / items.len(), shuffled.borrow_mut());
        shuffled.take_if(|(known, _)| *known != epoch);
        let (_, order) = shuffled.get_or_insert_with(|| {
            let mut order = items.clone();
            order.shuffle(&mut crate::random(self.seed, &format!("{} {next}", self.purpose), epoch as u64));
            (epoch, order)
        });
        order[drawn % items.len()]
    }
}

/// The factor on this kind's draws, in a file with this share of refusals.
fn balance(kind: Difficulty, refusals: f64) -> f64 {
    let for_answers = ((1.0 - MOST_REFUSALS) / (1.0 - refusals)).clamp(1.0, MOST_REPEATS);
    if kind == Difficulty::Unanswerable { (1.0 - for_answers * (1.0 - refusals)) / refusals } else { for_answers }
}

/// Of files, each a weight and a count. What a small file cannot fill goes to the others by their weights.
fn capped_shares(files: &[(f64, f64)]) -> Vec<f64> {
    let items: f64 = files.iter().map(|(_, count)| count).sum();
    let mut fullest_first = Vec::from_iter(0..files.len());
    fullest_first.sort_by(|&a, &b| (files[a].1 / files[a].0).total_cmp(&(files[b].1 / files[b].0)));
    let (mut shares, mut left) = (vec![0.0; files.len()], 1.0);
    for (place, &file) in fullest_first.iter().enumerate() {
        let weights: f64 = fullest_first[place..].iter().map(|&other| files[other].0).sum();
        shares[file] = (left * files[file].0 / weights).min(MOST_REPEATS * files[file].1 / items);
        left -= shares[file];
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Turn;
    use crate::examples::Origin;

    /// From files that each have a weight and a count.
    fn examples(files: &[(f64, usize)]) -> Vec<Example> {
        let of_file = |(file, &(weight, count))| {
            vec![Example { origin: Origin { file, weight, reward_threshold: None }, ..Example::default() }; count]
        };
        files.iter().enumerate().flat_map(of_file).collect()
    }

    fn draws(examples: &[Example], count: usize, has_curriculum: bool) -> Vec<usize> {
        let (mixer, mut cursor) = (Mixer::new(examples, 1, "test"), Cursor::default());
        (0..count).map(|done| mixer.draw(&mut cursor, has_curriculum.then_some(done as f64 / count as f64))).collect()
    }

    #[test]
    fn files_mix_by_weight_in_every_batch_and_a_tiny_one_is_not_learned_by_heart() {
        let mixed = draws(&examples(&[(3.0, 40), (1.0, 60)]), 200, false);
        assert!(mixed.chunks(4).all(|batch| batch.iter().filter(|&&index| index < 40).count() == 3));
        let lopsided = draws(&examples(&[(1.0, 2), (1.0, 98)]), 100, false);
        assert_eq!(lopsided.iter().filter(|&&index| index < 2).count(), 8);
    }

    #[test]
    fn an_epoch_of_one_file_meets_every_example_once_with_its_refusals_spread_out() {
        let mut examples = examples(&[(1.0, 60)]);
        examples[..12].iter_mut().for_each(|example| example.target = vec![0]);
        let mut drawn = draws(&examples, 60, false);
        assert!(drawn.chunks(5).all(|batch| batch.iter().filter(|&&index| index < 12).count() == 1));
        drawn.sort_unstable();
        assert_eq!(drawn, Vec::from_iter(0..60));
    }

    #[test]
    fn refusals_are_held_to_a_fifth_of_a_file_that_has_answers_too() {
        for (refusals, expected) in [(30, 20), (60, 100)] {
            let mut examples = examples(&[(1.0, 60)]);
            examples[..refusals].iter_mut().for_each(|example| example.target = vec![0]);
            assert_eq!(draws(&examples, 100, false).iter().filter(|&&index| index < refusals).count(), expected);
        }
    }

    #[test]
    fn the_curriculum_goes_from_single_turns_to_conversations() {
        let mut examples = examples(&[(1.0, 100)]);
        examples[50..].iter_mut().for_each(|example| example.history = vec![Turn::new("user", "Who?")]);
        let drawn = draws(&examples, 200, true);
        let conversations = Vec::from_iter(drawn.chunks(20).map(|part| part.iter().filter(|&&one| one >= 50).count()));
        assert!(conversations[0] <= 2 && conversations[9] >= 12, "{conversations:?}");
        assert_eq!(draws(&examples[50..], 50, true).into_iter().collect::<std::collections::HashSet<_>>().len(), 50);
    }
}
