//! What a coordinator keeps while it is connected: its inbox, its offers, and what it knows of the workers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::Sender;
use ragwell_core::{Call, lock};
use ragwell_weights::base::BaseModel;
use ragwell_weights::hub::Hub;
use tokio::task::AbortHandle;

use super::attempts::{AttemptGuard, AttemptUpdate, OpenAttempts};
use super::offers::Offers;
use crate::envelope::decode;
use crate::fingerprint::Fingerprint;
use crate::job::Parcel;
use crate::lease::Lease;
use crate::model_setup::ModelSetup;
use crate::nats::{Bucket, Connection};
use crate::offer::ModelOffer;
use crate::part::Part;
use crate::role::Role;
use crate::settings::ClusterSettings;

/// The leases are read again when the copy of them is older than this.
const LEASES_CACHED_FOR: Duration = Duration::from_millis(250);

/// Stores the record of a job that kept failing.
pub type RecordSetAside = Arc<dyn Fn(&str) -> Result<()> + Send + Sync>;

pub struct Coordinator {
    pub connection: Arc<Connection>,
    pub setup: ModelSetup,
    pub hub: Hub,
    pub offers: Arc<Offers>,
    pub record_set_aside: RecordSetAside,
    /// Each role that has had a worker, with the time since when it has had none.
    pub missing_since: Mutex<BTreeMap<Role, Option<Instant>>>,
    /// Two threads that stored one parcel at once would leave a copy behind.
    uploading: Mutex<()>,
    /// The prefix of every attempt's subject.
    inbox: String,
    attempts: OpenAttempts,
    next_attempt: AtomicU64,
    cached_leases: Mutex<Option<CachedLeases>>,
    listener: AbortHandle,
}

struct CachedLeases {
    read_at: Instant,
    leases: Arc<Vec<Lease>>,
}

impl Coordinator {
    pub fn connect(
        settings: &ClusterSettings,
        setup: ModelSetup,
        hub: Hub,
        record_set_aside: RecordSetAside,
    ) -> Result<Self> {
        let connection = Arc::new(Connection::open(settings)?);
        let offers = Offers::start(&connection)?;
        let inbox = connection.unique_subject();
        let attempts = OpenAttempts::default();
        let admitting = attempts.clone();
        let listener = connection
            .listen(&inbox, move |subject, bytes| decode(bytes).is_ok_and(|update| admitting.admit(subject, update)))?;
        Ok(Self {
            connection,
            setup,
            hub,
            offers,
            record_set_aside,
            missing_since: Mutex::default(),
            uploading: Mutex::default(),
            inbox,
            attempts,
            next_attempt: AtomicU64::new(0),
            cached_leases: Mutex::default(),
            listener,
        })
    }

    /// Opens an attempt that any worker but the `excluded` may take.
    pub fn open_attempt(&self, updates: Sender<AttemptUpdate>, excluded: Vec<String>) -> AttemptGuard {
        let number = self.next_attempt.fetch_add(1, Ordering::Relaxed);
        self.attempts.open(format!("{}.{number}", self.inbox), updates, excluded)
    }

    /// Puts the parcel into the object store, unless it is there.
    pub fn upload(&self, parcel: &Parcel) -> Result<()> {
        if self.connection.has_object(Bucket::Parcels, &parcel.name)? {
            return Ok(());
        }
        let _uploading = lock(&self.uploading);
        if self.connection.has_object(Bucket::Parcels, &parcel.name)? {
            return Ok(());
        }
        let contents = (parcel.contents)()?;
        self.connection.put_object(Bucket::Parcels, &parcel.name, &contents[..])
    }

    pub fn leases(&self) -> Result<Arc<Vec<Lease>>> {
        if let Some(cached) = lock(&self.cached_leases).as_ref()
            && cached.read_at.elapsed() < LEASES_CACHED_FOR
        {
            return Ok(cached.leases.clone());
        }
        let leases = Arc::new(Lease::all(&self.connection)?);
        *lock(&self.cached_leases) = Some(CachedLeases { read_at: Instant::now(), leases: leases.clone() });
        Ok(leases)
    }

    /// Offers the model to workers. It is downloaded if need be, since workers get their copies from here.
    pub fn offer(&self, part: Part, call: &Call) -> Result<Arc<ModelOffer>> {
        if let Some(offer) = self.offers.get(part) {
            return Ok(offer);
        }
        let name = self.setup.name(part).unwrap_or_default();
        let progress = ragwell_weights::progress::on_download(call);
        if part == Part::Embedder {
            self.hub.folder(name, |_| Ok(()), &progress)?;
        } else {
            BaseModel::locate(name, &self.hub, &progress)?;
        }
        let manifest =
            self.setup.manifest(part, &self.hub)?.with_context(|| format!("`{name}` has just been deleted"))?;
        let fingerprint = Fingerprint::new(part, &self.setup, Some(&manifest));
        let offer = Arc::new(ModelOffer { fingerprint, manifest });
        self.offers.add(part, &offer, &self.connection);
        Ok(offer)
    }
}

impl Drop for Coordinator {
    fn drop(&mut self) {
        self.listener.abort();
        self.offers.withdraw_all(&self.connection);
    }
}
