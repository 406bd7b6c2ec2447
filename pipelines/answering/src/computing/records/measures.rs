//! The numbers that a question may want of some rows.

use ragwell_tables::Kind;

use crate::computing::features::Bundle;
use crate::computing::query::Measure;
use crate::computing::reading::Reading;
use crate::english::tables::cues::{self, Cue};
use crate::english::tables::synonyms;
use crate::english::tables::tokens::Mask;

/// A measure, with the tokens that it uses and its features.
pub struct Measured {
    pub measure: Measure,
    pub form: &'static str,
    pub used: Mask,
    pub bundles: Vec<Bundle>,
}

/// The measures that the question may ask for. Of a single row, a sum is its cell.
pub fn measures(reading: &Reading, taken: Mask, is_one_row: bool) -> Vec<Measured> {
    let of_column = |measure, form, role, cues: &[Cue]| {
        let column = match measure {
            Measure::Distinct(column) => column,
            other => other.column().unwrap_or(0),
        };
        let bundles = vec![reading.column_in(role, column, taken)];
        Measured { measure, form, used: reading.columns[column].mask | reading.cued(cues), bundles }
    };
    let head = reading.head.noun.map_or(0, |at| 1 << at);
    let counted =
        reading.columns.iter().filter(|column| column.mask & head & !taken != 0).max_by_key(|column| column.naming);
    let bundles = vec![
        reading.plain(&format!("counts {:?}", counted.map(|column| (column.naming, column.shape, column.is_unique)))),
    ];
    let mut all =
        vec![Measured { measure: Measure::Count, form: "count", used: reading.cued(&[Cue::Count, Cue::Sum]), bundles }];
    let numeric = reading
        .columns_that(|column| matches!(reading.table.columns[column].kind, Kind::Number { .. } | Kind::Clock { .. }));
    for &column in &numeric {
        all.push(of_column(
            if is_one_row { Measure::Cell(column) } else { Measure::Sum(column) },
            "sum",
            "summed",
            &[Cue::Sum, Cue::Count],
        ));
        if !is_one_row && reading.cued(&[Cue::Average]) != 0 {
            all.push(of_column(Measure::Average(column), "average", "summed", &[Cue::Average, Cue::Count, Cue::Each]));
        }
        if !is_one_row && reading.cued(&[Cue::Median]) != 0 {
            all.push(of_column(Measure::Median(column), "average", "summed", &[Cue::Median]));
        }
    }
    let is = |column: &usize, named: fn(&[String]) -> bool| named(&reading.columns[*column].keys);
    let quantity =
        numeric.iter().find(|column| is(column, synonyms::names_a_quantity) && !is(column, synonyms::names_a_limit));
    let prices =
        numeric.iter().filter(|column| is(column, synonyms::names_a_price) && cues::may_ask_for_worth(&reading.tokens));
    for (&quantity, &price) in prices.filter_map(|price| quantity.zip(Some(price))) {
        // What stock is worth is neither its quantity nor the sum of its prices.
        let worth = reading.tokens_that(cues::asks_for_worth) & !reading.places.in_column;
        let (form, role) = if worth == 0 { ("product", "priced") } else { ("sum", "summed") };
        let mut product = of_column(Measure::Product(quantity, price), form, role, &[Cue::Sum]);
        product.used |= reading.columns[quantity].mask | worth;
        all.retain(|one| worth == 0 || ![Measure::Sum(quantity), Measure::Sum(price)].contains(&one.measure));
        all.push(product);
    }
    all
}
