//! Spreadsheets. Hidden sheets and rows are read too, and marked.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::{Result, anyhow};
use calamine::{
    Data, Dimensions, ExcelDateTime, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, StyleRange, Xls, XlsError,
};
use ragwell_tables::{Amount, Row};

use super::package::Package;
use super::sheet_extras::{self, Comment};
use super::{annotations, binary_extras, damaged, encrypted};
use crate::figures::Gallery;
use crate::outline::{Block, Outline};
use crate::{Document, Reading};

/// A format with one of these says something that the bare number does not.
const TELLING: [char; 7] = ['%', '$', '€', '£', '¥', '"', '\\'];

pub fn read(bytes: &[u8], reading: Reading) -> Result<Document> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))
        .map_err(|error| if has_password(bytes) { encrypted() } else { damaged(error) })?;
    let mut outline = Outline::default();
    let sheets = workbook.sheets_metadata().to_vec();
    let mut gallery = Gallery::new(reading);
    let mut all_extras = match workbook {
        Sheets::Xlsx(_) => sheet_extras::of_excel(bytes, &mut gallery)?,
        Sheets::Ods(_) => sheet_extras::of_open_document(bytes)?,
        Sheets::Xlsb(_) if Package::open(bytes)?.archive.file_names().any(|name| name.starts_with("xl/drawings/")) => {
            gallery.leave_out("its comments and drawings are left out; save it as .xlsx");
            HashMap::new()
        }
        _ => HashMap::new(),
    };
    for (number, sheet) in (1..).zip(sheets).filter(|(_, sheet)| sheet.typ == SheetType::WorkSheet) {
        let cells = workbook.worksheet_range(&sheet.name).map_err(|error| {
            anyhow!(
                "its sheet {} cannot be read ({error}); delete any stray cells far from the rest, and save it again",
                sheet.name
            )
        })?;
        let styles = workbook.worksheet_style(&sheet.name).map_err(damaged)?;
        let extras = all_extras.remove(&sheet.name).unwrap_or_default();
        if cells.is_empty() && extras.drawn.is_empty() && extras.comments.is_empty() {
            continue;
        }
        let (top, left) = cells.start().unwrap_or_default();
        let row = |(row, cells): (u32, &[Data])| {
            let used = cells.iter().rposition(|cell| *cell != Data::Empty).map_or(0, |last| last + 1);
            (left..).zip(&cells[..used]).map(|(column, cell)| shown(cell, &styles, (row, column))).collect()
        };
        let mut grid: Vec<Row> = (top..).zip(cells.rows()).map(row).collect();
        let merged = match &mut workbook {
            Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(&sheet.name).map_err(damaged)?,
            _ => extras.merged,
        };
        merged.iter().for_each(|region| fill_down(&mut grid, region, (top, left)));
        let is_hidden =
            |row: usize| sheet.visible != SheetVisible::Visible || extras.hidden_rows.contains(&(top + row as u32));
        let comment = |comment: &Comment| {
            annotations::comment(&comment.author, &anchor(comment, &grid, (top, left)), &comment.text)
        };
        let comments = Vec::from_iter(extras.comments.iter().filter_map(comment));
        outline.start(number, format!("sheet {}", sheet.name));
        outline.add([Block::Heading(1, sheet.name.clone())]);
        outline.grid(grid, &is_hidden);
        outline.add(extras.drawn);
        outline.add(comments);
        (reading.tick)()?;
    }
    gallery.gaps.extend(binary_extras::left_out(bytes));
    Ok(Document { gaps: gallery.gaps, ..outline.finish() })
}

/// The commented cell as a reader would find it: its row's first text, its column's, and its own.
fn anchor(comment: &Comment, grid: &[Row], corner: (u32, u32)) -> String {
    let Some((row, column)) = comment.row.checked_sub(corner.0).zip(comment.column.checked_sub(corner.1)) else {
        return String::new();
    };
    let column = column as usize;
    let Some(cells) = grid.get(row as usize) else { return String::new() };
    let filled = |cells: &&Row| cells.iter().filter(|cell| !cell.is_empty()).count();
    let header = grid[..row as usize].iter().find(|cells| filled(cells) > 1).and_then(|cells| cells.get(column));
    let first = cells.iter().take(column).find(|cell| !cell.is_empty());
    let texts = [first, header, cells.get(column)].into_iter().flatten().filter(|text| !text.is_empty());
    texts.map(String::as_str).collect::<Vec<_>>().join(", ")
}

