//! Tidies results before their first send, and digests them once they are old.
//!
//! Text is UTF-8 that may hold encoded surrogates, and is cut only between code points.

mod examples;
mod features;
mod forest;
mod interest;
mod lexicon;
mod outcome;
mod outline;
mod render;
mod select;
mod syntax;
mod tables;
mod tidy;
mod words;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::tools::bytes::{code_points, contains, starts_code_point};
use crate::tools::{Act, Action, paths};
pub use examples::Examples;
pub use features::FEATURES;
pub use forest::Scorer;
use lexicon::{Id, Lexicon, Speaker};
use outcome::Outcome;
use outline::Outline;
use tables::NotableRows;

/// The ages, in model calls, at which a result is digested afresh.
pub const STAGE_AGES: [usize; 6] = [1, 6, 12, 20, 32, 64];
pub const LAST_STAGE: u8 = STAGE_AGES.len() as u8;
/// Two further stages for a window that is filling up. They are never due, and suit a result of
/// any age or size. At the second, little is left but how the call went.
pub const HARD_STAGE: u8 = LAST_STAGE + 1;
pub const HARDEST_STAGE: u8 = LAST_STAGE + 2;
/// A result under the threshold stays whole for this many model calls.
const SMALL_RESULT_AGE: usize = 31;

/// At strength 0.5, the least chance of use in a model call for which a token is kept.
const TOKEN_PRICE: f32 = 4.4e-5;
/// What a batch keeps is written to the cache again, and is seldom cut further.
const BATCHED_PRICE_FACTOR: f32 = 3.4;
/// A smaller result stays whole: its markers would cost about as much.
const LEAST_TOKENS: usize = 25;
/// As a fraction of the result.
const LARGEST_DIGEST: f64 = 0.88;
/// For estimates: the usual size of a status line and a marker, and the share of the rest that
/// survives a further stage.
const LEAST_DIGEST_BYTES: f64 = 100.0;
const KEPT_BY_NEXT_STAGE: f64 = 0.95;
/// Stands for the call of a result that has none.
const UNKNOWN_CALL: usize = 0;

#[derive(Default)]
struct Call {
    action: Action,
    tool: u64,
    /// Of the tool and its arguments.
    hash: u64,
    turn: u32,
    /// The words of its arguments, sorted.
    words: Vec<Id>,
    files: Vec<Id>,
    is_about_tests: bool,
}

struct Stored {
    /// Its index, plus one.
    number: u32,
    call: usize,
    turn: u32,
    /// Empty if the result is never digested.
    outline: Outline,
    outcome: Outcome,
    /// How often it mentions a name that no earlier result held.
    new_names: usize,
    /// The lines that are shown now.
    kept: Vec<bool>,
    /// Their length with the markers, in code points.
    shown_chars: usize,
    /// The stage of the last digest that was tried, and its size as a fraction of the whole.
    last_size: Option<(u8, f64)>,
}

/// One conversation, fed in transcript order, so that it sees only the past.
pub struct Digester {
    scorer: Arc<Scorer>,
    price: f32,
    batched: bool,
    threshold_chars: usize,
    lexicon: Lexicon,
    calls: Vec<Call>,
    results: Vec<Stored>,
    /// For each tool, whether it has wrapped its output in JSON.
    wraps: FxHashMap<u64, bool>,
    turn: u32,
    edits: u32,
    last_edit_turn: u32,
}

impl Digester {
    /// At strength 0 results are only tidied. At 1 little but their outcome is kept.
    pub fn new(strength: f64) -> Self {
        Self::with_scorer(strength, forest::BUILT_IN.clone())
    }

    pub fn with_scorer(strength: f64, scorer: Arc<Scorer>) -> Self {
        let odds = (strength / (1.0 - strength).max(1e-3)) as f32;
        Self {
            scorer,
            price: TOKEN_PRICE * odds * odds,
            batched: false,
            threshold_chars: 0,
            lexicon: Lexicon::default(),
            calls: vec![Call::default()],
            results: Vec::new(),
            wraps: FxHashMap::default(),
            turn: 1,
            edits: 0,
            last_edit_turn: 0,
        }
    }

    /// Call once before each reply's text and calls.
    pub fn next_turn(&mut self) {
        self.turn += 1;
    }

    /// Whether the digests to come go out in a batch, and so are likely to stand for good.
    pub fn set_batched(&mut self, batched: bool) {
        self.batched = batched;
    }

    /// Results of up to this many characters are left whole while they are young.
    pub fn set_threshold(&mut self, chars: usize) {
        self.threshold_chars = chars;
    }

    pub fn add_text(&mut self, text: &[u8], from_agent: bool) {
        let speaker = if from_agent { Speaker::Agent { turn: self.turn } } else { Speaker::User };
        self.lexicon.hear(text, speaker, |_| {});
    }

