//! Worked cases of each rule for a right reply.

use ragwell_core::{Question, Style};
use ragwell_datasets::correctness::{Correctness, OutcomeShares};

fn labelled(question: &str, answers: &[&str]) -> Question {
    let answers = answers.iter().map(|answer| answer.to_string()).collect();
    Question { question: question.into(), answers, ..Question::default() }
}

#[track_caller]
fn check(question: &Question, right: &[&str], wrong: &[&str]) {
    for reply in right {
        assert_eq!(Correctness::of(question, reply, false), Correctness::Right, "{reply}");
    }
    for reply in wrong {
        assert_eq!(Correctness::of(question, reply, false), Correctness::Wrong, "{reply}");
    }
}

/// The text after `count` words of padding.
fn padded(count: usize, text: &str) -> String {
    format!("{}{text}", "well ".repeat(count))
}

#[test]
fn a_refusal_is_right_only_where_there_is_no_answer() {
    let refusal = "The documents do not say.";
    assert_eq!(Correctness::of(&labelled("Who?", &[]), refusal, true), Correctness::Right);
    assert_eq!(Correctness::of(&labelled("What?", &["documents"]), refusal, true), Correctness::Refused);
    check(&labelled("Who?", &[]), &[], &["Ines Kaur", ""]);
}

#[test]
fn a_yes_or_a_no_must_be_the_first_word() {
    let question = labelled("Are dogs allowed?", &["No."]);
    check(&question, &["no", "No, they are not."], &["Yes, no dogs are allowed.", "Not at all.", ""]);
    check(&Question { style: Style::Full, ..question }, &["No, they are not."], &["Yes, they are."]);
}

#[test]
fn a_number_may_be_rounded_or_spelled_out_but_a_year_is_exact() {
    let fare = labelled("What did the refit cost?", &["$4,250 thousand"]);
    check(&fare, &["4250", "It cost $4,271.", "About 4,229.5 in all"], &["4,272", "-4250", "Order B4250", "0.4250"]);
    check(&labelled("How many berths are there?", &["12"]), &["Twelve.", "Berths 1-12"], &["Eleven.", "120"]);
    check(&labelled("What was the change?", &["-3.5%"]), &["−3.5 %", "It was -$3.50."], &["3.5%"]);
    check(&labelled("When was it built?", &["1987"]), &["In 1987."], &["In 1988."]);
}

#[test]
fn a_number_must_stand_in_the_first_sentence_among_few_others() {
    check(
        &labelled("How many ferries left bay 4 in 2025?", &["70"]),
        &["In 2025, bay 4 saw 70: 30 by day and 40 by night.", "70. Others saw 10, 20, 30 and 40."],
        &["10, 20, 30 or 70", "Many did. There were 70.", "Ferries:\n70"],
    );
    check(&labelled("How many cranes has bay 4?", &["4"]), &["4", "Bay 4 has four."], &["Bay 4 has 2."]);
}

#[test]
fn a_phrase_must_stand_in_the_first_forty_words() {
    let question = labelled("Who holds the key?", &["the harbour master", "Zoë Kaur"]);
    check(
        &question,
        &["A Harbour-Master does.", "It is Zoe\u{308} Kaur's.", &padded(38, "harbour master")],
        &["The master of the harbour", "Harbour masters", &padded(39, "harbour master")],
    );
    check(&labelled("How long is the pier?", &["1,200 metres"]), &["1200 metres"], &["200 metres"]);
}

#[test]
fn a_list_needs_every_item_in_any_order() {
    check(&labelled("What is stored?", &["rope, paint, tar"]), &["Tar, rope and paint."], &["Rope and paint."]);
}

#[test]
fn a_choice_from_the_question_must_lead_the_reply() {
    check(
        &labelled("Which is older, the Marigold or the Tern?", &["Tern"]),
        &["The Tern.", "It is surely the Tern."],
        &["The Marigold is older than the Tern."],
    );
}

#[test]
fn a_long_answer_needs_half_of_the_key_words_that_the_question_lacks() {
    // The key words are "bring", "photograph", "receipt" and "office".
    let reference = "To renew your permit, you may bring a photograph and your receipt to the office.";
    check(
        &labelled("How do I renew my permit?", &[reference]),
        &["Take photographs and receipts.", &padded(78, "photograph receipt")],
        &["To renew your permit, you may go to the office.", &padded(79, "photograph receipt")],
    );
    let full = Question { style: Style::Full, ..labelled("Is the ramp greased?", &["The ramp is greased."]) };
    check(&full, &["It is greased."], &["It is painted."]);
}

#[test]
fn shares_are_percentages() {
    let shares = OutcomeShares::of(&[Correctness::Right, Correctness::Wrong, Correctness::Right, Correctness::Refused]);
    assert_eq!((shares.count, shares.right, shares.refused, shares.wrong), (4, 50.0, 25.0, 25.0));
    assert_eq!(OutcomeShares::of(&[]).right, 0.0);
}
