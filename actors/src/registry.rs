//! The Registry knows the adapters and the runs: which is live, where each came from, and how one leaves or arrives.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ragwell_store::{AdapterRecord, Standing, Store};
use ragwell_task::{Invalid, require};
use ragwell_weights::base::BaseModel;
use ragwell_weights::{adapter_files, gguf, ollama};
use serde::{Deserialize, Serialize};

use crate::ingestor::Inventory;
use crate::supervision::{Call, Handle, Request};
use crate::{Environment, Lineup, Missing, Modality, retirement};

/// Each replies with the list as it is afterwards.
#[derive(Serialize, Deserialize)]
pub enum Manage {
    List,
    Use(String),
    RollBack,
}

/// Turns an id, `base`, or `None` for whatever is live into the adapters that answer.
#[derive(Serialize, Deserialize)]
pub struct Resolve(pub Option<String>);

#[derive(Serialize, Deserialize)]
pub struct Export {
    pub name: Option<String>,
    pub path: PathBuf,
    /// The whole model with the adapter in its weights, for Ollama.
    pub merged: bool,
}

/// Replies with its id.
#[derive(Serialize, Deserialize)]
pub struct Import(pub PathBuf);

#[derive(Serialize, Deserialize)]
pub struct CurrentRun;

/// The adapters in a data folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Adapters {
    /// The one that answers; `None` for the base model.
    pub active: Option<String>,
    /// The same for the model that answers about images, if that is another.
    pub active_for_images: Option<String>,
    /// Oldest first.
    pub adapters: Vec<AdapterInfo>,
}

/// One adapter and its lineage.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AdapterInfo {
    /// A hash of its weights and its base.
    pub id: String,
    /// The adapter that its training started from.
    pub parent: Option<String>,
    /// Whether it passed the gate.
    pub promoted: bool,
    /// The gate's verdict, or where it was imported from.
    pub reason: String,
    /// The model that it was trained on.
    pub base: String,
    /// Whether it cannot answer: that is none of the models now selected, or it learned what it must not repeat.
    pub retired: bool,
    /// In the second case, what that is and how to go on.
    pub retired_because: Option<String>,
    /// The documents that it learned from and that have since been removed.
    pub removed_sources: Vec<String>,
}

/// A training run that has not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunStatus {
    /// The run's id.
    pub id: String,
    /// `prepare`, a stage's name, or `gate`.
    pub stage: String,
    /// Steps so far in that stage.
    pub step: usize,
    /// False if it was stopped and waits to be resumed.
    pub running: bool,
}

impl Request for Manage {
    type Reply = Adapters;
}

impl Request for Resolve {
    type Reply = Lineup;
}

impl Request for Export {
    type Reply = ();
}

impl Request for Import {
    type Reply = String;
}

impl Request for CurrentRun {
    type Reply = Option<RunStatus>;
}

/// It comes here, since the Ingestor may be busy for hours.
#[derive(Serialize, Deserialize)]
pub struct TakeInventory;

impl Request for TakeInventory {
    type Reply = Inventory;
}

pub struct Registry {
    environment: Arc<Environment>,
    store: Store,
}

impl Registry {
    pub fn new(environment: Arc<Environment>) -> Result<Self> {
        Ok(Self { store: environment.store()?, environment })
    }

    fn live(&self, bases: &[(Modality, String)]) -> Result<Lineup> {
        let live = |wanted| {
            let base = bases.iter().find(|(modality, _)| *modality == wanted);
            base.map_or(Ok(None), |(_, hash)| self.store.live_adapter(hash))
        };
        Ok(Lineup { text: live(Modality::Text)?, image: live(Modality::Image)?, only: None })
    }

    /// The adapter that the lineup is named after, or else a live one, with its model.
    fn single(&self, lineup: &Lineup, call: &Call) -> Result<Option<(String, Arc<BaseModel>)>> {
        let modality = lineup.only.unwrap_or(if lineup.text.is_some() { Modality::Text } else { Modality::Image });
        lineup.adapter(modality).map(|id| Ok((id, self.environment.of(modality, call)?.base(call)?))).transpose()
    }

    fn list(&self, call: &Call) -> Result<Adapters> {
        let (records, bases) = (self.store.adapters()?, self.environment.tuned_bases(&self.store, call)?);
        let info = |AdapterRecord { id, base_hash, base_name, parent, standing, reason, .. }| {
            let retired_because = self.store.retirement(&id)?.as_ref().map(retirement::explain);
            Ok(AdapterInfo {
                removed_sources: self.store.removed_sources(&id)?,
                id,
                parent,
                promoted: standing == Standing::Promoted,
                reason,
                base: base_name,
                retired: retired_because.is_some() || bases.iter().all(|(_, hash)| *hash != base_hash),
                retired_because,
            })
        };
        let live = self.live(&bases)?;
        Ok(Adapters {
            active: live.text,
            active_for_images: live.image,
            adapters: records.into_iter().map(info).collect::<Result<_>>()?,
        })
    }

