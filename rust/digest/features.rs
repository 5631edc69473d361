//! What the scorer knows of a line or a name. Training reads the same rows through the binding.

use rustc_hash::FxHashMap;

use super::forest::{Block, LANES};
use super::lexicon::{Id, NOTHING, Trace};
use super::outline::Mention;
use super::syntax::Role;
use super::{Digester, Stored, words};

const OF_RESULT: usize = 19;
const OF_LINE: usize = 28;
const OF_NAME: usize = 15;

#[rustfmt::skip]
pub const FEATURES: [&str; OF_RESULT + OF_LINE + OF_NAME] = [
    "age", "turn", "result_lines", "reads", "searches", "lists", "edits", "runs", "failed",
    "file_idle_turns", "file_mentions", "file_from_user", "file_edited", "file_is_test", "edits_so_far",
    "turns_since_edit", "quoted_lines", "result_heat", "definition_share",

    "length", "indent", "letter_share", "numeric_share", "is_numbered", "is_definition", "is_import",
    "is_comment", "position", "lines_above", "line_results", "line_idle_turns", "names", "heat", "user_heat",
    "asked", "heat_near", "heat_around", "user_heat_around", "asked_around", "quoted_around",
    "reread_around", "parent_distance", "parent_heat", "parent_user_heat", "block_heat", "relative_heat",
    "known_share",

    "name_length", "has_digit", "has_lower", "has_upper", "name_count", "name_results", "name_idle_turns",
    "is_member", "is_called", "is_defined", "is_imported", "best_part_heat", "worst_part_heat",
    "parts_from_user", "result_names",
];

/// A name that neither the agent nor the user has written.
pub struct Name {
    pub id: Id,
    /// The line that mentions it nearest to the agent's work.
    pub line: usize,
    count: u32,
    is_member: bool,
    is_called: bool,
    is_defined: bool,
    is_imported: bool,
}

/// How near a line's words are to what the conversation is about.
#[derive(Clone, Copy, Default)]
struct Interest {
    /// Rare words that the agent wrote lately.
    heat: f32,
    user_heat: f32,
    /// Rare words of the call that asked for the result.
    asked: f32,
    quoted: f32,
    reread: f32,
}

pub struct Features<'a> {
    digester: &'a Digester,
    result: &'a Stored,
    of_result: [u8; OF_RESULT],
    interest: Vec<Interest>,
    around: Vec<Interest>,
    near: Vec<f32>,
    /// For a line with others under it, the greatest heat among them.
    block_heat: Vec<f32>,
    mean_heat: f32,
}

impl<'a> Features<'a> {
    pub fn new(digester: &'a Digester, result: &'a Stored) -> Self {
        let outline = &result.outline;
        let count = outline.lines.len();
        let interest: Vec<_> = (0..count).map(|index| interest(digester, result, index)).collect();
        let mut block_heat = vec![0.0f32; count];
        for (index, line) in interest.iter().enumerate() {
            if let Some(parent) = outline.parent(index) {
                block_heat[parent] = block_heat[parent].max(line.heat);
            }
        }
        let spread =
            |line: &Interest| [line.heat, line.user_heat, line.asked, line.quoted, line.reread];
        let around = smooth(interest.iter().map(spread), 0.9)
            .into_iter()
            .map(|[heat, user_heat, asked, quoted, reread]| Interest {
                heat,
                user_heat,
                asked,
                quoted,
                reread,
            })
            .collect();
        let near = smooth(interest.iter().map(|line| [line.heat]), 0.6).into_flattened();
        let mean_heat = interest.iter().map(|line| line.heat).sum::<f32>() / count.max(1) as f32;
        let quoted = interest.iter().map(|line| line.quoted).sum();
        let of_result = of_result(digester, result, quoted, mean_heat);
        Self { digester, result, of_result, interest, around, near, block_heat, mean_heat }
    }

    pub fn heat(&self, line: usize) -> f32 {
        self.interest[line].heat + self.interest[line].user_heat
    }

