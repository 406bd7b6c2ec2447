//! Mail as the Internet carries it: one message, or a mailbox of many.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{Address, MessageParser, MessagePart, MimeHeaders};

use super::mail::{Attachment, Body, Content, Message};
use super::mail_quotes::Said;
use super::{Origin, contained, damaged};
use crate::{Document, Reading};

/// Mozilla's flag for a message that is deleted, and stays in the file until its folder is compacted.
const EXPUNGED: u32 = 8;

pub fn read(bytes: &[u8], reading: Reading, origin: Origin) -> Result<Document> {
    message(&parse(bytes)?, origin).read(&mut Said::default(), reading, origin)
}

/// Thread by thread, and each thread from its oldest message on.
pub fn read_mailbox(bytes: &[u8], reading: Reading, origin: Origin) -> Result<Document> {
    let mut threads: Vec<Vec<(usize, Result<Message>)>> = Vec::new();
    let mut thread_of: HashMap<String, usize> = HashMap::new();
    let mut count = 0;
    for stored in MessageIterator::new(without_bom(bytes)) {
        (reading.tick)()?;
        count += 1;
        let stored = stored?;
        let parsed = parse(stored.contents());
        if parsed.as_ref().is_ok_and(is_deleted) {
            continue;
        }
        let ids = parsed.as_ref().map(thread_ids).unwrap_or_default();
        let thread = ids.iter().find_map(|id| thread_of.get(id).copied()).unwrap_or(threads.len());
        threads.resize_with(threads.len().max(thread + 1), Vec::new);
        thread_of.extend(ids.into_iter().map(|id| (id, thread)));
        threads[thread].push((count, parsed.map(|parsed| message(&parsed, origin))));
    }
    ensure!(count > 0, damaged("no line of it starts a message"));

    let mut document = Document::default();
    for mut thread in threads {
        thread.sort_by_key(|(_, message)| message.as_ref().ok().and_then(|message| Some(message.date?.to_timestamp())));
        let mut said = Said::default();
        let length = thread.len();
        for (turn, (number, message)) in (1..).zip(thread) {
            let mut place = format!("message {number}");
            if let Ok(Message { date: Some(date), .. }) = &message {
                place += &format!(" of {:04}-{:02}-{:02}", date.year, date.month, date.day);
            }
            if length > 1 {
                place += &format!(", {turn} of {length} in its thread");
            }
            let inner = message.and_then(|message| message.read(&mut said, reading, origin));
            (reading.tick)()?;
            contained::attach(&mut document, inner, &place);
        }
    }
    Ok(document)
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

fn parse(bytes: &[u8]) -> Result<mail_parser::Message<'_>> {
    MessageParser::default().parse(without_bom(bytes)).with_context(|| damaged("it has no mail headers"))
}

fn is_deleted(message: &mail_parser::Message) -> bool {
    let status = message.header_raw("X-Mozilla-Status").and_then(|flags| u32::from_str_radix(flags.trim(), 16).ok());
    status.is_some_and(|flags| flags & EXPUNGED != 0)
}

/// Its own id, and those of the messages that it answers.
fn thread_ids(message: &mail_parser::Message) -> Vec<String> {
    let earlier = [message.references(), message.in_reply_to()].into_iter().filter_map(|ids| ids.as_text_list());
    earlier.flatten().map(|id| id.to_string()).chain(message.message_id().map(String::from)).collect()
}

fn message(parsed: &mail_parser::Message, origin: Origin) -> Message {
    let body = |part: &MessagePart| {
        let text = part.text_contents().unwrap_or_default().into();
        if part.is_text_html() { Body::Html(text) } else { Body::Plain(text) }
    };
    let attachment = |part: &MessagePart| Attachment {
        name: part.attachment_name().map(String::from),
        is_in_the_text: part.content_id().is_some(),
        content: match part.message() {
            Some(inner) => Content::Forwarded(origin.inside().map(|origin| Box::new(message(inner, origin)))),
            None => Content::File(part.contents().into()),
        },
    };
    Message {
        subject: parsed.subject().unwrap_or_default().into(),
        from: people(parsed.from()),
        to: people(parsed.to()),
        copied_to: people(parsed.cc()),
        date: parsed.date().copied(),
        // These are the plain parts if there are no others. Beside HTML, a plain part may only say to look at that.
        bodies: parsed.html_bodies().map(body).collect(),
        attachments: parsed.attachments().map(attachment).collect(),
    }
}

fn people(addresses: Option<&Address>) -> String {
    let person =
        |one: &mail_parser::Addr| [one.name(), one.address()].into_iter().flatten().collect::<Vec<_>>().join(" ");
    addresses.iter().flat_map(|all| all.iter()).map(person).collect::<Vec<_>>().join(", ")
}
