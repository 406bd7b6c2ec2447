//! Tables, from a file on disk to a computed answer.

use crate::*;

const ORDERS: &str = "Orders\nExported:;2026-04-20\n\nOrder;Client;Amount\nO-1;Bakery;1.200,50\nO-2;Florist;35,00\n\n\
    O-3;Bakery;190,30\nTotal;;1.425,80\n";
const BAKERY: &str = "What is the total amount for the Bakery?";

fn value(answer: &Value) -> &str {
    text(&answer["answer"]).lines().next().unwrap()
}

#[test]
fn a_sum_is_computed_from_a_file_and_its_copy_and_only_within_the_scope() {
    let desk = Desk::verifying();
    desk.write("sales/orders.csv", ORDERS);
    desk.write("other/orders.csv", ORDERS);
    desk.write("dock.md", DOCK);
    desk.json(&["add", "sales", "--collection=sales"]);
    desk.json(&["add", "other", "dock.md"]);
    for scope in ["--collection=sales", "--source=other/orders.csv"] {
        let answer = desk.json(&["ask", BAKERY, scope]);
        assert_eq!(answer["answer"], "1,390.80.\nThat is the sum of Amount over 2 rows where Client is Bakery.");
        assert_eq!(answer["citations"][1]["quote"], "| O-3 | Bakery | 190,30 |");
    }
    desk.json(&["remove", "other/orders.csv"]);
    assert_eq!(desk.json(&["ask", BAKERY, "--collection=default"])["refused"], true);
}

#[test]
fn a_long_table_is_embedded_in_part_and_any_row_is_found_before_and_after_a_reindex() {
    let desk = Desk::verifying();
    let rows: String = (0..4_000).map(|n| format!("K{n},{},{}.25\n", ["Bakery", "Garage"][n % 2], n % 7)).collect();
    desk.write("orders.csv", format!("Order,Client,Amount\n{rows}"));
    desk.json(&["add", "orders.csv"]);
    let database = rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap();
    let embedded = || database.query_row("SELECT count(*) FROM vectors WHERE length(vector) > 0", [], |row| row.get(0));
    assert_eq!(embedded(), Ok(201));
    assert_eq!(value(&desk.json(&["ask", BAKERY])), "6,498.00.");
    desk.json(&["reindex"]);
    assert_eq!(embedded(), Ok(201));
    assert!(desk.json(&["search", "K3777"]).to_string().contains("| K3777 | Garage | 4.25 |"));
}

#[test]
fn a_library_from_before_typed_tables_gains_them_without_its_files() {
    let desk = Desk::verifying();
    let rows: String = (0..60).map(|n| format!("K{n},Bakery,{n}.50\n")).collect();
    desk.write("orders.csv", format!("Order,Client,Amount\n{rows}Z,Garage,1.00\n"));
    desk.json(&["add", "orders.csv"]);
    let older = "DROP TRIGGER tables_renamed; DROP TABLE table_passages; DROP TABLE table_columns; DROP TABLE tables;
                 DROP TABLE table_words; DROP TABLE answer_quotes; DROP TABLE answer_images; DROP INDEX answers_by_time;
                 DROP INDEX answers_by_conversation; ALTER TABLE answers DROP conversation; ALTER TABLE answers DROP title;
                 ALTER TABLE answers DROP details; PRAGMA user_version = 2;";
    rusqlite::Connection::open(desk.path("data/ragwell.db")).unwrap().execute_batch(older).unwrap();
    assert_eq!(value(&desk.json(&["ask", BAKERY])), "1,800.00.");
}
