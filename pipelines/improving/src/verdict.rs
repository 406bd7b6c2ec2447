//! Is a candidate adapter measurably better than the live one, and no worse where it matters?
//!
//! Every verdict is made here, since a [`Verdict`]'s fields are private.

use std::iter::zip;

use ragwell_core::Question;
use ragwell_datasets::metrics::Outcome;
use serde::{Deserialize, Serialize};

use crate::change::{CONTAINS, Change, F1, FULL_SUPPORT, Measure, Paired, RIGHT_REFUSALS};
use crate::gate::MIN_QUESTIONS;
use crate::report::StageReport;

/// Even if all go one way, fewer changed answers than this are within chance at the gate's confidence: 2⁻⁷ < 1 %.
const MIN_CHANGED: usize = 7;
/// A guard tolerates a fall of this many points.
const GUARD_POINTS: f64 = 5.0;
const GUARDS: [(&str, Measure); 3] =
    [("`contains`", CONTAINS), ("right refusals", RIGHT_REFUSALS), ("the support of full answers", FULL_SUPPORT)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decision {
    Promoted,
    Rejected,
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    decision: Decision,
    reason: String,
}

/// What the gate knows at one of its looks.
pub(crate) struct Look<'a> {
    pub pins: &'a [Question],
    pub on_pins: Paired<'a>,
    pub on_anchors: Paired<'a>,
    pub on_held_out: Paired<'a>,
    /// Whether there was time to answer every anchor and every pinned question.
    pub is_complete: bool,
}

impl Verdict {
    pub fn decision(&self) -> Decision {
        self.decision
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// `Inconclusive` means that more questions might settle it.
    pub(crate) fn of_look(look: &Look) -> Self {
        let verdict = broken_pin(look.pins, look.on_pins)
            .or_else(|| broken_guard("built-in anchor", look.on_anchors))
            .or_else(|| broken_guard("held-out", look.on_held_out))
            .unwrap_or_else(|| by_gain(look.on_held_out));
        if verdict.decision == Decision::Promoted && !look.is_complete {
            return inconclusive(
                "the budget ran out before the anchor and pinned questions were answered; give a larger --budget",
            );
        }
        verdict
    }

    pub(crate) fn of_trial() -> Self {
        Self { decision: Decision::Inconclusive, reason: "made for a report, and not put to the gate".into() }
    }

    /// The verdict of a run in which no stage made an adapter.
    pub(crate) fn nothing_to_judge(stages: &[StageReport]) -> Self {
        let cause =
            |stage: &StageReport| Some(format!("`{}` took no step, because {}", stage.name, stage.note.as_ref()?));
        let reason = format!("nothing to judge: {}", stages.iter().find_map(cause).unwrap_or_default());
        Self { decision: Decision::Inconclusive, reason }
    }

    /// Withdraws a promotion if the adapter that the candidate beat is no longer live, or if a document that the
    /// candidate learned from has left the library.
    pub(crate) fn after_changes(self, has_live_changed: bool, lost_source: Option<&str>) -> Self {
        if self.decision != Decision::Promoted {
            return self;
        }
        if has_live_changed {
            return inconclusive("another adapter was made live during the run, and this one was not compared with it");
        }
        match lost_source {
            Some(source) => inconclusive(&format!("it learned from {source}, which left the library during the run")),
            None => self,
        }
    }
}

fn promoted(why: &str) -> Verdict {
    Verdict { decision: Decision::Promoted, reason: format!("promoted: {why}") }
}

fn rejected(why: &str) -> Verdict {
    Verdict { decision: Decision::Rejected, reason: format!("rejected: {why}") }
}

fn inconclusive(why: &str) -> Verdict {
    Verdict { decision: Decision::Inconclusive, reason: format!("inconclusive: {why}") }
}

/// The veto of the first pinned question that was right and is now wrong.
fn broken_pin(pins: &[Question], pairs: Paired) -> Option<Verdict> {
    let is_right = |outcome: &Outcome| outcome.contains == 1.0;
    let broken = zip(pairs.live, pairs.candidate).position(|(live, new)| is_right(live) && !is_right(new))?;
    Some(rejected(&format!("the pinned question \"{}\" was right and is now wrong", pins[broken].question)))
}

/// The veto of the first guarded measure whose fall is both large and significant.
fn broken_guard(set: &str, pairs: Paired) -> Option<Verdict> {
    for (name, measure) in GUARDS {
        if let Some(change) = Change::of(pairs, measure)
            && change.mean < -GUARD_POINTS
            && change.high < 0.0
        {
            return Some(rejected(&format!("on {set} questions, {name} changed by {change}")));
        }
    }
    None
}

fn by_gain(held_out: Paired) -> Verdict {
    let Some(gain) = Change::of(held_out, F1).filter(|gain| gain.count >= MIN_QUESTIONS) else {
        return inconclusive(&format!(
            "{} held-out questions were answered and the gate needs {MIN_QUESTIONS}; give more questions, about more \
             passages, or a larger --budget",
            held_out.candidate.len()
        ));
    };
    if gain.changed < MIN_CHANGED {
        return inconclusive(&format!("F1 changed on only {} of {} questions", gain.changed, gain.count));
    }
    let why = format!("F1 changed by {gain}");
    if gain.low > 0.0 {
        promoted(&why)
    } else if gain.high < 0.0 {
        rejected(&why)
    } else {
        inconclusive(&why)
    }
}

/// Why a stage is undone, if it does not help. Undoing costs little, so it takes no proof. `may_tie` is for a stage
/// that learned what people want, which these questions need not show.
pub(crate) fn reason_to_undo(pairs: Paired, may_tie: bool) -> Option<String> {
    let gain = Change::of(pairs, F1)?.mean;
    if gain < 0.0 || (gain == 0.0 && !may_tie) {
        return Some(format!("F1 on the validation questions changed by {gain:+.1} points"));
    }
    let lost = -Change::of(pairs, CONTAINS)?.mean;
    if lost > GUARD_POINTS {
        return Some(format!("`contains` on the validation questions fell by {lost:.1} points"));
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::pinned;

    const NONE: Paired = Paired { live: &[], candidate: &[] };

    /// Fifty outcomes with this F1, of which the first `containing` hold the answer.
    fn outcomes(f1: impl Fn(usize) -> f64, containing: usize) -> Vec<Outcome> {
        let outcome =
            |n| Outcome { f1: f1(n), contains: f64::from(n < containing), answerable: true, ..Outcome::default() };
        (0..50).map(outcome).collect()
    }

    fn judge(on_held_out: Paired, on_anchors: Paired) -> Verdict {
        Verdict::of_look(&Look { pins: &[], on_pins: NONE, on_anchors, on_held_out, is_complete: true })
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
    fn a_fall_in_the_support_of_full_answers_vetoes() {
        let live = vec![Outcome { full_support: Some(0.9), ..Outcome::default() }; 20];
        let candidate = vec![Outcome { f1: 1.0, full_support: Some(0.5), ..Outcome::default() }; 20];
        let reason = judge(Paired { live: &live, candidate: &candidate }, NONE).reason;
        assert!(reason.starts_with("rejected: on held-out questions, the support of full answers"), "{reason}");
    }

    #[test]
    fn anchors_veto_a_gain_on_wrong_labels() {
        let bad = outcomes(|_| 0.0, 0);
        let good = outcomes(|_| 1.0, 50);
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
}
