//! What [`answer`](crate::answer) would ask of the model for a question, so that training can teach just that.

use anyhow::Result;
use ragwell_core::{Call, Passage, Question, Scope, Style, Turn};

use crate::computing::{generating, replying};
use crate::english::remarks::QUERY_OPENING;
use crate::evidence::Evidence;
use crate::gather::{self, Interpreted};
use crate::parts::{Parts, StoredTable};
use crate::request::{Asker, Request};
use crate::{prompting, understand};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub turns: Vec<Turn>,
    /// As the model reads them, which may be a few sentences of each.
    pub passages: Vec<Passage>,
    /// The whole passages that the prompt draws on.
    pub sources: Vec<Passage>,
    pub wanted: Wanted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    Phrase,
    Prose,
    /// One of `remarks::VERDICT_TOKENS`, or `remarks::UNDECIDED`.
    Verdict,
    /// One of these, which come likeliest first.
    Query(Vec<Query>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// What the model writes for it.
    pub text: String,
    /// What the asker is then told.
    pub answer: String,
}

/// `None` if the model would not be asked, or not with one prompt of text. The question's labels play no part.
pub fn of(question: &Question, scope: &Scope, parts: &Parts, call: &Call) -> Result<Option<Task>> {
    let request = Request {
        question: question.clone(),
        scope: scope.clone(),
        asker: Asker::Evaluator,
        is_checked: true,
        ..Request::default()
    };
    request.check()?;
    if !question.images.is_empty() {
        return Ok(None);
    }
    let understood = understand::understand(&request, parts, call)?;
    let [plan] = &understood.plans[..] else { return Ok(None) };
    if let Some(interpreted) = gather::interpreted(plan, parts, call)? {
        return Ok(choice_of_query(&interpreted));
    }
    let Evidence::Passages(evidence) = gather::gather(&request, plan, parts, call)? else { return Ok(None) };
    let prompt = prompting::for_reply(&plan.question.question, plan, &evidence, parts, call)?;
    if evidence.is_only_quoted || prompt.passages.is_empty() || !evidence.view.images.is_empty() {
        return Ok(None);
    }
    let sources = prompting::citable(&prompt, plan, &evidence);
    let (turns, wanted) = match plan.style {
        _ if prompting::wants_verdict(plan, &evidence) => {
            (prompting::for_yes_or_no(plan, &prompt.passages), Wanted::Verdict)
        }
        Style::Full => (prompt.turns, Wanted::Prose),
        _ => (prompt.turns, Wanted::Phrase),
    };
    Ok(Some(Task { turns, passages: prompt.passages, sources, wanted }))
}

fn choice_of_query(interpreted: &Interpreted) -> Option<Task> {
    let StoredTable { table, first, .. } = interpreted.likeliest_table();
    let mut queries = Vec::new();
    for (at, sql) in generating::rivals(table, &interpreted.answers) {
        let rival = &interpreted.answers[at];
        let answer = replying::reply(table, &rival.query, &rival.outcome, rival.alias, "");
        queries.push(Query { text: format!("{QUERY_OPENING}{sql}"), answer });
    }
    let turns = generating::turns(interpreted.question, table);
    (queries.len() > 1).then(|| Task {
        turns,
        passages: Vec::new(),
        sources: vec![first.clone()],
        wanted: Wanted::Query(queries),
    })
}
