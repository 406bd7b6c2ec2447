//! Yes-or-no questions about what the documents allow, forbid and require. No model writes them, so there are enough even
//! where the writer has little success, as with contracts. They are only held out: a model could learn from their
//! few patterns to say no to every "May…?".

use anyhow::Result;
use ragwell_answering::english::proposing::of_rule;
use ragwell_answering::text::{keys, share};
use ragwell_core::{Passage, Question, Random};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::duplicates::Distinct;
use super::holdout::Side;
use super::parts::Parts;
use super::pool::Pool;
use super::sources::sources;
use super::variants::{context, other_sentences};

/// The share of rules that are asked of their passage without them.
const NEAR_MISSES: f64 = 0.25;
/// A sentence with more than this share of the question's words may decide it too.
const RELATED: f64 = 0.5;

pub struct Rule {
    pub side: Side,
    /// Its id is empty, since it is not stored.
    pub row: Question,
}

/// One question for each held-out rule, in an order that changes whenever the gate has been used.
pub fn rules(pool: &Pool, parts: &Parts) -> Result<Vec<Rule>> {
    if !parts.answering.settings.guards_replies() {
        return Ok(Vec::new());
    }
    let uses: u32 = pool.examples.iter().map(|one| one.stored.gate_uses).sum();
    let mut sources = sources(parts)?.usable;
    sources.retain(|source| source.side != Side::Training);
    // Their own order changes with every round of writing.
    sources.sort_by_cached_key(|source| source.passage.titled());
    let mut random = parts.random("rules", uses.into());
    let mut known = Distinct::default();
    let mut rules = Vec::new();
    for source in sources {
        for sentence in &source.sentences {
            if let Some(row) = row(sentence, &source.passage, &mut random)
                && known.insert(sentence)
            {
                rules.push(Rule { side: source.side, row });
            }
        }
    }
    rules.shuffle(&mut random);
    Ok(rules)
}

fn row(sentence: &str, passage: &Passage, random: &mut Random) -> Option<Question> {
    let (question, is_so) = of_rule(sentence)?.choose(random)?.clone();
    let row = Question { question, source: Some(passage.source.clone()), ..Question::default() };
    let asked = keys(&row.question);
    let others = other_sentences(passage, sentence);
    let is_silent = !others.is_empty() && others.iter().all(|other| share(&asked, &keys(other)) <= RELATED);
    if is_silent && random.random_bool(NEAR_MISSES) {
        let rest = Passage { text: others.join(" "), ..passage.clone() };
        return Some(Question { contexts: vec![context(&rest)], ..row });
    }
    Some(Question { answers: vec![if is_so { "yes" } else { "no" }.into()], evidence: vec![sentence.into()], ..row })
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: &str = "The tenant shall not keep a dog.";

    fn rows(rest: &str) -> Vec<Question> {
        let passage = Passage { text: format!("{RULE} {rest}"), ..Passage::default() };
        (0..100).map(|seed| row(RULE, &passage, &mut ragwell_core::random(0, "", seed)).unwrap()).collect()
    }

    #[test]
    fn a_rule_is_a_near_miss_only_without_any_sentence_that_could_decide_it() {
        let (near_misses, verdicts): (Vec<_>, Vec<_>) =
            rows("Rent is due on Mondays.").into_iter().partition(|row| row.answers.is_empty());
        assert!((10..40).contains(&near_misses.len()));
        assert!(near_misses.iter().all(|row| row.contexts[0].text == "Rent is due on Mondays."));
        assert!(verdicts.iter().all(|row| (row.answers == ["no"]) == row.question.starts_with("May the tenant")));
        assert!(rows("A tenant who keeps a dog is evicted.").iter().all(|row| !row.answers.is_empty()));
    }
}
