//! The context gate's losses, as functions of its logits for one question's passages. Each passage's α is `σ(logit)`.

use std::iter::zip;

use ragwell_core::context_gate::sigmoid;

use crate::losses::{log_softmax, softplus};

const TEMPERATURE: f64 = 0.1;
const MARGIN: f64 = 0.1;

pub struct GateLoss {
    pub value: f64,
    /// The derivative by each logit.
    pub slopes: Vec<f64>,
}

/// The cross-entropy from `softmax(cosines / 0.1)` to `α / Σα`.
pub fn retrieval(logits: &[f64], cosines: &[f64]) -> GateLoss {
    let wanted = log_softmax(&Vec::from_iter(cosines.iter().map(|cosine| cosine / TEMPERATURE)));
    let shares = log_softmax(&Vec::from_iter(logits.iter().map(|logit| -softplus(-logit))));
    let slope = |(logit, (share, wanted)): (&f64, (&f64, &f64))| sigmoid(-logit) * (share.exp() - wanted.exp());
    GateLoss {
        value: -zip(&wanted, &shares).map(|(wanted, share)| wanted.exp() * share).sum::<f64>(),
        slopes: zip(logits, zip(&shares, &wanted)).map(slope).collect(),
    }
}

/// `Σ max(0, 0.1 − (α_i − α_j))` over the pairs where `i` ranks above `j`.
pub fn ranking(logits: &[f64], ranks: &[impl PartialOrd]) -> GateLoss {
    let (alphas, mut value) = (Vec::from_iter(logits.iter().copied().map(sigmoid)), 0.0);
    let mut slopes = vec![0.0; logits.len()];
    for (i, j) in (0..logits.len()).flat_map(|i| (0..logits.len()).map(move |j| (i, j))) {
        let shortfall = MARGIN - (alphas[i] - alphas[j]);
        if ranks[i] > ranks[j] && shortfall > 0.0 {
            value += shortfall;
            slopes[i] -= alphas[i] * (1.0 - alphas[i]);
            slopes[j] += alphas[j] * (1.0 - alphas[j]);
        }
    }
    GateLoss { value, slopes }
}

/// The mean binary cross-entropy of α against whether each passage holds the answer.
pub fn level(logits: &[f64], are_right: &[bool]) -> GateLoss {
    let (count, pairs) = (logits.len() as f64, || zip(logits, are_right));
    GateLoss {
        value: pairs().map(|(&logit, &is_right)| softplus(if is_right { -logit } else { logit })).sum::<f64>() / count,
        slopes: pairs().map(|(&logit, &is_right)| (sigmoid(logit) - f64::from(is_right)) / count).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn worked_values() {
        let near = |loss: GateLoss, expected: f64| assert!((loss.value - expected).abs() < 1e-6, "{}", loss.value);
        // α is a half and three quarters, and the softmax of (1, 0) is 0.731059 and 0.268941.
        let logits = [0.0, 3f64.ln()];
        near(retrieval(&logits, &[0.5, 0.4]), -0.731059 * 0.4f64.ln() - 0.268941 * 0.6f64.ln());
        near(ranking(&logits, &[2, 1]), 0.35);
        near(ranking(&logits, &[1, 2]), 0.0);
        near(ranking(&logits, &[1, 1]), 0.0);
        near(level(&logits, &[true, false]), -(0.5f64.ln() + 0.25f64.ln()) / 2.0);
        // Closing every gate gains nothing, and overflows nothing.
        near(retrieval(&[-800.0, -800.0], &[0.5, 0.5]), std::f64::consts::LN_2);
    }

    #[test]
    fn slopes_match_finite_differences() {
        let losses: [fn(&[f64]) -> GateLoss; 3] = [
            |logits| retrieval(logits, &[0.3, 0.5, 0.45]),
            |logits| ranking(logits, &[1, 3, 2]),
            |logits| level(logits, &[false, true, false]),
        ];
        let at = [0.7, -0.4, -2.0];
        for (loss, index) in losses.into_iter().flat_map(|loss| (0..3).map(move |index| (loss, index))) {
            let moved =
                |step: f64| loss(&std::array::from_fn::<_, 3, _>(|n| at[n] + step * f64::from(n == index))).value;
            assert!((loss(&at).slopes[index] - (moved(1e-5) - moved(-1e-5)) / 2e-5).abs() < 1e-6);
        }
    }
}
