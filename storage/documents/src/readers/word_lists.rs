//! The numbers that Word shows before paragraphs. Word counts on through all lists that share a definition, where the
//! conversion library would count each by itself, and so give a contract's clauses wrong numbers.

use std::collections::{HashMap, HashSet};

use anydoc::model::MarkerKind;
use roxmltree::Node;

use super::word_styles::{Styles, is_on, value};
use super::xml::Element;

const LEVELS: usize = 9;
/// Word's own limit.
const HIGHEST_START: u64 = 32_767;

pub struct Lists<'a> {
    styles: &'a Styles<'a>,
    /// Each list and its definition, by the list's id.
    by_id: HashMap<&'a str, [Node<'a, 'a>; 2]>,
    /// The number that each level of each definition has reached.
    counts: HashMap<roxmltree::NodeId, [Option<u64>; LEVELS]>,
    /// The lists and levels that have been used. One restarts only the first time.
    begun: HashSet<(&'a str, usize)>,
}

impl<'a> Lists<'a> {
    pub fn new(numbering: Node<'a, 'a>, styles: &'a Styles<'a>) -> Self {
        let by = |key: fn(Node<'a, 'a>) -> Option<&'a str>| -> HashMap<&str, Node> {
            numbering.all("abstractNum").filter_map(|definition| Some((key(definition)?, definition))).collect()
        };
        let definitions = by(|definition| definition.get("abstractNumId"));
        let named = by(|definition| value(definition, "styleLink"));
        let list = |list: Node<'a, 'a>| {
            let definition = definitions.get(value(list, "abstractNumId")?)?;
            let linked = value(*definition, "numStyleLink").and_then(|name| named.get(name));
            Some((list.get("numId")?, [list, *linked.unwrap_or(definition)]))
        };
        let by_id = numbering.all("num").filter_map(list).collect();
        Self { styles, by_id, counts: HashMap::new(), begun: HashSet::new() }
    }

    /// Counts the paragraph, and returns its label if it has one.
    pub fn label(&mut self, paragraph: Node) -> Option<String> {
        let style = value(paragraph.child("pPr")?, "pStyle");
        let numbered = |holder: Node, name| Some(value(holder.child("pPr")?.child("numPr")?, name)?.to_owned());
        let inherited = |name| self.styles.lineage(style).find_map(|style| numbered(style, name));
        let (&id, &[list, definition]) =
            self.by_id.get_key_value(&*numbered(paragraph, "numId").or(inherited("numId"))?)?;
        let of_style = definition.all("lvl").find(|level| style.is_some() && value(*level, "pStyle") == style);
        let depth = numbered(paragraph, "ilvl").or(of_style.and_then(|level| level.get("ilvl")).map(String::from));
        let depth = depth.or(inherited("ilvl")).and_then(|depth| depth.parse().ok()).unwrap_or(0).min(LEVELS - 1);

        let at = |holder: Node<'a, 'a>, depth: usize| {
            holder.children().find(|level| level.get("ilvl").is_some_and(|own| own.parse() == Ok(depth)))
        };
        let level = |depth| at(list, depth).and_then(|own| own.child("lvl")).or(at(definition, depth));
        let restart = |depth| at(list, depth).and_then(|own| value(own, "startOverride"));
        let start = |depth| {
            let given = restart(depth).or(level(depth).and_then(|level| value(level, "start")));
            given.and_then(|start| start.parse().ok()).unwrap_or(1).min(HIGHEST_START)
        };
        let own = level(depth)?;
        let counts = self.counts.entry(definition.id()).or_default();
        let restarts = self.begun.insert((id, depth)) && restart(depth).is_some();
        counts[depth] = Some(counts[depth].filter(|_| !restarts).map_or(start(depth), |count| count + 1));
        for (other, count) in counts.iter_mut().enumerate() {
            // It names the last level, from 1, whose paragraphs restart this one.
            let after = level(other).and_then(|level| value(level, "lvlRestart")?.parse().ok()).unwrap_or(LEVELS);
            if other < depth {
                count.get_or_insert(start(other));
            } else if other > depth && depth < after {
                *count = None;
            }
        }

        if value(own, "numFmt") == Some("bullet") {
            return Some("-".into());
        }
        let mut label = value(own, "lvlText")?.to_owned();
        for (other, count) in counts.iter().enumerate() {
            let format = level(other).and_then(|level| value(level, "numFmt")).filter(|_| !is_on(own.child("isLgl")));
            let number = count.map(|count| spelled(count, format.unwrap_or_default())).unwrap_or_default();
            label = label.replace(&format!("%{}", other + 1), &number);
        }
        Some(label).filter(|label| !label.trim().is_empty())
    }
}

fn spelled(number: u64, format: &str) -> String {
    // After z, Word goes on with aa, bb and cc.
    let letters = |kind: MarkerKind| kind.ordinal((number + 25) % 26 + 1).repeat(number.div_ceil(26) as usize);
    match format {
        "none" => String::new(),
        "decimalZero" => format!("{number:02}"),
        "lowerLetter" => letters(MarkerKind::LowerAlpha),
        "upperLetter" => letters(MarkerKind::UpperAlpha),
        "lowerRoman" => MarkerKind::LowerRoman.ordinal(number),
        "upperRoman" => MarkerKind::UpperRoman.ordinal(number),
        _ => number.to_string(),
    }
}
