//! The documents whose text is in a run's data. Removing one of them retires the run and its adapter.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use ragwell_core::images::Image;
use ragwell_core::{Passage, PassageId};

use crate::examples::dataset::Dataset;
use crate::parts::Library;
use crate::records::RunSource;

/// This many passages are enough to find a renamed document by, though lessons change numbers in some.
const PASSAGES_KEPT: usize = 8;

pub fn sources_of(dataset: &Dataset, library: &dyn Library) -> Result<Vec<RunSource>> {
    let mut sources = Sources::default();
    let mut earlier_answers = BTreeSet::new();
    let mut figures = BTreeSet::new();
    for example in dataset.examples.iter().chain(&dataset.prompts).chain(&dataset.choices) {
        let offered = example.choice.iter().flat_map(|choice| choice.offered());
        for passage in example.passages.iter().chain(offered) {
            sources.add_passage(passage, true);
        }
        for turn in example.history.iter().filter(|turn| turn.role == "assistant") {
            earlier_answers.insert(&turn.content);
        }
        for shown in &example.images {
            if let Image::Figure { figure } = &shown.image {
                figures.insert(figure);
            }
        }
    }
    for answer in earlier_answers {
        sources.add_learnable(library.sources_of_answer(answer)?, library)?;
    }
    for figure in figures {
        sources.add_learnable(library.sources_showing(figure)?, library)?;
    }
    for passage in dataset.validation_examples.iter().flat_map(|example| &example.passages) {
        sources.add_passage(passage, false);
    }
    // A labelled row's `source` is its author's word, and none of the document's text comes with it.
    if dataset.curation.is_some() {
        for source in dataset.gate.iter().chain(&dataset.validation).flat_map(|question| &question.source) {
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

    /// The same words or the same picture may stand in a closed collection too, but did not come into the run from it.
    fn add_learnable(&mut self, sources: Vec<String>, library: &dyn Library) -> Result<()> {
        for source in sources {
            if library.may_learn_from(&source)? {
                self.add(&source, true);
            }
        }
        Ok(())
    }

    fn add_passage(&mut self, passage: &Passage, trained: bool) {
        // A context that came with its row is named by its title, and is no document.
        if !passage.source.starts_with('/') {
            return;
        }
        let digests = &mut self.add(&passage.source, trained).passages;
        if digests.len() < PASSAGES_KEPT {
            // The passage's own id is missing in a dataset that an earlier release stored.
            let digest = PassageId::of(&passage.title, &passage.text, passage.figure.as_deref()).as_str().to_string();
            if !digests.contains(&digest) {
                digests.push(digest);
            }
        }
    }
}
