//! A number as a cell writes it, with its sign, its currency and its unit.

use rust_decimal::Decimal;

use crate::english;

const CURRENCY_SIGNS: [char; 9] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪'];
const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];
const GROUPING_SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// A longer run of digits is an identifier. The limit also keeps sums far from overflow.
const MAX_DIGITS: usize = 18;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount<'a> {
    /// With their separators.
    digits: &'a str,
    /// Of ten, as in "1.5E+06".
    exponent: i8,
    is_negative: bool,
    currency: &'a str,
    /// All that follows the digits.
    rest: &'a str,
}

/// What stands around a number, such as "$" before it or " kg" after it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit {
    pub before: String,
    pub after: String,
}

fn is_currency(text: &str) -> bool {
    let is_sign = |country: &str| country.len() <= 3 && country.chars().all(|c| c.is_ascii_uppercase());
    text.strip_suffix(CURRENCY_SIGNS).is_some_and(is_sign) || english::is_currency_code(text)
}

impl<'a> Amount<'a> {
    /// The number that the cell opens with.
    pub fn of(cell: &'a str) -> Option<Self> {
        let first_digit = cell.find(|c: char| c.is_ascii_digit())?;
        let has_bare_point =
            cell[..first_digit].strip_suffix('.').is_some_and(|text| !text.ends_with(char::is_alphabetic));
        let (before, from_digits) = cell.split_at(first_digit - usize::from(has_bare_point));
        let currency =
            before.trim_matches(|c: char| c.is_whitespace() || MINUS_SIGNS.contains(&c) || "(+~≈.".contains(c));
        if !currency.is_empty() && !is_currency(currency) {
            return None;
        }
        let (digits, rest) = from_digits.split_at(digits_length(from_digits));
        if digits.bytes().filter(u8::is_ascii_digit).count() > MAX_DIGITS {
            return None;
        }
        let is_bracketed = before.contains('(') && rest.contains(')');
        let has_trailing_minus = (rest == "-" && digits.len() != 4) || english::marks_a_credit(rest.trim());
        let is_negative = is_bracketed || has_trailing_minus || before.contains(MINUS_SIGNS);
        let exponent: Option<i8> = rest
            .strip_prefix(['e', 'E'])
            .filter(|power| power.starts_with(['+', '-']))
            .and_then(|power| power.parse().ok());
        let rest = if exponent.is_some() || english::marks_a_side(rest.trim()) { "" } else { rest };
        Some(Self { digits, exponent: exponent.unwrap_or(0), is_negative, currency, rest })
    }

