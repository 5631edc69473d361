//! What the scorer knows of a unit or a fact. Training reads the same rows through the binding.

use super::Stored;
use super::conversation::{Call, Conversation};
use super::forest::{Block, LANES};
use super::interest::{
    EARLIER, HEAT, Interest, LATER, PEAK, QUERIED, QUOTED, TAKEN_UP, USER, heat,
};
use super::layout::Role;
use super::lexicon::{NOTHING, Trace};
use super::outline::Fact;
use crate::tools::Act;

const OF_RESULT: usize = 33;
const OF_UNIT: usize = 38;
const OF_FACT: usize = 12;

#[rustfmt::skip]
pub const FEATURES: [&str; OF_RESULT + OF_UNIT + OF_FACT] = [
    "age", "result_size", "reads", "searches", "lists", "edits", "runs", "is_code", "failed",
    "file_idle_turns", "file_mentions", "file_from_user", "file_changes", "file_changed_since",
    "file_is_test", "turn", "edits_so_far", "quoting_edits", "turns_since_edit", "lines_taken",
    "names_taken", "result_heat", "result_user", "result_taken_up", "result_quoted",
    "result_later", "result_earlier", "result_facts", "is_shell",
    "file_stem_user", "file_stem_results", "result_peak_user", "file_is_source",

    "tokens", "line_count", "indent", "digit_share", "is_numbered", "is_definition", "is_import",
    "is_comment", "position", "alike", "parent_distance",
    "heat", "user", "peak_heat", "taken_up", "quoted", "later", "earlier", "queried",
    "near_heat", "near_user", "near_peak_heat", "near_taken_up", "near_quoted", "near_earlier",
    "head_peak_heat", "head_user", "head_earlier", "head_queried",
    "block_heat", "block_user", "block_taken_up", "block_quoted", "relative_heat", "facts",
    "density", "line_density", "offset",

    "shape", "length", "count", "fact_results", "fact_is_later", "is_member", "is_called",
    "is_defined", "is_path", "best_part_heat", "worst_part_heat", "parts_from_user",
];

pub struct Features<'a> {
    conversation: &'a Conversation,
    result: &'a Stored,
    pub interest: Interest,
    of_result: [u8; OF_RESULT],
    of_units: Vec<[u8; OF_UNIT]>,
}

impl<'a> Features<'a> {
    pub fn new(conversation: &'a Conversation, call: &Call, result: &'a Stored) -> Self {
        let interest = Interest::of(conversation, call, result);
        let of_result = of_result(conversation, call, result, &interest);
        let units = 0..result.outline.units.len();
        let of_units = units.map(|index| of_unit(result, &interest, index)).collect();
        Self { conversation, result, interest, of_result, of_units }
    }

    /// The facts that nobody has written and that pass `wanted`: the place of each, and the unit
    /// that holds it nearest to the agent's work.
    pub fn facts(&self, wanted: impl Fn(&Trace) -> bool) -> Vec<(usize, usize)> {
        let (outline, near) = (&self.result.outline, &self.interest.near);
        let mut homes = vec![(f32::MIN, 0); outline.facts.len()];
        for (index, near) in near.iter().enumerate() {
            for &place in outline.holdings(index) {
                if near[HEAT] > homes[place as usize].0 {
                    homes[place as usize] = (near[HEAT], index);
                }
            }
        }
        let is_wanted = |&(place, _): &(usize, usize)| {
            let trace = &self.conversation.lexicon[outline.facts[place].id];
            !trace.is_said() && wanted(trace)
        };
        homes.into_iter().map(|(_, unit)| unit).enumerate().filter(is_wanted).collect()
    }

    /// Hands `take` the rows of the units, a block at a time, with how many of its lanes are filled.
    pub fn unit_blocks(&self, mut take: impl FnMut(&Block, usize)) {
        let mut block = self.empty_block();
        for rows in self.of_units.chunks(LANES) {
            for (lane, row) in rows.iter().enumerate() {
                fill_lane(&mut block[OF_RESULT..], lane, row);
            }
            take(&block, rows.len());
        }
    }

    pub fn fact_blocks(&self, facts: &[(usize, usize)], mut take: impl FnMut(&Block, usize)) {
        let mut block = self.empty_block();
        for facts in facts.chunks(LANES) {
            for (lane, &(place, unit)) in facts.iter().enumerate() {
                fill_lane(&mut block[OF_RESULT..], lane, &self.of_units[unit]);
                let row = self.of_fact(&self.result.outline.facts[place]);
                fill_lane(&mut block[OF_RESULT + OF_UNIT..], lane, &row);
            }
            take(&block, facts.len());
        }
    }

    fn empty_block(&self) -> Block {
        std::array::from_fn(|at| [*self.of_result.get(at).unwrap_or(&0); LANES])
    }

