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

fn in_bf16(values: &[f32]) -> Vec<f32> {
    values.iter().map(|&value| Bf16::round(value).widen()).collect()
}

/// Each row in 8 bits, in blocks of 256. With `in_pairs`, the sums of pairs must fit into a byte too.
fn rounded(values: &[f32], columns: usize, in_pairs: bool) -> Vec<f64> {
    let round = |block: &[f32]| {
        let sums = block.chunks(2).filter(|_| in_pairs).map(|pair| pair.iter().sum());
        let largest = block.iter().copied().chain(sums).fold(0.0f32, |largest, value| largest.max(value.abs()));
        let steps = Vec::from_iter(block.iter().map(|value| (value * (127.0 / largest)).round_ties_even()));
        steps.into_iter().map(move |steps| f64::from(steps) * f64::from(largest) / 127.0)
    };
    values.chunks(columns).flat_map(|row| row.chunks(256)).flat_map(round).collect()
}

/// Each row padded to whole panels, and rotated.
fn rotated(isa: Isa, values: &[f32], columns: usize) -> Vec<f32> {
    let rotate = |row: &[f32]| {
        let mut row = row.to_vec();
        row.resize(columns.next_multiple_of(PANEL), 0.0);
        isa.hadamard(&mut row);
        row
    };
    values.chunks(columns).flat_map(rotate).collect()
}

fn relative_error(found: &[f32], expected: &[f64]) -> f64 {
    let squares: f64 = found.iter().zip(expected).map(|(&found, expected)| (f64::from(found) - expected).powi(2)).sum();
    (squares / dot(expected, expected)).sqrt()
}

/// `left · rightᵀ`, where both have rows of this length.
fn product(left: &[f64], right: &[f64], length: usize) -> Vec<f64> {
    left.chunks(length).flat_map(|row| right.chunks(length).map(|other| dot(row, other))).collect()
}

/// The weights that `packed` stands for, where its rows are whole panels.
fn unpacked(isa: Isa, packed: &Packed) -> Vec<f32> {
    let mut weights = vec![0.0; packed.outputs() * packed.inputs()];
    weights.chunks_mut(packed.inputs()).enumerate().for_each(|(output, row)| packed.read_row(isa, output, row));
    weights
}

fn any_bits() -> impl Strategy<Value = Bits> {
    prop::sample::select(vec![Bits::Four, Bits::Five, Bits::Eight])
}

#[test]
fn this_cpu_has_kernels() {
    assert!(!Isa::available().is_empty());
}

#[test]
fn the_largest_bytes_do_not_saturate_and_a_nan_is_not_hidden() {
    for isa in Isa::available() {
        let mut ones = [1.0; 256];
        isa.hadamard_inverse(&mut ones);
        let packed = Packed::round(isa, Bits::Eight, &ones, 256);
        let mut input = Quantized::default();
        input.fill(isa, [ones, ones.map(|value| -value), [f32::NAN; 256]].as_flattened(), 256);
        let mut out = [0.0; 3];
        packed.multiply(isa, &input, &[0.0], &mut out);
        // In pairs, each 1 is 63.5 steps of 2/127.
        assert_close(isa, &out[..2], &[256.0, -256.0], if isa.sums_pairs() { 0.008 } else { 1e-5 });
        assert!(out[2].is_nan());
    }
}

/// The errors are those of Max's table for a normal distribution, whatever the weights' own distribution.
#[test]
fn rounding_loses_no_more_than_the_best_levels_must_even_beside_outliers() {
    let isa = Isa::available()[0];
    for inputs in [576, 2048] {
        let weights = Vec::from_iter(noise(5, 64 * inputs).iter().map(|value| value.powi(15)));
        for (bits, least) in [(Bits::Four, 0.0975), (Bits::Five, 0.05), (Bits::Eight, 0.008)] {
            let error = relative_error(&unpacked(isa, &Packed::round(isa, bits, &weights, inputs)), &wide(&weights));
            assert!((0.8 * least..1.1 * least).contains(&error), "{bits:?} of {inputs}: {error}");
        }
    }
}

