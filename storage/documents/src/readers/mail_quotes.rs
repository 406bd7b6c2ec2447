//! Tells a message's own text from what it quotes of earlier ones.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use regex::Regex;

use crate::outline::Block;

const WROTE: &str =
    r"(?:wrote|schrieb[^\n:]{0,100}|a écrit|escribió|ha scritto|schreef[^\n:]{0,100}|escreveu|skrev[^\n:]{0,100})\s?:";

/// Opens the whole of an earlier mail, whose lines are not marked.
static EARLIER_MAIL: LazyLock<Regex> = LazyLock::new(|| {
    let ruled = r"-{2,} *(?:original message|ursprüngliche nachricht|message d'origine|mensaje original) *-{2,}";
    let sent = r".*\n\*?(?:sent|gesendet|envoyé|enviado(?: el)?|verzonden|inviato)";
    let headers = format!(r"\*?(?:from|von|de|van|da) ?:(?:{sent}|.*@.*\n\*?date) ?:");
    Regex::new(&format!("(?im)^ *(?:{ruled}|{headers})")).expect("a test compiles it")
});
/// Such as "On 4 March, Ana wrote:", which a mail program may wrap once.
static ATTRIBUTION: LazyLock<Regex> = LazyLock::new(|| {
    let dated = r"(?:on|am|le|el|il|op|em|den) [^\n]{0,100}\d[^\n]{0,100}\n?[^\n]{0,100}?";
    Regex::new(&format!(r"(?im)^(?:{dated}|[^\n>]{{1,100}} ){WROTE} *$")).expect("a test compiles it")
});
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^\W*(from|sent|date|to|cc|subject|von|gesendet|an|betreff|de|envoyé|à|objet) ?: |^\W*-{2,}")
        .expect("a test compiles it")
});
/// A year, a time or an address, which a mail program's "Ana wrote:" has and a person's has not.
static STAMP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d{4}|\d:\d\d|@").expect("a test compiles it"));
/// "> 500" and ">= 500" are comparisons, and ">From" is how a mailbox keeps a line from starting a message.
static NO_QUOTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*>(=| ?[\d£$€]|From )").expect("a test compiles it"));
/// A longer quote is more than the question that the next lines answer.
const LONGEST_QUESTION_BYTES: usize = 300;

/// The message's own blocks, and the quoted ones.
pub fn split(body: Vec<Block>) -> (Vec<Block>, Vec<Block>) {
    let is_marked = |line: &str| line.trim_start().starts_with('>');
    let is_quote = |line: &str| is_marked(line) && !NO_QUOTE.is_match(line);
    let has_marks = body.iter().any(|block| matches!(block, Block::Paragraph(text) if text.lines().any(is_quote)));
    // The quoted lines since the last empty or new one.
    let mut asked = String::new();
    let mut own = Vec::new();
    let mut quoted = Vec::new();
    let mut is_in_earlier_mail = false;
    for block in body {
        let text = match block {
            _ if is_in_earlier_mail => {
                quoted.push(block);
                continue;
            }
            Block::Paragraph(text) => text,
            other => {
                own.push(other);
                continue;
            }
        };
        let is_dated = |found: &regex::Match| STAMP.is_match(found.as_str());
        let unmarked = ATTRIBUTION.find_iter(&text).find(is_dated).filter(|_| !has_marks);
        let start = EARLIER_MAIL.find(&text).into_iter().chain(unmarked).map(|found| found.start()).min();
        let (before, earlier) = text.split_at(start.unwrap_or(text.len()));
        is_in_earlier_mail = start.is_some();

        let attributions =
            Vec::from_iter(ATTRIBUTION.find_iter(before).filter(|_| has_marks).map(|found| found.range()));
        let mut attributions = attributions.iter().peekable();
        let mut new = String::new();
        let mut old = String::new();
        let mut at = 0;
        for line in before.split_inclusive('\n') {
            while attributions.next_if(|span| span.end <= at).is_some() {}
            let bare = line.trim_start_matches(['>', ' ']);
            if attributions.peek().is_some_and(|span| span.contains(&at)) {
                old += line;
            } else if has_marks && is_marked(line) {
                old += bare;
                if asked.ends_with(['?', '.', '!', ',']) && !bare.trim().is_empty() {
                    asked.clear();
                }
                asked.extend(bare.split_whitespace().flat_map(|word| [" ", word]));
            } else {
                // An answer between the quotes means nothing without its question.
                let question = if line.trim().is_empty() { String::new() } else { std::mem::take(&mut asked) };
                if question.ends_with('?') && question.len() <= LONGEST_QUESTION_BYTES {
                    new += &format!(">{question}\n");
                }
                new += line;
            }
            at += line.len();
        }
        own.push(Block::Paragraph(new));
        quoted.push(Block::Paragraph(old + earlier));
    }
    (own, quoted)
}

/// What a thread has said so far, as its pairs of neighbouring words, which survive a new wrapping of the lines.
#[derive(Default)]
pub struct Said(HashSet<u64>);

impl Said {
    pub fn add(&mut self, block: &Block) {
        let pairs = self.pairs(&text_of(block));
        self.0.extend(pairs);
    }

    /// Whether these quotes add nothing but the lines that introduce them.
    pub fn has(&self, quoted: &[Block]) -> bool {
        let is_known = |block: &Block| {
            let text = text_of(block);
            let text = ATTRIBUTION.replace_all(&text, "");
            let mut lines = text.lines().filter(|line| !HEADER.is_match(line));
            lines.all(|line| self.pairs(line).iter().all(|pair| self.0.contains(pair)))
        };
        !self.0.is_empty() && quoted.iter().all(is_known)
    }

    fn pairs(&self, text: &str) -> Vec<u64> {
        let words = Vec::from_iter(text.split_whitespace());
        words.windows(1).chain(words.windows(2)).map(|piece| self.0.hasher().hash_one(piece)).collect()
    }
}

fn text_of(block: &Block) -> String {
    match block {
        Block::Heading(_, text) | Block::Paragraph(text) | Block::Comment(text) => text.clone(),
        Block::Table(rows) => rows.concat().join(" "),
        Block::Figure(figure) => figure.text(),
    }
}