    fn of_fact(&self, fact: &Fact) -> [u8; OF_FACT] {
        let lexicon = &self.conversation.lexicon;
        let trace = &lexicon[fact.id];
        let parts = trace.parts.map(|part| &lexicon[part]);
        let [first, second] = parts.map(|part| heat(part, self.conversation.turn));
        [
            trace.shape as u8,
            fact.length,
            fact.count,
            trace.results,
            (trace.last_result > self.result.number).into(),
            fact.is_member.into(),
            fact.is_called.into(),
            fact.is_defined.into(),
            fact.is_path.into(),
            level(first.max(second)),
            level(if trace.parts[1] == NOTHING { first } else { first.min(second) }),
            parts.iter().filter(|part| part.from_user).count() as u8,
        ]
    }
}

#[inline(always)]
fn fill_lane<const N: usize>(columns: &mut [[u8; LANES]], lane: usize, row: &[u8; N]) {
    for (column, value) in columns[..N].iter_mut().zip(row) {
        column[lane % LANES] = *value;
    }
}

fn of_result(
    conversation: &Conversation,
    call: &Call,
    result: &Stored,
    interest: &Interest,
) -> [u8; OF_RESULT] {
    let (action, now) = (&call.action, conversation.turn);
    let traces = |which: usize| call.files.iter().map(move |ids| &conversation.lexicon[ids[which]]);
    let (files, changes) = (|| traces(0), || traces(1));
    let since = |turn: u32| if turn == 0 { u8::MAX } else { log((now - turn) as f32) };
    let rate = |count: u32| log(16.0 * count as f32 / now as f32);
    [
        log((now - result.turn) as f32),
        log(result.outline.text.len() as f32 / 64.0),
        action.reads.into(),
        action.searches.into(),
        action.lists.into(),
        action.does(Act::Edit).into(),
        action.runs.into(),
        result.outline.is_code.into(),
        result.outcome.failed.into(),
        since(files().map(|file| file.said_turn).max().unwrap_or(0)),
        files().map(|file| file.said_turns).max().unwrap_or(0),
        files().any(|file| file.from_user).into(),
        changes().map(|change| change.said_turns).max().unwrap_or(0),
        changes().any(|change| change.said_turn > result.turn).into(),
        call.is_about_tests.into(),
        log(now as f32),
        log(conversation.edits as f32),
        (conversation.quoting_edits > 0).into(),
        since(conversation.last_edit_turn),
        rate(conversation.lines_taken),
        rate(conversation.names_taken),
        level(interest.mean[HEAT]),
        level(interest.mean[USER]),
        level(interest.mean[TAKEN_UP]),
        level(interest.mean[QUOTED]),
        level(interest.mean[LATER]),
        level(interest.mean[EARLIER]),
        log(result.outline.facts.len() as f32),
        action.is_shell.into(),
        traces(2).any(|stem| stem.from_user).into(),
        traces(2).map(|stem| stem.results).max().unwrap_or(0),
        level(interest.near.iter().map(|near| near[USER]).fold(0.0, f32::max)),
        action.names_only_source().into(),
    ]
}

#[inline(always)]
fn of_unit(result: &Stored, interest: &Interest, index: usize) -> [u8; OF_UNIT] {
    let outline = &result.outline;
    let unit = &outline.units[index];
    let span = outline.span(index..index + 1);
    let parent = unit.parent.map(|parent| parent as usize);
    let head = parent.filter(|_| unit.role != Role::Definition).unwrap_or(index);
    let [own, near] = [&interest.own, &interest.near].map(|all| all[index].map(level));
    let [above, block] = [&interest.own, &interest.block].map(|all| all[head].map(level));
    [
        log(unit.tokens),
        unit.line_count,
        unit.indent,
        unit.digit_share,
        unit.is_numbered.into(),
        (unit.role == Role::Definition).into(),
        (unit.role == Role::Import).into(),
        (unit.role == Role::Comment).into(),
        (16.0 * index as f32 / outline.units.len() as f32) as u8,
        log(unit.alike as f32),
        parent.map_or(0, |parent| log((index - parent) as f32)),
        own[HEAT],
        own[USER],
        own[PEAK],
        own[TAKEN_UP],
        own[QUOTED],
        own[LATER],
        own[EARLIER],
        own[QUERIED],
        near[HEAT],
        near[USER],
        near[PEAK],
        near[TAKEN_UP],
        near[QUOTED],
        near[EARLIER],
        above[PEAK],
        above[USER],
        above[EARLIER],
        above[QUERIED],
        block[HEAT],
        block[USER],
        block[TAKEN_UP],
        block[QUOTED],
        level(interest.near[index][HEAT] / (interest.mean[HEAT] + 0.01)),
        log(outline.holdings(index).len() as f32),
        (100.0 * unit.tokens / span.len() as f32) as u8,
        log(256.0 * outline.lines(index).len() as f32 / span.len() as f32),
        log(span.start as f32 / 64.0),
    ]
}

/// About four steps for each doubling of `1 + value`.
#[inline(always)]
fn log(value: f32) -> u8 {
    (((1.0 + value).to_bits() >> 21) - (127 << 2)) as u8
}

#[inline(always)]
fn level(value: f32) -> u8 {
    log(64.0 * value)
}
