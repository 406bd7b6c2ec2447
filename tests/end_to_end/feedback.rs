//! Thumbs, corrections and pins.

use crate::*;

#[test]
fn a_correction_answers_at_once_until_it_is_withdrawn_or_its_passage_changes() {
    let desk = Desk::with_toy_model();
    desk.add_handbook();
    let first = desk.json(&["ask", BAY_4]);
    let (id, is_corrected) = (text(&first["id"]), || desk.json(&["ask", BAY_4])["corrected"] == true);
    let correct = ["feedback", id, "down", "--correction", "At 17:40."];
    assert_eq!(desk.json(&correct)["recorded"], true);
    let reply = desk.json(&["ask", "when does  Bay 4 close"]);
    assert!(reply["answer"] == "At 17:40." && reply["corrected"] == true, "{reply}");
    assert_eq!(reply["citations"][0]["quote"], "Bay 4 closes at 17:40.");
    assert!(desk.words(&["ask", BAY_4], "").contains("a correction"));
    assert_eq!(desk.json(&["ask", "When does bay 5 close?"])["corrected"], false);

    desk.json(&["feedback", id, "withdraw"]);
    assert!(!is_corrected());
    desk.assert_fails(&["feedback", id, "withdraw"], 1, &["has no feedback"]);
    desk.assert_fails(&["feedback", "nonesuch", "up"], 1, &["there is no answer `nonesuch`"]);
    desk.assert_fails(&["feedback", id, "down", "--correction= "], 1, &["is empty"]);

    desk.json(&correct);
    desk.json(&["pins", "add", BAY_4, "17:40"]);
    desk.write("docs/dock.md", DOCK.replace("17:40", "18:10"));
    desk.json(&["add", "docs"]);
    assert!(!is_corrected());
    for list in ["corrections", "pins"] {
        assert_eq!(desk.json(&[list])[list][0]["flagged"], true);
    }
    desk.json(&["remove", "docs/dock.md"]);
    assert!(["corrections", "pins"].iter().all(|name| list(&desk.json(&[name])[name]).is_empty()));
}

#[test]
fn chat_rates_corrects_and_pins_the_last_answer() {
    let desk = Desk::with_toy_model();
    desk.add_handbook();
    let (replies, _) =
        desk.chat(&format!("/up\n{BAY_4}\n/down\n/correct 17:40\n/pin\n/new\n{BAY_4}\n/withdraw\n{BAY_4}\n"));
    assert!(text(&replies[0]["error"]).contains("ask something first"), "{replies:?}");
    assert!(replies[2]["recorded"] == true && replies[4]["pins"][0]["answer"] == "17:40", "{replies:?}");
    let (refused, _) = desk.chat(&format!("{BAY_4}\n/down that's wrong\n/down\n/pin\nWhy is that?\n/pin aft\n"));
    for (at, remedy) in [(1, "/correct"), (3, "`/pin 17:40`"), (5, "pins add")] {
        assert!(text(&refused[at]["error"]).contains(remedy), "{refused:?}");
    }
    assert!(replies[5]["answer"] == "17:40" && replies[7]["corrected"] == false, "{replies:?}");
}

#[test]
fn a_pin_vetoes_an_adapter_that_is_better_on_everything_else() {
    let desk = Desk::with_toy_model();
    desk.add_handbook();
    let train = |answer| {
        desk.write_lesson("lesson.jsonl", answer);
        desk.json(&["train", "--data=lesson.jsonl", "--set=sft.epochs=6", "--set=train.refusals=0"])
    };
    assert_eq!(train("aft")["promoted"], true);
    let said = desk.json(&["ask", BAY_4])["answer"].clone();
    let pins = desk.json(&["pins", "add", BAY_4, text(&said)]);
    let report = train("below");
    assert!(report["promoted"] == false && text(&report["reason"]).contains(BAY_4), "{report}");
    desk.json(&["pins", "remove", text(&pins["pins"][0]["id"])]);
    assert_eq!(train("below")["promoted"], true);
}
