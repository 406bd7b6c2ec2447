//! Is a candidate adapter measurably better than the live one, and no worse where it matters?
//!
//! Every verdict is made here, since a [`Verdict`]'s fields are private.

use std::iter::zip;

use ragwell_core::Question;
use ragwell_datasets::correctness::Correctness;
use serde::{Deserialize, Serialize};

use crate::change::{Change, Paired, worth};
use crate::gate::MIN_QUESTIONS;
use crate::grade::{Grade, QuestionKind};
use crate::report::StageReport;

/// Even if all go one way, fewer changed answers than this are within chance at the gate's confidence: 2⁻⁷ < 1 %.
const MIN_CHANGED: usize = 7;
/// The share of the anchors whose right answers a candidate may lose. Any change to a model turns a few of them.
const ANCHORS_AT_RISK: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decision {
    Promoted,
    Rejected,
    Inconclusive,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    decision: Decision,
    /// How the held-out questions went, as a sentence.
    tally: Option<String>,
    grounds: String,
}

/// What the gate knows at one of its looks.
pub(crate) struct Look<'a> {
    pub pins: &'a [Question],
    pub on_pins: Paired<'a>,
    pub on_anchors: Paired<'a>,
    pub on_held_out: Paired<'a>,
    /// Whether there was time to answer every anchor and every pinned question.
    pub is_complete: bool,
    /// Whether no more questions will follow.
    pub is_last: bool,
}

impl Verdict {
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// The plain sentence comes first.
    pub fn reason(&self) -> String {
        let Some(tally) = &self.tally else { return self.grounds.clone() };
        let (initial, rest) = self.grounds.split_at(1);
        format!("{tally} {}{rest}", initial.to_uppercase())
    }

    /// `Inconclusive` means that more questions might settle it.
    pub(crate) fn of_look(look: &Look) -> Self {
        let mut verdict = broken_pin(look.pins, look.on_pins)
            .or_else(|| lost_anchors(look.on_anchors))
            .or_else(|| fallen_kind("built-in anchor", look.on_anchors))
            .or_else(|| fallen_kind("held-out", look.on_held_out))
            .unwrap_or_else(|| by_gain(look.on_held_out, look.is_last));
        if verdict.decision == Decision::Promoted && !look.is_complete {
            verdict = inconclusive(
                "the budget ran out before the anchor and pinned questions were answered; give a larger --budget",
            );
        }
        Self { tally: look.on_held_out.in_words(), ..verdict }
    }

    pub(crate) fn of_trial() -> Self {
        Self {
            decision: Decision::Inconclusive,
            tally: None,
            grounds: "made for a report, and not put to the gate".into(),
        }
    }

    pub(crate) fn nothing_to_gain(right: usize, asked: usize) -> Self {
        let tally = format!("It answers {right} of {asked} questions about the documents right already.");
        let grounds = "nothing to gain: correct its wrong answers, and the next run learns from those".into();
        Self { decision: Decision::Inconclusive, tally: Some(tally), grounds }
    }

    /// The verdict of a run in which no stage made an adapter.
    pub(crate) fn nothing_to_judge(stages: &[StageReport]) -> Self {
        let cause =
            |stage: &StageReport| Some(format!("`{}` took no step, because {}", stage.name, stage.note.as_ref()?));
        let grounds = format!("nothing to judge: {}", stages.iter().find_map(cause).unwrap_or_default());
        Self { decision: Decision::Inconclusive, tally: None, grounds }
    }

    /// Withdraws a promotion if the adapter that the candidate beat is no longer live, or if a document that the
    /// candidate learned from has left the library.
    pub(crate) fn after_changes(self, has_live_changed: bool, lost_source: Option<&str>) -> Self {
        if self.decision != Decision::Promoted {
            return self;
        }
        let why = match lost_source {
            _ if has_live_changed => {
                "another adapter was made live during the run, and this one was not compared with it".into()
            }
            Some(source) => format!("it learned from {source}, which left the library during the run"),
            None => return self,
        };
        Self { tally: self.tally, ..inconclusive(&why) }
    }
}

fn promoted(why: &str) -> Verdict {
    Verdict { decision: Decision::Promoted, tally: None, grounds: format!("promoted: {why}") }
}

fn rejected(why: &str) -> Verdict {
    Verdict { decision: Decision::Rejected, tally: None, grounds: format!("rejected: {why}") }
}

fn inconclusive(why: &str) -> Verdict {
    Verdict { decision: Decision::Inconclusive, tally: None, grounds: format!("inconclusive: {why}") }
}

