//! Starts the actors that own the large models, in whichever process holds them.

use ragwell_platform::Priority;
use ragwell_supervision::{Address, Supervision};

use super::parts;
use super::resources::Resources;
use crate::generator::{self, Generator};
use crate::trainer::Trainer;
use crate::writer::Writer;

/// Workers beyond the replies of a batch, so that the next questions' passages are ready when a place comes free.
pub(super) const SPARE_WORKERS: usize = 4;

pub fn generator(supervision: &mut Supervision, resources: &Resources) -> Address<Generator> {
    let workers = resources.settings.batch.replies + SPARE_WORKERS;
    supervision.spawn_with(generator::NAME, workers, Priority::Normal, parts::generator(resources), Generator::new)
}

pub fn learners(
    supervision: &mut Supervision,
    resources: &Resources,
    generator: &Address<Generator>,
) -> (Address<Trainer>, Address<Writer>) {
    let trainer = supervision.spawn("trainer", parts::trainer(resources, generator.clone()), Trainer::new);
    let writer = supervision.spawn("writer", parts::writer(resources), Writer::new);
    (trainer, writer)
}