    /// `args` holds each string or number in the arguments, under its nearest key.
    pub fn add_call(&mut self, tool: &str, args: &[(String, Vec<u8>)]) -> usize {
        let action = Action::of(tool, args);
        let tool = xxh3_64(tool.as_bytes());
        let mut call =
            Call { action: action.clone(), tool, hash: tool, turn: self.turn, ..Call::default() };
        for (_, value) in args {
            call.hash = xxh3_64_with_seed(value, call.hash);
            self.lexicon.hear(value, Speaker::Agent { turn: self.turn }, |id| call.words.push(id));
        }
        call.words.sort_unstable();
        call.words.dedup();
        for name in action.files.iter().take(4).map(|path| paths::base_name(path).as_bytes()) {
            let file = self.lexicon.file(name);
            self.lexicon[file].edited |= action.does(Act::Edit);
            call.files.push(file);
            call.is_about_tests |= contains(name, "test");
        }
        if action.does(Act::Edit) {
            self.edits += 1;
            self.last_edit_turn = self.turn;
        }
        self.calls.push(call);
        self.calls.len() - 1
    }

    /// The result's id, and its tidied text if that is shorter. An `exact` result never changes.
    pub fn add_result(
        &mut self,
        call: Option<usize>,
        text: &[u8],
        is_error: bool,
        exact: bool,
    ) -> (usize, Option<Vec<u8>>) {
        let turn = call.map_or(self.turn, |call| self.calls[call].turn);
        let call = call.unwrap_or(UNKNOWN_CALL);
        let Call { action, tool, .. } = &self.calls[call];
        let wraps = self.wraps.entry(*tool).or_default();
        let tidied = if exact { None } else { tidy::tidy(text, action, wraps) };
        let shown = tidied.as_deref().unwrap_or(text);
        (self.store(call, turn, shown, is_error, exact, || NotableRows::of(shown)), tidied)
    }

    fn store(
        &mut self,
        call: usize,
        turn: u32,
        shown: &[u8],
        is_error: bool,
        exact: bool,
        notable_rows: impl FnOnce() -> NotableRows,
    ) -> usize {
        let id = self.results.len();
        let number = id as u32 + 1;
        let mut outline = Outline::default();
        if self.price > 0.0 && u32::try_from(shown.len()).is_ok() {
            outline = Outline::new(shown.to_vec(), number, &mut self.lexicon);
        }
        let tokens: usize = outline.lines.iter().map(|line| usize::from(line.tokens)).sum();
        if exact || tokens < LEAST_TOKENS {
            outline = Outline::default();
        }
        let names = (0..outline.lines.len()).flat_map(|index| outline.names(index));
        let new_names = names.filter(|&name| self.lexicon[name].results == 1).count();
        let rows = if outline.lines.is_empty() { NotableRows::default() } else { notable_rows() };
        let outcome = Outcome::of(&outline, &self.calls[call].action, is_error, &rows);
        let (kept, shown_chars) = (vec![true; outline.lines.len()], code_points(&outline.text));
        self.results.push(Stored {
            number,
            call,
            turn,
            outline,
            outcome,
            new_names,
            kept,
            shown_chars,
            last_size: None,
        });
        id
    }

    /// 0 to leave the result whole, up to [`LAST_STAGE`] once nothing further will come.
    pub fn due_stage(&self, result: usize, age: usize) -> u8 {
        match STAGE_AGES.partition_point(|&due| due <= age) as u8 {
            1.. if self.results[result].kept.is_empty() => LAST_STAGE,
            _ if age < SMALL_RESULT_AGE
                && self.results[result].shown_chars <= self.threshold_chars
                && self.results[result].last_size.is_none() =>
            {
                0
            }
            stage => stage,
        }
    }

    /// About what fraction of its first-sent length the result's digest would be.
    ///
    /// Only the first estimate costs a trial digest. Later ones are extrapolated.
    pub fn estimate(&mut self, result: usize, stage: u8) -> f64 {
        if self.results[result].last_size.is_none_or(|(known, _)| stage > known.max(LAST_STAGE)) {
            self.choose(result, stage);
        }
        let Some((known, fraction)) = self.results[result].last_size else { return 1.0 };
        let floor =
            (LEAST_DIGEST_BYTES / self.results[result].outline.text.len() as f64).min(fraction);
        (known..stage).fold(fraction, |fraction, _| floor + (fraction - floor) * KEPT_BY_NEXT_STAGE)
    }

    /// The result as it is to be shown from now on, or `None` if it stays as it is.
    ///
    /// Each digest is shorter than the last, but derives from the whole result, so a line may
    /// return when the work turns to it.
    pub fn digest(&mut self, result: usize, stage: u8) -> Option<Vec<u8>> {
        let chosen = self.choose(result, stage);
        let stored = &mut self.results[result];
        chosen.filter(|(_, digest)| code_points(digest) < stored.shown_chars).map(
            |(kept, digest)| {
                stored.outline.count_shown(&stored.kept, -1, &mut self.lexicon);
                stored.outline.count_shown(&kept, 1, &mut self.lexicon);
                (stored.kept, stored.shown_chars) = (kept, code_points(&digest));
                digest
            },
        )
    }

