//! Finds the tables that a question may be about, and computes its answer from one of them.

use anyhow::Result;
use ragwell_core::generation::Usage;
use ragwell_core::prompt::REFUSAL;
use ragwell_core::text::one_line;
use ragwell_core::{Call, Passage};
use ragwell_tables::{Date, DayOrder};

use super::versions;
use crate::citations::{self, Place};
use crate::computing::generating::Generator;
use crate::computing::interpreting::{Interpretation, interpret};
use crate::computing::likeness::{self, Vectors};
use crate::computing::query::{Measure, Query};
use crate::computing::running::Outcome;
use crate::computing::{Asked, Source, ambiguity, replying, showing};
use crate::english::follow_up;
use crate::english::tables::telling;
use crate::evidence::Computed;
use crate::parts::{Completion, Parts, StoredTable};
use crate::plan::{Kind, MAX_RECOGNISED_BYTES, Named, Plan};
use crate::request::Request;
use crate::tables::{name_of, prose_of};
use crate::view::View;

const MAX_TABLES: usize = 10;
/// The passages on each side of a table's first that count as its surroundings.
const REACH: u32 = 3;
const MAX_CITED_ROWS: usize = 20;
/// Another table with the same columns counts as just as likely from this share of the best one's chance.
const TWIN: f64 = 0.4;
/// With more such tables, there may be others that were not looked at.
const MAX_TWINS: usize = 4;

/// A computed value looks exact, so its query has to be this much surer than other replies.
const MARGIN: f64 = 0.1;

/// A table with the text around it.
struct Setting {
    stored: StoredTable,
    name: String,
    prose: String,
}

/// The answers that tables may give to a question.
pub struct Interpreted<'a> {
    /// As the tables are asked it.
    pub question: &'a str,
    settings: Vec<Setting>,
    /// Likeliest first, and never empty.
    pub answers: Vec<Interpretation>,
}

impl Interpreted<'_> {
    pub fn likeliest_table(&self) -> &StoredTable {
        &self.settings[self.answers[0].source].stored
    }
}

/// `None` unless a table answers the question, or shows why it cannot be answered.
pub fn find(request: &Request, plan: &Plan, parts: &Parts, call: &Call) -> Result<Option<Computed>> {
    let Some(Interpreted { question, settings, mut answers }) = interpreted(plan, parts, call)? else {
        return Ok(None);
    };
    let view = View::of(&[], &request.adapter_set, parts.model, call)?;
    let completion = Completion {
        key_name: request.name.clone(),
        background: !request.is_from_person(),
        ..view.completion(Vec::new())
    };
    let generator = Generator { model: parts.model, completion, call };
    let usage = generator.weigh(question, &settings[answers[0].source].stored.table, &mut answers)?;
    let alike = alike(&answers, &settings);
    let confidence: f64 = alike.iter().map(|answer| answer.chance).sum();
    if confidence < parts.settings.answer.min_confidence + MARGIN {
        return Ok(None);
    }
    computed(&alike, &settings, confidence.min(1.0), usage, parts)
}

/// `None` if no query is likely.
pub fn interpreted<'a>(plan: &'a Plan, parts: &Parts, call: &Call) -> Result<Option<Interpreted<'a>>> {
    let may_be_computed =
        matches!(plan.kind, Kind::Fact | Kind::YesOrNo | Kind::Choice | Kind::Explanation | Kind::List);
    if !(may_be_computed && plan.is_guarded && plan.retrieves() && plan.question.question.len() <= MAX_RECOGNISED_BYTES)
    {
        return Ok(None);
    }
    let is_incomplete =
        plan.named == Named::Part || (plan.is_in_conversation() && follow_up::leans_back(&plan.question.question));
    let question = if is_incomplete { &plan.query } else { &plan.question.question };
    let settings = settings(question, plan, parts)?;
    if settings.is_empty() {
        return Ok(None);
    }
    let sources: Vec<Source> =
        settings.iter().map(|one| Source { table: &one.stored.table, name: &one.name, prose: &one.prose }).collect();
    let is_in_scope = |one: &Setting| {
        plan.scope
            .source
            .as_ref()
            .is_some_and(|path| path.file_name() == std::path::Path::new(&one.stored.first.source).file_name())
    };
    let today = Date::parse(&parts.library.today()?, DayOrder::DayFirst);
    let of_tables = sources.iter().flat_map(|source| likeness::table_texts(source.name, source.table));
    let texts: Vec<String> = of_tables.chain(likeness::question_texts(question)).collect();
    let vectors = Vectors(texts.clone().into_iter().zip(parts.library.vectors(texts, call)?).collect());
    let asked = Asked { question, today, vectors: &vectors, is_scoped: settings.first().is_some_and(is_in_scope) };
    let answers = interpret(asked, &sources);
    // The generator only moves chance between answers, so it cannot help where all of them are unlikely.
    let total: f64 = answers.iter().map(|answer| answer.chance).sum();
    Ok((total >= parts.settings.answer.min_confidence + MARGIN).then_some(Interpreted { question, settings, answers }))
}