    /// The unsaid names that pass `wanted`, and where each stands in that list.
    pub fn names(&self, wanted: impl Fn(&Trace) -> bool) -> (Vec<Name>, FxHashMap<Id, usize>) {
        let outline = &self.result.outline;
        let (mut names, mut positions) = (Vec::new(), FxHashMap::default());
        for (index, line) in outline.lines.iter().enumerate() {
            for (order, word) in outline.mentions(index).iter().enumerate() {
                let (id, trace) = (word.id(), &self.digester.lexicon[word.id()]);
                if trace.shape == 0 || trace.is_said() || !wanted(trace) {
                    continue;
                }
                let position = *positions.entry(id).or_insert(names.len());
                if position == names.len() {
                    let [is_member, is_called, is_defined, is_imported] = [false; 4];
                    names.push(Name {
                        id,
                        line: index,
                        count: 0,
                        is_member,
                        is_called,
                        is_defined,
                        is_imported,
                    });
                }
                let name = &mut names[position];
                name.count += 1;
                name.is_member |= word.is_member();
                name.is_called |= word.is_called();
                name.is_defined |=
                    line.role == Role::Definition && (order == 0 || word.is_called());
                name.is_imported |= line.role == Role::Import;
                if self.near[index] > self.near[name.line] {
                    name.line = index;
                }
            }
        }
        (names, positions)
    }

    /// Hands `take` the rows of `lines`, a block at a time, with how many of its lanes are filled.
    pub fn line_blocks(&self, lines: &[usize], take: impl FnMut(&Block, usize)) {
        self.blocks(lines, take, |&line| (line, [0; OF_NAME]));
    }

    pub fn name_blocks(&self, names: &[Name], take: impl FnMut(&Block, usize)) {
        self.blocks(names, take, |name| (name.line, self.of_name(name)));
    }

    fn blocks<T>(
        &self,
        items: &[T],
        mut take: impl FnMut(&Block, usize),
        describe: impl Fn(&T) -> (usize, [u8; OF_NAME]),
    ) {
        let mut block = [[0; LANES]; FEATURES.len()];
        for (column, value) in block.iter_mut().zip(self.of_result) {
            column.fill(value);
        }
        for chunk in items.chunks(LANES) {
            for (lane, item) in chunk.iter().enumerate() {
                let (line, of_name) = describe(item);
                for (column, value) in block[OF_RESULT..].iter_mut().zip(self.of_line(line)) {
                    column[lane] = value;
                }
                for (column, value) in block[OF_RESULT + OF_LINE..].iter_mut().zip(of_name) {
                    column[lane] = value;
                }
            }
            take(&block, chunk.len());
        }
    }

    fn of_line(&self, index: usize) -> [u8; OF_LINE] {
        let (outline, lexicon) = (&self.result.outline, &self.digester.lexicon);
        let line = &outline.lines[index];
        let (own, around) = (self.interest[index], self.around[index]);
        let parent = outline.parent(index);
        let head = if line.role == Role::Definition { index } else { parent.unwrap_or(index) };
        let mentions = outline.mentions(index);
        let count = |test: fn(&Trace) -> bool| {
            mentions.iter().filter(|word| test(&lexicon[word.id()])).count()
        };
        [
            line.body_length,
            line.indent,
            line.letter_share,
            line.numeric_share,
            line.is_numbered.into(),
            (line.role == Role::Definition).into(),
            (line.role == Role::Import).into(),
            (line.role == Role::Comment).into(),
            (32.0 * index as f32 / outline.lines.len() as f32) as u8,
            log(index as f32),
            lexicon[line.id].results,
            self.idle_turns(&lexicon[line.id]),
            count(|word| word.shape != 0) as u8,
            level(own.heat),
            level(own.user_heat),
            level(own.asked),
            level(self.near[index]),
            level(around.heat),
            level(around.user_heat),
            level(around.asked),
            level(around.quoted),
            level(around.reread),
            parent.map_or(0, |parent| log((index - parent) as f32)),
            level(self.interest[head].heat),
            level(self.interest[head].user_heat),
            level(self.block_heat[head]),
            level(around.heat / (self.mean_heat + 0.01)),
            (8.0 * count(Trace::is_said) as f32 / mentions.len().max(1) as f32) as u8,
        ]
    }

