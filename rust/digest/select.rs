//! Chooses the lines that are worth their tokens.

use super::features::Features;
use super::lexicon::NOTHING;
use super::outline::Outline;
use super::syntax::Role;
use super::{Digester, Stored, TOKEN_PRICE};

/// What a marker costs, with a little more so that digests come in passages, not shreds.
const MARKER_TOKENS: f32 = 6.0;
const SMALLEST_GAP_TOKENS: f32 = 6.0;
/// A line that the agent quotes, against a name that it uses.
const LINE_WORTH: f32 = 0.95;
/// Standing worth is given in tokens, as for a new result at this price.
const STANDING_PRICE: f32 = 2.5e-5;
/// How much a definition is preferred to another line.
const DEFINITION_TOKENS: f32 = 8.0;
/// And how much more if the conversation is about it.
const FOCUS_TOKENS: f32 = 200.0;
/// The allowance of a shell's or file tool's result, before a share of its size is added.
const FAMILIAR_TOKENS: f32 = 800.0;
/// Another tool's answer may stay whole up to the first size. Beyond, it tends to the second.
const SMALL_ANSWER_TOKENS: f32 = 600.0;
const LARGE_ANSWER_TOKENS: f32 = 250.0;

struct Trial<'a> {
    digester: &'a Digester,
    result: &'a Stored,
    features: Features<'a>,
    price: f32,
}

/// The result's own lines must not be counted as shown. `price` is the least chance of use, for
/// each model call, that pays for a token.
pub fn select(digester: &Digester, result: &Stored, price: f32) -> Vec<bool> {
    let outline = &result.outline;
    let trial = Trial { digester, result, features: Features::new(digester, result), price };
    let mut gains: Vec<f32> = outline.lines.iter().map(|line| -f32::from(line.tokens)).collect();
    add_line_worth(&trial, &mut gains);
    add_standing_worth(&trial, &mut gains);
    add_name_worth(&trial, &mut gains);
    limit_to_allowance(&trial, &mut gains);
    for &line in &result.outcome.pinned {
        gains[line] = f32::INFINITY;
    }
    let mut kept = best_passages(&gains);
    for index in (0..kept.len()).rev() {
        if let Some(parent) = outline.parent(index).filter(|_| kept[index]) {
            kept[parent] = true;
        }
    }
    fill_small_gaps(outline, &mut kept);
    kept
}

/// For the chance that the agent quotes the line. One that it can read elsewhere gains nothing.
fn add_line_worth(trial: &Trial<'_>, gains: &mut [f32]) {
    let &Trial { digester, result, ref features, price } = trial;
    let lines = &result.outline.lines;
    let candidates: Vec<usize> = (0..lines.len())
        .filter(|&index| lines[index].id != NOTHING && !is_shown_elsewhere(digester, result, index))
        .collect();
    let mut waiting = candidates.iter();
    let weight = LINE_WORTH / price;
    features.line_blocks(&candidates, |block, filled| {
        for (chance, &index) in
            digester.scorer.lines.predict(block)[..filled].iter().zip(&mut waiting)
        {
            gains[index] += chance * weight;
        }
    });
}

/// Of two reads the later one is the truth, so an earlier copy does not count. Nor does a line of
/// a different query's answer, where it is a fact about something else.
fn is_shown_elsewhere(digester: &Digester, result: &Stored, index: usize) -> bool {
    let trace = &digester.lexicon[result.outline.lines[index].id];
    let call = &digester.calls[result.call];
    let means_the_same =
        |later: &Stored| call.action.is_familiar || digester.calls[later.call].hash == call.hash;
    let later = (trace.last_result > result.number)
        .then(|| &digester.results[trace.last_result as usize - 1]);
    trace.is_said() || (trace.shown > 0 && later.is_some_and(means_the_same))
}

/// For what a model reads without quoting it, which the training data cannot show: errors,
/// definitions, the body of one under discussion, the end of a program's output, and the answers
/// of unfamiliar tools. Each is a number of tokens that fades with rank, distance and age.
fn add_standing_worth(trial: &Trial<'_>, gains: &mut [f32]) {
    let &Trial { digester, result, ref features, price } = trial;
    let lines = &result.outline.lines;
    let action = &digester.calls[result.call].action;
    let freshness = STANDING_PRICE / price * 8.0 / (8 + digester.turn - result.turn) as f32;
    let is_new = |index: usize| !is_shown_elsewhere(digester, result, index);
    for (rank, &index) in result.outcome.errors.iter().filter(|&&index| is_new(index)).enumerate() {
        gains[index] += freshness * 200.0 / (2 + rank) as f32;
    }
    let mut tokens_above = 0.0;
    for (index, line) in lines.iter().enumerate() {
        let tokens = f32::from(line.tokens);
        let lines_below = (lines.len() - index) as f32;
        let definition =
            result.outline.parent(index).filter(|&parent| lines[parent].role == Role::Definition);
        let worth = if !action.is_familiar {
            tokens
                * (30.0 / (1.0 + tokens_above / 100.0) + 12.0 * features.relevance(index).min(2.0))
        } else if line.role == Role::Definition {
            DEFINITION_TOKENS + FOCUS_TOKENS * features.focus(index)
        } else if let Some(definition) = definition {
            tokens * 8.0 * features.focus(definition) * 12.0 / (12 + index - definition) as f32
        } else if action.runs {
            tokens.min(30.0) * 10.0 / (1.0 + lines_below)
        } else {
            0.0
        };
        if worth > 0.0 && is_new(index) {
            gains[index] += freshness * worth;
        }
        tokens_above += tokens;
    }
}

