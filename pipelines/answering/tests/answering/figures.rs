//! Attached images, and the library's figures.

use ragwell_answering::Request;
use ragwell_core::images::Image;
use ragwell_core::{AdapterSet, Modality, Passage};

use crate::scripted::{BAY, RAMP, Script, in_file, passage, request};

fn figure(caption: &str, relevance: f32) -> Passage {
    Passage { figure: Some("picture".into()), ..passage(caption, relevance) }
}

fn seeing(passages: impl IntoIterator<Item = Passage>) -> Script {
    Script { vision: Some(Modality::Image), ..Script::new(passages, &["red"]) }
}

fn with_images(count: usize) -> Request {
    let mut request = request("What colour is it?");
    request.question.images = vec![Image::Sent("data:,".into()); count];
    request
}

#[test]
fn an_attached_image_needs_no_library_and_is_neither_checked_nor_trained_on() {
    let script = seeing([]);
    let answer = script.answer(&with_images(1));
    assert_eq!((answer.answer.as_str(), answer.images_read, answer.support), ("red", 1, 0.0));
    assert_eq!(script.completions.borrow()[0].modality, Modality::Image);
    assert_eq!(*script.recorded.borrow(), [(Vec::<String>::new(), None)]);
}

#[test]
fn a_chart_s_reading_is_held_against_its_printed_text() {
    let asking = |reply, question: &str| {
        let script = Script {
            vision: Some(Modality::Image),
            printed: Some("Tern 41.5\nSkua 17"),
            ..Script::guarded([], &[reply], &[])
        };
        let mut request = with_images(1);
        request.question.question = question.into();
        script.answer(&request)
    };
    let printed = asking("41.5", "What is the value of Tern?");
    assert!(
        printed.answer == "41.5" && printed.support > asking("44.5", "What is the value of Tern?").support,
        "{printed:?}"
    );
}

#[test]
fn arithmetic_on_a_chart_is_done_by_the_program() {
    let asking = |replies| {
        let script = Script {
            vision: Some(Modality::Image),
            printed: Some("Tern 41.5\nSkua 17"),
            ..Script::guarded([], replies, &[])
        };
        let mut request = with_images(1);
        request.question.question = "What is the difference between Tern and Skua?".into();
        script.answer(&request)
    };
    let expected = "24.5.\nThat is the difference between 41.5 (Tern) and 17 (Skua), as read from the chart.";
    assert_eq!(asking(&["41.5.", "17%."]).answer, expected);
    assert!(asking(&["41.5.", "Blue."]).refused);
}

#[test]
fn only_passages_that_bear_strongly_go_with_an_attached_image() {
    let script = seeing([passage(BAY, 0.5), passage(RAMP, -0.5)]);
    script.answer(&with_images(1));
    assert_eq!(script.recorded.borrow()[0].0, [BAY]);
}

#[test]
fn images_that_no_model_may_read_are_an_error() {
    assert!(Script::new([], &[]).error(&with_images(1)).contains("`scripted` is a text-only model"));
    assert!(seeing([]).error(&with_images(9)).contains("there are 9 images"));
    let adapter_set = AdapterSet::only(Modality::Text, Some("a1".into()));
    assert!(seeing([]).error(&Request { adapter_set, ..with_images(1) }).contains("the adapter belongs to"));
}

#[test]
fn a_figure_that_ranks_first_is_looked_at_and_cited_first() {
    let script = seeing([passage(RAMP, 1.0), figure("Figure 2: The ramp", 3.0)]);
    let answer = script.answer(&request("What colour is the ramp?"));
    assert_eq!((answer.images_read, answer.passages_read), (1, 2));
    assert_eq!(answer.citations[0].figure.as_deref(), Some("picture"));
    assert_eq!(script.completions.borrow()[0].images, [Image::Figure { figure: "picture".into() }]);
}

#[test]
fn a_figure_that_is_asked_for_by_its_number_comes_alone() {
    let script = seeing([passage(RAMP, 3.0), figure("Figure 2: The ramp", -8.0)]);
    assert_eq!(script.answer(&request("What is in Figure 2?")).images_read, 1);
    assert_eq!(script.recorded.borrow()[0].0, ["Figure 2: The ramp"]);
}

#[test]
fn the_text_model_reads_the_caption_if_its_adapter_was_named_or_no_picture_can_be_shown() {
    let library = [figure("Figure 2: The ramp is red", 3.0)];
    let question = || request("What colour is the ramp?");
    let adapter_set = AdapterSet::only(Modality::Text, Some("a1".into()));
    assert_eq!(seeing(library.clone()).answer(&Request { adapter_set, ..question() }).images_read, 0);
    assert_eq!(Script::new(library.clone(), &["red"]).answer(&question()).images_read, 0);

    let broken = Script { is_vision_broken: true, ..seeing(library) };
    let answer = broken.answer(&question());
    assert_eq!((answer.answer.as_str(), answer.images_read, answer.passages_read), ("red", 0, 1));
    assert!(broken.notes.lock().unwrap()[0].starts_with("figures are known only by their captions"));
}

#[test]
fn a_summary_looks_at_a_picture_only_if_the_file_has_nothing_else() {
    assert_eq!(seeing([figure("", -9.0)]).answer(&in_file("Summarize")).images_read, 1);
    assert_eq!(seeing([figure("Figure 2: The ramp", 9.0)]).answer(&in_file("Summarize")).images_read, 0);
}