fn settings(question: &str, plan: &Plan, parts: &Parts) -> Result<Vec<Setting>> {
    let mut tables = parts.library.tables(question, &plan.scope, MAX_TABLES)?;
    tables.sort_by_key(|table| table.id);
    let order = versions::current_first(&tables.iter().map(|table| &table.first).collect::<Vec<_>>(), plan, parts)?;
    let mut tables: Vec<Option<StoredTable>> = tables.into_iter().map(Some).collect();
    let mut settings = Vec::new();
    for stored in order.into_iter().filter_map(|at| tables[at].take()) {
        let around = parts.library.around(&stored.first, REACH)?;
        let is_near = |passage: &&Passage| passage.place == stored.first.place && passage.figure.is_none();
        let prose = around
            .iter()
            .filter(is_near)
            .map(|passage| prose_of(&passage.text, &stored.table))
            .collect::<Vec<_>>()
            .join("\n");
        settings.push(Setting {
            name: name_of(&stored.first.source, &stored.first.title),
            prose: prose.trim().into(),
            stored,
        });
    }
    Ok(settings)
}

/// The best answer, and those that tables with the same columns give as likely, such as other years' or months'.
fn alike<'a>(answers: &'a [Interpretation], settings: &[Setting]) -> Vec<&'a Interpretation> {
    let names =
        |answer: &Interpretation| settings[answer.source].stored.table.columns.iter().map(|column| &column.name);
    let mut alike = vec![&answers[0]];
    for answer in answers.iter().take_while(|answer| answer.chance >= TWIN * answers[0].chance) {
        let is_the_same_query = answer.query.measures() == answers[0].query.measures()
            || [answer, &answers[0]].iter().any(|one| one.outcome == Outcome::Nothing);
        if is_the_same_query
            && names(answer).eq(names(&answers[0]))
            && alike.iter().all(|known| known.source != answer.source)
        {
            alike.push(answer);
        }
    }
    alike.sort_by_key(|answer| (answer.outcome == Outcome::Nothing, answer.source));
    alike
}

fn computed(
    alike: &[&Interpretation],
    settings: &[Setting],
    confidence: f64,
    usage: Usage,
    parts: &Parts,
) -> Result<Option<Computed>> {
    let Interpretation { source, query, outcome, alias, .. } = alike[0];
    let Setting { stored, prose, .. } = &settings[*source];
    let table = &stored.table;
    let mut computed = Computed { source: stored.first.source.clone(), confidence, usage, ..Computed::default() };
    let unclear = |one: &&Interpretation| ambiguity::find(&settings[one.source].stored.table, &one.query);
    let titles = || alike.iter().map(|one| title(&settings[one.source].stored, None)).collect::<Vec<_>>();
    let is_one_of_many = alike.iter().filter(|one| one.outcome != Outcome::Nothing).count() > MAX_TWINS;
    let obstacle = alike.iter().find_map(unclear).map(|found| telling::ambiguous(&found, &title(stored, None)));
    let obstacle = obstacle.or(is_one_of_many.then(|| telling::many_tables(&titles()[..MAX_TWINS])));
    if let Some(reason) = obstacle.or((*outcome == Outcome::Nothing).then(|| telling::how(table, query, outcome))) {
        return Ok(Some(Computed { text: format!("{REFUSAL} {reason}"), is_refusal: true, ..computed }));
    }
    computed.text = replying::reply(table, query, outcome, *alias, prose);
    computed.is_partial = outcome.is_cut();
    computed.is_total = matches!(query, Query::Measure { measure: Measure::Sum(_) | Measure::Average(_), .. });
    cite(&mut computed, stored, query, outcome, parts)?;
    for (index, other) in alike.iter().skip(1).filter(|other| other.outcome != Outcome::Nothing).enumerate() {
        let twin = &settings[other.source].stored;
        if index == 0 {
            computed.text += &format!(" {}", telling::in_table(&title(stored, Some(twin))));
        }
        let value = showing::value(&twin.table, &other.query, &other.outcome);
        computed.text += &format!("\n{}", telling::in_another_table(&title(twin, Some(stored)), &value));
        cite(&mut computed, twin, &other.query, &other.outcome, parts)?;
    }
    // Without a row to quote, the table has just left the library.
    Ok(Some(computed).filter(|computed| !computed.citations.is_empty()))
}

/// What tells a table from another: its file's name, its sheet or page, and its last note, as far as they differ.
fn title(stored: &StoredTable, other: Option<&StoredTable>) -> String {
    let parts = |stored: &StoredTable| {
        let file = stored.first.source.rsplit('/').next().map(String::from);
        [file, stored.first.place.clone(), stored.table.notes.last().cloned()]
    };
    let own = parts(stored);
    let shared = other.map(parts).filter(|other| *other != own).unwrap_or_default();
    let differing = own.into_iter().filter(|part| !shared.contains(part)).flatten();
    one_line(&differing.collect::<Vec<_>>().join(", "))
}

fn cite(computed: &mut Computed, stored: &StoredTable, query: &Query, outcome: &Outcome, parts: &Parts) -> Result<()> {
    let mut rows = replying::rows(query, outcome);
    rows.truncate(MAX_CITED_ROWS);
    let claim = computed.text.lines().next().unwrap_or_default().to_string();
    for (passage, quote) in parts.library.table_rows(stored.id, &rows)? {
        citations::add(&mut computed.citations, Place { passage: &passage, quote: &quote }, &claim);
        if computed.passages.iter().all(|known| known.id != passage.id) {
            computed.passages.push(passage);
        }
    }
    computed.citations.iter_mut().for_each(|citation| citation.supports.dedup());
    Ok(())
}
