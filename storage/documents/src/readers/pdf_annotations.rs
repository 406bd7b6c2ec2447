//! What people have typed into a PDF: the values of its form, and their comments.

use anyhow::Result;
use hayro::hayro_syntax::Pdf;
use hayro::hayro_syntax::object::{Array, Dict, Name};
use hayro::kurbo::Rect;
use lopdf::{Dictionary, Document, Object};

use super::annotations;
use crate::outline::{Block, one_line};

/// A field may name itself as its parent.
const MAX_ANCESTORS: usize = 32;
/// Of an annotation's flags, and of a field's.
const HIDDEN: i64 = 1 << 1 | 1 << 5;
const PASSWORD: i64 = 1 << 13;
const PUSH_BUTTON: i64 = 1 << 16;

pub struct Field {
    /// In the page's own coordinates.
    pub bounds: Rect,
    /// Its tooltip, or else its internal name.
    pub name: String,
    pub value: Value,
}

pub enum Value {
    Typed(String),
    Ticked(bool),
}

#[derive(Default)]
pub struct Annotations {
    pub fields: Vec<Field>,
    pub comments: Vec<Block>,
    pub has_attached_file: bool,
}

/// Whether any page has more than links. Most files have not, and need not be opened again.
pub fn are_in(pdf: &Pdf) -> bool {
    let is_typed = |annotation: Dict| annotation.get::<Name>(b"Subtype").is_some_and(|kind| &*kind != b"Link");
    pdf.pages().iter().filter_map(|page| page.raw().get::<Array>(b"Annots")).any(|all| all.iter::<Dict>().any(is_typed))
}

/// Each page's annotations and, if there is a form, a copy of the file without it. The PDF library would give the
/// form's values under their internal names, apart from their labels.
pub fn read(bytes: &[u8]) -> Result<(Vec<Annotations>, Option<Vec<u8>>)> {
    let mut file = Document::load_mem(bytes)?;
    let on_page = |page| of_page(&file.get_page_annotations(page).unwrap_or_default(), &file);
    let pages = file.page_iter().map(on_page).collect();
    if file.catalog_mut()?.remove(b"AcroForm").is_none() {
        return Ok((pages, None));
    }
    let mut copy = Vec::new();
    file.save_to(&mut copy)?;
    Ok((pages, Some(copy)))
}

fn of_page(all: &[&Dictionary], file: &Document) -> Annotations {
    let mut found = Annotations::default();
    for &annotation in all {
        let own = |key: &[u8]| annotation.get_deref(key, file).ok();
        let own_text = |key| own(key).map(|value| text(value, file)).unwrap_or_default();
        if own(b"F").and_then(|flags| flags.as_i64().ok()).is_some_and(|flags| flags & HIDDEN != 0) {
            continue;
        }
        match own(b"Subtype").and_then(|kind| kind.as_name().ok()).unwrap_or_default() {
            b"Widget" => found.fields.extend(field(annotation, file)),
            b"FreeText" if own_text(b"IT").eq_ignore_ascii_case("FreeTextTypewriter") => {
                let value = Value::Typed(own_text(b"Contents"));
                found.fields.extend(bounds(annotation, file).map(|bounds| Field {
                    bounds,
                    name: String::new(),
                    value,
                }));
            }
            b"FileAttachment" => found.has_attached_file = true,
            b"Link" | b"Popup" => {}
            _ => found.comments.extend(annotations::comment(&own_text(b"T"), "", &own_text(b"Contents"))),
        }
    }
    found
}

fn bounds(annotation: &Dictionary, file: &Document) -> Option<Rect> {
    let corners = annotation.get_deref(b"Rect", file).ok()?.as_array().ok()?;
    let corner = |at: usize| Some(f64::from(corners.get(at)?.as_float().ok()?));
    Some(Rect::new(corner(0)?, corner(1)?, corner(2)?, corner(3)?).abs())
}

fn field(widget: &Dictionary, file: &Document) -> Option<Field> {
    let inherited = |key: &[u8]| {
        let lineage =
            std::iter::successors(Some(widget), |field| field.get_deref(b"Parent", file).ok()?.as_dict().ok());
        lineage.take(MAX_ANCESTORS).find_map(|field| field.get_deref(key, file).ok())
    };
    if inherited(b"Ff").and_then(|flags| flags.as_i64().ok()).is_some_and(|flags| flags & (PASSWORD | PUSH_BUTTON) != 0)
    {
        return None;
    }
    let given = inherited(b"V").map(|value| text(value, file)).unwrap_or_default();
    let value = match inherited(b"FT")?.as_name().ok()? {
        b"Btn" => Value::Ticked(is_ticked(widget, &given, file)),
        b"Ch" => {
            Value::Typed(inherited(b"Opt").and_then(|options| shown_option(options, &given, file)).unwrap_or(given))
        }
        b"Tx" => Value::Typed(given),
        _ => return None,
    };
    let mut names = [&b"TU"[..], b"T"].into_iter().filter_map(inherited).map(|name| text(name, file));
    Some(Field { bounds: bounds(widget, file)?, name: names.find(|name| !name.is_empty()).unwrap_or_default(), value })
}

/// The buttons of a group share one value. It names an appearance that only the chosen button has.
fn is_ticked(widget: &Dictionary, value: &str, file: &Document) -> bool {
    let own = widget.get_deref(b"AS", file).map(|state| text(state, file)).unwrap_or_default();
    let appearances = widget.get_deref(b"AP", file).and_then(|all| all.as_dict()?.get_deref(b"N", file)?.as_dict());
    let is_on = |state: &str| !state.is_empty() && state != "Off";
    is_on(&own) || (is_on(value) && appearances.map_or(own.is_empty(), |states| states.has(value.as_bytes())))
}

/// A list's option may be a pair of the value that is stored and the text that is shown.
fn shown_option(options: &Object, value: &str, file: &Document) -> Option<String> {
    options.as_array().ok()?.iter().find_map(|option| match &option.as_array().ok()?[..] {
        [stored, shown] if text(stored, file) == value => Some(text(shown, file)),
        _ => None,
    })
}

fn text(value: &Object, file: &Document) -> String {
    let single = |value: &Object| match file.dereference(value).map_or(value, |(_, direct)| direct) {
        Object::Name(name) => String::from_utf8_lossy(name).into(),
        // The library's table for PDF's own encoding drops line ends.
        Object::String(bytes, format) if !bytes.starts_with(b"\xfe\xff") => {
            let spaced = bytes.iter().map(|&byte| if byte.is_ascii_whitespace() { b' ' } else { byte }).collect();
            lopdf::decode_text_string(&Object::String(spaced, *format)).unwrap_or_default()
        }
        other => lopdf::decode_text_string(other).unwrap_or_default(),
    };
    one_line(
        &value.as_array().map_or_else(|_| single(value), |all| all.iter().map(single).collect::<Vec<_>>().join(", ")),
    )
}
