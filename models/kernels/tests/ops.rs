//! Every kernel, on each instruction set of this CPU and on odd shapes, against its definition in f64. Backward
//! passes are checked against finite differences of that definition.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ragwell_kernels::*;

fn noise(seed: u64, length: usize) -> Vec<f32> {
    let mut state = seed;
    let mut next = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    (0..length + 2).map(|_| next()).skip(2).collect()
}

fn wide(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
fn assert_close(isa: Isa, found: &[f32], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (&found, expected)) in found.iter().zip(expected).enumerate() {
        let error = (f64::from(found) - expected).abs();
        assert!(error <= tolerance * (1.0 + expected.abs()), "{isa:?}: {found} for {expected} at {index}");
    }
}

/// Checks `gradient`, of `d_out · function(input)`, at a dozen places.
#[track_caller]
fn assert_gradient(isa: Isa, gradient: &[f32], input: &[f32], d_out: &[f32], function: impl Fn(&[f64]) -> Vec<f64>) {
    let places: Vec<usize> = (0..12).map(|n| n * 7919 % input.len()).collect();
    let at = |place: usize, step: f64| {
        let mut moved = wide(input);
        moved[place] += step;
        dot(&function(&moved), &wide(d_out))
    };
    let slopes: Vec<f64> = places.iter().map(|&place| (at(place, 1e-6) - at(place, -1e-6)) / 2e-6).collect();
    assert_close(isa, &places.iter().map(|&place| gradient[place]).collect::<Vec<_>>(), &slopes, 1e-4);
}

/// GGML's Q8_0 rounding of each row. With `in_pairs`, the sums of pairs must fit into a byte too.
fn rounded(values: &[f32], columns: usize, in_pairs: bool) -> Vec<f64> {
    let round = |block: &[f32]| {
        let sums = block.chunks(2).filter(|_| in_pairs).map(|pair| pair.iter().sum());
        let largest = block.iter().copied().chain(sums).fold(0.0f32, |largest, value| largest.max(value.abs()));
        let (scale, inverse) = (f64::from(largest) / 127.0, f64::from(127.0 / largest));
        wide(block).into_iter().map(move |value| (value * inverse).round_ties_even() * scale)
    };
    values.chunks(columns).flat_map(|row| row.chunks(32)).flat_map(round).collect()
}

struct Heads {
    heads: usize,
    kv_heads: usize,
    size: usize,
    first_row: usize,
    branches: Vec<u32>,
}

impl Heads {
    fn attend(&self, queries: &[f64], keys: &[f64], values: &[f64]) -> Vec<f64> {
        let mut out = Vec::new();
        for (index, query) in queries.chunks(self.size).enumerate() {
            let (row, kv_head) =
                (self.first_row + index / self.heads, index % self.heads / (self.heads / self.kv_heads));
            let start = |key: usize| (key * self.kv_heads + kv_head) * self.size;
            let seen = (0..=row).filter(|&key| [0, self.branches[row]].contains(&self.branches[key]));
            let weight = |key| (dot(query, &keys[start(key)..]) / (self.size as f64).sqrt()).exp();
            let weights: Vec<(usize, f64)> = seen.map(|key| (key, weight(key))).collect();
            let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
            let mean = |n| weights.iter().map(|&(key, weight)| weight * values[start(key) + n]).sum::<f64>() / total;
            out.extend((0..self.size).map(mean));
        }
        out
    }
}

#[test]
fn this_cpu_has_kernels() {
    assert!(!Isa::available().is_empty());
}

