//! Examples with the very prompt that serving would send, where replies are verified.

use anyhow::Result;
use ragwell_answering::candidate::{Candidate, Form};
use ragwell_answering::english::remarks::VERDICT_TOKENS;
use ragwell_answering::parts::Completion;
use ragwell_answering::task::{self, Task, Wanted};
use ragwell_answering::{Asker, Request};
use ragwell_core::example::{CheckedReply, Example};
use ragwell_core::generation::Decoding;
use ragwell_core::grader::Grader;
use ragwell_core::{AdapterSet, Call, Modality, Passage, Question, Style};

use super::encoding::ExampleEncoder;
use super::parts::Parts;
use super::targets::{as_written, checked_queries, query_giving, rated_target, target};
use super::variants::context;
use crate::grader::{WordGrader, refuses};

/// A reply that has not given its answer within this many more tokens than the target's is taken to be wrong.
const SPARE_TOKENS: usize = 8;
/// From this confidence on, the verifier's reply stands in for a label.
const SURE: f64 = 0.8;

#[derive(Clone, Copy)]
pub struct Served<'a> {
    pub encoder: &'a ExampleEncoder,
    pub parts: &'a Parts<'a>,
}

impl Served<'_> {
    /// `None` if the model would not be asked, if the label does not settle its reply, or if the example is too long.
    pub fn labelled(self, question: &Question, call: &Call) -> Result<Option<Example>> {
        let Some(task) = self.task(question, call)? else { return Ok(None) };
        let Some(reply) = target(question, &task) else { return Ok(None) };
        let checked = checked_queries(question, &task);
        let references = match task.wanted {
            _ if refuses(&reply) => Vec::new(),
            Wanted::Phrase => question.answers.clone(),
            _ => vec![reply.clone()],
        };
        Ok(self.example(question, task, Some(&reply))?.map(|example| Example { references, checked, ..example }))
    }

    /// A person's question about `passages`, with the answers that they liked and disliked. `None` also if the prompt
    /// does not bear the liked one out.
    pub fn rated(
        self,
        question: &Question,
        passages: &[Passage],
        [liked, disliked]: [Option<&str>; 2],
        call: &Call,
    ) -> Result<Option<Example>> {
        let Some(task) = self.task(&about(question, passages), call)? else { return Ok(None) };
        let target = liked.and_then(|answer| rated_target(question, answer, &task));
        let rejected = disliked.and_then(|answer| as_written(answer, &task.wanted));
        let example = self.pair(question, task, liked.is_some(), [target, rejected])?;
        Ok(example.map(|example| Example { passages: passages.into(), ..example }))
    }

    /// A person's question about the table in `basis`, with the queries that give the answers which they liked and
    /// disliked. `None` if the model has no queries to choose among, or if none gives the liked answer.
    pub fn rated_query(
        self,
        question: &Question,
        basis: &Passage,
        [liked, disliked]: [Option<&str>; 2],
        call: &Call,
    ) -> Result<Option<Example>> {
        let question = Question { source: Some(basis.source.clone()), is_scoped: true, ..question.clone() };
        let Some(task) = self.task(&question, call)? else { return Ok(None) };
        let rejected = disliked.and_then(|answer| query_giving(answer, &task));
        // "Ana, Bo" corrects "Ana", though it states that too.
        let target = liked.and_then(|answer| query_giving(answer, &task));
        let target = target.filter(|query| Some(query) != rejected.as_ref());
        self.pair(&question, task, liked.is_some(), [target, rejected])
    }

    /// `None` if a liked answer has no target, or if there is nothing to learn from.
    fn pair(
        self,
        question: &Question,
        task: Task,
        is_liked: bool,
        [target, rejected]: [Option<String>; 2],
    ) -> Result<Option<Example>> {
        let rejected = rejected.filter(|reply| Some(reply) != target.as_ref());
        if target.is_none() && (is_liked || rejected.is_none()) {
            return Ok(None);
        }
        let disliked = self.encoder.answer(rejected.as_deref())?;
        let example = self.example(question, task, target.as_deref())?;
        let preferred = target.is_some();
        let references = Vec::from_iter(target.filter(|reply| !refuses(reply)));
        Ok(example.map(|example| Example { preferred, disliked, references, ..example }))
    }

    /// A question about `passages` that nobody rated. In place of a target, it has what the verifier makes of the
    /// adapter's replies.
    pub fn unlabelled(
        self,
        question: &Question,
        passages: &[Passage],
        adapter: Option<&str>,
        call: &Call,
    ) -> Result<Option<Example>> {
        let question = about(question, passages);
        let Some(task) = self.task(&question, call)?.filter(|task| task.wanted != Wanted::Prose) else {
            return Ok(None);
        };
        let Some(example) = self.example(&question, task, None)? else { return Ok(None) };
        let request = Request {
            question,
            adapter_set: AdapterSet::only(Modality::Text, adapter.map(String::from)),
            asker: Asker::Evaluator,
            is_checked: true,
            ..Request::default()
        };
        let answer = ragwell_answering::answer(&request, self.parts.answering, call)?;
        let checked: Vec<CheckedReply> = answer.candidates.iter().filter_map(checked_reply).collect();
        let sure = checked.iter().filter(|reply| reply.confidence >= SURE);
        let references = sure.map(|reply| reply.text.clone()).collect();
        Ok(Some(Example { references, checked, passages: passages.into(), ..example }))
    }

    /// Whether the adapter already replies rightly to the example's prompt.
    pub fn is_known(self, example: &Example, adapter: &str, call: &Call) -> Result<bool> {
        let completion = Completion {
            adapter: Some(adapter.into()),
            prompt: example.prompt.clone(),
            decoding: Decoding { max_tokens: Some(example.target.len() + SPARE_TOKENS), ..Decoding::default() },
            background: true,
            ..Completion::default()
        };
        Ok(WordGrader.worth(&self.parts.answering.model.generate(completion, call)?.text, example) > 0.0)
    }

    fn task(self, question: &Question, call: &Call) -> Result<Option<Task>> {
        let Self { encoder, parts } = self;
        if !parts.answering.settings.guards_replies() || !encoder.has_room_for_passages(question, &[]) {
            return Ok(None);
        }
        task::of(question, &question.scope_within(parts.records.training_scope()?), parts.answering, call)
    }

    /// `None` if the example is too long.
    fn example(self, question: &Question, task: Task, reply: Option<&str>) -> Result<Option<Example>> {
        let prompt = self.encoder.chat_encoder().encode_chat(&task.turns, &[])?;
        let target = self.encoder.answer(reply)?.unwrap_or_default();
        Ok((prompt.len() + target.len() <= self.encoder.max_tokens).then(|| Example {
            question: question.question.clone(),
            prompt,
            target,
            passages: task.sources,
            history: question.history.clone(),
            style: if task.wanted == Wanted::Prose { Style::Full } else { Style::Short },
            ..Example::default()
        }))
    }
}

/// The question, asked of these passages alone. Contexts do not know their documents, so an example that is made from it
/// needs the passages back.
pub fn about(question: &Question, passages: &[Passage]) -> Question {
    Question { contexts: passages.iter().map(context).collect(), ..question.clone() }
}

/// `None` for a reply that the model does not write.
fn checked_reply(candidate: &Candidate) -> Option<CheckedReply> {
    let [[yes, _], [no, _]] = VERDICT_TOKENS;
    let text = match candidate.form {
        Form::Phrase => &candidate.text,
        Form::Yes => yes,
        Form::No => no,
        _ => return None,
    };
    Some(CheckedReply { text: text.into(), confidence: candidate.confidence })
}
