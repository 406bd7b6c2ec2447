//! A stage's whole state in one file: a line of JSON, then as f32 the adapter, both moments, and any earlier and
//! halfway adapters.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use ragwell_core::Broken;
use ragwell_core::context_gate::ContextGate;
use ragwell_weights::adapter::Adapter;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::learner::Learner;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header<S> {
    format: u32,
    steps: usize,
    gate: Option<ContextGate>,
    has_earlier: bool,
    has_halfway: bool,
    state: S,
}

pub fn save(path: &Path, state: &impl Serialize, learner: &Learner, halfway: Option<&Adapter>) -> Result<()> {
    let Learner { adapter, optimizer, earlier, .. } = learner;
    let (gate, has_earlier, has_halfway) = (adapter.gate.clone(), earlier.is_some(), halfway.is_some());
    let header = Header { format: FORMAT, steps: optimizer.steps, gate, has_earlier, has_halfway, state };
    ragwell_weights::files::write_whole(path, |file| {
        serde_json::to_writer(&mut *file, &header)?;
        file.write_all(b"\n")?;
        let copies = earlier.iter().chain(halfway).map(Adapter::values);
        for array in [adapter.values(), &optimizer.means, &optimizer.squares].into_iter().chain(copies) {
            file.write_all(bytemuck::cast_slice(array))?;
        }
        Ok(())
    })
}

/// Puts the learner back as it was, and returns the rest.
pub fn restore<S: DeserializeOwned>(path: &Path, learner: &mut Learner) -> Result<(S, Option<Adapter>)> {
    let mut attempt = || {
        let (mut file, mut line) = (BufReader::new(std::fs::File::open(path)?), String::new());
        file.read_line(&mut line)?;
        let Header { format, steps, gate, has_earlier, has_halfway, state } = serde_json::from_str(&line)?;
        ensure!(format == FORMAT, "it has format {format}");
        let Learner { adapter, optimizer, earlier, policy, .. } = learner;
        (optimizer.steps, adapter.gate, *earlier) = (steps, gate, None);
        let mut halfway;
        [*earlier, halfway] = [has_earlier, has_halfway].map(|is_there| is_there.then(|| adapter.without_gate()));
        let copies = earlier.iter_mut().chain(&mut halfway).map(Adapter::values_mut);
        for array in [adapter.values_mut(), &mut optimizer.means, &mut optimizer.squares].into_iter().chain(copies) {
            file.read_exact(bytemuck::cast_slice_mut(array))?;
        }
        policy.set_adapter(adapter)?;
        Ok((state, halfway))
    };
    attempt().map_err(|error| match error.downcast_ref().map(std::io::Error::kind) {
        None | Some(ErrorKind::UnexpectedEof | ErrorKind::InvalidData) => {
            error.context(Broken(format!("{} is damaged; train again to start afresh", path.display())))
        }
        Some(_) => error.context(format!("cannot read {}", path.display())),
    })
}
