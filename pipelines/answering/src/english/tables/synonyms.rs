//! What people say, where tables say something else.

use super::tokens::key;
use crate::english::words::is_among;

/// Words of a question, and the names of the columns that they may mean.
const COLUMNS: [(&str, &str); 47] = [
    ("spend cost", "actual spend"),
    ("paid pay unpaid owe outstanding", "settled paid"),
    ("finish complete outstanding", "done complete"),
    (
        "spend cost pay expense expenditure claim charge bill invoice owe worth value money expensive cheap cheapest \
         cheaper dearest priciest costliest price fee",
        "amount cost total price value spend gross fee charge balance rate",
    ),
    ("revenue sale sell income takings turnover earn bring raise", "amount total revenue sale value income takings"),
    ("donate donation give gift raise contribute contribution", "amount gift donation"),
    ("earn pay salary wage make earner payroll", "salary pay wage rate earnings gross"),
    ("stock left unit inventory quantity piece remain hold", "quantity stock hand unit count available"),
    ("sell order buy ship deliver", "qty quantity unit"),
    ("work log long time duration spend", "hour hrs minute duration time day"),
    ("long longest longer short shortest shorter", "length duration time distance day night mile km"),
    ("far farthest furthest farther travel drive mileage distance", "distance mile km mileage odometer"),
    ("tall tallest taller high highest short shortest", "height elevation floor"),
    ("heavy heaviest heavier light lightest weigh", "weight kg mass"),
    ("old oldest older young youngest younger", "age born birth dob year"),
    ("big biggest bigger large largest larger small smallest size", "size area capacity amount total value population"),
    ("fast fastest faster slow slowest quick quickest", "time speed"),
    ("people attend crowd spectator audience fan guest attendee", "attendance attendee guest population viewer party"),
    ("populous populated inhabitant resident live", "population"),
    ("customer client buyer buy account", "customer client buyer account company"),
    ("supplier vendor supply provider buy", "supplier vendor provider merchant payee"),
    ("employee staff person people worker colleague someone", "employee staff name person worker claimant member"),
    (
        "handle assign responsible charge own lead run manage",
        "assignee assigned owner agent manager lead technician rep",
    ),
    ("boss report supervisor manage", "manager supervisor"),
    ("salesperson seller salesman sell", "rep salesperson"),
    ("product item part thing goods article", "product item description part name"),
    ("job role position title", "role title position job"),
    ("team department division", "department dept team division"),
    ("category type kind sort", "category type kind class"),
    (
        "where store keep locate location base place site held venue",
        "location site warehouse bin shelf aisle office room venue city",
    ),
    ("country nation nationality", "country nation nationality"),
    ("city town", "city town location"),
    ("join hire start begin", "start hire join"),
    ("finish end leave", "end finish"),
    ("deadline due expire", "due deadline expiry"),
    ("phone call telephone mobile extension", "phone tel telephone mobile extension ext"),
    ("email mail", "email mail"),
    ("code number id reference sku", "id code ref reference no number sku"),
    ("state status stage", "status state stage"),
    ("place rank position finish", "rank pos position place"),
    ("point score", "pts point score"),
    ("medal", "total"),
    ("song track album film movie episode book show game", "title single name"),
    ("team club against play face", "opponent team club"),
    ("year season", "year season date"),
    ("day date month", "date day"),
    ("athlete competitor player rider driver", "name athlete player rider driver"),
];

/// Each group of words in a question, and the words of column names that go with it, as keys.
pub fn column_synonyms() -> Vec<(Vec<String>, Vec<String>)> {
    let keys = |words: &str| words.split_whitespace().map(key).collect();
    COLUMNS.iter().map(|(asked, names)| (keys(asked), keys(names))).collect()
}

/// What a cell of a yes-or-no column says.
pub fn flag(cell: &str) -> Option<bool> {
    let cell = cell.to_lowercase();
    is_among(&cell, "yes y true ✓ ✔ no n false").then(|| !is_among(&cell, "no n false"))
}

/// The word that a word denies, as "unpaid" denies "paid".
pub fn denied(word: &str) -> Option<&str> {
    if is_among(word, "outstanding owe owes owed owing") {
        return Some("paid");
    }
    ["un", "non", "in"].iter().find_map(|prefix| word.strip_prefix(prefix)).filter(|rest| rest.len() > 3)
}

fn names_any(name_keys: &[String], words: &str) -> bool {
    words.split(' ').any(|word| name_keys.contains(&key(word)))
}

pub fn names_a_price(name_keys: &[String]) -> bool {
    names_any(name_keys, "price rate each") || (names_any(name_keys, "cost") && !names_any(name_keys, "total"))
}

pub fn names_a_quantity(name_keys: &[String]) -> bool {
    names_any(name_keys, "qty quantity stock hand unit hour night count") && !names_a_price(name_keys)
}

/// Whether a column holds the limit that another is held against.
pub fn names_a_limit(name_keys: &[String]) -> bool {
    names_any(name_keys, "reorder minimum min budget target limit capacity due par")
}

/// Whether a column says which unit the other columns' numbers are in.
pub fn names_a_currency(name_keys: &[String]) -> bool {
    name_keys.len() <= 2 && names_any(name_keys, "currency ccy")
}

/// For a row of totals that has no label.
pub const TOTAL: &str = "Total";

pub fn names_money(name_keys: &[String]) -> bool {
    names_any(
        name_keys,
        "amount cost total price value spend gross net fee salary pay revenue balance retail wage takings budget spent paid charge usd gbp eur",
    )
}
