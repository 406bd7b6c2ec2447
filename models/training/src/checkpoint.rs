//! A stage's whole state in one file: a line of JSON, then the adapter, both moments and any halfway adapter, as f32.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use ragwell_weights::adapter::Adapter;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Broken;
use crate::learner::Learner;

const FORMAT: u32 = 1;

pub fn save(path: &Path, state: &impl Serialize, learner: &Learner, halfway: Option<&Adapter>) -> Result<()> {
    ragwell_weights::files::write_whole(path, |file| {
        serde_json::to_writer(&mut *file, &(FORMAT, learner.steps(), halfway.is_some(), state))?;
        file.write_all(b"\n")?;
        let arrays = [learner.adapter.values(), &learner.optimizer.means, &learner.optimizer.squares];
        for array in arrays.into_iter().chain(halfway.map(Adapter::values)) {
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
        let (format, steps, has_halfway, state): (u32, usize, bool, S) = serde_json::from_str(&line)?;
        ensure!(format == FORMAT, "it has format {format}");
        learner.optimizer.steps = steps;
        let mut halfway = has_halfway.then(|| learner.adapter.clone());
        let arrays = [learner.adapter.values_mut(), &mut learner.optimizer.means, &mut learner.optimizer.squares];
        for array in arrays.into_iter().chain(halfway.as_mut().map(Adapter::values_mut)) {
            file.read_exact(bytemuck::cast_slice_mut(array))?;
        }
        learner.decoder.set_adapter(&learner.adapter)?;
        Ok((state, halfway))
    };
    attempt().map_err(|error| match error.downcast_ref().map(std::io::Error::kind) {
        None | Some(ErrorKind::UnexpectedEof | ErrorKind::InvalidData) => {
            error.context(Broken(format!("{} is damaged; train again to start afresh", path.display())))
        }
        Some(_) => error.context(format!("cannot read {}", path.display())),
    })
}