    /// A retired adapter is found too.
    fn find(&self, name: Option<String>, call: &Call) -> Result<Lineup> {
        let name = match name.map(|name| name.trim().to_lowercase()) {
            None => return self.live(&self.environment.tuned_bases(&self.store, call)?),
            Some(name) if name == Modality::Text.base_name() => return Ok(Lineup::default()),
            Some(name) if name == Modality::Image.base_name() => return Ok(Lineup::only(Modality::Image, None)),
            Some(name) => name,
        };
        let found = self.store.adapters()?.into_iter().find(|one| one.id == name);
        let found = found.with_context(|| {
            Missing(format!("there is no adapter `{name}`; use `base` or an id from `ragwell adapters list`"))
        })?;
        let own =
            self.environment.tuned_bases(&self.store, call)?.into_iter().find(|(_, hash)| *hash == found.base_hash);
        let (modality, _) = own.with_context(|| {
            Invalid(format!(
                "adapter {name} belongs to the model `{}`; select that with --model or --config",
                found.base_name
            ))
        })?;
        Ok(Lineup::only(modality, Some(name)))
    }
}

impl Handle<Resolve> for Registry {
    fn handle(&mut self, Resolve(name): Resolve, call: &Call) -> Result<Lineup> {
        let lineup = self.find(name, call)?;
        if let Some(id) = lineup.only.and_then(|modality| lineup.adapter(modality))
            && let Some(retirement) = self.store.retirement(&id)?
        {
            bail!(Invalid(format!("adapter {id} is retired: {}", retirement::explain(&retirement))));
        }
        Ok(lineup)
    }
}

impl Handle<Manage> for Registry {
    fn handle(&mut self, order: Manage, call: &Call) -> Result<Adapters> {
        let bases = self.environment.tuned_bases(&self.store, call)?;
        match order {
            Manage::List => {}
            Manage::Use(name) => {
                let lineup = self.handle(Resolve(Some(name)), call)?;
                // A damaged file is refused now, while the last adapter still answers.
                let id =
                    self.single(&lineup, call)?.map(|(id, base)| self.environment.load_adapter(&id, &base).map(|_| id));
                let id = id.transpose()?;
                // `base` is the text model's, unless only the vision model has adapters.
                if let Some((_, hash)) =
                    bases.iter().find(|(modality, _)| lineup.only.is_none_or(|only| only == *modality))
                {
                    self.store.activate(hash, id.as_deref())?;
                    self.store.set_aside_undecided(hash)?;
                }
            }
            Manage::RollBack => {
                let hashes = [bases.first(), bases.last()].map(|base| base.map_or("", |base| &base.1));
                require!(
                    self.store.roll_back(hashes)?,
                    "there is nothing to roll back: the base model is answering; see `ragwell adapters list`"
                );
            }
        }
        self.list(call)
    }
}

impl Handle<Export> for Registry {
    fn handle(&mut self, Export { name, path, merged }: Export, call: &Call) -> Result<()> {
        ensure!(
            !self.store.adapters()?.iter().any(|adapter| path.as_os_str() == adapter.id.as_str()),
            "{} is an adapter's id; after it, name the file or folder to write",
            path.display()
        );
        let lineup = self.find(name, call)?;
        let (id, base) = self
            .single(&lineup, call)?
            .context("the base model has no adapter to export; name one from `ragwell adapters list`")?;
        let adapter = self.environment.load_adapter(&id, &base)?;
        if merged {
            ensure!(
                !adapter.architecture().has_vision,
                "Ollama's folder would lack the vision encoder; leave out --merged to get a GGUF adapter or a PEFT folder"
            );
            let progress = |done, total| call.count("merging the adapter", done, total);
            return ollama::write(
                base.trainable()?,
                &adapter,
                self.environment.settings.quantization,
                self.environment.settings.context_tokens,
                &path,
                &progress,
            );
        }
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "gguf" => gguf::write_adapter(&adapter, &path),
            "safetensors" => adapter_files::save(&adapter, &base, &path),
            _ => adapter_files::save_folder(&adapter, &base, &path),
        }
    }
}

impl Handle<Import> for Registry {
    fn handle(&mut self, Import(path): Import, call: &Call) -> Result<String> {
        let modality = if adapter_files::is_for_vision(&path)? { Modality::Image } else { Modality::Text };
        let base = self.environment.of(modality, call)?.base(call)?;
        let id = self.environment.save_adapter(&adapter_files::load(&path, &base)?, &base)?;
        self.store.add_adapter(&AdapterRecord {
            id: id.clone(),
            base_hash: base.hash.clone(),
            base_name: base.name.clone(),
            parent: None,
            rival: None,
            run: None,
            standing: Standing::Imported,
            reason: format!("imported from {}", path.display()),
        })?;
        Ok(id)
    }
}

impl Handle<TakeInventory> for Registry {
    fn handle(&mut self, _: TakeInventory, _: &Call) -> Result<Inventory> {
        Inventory::of(&self.store)
    }
}

impl Handle<CurrentRun> for Registry {
    fn handle(&mut self, _: CurrentRun, _: &Call) -> Result<Option<RunStatus>> {
        let Some(run) = self.store.open_run()? else { return Ok(None) };
        let running = self.environment.try_run_lock()?.is_none();
        Ok(Some(RunStatus { id: run.id, stage: run.stage, step: run.step as usize, running }))
    }
}