    fn of_name(&self, name: &Name) -> [u8; OF_NAME] {
        let lexicon = &self.digester.lexicon;
        let trace = &lexicon[name.id];
        let parts = trace.parts.map(|part| &lexicon[part]);
        let [first, second] = parts.map(|part| recency(part, self.digester.turn) * rarity(part));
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
            log(self.result.names as f32),
        ]
    }

    /// How long ago it last came in a result.
    fn idle_turns(&self, trace: &Trace) -> u8 {
        let last =
            trace.last_result.checked_sub(1).map(|last| &self.digester.results[last as usize]);
        log((self.digester.turn - last.unwrap_or(self.result).turn) as f32)
    }
}

fn of_result(digester: &Digester, result: &Stored, quoted: f32, heat: f32) -> [u8; OF_RESULT] {
    let call = &digester.calls[result.call];
    let lines = &result.outline.lines;
    let files = || call.files.iter().map(|&file| &digester.lexicon[file]);
    let since = |turn: u32| if turn == 0 { u8::MAX } else { log((digester.turn - turn) as f32) };
    let definitions = lines.iter().filter(|line| line.role == Role::Definition).count();
    [
        since(result.turn),
        log(digester.turn as f32),
        log(lines.len() as f32),
        call.action.reads.into(),
        call.action.searches.into(),
        call.action.lists.into(),
        call.action.edits.into(),
        call.action.runs.into(),
        result.outcome.failed.into(),
        since(files().map(|file| file.said_turn).max().unwrap_or(0)),
        files().map(|file| file.said_turns).max().unwrap_or(0),
        files().any(|file| file.from_user).into(),
        files().any(|file| file.edited).into(),
        call.is_about_tests.into(),
        log(digester.edits as f32),
        since(digester.last_edit_turn),
        log(quoted),
        level(heat),
        level(definitions as f32 / lines.len().max(1) as f32),
    ]
}

fn interest(digester: &Digester, result: &Stored, index: usize) -> Interest {
    let line = &digester.lexicon[result.outline.lines[index].id];
    let mut interest = Interest {
        quoted: f32::from(line.is_said()),
        reread: f32::from(line.results > 1),
        ..Interest::default()
    };
    for id in result.outline.mentions(index).iter().copied().map(Mention::id) {
        let word = &digester.lexicon[id];
        if word.is_said() {
            let weight = rarity(word) * if word.shape == 0 { 0.35 } else { 1.0 };
            interest.heat += weight * recency(word, digester.turn);
            interest.user_heat += weight * f32::from(word.from_user);
            if word.said_turn >= result.turn
                && digester.calls[result.call].words.binary_search(&id).is_ok()
            {
                interest.asked += weight;
            }
        }
    }
    interest
}

fn recency(word: &Trace, turn: u32) -> f32 {
    let insistence = f32::from(word.said_turns.min(4));
    insistence * 3.0 / (6 + turn - word.said_turn) as f32
}

/// Words that stand all over the results, such as `self`, say nothing of a line.
fn rarity(word: &Trace) -> f32 {
    12.0 / (12.0 + f32::from(word.results))
}

/// A mean of each row's neighbours, whose weight falls by `decay` with each step away.
fn smooth<const N: usize>(
    rows: impl DoubleEndedIterator<Item = [f32; N]> + Clone,
    decay: f32,
) -> Vec<[f32; N]> {
    // The small constant keeps a long decay out of the slow subnormal numbers.
    let step = |carry: &mut [f32; N], row: [f32; N]| {
        *carry = std::array::from_fn(|at| carry[at] * decay + row[at] * (1.0 - decay) / 2.0 + 1e-9);
        Some(*carry)
    };
    let mut means: Vec<_> = rows.clone().scan([0.0; N], step).collect();
    for (mean, below) in means.iter_mut().rev().zip(rows.rev().scan([0.0; N], step)) {
        *mean = std::array::from_fn(|at| mean[at] + below[at]);
    }
    means
}

/// About four steps for each doubling of `1 + value`.
fn log(value: f32) -> u8 {
    (((1.0 + value).to_bits() >> 21) - (127 << 2)) as u8
}

fn level(value: f32) -> u8 {
    log(64.0 * value)
}