    /// Notes that a result is shown whole again.
    pub fn restore(&mut self, result: usize) {
        let stored = &mut self.results[result];
        stored.outline.count_shown(&stored.kept, -1, &mut self.lexicon);
        stored.kept.fill(true);
        stored.outline.count_shown(&stored.kept, 1, &mut self.lexicon);
        stored.shown_chars = code_points(&stored.outline.text);
    }

    /// Drops a result that has left the request. Returns its names that are shown nowhere else,
    /// the likeliest first, each with the chance for each model call that the agent uses it.
    pub fn forget(&mut self, result: usize) -> Vec<(Vec<u8>, f32)> {
        let stored = &self.results[result];
        stored.outline.count_shown(&stored.kept, -1, &mut self.lexicon);
        let text = stored.outline.text.clone();
        let mut spellings = FxHashMap::default();
        words::scan(&text, |span| {
            spellings.insert(self.lexicon.word(&text[span.clone()]), &text[span]);
        });
        let features = features::Features::new(self, &self.results[result]);
        let (names, _) = features.names(|trace| trace.shown == 0);
        let mut chances = Vec::new();
        features.name_blocks(&names, |block, filled| {
            chances.extend(&self.scorer.names.predict(block)[..filled]);
        });
        let spelled = |(name, chance): (&features::Name, f32)| {
            Some((spellings.get(&name.id)?.to_vec(), chance))
        };
        let mut found: Vec<_> = names.iter().zip(chances).filter_map(spelled).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let stored = &mut self.results[result];
        (stored.outline, stored.kept) = Default::default();
        found
    }

    /// The lines to keep and their digest, unless that would save too little to be worth its gaps.
    fn choose(&mut self, result: usize, stage: u8) -> Option<(Vec<bool>, Vec<u8>)> {
        let stored = &self.results[result];
        if stage == 0 || stored.kept.is_empty() {
            return None;
        }
        let price = self.price * if self.batched { BATCHED_PRICE_FACTOR } else { 1.0 };
        let price = price * 6f32.powi(stage.saturating_sub(LAST_STAGE).into());
        stored.outline.count_shown(&stored.kept, -1, &mut self.lexicon);
        let kept = select::select(self, stored, price);
        stored.outline.count_shown(&stored.kept, 1, &mut self.lexicon);
        let digest = render::render(stored, &kept, self.calls[stored.call].action.shows_file());
        let fraction = code_points(&digest) as f64 / code_points(&stored.outline.text) as f64;
        self.results[result].last_size = Some((stage, fraction.min(1.0)));
        (fraction <= LARGEST_DIGEST).then_some((kept, digest))
    }
}

/// Calls `visit` with each name in a text: an identifier of several parts, a code, a long number.
pub fn names_in(text: &[u8], mut visit: impl FnMut(&[u8])) {
    words::scan(text, |span| {
        if words::name_shape(&text[span.clone()]) != 0 {
            visit(&text[span]);
        }
    });
}

/// One text tidied, as the result of an unknown tool. `None` if it stays as it is.
pub fn tidy_text(text: &[u8]) -> Option<Vec<u8>> {
    tidy::tidy(text, &Action::default(), &mut false)
}

/// One text tidied and digested, with no conversation around it. `None` if it stays as it is.
///
/// A huge text is digested piece by piece, which bounds the memory. Each keeps its own errors.
pub fn digest_text(text: &[u8], strength: f64) -> Option<Vec<u8>> {
    const AGE: u32 = 20;
    let tidied = tidy_text(text);
    let shown = tidied.as_deref().unwrap_or(text);
    let rows = NotableRows::of(shown);
    let (mut out, mut copied, mut start) = (Vec::new(), 0, 0);
    while start < shown.len() {
        let span = start..start + piece_length(&shown[start..]);
        start = span.end;
        let mut digester = Digester::new(strength);
        let piece = &shown[span.clone()];
        let result = digester.store(UNKNOWN_CALL, 1, piece, false, false, || rows.within(&span));
        digester.turn += AGE;
        if let Some((_, digest)) = digester.choose(result, LAST_STAGE) {
            out.extend_from_slice(&shown[copied..span.start]);
            out.extend(digest);
            copied = span.end;
        }
    }
    if copied == 0 {
        return tidied;
    }
    out.extend_from_slice(&shown[copied..]);
    Some(out)
}

/// Cuts after a line, or else after a word.
fn piece_length(text: &[u8]) -> usize {
    const PIECE: usize = 256 * 1024;
    if text.len() <= 2 * PIECE {
        return text.len();
    }
    let window = &text[PIECE..2 * PIECE];
    let after = |byte: u8| memchr::memchr(byte, window).map(|at| at + 1);
    let anywhere = || window.iter().position(|&byte| starts_code_point(byte));
    PIECE + after(b'\n').or_else(|| after(b' ')).or_else(anywhere).unwrap_or(0)
}
