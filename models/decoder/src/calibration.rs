//! How large each input of a matrix usually is, which decides where its weights need their precision.
//!
//! After the rotation, rounding errors are spread evenly over a row. Their effect is then least if the inputs have no
//! mean, and if each one's spread is balanced against the size of its column, as in SmoothQuant and AWQ.

use std::iter::zip;

use anyhow::{Result, ensure};
use ragwell_core::prompt::ChatEncoder;
use ragwell_weights::base::ModelFolder;
use ragwell_weights::tokenizer::ChatTokenizer;

const TEXT: &str = include_str!("calibration.txt");
const MOST_TOKENS: usize = 1024;
/// The share of the average that is added to each variance, since other text will use other inputs.
const DAMPING: f32 = 0.05;

/// The text that the model reads to be measured.
pub fn tokens(model: &ModelFolder) -> Result<Vec<u32>> {
    let mut tokens = ChatTokenizer::load(&model.path)?.encode_text(TEXT)?;
    tokens.retain(|&token| (token as usize) < model.architecture.vocabulary);
    tokens.truncate(MOST_TOKENS.min(model.architecture.max_positions));
    ensure!(!tokens.is_empty(), "its tokenizer.json does not suit its `vocab_size`; fetch the model again");
    Ok(tokens)
}

pub struct Spread {
    pub means: Vec<f32>,
    variances: Vec<f32>,
}

impl Spread {
    /// A row counts for less the longer it is than the median one: a few tokens have values a thousand times the usual.
    pub fn of(rows: &[f32], width: usize) -> Self {
        let lengths =
            Vec::from_iter(rows.chunks_exact(width).map(|row| row.iter().map(|value| value * value).sum::<f32>()));
        let mut sorted = lengths.clone();
        sorted.sort_by(f32::total_cmp);
        let limit = 4.0 * sorted[sorted.len() / 2];
        let mut means = vec![0.0; width];
        let mut variances = vec![0.0; width];
        let mut total = 0.0;
        for (row, length) in zip(rows.chunks_exact(width), lengths) {
            let weight = if length > limit { limit / length } else { 1.0 };
            total += weight;
            for (value, (mean, square)) in zip(row, zip(&mut means, &mut variances)) {
                *mean += weight * value;
                *square += weight * value * value;
            }
        }
        for (mean, variance) in zip(&mut means, &mut variances) {
            *mean /= total;
            *variance = (*variance / total - *mean * *mean).max(0.0);
        }
        Self { means, variances }
    }

    /// What to multiply each input by. `columns` has the sum of squares of each one's weights.
    pub fn factors(&self, columns: &[f32]) -> Vec<f32> {
        zip(damped(columns), damped(&self.variances)).map(|(column, variance)| (column / variance).powf(0.25)).collect()
    }
}

/// As shares of their average.
fn damped(squares: &[f32]) -> impl Iterator<Item = f32> {
    let average = (squares.iter().sum::<f32>() / squares.len() as f32).max(f32::MIN_POSITIVE);
    squares.iter().map(move |square| square / average + DAMPING)
}