#[test]
fn the_rotation_is_sylvester_s_matrix_with_signs() {
    for isa in Isa::available() {
        for column in 0..256usize {
            let mut row = [0.0; 256];
            row[column] = 16.0;
            isa.hadamard(&mut row);
            let sign = |index: usize| if (index & column).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
            assert!(row[0].abs() == 1.0 && (0..256).all(|index| row[index] == row[0] * sign(index)), "{isa:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn float_products(seed: u32, rows in 1..60usize, inner in 1..300usize, columns in 1..150usize, turned: [bool; 2], add: bool) {
        let seed = u64::from(seed);
        let left = in_bf16(&noise(seed, rows * inner));
        let right = in_bf16(&noise(seed + 1, inner * columns));
        let old = noise(seed + 2, rows * (columns + 2));
        let left = if turned[0] { Matrix::new(&left, rows).transposed() } else { Matrix::new(&left, inner) };
        let right = if turned[1] { Matrix::new(&right, inner).transposed() } else { Matrix::new(&right, columns) };
        let mut expected = wide(&old);
        for (row, expected) in expected.chunks_mut(columns + 2).enumerate() {
            for (column, expected) in expected[1..=columns].iter_mut().enumerate() {
                let sum: f64 = (0..inner).map(|n| f64::from(left.at(row, n)) * f64::from(right.at(n, column))).sum();
                *expected = sum + if add { *expected } else { 0.0 };
            }
        }
        for isa in Isa::available() {
            let mut out = old.clone();
            let target = MatrixMut::new(&mut out, columns + 2).columns(1..columns + 1);
            isa.multiply(left, PairsBuffer::new(isa, right).view(), if add { Write::Add } else { Write::Replace }, target);
            assert_close(isa, &out, &expected, 1e-5);
        }
    }

    #[test]
    fn rotations_keep_products_spread_a_spike_and_can_be_undone(seed: u32, panels in 1..40usize) {
        let length = panels * PANEL;
        let mut rows = noise(seed.into(), 3 * length);
        rows[2 * length..].fill(0.0);
        rows[2 * length + seed as usize % length] = 1.0;
        for isa in Isa::available() {
            let mut found = rotated(isa, &rows, length);
            prop_assert!(found == rotated(Isa::available()[0], &rows, length));
            let products = Vec::from_iter(product(&wide(&found), &wide(&found), length).into_iter().map(|sum| sum as f32));
            assert_close(isa, &products, &product(&wide(&rows), &wide(&rows), length), 1e-4);
            prop_assert!(found[2 * length..].iter().all(|value| value.abs() < 6.0 / (length as f32).sqrt()));
            found.chunks_mut(length).for_each(|row| isa.hadamard_inverse(row));
            assert_close(isa, &found, &wide(&rows), 1e-5);
        }
    }

    #[test]
    fn packed_products_are_near_the_true_ones(seed: u32, rows in 8..30usize, inputs in 8..700usize, outputs in 20..150usize) {
        let seed = u64::from(seed);
        let input = noise(seed, rows * inputs);
        let weights = noise(seed + 1, outputs * inputs);
        let expected = product(&wide(&input), &wide(&weights), inputs);
        for isa in Isa::available() {
            let mut quantized = Quantized::default();
            quantized.fill(isa, &input, inputs);
            for (bits, limit) in [(Bits::Four, 0.125), (Bits::Five, 0.065), (Bits::Eight, 0.015)] {
                let mut out = vec![0.0; rows * outputs];
                Packed::round(isa, bits, &weights, inputs).multiply(isa, &quantized, &vec![0.0; outputs], &mut out);
                prop_assert!(relative_error(&out, &expected) < limit, "{isa:?}, {bits:?}: {}", relative_error(&out, &expected));
            }
        }
    }

    #[test]
    fn packed_products_are_exact_on_what_was_rounded(
        seed: u32, bits in any_bits(), rows in 1..30usize, panels in 1..11usize, outputs in 1..330usize,
    ) {
        let seed = u64::from(seed);
        let inputs = panels * PANEL;
        let input = noise(seed, rows * inputs);
        let d_out = noise(seed + 1, rows * outputs);
        let bias = noise(seed + 2, outputs);
        let packed = Packed::round(Isa::available()[0], bits, &noise(seed + 3, outputs * inputs), inputs);
        for isa in Isa::available() {
            let weights = wide(&rotated(isa, &unpacked(isa, &packed), inputs));
            let sums = product(&rounded(&rotated(isa, &input, inputs), inputs, isa.sums_pairs()), &weights, inputs);
            let expected = Vec::from_iter(sums.iter().zip(bias.iter().cycle()).map(|(sum, &bias)| sum + f64::from(bias)));
            let mut quantized = Quantized::default();
            quantized.fill(isa, &input, inputs);
            let mut out = vec![0.0; rows * outputs];
            packed.multiply(isa, &quantized, &bias, &mut out);
            assert_close(isa, &out, &expected, 1e-4);

            let scaled = Vec::from_iter(d_out.iter().zip(packed.scales().iter().cycle()).map(|(slope, scale)| slope * scale));
            let level = |at: usize| weights[at % outputs * inputs + at / outputs] / f64::from(packed.scales()[at % outputs]);
            let turned = Vec::from_iter((0..weights.len()).map(level));
            let expected = product(&rounded(&scaled, outputs, isa.sums_pairs()), &turned, outputs);
            let mut tiles = Vec::from_iter(d_out.chunks(7 * outputs).map(|_| Quantized::default()));
            tiles.iter_mut().zip(d_out.chunks(7 * outputs)).for_each(|(tile, rows)| tile.fill_gradient(isa, rows, packed.scales()));
            let mut found = vec![0.0; rows * inputs];
            for (panel, (_, mut out)) in MatrixMut::new(&mut found, inputs).split_columns(PANEL).enumerate() {
                let mut sums = vec![f32::NAN; rows * PANEL];
                packed.multiply_panel(Direction::Backward, &tiles, panel, &mut sums);
                isa.store_panel(&sums, None, &mut out);
            }
            assert_close(isa, &found, &expected, 1e-4);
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
            let [kept_gate, kept_up] = [&gate, &up].map(|values| Vec::from_iter(values.iter().map(|&value| Bf16::round(value))));
            let [mut out, mut d_gate, mut d_up] = [(); 3].map(|()| vec![0.0; length]);
            isa.swiglu(&kept_gate, &kept_up, &mut out);
            isa.swiglu_backward(&kept_gate, &kept_up, &d_out, &mut d_gate, &mut d_up);
            assert_close(isa, &out, &swiglu(&wide(&gate), &wide(&up)), 1e-5);
            assert_gradient(isa, &d_gate, &gate, &d_out, |gate| swiglu(gate, &wide(&up)));
            assert_gradient(isa, &d_up, &up, &d_out, |up| swiglu(&wide(&gate), up));
        }
    }

    #[test]
    fn layer_norm(seed: u32, width in 2..100usize, count in 1..4usize, spread in 1.0..40.0f32) {
        let rows: Vec<f32> = noise(seed.into(), count * width).iter().map(|value| value * spread).collect();
        let [weight, bias] = [1, 2].map(|n| noise(u64::from(seed) + n, width));
        let mut normed = Vec::new();
        for row in wide(&rows).chunks(width) {
            let mean = row.iter().sum::<f64>() / width as f64;
            let deviation = (row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / width as f64 + 1e-5).sqrt();
            normed.extend((0..width).map(|n| (row[n] - mean) / deviation * f64::from(weight[n]) + f64::from(bias[n])));
        }
        for isa in Isa::available() {
            let mut found = rows.clone();
            isa.layer_norm(&mut found, &weight, &bias, 1e-5);
            assert_close(isa, &found, &normed, 1e-4);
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
    fn softmax(seed: u32, length in 1..100usize, spread in 1.0..120.0f32) {
        let scores = Vec::from_iter(noise(seed.into(), length).iter().map(|value| value * spread));
        let d_weights = noise(u64::from(seed) + 1, length);
        let total = |scores: &[f64]| scores.iter().map(|score| (0.5 * score).exp()).sum::<f64>();
        let softmax = |scores: &[f64]| Vec::from_iter(scores.iter().map(|score| (0.5 * score).exp() / total(scores)));
        let padded = |values: &[f32], filler: f32, more: usize| {
            [values, &vec![filler; length.next_multiple_of(SCORE_LANES) - length + more]].concat()
        };
        let expected = softmax(&wide(&scores));
        for isa in Isa::available() {
            let mut weights = padded(&scores, f32::NEG_INFINITY, 0);
            let [sum, log_sum] = isa.exponentiate(&mut weights, 0.5);
            prop_assert_eq!(isa.exponentiate(&mut padded(&scores, f32::NEG_INFINITY, 32), 0.5), [sum, log_sum]);
            prop_assert!(weights[length..].iter().all(|&weight| weight == 0.0));
            assert_close(isa, &Vec::from_iter(weights[..length].iter().map(|weight| weight / sum)), &expected, 1e-5);
            assert_close(isa, &[log_sum], &[total(&wide(&scores)).ln()], 1e-5);

            let mut weights = padded(&scores, f32::NEG_INFINITY, 0);
            let mut gradient = padded(&d_weights, 1.0, 0);
            isa.softmax_backward(&mut weights, &mut gradient, 0.5, log_sum, dot(&expected, &wide(&d_weights)) as f32);
            assert_close(isa, &weights[..length], &expected, 1e-5);
            assert_gradient(isa, &gradient, &scores, &d_weights, softmax);
        }
    }
}
