//! llama.cpp as an engine for batching.

use anyhow::Result;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;
use ragwell_weights::adapter::Adapter;

use super::Generator;
use crate::engine::{Engine, Piece, Step};

impl Engine for Generator {
    fn add_adapter(&mut self, id: &str, adapter: &Adapter) -> Result<()> {
        // llama.cpp takes an adapter only as a file.
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("adapter.gguf");
        ragwell_weights::gguf::write_adapter(adapter, &file)?;
        self.session.load_adapter(id, &file)
    }

    fn remove_adapter(&mut self, id: &str) -> Result<()> {
        self.session.free_adapter(id)
    }

    fn step(&mut self, Step { adapter, pieces, .. }: Step) -> Result<Vec<Vec<f32>>> {
        self.session.apply(adapter)?;
        let mut rows = Vec::new();
        for Piece { sequence, start, tokens, outputs } in pieces {
            let row = |(index, &token): (usize, &u32)| {
                (LlamaToken(token as i32), (start + index) as i32, *sequence as i32, index + outputs >= tokens.len())
            };
            rows.extend(tokens.iter().enumerate().map(row));
        }
        self.session.with_context(|context| {
            let mut logits = Vec::new();
            // A batch over the context's own limit aborts the process.
            for rows in rows.chunks(context.n_batch() as usize) {
                let mut batch = LlamaBatch::new(rows.len(), 1);
                for &(token, position, sequence, is_output) in rows {
                    batch.add(token, position, &[sequence], is_output)?;
                }
                context.decode(&mut batch)?;
                let outputs = (0..).zip(rows).filter(|(_, row)| row.3);
                logits.extend(outputs.map(|(index, _)| context.get_logits_ith(index).to_vec()));
            }
            Ok(logits)
        })
    }

    fn branch(&mut self, from: usize, to: usize, length: usize) -> Result<()> {
        self.session.with_context(|context| {
            let kept = if from == to { length as u32 } else { 0 };
            anyhow::ensure!(
                context.clear_kv_cache_seq(Some(to as u32), Some(kept), None)?,
                "llama.cpp cannot go back in this model's cache"
            );
            if from != to && length > 0 {
                context.copy_kv_cache_seq(from as i32, to as i32, None, Some(length as u32))?;
            }
            Ok(())
        })
    }

    fn can_rewind(&self) -> bool {
        !self.session.model().is_recurrent() && !self.session.model().is_hybrid()
    }

    fn as_llama(&mut self) -> Option<&mut Generator> {
        Some(self)
    }
}
