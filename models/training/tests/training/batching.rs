//! The two engines and the Batcher, against the plain decoder and against one token at a time.

use std::sync::mpsc::{Receiver, channel};

use proptest::prelude::*;
use ragwell_core::generation::{Decoding, Generation};
use ragwell_core::sampling::{Sampling, greedy};
use ragwell_inference::{Batcher, Drafter, Engine, Event, GeneratorOptions, Order, Piece, Step};

use crate::*;

/// Too little room for all of a test's replies, so that some must give way.
const OPTIONS: GeneratorOptions =
    GeneratorOptions { device: Device::Cpu, threads: 1, context_tokens: 256, replies: 4, cache_tokens: 300 };

impl Fixture {
    pub fn batcher(&self, with_kernels: bool) -> Batcher {
        if with_kernels {
            let vocabulary = self.cache.path().join("vocabulary.gguf");
            ragwell_weights::gguf::write_vocabulary(&self.model, &vocabulary).unwrap();
            return Batcher::new(Box::new(self.kernels(Isa::available()[0], Bits::Eight, 2)), &vocabulary, OPTIONS)
                .unwrap();
        }
        let (engine, folder) = self.generator_with(OPTIONS);
        Batcher::new(Box::new(engine), &folder.path().join("base.gguf"), OPTIONS).unwrap()
    }

    /// An adapter's id is the factor that it is scaled by.
    fn order(&self, batcher: &mut Batcher, order: Order) -> Receiver<Event> {
        let (sender, events) = channel();
        let listener = move |event: Option<Event>| event.is_none_or(|event| sender.send(event).is_ok());
        batcher.add(order, Box::new(listener), |id| Ok(self.adapter.scaled(id.parse()?))).unwrap();
        events
    }

    pub fn answers(&self, batcher: &mut Batcher, orders: &[Order]) -> Vec<Generation> {
        let events = Vec::from_iter(orders.iter().map(|order| self.order(batcher, order.clone())));
        while !batcher.is_idle() {
            batcher.step().unwrap();
        }
        events.into_iter().map(|events| ended(&events).unwrap()).collect()
    }
}

fn ended(events: &Receiver<Event>) -> Option<Generation> {
    events.try_iter().find_map(|event| if let Event::Done(generation) = event { Some(generation) } else { None })
}

fn order(prompt: impl IntoIterator<Item = u32>, adapter: Option<&str>) -> Order {
    let decoding = Decoding { max_tokens: Some(24), ..Decoding::default() };
    Order { prompt: Vec::from_iter(prompt), adapter: adapter.map(Into::into), decoding, ..Order::default() }
}

pub fn feed(engine: &mut dyn Engine, adapter: Option<&str>, pieces: &[(usize, usize, &[u32])]) -> Vec<Vec<f32>> {
    let piece = |&(sequence, start, tokens): &(usize, usize, &[u32])| Piece {
        image_rows: Vec::new(),
        sequence,
        start,
        tokens: tokens.into(),
        outputs: tokens.len(),
    };
    engine.step(Step { adapter, pieces: &Vec::from_iter(pieces.iter().map(piece)), background: false }).unwrap()
}

#[test]
fn the_kernels_give_the_plain_decoder_s_logits_with_and_without_an_adapter() {
    for (fixture, isa) in FAMILIES
        .into_iter()
        .flat_map(|family| Isa::available().into_iter().map(move |isa| (Fixture::open(family), isa)))
    {
        let mut engine = fixture.kernels(isa, Bits::Eight, 3);
        let prompt = Vec::from_iter((0..150).map(|n| n * 7 % 250));
        engine.add_adapter("a", &fixture.adapter).unwrap();
        let expected = [1.0, 0.0]
            .map(|scale| last_logits(&mut *fixture.decoder(PLAIN, &fixture.adapter.scaled(scale)), &prompt, 150));
        for (sequence, adapter) in [Some("a"), None].into_iter().enumerate() {
            let found = feed(&mut engine, adapter, &[(sequence, 0, &prompt)]).concat();
            let [own, other] = [sequence, 1 - sequence].map(|index| distance(&found, &expected[index]));
            assert!(own < 0.06 && other > 4.0 * own, "{own} and {other} with {}", isa.name());
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..Default::default() })]
    #[test]
    fn logits_do_not_depend_on_the_cuts_the_company_or_the_threads(
        tokens in prop::collection::vec(0..250u32, 2..200),
        cut in 1..40usize,
        shared in 0.0..1.0,
    ) {
        let (fixture, isa) = (Fixture::open("qwen3"), Isa::available()[0]);
        let [mut whole, mut engine] = [1, 3].map(|threads| fixture.kernels(isa, Bits::Five, threads));
        [&mut whole, &mut engine].into_iter().for_each(|engine| engine.add_adapter("a", &fixture.adapter).unwrap());
        let expected = feed(&mut whole, Some("a"), &[(0, 0, &tokens)]);
        for (index, part) in tokens.chunks(cut).enumerate() {
            let found = feed(&mut engine, Some("a"), &[(0, index * cut, part), (1, index, &[9])]);
            prop_assert!(found[..part.len()] == expected[index * cut..][..part.len()]);
        }
        // A branch that goes elsewhere must leave the pages that it shares as they were.
        let (shared, last) = ((shared * tokens.len() as f64) as usize, tokens.len() - 1);
        engine.branch(0, 1, shared).unwrap();
        feed(&mut engine, Some("a"), &[(1, shared, &[1, 2, 3])]);
        engine.branch(0, 0, last).unwrap();
        prop_assert!(feed(&mut engine, Some("a"), &[(0, last, &tokens[last..])])[0] == expected[last]);
    }
}

