//! The promotion gate: is a candidate adapter measurably better than the live one, and no worse where it matters?

use serde::{Deserialize, Serialize};

use crate::estimate::Estimate;
use crate::metrics::Outcome;
use crate::questions::{self, Question};
use crate::text::stems;

/// The numbers of questions after which the gate looks at the gain.
pub const LOOKS: [usize; 3] = [50, 150, 300];
/// Fewer questions than this prove nothing, however they fall.
pub const MIN_QUESTIONS: usize = 10;
/// Even if all go one way, fewer changed answers than this are within chance at the gate's confidence: 2⁻⁷ < 1 %.
const MIN_CHANGED: usize = 7;
const CONFIDENCE: f64 = 0.98;
const GUARD_POINTS: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decision {
    Promoted,
    Rejected,
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    pub reason: String,
}

/// The live adapter's and the candidate's outcomes on the same questions, in the same order.
#[derive(Clone, Copy)]
pub struct Paired<'a> {
    pub live: &'a [Outcome],
    pub candidate: &'a [Outcome],
}

/// Built-in, model-labelled questions that are never trained on, because a run's own labels may be wrong.
pub fn anchors() -> Vec<Question> {
    questions::parse_json(include_str!("anchors.jsonl")).expect("a test parses the built-in anchors")
}

/// A question that no adapter may get worse on. The words of its answer that the question lacks count as right too,
/// so that "17:40" is as good as "Bay 4 closes at 17:40."
pub fn pinned(question: &str, answer: Option<&str>) -> Question {
    let asked = stems(question);
    let core = |answer: &str| {
        let tokens: Vec<&str> = answer.split_whitespace().collect();
        let is_news = |token: &&str| !stems(token).is_subset(&asked);
        Some(tokens[tokens.iter().position(is_news)?..=tokens.iter().rposition(is_news)?].join(" "))
    };
    let answers = answer.into_iter().flat_map(|answer| std::iter::once(answer.into()).chain(core(answer))).collect();
    Question { id: question.into(), question: question.into(), answers, ..Question::default() }
}

/// The veto of the first pinned question that was right and is now wrong.
pub fn broken_pin(pins: &[Question], pairs: Paired) -> Option<Verdict> {
    let is_right = |outcome: &Outcome| outcome.contains == 1.0;
    let broken =
        std::iter::zip(pairs.live, pairs.candidate).position(|(live, new)| is_right(live) && !is_right(new))?;
    let reason = format!("rejected: the pinned question \"{}\" was right and is now wrong", pins[broken].question);
    Some(Verdict { decision: Decision::Rejected, reason })
}

type Measure = fn(&Outcome) -> Option<f64>;

const GUARDS: [(&str, Measure); 3] = [
    ("`contains`", |outcome| outcome.answerable.then_some(outcome.contains)),
    ("right refusals", |outcome| (!outcome.answerable).then_some(f64::from(outcome.refused))),
    ("the support of full answers", |outcome| outcome.full_support),
];

/// One look at the evidence. `Inconclusive` means that more questions might settle it.
pub fn judge(held_out: Paired, anchors: Paired) -> Verdict {
    let verdict = |decision, reason| Verdict { decision, reason };
    for (set, pairs) in [("built-in anchor", anchors), ("held-out", held_out)] {
        for (name, measure) in GUARDS {
            if let Some(change) = Change::of(pairs, measure).filter(|c| c.mean < -GUARD_POINTS && c.high < 0.0) {
                return verdict(
                    Decision::Rejected,
                    format!("rejected: on {set} questions, {name} changed by {change}"),
                );
            }
        }
    }
    match Change::of(held_out, |outcome| Some(outcome.f1)).filter(|gain| gain.count >= MIN_QUESTIONS) {
        Some(gain) if gain.changed < MIN_CHANGED => verdict(
            Decision::Inconclusive,
            format!("inconclusive: F1 changed on only {} of {} questions", gain.changed, gain.count),
        ),
        Some(gain) if gain.low > 0.0 => verdict(Decision::Promoted, format!("promoted: F1 changed by {gain}")),
        Some(gain) if gain.high < 0.0 => verdict(Decision::Rejected, format!("rejected: F1 changed by {gain}")),
        Some(gain) => verdict(Decision::Inconclusive, format!("inconclusive: F1 changed by {gain}")),
        None => verdict(
            Decision::Inconclusive,
            format!(
                "inconclusive: {} held-out questions were answered and the gate needs {MIN_QUESTIONS}; give more \
                 questions, about more passages, or a larger --budget",
                held_out.candidate.len()
            ),
        ),
    }
}

/// Why a stage is undone, if it does not help. That costs little, so it takes no proof. `may_tie` is for a stage that
/// learned what people want, which these questions need not show.
pub fn reason_to_undo(pairs: Paired, may_tie: bool) -> Option<String> {
    let gain = Change::of(pairs, |outcome| Some(outcome.f1))?.mean;
    let lost = Change::of(pairs, GUARDS[0].1).map_or(0.0, |change| -change.mean);
    if gain < 0.0 || (gain == 0.0 && !may_tie) {
        return Some(format!("F1 on the validation questions changed by {gain:+.1} points"));
    }
    (lost > GUARD_POINTS).then(|| format!("`contains` on the validation questions fell by {lost:.1} points"))
}

/// A mean paired difference in points, with its percentile bootstrap interval.
struct Change {
    count: usize,
    changed: usize,
    mean: f64,
    low: f64,
    high: f64,
}

