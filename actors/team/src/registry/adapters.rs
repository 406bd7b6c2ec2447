//! Lists the adapters, finds one by its name, and changes which is live.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use ragwell_core::{AdapterSet, Call, Invalid, Missing, Modality, Request, require};
use ragwell_store::{AdapterRecord, Standing};
use ragwell_supervision::Handle;
use ragwell_weights::base::BaseModel;
use serde::{Deserialize, Serialize};

use super::actor::Registry;
use crate::resources::starters;
use crate::retirement;

/// Each replies with the list as it is afterwards.
#[derive(Serialize, Deserialize)]
pub enum Manage {
    List,
    Use(String),
    RollBack,
}

/// Turns an id, `base`, `starter`, or `None` for whatever is live into the adapters that answer.
#[derive(Serialize, Deserialize)]
pub struct Resolve(pub Option<String>);

/// The adapters in a data folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Adapters {
    /// The adapter that answers; `None` for the base model.
    pub active: Option<String>,
    /// The adapter that answers about images, if another model does that.
    pub active_for_images: Option<String>,
    /// What rolling back would make live: an id, `base` or `vision-base`. `None` if there is nothing to roll back.
    pub rollback_to: Option<String>,
    /// Every adapter, oldest first.
    pub adapters: Vec<AdapterInfo>,
}

/// One adapter and its lineage.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct AdapterInfo {
    /// A hash of its weights and its base.
    pub id: String,
    /// The adapter that its training started from.
    pub parent: Option<String>,
    /// When it was made or imported, in seconds since 1970.
    pub created_at: i64,
    /// The id of the run that made it.
    pub run: Option<String>,
    /// Whether it passed the gate.
    pub promoted: bool,
    /// Whether it came with ragwell.
    pub is_starter: bool,
    /// The gate's verdict, or where it was imported from.
    pub reason: String,
    /// The model that it was trained on.
    pub base: String,
    /// Whether it cannot answer: that is none of the models now selected, or it learned what it must not repeat.
    pub retired: bool,
    /// What it learned that it must not repeat, and how to go on.
    pub retired_because: Option<String>,
    /// The documents that it learned from and that have since been removed.
    pub removed_sources: Vec<String>,
}

impl Request for Manage {
    type Reply = Adapters;
}

impl Request for Resolve {
    type Reply = AdapterSet;
}

fn hashes_of(bases: &[(Modality, String)]) -> [&str; 2] {
    [bases.first(), bases.last()].map(|base| base.map_or("", |base| &base.1))
}

impl Registry {
    fn live(&self, bases: &[(Modality, String)]) -> Result<AdapterSet> {
        let live = |wanted| {
            let base = bases.iter().find(|(modality, _)| *modality == wanted);
            base.map_or(Ok(None), |(_, hash)| self.store.live_adapter(hash))
        };
        Ok(AdapterSet { text: live(Modality::Text)?, image: live(Modality::Image)?, only: None })
    }

    /// The adapter that was named, or else a live one, with its model.
    pub(super) fn single(&self, adapter_set: &AdapterSet, call: &Call) -> Result<Option<(String, Arc<BaseModel>)>> {
        let modality =
            adapter_set.only.unwrap_or(if adapter_set.text.is_some() { Modality::Text } else { Modality::Image });
        adapter_set.adapter(modality).map(|id| Ok((id, self.parts.models.of(modality, call)?.base(call)?))).transpose()
    }

