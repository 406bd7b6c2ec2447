//! Improving's library, in the database.

use anyhow::Result;
use ragwell_improving::examples::holdout::Side;
use ragwell_improving::parts::Library;
use ragwell_improving::records::{FigureQuestions, Pin};
use ragwell_search::scope::note_on_restricted;
use ragwell_store::{Basis, Store};

use crate::pool;

pub struct StoredLibrary<'a>(pub &'a Store);

impl Library for StoredLibrary<'_> {
    fn revision(&self) -> Result<i64> {
        self.0.revision()
    }

    fn retractions(&self) -> Result<i64> {
        self.0.retractions()
    }

    fn kept_out(&self) -> Result<Vec<String>> {
        let collections = self.0.collection_records()?;
        Ok(collections.into_iter().filter(|collection| collection.kept_out).map(|collection| collection.name).collect())
    }

    fn notes_on_restricted(&self) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for collection in self.0.collection_records()? {
            if !collection.training && !collection.kept_out {
                notes.push(note_on_restricted(&collection.name));
            }
        }
        Ok(notes)
    }

    fn pins(&self) -> Result<Vec<Pin>> {
        let mut pins = Vec::new();
        for pin in self.0.pins()? {
            let is_outdated = matches!(pin.basis, Basis::Edited(_) | Basis::SetAside(_));
            pins.push(Pin { question: pin.question, answer: pin.answer, is_outdated });
        }
        Ok(pins)
    }

    fn count_figures(&self, limit: usize) -> Result<usize> {
        Ok(self.0.figures_to_write_on(limit.try_into()?)?.len())
    }

    fn figure_questions(&self) -> Result<FigureQuestions> {
        let pool = pool::load(self.0)?;
        let training = pool.about_figures(Side::Training).map(|example| example.id).collect();
        let gate = pool.about_figures(Side::Gate).map(|example| example.id).collect();
        Ok(FigureQuestions { training, gate })
    }

    fn newest_example(&self) -> Result<Option<i64>> {
        Ok(self.0.examples()?.last().map(|example| example.id))
    }

    fn memo(&self, name: &str) -> Result<Option<String>> {
        self.0.memo(name)
    }

    fn put_memo(&self, name: &str, value: Option<&str>) -> Result<()> {
        self.0.put_memo(name, value)
    }

    fn sources_of_answer(&self, answer: &str) -> Result<Vec<String>> {
        self.0.sources_of_answer(answer)
    }

    fn sources_showing(&self, figure: &str) -> Result<Vec<String>> {
        self.0.sources_showing(figure)
    }

    fn may_learn_from(&self, source: &str) -> Result<bool> {
        self.0.may_learn_from(source)
    }
}
