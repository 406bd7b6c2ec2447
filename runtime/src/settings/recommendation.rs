//! The profile that suits a machine.

use ragwell_platform::memory;
use ragwell_weights::device::Device;

/// A profile for this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recommendation {
    /// The profile's name.
    pub profile: &'static str,
    /// The cores and the free memory that decided it.
    pub reason: String,
}

/// The largest profile that this machine can train while it answers.
pub fn recommend_profile() -> Recommendation {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let card_mb = free_gpu_bytes().unwrap_or(0) >> 20;
    let memory_mb = memory::attainable_bytes() >> 20;
    let reason = format!("cores: {cores}; free memory: {memory_mb} MB; free GPU memory: {card_mb} MB");
    Recommendation { profile: profile_for(cores, memory_mb, card_mb), reason }
}

fn free_gpu_bytes() -> Option<usize> {
    let card = Device::Cuda(0).card().ok()??;
    card.free_bytes().ok()
}

fn profile_for(cores: usize, memory_mb: usize, card_mb: usize) -> &'static str {
    match (cores, memory_mb, card_mb) {
        (_, _, 22_000..) => "gpu",
        (8.., 12_000.., _) => "desktop",
        (2.., 9_000.., _) => "standard",
        (2.., 3_500.., _) => "edge",
        _ => "tiny",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_scarcest_resource_decides() {
        let machines = [
            (1, 64_000, 0),
            (16, 2_000, 8_000),
            (2, 4_000, 0),
            (8, 8_000, 0),
            (2, 16_000, 0),
            (8, 16_000, 0),
            (4, 16_000, 24_000),
        ];
        let profiles = machines.map(|(cores, memory, card)| super::profile_for(cores, memory, card));
        assert_eq!(profiles, ["tiny", "tiny", "edge", "edge", "standard", "desktop", "gpu"]);
    }
}
