//! What the scorer knows of a line or a name. Training reads the same rows through the binding.

use rustc_hash::FxHashMap;

use super::forest::{Block, LANES};
use super::interest::{ASKED, HEAT, Interest, QUOTED, REREAD, TAKEN_UP, USER, heat, rarity};
use super::lexicon::{Id, NOTHING, Trace};
use super::syntax::Role;
use super::{Digester, Stored, words};

const OF_RESULT: usize = 21;
const OF_LINE: usize = 38;
const OF_NAME: usize = 16;

#[rustfmt::skip]
pub const FEATURES: [&str; OF_RESULT + OF_LINE + OF_NAME] = [
    "age", "result_lines", "reads", "searches", "lists", "edits", "runs", "failed",
    "file_idle_turns", "file_mentions", "file_from_user", "file_edited", "file_is_test",
    "edits_so_far", "turns_since_edit", "quoted_lines", "result_heat", "result_user",
    "result_taken_up", "result_reread", "definition_share",

    "length", "indent", "letter_share", "numeric_share", "is_numbered", "is_definition",
    "is_import", "is_comment", "is_preamble", "position", "lines_above", "line_results",
    "line_idle_turns", "names", "heat", "user", "asked", "heat_near", "user_near", "taken_up_near",
    "quoted_near", "heat_around", "user_around", "asked_around", "taken_up_around", "quoted_around",
    "reread_around", "parent_distance", "parent_heat", "parent_user", "parent_asked",
    "parent_results", "block_heat", "block_user", "block_taken_up", "block_quoted", "relative_heat",
    "known_share",

    "name_length", "has_digit", "has_lower", "has_upper", "name_count", "name_results",
    "name_idle_turns", "is_member", "is_called", "is_defined", "is_imported", "best_part_heat",
    "worst_part_heat", "parts_from_user", "parts", "new_names",
];

/// A name that neither the agent nor the user has written.
#[derive(Default)]
pub struct Name {
    pub id: Id,
    /// The line that mentions it nearest to the agent's work.
    line: usize,
    count: u32,
    is_member: bool,
    is_called: bool,
    is_defined: bool,
    is_imported: bool,
}

pub struct Features<'a> {
    digester: &'a Digester,
    result: &'a Stored,
    interest: Interest,
}

impl<'a> Features<'a> {
    pub fn new(digester: &'a Digester, result: &'a Stored) -> Self {
        Self { digester, result, interest: Interest::of(digester, result) }
    }

    /// How much a line shares with what the agent and the user have written.
    pub fn relevance(&self, line: usize) -> f32 {
        self.interest.own[line][HEAT] + self.interest.own[line][USER]
    }

    /// From 0 to 1: how much the conversation is about what this line defines.
    pub fn focus(&self, line: usize) -> f32 {
        let mentions = self.result.outline.mentions(line);
        let defined = mentions.iter().find(|word| word.is_called()).or(mentions.last());
        defined.filter(|word| word.is_name()).map_or(0.0, |word| {
            let name = &self.digester.lexicon[word.id()];
            (2.0 * heat(name, self.digester.turn) + rarity(name) * f32::from(name.from_user))
                .min(1.0)
        })
    }

    /// The unsaid names that pass `wanted`, and where each stands in that list.
    pub fn names(&self, wanted: impl Fn(&Trace) -> bool) -> (Vec<Name>, FxHashMap<Id, usize>) {
        let outline = &self.result.outline;
        let (mut names, mut positions) = (Vec::new(), FxHashMap::default());
        for (index, line) in outline.lines.iter().enumerate() {
            for (order, word) in outline.mentions(index).iter().enumerate() {
                let (id, trace) = (word.id(), &self.digester.lexicon[word.id()]);
                if !word.is_name() || trace.is_said() || !wanted(trace) {
                    continue;
                }
                let position = *positions.entry(id).or_insert(names.len());
                if position == names.len() {
                    names.push(Name { id, line: index, ..Name::default() });
                }
                let name = &mut names[position];
                name.count += 1;
                name.is_member |= word.is_member();
                name.is_called |= word.is_called();
                name.is_defined |=
                    line.role == Role::Definition && (order == 0 || word.is_called());
                name.is_imported |= line.role == Role::Import;
                if self.interest.near[index][HEAT] > self.interest.near[name.line][HEAT] {
                    name.line = index;
                }
            }
        }
        (names, positions)
    }

    /// Hands `take` the rows of `lines`, a block at a time, with how many of its lanes are filled.
    pub fn line_blocks(&self, lines: &[usize], take: impl FnMut(&Block, usize)) {
        self.blocks(lines, take, |&line| (line, []));
    }

    pub fn name_blocks(&self, names: &[Name], take: impl FnMut(&Block, usize)) {
        self.blocks(names, take, |name| (name.line, self.of_name(name)));
    }

    fn blocks<T, const MORE: usize>(
        &self,
        items: &[T],
        mut take: impl FnMut(&Block, usize),
        describe: impl Fn(&T) -> (usize, [u8; MORE]),
    ) {
        let mut block = [[0; LANES]; FEATURES.len()];
        for (column, value) in block.iter_mut().zip(self.of_result()) {
            column.fill(value);
        }
        for chunk in items.chunks(LANES) {
            for (lane, item) in chunk.iter().enumerate() {
                let (line, more) = describe(item);
                for (column, value) in block[OF_RESULT..].iter_mut().zip(&self.of_line(line)) {
                    column[lane] = *value;
                }
                for (column, value) in block[OF_RESULT + OF_LINE..].iter_mut().zip(&more) {
                    column[lane] = *value;
                }
            }
            take(&block, chunk.len());
        }
    }

