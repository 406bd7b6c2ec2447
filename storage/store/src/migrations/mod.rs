//! The steps from each format to the next. A released one is never edited.

mod split_keys;
mod tables_from_chunks;

use anyhow::Result;
use rusqlite::Connection;

type Migration = fn(&Connection) -> Result<()>;

/// Applied in order; `user_version` counts those done.
pub(crate) const MIGRATIONS: &[Migration] = &[to_format_1, to_format_2, to_format_3, to_format_4];

fn to_format_1(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch(include_str!("001.sql"))?)
}

fn to_format_2(connection: &Connection) -> Result<()> {
    connection.execute_batch(include_str!("002.sql"))?;
    split_keys::run(connection)?;
    crate::names::index_all(connection)?;
    Ok(connection.execute_batch(include_str!("002_corrections.sql"))?)
}

fn to_format_3(connection: &Connection) -> Result<()> {
    connection.execute_batch(include_str!("003.sql"))?;
    tables_from_chunks::run(connection)
}

fn to_format_4(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch(include_str!("004.sql"))?)
}
