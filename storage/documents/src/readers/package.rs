//! An Office or OpenDocument file as what it is: a ZIP archive of XML parts that link to each other.

use std::collections::HashMap;
use std::io::{Cursor, Read, Write};

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{damaged, xml};

/// The conversion library refuses a larger part.
const MAX_PART_BYTES: u64 = 128 << 20;

pub struct Package<'a> {
    pub archive: ZipArchive<Cursor<&'a [u8]>>,
}

/// From one part to another.
pub struct Link {
    pub id: String,
    /// The last word of the relationship's type, such as `header`.
    pub kind: String,
    pub path: String,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { archive: ZipArchive::new(Cursor::new(bytes)).map_err(damaged)? })
    }

    /// A part that is not there is empty.
    pub fn bytes(&mut self, path: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(index) = self.archive.index_for_name(path) {
            let mut part = self.archive.by_index(index).map_err(damaged)?;
            ensure!(part.size() <= MAX_PART_BYTES, "its part {path} is past the limit of 128 MiB; split it");
            part.read_to_end(&mut bytes).map_err(damaged)?;
        }
        Ok(bytes)
    }

    /// A part that is not there has an empty root.
    pub fn xml(&mut self, path: &str) -> Result<String> {
        let bytes = self.bytes(path)?;
        Ok(if bytes.is_empty() { "<none/>".into() } else { encoding_rs::UTF_8.decode(&bytes).0.into_owned() })
    }

    /// The links from a part to others in the package. Those of `""` lead to the main part.
    pub fn links(&mut self, from: &str) -> Result<Vec<Link>> {
        let (folder, name) = from.rsplit_once('/').unwrap_or(("", from));
        let text = self.xml(&resolve(folder, &format!("_rels/{name}.rels")))?;
        let tree = xml::parse(&text)?;
        let link = |node: roxmltree::Node| {
            Some(Link {
                id: node.attribute("Id")?.into(),
                kind: node.attribute("Type")?.rsplit('/').next()?.into(),
                path: resolve(folder, &percent_decode_str(node.attribute("Target")?).decode_utf8_lossy()),
            })
        };
        let inside = tree.root_element().children().filter(|node| node.attribute("TargetMode") != Some("External"));
        Ok(inside.filter_map(link).collect())
    }

    pub fn main_part(&mut self) -> Result<String> {
        let links = self.links("")?;
        of_kind(&links, "officeDocument").next().map(String::from).ok_or_else(|| damaged("it has no main part"))
    }

    /// A copy with other text in the `changed` parts. Pictures and the like keep only their names, since the conversion
    /// library would hold them all in memory.
    pub fn copy_with(&mut self, changed: &HashMap<String, String>) -> Result<Vec<u8>> {
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let mut copy = ZipWriter::new(Cursor::new(Vec::new()));
        for index in 0..self.archive.len() {
            let part = self.archive.by_index_raw(index)?;
            let name = part.name().to_owned();
            if let Some(text) = changed.get(&name) {
                copy.start_file(name, stored)?;
                // The byte order mark overrules a declaration that still says UTF-16.
                write!(copy, "\u{feff}{text}")?;
            } else if name.ends_with(".xml") || name.ends_with(".rels") || name == "mimetype" {
                copy.raw_copy_file(part)?;
            } else {
                copy.start_file(name, stored)?;
            }
        }
        Ok(copy.finish()?.into_inner())
    }
}

pub fn of_kind<'a>(links: &'a [Link], kind: &'a str) -> impl Iterator<Item = &'a str> {
    links.iter().filter(move |link| link.kind == kind).map(|link| link.path.as_str())
}

/// The path of the part that an element names in its `r:id`.
pub fn target<'a>(links: &'a [Link], element: roxmltree::Node) -> Option<&'a str> {
    let id = element.attributes().find(|found| found.name() == "id" && found.namespace().is_some())?;
    links.iter().find(|link| link.id == id.value()).map(|link| link.path.as_str())
}

fn resolve(folder: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { folder };
    let mut steps = Vec::new();
    for step in start.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}
