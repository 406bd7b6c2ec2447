//! Collections, and which of them may be trained on.

use anyhow::Result;

use crate::Store;

/// SQL for whether the collection in `column` must not be trained on: it is kept out, or some key may not read it and
/// no admin has let it in.
pub(crate) fn is_untrained(column: &str) -> String {
    format!(
        "({column} IN kept_out OR ({column} NOT IN let_in AND EXISTS (SELECT 1 FROM keys
          WHERE NOT instr(char(10) || keys.collections || char(10), char(10) || {column} || char(10)))))"
    )
}

/// SQL for the ids of the documents that must not be trained on.
pub(crate) fn untrained_documents() -> String {
    format!("(SELECT id FROM files JOIN documents USING (source) WHERE {})", is_untrained("collection"))
}

/// A list of collections as a column holds it.
pub(crate) fn to_lines(names: Option<&[String]>) -> Option<String> {
    names.map(|names| names.join("\n"))
}

pub(crate) fn from_lines(lines: Option<String>) -> Option<Vec<String>> {
    lines.map(|lines| lines.lines().map(String::from).collect())
}

#[derive(Clone, Debug, PartialEq)]
pub struct CollectionRecord {
    pub name: String,
    pub documents: u32,
    /// Whether it may be trained on.
    pub training: bool,
    /// Whether it is a person who keeps it out, and not a key that may not read it.
    pub kept_out: bool,
}

impl Store {
    /// Those that hold a document, in name order.
    pub fn collections(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT collection FROM files JOIN documents USING (source) ORDER BY collection";
        self.rows(sql, [], |row| row.get(0))
    }

    /// In name order. One may be kept out before it has a document.
    pub fn collection_records(&self) -> Result<Vec<CollectionRecord>> {
        let sql = format!(
            "SELECT place, sum(size), NOT {}, place IN kept_out FROM (
                SELECT collection AS place, 1 AS size FROM files JOIN documents USING (source)
                UNION ALL SELECT collection, 0 FROM kept_out
             ) GROUP BY place ORDER BY place",
            is_untrained("place")
        );
        self.rows(&sql, [], |row| {
            Ok(CollectionRecord {
                name: row.get(0)?,
                documents: row.get(1)?,
                training: row.get(2)?,
                kept_out: row.get(3)?,
            })
        })
    }

    /// In reading order.
    pub fn chunks_in(&self, collection: &str) -> Result<Vec<i64>> {
        let sql = "SELECT chunks.id FROM files JOIN documents USING (source) JOIN chunks ON document = documents.id
                   WHERE collection = ? ORDER BY source, chunks.id";
        self.rows(sql, [collection], |row| row.get(0))
    }

    /// Each document's source and collection, in name order.
    pub fn documents_with_collections(&self) -> Result<Vec<(String, String)>> {
        let sql = "SELECT source, collection FROM documents JOIN files USING (source) ORDER BY source";
        self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn collection_of(&self, source: &str) -> Result<Option<String>> {
        self.value("SELECT collection FROM files WHERE source = ?", [source])
    }

    /// An admin's word, which holds whatever keys there are.
    pub fn set_training(&self, collection: &str, training: bool) -> Result<()> {
        let (from, to) = if training { ("kept_out", "let_in") } else { ("let_in", "kept_out") };
        self.write(|_| {
            let was_training = self.may_train_on(collection)?;
            self.execute(&format!("DELETE FROM {from} WHERE collection = ?"), [collection])?;
            self.execute(&format!("INSERT OR IGNORE INTO {to} VALUES (?)"), [collection])?;
            self.execute("UPDATE library SET revision = revision + 1 WHERE ?", [was_training != training])?;
            Ok(())
        })
    }

    pub fn may_train_on(&self, collection: &str) -> Result<bool> {
        Ok(self.value(&format!("SELECT {}", is_untrained("?1")), [collection])? == Some(false))
    }

    /// Whether the library has the document, in a collection that may be trained on.
    pub fn may_learn_from(&self, source: &str) -> Result<bool> {
        let sql = format!(
            "SELECT true FROM files JOIN documents USING (source) WHERE source = ? AND NOT {}",
            is_untrained("collection")
        );
        Ok(self.value::<bool>(&sql, [source])?.is_some())
    }
}
