//! Finding the workers for a role, and saying why there are none.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use ragwell_weights::base::BaseModel;

use super::{Cluster, Office};
use crate::Progress;
use crate::cluster::roster::{Lease, Phase, Post};
use crate::cluster::terms::Terms;
use crate::cluster::{Part, Role};
use crate::supervision::{Call, Fault, lock};

/// For workers that were started together with the coordinator.
const GRACE: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(100);

enum Staff {
    Ready(Vec<Lease>),
    /// With what one of them is doing.
    Coming(String),
}

impl Cluster {
    /// Fetches the model if need be, since workers get theirs from here.
    pub(super) fn post(&self, office: &Office, part: Part, call: &Call) -> Result<Arc<Post>> {
        if let Some(post) = lock(&office.notices.posts).get(&part) {
            return Ok(post.clone());
        }
        let (name, progress) = (part.model(&self.settings), call.on_download());
        match part {
            Part::Embedder => drop(self.hub.folder(name, |_| Ok(()), &progress)?),
            _ => drop(BaseModel::locate(name, &self.hub, &progress)?),
        }
        let manifest =
            part.at_hand(&self.settings, &self.hub)?.with_context(|| format!("`{name}` has just been deleted"))?;
        let post = Arc::new(Post { terms: Terms::of(part, &self.settings, Some(&manifest)), manifest });
        lock(&office.notices.posts).insert(part, post.clone());
        // A failure is made up for by the next renewal.
        let _ = office.bus.announce(part, &post);
        Ok(post)
    }

    /// At least one. It waits for those that are getting ready, and for `wait_seconds` if the role has had any.
    pub(super) fn staff(&self, role: Role, part: Part, call: &Call) -> Result<Vec<Lease>> {
        let office = self.office()?;
        let (post, wait) = (self.post(&office, part, call)?, self.settings.cluster.wait());
        let (mut began, mut activity, mut has_told) = (Instant::now(), String::new(), [false; 2]);
        loop {
            let note = match look(&office, role, part, &post.terms) {
                Ok(Staff::Ready(workers)) => {
                    lock(&office.staffed).insert(role, None);
                    return Ok(workers);
                }
                Ok(Staff::Coming(now)) => {
                    began = Instant::now();
                    lock(&office.staffed).insert(role, None);
                    if std::mem::replace(&mut activity, now) != activity {
                        call.keep_alive()?;
                    }
                    Some((0, format!("waiting for the {role}: {activity}")))
                }
                Err(error) => {
                    let left = lock(&office.staffed).get_mut(&role).map_or(Duration::ZERO, |missed| {
                        wait.saturating_sub(missed.get_or_insert_with(Instant::now).elapsed())
                    });
                    if left.is_zero() && began.elapsed() > GRACE {
                        return Err(error);
                    }
                    (left > GRACE)
                        .then(|| (1, format!("waiting for up to {} s, because {error:#}", left.as_secs() + 1)))
                }
            };
            if let Some((_, note)) = note.filter(|(kind, _)| !std::mem::replace(&mut has_told[*kind], true)) {
                call.report(Progress::Note(note))?;
            }
            call.check()?;
            std::thread::sleep(LOOK_EVERY);
        }
    }
}

fn look(office: &Office, role: Role, part: Part, terms: &Terms) -> Result<Staff> {
    let workers = office.workers()?;
    let offering = Vec::from_iter(workers.iter().filter(|worker| worker.roles.contains(&role)));
    let accepted = || offering.iter().filter(|worker| worker.objection(part, terms).is_none());
    let ready =
        Vec::from_iter(accepted().filter(|worker| worker.parts[&part].1 == Phase::Ready).map(|&worker| worker.clone()));
    if !ready.is_empty() {
        return Ok(Staff::Ready(ready));
    }
    let problem = match (accepted().next(), offering.first(), lock(&office.notices.supply_error).clone()) {
        (Some(_), _, Some(error)) => error,
        (Some(Lease { name, parts, .. }), ..) => {
            let activity = parts[&part].1.activity(part).unwrap_or_else(|| format!("asking for `{}`", part.setting()));
            return Ok(Staff::Coming(format!("{name} is {activity}")));
        }
        (None, Some(refused), _) => {
            let objection = refused.objection(part, terms).unwrap_or_default();
            format!("no worker can take the role `{role}`; {} is refused: {objection}", refused.name)
        }
        (None, None, _) => format!(
            "no worker at {} offers the role `{role}`; start `ragwell worker --roles {role}`, or take it out of `cluster.roles`",
            office.bus.settings.url
        ),
    };
    Err(anyhow!(Fault::Cluster(problem)))
}