    /// The word or sign after the number, without brackets and footnotes.
    fn suffix(&self) -> &'a str {
        let rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == ')');
        let is_part = |c: char| c.is_alphabetic() || CURRENCY_SIGNS.contains(&c) || "%°²³/".contains(c);
        rest.split(|c| !is_part(c)).next().unwrap_or_default().trim_matches('/')
    }

    fn scale(&self) -> Option<i64> {
        english::scale(self.suffix(), !self.currency.is_empty())
    }

    /// Whether the cell holds nothing but the number and its unit, unlike "2–1" or "12 High Street".
    pub fn is_whole_cell(&self) -> bool {
        let rest = self.rest.trim_matches(|c: char| c.is_whitespace() || ")*-.†".contains(c));
        rest.trim_end_matches(')') == self.suffix()
    }

    /// Whether the digits open with a zero that no number would have, as a code's do.
    pub fn is_padded(&self) -> bool {
        matches!(self.digits.as_bytes(), [b'0', b'0'..=b'9', ..]) && !self.digits.contains(['.', ','])
    }

    pub fn is_year(&self) -> bool {
        let is_plain = self.digits.len() == 4 && self.currency.is_empty() && !self.is_negative;
        is_plain && self.digits.parse().is_ok_and(|year: u16| (1000..=2100).contains(&year))
    }

    pub fn unit(&self) -> Unit {
        let suffix = self.suffix();
        let has_unit = !suffix.is_empty() && self.scale().is_none() && !english::is_ordinal_ending(suffix);
        let after = match suffix {
            _ if !has_unit => String::new(),
            "%" => suffix.into(),
            _ => format!(" {suffix}"),
        };
        let space = if self.currency.ends_with(char::is_alphabetic) { " " } else { "" };
        Unit { before: format!("{}{space}", self.currency), after }
    }

    /// The decimal mark that the digits must have; `None` if either may be meant, as in "1,234", or they have none.
    pub fn decimal_mark(&self) -> Option<char> {
        let at = self.digits.rfind(['.', ','])?;
        let (whole, fraction) = self.digits.split_at(at);
        let (mark, other) = if fraction.starts_with('.') { ('.', ',') } else { (',', '.') };
        if whole.contains(mark) {
            return Some(other);
        }
        let may_be_grouped = fraction.len() == 4 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
        (!may_be_grouped || whole.contains(other)).then_some(mark)
    }

    /// Whether the value depends on which decimal mark the column has.
    pub fn is_ambiguous(&self) -> bool {
        self.decimal_mark().is_none() && self.digits.contains(['.', ','])
    }

    /// `usual_mark` applies where the digits themselves do not tell.
    pub fn value(&self, usual_mark: char) -> Option<Decimal> {
        let mark = self.decimal_mark().unwrap_or(usual_mark);
        let mut mantissa: i64 = 0;
        for digit in self.digits.bytes().filter(u8::is_ascii_digit) {
            mantissa = mantissa * 10 + i64::from(digit - b'0');
        }
        let decimals = self.digits.rsplit_once(mark).map_or(0, |(_, fraction)| fraction.len());
        let value = Decimal::try_new(if self.is_negative { -mantissa } else { mantissa }, decimals as u32).ok()?;
        if self.exponent != 0 {
            let power = Decimal::from(10i64.checked_pow(self.exponent.unsigned_abs().into())?);
            let scaled = if self.exponent > 0 { value.checked_mul(power) } else { value.checked_div(power) };
            return scaled.map(|scaled| scaled.normalize()).filter(|scaled| scaled.abs() < i64::MAX.into());
        }
        let Some(scale) = self.scale() else { return Some(value) };
        value.checked_mul(scale.into()).map(|scaled| scaled.normalize()).filter(|scaled| scaled.abs() < i64::MAX.into())
    }
}

/// A point or a comma counts before a digit, and a space or an apostrophe before exactly three.
fn digits_length(text: &str) -> usize {
    let mut end = 0;
    let mut has_mark = false;
    for (at, c) in text.char_indices() {
        let after = at + c.len_utf8();
        if c.is_ascii_digit() {
            end = after;
            continue;
        }
        let following = text[after..].bytes().take_while(u8::is_ascii_digit).count();
        let run = text[..at].bytes().rev().take_while(u8::is_ascii_digit).count();
        let is_mark = matches!(c, '.' | ',') && following > 0;
        let is_grouping = GROUPING_SPACES.contains(&c) && following == 3 && run <= 3 && !has_mark;
        if !is_mark && !is_grouping {
            break;
        }
        has_mark |= is_mark;
    }
    end
}

/// The fields of a time or a duration such as "1:59:38.4".
pub fn clock_fields(cell: &str) -> Option<Vec<Decimal>> {
    let cell = cell.trim_start_matches('+');
    let end = cell.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.').unwrap_or(cell.len());
    if !cell[..end].contains(':') || end > MAX_DIGITS {
        return None;
    }
    let mut fields: Vec<Decimal> = cell[..end].split(':').map(|field| field.parse().ok()).collect::<Option<_>>()?;
    let twelve = Decimal::from(12);
    match cell[end..].replace(['.', ' '], "").to_lowercase().as_str() {
        "pm" => fields[0] = fields[0] % twelve + twelve,
        "am" => fields[0] %= twelve,
        _ => {}
    }
    (fields.len() <= 3).then_some(fields)
}
