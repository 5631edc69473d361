//! How near each line is to what the conversation is about.

use std::array;

use super::lexicon::Trace;
use super::{Digester, Stored};

/// Rare words that the agent wrote lately.
pub const HEAT: usize = 0;
/// Rare words that the user wrote.
pub const USER: usize = 1;
/// Rare words of the call that asked for the result.
pub const ASKED: usize = 2;
/// Names that the agent has written since it saw the result.
pub const TAKEN_UP: usize = 3;
/// Whether somebody wrote the whole line.
pub const QUOTED: usize = 4;
/// Whether the line came in another result too.
pub const REREAD: usize = 5;

/// Padded to a width that vectorises.
pub type Signals = [f32; 8];

pub struct Interest {
    pub own: Vec<Signals>,
    /// Means over a few lines, and over a few dozen.
    pub near: Vec<Signals>,
    pub around: Vec<Signals>,
    /// The greatest among a line and those under it.
    pub block: Vec<Signals>,
    pub total: Signals,
}

impl Interest {
    pub fn of(digester: &Digester, result: &Stored) -> Self {
        let lines = 0..result.outline.lines.len();
        let own: Vec<_> = lines.map(|index| signals(digester, result, index)).collect();
        let (mut block, mut total) = (own.clone(), Signals::default());
        for (index, line) in own.iter().enumerate() {
            total = array::from_fn(|at| total[at] + line[at]);
            if let Some(parent) = result.outline.parent(index) {
                block[parent] = array::from_fn(|at| block[parent][at].max(line[at]));
            }
        }
        Self { near: smooth(&own, 0.65), around: smooth(&own, 0.93), own, block, total }
    }
}

/// High for a rare word that the agent wrote lately, and often.
pub fn heat(word: &Trace, turn: u32) -> f32 {
    rarity(word) * f32::from(word.said_turns.min(4)) * 3.0 / (6 + turn - word.said_turn) as f32
}

/// Words that stand all over the results, such as `self`, say nothing of a line.
pub fn rarity(word: &Trace) -> f32 {
    12.0 / (12.0 + f32::from(word.results))
}

fn signals(digester: &Digester, result: &Stored, index: usize) -> Signals {
    let line = &digester.lexicon[result.outline.lines[index].id];
    let asked = &digester.calls[result.call].words;
    let mut signals = Signals::default();
    signals[QUOTED] = f32::from(line.is_said());
    signals[REREAD] = f32::from(line.results > 1);
    for mention in result.outline.mentions(index) {
        let word = &digester.lexicon[mention.id()];
        if !word.is_said() {
            continue;
        }
        let weight = if word.shape == 0 { 0.35 } else { 1.0 };
        signals[HEAT] += weight * heat(word, digester.turn);
        signals[USER] += weight * rarity(word) * f32::from(word.from_user);
        signals[TAKEN_UP] +=
            rarity(word) * f32::from(word.shape != 0 && word.said_turn > result.turn);
        if word.said_turn >= result.turn && asked.binary_search(&mention.id()).is_ok() {
            signals[ASKED] += weight * rarity(word);
        }
    }
    signals
}

/// A mean of each row's neighbours, whose weight falls by `decay` with each step away.
fn smooth(rows: &[Signals], decay: f32) -> Vec<Signals> {
    // The small constant keeps a long decay out of the slow subnormal numbers.
    let step = |carry: &mut Signals, row: &Signals| {
        *carry = array::from_fn(|at| carry[at] * decay + (row[at] * (1.0 - decay) / 2.0 + 1e-9));
        *carry
    };
    let (mut above, mut below) = (Signals::default(), Signals::default());
    let mut means: Vec<_> = rows.iter().map(|row| step(&mut above, row)).collect();
    for (mean, row) in means.iter_mut().zip(rows).rev() {
        step(&mut below, row);
        *mean = array::from_fn(|at| mean[at] + below[at]);
    }
    means
}
