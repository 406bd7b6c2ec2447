//! Stage `context`, with the real embedder.

use ragwell_core::Passage;
use ragwell_core::context_gate::{Choice, CutOff, Offered};
use ragwell_core::example::Example;
use ragwell_core::prompt::Limits;
use ragwell_inference::{Embedder, EncoderOptions};
use ragwell_training::stages::context::{Context, ContextSettings, Tools};
use ragwell_weights::adapter_files;
use ragwell_weights::base::BaseModel;
use ragwell_weights::hub::Hub;

use crate::lesson::Lesson;
use crate::*;

pub const SETTINGS: ContextSettings = ContextSettings {
    align_weight: 0.5,
    share: 1.0,
    learning_rate: 5e-3,
    gate_learning_rate: 2e-2,
    batch: 2,
    epochs: 12,
    samples: 3,
    sample_tokens: 5,
    retrieval_weight: 0.3,
    consistency_weight: 0.4,
    ranking_weight: 0.2,
};

/// The reranker puts an advertisement first.
fn choice(embedder: &Embedder, locker: usize) -> Choice {
    let texts = [format!("Buy cake number {locker} now!"), format!("Locker {locker} is aft.")];
    let ranked =
        |(text, score): (&String, f32)| Passage { text: text.clone(), relevance: Some(score), ..Passage::default() };
    let passages = texts.iter().zip([1.0, 0.0]).map(ranked);
    Choice {
        embedder: embedder.hash.clone(),
        query: embedder.embed_query(&format!("Where is locker {locker}?")).unwrap(),
        passages: passages
            .zip(embedder.embed_passages(&texts).unwrap())
            .map(|(passage, vector)| Offered::new(passage, vector))
            .collect(),
        cut_off: CutOff { passages: 1, margin: 5.0 },
    }
}

#[test]
fn the_gate_learns_to_overrule_the_reranker_and_is_part_of_its_adapter() {
    let hub = Hub::from_environment(PathBuf::from(std::env::var("HOME").unwrap()).join(".cache/ragwell"));
    let options = EncoderOptions { device: Device::Cpu, threads: 1, rounded: true };
    let embedder = Embedder::load("sentence-transformers/all-MiniLM-L6-v2", &hub, options, &|_, _, _| Ok(())).unwrap();
    let mut lesson = Lesson::new(&["aft"; 8]);
    for (locker, example) in lesson.examples.iter_mut().enumerate() {
        let question = format!("Where is locker {locker}?");
        *example = Example { question, choice: Some(choice(&embedder, locker)), ..example.clone() };
    }
    let limits = &|_| Limits { context: 512, answer: 8, passages: 100, is_closed_book: false };
    let tools = Tools { limits, token_vectors: &|texts| embedder.token_vectors(texts) };
    let stage = Context::new(lesson.data(), SETTINGS, tools, usize::MAX);
    let (trained, records) = lesson.train(&stage, &lesson.untrained());

    let unseen = choice(&embedder, 31);
    let shown = [None, trained.adapter.gate.as_ref()].map(|gate| unseen.shown(gate).remove(0));
    assert!(
        shown[0].text.contains("cake") && shown[1].text.contains("aft") && shown[1].weight > Some(0.5),
        "{shown:?}"
    );
    let (first, last) = (&records[0], &records[records.len() - 1]);
    assert!(
        ["retrieval_loss", "ranking_loss", "level_loss"].iter().all(|name| last[name] < first[name]),
        "{records:?}"
    );
    // At first every sample rambles on, and none counts.
    assert!(first["consistency_loss"] == 0.0 && trained.summary.notes[0].contains("cut off"), "{first:?}");
    assert!(records.iter().any(|record| record["consistency_loss"] > 0.1), "{records:?}");
    lesson.assert_resumes(&stage, &lesson.untrained());

    // No passage holds a "yes", so only the row can say which one the answer needs.
    for (supporting, level_loss) in [(vec!["Lockers".to_string()], first["level_loss"]), (Vec::new(), 0.0)] {
        for example in &mut lesson.examples {
            example.choice.iter_mut().for_each(|choice| choice.passages[1].passage.title = "Lockers".into());
            (example.references, example.supporting) = (vec!["yes".into()], supporting.clone());
        }
        let (_, records) = lesson.train(&Context::new(lesson.data(), SETTINGS, tools, 1), &lesson.untrained());
        assert_eq!(records[0]["level_loss"], level_loss);
    }

    // Where two versions read alike, only a cue tells them apart.
    for example in &mut lesson.examples {
        let Choice { passages, .. } = example.choice.as_mut().unwrap();
        passages[0].vector = passages[1].vector.clone();
        passages[0].cues.superseded = 1.0;
        example.evidence = vec![passages[1].passage.text.clone()];
    }
    let (taught, _) = lesson.train(&Context::new(lesson.data(), SETTINGS, tools, usize::MAX), &lesson.untrained());
    let versions = lesson.examples[0].choice.as_ref().unwrap();
    assert!(versions.shown(taught.adapter.gate.as_ref())[0].text.contains("aft"));

    let base = BaseModel::locate(lesson.fixture.model.path.to_str().unwrap(), &hub, &|_, _, _| Ok(())).unwrap();
    let (folder, adapter) = (tempfile::tempdir().unwrap(), trained.adapter);
    let path = folder.path().join("adapter.safetensors");
    adapter_files::save(&adapter, &base, &path).unwrap();
    assert!(
        adapter_files::load(&path, &base).unwrap() == adapter
            && adapter_files::load_gate(&path).unwrap() == adapter.gate
    );
    assert_ne!(adapter.id(&base.hash), adapter.without_gate().id(&base.hash));
}
