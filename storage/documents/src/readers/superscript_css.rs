//! Which elements of a web page or a book's chapter are raised, by their name or by CSS's `vertical-align`.

use std::collections::HashMap;

use super::superscript::LEAST_RISE;

/// A web page's usual font size, in pixels and in points.
const FONT_PIXELS: f64 = 16.0;
const FONT_POINTS: f64 = 12.0;

/// A rule that sets `vertical-align`. Only a selector like `span`, `.note` or `span.note` ever matches.
pub struct Rule {
    selector: String,
    raises: bool,
}

/// A style sheet's rules, in their order.
pub fn rules(css: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    for block in without_comments(css).split('}') {
        let Some((head, declarations)) = block.rsplit_once('{') else { continue };
        let Some(raises) = raises(declarations) else { continue };
        // The head may start with an at-rule, such as `@charset "utf-8";` or `@media print {`.
        let selectors = head.rsplit([';', '{']).next().unwrap_or_default();
        rules.extend(selectors.split(',').filter_map(|selector| rule(selector.trim(), raises)));
    }
    rules
}

fn without_comments(css: &str) -> String {
    let mut plain = String::new();
    let mut rest = css.trim_start_matches('\u{feff}');
    while let Some((before, comment)) = rest.split_once("/*") {
        plain.push_str(before);
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    plain + rest
}

fn rule(selector: &str, raises: bool) -> Option<Rule> {
    let subject = selector.rsplit(|c: char| c.is_whitespace() || ">+~".contains(c)).next()?;
    let class_start = subject.find('.');
    // Ancestors are not checked. `p .note` may pass for `.note`, but `.note a` must not raise every link.
    if subject != selector && (class_start.is_none() || !raises) {
        return None;
    }
    let name_end = class_start.unwrap_or(subject.len());
    let name = subject[..name_end].trim_start_matches('*').to_ascii_lowercase();
    let class = &subject[name_end..];
    Some(Rule { selector: name + class, raises })
}

/// `None` if the declarations do not set `vertical-align`.
fn raises(declarations: &str) -> Option<bool> {
    let mut last_first = declarations.rsplit(';').filter_map(|declaration| declaration.split_once(':'));
    let value = last_first.find(|(property, _)| property.trim().eq_ignore_ascii_case("vertical-align"))?.1;
    let value = value.split('!').next()?.trim().to_ascii_lowercase();
    let units = [("%", 100.0), ("em", 1.0), ("rem", 1.0), ("ex", 2.0), ("px", FONT_PIXELS), ("pt", FONT_POINTS)];
    let rise =
        units.into_iter().find_map(|(unit, per_em)| Some(value.strip_suffix(unit)?.parse::<f64>().ok()? / per_em));
    Some(value == "super" || rise.is_some_and(|rise| rise >= LEAST_RISE))
}

/// The rules of all the style sheets of one page.
#[derive(Default)]
pub struct Cascade {
    /// For each selector, the number of its last rule and whether that rule raises.
    verdicts: HashMap<String, (usize, bool)>,
    rule_count: usize,
}

impl Cascade {
    pub fn add(&mut self, rules: &[Rule]) {
        for rule in rules {
            self.verdicts.insert(rule.selector.clone(), (self.rule_count, rule.raises));
            self.rule_count += 1;
        }
    }

    /// For an element within a line, given its `class` and `style` attributes.
    pub fn is_raised(&self, name: &str, classes: &str, style: &str) -> bool {
        // Many sheets set `sup` on the baseline, and lift it by other means.
        name == "sup"
            || raises(style)
                .or_else(|| self.by_class(name, classes))
                .or_else(|| self.by_class("", classes))
                .or_else(|| self.verdicts.get(name).map(|(_, raises)| *raises))
                .unwrap_or(false)
    }

    /// Of selectors that are equally specific, the last one decides.
    fn by_class(&self, name: &str, classes: &str) -> Option<bool> {
        let verdicts = classes.split_whitespace().filter_map(|class| self.verdicts.get(&format!("{name}.{class}")));
        verdicts.max().map(|(_, raises)| *raises)
    }
}

/// Whether a `link` element with this `rel` attribute names a style sheet that is in use.
pub fn is_style_sheet(rel: &str) -> bool {
    rel.trim().eq_ignore_ascii_case("stylesheet")
}
