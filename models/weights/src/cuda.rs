//! What ragwell asks of the CUDA driver beyond candle's tensors.
#![allow(unsafe_code)]

use std::sync::Arc;

use anyhow::Result;
use candle_core::cuda_backend::cudarc::driver::sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
use candle_core::cuda_backend::cudarc::driver::{CudaContext, result};

pub struct Context(Arc<CudaContext>);

impl Context {
    pub fn open(ordinal: usize) -> Result<Self> {
        Ok(Self(CudaContext::new(ordinal)?))
    }

    /// The card's name, and its generation as in `sm_90`.
    pub fn describe(&self) -> Result<(String, u32)> {
        let (major, minor) = self.0.compute_capability()?;
        Ok((self.0.name()?, (10 * major + minor) as u32))
    }

    pub fn for_candle(&self) -> Result<candle_core::Device> {
        let device = candle_core::Device::new_cuda(self.0.ordinal())?;
        // SAFETY: the events would order work between streams, at two driver calls for each tensor. A device's
        // tensors are used by one thread, and so on one stream; weights that another loaded are waited for first.
        unsafe { device.as_cuda_device()?.disable_event_tracking() };
        Ok(device)
    }

    pub fn free_and_total(&self) -> Result<(usize, usize)> {
        Ok(self.0.mem_get_info()?)
    }

    /// Candle allocates from a pool, which gives back what it holds over `bytes` whenever a result is waited for.
    pub fn let_pool_keep(&self, mut bytes: u64) -> Result<()> {
        self.0.bind_to_thread()?;
        if self.0.has_async_alloc() {
            // SAFETY: the context keeps the device and its pool alive, and this attribute is a u64 that is only read.
            unsafe {
                let pool = result::device::get_mem_pool(self.0.cu_device())?;
                result::mem_pool::set_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut bytes).cast())?;
            }
        }
        Ok(self.0.synchronize()?)
    }
}
