//! From grids as people save them to typed tables.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_tables::{Decimal, Doubt, Kind, Role, RowPlace, Table, markdown, place_rows, split};

/// Rows on lines, and cells between bars.
fn tables(text: &str) -> Vec<Table> {
    let grid = text.lines().map(|line| line.split('|').map(|cell| cell.trim().into()).collect()).collect();
    split(grid).iter().map(Table::new).filter(|table| !table.is_empty()).collect()
}

fn table(text: &str) -> Table {
    let [table] = tables(text).try_into().unwrap();
    table
}

fn names(table: &Table) -> Vec<&str> {
    table.columns.iter().map(|column| column.name.as_str()).collect()
}

fn sum(table: &Table, column: usize) -> Decimal {
    let data = (0..table.len()).filter(|&row| table.roles[row] == Role::Data);
    data.filter_map(|row| table.columns[column].value(row).number).sum()
}

fn one_column(name: &str, cells: &[&str]) -> Table {
    table(&format!("Item|{name}\n{}", cells.iter().map(|cell| format!("rope|{cell}\n")).collect::<String>()))
}

#[test]
fn every_spelling_of_an_amount_gives_the_same_sum() {
    for cells in [
        ["1390.80", "-20.5", "1000"],
        ["1,390.80", "(20.50)", "1,000"],
        ["１３９０．８０", "－２０.５", "１０００"],
        ["1.390,80", "-20,5", "1.000"],
        ["1 390,80 €", "−20,50 €", "1 000 €"],
        ["$1,390.80", "($20.50)", "$1,000"],
        ["£ 1,390.80", "-£20.50", "£1k"],
        ["CHF 1'390.80", "20.50-", "CHF 1'000"],
    ] {
        let table = one_column("Amount", &cells);
        assert_eq!((sum(&table, 1), &table.columns[1].doubt), (Decimal::new(237_030, 2), &None), "{cells:?}");
    }
}

#[test]
fn every_spelling_of_a_date_gives_the_same_day() {
    for cells in [
        ["2026-03-05", "2026-03-20"],
        ["05/03/2026", "20/03/2026"],
        ["3/5/26", "3/20/26"],
        ["5.3.2026", "6.3.2026"],
        ["5-Mar-26", "20-Mar-26"],
        ["March 5th, 2026", "March 20, 2026"],
        ["Thu 5 Mar 2026", "Fri 20 Mar 2026"],
        ["2026-03-05T09:30:00", "2026-03-20 10:00"],
    ] {
        let column = &one_column("Day", &cells).columns[1];
        assert_eq!(
            (column.value(0).date.unwrap().to_string().as_str(), &column.doubt),
            ("5 March 2026", &None),
            "{cells:?}"
        );
    }
}

#[test]
fn what_cannot_be_told_is_a_doubt() {
    let doubt = |cells| one_column("Value", cells).columns[1].doubt.clone();
    assert_eq!(doubt(&["03/04/2026", "05/06/2026"]), Some(Doubt::DayOrder("03/04/2026".into())));
    assert_eq!(doubt(&["1.200", "950"]), Some(Doubt::DecimalMark("1.200".into())));
    assert_eq!(doubt(&["1,5", "2.5", "1,234"]), Some(Doubt::DecimalMark("1,234".into())));
}

#[test]
fn codes_years_and_times_are_not_amounts() {
    let kind = |name, cells| one_column(name, cells).columns[1].kind;
    assert_eq!(kind("Ref", &["INV-1001", "INV-1002"]), Kind::Text);
    assert_eq!(kind("Code", &["00123", "00456"]), Kind::Text);
    assert_eq!(kind("Season", &["2010-11", "2011-12"]), Kind::Year);
    assert_eq!(sum(&one_column("Hours", &["7:30", "8:45"]), 1), (16 * 60 + 15).into());
}

#[test]
fn the_header_is_found_under_titles_and_export_notes() {
    let table =
        table("Stock list\nExported:|2026-03-12\nBy:|Stores\n\nItem|Price|Stock|Weight\nHinge|10|500|70\nBolt|2|40|1");
    assert_eq!(table.notes, ["Stock list", "Exported: 2026-03-12", "By: Stores"]);
    assert_eq!((names(&table), table.len()), (vec!["Item", "Price", "Stock", "Weight"], 2));
}

#[test]
fn a_header_of_two_rows_is_joined() {
    let table = table("|2025||2026|\nZone|Sales|Profit|Sales|Profit\nNorth|10|1|12|2\nSouth|20|3|25|4");
    assert_eq!(names(&table), ["Zone", "2025 Sales", "2025 Profit", "2026 Sales", "2026 Profit"]);
}

