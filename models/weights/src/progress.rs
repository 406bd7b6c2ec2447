//! Callbacks through which downloads and conversions report to a call.

use anyhow::Result;
use ragwell_core::Call;

use crate::random;

pub fn on_download(call: &Call) -> impl Fn(&str, u64, u64) -> Result<()> {
    |name, done, total| {
        if name == random::PREFIX {
            call.count("writing megabytes of random weights", (done >> 20) as usize, (total >> 20) as usize)
        } else {
            call.download(name, done, total)
        }
    }
}

pub fn on_conversion(call: &Call) -> impl Fn(usize, usize) -> Result<()> + Sync {
    |done, total| call.count("converting the model", done, total)
}
