//! Word's properties, which a paragraph or a run has by itself or from its style.

use std::collections::HashMap;

use roxmltree::Node;

use super::xml::{Edits, Element};

/// A style may be based on itself.
const MAX_ANCESTORS: usize = 32;

pub struct Styles<'a>(HashMap<&'a str, Node<'a, 'a>>);

impl<'a> Styles<'a> {
    pub fn of(part: Node<'a, 'a>) -> Self {
        let styles = part.first_element_child().into_iter().flat_map(|root| root.children());
        Self(styles.filter_map(|style| Some((style.get("styleId")?, style))).collect())
    }

    /// The style with this id, and then those that it is based on.
    pub fn lineage(&self, id: Option<&str>) -> impl Iterator<Item = Node<'a, 'a>> {
        let own = id.and_then(|id| self.0.get(id).copied());
        std::iter::successors(own, |style| self.0.get(value(*style, "basedOn")?).copied()).take(MAX_ANCESTORS)
    }

    /// A run's own property, or else its style's, or else that of its paragraph's style.
    pub fn of_run(&self, run: Node<'a, 'a>, name: &str) -> Option<Node<'a, 'a>> {
        let own_style = run.child("rPr").and_then(|properties| value(properties, "rStyle"));
        let paragraph_style = run.within("p").and_then(|paragraph| value(paragraph.child("pPr")?, "pStyle"));
        let mut holders = [run].into_iter().chain(self.lineage(own_style)).chain(self.lineage(paragraph_style));
        holders.find_map(|holder| holder.child("rPr")?.child(name))
    }
}

/// Cuts Word's gallery of unused styles and its tables' looks, which are most of the part and change no text.
pub fn without_presets(part: Node) -> Edits {
    let mut edits = Edits::default();
    for preset in part.descendants().filter(|node| matches!(node.name(), "latentStyles" | "tblStylePr")) {
        edits.replace(preset.range(), "");
    }
    edits
}

pub fn value<'a>(properties: Node<'a, '_>, name: &str) -> Option<&'a str> {
    properties.child(name)?.get("val")
}

pub fn is_on(switch: Option<Node>) -> bool {
    switch.is_some_and(|switch| !matches!(switch.get("val"), Some("0" | "false" | "off")))
}
