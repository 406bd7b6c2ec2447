//! The features that the ranker weighs. Queries share most of theirs, so features come in bundles that are made once.

use std::collections::HashMap;

/// An index into [`Bundles::all`].
pub type Bundle = u32;

#[derive(Default)]
pub struct Bundles {
    pub all: Vec<Vec<String>>,
    by_name: HashMap<String, Bundle>,
}

impl Bundles {
    pub fn add(&mut self, features: Vec<String>) -> Bundle {
        self.all.push(features);
        self.all.len() as Bundle - 1
    }

    /// The bundle of this name, which `make` fills the first time.
    pub fn named(&mut self, name: &str, make: impl FnOnce() -> Vec<String>) -> Bundle {
        if let Some(&bundle) = self.by_name.get(name) {
            return bundle;
        }
        let bundle = self.add(make());
        self.by_name.insert(name.into(), bundle);
        bundle
    }

    /// One feature alone, and together with each of these.
    pub fn crossed(&mut self, name: &str, others: &[String]) -> Bundle {
        self.named(name, || crossed(name, others))
    }
}

pub fn crossed(name: &str, others: &[String]) -> Vec<String> {
    others.iter().map(|other| format!("{name}&{other}")).chain([name.into()]).collect()
}

/// Counts from 4 on are told apart only roughly.
pub fn bucket(count: usize) -> usize {
    match count {
        0..=3 => count,
        4..=9 => 4,
        _ => 10,
    }
}
