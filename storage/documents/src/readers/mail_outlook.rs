//! Outlook's .msg files. Each is a compound file with a stream for each property, as [MS-OXMSG] describes.

use std::io::{Cursor, Read};

use anyhow::Result;
use cfb::CompoundFile;
use mail_parser::DateTime;

use super::mail::{Attachment, Body, Content, Message};
use super::mail_quotes::Said;
use super::{Origin, damaged, text};
use crate::{Document, Reading};

const SUBJECT: u16 = 0x0037;
const SENT_AT: u16 = 0x0039;
const SENDER_NAME: u16 = 0x0c1a;
const SENDER_ADDRESS: u16 = 0x0c1f;
const SENDER_INTERNET_ADDRESS: u16 = 0x5d01;
const COPIED_TO: u16 = 0x0e03;
const TO: u16 = 0x0e04;
const PLAIN_BODY: u16 = 0x1000;
const RTF_BODY: u16 = 0x1009;
const HTML_BODY: u16 = 0x1013;
const DISPLAY_NAME: u16 = 0x3001;
const ATTACHED: u16 = 0x3701;
const SHORT_NAME: u16 = 0x3704;
const LONG_NAME: u16 = 0x3707;
const CONTENT_ID: u16 = 0x3712;
/// From 1601, where Windows' clock starts, to 1970.
const EPOCH_SECONDS: i64 = 11_644_473_600;
const TICKS_PER_SECOND: i64 = 10_000_000;

struct File<'a> {
    streams: CompoundFile<Cursor<&'a [u8]>>,
    reading: Reading<'a>,
}

pub fn read(bytes: &[u8], reading: Reading, origin: Origin) -> Result<Document> {
    let mut file = File { streams: CompoundFile::open(Cursor::new(bytes)).map_err(damaged)?, reading };
    file.message("", origin)?.read(&mut Said::default(), reading, origin)
}

impl File<'_> {
    fn stream(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        if !self.streams.is_stream(path) {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        self.streams.open_stream(path).and_then(|mut stream| stream.read_to_end(&mut bytes)).map_err(damaged)?;
        Ok(Some(bytes))
    }

    fn binary(&mut self, folder: &str, property: u16) -> Result<Option<Vec<u8>>> {
        self.stream(&format!("{folder}/__substg1.0_{property:04X}0102"))
    }

    /// The first of the properties that has any text.
    fn text(&mut self, folder: &str, properties: &[u16]) -> Result<Option<String>> {
        for property in properties {
            let wide = self.stream(&format!("{folder}/__substg1.0_{property:04X}001F"))?;
            let narrow = self.stream(&format!("{folder}/__substg1.0_{property:04X}001E"))?;
            let wide = wide.map(|bytes| encoding_rs::UTF_16LE.decode(&bytes).0.into_owned());
            let found =
                wide.or(narrow.map(|bytes| text::decode(&bytes, self.reading))).unwrap_or_default().replace('\0', "");
            if !found.trim().is_empty() {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn message(&mut self, folder: &str, origin: Origin) -> Result<Message> {
        let properties = self.stream(&format!("{folder}/__properties_version1.0"))?;
        let properties = properties.ok_or_else(|| damaged("it holds no message"))?;
        let name = self.text(folder, &[SENDER_NAME])?;
        let address = self.text(folder, &[SENDER_INTERNET_ADDRESS, SENDER_ADDRESS])?;
        // An Exchange server's own addresses mean nothing to a reader.
        let address = address.filter(|address| address.contains('@') && Some(address) != name.as_ref());
        let entries = self.streams.read_storage(format!("{folder}/")).map_err(damaged)?;
        let mut attached = Vec::from_iter(entries.map(|entry| entry.name().to_owned()));
        attached.retain(|name| name.starts_with("__attach_"));
        Ok(Message {
            subject: self.text(folder, &[SUBJECT])?.unwrap_or_default(),
            from: name.into_iter().chain(address).collect::<Vec<_>>().join(" "),
            to: self.text(folder, &[TO])?.unwrap_or_default(),
            copied_to: self.text(folder, &[COPIED_TO])?.unwrap_or_default(),
            date: sent_at(&properties),
            bodies: self.body(folder)?.into_iter().collect(),
            attachments: attached
                .iter()
                .map(|name| self.attachment(&format!("{folder}/{name}"), origin))
                .collect::<Result<_>>()?,
        })
    }

    fn body(&mut self, folder: &str) -> Result<Option<Body>> {
        let page = self.binary(folder, HTML_BODY)?.map(|bytes| text::decode_page(&bytes, self.reading));
        if let Some(page) = page.or(self.text(folder, &[HTML_BODY])?) {
            return Ok(Some(Body::Html(page)));
        }
        if let Some(plain) = self.text(folder, &[PLAIN_BODY])? {
            return Ok(Some(Body::Plain(plain)));
        }
        let Some(packed) = self.binary(folder, RTF_BODY)? else { return Ok(None) };
        Ok(Some(Body::Rich(compressed_rtf::decompress_rtf(&packed).map_err(damaged)?)))
    }

    fn attachment(&mut self, folder: &str, origin: Origin) -> Result<Attachment> {
        let inner = format!("{folder}/__substg1.0_{ATTACHED:04X}000D");
        let content = if self.streams.is_storage(&inner) {
            Content::Forwarded(origin.inside().and_then(|origin| self.message(&inner, origin)).map(Box::new))
        } else {
            Content::File(self.binary(folder, ATTACHED)?.unwrap_or_default())
        };
        let name = self.text(folder, &[LONG_NAME, SHORT_NAME, DISPLAY_NAME])?;
        Ok(Attachment { name, is_in_the_text: self.text(folder, &[CONTENT_ID])?.is_some(), content })
    }
}

/// The stream has 16 bytes for each property, after a header of 32 bytes, or of 24 in an attached message.
fn sent_at(properties: &[u8]) -> Option<DateTime> {
    let tag = (u32::from(SENT_AT) << 16 | 0x0040).to_le_bytes();
    let entry = properties.rchunks_exact(16).find(|entry| entry.starts_with(&tag))?;
    let ticks = i64::from_le_bytes(entry[8..].try_into().ok()?);
    (ticks > 0).then(|| DateTime::from_timestamp(ticks / TICKS_PER_SECOND - EPOCH_SECONDS))
}
