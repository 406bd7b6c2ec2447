//! The documents whose text is in a run's data.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use ragwell_store::{Chunk, RunSource, Store};
use ragwell_task::Passage;
use ragwell_task::images::Image;

use crate::curator::Dataset;

/// Enough to find a renamed document by, though lessons change numbers in some.
const PASSAGES_KEPT: usize = 8;

pub(super) fn of(dataset: &Dataset, store: &Store) -> Result<Vec<RunSource>> {
    let Dataset { examples, prompts, choices, validation_examples, validation, gate, .. } = dataset;
    let mut sources = Sources::default();
    let mut earlier_answers = BTreeSet::new();
    let mut figures = BTreeSet::new();
    for example in examples.iter().chain(prompts).chain(choices) {
        let offered = example.choice.iter().flat_map(|choice| &choice.passages).map(|(passage, _)| passage);
        for passage in example.passages.iter().chain(offered) {
            sources.add_passage(passage, true);
        }
        earlier_answers
            .extend(example.history.iter().filter(|turn| turn.role == "assistant").map(|turn| &turn.content));
        for sight in &example.images {
            if let Image::Figure { figure } = &sight.image {
                figures.insert(figure);
            }
        }
    }
    for answer in earlier_answers {
        for source in store.sources_of_answer(answer)? {
            // The same few words may have come from a closed collection too, but not into this run.
            if store.may_learn_from(&source)? {
                sources.add(&source, true);
            }
        }
    }
    for figure in figures {
        for source in store.sources_showing(figure)? {
            // A copy in a closed collection was not the one that was learned from.
            if store.may_learn_from(&source)? {
                sources.add(&source, true);
            }
        }
    }
    for passage in validation_examples.iter().flat_map(|example| &example.passages) {
        sources.add_passage(passage, false);
    }
    // A labelled row's `source` is its author's word, and none of the document's text comes with it.
    if dataset.curation.is_some() {
        for source in gate.iter().chain(validation).flat_map(|question| &question.source) {
            sources.add(source, false);
        }
    }
    Ok(sources.0.into_values().collect())
}

#[derive(Default)]
struct Sources(BTreeMap<String, RunSource>);

impl Sources {
    fn add(&mut self, source: &str, trained: bool) -> &mut RunSource {
        let entry =
            self.0.entry(source.into()).or_insert_with(|| RunSource { source: source.into(), ..RunSource::default() });
        entry.trained |= trained;
        entry
    }

    fn add_passage(&mut self, Passage { source, title, text, figure, .. }: &Passage, trained: bool) {
        // A context that came with its row is named by its title, and is no document.
        if !source.starts_with('/') {
            return;
        }
        let digests = &mut self.add(source, trained).passages;
        if digests.len() < PASSAGES_KEPT {
            let digest =
                Chunk { title: title.clone(), text: text.clone(), picture: figure.clone(), ..Chunk::default() }
                    .digest();
            if !digests.contains(&digest) {
                digests.push(digest);
            }
        }
    }
}
