//! Puts a run's data together from the written examples and the feedback.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use ragwell_store::StoredExample;
use ragwell_task::examples::Origin;
use ragwell_task::holdout::{HeldOutGrams, Side, side_of};
use ragwell_task::images::Image;
use ragwell_task::lessons::{self, Fact, Lesson, Topic};
use ragwell_task::prompt::{self, REFUSAL};
use ragwell_task::quality::Status;
use ragwell_task::questions::{Context, Question};
use ragwell_task::style::Style;
use ragwell_task::text::holds_phrase;
use ragwell_task::{Passage, Random};
use ragwell_training::stages::bundles;
use ragwell_weights::tokenizer::ChatTokenizer;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::{Deserialize, Serialize};

use super::people::Rated;
use super::{Curation, Curator, Dataset};
use crate::pool::Pool;
use crate::retriever::Search;
use crate::settings::Book;
use crate::supervision::{Call, Handle, Request};
use crate::{Scope, passages, vision};

/// Retrieved for a lesson, to choose its distractors from.
const NEIGHBOURS: usize = 8;
const STRANGERS: usize = 16;
const CHANGED_NUMBERS: f64 = 0.5;
/// Every third lesson is an old one, as long as there are both kinds.
const REPLAY_EVERY: usize = 3;
/// What sampling for a question without a label and training on it cost, in tokens of plain training.
const UNLABELLED_TOKENS: usize = 1000;
/// Of the tokens, at most.
const UNLABELLED_SHARE: f64 = 0.2;

#[derive(Serialize, Deserialize)]
pub struct Assemble {
    /// What there is time to train on.
    pub tokens: usize,
    /// Examples with higher ids come first, and the others are replayed.
    pub newest_learned: i64,
    /// For finding what the context gate would choose from.
    pub choosing_seconds: f64,
    /// The marks of questions that no example may resemble.
    pub excluded: Vec<String>,
    /// What this run has written.
    pub written: Curation,
}

/// Replies with every usable example, as rows of a question file.
#[derive(Serialize, Deserialize)]
pub struct Export;

#[derive(Serialize, Deserialize)]
pub struct Exported {
    #[serde(flatten)]
    pub row: Question,
    pub side: Side,
}

impl Request for Assemble {
    type Reply = Dataset;
}

impl Request for Export {
    type Reply = Vec<Exported>;
}

/// The examples on their sides, with nothing on the training side that gives a held-out question away.
#[derive(Default)]
struct Split {
    topics: Vec<Topic>,
    /// By their passages' text.
    places: HashMap<String, usize>,
    rated: Vec<Rated>,
    /// The ids of the examples that a person accepted.
    reviewed: HashSet<i64>,
    gate: Vec<Question>,
    validation: Vec<Question>,
    held_out: HeldOutGrams,
    overlapping: usize,
}

/// One from each passage first, since questions about one passage tend to go right or wrong together.
fn held_out_questions<'a>(examples: impl Iterator<Item = &'a StoredExample>) -> Vec<Question> {
    let mut counts = HashMap::new();
    let mut ranked: Vec<_> =
        examples.map(|one| (*counts.entry(one.passage.id).and_modify(|count| *count += 1).or_insert(0), one)).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let question = |(_, one): (_, &StoredExample)| Question {
        id: one.id.to_string(),
        question: one.example.question.clone(),
        answers: vec![one.example.answer.clone()],
        style: Style::Short,
        source: Some(one.passage.source.clone()),
        ..Question::default()
    };
    ranked.into_iter().map(question).collect()
}

impl Curator {
    fn split(&self, pool: &Pool, excluded: &[String]) -> Result<Split> {
        let mut split = Split::default();
        excluded.iter().for_each(|question| split.held_out.insert(question));
        split.rated = self.rated()?;
        split.rated.retain(|rated| !split.held_out.overlaps(&rated.question.question));
        // A person's example is always trained on, so here it is the held-out question that gives way.
        let (mut taught, mut answers) = (HeldOutGrams::default(), HashMap::<&str, Vec<&str>>::new());
        for rated in &split.rated {
            taught.insert(&rated.question.question);
            rated
                .passages
                .iter()
                .for_each(|passage| answers.entry(&passage.text).or_default().extend(rated.liked.as_deref()));
        }
        let is_untaught = |one: &&StoredExample| {
            let given = answers.get(one.passage.chunk.text.as_str()).into_iter().flatten();
            !taught.overlaps(&one.example.question)
                && !given.into_iter().any(|liked| holds_phrase(liked, &one.example.answer))
        };
        [split.gate, split.validation] =
            [Side::Gate, Side::Validation].map(|side| held_out_questions(pool.usable(side).filter(is_untaught)));
        split.gate.iter().chain(&split.validation).for_each(|one| split.held_out.insert(&one.question));
        self.store.pins()?.iter().for_each(|pin| split.held_out.insert(&pin.question));

        let judged: HashSet<&str> = pool.usable(Side::Gate).map(|one| one.example.sentence.as_str()).collect();
        for StoredExample { id, passage, example, review, .. } in pool.usable(Side::Training) {
            if split.held_out.overlaps(&example.question) || judged.contains(example.sentence.as_str()) {
                split.overlapping += 1;
                continue;
            }
            split.reviewed.extend(review.map(|_| id));
            let place = *split.places.entry(passage.chunk.text.clone()).or_insert(split.topics.len());
            if place == split.topics.len() {
                split.topics.push(Topic { passage: passages::stored(passage.clone()), facts: Vec::new() });
            }
            let (question, answer, sentence) =
                (example.question.clone(), example.answer.clone(), example.sentence.clone());
            split.topics[place].facts.push(Fact { id: *id, question, answer, sentence });
        }
        Ok(split)
    }