/// A merged cell's text is repeated in each row that it covers, so that a row can be read alone. A number is not, since
/// a sum would count it again. `corner` is the grid's first row and column in the sheet.
fn fill_down(grid: &mut [Row], region: &Dimensions, corner: (u32, u32)) {
    let Some((row, column)) = region.start.0.checked_sub(corner.0).zip(region.start.1.checked_sub(corner.1)) else {
        return;
    };
    let row = row as usize;
    let column = column as usize;
    let Some(text) = grid.get(row).and_then(|cells| cells.get(column)).cloned() else { return };
    if column > 0 && ragwell_tables::is_figure(&text) {
        return;
    }
    let height = region.end.0.saturating_sub(region.start.0) as usize;
    for cells in grid.iter_mut().skip(row + 1).take(height).filter(|cells| !cells.is_empty()) {
        cells.resize(cells.len().max(column + 1), String::new());
        cells[column] = text.clone();
    }
}

fn has_password(bytes: &[u8]) -> bool {
    matches!(Xls::new(Cursor::new(bytes)), Err(XlsError::Password))
        || matches!(Ods::new(Cursor::new(bytes)), Err(OdsError::Password))
}

fn shown(cell: &Data, styles: &StyleRange, position: (u32, u32)) -> String {
    let code = styles.get(position).and_then(|style| style.number_format.as_ref()).map(|format| &*format.format_code);
    match cell {
        Data::Float(value) => number(*value, code),
        Data::Int(value) => number(*value as f64, code),
        Data::DateTime(moment) => date(moment),
        // OpenDocument writes PT17H40M00S and 2026-03-01T17:40:00.
        Data::DurationIso(time) => time.replace("PT", "").replace("M00S", "").replace(['H', 'M'], ":").replace('S', ""),
        Data::DateTimeIso(moment) => moment.replace('T', " "),
        other => other.to_string(),
    }
}

/// The text is all that is kept of a cell, so it shows the whole value even where the format rounds or scales it.
fn number(value: f64, code: Option<&str>) -> String {
    // A spreadsheet keeps 15 digits; the rest is the noise of binary fractions.
    let plain = |value: f64| format!("{value:.14e}").parse().unwrap_or(value).to_string();
    let formatted = code.filter(|code| code.contains(TELLING) || code.starts_with("00"));
    let Some(formatted) = formatted.and_then(|code| ssfmt::format_default(value, code).ok()) else {
        return plain(value);
    };
    let Some(amount) = Amount::of(&formatted).filter(Amount::is_whole_cell) else { return formatted };
    let unit = amount.unit();
    let meant = if unit.after == "%" { 100.0 * value } else { value };
    let shown: f64 = amount.value('.').and_then(|shown| shown.to_string().parse().ok()).unwrap_or(meant);
    match (shown.abs() - meant.abs()).abs() {
        _ if (shown - meant).abs() < 1e-6 => formatted,
        off if off <= 0.5 => format!(
            "{}{}{}{}",
            if meant < 0.0 { "-" } else { "" },
            unit.before,
            plain((meant.abs() * 1e6).round() / 1e6),
            unit.after
        ),
        _ => plain(value),
    }
}

/// One spelling, whatever the workbook's country.
fn date(moment: &ExcelDateTime) -> String {
    let seconds = (moment.as_f64().abs() * 86_400.0).round() as u64;
    let clock = |seconds: u64| match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (hours, minutes, 0) => format!("{hours:02}:{minutes:02}"),
        (hours, minutes, seconds) => format!("{hours:02}:{minutes:02}:{seconds:02}"),
    };
    if moment.is_duration() || moment.as_f64() < 1.0 {
        return format!("{}{}", if moment.as_f64() < 0.0 { "-" } else { "" }, clock(seconds));
    }
    let (year, month, day, ..) = moment.to_ymd_hms_milli();
    match seconds % 86_400 {
        0 => format!("{year}-{month:02}-{day:02}"),
        time => format!("{year}-{month:02}-{day:02} {}", clock(time)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_adds_its_unit_and_never_changes_the_value() {
        assert_eq!(number(1234.5, Some("\"$\"#,##0.00")), "$1,234.50");
        assert_eq!(number(10.4, Some("\"$\"#,##0")), "$10.4");
        assert_eq!(number(-5.4, Some("\"$\"#,##0.00;[Red]\"$\"#,##0.00")), "-$5.4");
        assert_eq!(number(12_400.0, Some("#,##0,\"K\"")), "12400");
    }

    #[test]
    fn a_merged_label_is_repeated_downwards_and_a_merged_number_is_not() {
        let mut grid: Vec<Row> = [["Cedar", "10"], ["", ""]].map(|row| row.map(String::from).into()).into();
        (3..5).for_each(|column| fill_down(&mut grid, &Dimensions::new((7, column), (8, column)), (7, 3)));
        assert_eq!(grid[1], ["Cedar", ""]);
    }
}
