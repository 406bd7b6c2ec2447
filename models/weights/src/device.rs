//! The device setting, which reaches both candle and llama.cpp.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::card::Card;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Device {
    Cpu,
    Cuda(usize),
}

impl Device {
    /// `None` for the CPU. Fails if this build or this machine has no such GPU.
    pub fn card(self) -> Result<Option<Card>> {
        let Self::Cuda(ordinal) = self else { return Ok(None) };
        Card::open(ordinal).map(Some)
    }

    pub fn open(self) -> Result<candle_core::Device> {
        self.card()?.map_or(Ok(candle_core::Device::Cpu), |card| card.for_candle())
    }

    /// Tries it, and frees the memory again.
    pub fn can_allocate(self, bytes: usize) -> Result<bool> {
        Ok(candle_core::Tensor::zeros(bytes, candle_core::DType::U8, &self.open()?).is_ok())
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
