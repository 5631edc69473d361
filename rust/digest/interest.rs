//! How near each unit is to what the conversation is about.

use std::array;

use super::Stored;
use super::conversation::{Call, Conversation};
use super::lexicon::Trace;
use super::words::Shape;

/// Rare words that the agent wrote lately.
pub const HEAT: usize = 0;
/// Rare words that the user wrote.
pub const USER: usize = 1;
/// The heat of its hottest name.
pub const PEAK: usize = 2;
/// Names that the agent has written since it saw the result.
pub const TAKEN_UP: usize = 3;
/// The shares of its lines that somebody wrote, that a later result holds, and that only an
/// earlier one does.
pub const QUOTED: usize = 4;
pub const LATER: usize = 5;
pub const EARLIER: usize = 6;
/// Rare words of the call that asked for the result.
pub const QUERIED: usize = 7;

pub type Signals = [f32; 8];

pub struct Interest {
    pub own: Vec<Signals>,
    /// Means over the units nearby.
    pub near: Vec<Signals>,
    /// The greatest among a unit and those right under it.
    pub block: Vec<Signals>,
    pub mean: Signals,
}

impl Interest {
    pub fn of(conversation: &Conversation, call: &Call, result: &Stored) -> Self {
        let units = &result.outline.units;
        let own =
            Vec::from_iter((0..units.len()).map(|it| signals(conversation, call, result, it)));
        let (mut block, mut total) = (own.clone(), Signals::default());
        for (unit, own) in units.iter().zip(&own) {
            total = array::from_fn(|at| total[at] + own[at]);
            if let Some(parent) = unit.parent.map(|parent| parent as usize) {
                block[parent] = array::from_fn(|at| block[parent][at].max(own[at]));
            }
        }
        let mean = total.map(|sum| sum / units.len().max(1) as f32);
        Self { near: smooth(&own), own, block, mean }
    }
}

/// High for a rare word that the agent wrote lately, and often.
#[inline(always)]
pub fn heat(word: &Trace, turn: u32) -> f32 {
    rarity(word) * f32::from(word.said_turns.min(4)) * 3.0 / (6 + turn - word.said_turn) as f32
}

/// Words that stand all over the results, such as `self`, say nothing of a unit.
#[inline(always)]
pub fn rarity(word: &Trace) -> f32 {
    f32::from(!word.is_common) * 12.0 / (12.0 + f32::from(word.results))
}

fn signals(conversation: &Conversation, call: &Call, result: &Stored, index: usize) -> Signals {
    let (lexicon, outline) = (&conversation.lexicon, &result.outline);
    let mut signals = Signals::default();
    for &id in outline.words(index) {
        let word = &lexicon[id];
        let is_name = word.shape != Shape::Plain;
        let weight = if is_name { 1.0 } else { 0.35 };
        let (heat, rarity) = (weight * heat(word, conversation.turn), weight * rarity(word));
        signals[HEAT] += heat;
        signals[PEAK] = signals[PEAK].max(heat);
        signals[USER] += rarity * f32::from(word.from_user);
        signals[TAKEN_UP] += rarity * f32::from(is_name & (word.said_turn > call.turn));
        if word.said_turn >= call.turn && call.words.contains(&id) {
            signals[QUERIED] += rarity;
        }
    }
    let scale = 8.0 / (8 + outline.words(index).len()) as f32;
    for at in [HEAT, USER, TAKEN_UP] {
        signals[at] *= scale;
    }
    let share = 1.0 / outline.lines(index).len().max(1) as f32;
    for line in outline.lines(index).iter().map(|&id| &lexicon[id]) {
        let is_later = line.last_result > result.number;
        signals[QUOTED] += share * f32::from(line.is_said());
        signals[LATER] += share * f32::from(is_later);
        signals[EARLIER] += share * f32::from(!is_later && line.results > 1);
    }
    signals
}

/// A mean of each row's neighbours, whose weight falls with each step away.
fn smooth(rows: &[Signals]) -> Vec<Signals> {
    const DECAY: f32 = 0.7;
    // The small constant keeps a long decay out of the slow subnormal numbers.
    let step = |carry: &mut Signals, row: &Signals| {
        *carry = array::from_fn(|at| carry[at] * DECAY + (row[at] * (1.0 - DECAY) / 2.0 + 1e-9));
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
