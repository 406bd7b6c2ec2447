//! Adapters on disk: safetensors under PEFT's names, so that other tools read them too.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use candle_core::{DType, Device};
use ragwell_core::context_gate::ContextGate;
use safetensors::SafeTensors;
use safetensors::tensor::Metadata;
use serde_json::{Value, json};

use crate::adapter::{Adapter, Schooling};
use crate::architecture::{Architecture, BESIDE_VISION, Projection};
use crate::base::BaseModel;
use crate::peft_base::{self, Reference};
use crate::{files, peft_options};

const PEFT_WEIGHTS: &str = "adapter_model.safetensors";
const PEFT_CONFIG: &str = "adapter_config.json";
const ALPHA_KEY: &str = "lora_alpha";
pub const BASE_KEY: &str = "ragwell_base_hash";
/// The gate is JSON in the header, since PEFT would take a tensor for one of its own.
const GATE_KEY: &str = "ragwell_context_gate";
const PROMPT_KEY: &str = "ragwell_prompt_version";
const STARTER_KEY: &str = "ragwell_from_starter";
const MAX_RANK: usize = 1024;

/// The names of A and B.
pub fn tensor_names(shape: &Architecture, layer: usize, projection: Projection) -> [String; 2] {
    let module = projection.module(layer).replacen("model.", BESIDE_VISION, shape.has_vision.into());
    ["A", "B"].map(|matrix| format!("base_model.model.{module}.lora_{matrix}.weight"))
}

pub fn save(adapter: &Adapter, base: &BaseModel, path: &Path) -> Result<()> {
    adapter.check_finite()?;
    let mut tensors = Vec::new();
    for (layer, projection) in adapter.architecture().projections() {
        tensors.extend(
            tensor_names(adapter.architecture(), layer, projection)
                .into_iter()
                .zip(adapter.tensors(layer, projection)?),
        );
    }
    let metadata = [("format", "pt".into()), (ALPHA_KEY, adapter.alpha().to_string()), (BASE_KEY, base.hash.clone())];
    let gate = adapter.gate.as_ref().map(serde_json::to_string).transpose()?.map(|gate| (GATE_KEY, gate));
    let Schooling { prompt_version, is_from_starter } = adapter.schooling;
    let version = prompt_version.map(|version| (PROMPT_KEY, version.to_string()));
    let starter = is_from_starter.then(|| (STARTER_KEY, true.to_string()));
    let metadata = metadata
        .into_iter()
        .chain(gate)
        .chain(version)
        .chain(starter)
        .map(|(key, value)| (key.to_string(), value))
        .collect();
    files::write_bytes(path, &safetensors::serialize(tensors, Some(metadata))?)
}

/// Writes a folder that PEFT loads.
pub fn save_folder(adapter: &Adapter, base: &BaseModel, folder: &Path) -> Result<()> {
    save(adapter, base, &folder.join(PEFT_WEIGHTS))?;
    let names = Projection::ALL.map(Projection::short_name);
    // The vision encoder has projections of the same names.
    let in_decoder = json!(format!(r".*text_model\..*\.({})", names.join("|")));
    let reference = Reference::parse(&base.name);
    let config = json!({
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": reference.name,
        "revision": reference.revision,
        "r": adapter.layout().rank,
        "lora_alpha": adapter.alpha(),
        "target_modules": if adapter.architecture().has_vision { in_decoder } else { json!(names) },
    });
    files::write_bytes(&folder.join(PEFT_CONFIG), &serde_json::to_vec_pretty(&config)?)
}

/// Reads a safetensors file or a PEFT folder. Projections that it leaves out stay unchanged.
pub fn load(path: &Path, base: &BaseModel) -> Result<Adapter> {
    let file = weights_of(path);
    read(&file, base).with_context(|| format!("cannot use the adapter {}", file.display()))
}

/// Reads only the file's header.
pub fn load_gate(path: &Path) -> Result<Option<ContextGate>> {
    from_header(path, gate_in)
}

/// Reads only the file's header.
pub fn load_schooling(path: &Path) -> Result<Schooling> {
    from_header(path, schooling_in)
}

/// What the header of a file in memory records beside its tensors.
pub fn metadata_in(file: &[u8]) -> Result<HashMap<String, String>> {
    let (_, header) = SafeTensors::read_metadata(file).context("it is damaged, or is not a safetensors file")?;
    Ok(header.metadata().clone().unwrap_or_default())
}

/// Whether the file or PEFT folder is for a vision-language model.
pub fn is_for_vision(path: &Path) -> Result<bool> {
    from_header(&weights_of(path), |header| Ok(header.tensors().keys().any(|name| name.contains(BESIDE_VISION))))
}

fn weights_of(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(PEFT_WEIGHTS) } else { path.into() }
}

fn from_header<T>(path: &Path, take: impl Fn(&Metadata) -> Result<T>) -> Result<T> {
    let attempt = || {
        let (mut file, mut length, mut header) = (std::fs::File::open(path)?, [0; 8], Vec::new());
        file.read_exact(&mut length)?;
        file.take(u64::from_le_bytes(length)).read_to_end(&mut header)?;
        take(&serde_json::from_slice(&header).context("it is damaged, or is not a safetensors file")?)
    };
    attempt().with_context(|| format!("cannot use the adapter {}", path.display()))
}

fn gate_in(header: &Metadata) -> Result<Option<ContextGate>> {
    let text = header.metadata().as_ref().and_then(|metadata| metadata.get(GATE_KEY));
    text.map(|text| serde_json::from_str(text)).transpose().context("its context gate is damaged")
}

