//! Which of the model's replies are given, which are replaced by a quotation, and which are refused.

use ragwell_answering::candidate::Flaw;
use ragwell_answering::{Asker, Request};
use ragwell_core::prompt::REFUSAL;

use crate::scripted::{BAY, RAMP, Script, in_document, passage, request};

const STOCK: &str =
    "| Part | Stock | Weight |\n| --- | --- | --- |\n| Cleat | 40 | 3 |\n| Fender | 12 | 9 |\n| Shackle | 75 | 1 |";

fn flaw_of(script: &Script, question: &str) -> Option<Flaw> {
    let answer = script.answer(&Request { asker: Asker::Evaluator, is_checked: true, ..request(question) });
    assert_eq!(answer.refused, answer.candidates[0].flaw.is_some(), "{answer:?}");
    answer.candidates[0].flaw
}

#[test]
fn a_borne_out_phrase_is_given_and_only_then_streamed() {
    let script = Script::guarded(
        [passage(&format!("{RAMP} {BAY}"), 8.0)],
        &["The text says that bay 4 closes at 17:40."],
        &["17:40"],
    );
    let answer = script.ask("When does bay 4 close?");
    assert_eq!((answer.answer.as_str(), answer.quoted), (BAY, false));
    assert_eq!((answer.citations[0].quote.as_str(), &answer.citations[0].supports[..]), (BAY, &[BAY.to_string()][..]));
    assert_eq!(*script.streamed.lock().unwrap(), BAY);
    assert!(answer.support > 0.8 && answer.candidates.is_empty() && !script.completions.borrow()[0].stream);
}

#[test]
fn a_made_up_number_gives_way_to_the_reader_s_sentence_or_to_a_refusal() {
    let script = Script::guarded([passage(BAY, 8.0)], &["Bay 4 closes at 18:10."], &["17:40"]);
    let answer = script.ask("When does bay 4 close?");
    assert_eq!((answer.answer.as_str(), answer.quoted), (BAY, true));

    let script = Script::guarded([passage(BAY, 8.0)], &["Bay 4 closes at 18:10."], &[]);
    let answer = script.ask("When does bay 4 close?");
    assert_eq!((answer.answer.as_str(), answer.closest[0].quote.as_str()), (REFUSAL, BAY));
    assert_eq!(*script.streamed.lock().unwrap(), "");
}

#[test]
fn an_answer_about_another_party_or_another_number_is_refused() {
    let lease = in_document("orme.md", "Lease with Orme Marine", "The lease ends on 3 May 2029.", 8.0);
    let script = Script::guarded([lease], &["3 May 2029"], &["3 May 2029"]);
    assert_eq!(flaw_of(&script, "When does the lease with Skua Holdings end?"), Some(Flaw::AbsentName));
    let script = Script::guarded([passage(BAY, 8.0)], &["17:40"], &["17:40"]);
    assert_eq!(flaw_of(&script, "When does bay 9 close?"), Some(Flaw::OtherThing));
}

#[test]
fn a_table_s_value_must_be_in_the_row_and_the_column_that_are_asked_for() {
    let asking = |reply| Script::guarded([passage(STOCK, 8.0)], &[reply], &["12"]);
    let question = "What is the stock of Fender?";
    let script = asking("12");
    assert_eq!(script.ask(question).citations[0].quote, "| Fender | 12 | 9 |");
    assert!(script.prompts()[0].starts_with("<user>Part: Fender; Stock: 12.\n"), "{:?}", script.prompts());
    assert_eq!(["75", "9"].map(|reply| flaw_of(&asking(reply), question)), [Some(Flaw::OtherCell); 2]);
}

#[test]
fn a_total_that_no_query_gives_is_refused_without_asking_the_model() {
    for question in ["What is the total stock?", "Which part has the lowest weight?"] {
        let answer = Script::guarded([passage(STOCK, 8.0)], &[], &[]).ask(question);
        assert!(answer.refused && answer.answer.contains("worked out from a table"), "{answer:?}");
    }
}

#[test]
fn a_yes_or_no_comes_with_its_sentence_and_never_against_it() {
    let rules = || [passage("Crew may use the ramp. Dogs may not board the ferry.", 8.0)];
    assert_eq!(
        Script::guarded(rules(), &["Yes"], &[]).ask("May crew use the ramp?").answer,
        "Yes. Crew may use the ramp."
    );
    for model in ["No", "Yes"] {
        let answer = Script::guarded(rules(), &[model], &[]).ask("May dogs board the ferry?");
        assert!(
            answer.answer == "No. Dogs may not board the ferry." || (answer.refused && model == "Yes"),
            "{answer:?}"
        );
    }
}

#[test]
fn a_sentence_that_fails_is_left_out_and_the_others_have_a_citation_each() {
    let reply = "Bay 4 closes at 17:40. Ana Reyes locks it at 23:00. The ramp is greased on Mondays.";
    let script = Script::guarded([passage(&format!("{RAMP} {BAY}"), 8.0)], &[reply], &[]);
    let answer = script.ask("Summarize the rules of the bay and the ramp");
    assert_eq!((answer.answer, answer.withheld), (format!("{BAY} {RAMP}"), 1));
    assert_eq!(Vec::from_iter(answer.citations.iter().map(|cited| cited.quote.as_str())), [BAY, RAMP]);
    assert_eq!(*script.streamed.lock().unwrap(), format!("{BAY} {RAMP}"));
}

#[test]
fn a_draft_keeps_its_courtesies_and_loses_what_it_made_up() {
    let reply = "Dear Tom,\n\nBay 4 closes at 17:40. It reopens at 05:00. Thank you for your patience.";
    let answer =
        Script::guarded([passage(BAY, 8.0)], &[reply], &[]).ask("Write an email to Tom about when bay 4 closes");
    assert_eq!(answer.answer, "Dear Tom,\n\nBay 4 closes at 17:40. Thank you for your patience.");
}

#[test]
fn a_caller_s_limits_cut_the_verified_reply_and_do_not_cause_a_refusal() {
    let asking = |max_tokens, stop: &[&str]| {
        let mut request = request("When does bay 4 close?");
        request.decoding.max_tokens = max_tokens;
        request.decoding.stop = stop.iter().map(|stop| stop.to_string()).collect();
        let answer = Script::guarded([passage(BAY, 8.0)], &[BAY], &["17:40"]).answer(&request);
        (answer.answer, answer.truncated)
    };
    assert_eq!(asking(Some(6), &[]), ("Bay 4".into(), true));
    assert_eq!(asking(Some(500), &[":40", "never"]), ("Bay 4 closes at 17".into(), false));
}
