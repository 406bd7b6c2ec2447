//! A table whose columns have types, and whose rows have roles.

use serde::{Deserialize, Serialize};

use crate::column::Column;
use crate::layout::Layout;
use crate::{totals, typing};

/// Stores hold these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Data,
    /// A total or a subtotal of other rows.
    Total,
    /// A lone label over the rows that follow, or a footnote.
    Heading,
    /// The header again.
    Header,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The titles and notes above the header.
    pub notes: Vec<String>,
    pub columns: Vec<Column>,
    /// One for each row.
    pub roles: Vec<Role>,
    /// The rows that the sheet does not show, in order.
    pub hidden: Vec<usize>,
}

impl Table {
    pub fn new(layout: &Layout) -> Self {
        let cells = |column: usize| layout.rows.iter().map(move |row| row[column].as_str());
        let names = layout.header.iter().enumerate();
        let mut columns: Vec<Column> = names.map(|(at, name)| Column::new(name, cells(at))).collect();
        typing::assign_kinds(&mut columns);
        let roles = totals::roles(layout, &columns);
        Self { notes: layout.notes.clone(), columns, roles, hidden: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.roles.len()
    }

    pub fn is_empty(&self) -> bool {
        self.roles.is_empty()
    }

    pub fn is_hidden(&self, row: usize) -> bool {
        self.hidden.binary_search(&row).is_ok()
    }

    /// The heading that a row stands under, if no total has closed its section.
    pub fn heading_of(&self, row: usize) -> Option<usize> {
        let above = self.roles[..row].iter().rposition(|role| matches!(role, Role::Heading | Role::Total))?;
        (self.roles[above] == Role::Heading).then_some(above)
    }
}
