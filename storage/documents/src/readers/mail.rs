//! A message, whatever file it came from: who wrote to whom and when, its own text, what it quotes, and its attachments.

use anyhow::Result;
use mail_parser::DateTime;
use ragwell_core::marks::QUOTED;

use super::converted::{self, Converter};
use super::html_pictures::Pictures;
use super::mail_quotes::{self, Said};
use super::{Origin, contained, html};
use crate::figures::Gallery;
use crate::outline::{Block, Outline, one_line};
use crate::{Document, Reading};

/// In pixels. A smaller picture inside the text is a signature's logo.
const LEAST_INLINE_SIDE: usize = 400;

#[derive(Default)]
pub struct Message {
    pub subject: String,
    pub from: String,
    pub to: String,
    pub copied_to: String,
    pub date: Option<DateTime>,
    pub bodies: Vec<Body>,
    pub attachments: Vec<Attachment>,
}

pub enum Body {
    Plain(String),
    Html(String),
    /// RTF.
    Rich(String),
}

pub struct Attachment {
    pub name: Option<String>,
    pub is_in_the_text: bool,
    pub content: Content,
}

pub enum Content {
    File(Vec<u8>),
    Forwarded(Result<Box<Message>>),
}

impl Message {
    /// `said` holds what the thread's earlier messages say, and gets what this one does. Quotes of that are dropped.
    pub fn read(self, said: &mut Said, reading: Reading, origin: Origin) -> Result<Document> {
        let date = self.date.map(|date| date.to_rfc3339()).unwrap_or_default();
        let headers = [("From", &self.from), ("To", &self.to), ("Cc", &self.copied_to), ("Date", &date)];
        let headers =
            headers.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}\n"));
        let mut pictures = Pictures::new(None, reading);
        let mut body = Vec::new();
        for part in self.bodies {
            match part {
                Body::Html(page) => body.extend(html::blocks(&page.replace("\r\n", "\n"), &mut pictures)?),
                Body::Rich(rich) => {
                    let parsed = converted::parse(rich.as_bytes(), anydoc::Format::Rtf)?;
                    body.extend(Converter::new(&parsed, None, Gallery::new(reading)).whole()?);
                }
                Body::Plain(text) => body.push(Block::Paragraph(text.replace("\r\n", "\n"))),
            }
        }
        let (own, quoted) = mail_quotes::split(body);
        let mut outline = Outline::default();
        outline.add([Block::Heading(0, self.subject), Block::Paragraph(headers.collect())]);
        let is_new_quote = !said.has(&quoted);
        own.iter().chain(&quoted).for_each(|block| said.add(block));
        outline.add(own);
        if is_new_quote {
            outline.add_marked(QUOTED, quoted);
        }
        let mut document = Document { gaps: pictures.gallery.gaps, ..outline.finish() };
        for attachment in self.attachments.into_iter().filter(|attachment| !attachment.is_decoration()) {
            let name = one_line(attachment.name.as_deref().unwrap_or("without a name"));
            let inner = match attachment.content {
                Content::File(bytes) => contained::read(&name, &bytes, reading, origin),
                Content::Forwarded(message) => {
                    message.and_then(|message| message.read(&mut Said::default(), reading, origin.inside()?))
                }
            };
            (reading.tick)()?;
            contained::attach(&mut document, inner, &format!("attachment {name}"));
        }
        Ok(document)
    }
}

impl Attachment {
    fn is_decoration(&self) -> bool {
        let Content::File(bytes) = &self.content else { return false };
        self.is_in_the_text
            && imagesize::blob_size(bytes).is_ok_and(|size| size.width.max(size.height) < LEAST_INLINE_SIDE)
    }
}
