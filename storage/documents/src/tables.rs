//! Merged cells, as word processors and web pages give them.

use ragwell_tables::{Row, is_figure};

/// The most columns or rows that one merged cell covers.
const MAX_SPAN: usize = 1000;

/// A cell that may be merged with those to its right and below it.
pub struct Spanning {
    pub text: String,
    pub columns: usize,
    pub rows: usize,
}

/// A cell's text is repeated in each row that it covers, so that a row can be read alone. A number is not, since a sum
/// would count it again.
pub fn spread(rows: impl IntoIterator<Item = Vec<Spanning>>) -> Vec<Row> {
    // For each column, the text from above and the rows that it still covers.
    let mut above: Vec<(String, usize)> = Vec::new();
    let place = |cells: Vec<Spanning>| {
        let mut column = 0;
        for Spanning { mut text, columns, rows } in cells {
            column += above.iter().skip(column).take_while(|(_, left)| *left > 0).count();
            let end = column + columns.clamp(1, MAX_SPAN);
            above.resize(above.len().max(end), Default::default());
            above[column..end].fill_with(|| (std::mem::take(&mut text), rows.clamp(1, MAX_SPAN)));
            column = end;
        }
        let row = above.iter().map(|(text, left)| if *left > 0 { text.clone() } else { String::new() }).collect();
        for (column, (text, left)) in above.iter_mut().enumerate() {
            *left = left.saturating_sub(1);
            if column > 0 && is_figure(text) {
                text.clear();
            }
        }
        while above.pop_if(|(_, left)| *left == 0).is_some() {}
        row
    };
    rows.into_iter().map(place).collect()
}
