//! Other forms of a word: its base form, and what cells write for it.

use crate::english::words::is_among;

const BASE_FORMS: [(&str, &str); 20] = [
    ("won", "win"),
    ("lost", "loss"),
    ("lose", "loss"),
    ("loses", "loss"),
    ("losing", "loss"),
    ("spent", "spend"),
    ("sold", "sell"),
    ("bought", "buy"),
    ("paid", "pay"),
    ("built", "build"),
    ("drew", "draw"),
    ("drawn", "draw"),
    ("wrote", "write"),
    ("written", "write"),
    ("gave", "give"),
    ("given", "give"),
    ("took", "take"),
    ("taken", "take"),
    ("drove", "drive"),
    ("driven", "drive"),
];

/// Words of a question, and what a cell may hold for them.
const ALIASES: [(&str, &str); 23] = [
    ("finished completed complete", "done complete finished closed"),
    ("done", "complete finished"),
    ("resolved", "closed"),
    ("win wins won winning winner victory victories champion champions", "w 1 win winner champion"),
    ("loss losses lost lose loses losing defeat defeats", "l"),
    ("draw draws drew tie ties tied", "d t draw tie"),
    ("home", "h vs"),
    ("away road", "a at"),
    ("us usa american americans america", "usa united us"),
    ("uk british", "uk britain gbr kingdom"),
    ("french", "france fra"),
    ("spanish", "spain esp"),
    ("dutch", "netherlands ned"),
    ("english", "england eng"),
    ("chinese", "china chn"),
    ("swiss", "switzerland sui"),
    ("women woman female females", "f female women"),
    ("men man male males", "m male men"),
    ("gold", "1"),
    ("silver runner", "2"),
    ("bronze", "3"),
    ("unpaid outstanding owed owe owes owing", "unpaid outstanding"),
    ("unresolved", "open"),
];

/// Each abbreviation in a column's name, and then its word.
const ABBREVIATIONS: &str = "acct account amt amount avg average bal balance cat category cust customer dept department \
    desc description dt date emp employee est estimated exp expiry ext extension hr hour hrs hours inv invoice lbs pounds \
    loc location mgr manager mins minutes mth month no number num number ord order pct percent pos position pts points \
    qty quantity rcvd received recd received ref reference reg registration rrp retail msrp retail tel telephone txn transaction wk week wt weight \
    yr year yrs years";

pub fn written_out(word: &str) -> &str {
    let mut words = ABBREVIATIONS.split_whitespace();
    std::iter::from_fn(|| words.next().zip(words.next()))
        .find(|(short, _)| *short == word)
        .map_or(word, |(_, long)| long)
}

pub fn base_form(word: &str) -> &str {
    BASE_FORMS.iter().find(|(form, _)| *form == word).map_or(word, |(_, base)| base)
}

pub fn aliases(word: &str) -> impl Iterator<Item = &'static str> {
    ALIASES.iter().filter(move |(words, _)| is_among(word, words)).flat_map(|(_, aliases)| aliases.split(' '))
}