    fn lesson(
        &self,
        own: &Topic,
        split: &Split,
        tokenizer: &ChatTokenizer,
        random: &mut Random,
        call: &Call,
    ) -> Result<Lesson> {
        let (settings, mut topics) = (&self.environment.settings, vec![own.clone()]);
        let wanted = random.random_range(1..=settings.retrieval.passages);
        if wanted > 1 {
            let search = Search::new(&own.facts[0].question, NEIGHBOURS + wanted, Scope::for_training(&self.store)?);
            let mut neighbours = self.team.retriever.call(search.without_reranking(), call)?;
            let gives_away = |passage: &Passage| own.facts.iter().any(|fact| passage.text.contains(&fact.sentence));
            neighbours.retain(|passage| side_of(&passage.text) == Side::Training && !gives_away(passage));
            // One with questions of its own teaches more for the same tokens.
            neighbours.sort_by_key(|passage| !split.places.contains_key(&passage.text));
            let mut used = prompt::passage_tokens(tokenizer, &own.passage)?;
            for passage in neighbours {
                let tokens = prompt::passage_tokens(tokenizer, &passage)?;
                if topics.len() < wanted && used + tokens <= settings.retrieval.passage_tokens {
                    used += tokens;
                    let facts = split.places.get(&passage.text).map(|&place| split.topics[place].facts.clone());
                    topics.push(Topic { passage, facts: facts.unwrap_or_default() });
                }
            }
        }
        let strangers: Vec<&Fact> =
            (0..STRANGERS).filter_map(|_| split.topics.choose(random)?.facts.choose(random)).collect();
        Ok(lessons::lesson(&topics, &strangers, settings.mix(), random))
    }
}

/// New and reviewed topics, with old ones among them.
fn in_learning_order<'a>(split: &'a Split, newest_learned: i64, random: &mut Random) -> Vec<&'a Topic> {
    let mut shuffled: Vec<&Topic> = split.topics.iter().collect();
    let comes_first = |fact: &Fact| fact.id > newest_learned || split.reviewed.contains(&fact.id);
    shuffled.shuffle(random);
    let (mut new, mut old): (Vec<_>, Vec<_>) =
        shuffled.into_iter().partition(|topic| topic.facts.iter().any(comes_first));
    let next =
        |turn| if turn % REPLAY_EVERY == 0 { old.pop().or_else(|| new.pop()) } else { new.pop().or_else(|| old.pop()) };
    (1..).map_while(next).collect()
}