/// The veto of the first pinned question that was right and is so no longer.
fn broken_pin(pins: &[Question], pairs: Paired) -> Option<Verdict> {
    // A long answer counts as right with a number changed, so one that was given word for word must stay so.
    let is_broken = |(live, new): (&Grade, &Grade)| {
        live.is_right() && (!new.is_right() || new.scores.contains < live.scores.contains)
    };
    let broken = zip(pairs.live, pairs.candidate).position(is_broken)?;
    Some(rejected(&format!("the pinned question \"{}\" was right and is now wrong", pins[broken].question)))
}

fn lost_anchors(pairs: Paired) -> Option<Verdict> {
    let [before, after] = pairs.counts(Correctness::Right);
    let asked = pairs.candidate.len();
    let is_too_many =
        asked >= MIN_QUESTIONS && before.saturating_sub(after) as f64 > (ANCHORS_AT_RISK * asked as f64).max(2.0);
    is_too_many
        .then(|| rejected(&format!("of {asked} built-in anchor questions it got {after} right, down from {before}")))
}

/// The veto of the first kind of question on which worth fell significantly.
fn fallen_kind(set: &str, pairs: Paired) -> Option<Verdict> {
    QuestionKind::ALL.into_iter().find_map(|kind| {
        let change = Change::of(pairs, |grade| worth(grade).filter(|_| grade.kind == kind))?;
        (change.high < 0.0).then(|| rejected(&format!("on {set} {}, worth changed by {change}", kind.name())))
    })
}

fn by_gain(held_out: Paired, is_last: bool) -> Verdict {
    let Some(gain) = Change::of(held_out, worth).filter(|gain| gain.count >= MIN_QUESTIONS) else {
        return inconclusive(&format!(
            "{} held-out questions were answered and the gate needs {MIN_QUESTIONS}; give more questions, about more \
             passages, or a larger --budget",
            held_out.candidate.len()
        ));
    };
    let [before, after] = held_out.counts(Correctness::Right);
    let why = format!("worth changed by {gain}");
    if after < before && is_last {
        rejected("it has fewer right answers than what is live")
    } else if gain.changed < MIN_CHANGED {
        inconclusive(&format!("the outcome changed on only {} of {} questions", gain.changed, gain.count))
    } else if gain.high < 0.0 {
        rejected(&why)
    } else if gain.low > 0.0 && after >= before {
        promoted(&why)
    } else {
        inconclusive(&why)
    }
}

