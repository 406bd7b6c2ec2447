//! Settings in layers: the defaults, a profile, a file, then single values.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use ragwell_platform::memory::attainable_bytes;
use ragwell_team::settings::Settings;
use ragwell_team::wiring::Resources;
use toml::{Table, Value};

use super::hours::Hours;
use super::{default_model, language, ranges};
use crate::{Error, Result};

const DEFAULTS: &str = include_str!("../../../configs/defaults.toml");
const PROFILES: [(&str, &str); 6] = [
    ("tiny", include_str!("../../../configs/tiny.toml")),
    ("edge", include_str!("../../../configs/edge.toml")),
    ("standard", include_str!("../../../configs/standard.toml")),
    ("desktop", include_str!("../../../configs/desktop.toml")),
    ("gpu", include_str!("../../../configs/gpu.toml")),
    ("cluster", include_str!("../../../configs/cluster.toml")),
];
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The settings of a [`Ragwell`](crate::Ragwell). The default is the `standard` profile, or `edge` where memory is
/// short.
#[derive(Clone, Debug)]
pub struct Config {
    values: Table,
    cache_dir: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self { values: DEFAULTS.parse().expect("a test parses the defaults"), cache_dir: None }
    }
}

impl Config {
    /// A profile (`tiny`, `edge`, `standard`, `desktop`, `gpu` or `cluster`), or a TOML file. A file may start from a
    /// profile with `profile = "NAME"`.
    pub fn load(name_or_file: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_file.as_ref();
        let loaded = match profile(&path.to_string_lossy()) {
            Ok(text) => Self::parse(text),
            Err(unknown) if !path.exists() => Err(anyhow!("{unknown}, or the path of a TOML file")),
            Err(_) => Self::read(path).with_context(|| format!("cannot use the settings in {}", path.display())),
        };
        loaded.map_err(Error::config)
    }

    /// Changes one setting, as `--set KEY=VALUE` does: `set("sft.epochs", 3)`.
    pub fn set(mut self, key: &str, value: impl ToString) -> Result<Self> {
        self.put(key, Value::String(value.to_string())).map_err(Error::config)?;
        Ok(self)
    }

    /// Where downloaded and converted models are kept. The default is `$RAGWELL_CACHE_DIR`, or else `ragwell` in the
    /// user's cache folder.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// The same settings, with `model = "auto"` replaced by the data folder's model. A new folder is created, and gets
    /// the model that suits the free memory.
    pub fn for_data_dir(&self, data_dir: impl AsRef<Path>) -> Result<Self> {
        if !self.has_automatic_model()? {
            return Ok(self.clone());
        }
        let model = default_model::for_data_dir(data_dir.as_ref(), attainable_bytes()).map_err(Error::new)?;
        self.clone().set("model", model)
    }

    /// Like [`for_data_dir`](Self::for_data_dir), for a cluster's worker, which has no library.
    pub(crate) fn for_this_machine(&self) -> Result<Self> {
        if !self.has_automatic_model()? {
            return Ok(self.clone());
        }
        self.clone().set("model", default_model::for_memory(attainable_bytes()))
    }

    fn has_automatic_model(&self) -> Result<bool> {
        Ok(self.model()?.eq_ignore_ascii_case("auto"))
    }

    /// Every setting, as the table that a settings file holds.
    pub fn values(&self) -> &Table {
        &self.values
    }

    /// The name of the model that answers. Fails if any setting is out of range.
    pub fn model(&self) -> Result<String> {
        Ok(self.settings()?.model)
    }

