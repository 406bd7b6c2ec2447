//! Vision-language models against Transformers and PEFT: pixels, features, and logits in every engine and decoder.

use std::sync::Arc;

use image::RgbImage;
use ragwell_core::Turn;
use ragwell_core::generation::Decoding;
use ragwell_core::images::{IMAGE_ROW, Image, PromptImage};
use ragwell_core::prompt::ChatEncoder;
use ragwell_inference::{
    Batcher, Engine, Generator, GeneratorOptions, GgufTokenizer, KernelProjector, Mtmd, Order, Piece, Projector, Step,
    Vision,
};
use ragwell_training::decoder::Pooling;
use ragwell_training::losses::CrossEntropy;
use ragwell_weights::adapter_files;
use ragwell_weights::base::BaseModel;
use ragwell_weights::features::Features;
use ragwell_weights::hub::Hub;
use ragwell_weights::tokenizer::ChatTokenizer;
use tempfile::TempDir;

use super::*;

const OPTIONS: GeneratorOptions =
    GeneratorOptions { device: Device::Cpu, threads: 1, context_tokens: 512, replies: 4, cache_tokens: 1024 };

fn in_tests(name: &str) -> PathBuf {
    Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests").join(name)
}

pub fn picture(name: &str) -> RgbImage {
    image::open(in_tests("pictures").join(name)).unwrap().into_rgb8()
}

fn pool() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap()
}

fn tensors(folder: &str) -> HashMap<String, Tensor> {
    candle_core::safetensors::load(
        in_tests("reference").join(folder).join("reference.safetensors"),
        &candle_core::Device::Cpu,
    )
    .unwrap()
}

pub fn sight(vision: &dyn Vision, image: &RgbImage, size: u32) -> PromptImage {
    let markup = vision.cut(image, size).markup;
    PromptImage { image: Image::Sent(String::new()), token: vision.token().into(), markup, features: PathBuf::new() }
}

/// With the image's rows as the token that Transformers has there.
fn prompt_is(encoder: &dyn ChatEncoder, sight: PromptImage, expected: &[u32]) -> Vec<u32> {
    let prompt = encoder.encode_chat(&[Turn::new("user", "What is shown?")], &[sight]).unwrap();
    let token = expected[prompt.iter().position(|&id| id == IMAGE_ROW).unwrap()];
    assert_eq!(Vec::from_iter(prompt.iter().map(|&id| if id == IMAGE_ROW { token } else { id })), expected);
    prompt
}

