//! A message: who wrote to whom and when, its text, and its attachments.

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders};

use super::html_pictures::Pictures;
use super::{Origin, damaged, html};
use crate::outline::{Block, Outline, one_line};
use crate::{Document, Format, Gap, Part, Reading};

const MAX_DEPTH: usize = 16;

pub fn read(bytes: &[u8], reading: Reading, depth: usize) -> Result<Document> {
    let parsed = MessageParser::default().parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    read_message(&parsed.with_context(|| damaged("it has no mail headers"))?, reading, depth)
}

fn read_message(message: &Message, reading: Reading, depth: usize) -> Result<Document> {
    ensure!(depth <= MAX_DEPTH, "its messages nest deeper than the limit of {MAX_DEPTH}; save the inner one by itself");
    let headers = [
        ("From", message.from().map(people)),
        ("To", message.to().map(people)),
        ("Cc", message.cc().map(people)),
        ("Date", message.date().map(|date| date.to_rfc3339())),
    ];
    let headers = headers.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?)));
    let mut blocks =
        vec![Block::Heading(0, message.subject().unwrap_or_default().into()), Block::Paragraph(headers.collect())];
    let mut pictures = Pictures::new(None, reading);
    // These are the plain parts if there are no others. Beside HTML, a plain part may only say to look at that.
    for body in message.html_bodies() {
        let text = body.text_contents().unwrap_or_default().replace("\r\n", "\n");
        blocks.extend(if body.is_text_html() {
            html::blocks(&text, &mut pictures)?
        } else {
            vec![Block::Paragraph(text)]
        });
    }
    let mut document = Document { gaps: pictures.gallery.gaps, ..Outline::of(blocks) };
    for attachment in message.attachments().filter(|attachment| !is_decoration(attachment)) {
        let name = one_line(attachment.attachment_name().unwrap_or("without a name"));
        let within = |place: Option<String>| {
            format!("attachment {name}{}", place.map(|place| format!(", {place}")).unwrap_or_default())
        };
        let inner = read_attachment(attachment, &name, reading, depth + 1).unwrap_or_else(|error| {
            let gap = Gap { page: None, reason: format!("{error:#}"), awaits_ocr: false };
            Document { gaps: vec![gap], ..Document::default() }
        });
        (reading.tick)()?;
        for mut table in inner.tables {
            table.lines.iter_mut().for_each(|line| line.part += document.parts.len());
            document.tables.push(table);
        }
        let parts = inner.parts.into_iter().map(|part| Part { page: None, place: Some(within(part.place)), ..part });
        document.parts.extend(parts);
        document.gaps.extend(inner.gaps.into_iter().map(|Gap { page, reason, awaits_ocr }| {
            let reason = format!("{}: {reason}", within(page.map(|page| format!("page {page}"))));
            Gap { page: None, reason, awaits_ocr }
        }));
    }
    Ok(document)
}

fn read_attachment(attachment: &MessagePart, name: &str, reading: Reading, depth: usize) -> Result<Document> {
    match attachment.message() {
        Some(forwarded) => read_message(forwarded, reading, depth),
        None => super::read(
            attachment.contents(),
            Format::of(Path::new(name)).map_err(Error::msg)?,
            reading,
            Origin::Attachment(depth),
        ),
    }
}

/// A small picture inside the text, such as a signature's logo.
fn is_decoration(part: &MessagePart) -> bool {
    part.content_id().is_some()
        && imagesize::blob_size(part.contents()).is_ok_and(|size| size.width.max(size.height) < 400)
}

fn people(addresses: &Address) -> String {
    let person =
        |one: &mail_parser::Addr| [one.name(), one.address()].into_iter().flatten().collect::<Vec<_>>().join(" ");
    addresses.iter().map(person).collect::<Vec<_>>().join(", ")
}