#[test]
fn tables_above_and_beside_each_other_are_parted_and_blank_rows_part_none() {
    let stacked = tables("Item|Price\nRope|9\nCleat|4\n\nWages\nName|Rate\nAna|15\nTom|14");
    let beside = tables("Item|Price||Name|Rate\nRope|9||Ana|15\nCleat|4||Tom|14\nFender|30");
    for found in [stacked, beside] {
        assert_eq!(Vec::from_iter(found.iter().map(names)), [["Item", "Price"], ["Name", "Rate"]]);
        assert_eq!(sum(&found[1], 1), 29.into());
    }
    assert_eq!(sum(&table("Item|Price\nRope|9\n\nCleat|4\n\nFender|30\nOar|7"), 1), 50.into());
}

#[test]
fn totals_and_subtotals_are_not_data_but_a_customer_called_total_is() {
    let table = table(
        "Client|Town|Amount\nBakery|Ely|10\nTotal Fitness|Ely|25\nEly total||35\nGarage|Hull|5\nClient|Town|Amount\n\
         Florist|Hull|7\nSubtotal||12\n||47",
    );
    assert_eq!(sum(&table, 2), 47.into());
    assert_eq!(table.roles.iter().filter(|role| **role == Role::Data).count(), 4);
}

#[test]
fn rows_that_look_like_headers_or_totals_are_neither_lost_nor_counted_twice() {
    for (text, expected) in [
        ("Item|Amount\nPens|12\nInk|30\n\nRent|2000\nPower|85\n\nChair|TBC\nMat|3\nMop|4", 2_134),
        ("|Amount\nRent|1200\nInk|30\nDesk|5", 1_235),
        ("Flat|Rent\nA|1950\nB|2000\nC|2050\nD|1980", 7_980),
        ("Rating|Count\nGood|10\nAverage|20\nPoor|5", 35),
        ("Client|Amount\nAcme|100\nAll Saints School|100\nBolt|40", 240),
        ("Region|Sales\nAll regions|60\nNorth|10\nSouth|20\nEast|30", 60),
        ("Item|Amount\nTravel|42\nTaxi|12\nTrain|30\nOffice|12\nPens|5\nInk|7", 54),
        ("Item|Amount\nPens|12\nInk|40\nDesk|35\nTotal|87\nAverage|29\nMax|40", 87),
        ("Item|Amount\nPens|12\nInk|40\nDesk|35\nTotal for March|88", 87),
        ("Budget:|500\n\nItem|Amount\nPens|10\nInk|20", 30),
        ("Item|Amount\nPlant|1.5E+06\nRefund|50.00 CR\nFee|25-\nTea|Rs. 30\nInk|0012.00", 1_499_967),
    ] {
        assert_eq!(sum(&table(text), 1), expected.into(), "{text}");
    }
}

#[test]
fn a_group_s_label_is_given_to_each_of_its_rows() {
    let table = table("Region|Item|Amount\nNorth|Pens|10\n|Ink|20\nSouth|Pens|5\n|Ink|8");
    assert_eq!(Vec::from_iter((0..4).map(|row| table.columns[0].text(row))), ["North", "North", "South", "South"]);
}

#[test]
fn an_empty_column_within_a_table_does_not_part_it() {
    assert_eq!(table("|Sales|Loss||Sales|Loss\nNorth|5|1||—|7\nSouth|6|2||—|8").columns.len(), 5);
    assert_eq!(table("Job|Cost||Status|Owner\nRoof|50||open|Ana\nDoor|60|||Tom\nGate|9||done|Ida").columns.len(), 4);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_cell_of_any_grid_is_lost(grid in prop::collection::vec(prop::collection::vec("|||[a-cé(€,.:/|%-]{1,4}|[0-9]{1,4}([,.:/-][0-9]{1,3}){0,2}|Total", 0..6), 0..12)) {
        let mut text = String::new();
        for layout in split(grid.clone()) {
            Table::new(&layout).columns.iter().for_each(|column| _ = column.values());
            let printed = markdown::print(&layout.notes, &layout.header, &Vec::from_iter(&layout.rows));
            let lines = printed.rows.iter().map(|span| &printed.text[span.clone()]);
            let places = place_rows(lines, &[&printed.text], &mut RowPlace::default());
            prop_assert!(places.iter().all(|place| !place.span.is_empty()));
            text += &printed.text.replace("\\|", "|");
        }
        for cell in grid.concat() {
            prop_assert!(text.contains(&cell), "{cell:?} is not in {text:?}");
        }
    }

    #[test]
    fn cents_add_up_exactly_in_either_spelling(cents in prop::collection::vec(-99_999_999i64..99_999_999, 1..40), has_comma: bool) {
        let spelled = |cents: &i64| Decimal::new(*cents, 2).to_string().replace('.', if has_comma { "," } else { "." });
        let cells: Vec<String> = cents.iter().map(spelled).collect();
        let table = one_column("Amount", &Vec::from_iter(cells.iter().map(String::as_str)));
        prop_assert_eq!(sum(&table, 1), Decimal::new(cents.iter().sum(), 2));
    }
}