impl Change {
    fn of(pairs: Paired, measure: Measure) -> Option<Self> {
        let differences: Vec<f64> = std::iter::zip(pairs.live, pairs.candidate)
            .filter_map(|(live, candidate)| Some(100.0 * (measure(candidate)? - measure(live)?)))
            .collect();
        // With fewer, every resample looks alike and the interval claims a certainty that is not there.
        if differences.len() < 5 {
            return None;
        }
        let Estimate { mean, low, high, count } = Estimate::at(CONFIDENCE, &[&differences]);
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

    const NONE: Paired = Paired { live: &[], candidate: &[] };

    /// Fifty outcomes with this F1, of which the first `containing` hold the answer.
    fn outcomes(f1: impl Fn(usize) -> f64, containing: usize) -> Vec<Outcome> {
        let outcome =
            |n| Outcome { f1: f1(n), contains: f64::from(n < containing), answerable: true, ..Outcome::default() };
        (0..50).map(outcome).collect()
    }

    fn decide(live: &[Outcome], candidate: &[Outcome]) -> Decision {
        judge(Paired { live, candidate }, NONE).decision
    }

    #[test]
    fn the_gain_must_be_clear_of_zero() {
        let live = outcomes(|n| (n % 2) as f64, 20);
        assert_eq!(decide(&live, &outcomes(|_| 1.0, 20)), Decision::Promoted);
        assert_eq!(decide(&live, &outcomes(|n| f64::from(n % 5 < 3), 20)), Decision::Inconclusive);
        assert_eq!(decide(&live, &live), Decision::Inconclusive);
        assert_eq!(decide(&live, &outcomes(|_| 0.0, 20)), Decision::Rejected);
        assert_eq!(decide(&outcomes(|_| 0.0, 0)[..9], &outcomes(|_| 1.0, 0)[..9]), Decision::Inconclusive);
    }

    #[test]
    fn a_few_changed_answers_prove_nothing() {
        let live = outcomes(|_| 0.0, 0);
        assert_eq!(decide(&live, &outcomes(|n| f64::from(n < 6), 0)), Decision::Inconclusive);
        assert_eq!(decide(&live, &outcomes(|n| f64::from(n < 7), 0)), Decision::Promoted);
    }

    #[test]
    fn a_stage_is_undone_unless_it_helps() {
        let live = outcomes(|n| f64::from(n < 25), 25);
        let is_undone = |(right, containing, may_tie): (usize, usize, bool)| {
            let candidate = &outcomes(|n| f64::from(n < right), containing);
            reason_to_undo(Paired { live: &live, candidate }, may_tie).is_some()
        };
        let stages = [(26, 25, false), (25, 25, false), (25, 25, true), (24, 25, true), (30, 20, false)];
        assert_eq!(stages.map(is_undone), [false, true, false, true, true]);
    }

    #[test]
    fn a_guard_vetoes_only_a_fall_that_is_large_and_significant() {
        let live = outcomes(|_| 0.16, 25);
        assert_eq!(decide(&live, &outcomes(|_| 0.31, 13)), Decision::Rejected);
        assert_eq!(decide(&live, &outcomes(|_| 0.31, 22)), Decision::Promoted);
    }

    #[test]
    fn anchors_veto_a_gain_on_wrong_labels() {
        let (bad, good) = (outcomes(|_| 0.0, 0), outcomes(|_| 1.0, 50));
        let verdict = judge(Paired { live: &bad, candidate: &good }, Paired { live: &good, candidate: &bad });
        assert_eq!(verdict.decision, Decision::Rejected);
        assert!(verdict.reason.contains("anchor"), "{}", verdict.reason);
    }

    #[test]
    fn a_pin_vetoes_only_a_right_answer_that_turns_wrong() {
        let pins = [pinned("When does bay 4 close?", Some("Bay 4 closes at 17:40."))];
        let vetoes = |replies: [&str; 2]| {
            let [live, candidate] = replies.map(|reply| [Outcome::score(reply, false, &pins[0].answers)]);
            broken_pin(&pins, Paired { live: &live, candidate: &candidate }).is_some()
        };
        let pairs = [
            ["17:40", "18:10"],
            ["17:40", "Bay 4 closes at 18:10."],
            ["It closes at 17:40.", "17:40"],
            ["noon", "18:10"],
        ];
        assert_eq!(pairs.map(vetoes), [true, true, false, false]);
    }

    #[test]
    fn the_interval_matches_the_normal_approximation() {
        let (live, candidate) = (outcomes(|_| 0.0, 0), outcomes(|n| n as f64 / 49.0, 0));
        let change = Change::of(Paired { live: &live, candidate: &candidate }, |o| Some(o.f1)).unwrap();
        // 2.326 standard errors of a uniform spread: 2.326 × 29.45 / √50.
        assert!((change.high - 59.69).abs() < 0.7 && (change.low - 40.31).abs() < 0.7, "{change}");
    }

    #[test]
    fn every_anchor_holds_its_answer() {
        let anchors = anchors();
        assert!(anchors.iter().filter(|anchor| anchor.answers.is_empty()).count() >= 5);
        for anchor in anchors.iter().filter(|anchor| !anchor.answers.is_empty()) {
            assert!(anchor.answers.iter().any(|answer| anchor.contexts[0].text.contains(answer)), "{}", anchor.id);
        }
    }
}
