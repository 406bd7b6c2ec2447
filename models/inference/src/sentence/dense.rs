//! sentence-transformers' Dense module: a linear layer and an activation on the pooled vector.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Device, Tensor};
use candle_nn::{Linear, Module};
use ragwell_weights::files;
use ragwell_weights::tensors::Checkpoint;

type Activation = fn(&Tensor) -> candle_core::Result<Tensor>;

pub struct Dense {
    linear: Linear,
    activation: Activation,
    /// What brings the input to the output's width, if it is added to the output.
    residual: Option<Linear>,
    pub outputs: usize,
    /// Of its settings and weights.
    pub hash: String,
}

impl Dense {
    /// `cache` is where hashes are remembered.
    pub fn load(folder: &Path, inputs: usize, cache: &Path) -> Result<Self> {
        let config_path = folder.join("config.json");
        let config = files::read_json(&config_path)?;
        let activation = activation(config["activation_function"].as_str().unwrap_or("torch.nn.Tanh"))?;
        let outputs = config["out_features"].as_u64().filter(|&outputs| outputs > 0);
        let outputs = outputs.context("its Dense module has no `out_features`; fetch the model again")? as usize;
        let weights_path = folder.join("model.safetensors");
        ensure!(
            weights_path.exists(),
            "its Dense module lacks {}; save the model again with sentence-transformers, which writes that file",
            weights_path.display()
        );

        let checkpoint = Checkpoint::open(folder)?;
        let weight = checkpoint.read("linear.weight", &[outputs, inputs])?;
        let has_bias = config["bias"].as_bool().unwrap_or(true);
        let bias = if has_bias { Some(checkpoint.read("linear.bias", &[outputs])?) } else { None };
        let residual = if config["use_residual"] != true {
            None
        } else if inputs == outputs {
            Some(Tensor::eye(outputs, weight.dtype(), &Device::Cpu)?)
        } else {
            Some(checkpoint.read("residual.weight", &[outputs, inputs])?)
        };
        Ok(Self {
            linear: Linear::new(weight, bias),
            activation,
            residual: residual.map(|weight| Linear::new(weight, None)),
            outputs,
            hash: files::content_hash(&[config_path, weights_path], cache)?,
        })
    }

    /// On the CPU: one vector is too little work for a GPU.
    pub fn apply(&self, vector: &Tensor) -> Result<Tensor> {
        let input = vector.to_device(&Device::Cpu)?.unsqueeze(0)?;
        let mut output = (self.activation)(&self.linear.forward(&input)?)?;
        if let Some(residual) = &self.residual {
            output = (output + residual.forward(&input)?)?;
        }
        Ok(output.squeeze(0)?)
    }
}

/// `class` is a path such as `torch.nn.modules.activation.Tanh`.
fn activation(class: &str) -> Result<Activation> {
    let name = class.strip_prefix("torch.nn.").and_then(|path| path.rsplit('.').next());
    match name {
        Some("Identity") => Ok(identity),
        Some("Tanh") => Ok(Tensor::tanh),
        Some("ReLU") => Ok(Tensor::relu),
        Some("GELU") => Ok(Tensor::gelu_erf),
        Some("SiLU") => Ok(Tensor::silu),
        Some("Sigmoid") => Ok(candle_nn::ops::sigmoid),
        _ => bail!("its Dense module's activation `{class}` is not supported; use another embedder"),
    }
}

fn identity(tensor: &Tensor) -> candle_core::Result<Tensor> {
    Ok(tensor.clone())
}