#[test]
fn a_crowd_with_many_adapters_gets_what_each_would_get_alone_from_a_new_model() {
    let (fixture, adapters) = (Fixture::open("llama"), [Some("1"), Some("-1"), None, Some("2"), Some("1"), Some("-2")]);
    let mut orders =
        Vec::from_iter((0..12).map(|n| order((0..40 + 15 * (n as u32 / 3)).map(|at| at * 7 % 250), adapters[n % 6])));
    for with_kernels in [true, false] {
        // llama.cpp's logits differ in their last bits from batch to batch, which is enough to change a sample.
        orders[4].decoding.sampling = with_kernels.then_some((Sampling { temperature: 1.0, top_p: 0.9 }, 5));
        let alone = orders.chunks(1).flat_map(|order| fixture.answers(&mut fixture.batcher(with_kernels), order));
        let alone = Vec::from_iter(alone.map(|generation| generation.text));
        let together = fixture.answers(&mut fixture.batcher(with_kernels), &orders);
        assert_eq!(Vec::from_iter(together.iter().map(|generation| &generation.text)), Vec::from_iter(&alone));
        assert!(alone[0] != alone[1] && alone[1] != alone[2] && together.iter().any(|one| one.usage.cached_tokens > 0));
    }
}

#[test]
fn guessing_changes_no_token() {
    let (fixture, mut tokens) = (Fixture::open("llama"), vec![1, 2, 3]);
    let mut engine = fixture.kernels(Isa::available()[0], Bits::Eight, 1);
    for _ in 0..120 {
        engine.branch(0, 0, 0).unwrap();
        tokens.push(greedy(&feed(&mut engine, None, &[(0, 0, &tokens)]).pop().unwrap()));
    }
    let order = Order { decoding: Decoding { max_tokens: Some(120), ..Decoding::default() }, ..order([1, 2, 3], None) };
    let written = fixture.answers(&mut fixture.batcher(true), &[order]).remove(0);
    let tokenizer = ragwell_weights::tokenizer::ChatTokenizer::load(&fixture.model.path).unwrap();
    let expected = tokenizer.decode(&tokens[3..][..written.usage.generated_tokens]).unwrap();
    assert!(written.usage.drafted_tokens > 0, "{written:?}");
    // The stream never gives an unfinished last character.
    assert_eq!(written.text.trim_end_matches('\u{fffd}'), expected.trim_end_matches('\u{fffd}'));
}

#[test]
fn a_drafter_changes_no_token_and_a_good_one_is_mostly_right() {
    let fixture = Fixture::open("llama");
    let long =
        |prompt| Order { decoding: Decoding { max_tokens: Some(60), ..Decoding::default() }, ..order(prompt, None) };
    let orders = [long(0..30), long(100..180), long(0..31)];
    let with = |drafter: Option<&Fixture>| {
        let drafter = drafter.map(|small| Drafter::new(Box::new(small.kernels(Isa::available()[0], Bits::Eight, 1))));
        let mut batcher = fixture.batcher(true).with_drafter(drafter);
        let written = Vec::from_iter(orders.chunks(1).flat_map(|order| fixture.answers(&mut batcher, order)));
        let drafted: usize = written.iter().map(|one| one.usage.drafted_tokens).sum();
        (Vec::from_iter(written.into_iter().map(|one| (one.text, one.log_probabilities))), drafted)
    };
    let [plain, good, bad] = [None, Some(&fixture), Some(&Fixture::open("qwen3"))].map(with);
    assert!(good.0 == plain.0 && bad.0 == plain.0);
    assert!(good.1 > plain.1 + 30 && good.1 > bad.1 + 30, "{}, {} and {}", plain.1, good.1, bad.1);
}

#[test]
fn a_prompt_is_reused_only_with_its_own_weights_and_audience() {
    let fixture = Fixture::open("llama");
    for mut batcher in [true, false].map(|with_kernels| fixture.batcher(with_kernels)) {
        let mut cached = |order| fixture.answers(&mut batcher, &[order])[0].usage.cached_tokens;
        let orders = [
            order(0..50, Some("1")),
            order(0..50, Some("1")),
            order((0..20).chain(60..80), Some("1")),
            order(0..50, Some("2")),
            Order { audience: "other".into(), ..order(0..50, Some("2")) },
        ];
        assert_eq!(orders.map(&mut cached), [0, 49, 20, 0, 0]);
    }
}

#[test]
fn a_background_reply_waits_and_one_that_nobody_wants_is_dropped() {
    let fixture = Fixture::open("llama");
    let mut batcher = fixture.batcher(true);
    let background = fixture.order(&mut batcher, Order { background: true, ..order(0..9, None) });
    let asked = fixture.order(&mut batcher, order(0..9, None));
    while ended(&asked).is_none() {
        assert!(background.try_recv().is_err());
        batcher.step().unwrap();
    }
    while ended(&background).is_none() {
        batcher.step().unwrap();
    }
    batcher.add(order(0..200, None), Box::new(|_| false), |_| unreachable!()).unwrap();
    batcher.step().unwrap();
    assert!(batcher.is_idle());
}
