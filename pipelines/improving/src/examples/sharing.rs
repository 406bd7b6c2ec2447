//! Shows the rows about one passage the same passages, so that `sft` computes those once for all of them.

use std::collections::HashMap;

use ragwell_core::images::Image;
use ragwell_core::{Passage, Question};

use super::drafts::{Draft, holds_any};

struct Bundle {
    number: usize,
    passages: Vec<Passage>,
}

#[derive(Default)]
pub struct Bundler {
    /// The bundles by their file, and by the titled text or the images that they are about. A passage's id would not
    /// do, since the pieces of a long passage share it.
    open: HashMap<(usize, String), Vec<Bundle>>,
    count: usize,
}

/// Earlier turns stand before the passages, so such prompts have no start in common. A person's pair, and a label
/// for several given contexts, hold for just those passages.
pub fn may_share(row: &Question) -> bool {
    row.history.is_empty() && row.rejected.is_none() && row.contexts.len() <= 1
}

impl Bundler {
    /// The number of a bundle for one row.
    pub fn alone(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    /// The number of the bundle for a row about these images.
    pub fn place_by_images(&mut self, file: usize, images: &[Image]) -> usize {
        let number = self.alone();
        let key = images.iter().map(Image::id).collect();
        let known = self.open.entry((file, key)).or_insert(vec![Bundle { number, passages: Vec::new() }]);
        known[0].number
    }

    /// The number of the bundle for a row with these answers. If that is an earlier row's, `draft` takes its passages.
    pub fn place(&mut self, file: usize, answers: &[String], draft: &mut Draft) -> usize {
        let number = self.alone();
        let is_refusal = draft.references.is_empty();
        let Some(subject) = draft.subject() else { return number };
        // An answer in the labeller's own words may need any of its passages.
        if !is_refusal && draft.passages.len() > 1 && !holds_any(answers, subject) {
            return number;
        }
        let suits = |bundle: &&Bundle| !is_refusal || !bundle.passages.iter().any(|one| holds_any(answers, one));
        let known = self.open.entry((file, subject.titled())).or_default();
        if let Some(bundle) = known.iter().find(suits) {
            draft.passages = bundle.passages.clone();
            return bundle.number;
        }
        known.push(Bundle { number, passages: draft.passages.clone() });
        number
    }
}

#[cfg(test)]
mod tests {
    use ragwell_core::{Context, Turn};

    use super::*;
    use crate::examples::drafts::{Mix, draft};

    #[test]
    fn rows_about_a_passage_share_a_prompt_that_holds_each_answer_and_no_withheld_one() {
        let candidates = Vec::from_iter((0..6).map(|n| Passage { text: format!("Bay {n}."), ..Passage::default() }));
        let mix = Mix { passages: 3, refusals: 0.3, full_answers: 0.0 };
        let mut bundler = Bundler::default();
        let mut shown = HashMap::new();
        let mut refusals = 0;
        for n in 0..300 {
            let row = Question { answers: vec![(n % 6).to_string()], ..Question::default() };
            let mut draft = draft(&row, &candidates, mix, &mut ragwell_core::random(0, "", n));
            let bundle = bundler.place(0, &row.answers, &mut draft);
            let is_held = draft.passages.iter().any(|passage| holds_any(&row.answers, passage));
            assert_eq!(is_held, !draft.references.is_empty(), "{draft:?}");
            assert_eq!(*shown.entry(bundle).or_insert(draft.passages.clone()), draft.passages);
            refusals += usize::from(!is_held);
        }
        assert!(shown.len() < 15 && refusals > 60, "{} bundles and {refusals} refusals", shown.len());
    }

    #[test]
    fn other_files_other_titles_and_answers_that_need_more_keep_apart() {
        let passage =
            |title: &str, text: &str| Passage { title: title.into(), text: text.into(), ..Passage::default() };
        let mix = Mix { passages: 2, refusals: 0.0, full_answers: 0.0 };
        let mut bundler = Bundler::default();
        let place = |(file, title, answers): (usize, &str, &[&str])| {
            let row = Question { answers: answers.iter().map(|one| one.to_string()).collect(), ..Question::default() };
            let candidates = [passage(title, "Shut on Mondays."), passage("", "Ask Ana.")];
            bundler.place(file, &row.answers, &mut draft(&row, &candidates, mix, &mut ragwell_core::random(0, "", 0)))
        };
        let day: &[&str] = &["Mondays"];
        let both: &[&str] = &["Shut on Mondays; Ana"];
        let rows = [(0, "Bay 4", day), (1, "Bay 4", day), (0, "Bay 7", day), (0, "Bay 4", both), (0, "Bay 4", &[])];
        assert_eq!(rows.map(place), [1, 2, 3, 4, 1]);

        let contexts = vec![Context { title: String::new(), text: "Tea.".into() }; 2];
        let rows = [
            Question { contexts: contexts[..1].into(), ..Question::default() },
            Question { contexts, ..Question::default() },
            Question { history: vec![Turn::new("user", "Who?")], ..Question::default() },
            Question { rejected: Some("Fridays".into()), ..Question::default() },
        ];
        assert_eq!(rows.each_ref().map(may_share), [true, false, false, false]);
    }
}
