//! The CUDA driver in a build without it: no context can be opened.

use anyhow::{Result, bail};

pub enum Context {}

impl Context {
    pub fn open(_: usize) -> Result<Self> {
        bail!("this build has no GPU support; build with `--features cuda` (`make install FEATURES=cuda`)")
    }

    pub fn describe(&self) -> Result<(String, u32)> {
        match *self {}
    }

    pub fn for_candle(&self) -> Result<candle_core::Device> {
        match *self {}
    }

    pub fn free_and_total(&self) -> Result<(usize, usize)> {
        match *self {}
    }

    pub fn let_pool_keep(&self, _: u64) -> Result<()> {
        match *self {}
    }
}