impl Handle<Assemble> for Curator {
    fn handle(
        &mut self,
        Assemble { tokens, newest_learned, choosing_seconds, excluded, written }: Assemble,
        call: &Call,
    ) -> Result<Dataset> {
        let (settings, tokenizer, pool) =
            (&self.environment.settings, self.environment.tokenizer(call)?, Pool::load(&self.store)?);
        let (split, mut dataset) = (self.split(&pool, &excluded)?, Dataset::default());
        let mut report =
            Curation { doubtful: pool.examples.iter().filter(|one| one.status == Status::Doubtful).count(), ..written };
        for rated in &split.rated {
            let example = self.rated_example(rated, &tokenizer)?;
            dataset.counts.too_long += usize::from(example.is_none());
            dataset.examples.extend(example.clone().filter(|example| example.preferred));
            dataset.prompts.extend(example);
        }
        report.rated = dataset.prompts.len();
        let mut used = bundles::tokens(&dataset.examples);
        let affordable = ((UNLABELLED_SHARE * tokens as f64) as usize).div_ceil(UNLABELLED_TOKENS);
        for (example, is_checkable) in
            self.unlabelled(affordable.min(settings.cream.prompts), &split.held_out, &tokenizer, call)?
        {
            used += if is_checkable { UNLABELLED_TOKENS } else { 0 };
            dataset.examples.extend(is_checkable.then(|| example.clone()));
            dataset.prompts.push(example);
        }
        report.asked = dataset.prompts.len() - report.rated;

        let mut random = ragwell_task::random(settings.seed, "lessons", newest_learned as u64);
        let order = in_learning_order(&split, newest_learned, &mut random);
        for (done, topic) in order.iter().enumerate() {
            // However much feedback there is, it is not trained on alone.
            if used > tokens && done >= report.rated {
                dataset.counts.not_reached += topic.facts.len();
                continue;
            }
            call.count("preparing examples", done, order.len())?;
            let (mut lesson, first) =
                (self.lesson(topic, &split, &tokenizer, &mut random, call)?, dataset.examples.len());
            if random.random_bool(CHANGED_NUMBERS) {
                lesson.change_a_number(&mut random);
            }
            for row in &lesson.rows {
                let example = self.tokenize(
                    row,
                    &lesson.passages,
                    &[],
                    Some(row.answers.first().map_or(REFUSAL, String::as_str)),
                    &tokenizer,
                )?;
                match example.filter(|example| {
                    example.passages.len() == lesson.passages.len() || settings.retrieval.book == Book::Closed
                }) {
                    Some(example) => dataset.examples.push(example),
                    None => dataset.counts.too_long += 1,
                }
            }
            used += bundles::tokens(&dataset.examples[first..]);
            let new = topic.facts.iter().filter(|fact| fact.id > newest_learned).count();
            (report.new, report.replayed) = (report.new + new, report.replayed + topic.facts.len() - new);
        }
        ensure!(
            !dataset.examples.is_empty(),
            "there is nothing to train on: {} of {} questions passed the checks, and {} examples are over the token limits; add \
             documents with more prose, accept some with `ragwell data review`, or raise `train.max_tokens` or --budget",
            report.accepted,
            report.written,
            dataset.counts.too_long
        );
        let mut facts = Vec::from_iter(split.topics.iter().flat_map(|topic| &topic.facts));
        facts.shuffle(&mut random);
        let asked = |Fact { question, answer, .. }: &Fact| {
            (
                Origin::default(),
                Question { question: question.clone(), answers: vec![answer.clone()], ..Question::default() },
            )
        };
        dataset.choices = self.choices(facts.into_iter().map(asked), choosing_seconds, &tokenizer, call)?;
        (dataset.counts.training, dataset.counts.overlapping) = (dataset.examples.len(), split.overlapping);
        dataset.counts.held_out = split.gate.len() + split.validation.len();
        let newest_example = pool.examples.last().map_or(0, |one| one.stored.id);
        Ok(Dataset {
            gate: split.gate,
            validation: split.validation,
            curation: Some(report),
            newest_example,
            ..dataset
        })
    }
}

impl Handle<Export> for Curator {
    fn handle(&mut self, _: Export, call: &Call) -> Result<Vec<Exported>> {
        let pool = Pool::load(&self.store)?;
        let split = self.split(&pool, &[])?;
        let (mut rows, mut random) = (Vec::new(), ragwell_task::random(self.environment.settings.seed, "lessons", 0));
        let mut add = |row: &Question, shown: &[Passage], source: &str| {
            let contexts =
                shown.iter().map(|one| Context { title: one.title.clone(), text: one.text.clone() }).collect();
            let holder = shown.iter().find(|one| row.answers.iter().any(|answer| holds_phrase(&one.text, answer)));
            let (id, source) =
                (format!("{}-{}", row.id, rows.len() + 1), Some(holder.map_or(source, |one| &one.source).into()));
            rows.push(Exported { row: Question { id, contexts, source, ..row.clone() }, side: Side::Training });
        };
        for (done, topic) in split.topics.iter().enumerate() {
            call.count("preparing examples", done, split.topics.len())?;
            let lesson = self.lesson(topic, &split, &*self.environment.tokenizer(call)?, &mut random, call)?;
            lesson.rows.iter().for_each(|row| add(row, &lesson.passages, &topic.passage.source));
        }
        for rated in split.rated.iter().filter(|rated| rated.liked.is_some()) {
            add(&rated.question, &rated.passages, &rated.passages[0].source);
        }
        for (questions, side) in [(split.validation, Side::Validation), (split.gate, Side::Gate)] {
            rows.extend(questions.into_iter().map(|row| Exported { row, side }));
        }
        for side in [Side::Training, Side::Validation, Side::Gate] {
            for mut row in pool.about_figures(side).map(super::figures::question_of) {
                for image in &mut row.images {
                    *image = Image::Sent(vision::picture(image, &self.store)?.to_data_url());
                }
                rows.push(Exported { row, side });
            }
        }
        Ok(rows)
    }
}
