//! The Curator's messages.

use anyhow::Result;
use ragwell_core::Call;
use ragwell_improving::examples::dataset::{Curation, Dataset};
use ragwell_improving::examples::orders::{
    Assemble, AssembleFigures, Curate, ExampleChat, Export, Exported, HoldOut, MakeChats, Survey, Surveyed, Write,
    WriteOnFigures,
};
use ragwell_improving::examples::{self, TrialCache};
use ragwell_supervision::Handle;

use super::parts::{ConnectedParts, CuratorParts};

pub struct Curator {
    parts: ConnectedParts,
    cache: TrialCache,
}

impl Curator {
    pub fn new(parts: CuratorParts) -> Result<Self> {
        Ok(Self { parts: ConnectedParts::new(parts)?, cache: TrialCache::default() })
    }
}

impl Handle<Curate> for Curator {
    fn handle(&mut self, order: Curate, call: &Call) -> Result<Dataset> {
        let cache = &mut self.cache;
        self.parts.with_parts(|parts| examples::curate(order, cache, parts, call))
    }
}

impl Handle<Survey> for Curator {
    fn handle(&mut self, order: Survey, call: &Call) -> Result<Surveyed> {
        self.parts.with_parts(|parts| examples::survey(&order, parts, call))
    }
}

impl Handle<Write> for Curator {
    fn handle(&mut self, order: Write, call: &Call) -> Result<Curation> {
        self.parts.with_parts(|parts| examples::write(&order, parts, call))
    }
}

impl Handle<HoldOut> for Curator {
    fn handle(&mut self, order: HoldOut, call: &Call) -> Result<Dataset> {
        self.parts.with_parts(|parts| examples::hold_out(&order, parts, call))
    }
}

impl Handle<Assemble> for Curator {
    fn handle(&mut self, order: Assemble, call: &Call) -> Result<Dataset> {
        self.parts.with_parts(|parts| examples::assemble(&order, parts, call))
    }
}

impl Handle<WriteOnFigures> for Curator {
    fn handle(&mut self, order: WriteOnFigures, call: &Call) -> Result<Curation> {
        self.parts.with_parts(|parts| examples::write_on_figures(&order, parts, call))
    }
}

impl Handle<AssembleFigures> for Curator {
    fn handle(&mut self, order: AssembleFigures, call: &Call) -> Result<Dataset> {
        self.parts.with_parts(|parts| examples::assemble_figures(order, parts, call))
    }
}

impl Handle<Export> for Curator {
    fn handle(&mut self, _: Export, call: &Call) -> Result<Vec<Exported>> {
        self.parts.with_parts(|parts| examples::export(parts, call))
    }
}

impl Handle<MakeChats> for Curator {
    fn handle(&mut self, order: MakeChats, call: &Call) -> Result<Vec<ExampleChat>> {
        self.parts.with_parts(|parts| examples::make_chats(order, parts, call))
    }
}
