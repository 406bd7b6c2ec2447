//! The units and scales that a table states outside its cells.

use std::sync::LazyLock;

use ragwell_tables::Table;
use regex::Regex;

pub const DAYS: &str = "days";
pub const YEARS: &str = "years";

/// As the document words it, such as "in millions, except per share amounts" or "kg".
pub fn stated(table: &Table, column: usize, prose: &str) -> Option<String> {
    static IN_NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[(\[]([^()\[\]]{0,3}[$€£¥%][^()\[\]]{0,12}|[A-Z]{3}|[a-z]{2,5}|[mgl])[)\]]$|([$€£¥] ?(?:m|k|bn|['’]?000)\b)").expect("it is a valid pattern")
    });
    static SCALE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(?:[$€£¥] |dollars )?\bin (?:thousands|millions|billions)(?: of [\w.]+(?: dollars)?)?(?:,? except[^():;.]{0,40})?").expect("it is a valid pattern")
    });
    let name = &table.columns[column].name;
    let in_name = |name: &str| Some(IN_NAME.captures(name)?.iter().skip(1).flatten().next()?.as_str().to_string());
    let around = [name, &table.columns[0].name].into_iter().chain(&table.notes).map(String::as_str).chain([prose]);
    in_name(name).or_else(|| around.filter_map(|text| SCALE.find(text)).map(|found| found.as_str().into()).next())
}

/// Whether the column's numbers are in thousands or more.
pub fn states_a_scale(table: &Table, column: usize, prose: &str) -> bool {
    let is_a_scale = |unit: String| {
        let unit = unit.to_lowercase();
        ["thousand", "illion", "000"].iter().any(|word| unit.contains(word))
            || (unit.contains(['$', '€', '£', '¥']) && unit.ends_with(['m', 'k', 'n']))
    };
    stated(table, column, prose).is_some_and(is_a_scale)
}
