//! Writes into a Word part, as plain text, what Word shows and the conversion library passes over. It also takes out
//! what Word does not show.

use quick_xml::escape::escape;
use roxmltree::Node;

use super::annotations::checkbox;
use super::superscript::starts_a_power;
use super::word_lists::Lists;
use super::word_styles::{Styles, is_on};
use super::xml::{Edits, Element, element};

/// In half points. Text that is lifted by less is only lined up with its neighbours.
const LEAST_RISE: i32 = 4;
/// The Symbol font's letters from `A` and from `a`.
const GREEK: [&str; 2] = ["ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", "αβχδεφγηιϕκλμνοπθρστυϖωξψζ"];

pub fn show_as_word_does(part: Node, styles: &Styles, lists: &mut Lists) -> Edits {
    let mut edits = Edits::default();
    let part_namespace = part.first_element_child().and_then(|root| root.tag_name().namespace());
    let mut was_raised = false;
    // Where the last element ends whose paragraphs Word does not show, and so does not count.
    let mut unseen_until = 0;
    for node in part.descendants().filter(Node::is_element) {
        if node.range().start < unseen_until {
            continue;
        }
        let text = |text: &str| element("t", node, &escape(text));
        let is_unseen = match node.name() {
            "p" => is_gone(node),
            "tr" => is_on(node.child("trPr").and_then(|properties| properties.child("del"))),
            "r" => is_on(styles.of_run(node, "vanish")),
            _ => false,
        };
        match node.name() {
            _ if is_unseen => {
                unseen_until = node.range().end;
                edits.replace(node.range(), "");
            }
            "Fallback" if node.all("txbxContent").next().is_some() => unseen_until = node.range().end,
            "p" => {
                was_raised = false;
                if let Some((label, properties)) = lists.label(node).zip(node.child("pPr"))
                    && node.descendants().any(|inner| matches!(inner.name(), "t" | "sym" | "ffData"))
                {
                    edits.insert(properties.range().end, element("r", node, &text(&format!("{label} "))));
                }
            }
            "t" if let Some((typed, run)) =
                node.text().zip(node.parent().filter(|run| run.tag_name().namespace() == part_namespace)) =>
            {
                let is_raised = is_raised(run, styles);
                let mut shown = in_its_font(typed, run, styles);
                if is_raised && !was_raised && starts_a_power(&shown) {
                    shown.insert(0, '^');
                }
                was_raised = is_raised;
                if ["strike", "dstrike"].iter().any(|line| is_on(styles.of_run(run, line))) && !shown.trim().is_empty()
                {
                    shown = format!(" (struck out: {}) ", shown.trim());
                }
                if shown != typed {
                    edits.replace(node.range(), text(&shown));
                }
            }
            "noBreakHyphen" => edits.replace(node.range(), text("-")),
            "sym" if let Some(shown) = inserted_symbol(node) => edits.replace(node.range(), text(&shown)),
            "ruby" if let Some(base) = node.child("rubyBase") => {
                edits.replace(node.range(), text(&String::from_iter(base.all("t").filter_map(|piece| piece.text()))));
            }
            "ffData" if let Some((run, shown)) = node.within("r").zip(form_value(node)) => {
                edits.insert(run.range().start, element("r", node, &text(shown)));
            }
            "sdt" if let Some(content) = node.child("sdtContent") => show_control(node, content, &mut edits),
            _ => {}
        }
    }
    edits
}

fn is_raised(run: Node, styles: &Styles) -> bool {
    let value = |name| styles.of_run(run, name)?.get("val");
    value("vertAlign") == Some("superscript")
        || value("position").and_then(|rise| rise.parse().ok()) >= Some(LEAST_RISE)
}

/// In the Symbol font, "mg" reads "μg".
fn in_its_font(typed: &str, run: Node, styles: &Styles) -> String {
    let font = styles.of_run(run, "rFonts").and_then(|fonts| fonts.get("ascii")).unwrap_or_default();
    let shown = |sign: char| symbol(font, sign.into()).filter(|_| sign.is_ascii() || u32::from(sign) >> 8 == 0xf0);
    let has_symbols = font == "Symbol" || font.starts_with("Wingdings");
    if has_symbols { typed.chars().map(|sign| shown(sign).unwrap_or(sign.into())).collect() } else { typed.into() }
}