/// Why a stage is undone, if it does not help. Undoing costs little, so it takes no proof. `may_tie` is for a stage
/// that learned what people want, which these questions need not show.
pub(crate) fn reason_to_undo(pairs: Paired, may_tie: bool) -> Option<String> {
    let gain = Change::of(pairs, worth)?.mean;
    if gain < 0.0 || (gain == 0.0 && !may_tie) {
        return Some(format!("worth on the validation questions changed by {gain:+.1} points"));
    }
    let [before, after] = pairs.counts(Correctness::Right);
    (after < before).then(|| format!("right answers to the validation questions fell from {before} to {after}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::pinned;

    const NONE: Paired = Paired { live: &[], candidate: &[] };

    /// Facts: so many right, then so many wrong, and refusals up to fifty.
    fn grades(right: usize, wrong: usize) -> Vec<Grade> {
        let question = Question { question: "When?".into(), answers: vec!["noon".into()], ..Question::default() };
        (0..50).map(|n| Grade::of(&question, if n < right { "noon" } else { "dusk" }, n >= right + wrong)).collect()
    }

    fn judge(on_held_out: Paired, on_anchors: Paired, is_last: bool) -> Verdict {
        Verdict::of_look(&Look { pins: &[], on_pins: NONE, on_anchors, on_held_out, is_complete: true, is_last })
    }

    fn decide(live: &[Grade], candidate: &[Grade]) -> Decision {
        judge(Paired { live, candidate }, NONE, true).decision
    }

    #[test]
    fn the_verdict_says_on_which_kinds_right_answers_changed() {
        let of_kind = |kind, right| grades(right, 0).into_iter().map(move |grade| Grade { kind, ..grade });
        let kinds = [QuestionKind::Fact, QuestionKind::YesOrNo, QuestionKind::Comparison];
        let [live, candidate] = [[20, 30, 7], [35, 29, 7]]
            .map(|rights| Vec::from_iter(zip(kinds, rights).flat_map(|(kind, right)| of_kind(kind, right))));
        let tally = judge(Paired { live: &live, candidate: &candidate }, NONE, true).tally.unwrap();
        let by_kind = "Right answers went from 20 to 35 on facts, from 30 to 29 on yes-or-no questions.";
        assert_eq!(tally, format!("It answered 71 of 150 right, up from 57, and 0 wrongly, as before. {by_kind}"));
    }

    #[test]
    fn the_gain_in_worth_must_be_clear_of_zero() {
        let live = grades(25, 25);
        let mut shuffled = grades(27, 23);
        shuffled.rotate_right(8);
        assert_eq!(decide(&live, &grades(40, 10)), Decision::Promoted);
        assert_eq!(decide(&live, &shuffled), Decision::Inconclusive);
        assert_eq!(decide(&live, &live), Decision::Inconclusive);
        assert_eq!(decide(&grades(25, 0), &live), Decision::Rejected);
        assert_eq!(decide(&grades(0, 50)[..9], &grades(50, 0)[..9]), Decision::Inconclusive);
    }

    #[test]
    fn a_few_changed_answers_prove_nothing() {
        assert_eq!(
            [6, 7].map(|right| decide(&grades(0, 0), &grades(right, 0))),
            [Decision::Inconclusive, Decision::Promoted]
        );
    }

    #[test]
    fn refusing_in_place_of_wrong_answers_is_a_gain_but_never_at_the_cost_of_right_ones() {
        let live = grades(25, 25);
        assert_eq!(decide(&live, &grades(25, 5)), Decision::Promoted);
        assert_eq!(decide(&live, &grades(24, 0)), Decision::Rejected);
        let early = judge(Paired { live: &live, candidate: &grades(24, 0) }, NONE, false);
        assert_eq!(early.decision, Decision::Inconclusive);
    }

    #[test]
    fn the_plain_sentence_comes_first() {
        let reason = judge(Paired { live: &grades(25, 11), candidate: &grades(41, 6) }, NONE, true).reason();
        assert!(
            reason.starts_with("It answered 41 of 50 right, up from 25, and 6 wrongly, down from 11. Promoted: "),
            "{reason}"
        );
    }

    #[test]
    fn a_stage_is_undone_unless_it_helps() {
        let live = grades(25, 25);
        let is_undone = |(right, wrong, may_tie): (usize, usize, bool)| {
            reason_to_undo(Paired { live: &live, candidate: &grades(right, wrong) }, may_tie).is_some()
        };
        let stages = [(26, 24, false), (25, 25, false), (25, 25, true), (24, 26, true), (24, 0, false)];
        assert_eq!(stages.map(is_undone), [false, true, false, true, true]);
    }

    #[test]
    fn a_clear_fall_on_one_kind_vetoes_a_gain_on_the_others() {
        let no = Question { question: "Is it?".into(), answers: vec!["no".into()], ..Question::default() };
        let with = |facts: Vec<Grade>, noes: usize| {
            [facts, (0..12).map(|n| Grade::of(&no, if n < noes { "No." } else { "Yes." }, false)).collect()].concat()
        };
        let live = with(grades(10, 40), 12);
        let reason = judge(Paired { live: &live, candidate: &with(grades(50, 0), 5) }, NONE, true).reason();
        assert!(reason.contains("Rejected: on held-out yes-or-no questions, worth changed by -116.7"), "{reason}");
        assert_eq!(decide(&live, &with(grades(50, 0), 10)), Decision::Promoted);
    }

    #[test]
    fn anchors_veto_a_gain_on_wrong_labels() {
        let gain = Paired { live: &grades(0, 50), candidate: &grades(50, 0) };
        let with_anchors = |right| judge(gain, Paired { live: &grades(40, 0), candidate: &grades(right, 0) }, true);
        assert_eq!([38, 37].map(|right| with_anchors(right).decision), [Decision::Promoted, Decision::Rejected]);
        assert!(with_anchors(37).reason().ends_with("of 50 built-in anchor questions it got 37 right, down from 40"));
    }

    #[test]
    fn a_pin_vetoes_only_a_right_answer_that_turns_wrong() {
        let vetoes = |answer: &str, replies: [&str; 2]| {
            let pins = [pinned("When does bay 4 close?", Some(answer))];
            let [live, candidate] = replies.map(|reply| [Grade::of(&pins[0], reply, false)]);
            broken_pin(&pins, Paired { live: &live, candidate: &candidate }).is_some()
        };
        let pairs = [
            ["17:40", "18:10"],
            ["17:40", "Bay 4 closes at 18:10."],
            ["It closes at 17:40.", "17:40"],
            ["noon", "18:10"],
        ];
        assert_eq!(pairs.map(|replies| vetoes("Bay 4 closes at 17:40.", replies)), [true, true, false, false]);
        let long = "Bay 4 closes at 17:40 on weekdays, once the last ferry has left and the ramp has been raised.";
        assert!(vetoes(long, [long, &long.replace("17:40", "18:10")]));
    }
}
