//! Maximizes the chance of a right answer by AdaGrad, with an L1 penalty that leaves most weights at zero.

use std::collections::HashMap;

use ragwell_answering::computing::chances;
use rand::seq::SliceRandom;

use crate::lessons::Lesson;

const EPOCHS: u64 = 4;
const RATE: f32 = 0.1;
/// The sum of squares that AdaGrad starts from. It keeps a rare feature from learning its few questions by heart.
const DAMPING: f32 = 1.0;
/// What each use of a feature takes off its weight, beside the gradient.
const L1: f32 = 0.002;
const STEPS_PER_SNAPSHOT: usize = 2_000;
const NEGLIGIBLE: f64 = 1e-5;
const SMALLEST_WEIGHT: f32 = 0.05;
/// What a computed answer needs at the default settings.
const LEAST_CONFIDENCE: f64 = 0.5;

fn option_chances(lesson: &Lesson, weights: &[f32]) -> Vec<f64> {
    let score = |bundle: &Vec<u32>| f64::from(bundle.iter().map(|&feature| weights[feature as usize]).sum::<f32>());
    let bundles: Vec<f64> = lesson.bundles.iter().map(score).collect();
    let scores =
        lesson.options.iter().map(|option| option.bundles.iter().map(|&bundle| bundles[bundle as usize]).sum());
    chances(&scores.collect::<Vec<f64>>())
}

/// Where no query is right, "none of them" is. Where the question has no answer, so is a query that finds no row.
fn gradient(lesson: &Lesson, weights: &[f32]) -> Vec<f32> {
    let chances = option_chances(lesson, weights);
    let right: f64 =
        lesson.options.iter().zip(&chances).filter(|(option, _)| option.is_right).map(|(_, chance)| chance).sum();
    let mut by_bundle = vec![0.0; lesson.bundles.len()];
    for (option, chance) in lesson.options.iter().zip(&chances) {
        let wanted = if option.is_right { chance / right.max(f64::MIN_POSITIVE) } else { 0.0 };
        if (wanted - chance).abs() > NEGLIGIBLE {
            option.bundles.iter().for_each(|&bundle| by_bundle[bundle as usize] += (wanted - chance) as f32);
        }
    }
    by_bundle
}

pub fn fit(lessons: &[Lesson], features: usize) -> Vec<f32> {
    let mut weights = vec![0.0f32; features];
    let mut squares = vec![DAMPING; features];
    let mut means = vec![0.0f32; features];
    let mut order: Vec<&Lesson> = lessons.iter().collect();
    let mut snapshots = 0.0;
    let mut by_feature = vec![0.0f32; features];
    for epoch in 0..EPOCHS {
        order.shuffle(&mut ragwell_core::random(0, "ranker", epoch));
        for (step, lesson) in order.iter().enumerate() {
            let slopes = gradient(lesson, &weights);
            let moving = || lesson.bundles.iter().zip(&slopes).filter(|(_, slope)| **slope != 0.0);
            for (bundle, slope) in moving() {
                bundle.iter().for_each(|&feature| by_feature[feature as usize] += slope);
            }
            for &feature in moving().flat_map(|(bundle, _)| bundle) {
                let at = feature as usize;
                let slope = std::mem::take(&mut by_feature[at]);
                if slope.abs() > 1e-4 {
                    squares[at] += slope * slope;
                    let pace = RATE / squares[at].sqrt();
                    let moved = weights[at] + pace * slope;
                    weights[at] = moved.signum() * (moved.abs() - pace * L1).max(0.0);
                }
            }
            // The mean of the later weights is steadier than the last.
            if epoch > 0 && step.is_multiple_of(STEPS_PER_SNAPSHOT) {
                snapshots += 1.0;
                means.iter_mut().zip(&weights).for_each(|(mean, weight)| *mean += (weight - *mean) / snapshots);
            }
        }
    }
    means.iter().map(|mean| if mean.abs() < SMALLEST_WEIGHT { 0.0 } else { (mean * 100.0).round() / 100.0 }).collect()
}

/// The shares of right and wrong answers, and of questions that some query answers.
pub fn report<'a>(lessons: impl Iterator<Item = &'a Lesson>, weights: &[f32]) -> String {
    let [mut count, mut reachable, mut first, mut right, mut wrong] = [0.0; 5];
    for lesson in lessons {
        let mut by_answer: HashMap<usize, (f64, bool, bool)> = HashMap::new();
        for (option, chance) in lesson.options.iter().zip(option_chances(lesson, weights)) {
            by_answer.entry(option.answer).or_insert((0.0, option.is_right, option.is_refusal)).0 += chance;
        }
        let best = by_answer.into_values().max_by(|a, b| a.0.total_cmp(&b.0));
        count += 1.0;
        reachable += f64::from(!lesson.has_answer || lesson.options.iter().any(|option| option.is_right));
        first += f64::from(best.is_some_and(|(_, is_right, _)| is_right));
        match best.filter(|(chance, _, is_refusal)| *chance >= LEAST_CONFIDENCE && !is_refusal) {
            Some((_, true, _)) => right += 1.0,
            Some(_) => wrong += 1.0,
            None => right += f64::from(!lesson.has_answer),
        }
    }
    let percent = |part: f64| 100.0 * part / f64::max(count, 1.0);
    let shares = [right, wrong, first, reachable].map(percent);
    format!(
        "{count} questions, {:.1} % right, {:.1} % wrong, {:.1} % ranked first, {:.1} % within reach",
        shares[0], shares[1], shares[2], shares[3]
    )
}