fn features(vision: &(dyn Vision + 'static), name: &str, size: u32, projector: &mut dyn Projector) -> Features {
    vision.encode(name.into(), &vision.cut(&picture(name), size).tiles, projector, &|| Ok(())).unwrap()
}

fn logits(engine: &mut dyn Engine, prompt: &[u32], image: &Features, adapter: Option<&str>) -> Vec<f32> {
    engine.branch(0, 0, 0).unwrap();
    let pieces = &[Piece { tokens: prompt.into(), image_rows: image.rows().collect(), outputs: 1, ..Piece::default() }];
    engine.step(Step { adapter, pieces, background: false }).unwrap().concat()
}

pub struct Smol {
    pub fixture: Fixture,
    pub tokenizer: ChatTokenizer,
    pub vision: Box<dyn Vision>,
    base: BaseModel,
    cache: TempDir,
}

impl Smol {
    pub fn open() -> Self {
        let (folder, cache) = (in_tests("reference/smolvlm"), TempDir::new().unwrap());
        let base =
            BaseModel::locate(folder.to_str().unwrap(), &Hub::from_environment(cache.path().into()), &|_, _, _| Ok(()))
                .unwrap();
        let (model, adapter) =
            (base.trainable().unwrap().clone(), adapter_files::load(&folder.join("adapter"), &base).unwrap());
        Self {
            tokenizer: ChatTokenizer::load(&folder).unwrap(),
            vision: <dyn Vision>::of_folder(&model).unwrap(),
            fixture: Fixture {
                model,
                tensors: tensors("smolvlm"),
                adapter,
                group: Group::default(),
                cache: tempfile::tempdir().unwrap(),
            },
            base,
            cache,
        }
    }

    fn gguf(&self, quantization: Quantization) -> PathBuf {
        self.base.gguf(quantization, self.cache.path(), &|_, _| Ok(())).unwrap()
    }

    fn mtmd(&self, quantization: Quantization) -> Mtmd {
        let projector = self.base.projector(quantization, self.cache.path(), &|_, _| Ok(())).unwrap();
        Mtmd::load(&projector, &self.gguf(quantization), Device::Cpu, 1).unwrap()
    }

    fn prompt(&self, size: u32) -> Vec<u32> {
        let expected: Vec<u32> = self.fixture.tensors[&format!("ids.{size}")].to_vec1().unwrap();
        prompt_is(&self.tokenizer, sight(&*self.vision, &picture("chart.png"), size), &expected)
    }

    pub fn features(&self, name: &str, size: u32) -> (Features, PathBuf) {
        let (features, file) = (
            features(&*self.vision, name, size, &mut self.mtmd(Quantization::F32)),
            self.cache.path().join(format!("{name}.{size}")),
        );
        features.save(&file).unwrap();
        (features, file)
    }
}

#[test]
fn smolvlm_s_pixels_and_features_agree_with_transformers() {
    let smol = Smol::open();
    let mut projectors: Vec<(Box<dyn Projector>, f32)> =
        vec![(Box::new(smol.mtmd(Quantization::F32)), 0.02), (Box::new(smol.mtmd(Quantization::Q8_0)), 0.05)];
    for isa in Isa::available() {
        projectors.push((Box::new(KernelProjector::load(&smol.fixture.model, isa, [pool(), pool()]).unwrap()), 0.05));
    }
    for size in [32, 64] {
        let tiles = smol.vision.cut(&picture("chart.png"), size).tiles;
        let pixels = Vec::from_iter(tiles.iter().flat_map(|tile| ragwell_inference::patches(tile, 32, 32)));
        let apart = distance(&pixels, &smol.fixture.values(&format!("pixels.{size}")));
        assert!(apart < 0.02, "pixels at {size}: {apart}");
        for (index, (projector, tolerance)) in projectors.iter_mut().enumerate() {
            let found = features(&*smol.vision, "chart.png", size, &mut **projector).values;
            let apart = distance(&found, &smol.fixture.values(&format!("features.{size}")));
            assert!(apart < *tolerance, "projector {index} at {size}: {apart}");
        }
    }
}

#[test]
fn candle_llama_cpp_and_the_kernels_agree_with_peft_about_an_image() {
    let smol = Smol::open();
    let adapter = &smol.fixture.adapter;
    let isa = Isa::available()[0];
    let kernels = smol.fixture.kernels(isa, Bits::Eight, 2);
    let mut engines: [(Box<dyn Engine>, f32); 2] =
        [(Box::new(Generator::load(&smol.gguf(Quantization::F32), OPTIONS).unwrap()), 0.02), (Box::new(kernels), 0.08)];
    engines.iter_mut().for_each(|(engine, _)| engine.add_adapter("tuned", adapter).unwrap());
    for size in [32, 64, 96] {
        let (prompt, (image, file)) = (smol.prompt(size), smol.features("chart.png", size));
        let [bare, tuned] = ["logits", "logits.adapted"].map(|name| smol.fixture.values(&format!("{name}.{size}")));
        assert!(distance(&bare, &tuned) > 0.2);
        for (engine, tolerance) in &mut engines {
            let apart = [(None, &bare), (Some("tuned"), &tuned)]
                .map(|(id, expected)| distance(&logits(&mut **engine, &prompt, &image, id), expected));
            assert!(apart.iter().all(|apart| apart < tolerance), "{size}: {apart:?}");
        }
        let (rows, served) =
            (Rows::new(&prompt, &[file], 0).unwrap(), logits(&mut *engines[0].0, &prompt, &image, Some("tuned")));
        for (backend, tolerance) in [(PLAIN, 0.005), (Backend::Gpu(GPU_IN_F32), 0.005), (fast_backends()[0], 0.08)] {
            let found =
                smol.fixture.decoder(backend, adapter).next_logits(&rows, 0, &[prompt.len() - 1]).unwrap().concat();
            assert!(distance(&found, &served) < tolerance, "{backend:?} at {size}: {}", distance(&found, &served));
        }
    }
}

#[test]
fn gradients_through_an_image_match_finite_differences_in_every_decoder() {
    let smol = Smol::open();
    let (fixture, prompt, images) = (&smol.fixture, smol.prompt(32), vec![smol.features("chart.png", 32).1]);
    let group = Group { prompt: prompt.clone(), images: images.clone(), answers: vec![vec![40, 41], vec![42]] };
    let pooling = Pooling { rows: (0..prompt.len()).filter(|&row| prompt[row] == IMAGE_ROW).collect(), prompt, images };
    let slopes = Vec::from_iter((0..fixture.model.architecture.hidden).map(|index| (index as f32).sin()));
    let step = |backend, adapter: &Adapter| {
        let mut decoder = fixture.decoder(backend, adapter);
        let (loss, mut gradient) = fixture.gradient(&mut *decoder, &group, &CrossEntropy { weight: 1.0 });
        decoder.add_pooled_gradient(&pooling, &slopes, &mut gradient).unwrap();
        (loss as f32 + decoder.pool(&pooling).unwrap().iter().zip(&slopes).map(|(a, b)| a * b).sum::<f32>(), gradient)
    };
    let (loss, gradient) = step(PLAIN, &fixture.adapter);
    let length = gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
    let [up, down] = [0.002, -0.002].map(|size| {
        let mut moved = fixture.adapter.clone();
        moved.values_mut().iter_mut().zip(&gradient).for_each(|(value, slope)| *value += size * slope / length);
        step(PLAIN, &moved).0
    });
    assert!(((up - down) / 0.004 / length - 1.0).abs() < 0.01, "{} for {length}", (up - down) / 0.004);
    for (backend, tolerance) in [(Backend::Gpu(GPU_IN_F32), 0.001), (fast_backends()[0], 0.1)] {
        let found = step(backend, &fixture.adapter);
        assert!(distance(&found.1, &gradient) < tolerance && distance(&[found.0], &[loss]) < tolerance, "{backend:?}");
    }
}

#[test]
fn qwen_vl_is_served_from_ready_made_files() {
    let [model, projector] = ["model", "projector"].map(|name| in_tests(&format!("reference/qwen-vl/{name}.gguf")));
    let (expected, vision) = (tensors("qwen-vl"), <dyn Vision>::of_file(&projector).unwrap());
    let values = |name: &str| expected[name].flatten_all().unwrap().to_vec1::<f32>().unwrap();
    let (tokenizer, mut mtmd) =
        (GgufTokenizer::load(&model).unwrap(), Mtmd::load(&projector, &model, Device::Cpu, 1).unwrap());
    let prompt =
        prompt_is(&tokenizer, sight(&*vision, &picture("chart.png"), 224), &expected["ids"].to_vec1().unwrap());
    let image = features(&*vision, "chart.png", 224, &mut mtmd);
    assert!(distance(&image.values, &values("features")) < 0.03, "{}", distance(&image.values, &values("features")));
    let mut generator = Generator::load(&model, OPTIONS).unwrap();
    let apart = distance(&logits(&mut generator, &prompt, &image, None), &values("logits"));
    assert!(apart < 0.02, "{apart}");
    for [width, height] in [[1, 1], [1280, 1], [3, 900], [1280, 1280]] {
        vision
            .encode(String::new(), &vision.cut(&RgbImage::new(width, height), 224).tiles, &mut mtmd, &|| Ok(()))
            .unwrap();
    }

    // Images are cut across steps, and prompts that differ only in theirs share nothing.
    let other =
        Features { id: "other".into(), values: image.values.iter().map(|value| -value).collect(), ..image.clone() };
    let orders = [&image, &other, &image].map(|image| Order {
        prompt: prompt.clone(),
        images: vec![Arc::new(image.clone())],
        decoding: Decoding { max_tokens: Some(12), ..Decoding::default() },
        ..Order::default()
    });
    let (fixture, batcher) = (Fixture::open("llama"), || {
        Batcher::new(Box::new(Generator::load(&model, OPTIONS).unwrap()), &model, OPTIONS).unwrap()
    });
    let alone =
        orders.each_ref().map(|order| fixture.answers(&mut batcher(), std::slice::from_ref(order)).remove(0).text);
    let mut shared = batcher();
    let together = [fixture.answers(&mut shared, &orders), fixture.answers(&mut shared, &orders)].concat();
    assert!(alone[0] != alone[1] && together[3].usage.cached_tokens > 100, "{together:?}");
    assert_eq!(Vec::from_iter(together.into_iter().map(|reply| reply.text)), [alone.clone(), alone].concat());
}

#[test]
fn the_real_smolvlm_agrees_with_transformers() {
    #[derive(serde::Deserialize)]
    struct Expected {
        ids: Vec<u32>,
        features: Vec<Vec<f32>>,
        top: Vec<(usize, f32)>,
    }
    let expected: Expected =
        serde_json::from_slice(&std::fs::read(in_tests("reference/smolvlm.json")).unwrap()).unwrap();
    let (hub, quietly) =
        (Hub::from_environment(PathBuf::from(std::env::var("HOME").unwrap()).join(".cache/ragwell")), &|_, _| Ok(()));
    let base = BaseModel::locate("HuggingFaceTB/SmolVLM-256M-Instruct", &hub, &|_, _, _| Ok(())).unwrap();
    let (model, gguf) = (base.trainable().unwrap(), base.gguf(Quantization::Q8_0, &hub.cache, quietly).unwrap());
    let (vision, tokenizer) = (<dyn Vision>::of_folder(model).unwrap(), ChatTokenizer::load(&model.path).unwrap());
    let prompt = prompt_is(&tokenizer, sight(&*vision, &picture("chart.png"), 512), &expected.ids);
    assert_eq!(tokenizer.decode(&tokenizer.encode_answer("Yes").unwrap()).unwrap(), " Yes");
    let projector = base.projector(Quantization::Q8_0, &hub.cache, quietly).unwrap();
    let projectors: [Box<dyn Projector>; 2] = [
        Box::new(Mtmd::load(&projector, &gguf, Device::Cpu, 2).unwrap()),
        Box::new(KernelProjector::load(model, Isa::available()[0], [pool(), pool()]).unwrap()),
    ];
    let mut generator = Generator::load(&gguf, OPTIONS).unwrap();
    for mut projector in projectors {
        let image = features(&*vision, "chart.png", 512, &mut *projector);
        let openings = Vec::from_iter(image.rows().flat_map(|row| row.vector.into_iter().take(16)));
        let logits = logits(&mut generator, &prompt, &image, None);
        let (found, top): (Vec<f32>, Vec<f32>) = expected.top.iter().map(|&(id, logit)| (logits[id], logit)).unzip();
        let apart = [distance(&openings, &expected.features.concat()), distance(&found, &top)];
        assert!(apart.iter().all(|&apart| apart < 0.05), "{apart:?}");
    }
}
