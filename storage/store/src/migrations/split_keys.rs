//! Format 1 ran a question's conversation, file, collection and images together in its key. Each gets a column.

use anyhow::Result;
use rusqlite::{Connection, params};
use serde_json::Value;

const IMAGE_ID_LENGTH: usize = 32;

#[derive(Debug, Default, PartialEq)]
struct Parts<'a> {
    /// The question in lower case, after the words of the conversation that it leaned on.
    text: &'a str,
    within: Option<&'a str>,
    collection: Option<&'a str>,
    images: &'a str,
}

pub(super) fn run(connection: &Connection) -> Result<()> {
    for table in ["answers", "feedback"] {
        let mut select = connection.prepare(&format!("SELECT rowid, question, history, style, key FROM {table}"))?;
        let mut update = connection.prepare(&format!(
            "UPDATE {table} SET earlier = ?, within = ?, images = ?, collections = ifnull(?, collections) WHERE rowid = ?"
        ))?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let id: i64 = row.get(0)?;
            let question: String = row.get(1)?;
            let history: String = row.get(2)?;
            let style: Option<String> = row.get(3)?;
            let key: String = row.get(4)?;
            // An answer from an image has no style.
            let parts = split(&key, style.is_none());
            let mut earlier = user_turns(&history)?;
            if earlier.is_empty() {
                earlier.extend(words_before(&question, parts.text));
            }
            let earlier = serde_json::to_string(&earlier)?;
            update.execute(params![earlier, parts.within, parts.images, parts.collection, id])?;
        }
    }
    Ok(())
}

fn split(key: &str, may_have_images: bool) -> Parts<'_> {
    let digits = key.bytes().rev().take_while(u8::is_ascii_hexdigit).count();
    let image_count = if may_have_images { digits / IMAGE_ID_LENGTH } else { 0 };
    let (rest, images) = key.split_at(key.len() - image_count * IMAGE_ID_LENGTH);
    let mut parts = Parts { text: rest, images, ..Parts::default() };
    if let Some((text, collection)) = parts.text.rsplit_once("\n:") {
        parts.text = text;
        parts.collection = Some(collection);
    }
    if let Some((text, within)) = parts.text.split_once('\n') {
        parts.text = text;
        parts.within = Some(within);
    }
    parts
}

fn user_turns(history: &str) -> Result<Vec<String>> {
    let turns: Vec<Value> = serde_json::from_str(history)?;
    let of_user = turns.iter().filter(|turn| turn["role"] == "user");
    Ok(of_user.filter_map(|turn| turn["content"].as_str()).map(String::from).collect())
}

/// Where the conversation was not recorded, the key's words are all that is left of it.
fn words_before(question: &str, text: &str) -> Option<String> {
    let letters = |word: &str| word.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let asked = question.split_whitespace().map(letters).filter(|word| !word.is_empty());
    let mut words: Vec<&str> = text.split_whitespace().collect();
    for word in asked.rev() {
        if words.pop_if(|last| letters(last) == word).is_none() {
            break;
        }
    }
    (!words.is_empty()).then(|| words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_comes_apart_into_what_made_it() {
        let image = "0123456789abcdef0123456789abcdef";
        let key = format!("what is this\n/docs/a b.md\n:cafe{image}");
        let whole =
            Parts { text: "what is this", within: Some("/docs/a b.md"), collection: Some("cafe"), images: image };
        assert_eq!(split(&key, true), whole);
        let about_a_hash = format!("who made commit {image}");
        assert_eq!(split(&about_a_hash, false), Parts { text: &about_a_hash, ..Parts::default() });
    }

    #[test]
    fn the_words_that_a_follow_up_leaned_on_are_found_in_its_key() {
        let before = words_before("Please, what raises it ?", "how long is the ramp? what raises it");
        assert_eq!(before.as_deref(), Some("how long is the ramp?"));
        assert_eq!(words_before("When does  Bay 4 close?", "when does bay 4 close"), None);
    }
}
