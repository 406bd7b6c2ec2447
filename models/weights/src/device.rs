//! The device setting, which reaches both candle and llama.cpp.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Device {
    Cpu,
    Cuda(usize),
}

impl Device {
    /// Fails if this build or this machine has no such device.
    pub fn open(self) -> Result<candle_core::Device> {
        let Self::Cuda(ordinal) = self else { return Ok(candle_core::Device::Cpu) };
        ensure!(
            cfg!(feature = "cuda"),
            "`device` is cuda, but this build has no GPU support; build with `--features cuda`, or set device=cpu"
        );
        candle_core::Device::new_cuda(ordinal).with_context(|| {
            format!("GPU {ordinal} cannot be used; check the driver with nvidia-smi, or set device=cpu")
        })
    }
}

impl TryFrom<String> for Device {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "cpu" => Some(Self::Cpu),
            "cuda" => Some(Self::Cuda(0)),
            other => other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()).map(Self::Cuda),
        }
        .ok_or_else(|| format!("`{name}` is not a device; use cpu, cuda or cuda:N"))
    }
}

impl From<Device> for String {
    fn from(device: Device) -> Self {
        match device {
            Device::Cpu => "cpu".into(),
            Device::Cuda(ordinal) => format!("cuda:{ordinal}"),
        }
    }
}
