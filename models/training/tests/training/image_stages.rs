//! Every stage on questions that only their images answer.

use ragwell_core::Style;
use ragwell_core::example::Example;
use ragwell_core::images::PromptImage;
use ragwell_core::prompt::{self, Limits, Request};
use ragwell_training::stages::context::{Context, Tools};
use ragwell_training::stages::cream::Cream;
use ragwell_training::stages::dapo::Dapo;
use ragwell_training::stages::sft::{Sft, SftSettings};

use super::lesson::{CREAM, DAPO, Lesson, Record, SFT};
use super::vision::{Smol, picture, sight};

const LIMITS: Limits = Limits { context: 512, answer: 8, passages: 64, is_closed_book: false };

/// It needs the model's files for as long as it lives.
fn lesson() -> (Lesson, Smol) {
    let (smol, mut examples) = (Smol::open(), Vec::new());
    for (name, answer) in [("chart.png", "0"), ("circle.png", "1"), ("triangle.png", "2")] {
        let images =
            vec![PromptImage { features: smol.features(name, 32).1, ..sight(&*smol.vision, &picture(name), 32) }];
        for question in ["Which?", "What?"] {
            let request = Request { question, history: &[], images: &images, style: Style::Short, limits: LIMITS };
            examples.push(Example {
                question: question.into(),
                prompt: prompt::build(&smol.tokenizer, request, &[]).unwrap().ids,
                images: images.clone(),
                target: smol.tokenizer.encode_answer(answer).unwrap(),
                references: vec![answer.into()],
                style: Style::Short,
                ..Example::default()
            });
        }
    }
    let Smol { fixture, tokenizer, .. } = Smol::open();
    (Lesson { fixture, tokenizer, examples, previous: None }, smol)
}

fn last(records: &[Record], name: &str) -> f64 {
    records.iter().rev().filter_map(|record| record.get(name)).take(5).sum::<f64>() / 5.0
}

#[test]
fn sft_learns_from_the_image_and_the_image_losses_fall_only_when_they_are_on() {
    let (lesson, _files) = lesson();
    let stage = |align_weight, modal_weight| {
        Sft::new(
            lesson.data(),
            &[],
            SftSettings { epochs: 80, batch: 6, align_weight, modal_weight, ..SFT },
            usize::MAX,
        )
    };
    let [on, faint, off] = [(0.5, 0.3), (1e-9, 1e-9), (0.0, 0.0)]
        .map(|(align, modal)| lesson.train(&stage(align, modal), &lesson.untrained()).1);
    // Without the images, the best guess among three answers would cost ln 3 over three tokens.
    assert!(
        last(&off, "loss") < 0.3 && off.iter().all(|record| !record.contains_key("align_loss")),
        "{:?}",
        off.last()
    );
    for name in ["align_loss", "modal_loss"] {
        assert!(last(&on, name) < 0.5 * last(&faint, name), "{name}: {} and {}", last(&on, name), last(&faint, name));
    }
    lesson.assert_resumes(
        &Sft::new(lesson.data(), &[], SftSettings { epochs: 6, ..SFT }, usize::MAX),
        &lesson.untrained(),
    );
}

#[test]
fn the_later_stages_go_on_from_there() {
    let (lesson, _files) = lesson();
    let (weak, _) = lesson.train(&lesson.sft(40), &lesson.untrained());
    let lesson = Lesson { previous: weak.halfway, ..lesson };

    let tools = Tools { limits: &|_| LIMITS, token_vectors: &|_| anyhow::bail!("an image has no words to compare") };
    let (trained, records) =
        lesson.train(&Context::new(lesson.data(), super::context::SETTINGS, tools, usize::MAX), &weak.adapter);
    assert!(
        trained.adapter.gate.is_none() && records.iter().any(|record| record.contains_key("align_loss")),
        "{records:?}"
    );

    let (_, records) = lesson.train(&Dapo::new(lesson.data(), DAPO), &weak.adapter);
    // Only the image reward goes over 1.
    assert!(last(&records, "reward") > 1.0, "{records:?}");
    lesson.assert_resumes(
        &Dapo::new(lesson.data(), ragwell_training::stages::dapo::DapoSettings { epochs: 6, ..DAPO }),
        &weak.adapter,
    );

    let (trained, _) = lesson.train(&Cream::new(lesson.data(), CREAM), &weak.adapter);
    assert!(trained.summary.steps > 0, "{:?}", trained.summary);
}
