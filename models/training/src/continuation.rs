//! Continues many texts at once, after a beginning that they share. On a CPU the trainer's kernels do this about
//! twice as fast as llama.cpp.

use std::iter::zip;

use anyhow::Result;
use ragwell_core::Random;
use ragwell_core::sampling::{Drawn, Sampler, StopTokens};

use crate::decoder::{Decoder, Rows};

pub struct Continuer {
    decoder: Box<dyn Decoder>,
    beginning: Vec<u32>,
    /// The rows of it that the decoder has computed.
    known: usize,
}

impl Continuer {
    pub fn new(decoder: Box<dyn Decoder>, beginning: Vec<u32>) -> Self {
        Self { decoder, beginning, known: 0 }
    }

    /// Each text is a list of cues. A line is drawn after each cue, and the next cue follows that line, cut at
    /// its stop.
    pub fn draw(
        &mut self,
        texts: &[Vec<Vec<u32>>],
        sampler: Sampler,
        stops: &StopTokens,
        random: &mut Random,
    ) -> Result<Vec<Vec<Drawn>>> {
        let (mut rows, mut lines) = (Rows::new(&self.beginning, &[], texts.len())?, vec![Vec::new(); texts.len()]);
        let next_cue = |text: usize, rows: &mut Rows, lines: &mut Vec<Drawn>| {
            let cue = texts[text].get(lines.len())?;
            cue.iter().for_each(|&token| rows.push(text, token));
            lines.push(Drawn::default());
            Some(text)
        };
        let mut open: Vec<usize> =
            (0..texts.len()).filter_map(|text| next_cue(text, &mut rows, &mut lines[text])).collect();
        let mut known = std::mem::take(&mut self.known);
        while !open.is_empty() {
            let tips: Vec<usize> = open.iter().map(|&text| rows.tip(text)).collect();
            let logits = self.decoder.next_logits(&rows, known, &tips)?;
            (known, self.known) = (rows.count(), self.beginning.len());
            for (text, logits) in zip(std::mem::take(&mut open), logits) {
                let is_last = lines[text].len() == texts[text].len();
                let Some(line) = lines[text].last_mut() else { continue };
                let goes_on = sampler.extend(line, &logits, random).is_some_and(|token| !stops.contains(token));
                if goes_on || !is_last {
                    for token in stops.cut(&line.tokens[line.tokens.len() - 1..]) {
                        rows.push(text, token);
                    }
                    open.extend(if goes_on { Some(text) } else { next_cue(text, &mut rows, &mut lines[text]) });
                }
            }
        }
        Ok(lines)
    }
}