    /// The keys of the settings that have another value in `other`.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        self.keys().into_iter().filter(|key| self.get(key) != other.get(key)).collect()
    }

    pub(crate) fn from_values(values: Table) -> Self {
        Self { values, cache_dir: None }
    }

    /// The settings, checked, and with each `auto` that depends on the language replaced.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let parsed = self.values.clone().try_into::<Settings>();
        let mut settings =
            parsed.map_err(|error| Error::config(anyhow!("{}", error.to_string().trim().replace('\n', " "))))?;
        default_model::settle_vision(&mut settings);
        ranges::check(&settings).map_err(Error::config)?;
        Hours::parse(&settings.serve.improve_hours).map_err(Error::config)?;
        language::apply(&mut settings).map_err(Error::config)?;
        Ok(settings)
    }

    pub(crate) fn resources(&self, data_dir: &Path, is_daemon: bool) -> Result<Resources> {
        // Actors open the folder when they first work, and the program may have changed its working folder by then.
        let data_dir = std::path::absolute(data_dir).context("cannot use the data folder").map_err(Error::new)?;
        Ok(Resources::new(self.settings()?, data_dir, self.cache_folder()?, is_daemon))
    }

    fn cache_folder(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.cache_dir {
            return Ok(folder.clone());
        }
        if let Some(folder) = std::env::var_os("RAGWELL_CACHE_DIR").filter(|value| !value.is_empty()) {
            return Ok(folder.into());
        }
        match dirs::cache_dir() {
            Some(folder) => Ok(folder.join("ragwell")),
            None => Err(Error::config(anyhow!("this user has no home folder for models; set RAGWELL_CACHE_DIR"))),
        }
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, "it is over the limit of 1 MiB; name a TOML file");
        Self::parse(&std::fs::read_to_string(path)?)
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let mut table: Table = text.parse()?;
        let mut config = match table.remove("profile") {
            Some(name) => Self::parse(profile(name.as_str().unwrap_or(&name.to_string()))?)?,
            None => Self::default(),
        };
        for (key, value) in table {
            config.put(&key, value)?;
        }
        Ok(config)
    }

    /// The default's type decides how a value is read.
    fn put(&mut self, key: &str, value: Value) -> anyhow::Result<()> {
        let key = key.trim().to_lowercase().replace('-', "_");
        let text = match value {
            Value::Table(table) => {
                return table.into_iter().try_for_each(|(name, value)| self.put(&format!("{key}.{name}"), value));
            }
            Value::String(text) => text,
            list @ Value::Array(_) if self.slot(&key)?.is_array() => return self.put_list(&key, list),
            other => other.to_string(),
        };
        let text = text.trim();
        let slot = self.slot(&key)?;
        let wrong = |wanted: &str| format!("`{key}` is `{text}`, and must be {wanted}");
        *slot = match slot {
            Value::Integer(_) => {
                let whole = text.parse().ok().filter(|&whole: &i64| whole >= 0);
                Value::Integer(whole.with_context(|| wrong("a whole number, 0 or more"))?)
            }
            Value::Float(_) => Value::Float(text.parse().ok().with_context(|| wrong("a number, like 0.5"))?),
            Value::Array(_) if text.starts_with('[') => {
                let list: Value = text.parse().ok().with_context(|| wrong("a list, like [\"a\", \"b\"] or a,b"))?;
                return self.put_list(&key, list);
            }
            Value::Array(_) => {
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect::<Vec<_>>().into()
            }
            _ => Value::String(text.trim_matches('"').into()),
        };
        Ok(())
    }

    fn put_list(&mut self, key: &str, list: Value) -> anyhow::Result<()> {
        ensure!(
            list.as_array().is_some_and(|items| items.iter().all(Value::is_str)),
            "`{key}` must list texts in quotes"
        );
        *self.slot(key)? = list;
        Ok(())
    }

    fn get(&self, key: &str) -> Option<&Value> {
        match key.split_once('.') {
            Some((section, name)) => self.values.get(section)?.get(name),
            None => self.values.get(key),
        }
    }

    fn slot(&mut self, key: &str) -> anyhow::Result<&mut Value> {
        let keys = self.keys();
        if !keys.iter().any(|known| known == key) {
            let nearest = keys.iter().max_by_key(|known| likeness(known, key)).map_or("", String::as_str);
            bail!("`{key}` is not a setting; the nearest is `{nearest}`, and `ragwell settings` lists them all");
        }
        Ok(match key.split_once('.') {
            Some((section, name)) => &mut self.values[section][name],
            None => &mut self.values[key],
        })
    }

    fn keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for (key, value) in &self.values {
            match value.as_table() {
                Some(section) => keys.extend(section.keys().map(|name| format!("{key}.{name}"))),
                None => keys.push(key.clone()),
            }
        }
        keys
    }
}

/// How much a typed key resembles a known one, with or without the known one's section.
fn likeness(known: &str, typed: &str) -> u32 {
    let name = known.rsplit('.').next().unwrap_or(known);
    (1000.0 * strsim::jaro(known, typed).max(strsim::jaro(name, typed))) as u32
}

fn profile(name: &str) -> anyhow::Result<&'static str> {
    for (known, text) in PROFILES {
        if known.eq_ignore_ascii_case(name.trim()) {
            return Ok(text);
        }
    }
    bail!("`{name}` is not a profile; use {}", PROFILES.map(|(known, _)| known).join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_profile_is_complete_and_in_range() {
        let models = PROFILES.map(|(name, _)| Config::load(name).unwrap().settings().unwrap().model);
        for (model, size) in models.iter().zip(["135M", "360M", "1.7B", "1.5B", "7B", "7B"]) {
            assert!(model.contains(size), "{model}");
        }
    }

    #[test]
    fn no_profile_trains_unasked() {
        for (name, _) in PROFILES {
            assert_eq!(Config::load(name).unwrap().settings().unwrap().serve.improve_hours, "", "{name}");
        }
    }

    #[test]
    fn later_layers_win_and_values_take_the_setting_s_type() {
        let file = Config::parse("\u{feff}profile = \"Tiny\"\r\nseed = 4\r\n[train]\r\nalpha = 8\r\nrank = 2").unwrap();
        let settings = file.set("Train.Rank", " 4").unwrap().set("model", "2024").unwrap().settings().unwrap();
        assert_eq!((settings.seed, settings.train.alpha, settings.train.rank), (4, 8.0, 4));
        assert_eq!((settings.model.as_str(), settings.chunks.tokens), ("2024", 150));
    }

    #[test]
    fn a_list_reads_the_same_however_it_is_written() {
        let typed = ["a, b", "a,b,", r#"["a", "b"]"#].map(|list| Config::default().set("serve.hosts", list).unwrap());
        for config in typed.into_iter().chain([Config::parse("serve.hosts = ['a', 'b']").unwrap()]) {
            assert_eq!(config.settings().unwrap().serve.hosts, ["a", "b"]);
        }
    }

    #[test]
    fn a_wrong_setting_is_named_with_its_remedy() {
        for (key, value, expected) in [
            ("sft.epoch", "1", "the nearest is `sft.epochs`"),
            ("rank", "1", "the nearest is `train.rank`"),
            ("sft", "1", "`sft` is not a setting"),
            ("seed.x", "1", "`seed.x` is not a setting"),
            ("sft.epochs", "-1", "a whole number"),
            ("sft.learning_rate", "NaN", "must be from 0 to 1"),
            ("sft.batch", "0", "must be from 1 to"),
            ("serve.hosts", "[1]", "texts in quotes"),
            ("serve.improve_hours", "night", "22:00-06:30"),
            ("device", "tpu", "use cpu, cuda or cuda:N"),
            ("quantization", "q3", "q8_0"),
        ] {
            let error = Config::default().set(key, value).and_then(|config| config.settings()).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}