    fn list(&self, call: &Call) -> Result<Adapters> {
        let bases = self.parts.models.tuned_bases(&self.store, call)?;
        let records = self.store.adapters()?;
        let info = |record: AdapterRecord| {
            let is_starter = record.is_starter();
            let AdapterRecord { id, base_hash, base_name, parent, run, standing, reason, .. } = record;
            let retired_because = self.store.retirement(&id)?.as_ref().map(retirement::explain);
            Ok(AdapterInfo {
                removed_sources: self.store.removed_sources(&id)?,
                created_at: self.store.adapter_created_at(&id)?,
                id,
                parent,
                run,
                promoted: standing == Standing::Promoted,
                is_starter,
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
            rollback_to: self.rollback_to(&bases)?,
            adapters: records.into_iter().map(info).collect::<Result<_>>()?,
        })
    }

    fn rollback_to(&self, bases: &[(Modality, String)]) -> Result<Option<String>> {
        let Some((hash, adapter)) = self.store.after_rolling_back(hashes_of(bases))? else { return Ok(None) };
        let base = bases.iter().find(|(_, own)| *own == hash).map(|(modality, _)| modality.base_name().into());
        Ok(adapter.or(base))
    }

    fn starter(&self, call: &Call) -> Result<String> {
        let bases = self.parts.models.tuned_bases(&self.store, call)?;
        let records = self.store.adapters()?;
        let starter = bases.iter().find_map(|(_, hash)| starters::newest(&records, hash));
        let name = &self.parts.models.text.settings.name;
        let starter = starter.with_context(|| {
            Missing(format!(
                "this data folder has no starter for `{name}`; use `base` or an id from `ragwell adapters list`"
            ))
        })?;
        Ok(starter.id.clone())
    }

    /// The adapters that answer under this name. A retired adapter is found too.
    pub(super) fn find(&self, name: Option<String>, call: &Call) -> Result<AdapterSet> {
        let name = match name.map(|name| name.trim().to_lowercase()) {
            None => return self.live(&self.parts.models.tuned_bases(&self.store, call)?),
            Some(name) if name == Modality::Text.base_name() => return Ok(AdapterSet::default()),
            Some(name) if name == Modality::Image.base_name() => return Ok(AdapterSet::only(Modality::Image, None)),
            Some(name) if name == starters::NAME => self.starter(call)?,
            Some(name) => name,
        };
        let bases = self.parts.models.tuned_bases(&self.store, call)?;
        let found = self.store.adapters()?.into_iter().find(|one| one.id == name);
        let found = found.with_context(|| {
            Missing(format!("there is no adapter `{name}`; use `base` or an id from `ragwell adapters list`"))
        })?;
        let own = bases.into_iter().find(|(_, hash)| *hash == found.base_hash);
        let (modality, _) = own.with_context(|| {
            Invalid(format!(
                "adapter {name} belongs to the model `{}`; select that with --model or --config",
                found.base_name
            ))
        })?;
        Ok(AdapterSet::only(modality, Some(name)))
    }
}

impl Handle<Resolve> for Registry {
    fn handle(&mut self, Resolve(name): Resolve, call: &Call) -> Result<AdapterSet> {
        let adapter_set = self.find(name, call)?;
        if let Some(id) = adapter_set.only.and_then(|modality| adapter_set.adapter(modality))
            && let Some(retirement) = self.store.retirement(&id)?
        {
            bail!(Invalid(format!("adapter {id} is retired: {}", retirement::explain(&retirement))));
        }
        Ok(adapter_set)
    }
}

impl Handle<Manage> for Registry {
    fn handle(&mut self, order: Manage, call: &Call) -> Result<Adapters> {
        let bases = self.parts.models.tuned_bases(&self.store, call)?;
        match order {
            Manage::List => {}
            Manage::Use(name) => {
                let adapter_set = self.handle(Resolve(Some(name)), call)?;
                // A damaged file is refused now, while the last adapter still answers.
                let mut id = None;
                if let Some((adapter, base)) = self.single(&adapter_set, call)? {
                    self.parts.data.load_adapter(&adapter, &base)?;
                    id = Some(adapter);
                }
                // `base` is the text model's, unless only the vision model has adapters.
                if let Some((_, hash)) =
                    bases.iter().find(|(modality, _)| adapter_set.only.is_none_or(|only| only == *modality))
                {
                    self.store.activate(hash, id.as_deref())?;
                    self.store.set_aside_undecided(hash)?;
                }
            }
            Manage::RollBack => {
                require!(
                    self.store.roll_back(hashes_of(&bases))?,
                    "there is nothing to roll back: the base model is answering; see `ragwell adapters list`"
                );
            }
        }
        self.list(call)
    }
}