#[test]
fn the_largest_bytes_do_not_saturate_and_a_nan_is_not_hidden() {
    for isa in Isa::available() {
        let (mut packed, mut input, mut out) = (Packed::new(isa, 1, 64), Quantized::default(), [0.0; 3]);
        packed.fill(0, 0, Matrix::new(&[1.0; 64], 64));
        input.fill(isa, [[1.0; 64], [-1.0; 64], [f32::NAN; 64]].as_flattened(), 64);
        packed.multiply(&input, Write::Replace, &mut out);
        // In pairs, each 1 is 63.5 steps of 2/127, and rounds up to the largest sum that 16 bits hold.
        let sum = if isa.sums_pairs() { 64.0 * 128.0 / 127.0 } else { 64.0 };
        assert_close(isa, &out[..2], &[sum, -sum], 1e-6);
        assert!(out[2].is_nan());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn f32_products(seed: u32, rows in 1..20usize, inner in 1..40usize, columns in 1..70usize, turned: bool, add: bool) {
        let seed = u64::from(seed);
        let (left, right, old) = (noise(seed, rows * inner), noise(seed + 1, inner * columns), noise(seed + 2, rows * (columns + 2)));
        let left = if turned { Matrix::new(&left, rows).transposed() } else { Matrix::new(&left, inner) };
        let mut expected = wide(&old);
        for (row, expected) in expected.chunks_mut(columns + 2).enumerate() {
            for (column, expected) in expected[1..=columns].iter_mut().enumerate() {
                let sum: f64 = (0..inner).map(|n| f64::from(left.at(row, n)) * f64::from(right[n * columns + column])).sum();
                *expected = sum + if add { *expected } else { 0.0 };
            }
        }
        for isa in Isa::available() {
            let mut out = old.clone();
            let target = MatrixMut::new(&mut out, columns + 2).columns(1..columns + 1);
            isa.multiply(left, Matrix::new(&right, columns), if add { Write::Add } else { Write::Replace }, target);
            assert_close(isa, &out, &expected, 1e-5);
        }
    }

    #[test]
    fn quantized_products(seed: u32, rows in 1..11usize, inputs in 1..700usize, outputs in 1..70usize, add: bool) {
        let seed = u64::from(seed);
        let (input, weights, old) = (noise(seed, rows * inputs), noise(seed + 1, outputs * inputs), noise(seed + 2, rows * outputs));
        let rounded_weights = rounded(&weights, inputs, false);
        for isa in Isa::available() {
            let rounded_input = rounded(&input, inputs, isa.sums_pairs());
            let products = rounded_input.chunks(inputs).flat_map(|row| rounded_weights.chunks(inputs).map(|weights| dot(row, weights)));
            let expected: Vec<f64> = products.zip(&old).map(|(sum, &old)| sum + if add { old.into() } else { 0.0 }).collect();
            let (mut packed, mut quantized, mut out) = (Packed::new(isa, outputs, inputs), Quantized::default(), old.clone());
            for first in (0..inputs).step_by(96) {
                packed.fill(0, first, Matrix::new(&weights, inputs).columns(first..inputs.min(first + 96)));
            }
            quantized.fill(isa, &input, inputs);
            packed.multiply(&quantized, if add { Write::Add } else { Write::Replace }, &mut out);
            assert_close(isa, &out, &expected, 2e-5);
            let mut last_row = vec![0.0; inputs];
            packed.read_row(outputs - 1, &mut last_row);
            assert_close(isa, &last_row, &rounded_weights[(outputs - 1) * inputs..], 1e-6);
        }
    }

    #[test]
    fn norm(seed: u32, rows in 1..4usize, width in 2..70usize) {
        let seed = u64::from(seed);
        let (input, weight, d_out) = (noise(seed, rows * width), noise(seed + 1, width), noise(seed + 2, rows * width));
        let norm = |input: &[f64]| -> Vec<f64> {
            let row = |row: &[f64]| -> Vec<f64> {
                let rms = (dot(row, row) / width as f64 + 0.01).sqrt();
                row.iter().zip(&weight).map(|(value, &weight)| value / rms * f64::from(weight)).collect()
            };
            input.chunks(width).flat_map(row).collect()
        };
        for isa in Isa::available() {
            let (mut out, mut gradient) = (vec![0.0; input.len()], vec![0.0; input.len()]);
            isa.rms_norm(&input, &weight, 0.01, &mut out);
            assert_close(isa, &out, &norm(&wide(&input)), 1e-5);
            isa.rms_norm_backward(&input, &weight, 0.01, &mut d_out.clone(), &mut gradient);
            assert_gradient(isa, &gradient, &input, &d_out, norm);
        }
    }

    #[test]
    fn rotation(seed: u32, heads in 1..4usize, half in 1..40usize) {
        let seed = u64::from(seed);
        let (input, d_out, turns) = (noise(seed, heads * 2 * half), noise(seed + 1, heads * 2 * half), noise(seed + 2, half));
        let angles: Vec<f32> = turns.iter().map(|turn| turn.cos()).chain(turns.iter().map(|turn| turn.sin())).collect();
        let rotate = |input: &[f64]| -> Vec<f64> {
            let partner = |n: usize| if n % (2 * half) < half { -input[n + half] } else { input[n - half] };
            (0..input.len()).map(|n| input[n] * f64::from(turns[n % half]).cos() + partner(n) * f64::from(turns[n % half]).sin()).collect()
        };
        for isa in Isa::available() {
            let (mut out, mut gradient) = (input.clone(), d_out.clone());
            isa.rotate(&mut out, &angles, 1.0);
            assert_close(isa, &out, &rotate(&wide(&input)), 1e-6);
            isa.rotate(&mut gradient, &angles, -1.0);
            assert_gradient(isa, &gradient, &input, &d_out, rotate);
        }
    }

    #[test]
    fn swiglu(seed: u32, length in 1..100usize, spread in prop::sample::select(vec![1.0f32, 8.0, 128.0])) {
        let seed = u64::from(seed);
        // Values that bf16 holds exactly, so that the tolerance can be tight.
        let coarse = |seed, spread: f32| noise(seed, length).iter().map(|value| (value * 64.0).round() / 64.0 * spread).collect::<Vec<_>>();
        let (gate, up, d_out) = (coarse(seed, spread), coarse(seed + 1, 1.0), noise(seed + 2, length));
        let swiglu = |gate: &[f64], up: &[f64]| gate.iter().zip(up).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect::<Vec<_>>();
        for isa in Isa::available() {
            let [mut kept_gate, mut kept_up] = [(); 2].map(|()| vec![Bf16::default(); length]);
            let [mut out, mut again, mut d_gate, mut d_up] = [(); 4].map(|()| vec![0.0; length]);
            isa.swiglu(&gate, &up, [&mut kept_gate, &mut kept_up], &mut out);
            isa.swiglu_slopes([&kept_gate, &kept_up], &mut again, &mut d_gate, &mut d_up);
            isa.scale_by(&d_out, &mut d_gate);
            isa.scale_by(&d_out, &mut d_up);
            assert_close(isa, &[out, again].concat(), &swiglu(&wide(&gate), &wide(&up)).repeat(2), 1e-5);
            assert_gradient(isa, &d_gate, &gate, &d_out, |gate| swiglu(gate, &wide(&up)));
            assert_gradient(isa, &d_up, &up, &d_out, |up| swiglu(&wide(&gate), up));
        }
    }

    #[test]
    fn layer_norm_and_softmax(seed: u32, width in 2..100usize, count in 1..4usize, spread in 1.0..40.0f32) {
        let rows: Vec<f32> = noise(seed.into(), count * width).iter().map(|value| value * spread).collect();
        let [weight, bias] = [1, 2].map(|n| noise(u64::from(seed) + n, width));
        let (mut normed, mut chances) = (Vec::new(), Vec::new());
        for row in wide(&rows).chunks(width) {
            let mean = row.iter().sum::<f64>() / width as f64;
            let deviation = (row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / width as f64 + 1e-5).sqrt();
            normed.extend((0..width).map(|n| (row[n] - mean) / deviation * f64::from(weight[n]) + f64::from(bias[n])));
            let total: f64 = row.iter().map(|value| (0.5 * value).exp()).sum();
            chances.extend(row.iter().map(|value| (0.5 * value).exp() / total));
        }
        for isa in Isa::available() {
            let (mut first, mut second) = (rows.clone(), rows.clone());
            isa.layer_norm(&mut first, &weight, &bias, 1e-5);
            isa.softmax(&mut second, width, 0.5);
            assert_close(isa, &first, &normed, 1e-4);
            assert_close(isa, &second, &chances, 1e-5);
        }
    }

    #[test]
    fn gelu(seed: u32, length in 1..70usize, spread in 1.0..20.0f32) {
        let values: Vec<f32> = noise(seed.into(), length).iter().map(|value| value * spread).collect();
        // The normal distribution's integral, by the midpoint rule.
        let below = |x: f64| {
            let heights = (0..2000).map(|n| (-0.5 * (x * (f64::from(n) + 0.5) / 2000.0).powi(2)).exp());
            0.5 + heights.sum::<f64>() * x / 2000.0 / std::f64::consts::TAU.sqrt()
        };
        let expected: Vec<f64> = wide(&values).into_iter().map(|x| x * below(x)).collect();
        for isa in Isa::available() {
            let mut found = values.clone();
            isa.gelu(&mut found);
            assert_close(isa, &found, &expected, 1e-5);
        }
    }

    #[test]
    fn cross_entropy(seed: u32, length in 1..300usize, spread in 1.0..60.0f32) {
        let logits: Vec<f32> = noise(seed.into(), length).iter().map(|logit| logit * spread).collect();
        let target = seed as usize % length;
        let log_prob = |logits: &[f64]| vec![logits[target] - logits.iter().map(|logit| logit.exp()).sum::<f64>().ln()];
        for isa in Isa::available() {
            let mut gradient = logits.clone();
            assert_close(isa, &[isa.log_prob(&mut gradient, target)], &log_prob(&wide(&logits)), 1e-5);
            assert_gradient(isa, &gradient, &logits, &[1.0], log_prob);
        }
    }

    #[test]
    fn attention(
        seed: u32, kv_heads in 1..3usize, group in 1..4usize, size in 1..36usize, prompt in 1..40usize,
        answers in prop::collection::vec(1..4u32, 0..20), count in 1..=TILE_ROWS,
    ) {
        let (seed, heads, branches) = (u64::from(seed), kv_heads * group, [vec![0; prompt], answers].concat());
        let rows = branches.len().saturating_sub(count)..branches.len();
        let [queries, d_out] = [0, 1].map(|n| noise(seed + n, rows.len() * heads * size));
        let [keys, values] = [2, 3].map(|n| noise(seed + n, rows.end * kv_heads * size));
        let plain = Heads { heads, kv_heads, size, first_row: rows.start, branches: branches.clone() };
        let (q, k, v) = (wide(&queries), wide(&keys), wide(&values));
        for isa in Isa::available() {
            let attention = Attention { isa, heads, kv_heads, head_size: size, rows: rows.clone(), queries: &queries, keys: &keys, values: &values, branches: &branches };
            let (mut log_sums, mut scratch) = (vec![[0.0; TILE_ROWS]; heads], AttentionScratch::default());
            let [mut out, mut d_queries, mut d_keys, mut d_values] = [&q, &q, &k, &v].map(|like| vec![0.0; like.len()]);
            attention.forward(&mut out, &mut log_sums, &mut scratch);
            assert_close(isa, &out, &plain.attend(&q, &k, &v), 1e-5);
            let gradients = AttentionGradients { queries: &mut d_queries, keys: &mut d_keys, values: &mut d_values };
            attention.backward(Attended { out: &out, log_sums: &log_sums }, &d_out, gradients, &mut scratch);
            assert_gradient(isa, &d_queries, &queries, &d_out, |q| plain.attend(q, &k, &v));
            assert_gradient(isa, &d_keys, &keys, &d_out, |k| plain.attend(&q, k, &v));
            assert_gradient(isa, &d_values, &values, &d_out, |v| plain.attend(&q, &k, v));
        }
    }
}