    fn of_result(&self) -> [u8; OF_RESULT] {
        let Self { digester, result, interest } = self;
        let call = &digester.calls[result.call];
        let lines = &result.outline.lines;
        let files = || call.files.iter().map(|&file| &digester.lexicon[file]);
        let since =
            |turn: u32| if turn == 0 { u8::MAX } else { log((digester.turn - turn) as f32) };
        let mean = |total: f32| level(total / lines.len().max(1) as f32);
        [
            since(result.turn),
            log(lines.len() as f32),
            call.action.reads.into(),
            call.action.searches.into(),
            call.action.lists.into(),
            call.action.does(crate::tools::Act::Edit).into(),
            call.action.runs.into(),
            result.outcome.failed.into(),
            since(files().map(|file| file.said_turn).max().unwrap_or(0)),
            files().map(|file| file.said_turns).max().unwrap_or(0),
            files().any(|file| file.from_user).into(),
            files().any(|file| file.edited).into(),
            call.is_about_tests.into(),
            log(digester.edits as f32),
            since(digester.last_edit_turn),
            log(interest.total[QUOTED]),
            mean(interest.total[HEAT]),
            mean(interest.total[USER]),
            mean(interest.total[TAKEN_UP]),
            mean(interest.total[REREAD]),
            mean(lines.iter().filter(|line| line.role == Role::Definition).count() as f32),
        ]
    }

    fn of_line(&self, index: usize) -> [u8; OF_LINE] {
        let (outline, lexicon) = (&self.result.outline, &self.digester.lexicon);
        let (line, interest) = (&outline.lines[index], &self.interest);
        let count = outline.lines.len() as f32;
        let parent = outline.parent(index);
        let head = if line.role == Role::Definition { index } else { parent.unwrap_or(index) };
        let [own, near, around] =
            [&interest.own, &interest.near, &interest.around].map(|all| &all[index]);
        let (above, block) = (&interest.own[head], &interest.block[head]);
        let mentions = outline.mentions(index);
        let (names, known) = mentions.iter().fold((0, 0), |(names, known), word| {
            let word = &lexicon[word.id()];
            (names + u8::from(word.shape != 0), known + u32::from(word.is_said()))
        });
        [
            line.body_length,
            line.indent,
            line.letter_share,
            line.numeric_share,
            line.is_numbered.into(),
            (line.role == Role::Definition).into(),
            (line.role == Role::Import).into(),
            (line.role == Role::Comment).into(),
            (index < self.result.outcome.preamble).into(),
            (32.0 * index as f32 / count) as u8,
            log(index as f32),
            lexicon[line.id].results,
            self.idle_turns(&lexicon[line.id]),
            names,
            level(own[HEAT]),
            level(own[USER]),
            level(own[ASKED]),
            level(near[HEAT]),
            level(near[USER]),
            level(near[TAKEN_UP]),
            level(near[QUOTED]),
            level(around[HEAT]),
            level(around[USER]),
            level(around[ASKED]),
            level(around[TAKEN_UP]),
            level(around[QUOTED]),
            level(around[REREAD]),
            parent.map_or(0, |parent| log((index - parent) as f32)),
            level(above[HEAT]),
            level(above[USER]),
            level(above[ASKED]),
            lexicon[outline.lines[head].id].results,
            level(block[HEAT]),
            level(block[USER]),
            level(block[TAKEN_UP]),
            level(block[QUOTED]),
            level(around[HEAT] / (interest.total[HEAT] / count + 0.01)),
            (8.0 * known as f32 / mentions.len().max(1) as f32) as u8,
        ]
    }

    fn of_name(&self, name: &Name) -> [u8; OF_NAME] {
        let lexicon = &self.digester.lexicon;
        let trace = &lexicon[name.id];
        let parts = trace.parts.map(|part| &lexicon[part]);
        let [first, second] = parts.map(|part| heat(part, self.digester.turn));
        [
            trace.length,
            words::has_digit(trace.shape).into(),
            words::has_lower(trace.shape).into(),
            words::has_upper(trace.shape).into(),
            log(name.count as f32),
            trace.results,
            self.idle_turns(trace),
            name.is_member.into(),
            name.is_called.into(),
            name.is_defined.into(),
            name.is_imported.into(),
            level(first.max(second)),
            level(if trace.parts[1] == NOTHING { first } else { first.min(second) }),
            parts.iter().filter(|part| part.from_user).count() as u8,
            trace.parts.iter().filter(|&&part| part != NOTHING).count() as u8,
            log(self.result.new_names as f32),
        ]
    }

    /// How long ago it last came in a result.
    fn idle_turns(&self, trace: &Trace) -> u8 {
        let last =
            trace.last_result.checked_sub(1).map(|last| &self.digester.results[last as usize]);
        log((self.digester.turn - last.unwrap_or(self.result).turn) as f32)
    }
}

/// About four steps for each doubling of `1 + value`.
fn log(value: f32) -> u8 {
    (((1.0 + value).to_bits() >> 21) - (127 << 2)) as u8
}

fn level(value: f32) -> u8 {
    log(64.0 * value)
}
