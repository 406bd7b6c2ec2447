//! What a sampled answer earns, and which groups of answers are worth a step.

use ragwell_core::example::Example;
use ragwell_core::grader::Grader;
use ragwell_core::mean;

/// Token F1 if it reaches the threshold; for a question with no references, 1 for a refusal.
pub fn reward(reply: &str, references: &[String], threshold: f64, grader: &dyn Grader) -> f64 {
    // Serving treats silence as a refusal, but it should not be taught as one.
    let f1 = if reply.trim().is_empty() { 0.0 } else { grader.best_f1(reply, references) };
    if f1 >= threshold { f1 } else { 0.0 }
}

/// 1 for a right answer, a half for a needless refusal, and 0 for a wrong answer or for silence.
pub fn worth_reward(reply: &str, example: &Example, grader: &dyn Grader) -> f64 {
    if reply.trim().is_empty() { 0.0 } else { (1.0 + grader.worth(reply, example)) / 2.0 }
}

/// For a question with images: `(F1 / b)^a · min(1, c·F1)`, which has no threshold.
pub fn image_reward(reply: &str, references: &[String], grader: &dyn Grader) -> f64 {
    let a = 1.2;
    let b = 0.42;
    let c = 1.5;
    let f1 = reward(reply, references, 0.0, grader);
    (f1 / b).powf(a) * (c * f1).min(1.0)
}

pub fn differ(rewards: &[f64]) -> bool {
    rewards.iter().any(|&one| one != rewards[0])
}

/// The prompts to train on: those whose rewards differ, by falling pass rate, repeated from the top up to a whole
/// number of mini-batches.
pub fn complete_batch(rewards: &[&[f64]], mini_batch: usize) -> Vec<usize> {
    let mut kept: Vec<usize> = (0..rewards.len()).filter(|&n| differ(rewards[n])).collect();
    kept.sort_by_key(|&n| std::cmp::Reverse(rewards[n].iter().filter(|&&reward| reward > 0.0).count()));
    kept.iter().copied().cycle().take(kept.len().next_multiple_of(mini_batch)).collect()
}

pub fn advantages(rewards: &[f64]) -> Vec<f64> {
    let centre = mean(rewards);
    let deviation = mean(&rewards.iter().map(|reward| (reward - centre).powi(2)).collect::<Vec<_>>()).sqrt();
    rewards.iter().map(|reward| (reward - centre) / (deviation + 1e-6)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_filled_to_whole_mini_batches() {
        for (prompts, expected) in [(413, 448), (448, 448), (3, 64), (0, 0)] {
            assert_eq!(complete_batch(&vec![&[0.0, 1.0][..]; prompts], 64).len(), expected);
        }
    }

    #[test]
    fn equal_rewards_are_dropped_and_the_best_pass_rate_is_repeated_first() {
        let rewards: [&[f64]; 5] = [&[0.0, 0.0, 1.0], &[0.5; 3], &[0.4, 0.9, 1.0], &[0.0; 3], &[0.0, 1.0, 1.0]];
        assert_eq!(complete_batch(&rewards, 4), [2, 4, 0, 2]);
    }

    #[test]
    fn advantages_are_standardized_rewards() {
        assert!(
            advantages(&[0.0, 1.0]).iter().zip([-1.0, 1.0]).all(|(found, expected)| (found - expected).abs() < 1e-5)
        );
    }
}