fn inserted_symbol(sign: Node) -> Option<String> {
    symbol(sign.get("font")?, u32::from_str_radix(sign.get("char")?, 16).ok()?)
}

/// A deleted or hidden paragraph would still take a number from its list.
fn is_gone(paragraph: Node) -> bool {
    let Some(mark) = paragraph.child("pPr").and_then(|properties| properties.child("rPr")) else { return false };
    let is_hidden = |run: Node| is_on(run.child("rPr").and_then(|properties| properties.child("vanish")));
    let is_unseen = |text: Node| text.within("moveFrom").is_some() || text.parent().is_some_and(is_hidden);
    ["del", "moveFrom", "vanish"].iter().any(|name| is_on(mark.child(name))) && paragraph.all("t").all(is_unseen)
}

/// What a checkbox or a drop-down list of Word's older forms shows.
fn form_value<'a>(field: Node<'a, '_>) -> Option<&'a str> {
    if let Some(state) = field.child("checkBox") {
        return Some(checkbox(is_on(state.child("checked").or(state.child("default")))));
    }
    let list = field.child("ddList")?;
    let chosen = list.child("result").or(list.child("default")).and_then(|index| index.get("val")?.parse().ok());
    list.all("listEntry").nth(chosen.unwrap_or(0))?.get("val")
}

fn show_control(control: Node, content: Node, edits: &mut Edits) {
    if let Some(state) = control.child("sdtPr").and_then(|properties| properties.child("checkbox"))
        && let Some(sign) = content.descendants().find(|node| matches!(node.name(), "t" | "sym"))
    {
        edits.replace(sign.range(), element("t", sign, checkbox(is_on(state.child("checked")))));
    }
    // The library looks for rows only directly under their table.
    if content.all("tr").next().is_some_and(|row| row.within("tbl") == control.within("tbl")) {
        edits.rewrap(control, content, ["", ""]);
    }
}

/// The characters of the Symbol and Wingdings fonts that change a sentence's meaning.
fn symbol(font: &str, code: u32) -> Option<String> {
    let low = (code & 0xff) as u8;
    let shown = match (font, low) {
        ("Symbol", b'A'..=b'Z') => GREEK[0].chars().nth(usize::from(low - b'A'))?,
        ("Symbol", b'a'..=b'z') => GREEK[1].chars().nth(usize::from(low - b'a'))?,
        ("Symbol", 0x2d) => '−',
        ("Symbol", 0x20..=0x3f) => char::from(low),
        ("Symbol", 0xa3) => '≤',
        ("Symbol", 0xae) | ("Wingdings", 0xe0 | 0xe8) => '→',
        ("Symbol", 0xb0) => '°',
        ("Symbol", 0xb1) => '±',
        ("Symbol", 0xb3) => '≥',
        ("Symbol", 0xb4) => '×',
        ("Symbol", 0xb8) => '÷',
        ("Symbol", 0xb9) => '≠',
        ("Symbol", 0xbb) => '≈',
        ("Wingdings", 0xfc) | ("Wingdings 2", 0x50) => '✓',
        ("Wingdings", 0xfb) | ("Wingdings 2", 0x4f) => '✗',
        ("Wingdings", 0x78 | 0xfd | 0xfe) | ("Wingdings 2", 0x51..=0x54) => return Some(checkbox(true).into()),
        ("Wingdings", 0x6f | 0x71 | 0x72 | 0xa8) | ("Wingdings 2", 0xa3) => return Some(checkbox(false).into()),
        // Other fonts' symbols are in the private use area, and mean nothing outside them.
        _ => char::from_u32(code).filter(|_| (0x100..0xe000).contains(&code))?,
    };
    Some(shown.into())
}
