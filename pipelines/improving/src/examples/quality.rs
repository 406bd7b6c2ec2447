//! An example's quality, from 0 to 10: its automatic scores, a person's rating, and what both mean for its use.

use std::iter::zip;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// LumiRAG's weights, without the cross-modal one, which prose lacks.
const WEIGHTS: [f64; 3] = [0.35 / 0.85, 0.25 / 0.85, 0.25 / 0.85];
const CROSS_MODAL_WEIGHT: f64 = 0.15;
/// The automatic score's part, once a person has rated a synthetic example.
const AUTOMATIC_SHARE: f64 = 0.7;
const ACCEPT_FROM: f64 = 7.0;
const REJECT_UNDER: f64 = 6.5;
const RATINGS_TO_FIT: usize = 30;
/// People rate mostly the doubtful examples, which say little about the others. So the fit is drawn towards the fixed
/// weights, as if by this many ratings that agree with them.
const PRIOR_RATINGS: f64 = 60.0;
/// How far the scores typically lie from their middle.
const SPREAD: f64 = 2.0;

/// Factual, language and relevance, each from 0 to 10.
pub type Marks = [f64; 3];

/// What an example's quality, or a person's review, means for its use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ExampleStatus")]
pub enum Status {
    /// The example is used.
    Accepted,
    /// The example waits for a person's review.
    Doubtful,
    /// The example is not used.
    Rejected,
}

impl Status {
    pub fn of(quality: f64) -> Self {
        match quality {
            ACCEPT_FROM.. => Self::Accepted,
            REJECT_UNDER.. => Self::Doubtful,
            _ => Self::Rejected,
        }
    }
}

/// Turns marks into a quality.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scale {
    /// What the ratings add to the weights, and then to the constant.
    shift: [f64; 4],
}

fn terms(marks: Marks) -> [f64; 4] {
    let [factual, language, relevance] = marks.map(|mark| (mark - ACCEPT_FROM) / SPREAD);
    [factual, language, relevance, 1.0]
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    zip(a, b).map(|(a, b)| a * b).sum()
}

impl Scale {
    /// Fits the scale to people's ratings by ridge regression, once there are enough of them.
    pub fn fitted(ratings: &[(Marks, f64)]) -> Self {
        let mut scale = Self::default();
        let rounds = if ratings.len() >= RATINGS_TO_FIT { 200 } else { 0 };
        for index in (0..4).cycle().take(4 * rounds) {
            let mut pull = -PRIOR_RATINGS * scale.shift[index];
            let mut curvature = PRIOR_RATINGS;
            for &(marks, rating) in ratings {
                pull += terms(marks)[index] * (rating - scale.unbounded(marks));
                curvature += terms(marks)[index].powi(2);
            }
            scale.shift[index] += pull / curvature;
        }
        scale
    }

    fn unbounded(&self, marks: Marks) -> f64 {
        dot(&WEIGHTS, &marks) + dot(&self.shift, &terms(marks))
    }

    /// A question about a table or a figure has a `cross_modal` mark too.
    pub fn quality(&self, marks: Marks, cross_modal: Option<f64>, rating: Option<f64>) -> f64 {
        let of_text = self.unbounded(marks).clamp(0.0, 10.0);
        let automatic = cross_modal.map_or(of_text, |mark| of_text + CROSS_MODAL_WEIGHT * (mark - of_text));
        rating.map_or(automatic, |rating| AUTOMATIC_SHARE * automatic + (1.0 - AUTOMATIC_SHARE) * rating)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_values() {
        let scale = Scale::default();
        assert!((scale.quality([8.5, 0.0, 0.0], None, None) - 3.5).abs() < 1e-9);
        assert!((scale.quality([10.0, 8.0, 6.0], Some(4.0), None) - 7.6).abs() < 1e-9);
        assert!((scale.quality([6.0; 3], None, Some(10.0)) - 7.2).abs() < 1e-9);
        assert_eq!(
            [7.0, 6.99, 6.5, 6.49].map(Status::of),
            [Status::Accepted, Status::Doubtful, Status::Doubtful, Status::Rejected]
        );
    }

    #[test]
    fn many_ratings_teach_which_mark_matters_and_few_change_nothing() {
        let marks = |n: usize| [n % 11, n / 11 % 11, n / 121 % 11].map(|mark| mark as f64);
        let ratings: Vec<_> = (0..5324).map(|n| (marks(n), marks(n)[1])).collect();
        assert_eq!(Scale::fitted(&ratings[..29]), Scale::default());
        let scale = Scale::fitted(&ratings);
        assert!(
            (scale.quality([1.0, 9.0, 2.0], None, None) - 9.0).abs() < 0.1
                && scale.quality([9.0, 2.0, 9.0], None, None) < 2.1
        );
    }
}