/// A name that stands nowhere else needs only one of its lines: the one that is nearest to paying.
fn add_name_worth(trial: &Trial<'_>, gains: &mut [f32]) {
    let &Trial { digester, result, ref features, price } = trial;
    let outline = &result.outline;
    let (names, positions) = features.names(|trace| trace.shown == 0);
    let mut worth = Vec::with_capacity(names.len());
    features.name_blocks(&names, |block, filled| {
        worth.extend(
            digester.scorer.names.predict(block)[..filled].iter().map(|chance| chance / price),
        );
    });
    let mut homes = vec![(f32::NEG_INFINITY, 0); names.len()];
    let mut held = Vec::new();
    for (index, gain) in gains.iter().enumerate() {
        held.clear();
        held.extend(outline.names(index).filter_map(|name| positions.get(&name).copied()));
        held.sort_unstable();
        held.dedup();
        let bonus =
            if outline.lines[index].role == Role::Definition { DEFINITION_TOKENS } else { 0.0 };
        let promise = gain + bonus + held.iter().map(|&name| worth[name]).sum::<f32>();
        for &name in &held {
            if promise > homes[name].0 {
                homes[name] = (promise, index);
            }
        }
    }
    for ((_, home), worth) in homes.into_iter().zip(worth) {
        gains[home] += worth;
    }
}

/// The agent will use only so much of one result, however many of its lines look useful. The best
/// lines keep their worth, up to an allowance of tokens that fades with age.
fn limit_to_allowance(trial: &Trial<'_>, gains: &mut [f32]) {
    let &Trial { digester, result, .. } = trial;
    let tokens = |index: usize| f32::from(result.outline.lines[index].tokens);
    let size: f32 = (0..gains.len()).map(tokens).sum();
    let youth = 16.0 / (16 + digester.turn - result.turn) as f32;
    let allowance = if digester.calls[result.call].action.is_familiar {
        FAMILIAR_TOKENS + size * (0.2 + 0.4 * youth)
    } else {
        SMALL_ANSWER_TOKENS * (SMALL_ANSWER_TOKENS / size).powi(2) + LARGE_ANSWER_TOKENS * youth
    };
    let mut left = allowance * TOKEN_PRICE / digester.price;
    let mut paying: Vec<usize> = (0..gains.len()).filter(|&index| gains[index] > 0.0).collect();
    if paying.iter().map(|&index| tokens(index)).sum::<f32>() <= left {
        return;
    }
    paying.sort_by(|&a, &b| (gains[b] / tokens(b)).total_cmp(&(gains[a] / tokens(a))));
    for index in paying {
        if left <= 0.0 {
            gains[index] = -tokens(index);
        }
        left -= tokens(index);
    }
}

/// The choice with the greatest total gain, when each gap costs a marker.
fn best_passages(gains: &[f32]) -> Vec<bool> {
    // How much better the best choice so far is if it keeps its last line than if it drops it.
    let mut lead = f32::INFINITY;
    let leads: Vec<f32> = gains
        .iter()
        .map(|gain| {
            lead = gain + lead.clamp(0.0, MARKER_TOKENS);
            lead
        })
        .collect();
    let mut kept = vec![false; gains.len()];
    let mut keeps_next = true;
    for (keep, lead) in kept.iter_mut().zip(leads).rev() {
        keeps_next = lead > if keeps_next { 0.0 } else { MARKER_TOKENS };
        *keep = keeps_next;
    }
    kept
}

fn fill_small_gaps(outline: &Outline, kept: &mut [bool]) {
    let mut start = 0;
    for run in kept.chunk_by_mut(|a, b| a == b) {
        let lines = &outline.lines[start..start + run.len()];
        start += run.len();
        if !run[0]
            && lines.iter().map(|line| f32::from(line.tokens)).sum::<f32>() <= SMALLEST_GAP_TOKENS
        {
            run.fill(true);
        }
    }
}
