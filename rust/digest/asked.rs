//! Finds the units that the user's message or the call's query names.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Stored;
use super::conversation::{Call, Conversation};
use super::layout::{Role, last_under};
use super::lexicon::Id;
use super::words::Shape;

/// A unit counts if it matches at least this well, against the best.
const LEAST_MATCH: f32 = 0.5;
/// A record that is named stays whole up to this size.
const WHOLE_RECORD_BYTES: usize = 900;
const LONGEST_FIELD: usize = 200;
const MOST_TERMS: usize = 64;

/// The units, best match first. A word singles a unit out the more, the fewer others hold it.
pub fn units(conversation: &Conversation, call: &Call, result: &Stored) -> Vec<usize> {
    let (outline, lexicon) = (&result.outline, &conversation.lexicon);
    let count = outline.units.len();
    // The message before the one that led to this result often holds the question itself.
    let since = result.user_messages.saturating_sub(1).max(1);
    let mut terms = FxHashMap::<Id, usize>::default();
    let mut held = vec![0u64; count];
    for (index, unit) in outline.units.iter().enumerate() {
        // Code is full of ordinary words, and what it says of a name stands in its definition.
        if outline.is_code && unit.role != Role::Definition {
            continue;
        }
        for &id in outline.words(index) {
            let trace = &lexicon[id];
            let is_queried = !call.action.is_familiar && call.words.contains(&id);
            let counts = !outline.is_code || trace.shape != Shape::Plain;
            if ((trace.asked_in >= since && counts) || is_queried) && terms.len() < MOST_TERMS {
                let next = terms.len();
                held[index] |= 1 << *terms.entry(id).or_insert(next);
            }
        }
    }
    if terms.is_empty() {
        return Vec::new();
    }
    let holders = |term: usize| held.iter().filter(|&&set| set >> term & 1 == 1).count();
    let weights = Vec::from_iter((0..terms.len()).map(|term| match holders(term) {
        holders if holders > 3.max(count / 4) => 0.0,
        holders => 1.0 / (holders as f32).sqrt(),
    }));
    let weigh =
        |set: u64| (0..terms.len()).filter(|term| set >> term & 1 == 1).map(|it| weights[it]).sum();

    let last = last_under(count, |index| outline.units[index].parent);
    let mut inherited = vec![0u64; count];
    let mut matches = Vec::<(f32, usize)>::new();
    for (index, unit) in outline.units.iter().enumerate() {
        let labels = unit.labels.iter().flatten().fold(0, |all, &label| all | held[label as usize]);
        // A title over most of the result singles nothing out.
        let parent = unit.parent.map(|it| it as usize).filter(|&it| 2 * (last[it] - it) < count);
        inherited[index] = held[index] | labels | parent.map_or(0, |parent| inherited[parent]);
        if held[index] | labels != 0 && weigh(held[index] | labels) > 0.0 {
            matches.push((weigh(inherited[index]), index));
        }
    }
    // Of equal matches the later goes first, as it may correct the earlier.
    matches.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    let least = matches.first().map_or(0.0, |best| LEAST_MATCH * best.0);
    matches.retain(|&(score, _)| score >= least);
    matches.truncate(MOST_TERMS);

    let mut found = Vec::new();
    for &(score, index) in &matches {
        found.push((score, index));
        // What stands under a match, and then beside it, comes after matches that are nearly as good.
        let parent = outline.units[index].parent.map(|it| it as usize).filter(|_| !outline.is_code);
        let size = |units: Range<usize>| outline.span(units).len();
        let beside = parent.filter(|&top| size(top..last[top] + 1) <= WHOLE_RECORD_BYTES);
        for (share, top) in [(0.9, Some(index)), (0.6, beside)] {
            for unit in top.into_iter().flat_map(|top| top..=last[top]).take(MOST_TERMS) {
                let is_near = size(index.min(unit)..unit + 1) <= WHOLE_RECORD_BYTES;
                let is_field = !outline.is_code
                    && (size(unit..unit + 1) <= LONGEST_FIELD || unit == last[index]);
                // Of a large record, the fields that the question names come first.
                let rank = match (held[unit] != 0 && !outline.is_code, is_field) {
                    (true, _) => 1.0,
                    (false, true) => 0.9,
                    (false, false) if is_near => 0.8,
                    (false, false) => continue,
                };
                found.push((rank * share * score, unit));
            }
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, index)| index).collect()
}
