//! Which raised text gets a `^` before it, in any format. Without that mark, ten to the third would read as 103.

/// As a share of the font's size. Text that is lifted by less is only lined up with its neighbours.
pub const LEAST_RISE: f64 = 0.15;
/// A minus is also typed as a hyphen or a dash.
const SIGNS: &str = "+±-−‐‑‒–";
/// These show by themselves that they are raised.
const RAISED_DIGITS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";

pub fn starts_a_power(raised_text: &str) -> bool {
    raised_text
        .starts_with(|first: char| SIGNS.contains(first) || (first.is_numeric() && !RAISED_DIGITS.contains(first)))
}
