//! How much better or worse one adapter does than another on the same questions.

use std::cmp::Ordering;
use std::iter::zip;

use ragwell_datasets::correctness::Correctness;
use ragwell_datasets::estimate::Estimate;

use crate::grade::{Grade, QuestionKind};

const CONFIDENCE: f64 = 0.98;
/// With fewer differences, every resample looks alike and the interval claims a certainty that is not there.
const MIN_DIFFERENCES: usize = 5;

/// The live adapter's and the candidate's grades on the same questions, in the same order.
#[derive(Clone, Copy)]
pub(crate) struct Paired<'a> {
    pub live: &'a [Grade],
    pub candidate: &'a [Grade],
}

impl Paired<'_> {
    /// How many of the live adapter's replies had this outcome, and how many of the candidate's.
    pub fn counts(self, outcome: Correctness) -> [usize; 2] {
        self.counts_where(|grade| grade.correctness == outcome)
    }

    fn counts_where(self, is_counted: impl Fn(&Grade) -> bool) -> [usize; 2] {
        let answered = self.live.len().min(self.candidate.len());
        [self.live, self.candidate].map(|grades| grades[..answered].iter().filter(|grade| is_counted(grade)).count())
    }

    /// Where right answers were gained and lost, if the questions are of several kinds.
    fn by_kind(self) -> Option<String> {
        let change = |kind: QuestionKind| {
            let [before, after] = self.counts_where(|grade| grade.kind == kind && grade.is_right());
            (before != after).then(|| format!("from {before} to {after} on {}", kind.name()))
        };
        let changes: Vec<String> = QuestionKind::ALL.into_iter().filter_map(change).collect();
        let has_several = self.candidate.windows(2).any(|pair| pair[0].kind != pair[1].kind);
        (has_several && !changes.is_empty()).then(|| format!(" Right answers went {}.", changes.join(", ")))
    }

    /// Both counts in plain words, unless no question was answered.
    pub fn in_words(self) -> Option<String> {
        let against = |[before, after]: [usize; 2]| match after.cmp(&before) {
            Ordering::Greater => format!("up from {before}"),
            Ordering::Less => format!("down from {before}"),
            Ordering::Equal => "as before".into(),
        };
        let right = self.counts(Correctness::Right);
        let wrong = self.counts(Correctness::Wrong);
        let asked = self.candidate.len();
        (asked > 0).then(|| {
            format!(
                "It answered {} of {asked} right, {}, and {} wrongly, {}.{}",
                right[1],
                against(right),
                wrong[1],
                against(wrong),
                self.by_kind().unwrap_or_default()
            )
        })
    }
}

pub(crate) fn worth(grade: &Grade) -> Option<f64> {
    Some(grade.correctness.worth())
}

/// A mean paired difference in points, with its percentile bootstrap interval.
pub(crate) struct Change {
    pub count: usize,
    /// The questions whose difference is not zero.
    pub changed: usize,
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Change {
    /// `measure` gives `None` for a reply that it does not apply to.
    pub fn of(pairs: Paired, measure: impl Fn(&Grade) -> Option<f64>) -> Option<Self> {
        let mut differences = Vec::new();
        for (live, candidate) in zip(pairs.live, pairs.candidate) {
            if let Some(before) = measure(live)
                && let Some(after) = measure(candidate)
            {
                differences.push(100.0 * (after - before));
            }
        }
        if differences.len() < MIN_DIFFERENCES {
            return None;
        }
        let Estimate { mean, low, high, count, .. } = Estimate::at(CONFIDENCE, &[&differences]);
        let changed = differences.iter().filter(|&&difference| difference != 0.0).count();
        Some(Self { count, changed, mean, low, high })
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { count, mean, low, high, .. } = self;
        write!(f, "{mean:+.1} points ({:.0} % interval {low:+.1} to {high:+.1}, {count} questions)", 100.0 * CONFIDENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_matches_the_normal_approximation() {
        let with_f1 = |f1| {
            let mut grade = Grade::of(&Default::default(), "", true);
            grade.scores.f1 = f1;
            grade
        };
        let live = vec![with_f1(0.0); 50];
        let candidate = Vec::from_iter((0..50).map(|n| with_f1(f64::from(n) / 49.0)));
        let change = Change::of(Paired { live: &live, candidate: &candidate }, |grade| Some(grade.scores.f1)).unwrap();
        // 2.326 standard errors of a uniform spread: 2.326 × 29.45 / √50.
        assert!((change.high - 59.69).abs() < 0.7 && (change.low - 40.31).abs() < 0.7, "{change}");
    }
}
