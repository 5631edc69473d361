//! The units that a digest keeps. None is ever kept without its labels.

use super::outline::Outline;

/// What a marker costs, with a little more so that digests come in passages, not shreds.
const MARKER_TOKENS: f32 = 8.0;
const SMALLEST_GAP_TOKENS: f32 = 8.0;
const MARKER_BYTES: usize = 24;

#[derive(Clone, Default)]
pub struct Choice {
    pub kept: Vec<bool>,
    /// Names that a marker lists: the unit that held each and its place among the facts, in order.
    pub listed: Vec<(usize, usize)>,
    /// About how long the digest is.
    pub bytes: usize,
}

impl Choice {
    pub fn nothing(outline: &Outline) -> Self {
        Self { kept: vec![false; outline.units.len()], listed: Vec::new(), bytes: MARKER_BYTES }
    }

    pub fn keep(&mut self, outline: &Outline, unit: usize) {
        self.keep_within(outline, unit, usize::MAX);
    }

    /// Keeps a unit with its labels, unless the digest would then be longer than `limit`.
    pub fn keep_within(&mut self, outline: &Outline, unit: usize, limit: usize) {
        if self.kept[unit] {
            return;
        }
        let (before, mut added, mut done) = (self.bytes, vec![unit], 0);
        self.add(outline, unit);
        while let Some(&next) = added.get(done) {
            for need in outline.needs(next) {
                if !self.kept[need] {
                    self.add(outline, need);
                    added.push(need);
                }
            }
            done += 1;
        }
        if self.bytes > limit.max(before) {
            added.into_iter().for_each(|unit| self.kept[unit] = false);
            self.bytes = before;
        }
    }

    fn add(&mut self, outline: &Outline, unit: usize) {
        let is_gap = |at: usize| usize::from(self.kept.get(at) == Some(&false));
        let gaps = is_gap(unit.wrapping_sub(1)) + is_gap(unit + 1);
        self.bytes = self.bytes + outline.text_of(unit).len() + gaps * MARKER_BYTES - MARKER_BYTES;
        self.kept[unit] = true;
    }

    /// This and the passages with the greatest total gain, when each gap costs a marker.
    pub fn with_best_passages(&self, outline: &Outline, gains: &[f32]) -> Self {
        // How much better the best choice so far is if it keeps its last unit than if it drops it.
        let mut lead = f32::INFINITY;
        let leads = Vec::from_iter(gains.iter().zip(&self.kept).map(|(gain, &is_kept)| {
            lead = if is_kept { f32::INFINITY } else { gain + lead.clamp(0.0, MARKER_TOKENS) };
            lead
        }));
        let (mut choice, mut keeps_next) = (self.clone(), true);
        for (unit, lead) in leads.into_iter().enumerate().rev() {
            keeps_next = lead > if keeps_next { 0.0 } else { MARKER_TOKENS };
            if keeps_next {
                choice.keep(outline, unit);
            }
        }
        choice
    }

    pub fn fill_small_gaps(&mut self, outline: &Outline) {
        let mut start = 0;
        for run in self.kept.clone().chunk_by(|a, b| a == b) {
            let units = start..start + run.len();
            start = units.end;
            let tokens =
                || outline.units[units.clone()].iter().map(|unit| unit.tokens).sum::<f32>();
            if !run[0] && run.len() <= 4 && tokens() <= SMALLEST_GAP_TOKENS {
                let limit = self.bytes + MARKER_BYTES;
                units.for_each(|unit| self.keep_within(outline, unit, limit));
            }
        }
    }
}