fn schooling_in(header: &Metadata) -> Result<Schooling> {
    let value = |key| header.metadata().as_ref().and_then(|metadata| metadata.get(key));
    let prompt_version = value(PROMPT_KEY).map(|version| version.parse()).transpose();
    Ok(Schooling {
        prompt_version: prompt_version.context("its prompt version is damaged")?,
        is_from_starter: value(STARTER_KEY).is_some(),
    })
}

fn read(path: &Path, base: &BaseModel) -> Result<Adapter> {
    let architecture = &base.trainable()?.architecture;
    let bytes = std::fs::read(path)?;
    let (_, header) = SafeTensors::read_metadata(&bytes).context("it is damaged, or is not a safetensors file")?;
    let metadata = header.metadata().clone().unwrap_or_default();
    ensure!(
        metadata.get(BASE_KEY).is_none_or(|hash| *hash == base.hash),
        "it was trained on another base than `{}`; select that base with --model",
        base.name
    );
    // Only ragwell records the hash, and it writes only plain LoRA, whatever configuration lies beside the file.
    let config = if metadata.contains_key(BASE_KEY) { Value::Null } else { checked_config(path, base)? };
    let alpha = alpha(&metadata, &config)?;
    let mut tensors = candle_core::safetensors::load_buffer(&bytes, &Device::Cpu)?;
    let rank = tensors.iter().find(|(name, _)| name.contains("lora_A")).and_then(|(_, a)| a.dims().first().copied());
    let rank =
        rank.filter(|rank| (1..=MAX_RANK).contains(rank)).context("it holds no LoRA matrices of rank 1 to 1024")?;

    let mut adapter = Adapter::untrained(architecture, rank, alpha, 0);
    adapter.gate = gate_in(&header)?;
    adapter.schooling = schooling_in(&header)?;
    for (layer, projection) in architecture.projections() {
        let names = tensor_names(architecture, layer, projection);
        if !names.iter().any(|name| tensors.contains_key(name)) {
            continue;
        }
        let places = adapter.layout().ranges(layer, projection).into_iter().zip(adapter.shapes(projection));
        for (name, (range, shape)) in names.iter().zip(places) {
            let tensor = tensors.remove(name).with_context(|| format!("it lacks `{name}`"))?;
            ensure!(tensor.dims() == shape, "`{name}` is {:?}, but `{}` needs {shape:?}", tensor.dims(), base.name);
            adapter.values_mut()[range].copy_from_slice(&tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?);
        }
    }
    if let Some(name) = tensors.keys().min() {
        bail!("`{name}` is not a LoRA matrix on one of the seven projections of `{}`", base.name);
    }
    adapter.check_finite()?;
    Ok(adapter)
}

/// PEFT's configuration beside the file, or null if there is none.
fn checked_config(path: &Path, base: &BaseModel) -> Result<Value> {
    let config = files::read_optional_json(&path.with_file_name(PEFT_CONFIG))?;
    if !config.is_null() {
        peft_options::check_plain_lora(&config)?;
        peft_base::check_same_base(&config, base)?;
    }
    Ok(config)
}

fn alpha(metadata: &HashMap<String, String>, config: &Value) -> Result<f32> {
    let alpha: f32 = match metadata.get(ALPHA_KEY) {
        Some(alpha) => alpha.parse()?,
        None => {
            let missing = || format!("it has no `{ALPHA_KEY}`; put an {PEFT_CONFIG} that has one beside it");
            config[ALPHA_KEY].as_f64().with_context(missing)? as f32
        }
    };
    ensure!(alpha.is_finite() && alpha > 0.0, "its alpha is {alpha}, and must be above 0");
    Ok(alpha)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Files, ModelFolder};

    fn base(name: &str, hash: &str) -> BaseModel {
        let path = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../../tests/reference/llama");
        BaseModel { name: name.into(), hash: hash.into(), files: Files::Safetensors(ModelFolder::open(&path).unwrap()) }
    }

    #[test]
    fn an_export_is_known_by_its_hash_and_a_peft_folder_by_its_configuration() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let trained_on = base("Owner/Wren@v2", "a");
        let renamed = base("Owner/Finch", "a");
        let refusal = |base: &BaseModel| format!("{:#}", load(folder, base).unwrap_err());
        let adapter = Adapter::untrained(&trained_on.trainable().unwrap().architecture, 2, 4.0, 0);
        save_folder(&adapter, &trained_on, folder).unwrap();
        assert_eq!(load(folder, &renamed).unwrap(), adapter);
        assert_eq!(load(folder, &base("model", "a")).unwrap(), adapter);
        assert!(refusal(&base("Owner/Wren@v2", "b")).contains("another base"));

        // PEFT writes the same tensors without ragwell's metadata.
        let tensors = candle_core::safetensors::load(folder.join(PEFT_WEIGHTS), &Device::Cpu).unwrap();
        candle_core::safetensors::save(&tensors, folder.join(PEFT_WEIGHTS)).unwrap();
        assert_eq!(load(folder, &trained_on).unwrap(), adapter);
        assert!(refusal(&renamed).contains("trained on `Owner/Wren`"));

        let mut config = files::read_json(&folder.join(PEFT_CONFIG)).unwrap();
        config["init_lora_weights"] = json!("pissa");
        std::fs::write(folder.join(PEFT_CONFIG), config.to_string()).unwrap();
        assert!(refusal(&trained_on).contains("`pissa`"));
    }
}
