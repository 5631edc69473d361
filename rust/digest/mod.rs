//! Tidies results before their first send, and digests them once they are old.
//!
//! Text is UTF-8 that may hold encoded surrogates, and is cut only between code points.

mod asked;
mod choice;
mod conversation;
mod examples;
mod features;
mod forest;
mod interest;
mod layout;
mod lexicon;
mod lone;
mod outcome;
mod outline;
mod pressure;
mod render;
mod select;
mod stored;
mod tables;
mod tidy;
mod words;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::tools::Action;
use crate::tools::bytes::code_points;
use choice::Choice;
use conversation::{Call, Conversation};
pub use examples::Examples;
pub use features::FEATURES;
use features::Features;
pub use forest::Scorer;
use layout::Layout;
pub use lone::{digest_text, tidy_text};
use outcome::Outcome;
use outline::Outline;
use pressure::Pressure;
use select::Trial;
use stored::Stored;
use tables::NotableRows;
pub use words::names_in;

/// The ages, in model calls, at which a result is digested afresh.
pub const STAGE_AGES: [usize; 6] = [1, 6, 12, 20, SMALL_RESULT_AGE, 64];
pub const LAST_STAGE: u8 = STAGE_AGES.len() as u8;
/// A further stage for a window that is filling up. It is never due, and suits a result of any age
/// or size.
pub const HARD_STAGE: u8 = LAST_STAGE + 1;
const HARD_STAGE_FACTOR: f32 = 8.0;
/// A result under the threshold stays whole until this age.
const SMALL_RESULT_AGE: usize = 31;

/// A smaller result stays whole: its markers would cost about as much.
const LEAST_BYTES: usize = 160;
/// As a fraction of the result.
const LARGEST_DIGEST: f64 = 0.88;
/// For estimates: the usual size of a status line and a marker, and the share of the rest that
/// survives a further stage.
const LEAST_DIGEST_BYTES: f64 = 100.0;
const KEPT_BY_NEXT_STAGE: f64 = 0.9;
/// Stands for the call of a result that has none.
const UNKNOWN_CALL: usize = 0;

/// One conversation, fed in transcript order, so that it sees only the past.
pub struct Digester {
    scorer: Arc<Scorer>,
    /// 1 at the default strength.
    hardness: f32,
    batched: bool,
    firmness: f32,
    threshold_chars: usize,
    conversation: Conversation,
    calls: Vec<Call>,
    results: Vec<Stored>,
    /// By tool.
    wraps: FxHashMap<u64, tidy::Wrapping>,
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
            hardness: odds * odds,
            batched: false,
            firmness: 1.0,
            threshold_chars: 0,
            conversation: Conversation { turn: 1, ..Conversation::default() },
            calls: vec![Call::default()],
            results: Vec::new(),
            wraps: FxHashMap::default(),
        }
    }

    /// Call once before each reply's text and calls.
    pub fn next_turn(&mut self) {
        self.conversation.next_turn();
    }

    /// Whether the digests to come go out in a batch, and so are likely to stand for good.
    pub fn set_batched(&mut self, batched: bool) {
        self.batched = batched;
    }

    /// How many times harder than usual the digests to come are.
    pub fn set_firmness(&mut self, firmness: f32) {
        self.firmness = firmness;
    }

    /// Results of up to this many characters are left whole while they are young.
    pub fn set_threshold(&mut self, chars: usize) {
        self.threshold_chars = chars;
    }

    pub fn add_text(&mut self, text: &[u8], from_agent: bool) {
        if from_agent {
            self.conversation.hear_agent(text, |_, _| {});
        } else {
            self.conversation.hear_user(text);
        }
    }

    /// `args` holds each string or number in the arguments, under its nearest key.
    pub fn add_call(&mut self, action: Action, args: &[(String, Vec<u8>)]) -> usize {
        self.calls.push(self.conversation.hear_call(action, args));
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
        let call = call.unwrap_or(UNKNOWN_CALL);
        let action = &self.calls[call].action;
        let wraps = self.wraps.entry(action.tool).or_default();
        let tidied = if exact { None } else { tidy::tidy(text, action, wraps) };
        let shown = tidied.as_deref().unwrap_or(text);
        let result = self.store(call, shown, is_error);
        let stored = &mut self.results[result];
        stored.is_small = code_points(text) <= self.threshold_chars;
        if exact {
            stored.outline = Outline::default();
        }
        (result, tidied)
    }

    fn store(&mut self, call: usize, shown: &[u8], is_error: bool) -> usize {
        let Self { conversation, results, calls, .. } = self;
        let (number, action) = (results.len() as u32 + 1, &calls[call].action);
        let turn = if call == UNKNOWN_CALL { conversation.turn } else { calls[call].turn };
        let (user_messages, chars) = (conversation.user_messages, code_points(shown));
        let mut stored = Stored {
            number,
            call,
            turn,
            user_messages,
            is_error,
            chars,
            shown_chars: chars,
            ..Stored::default()
        };
        conversation.latest.insert(action.key, number);
        if self.hardness > 0.0 && (1..u32::MAX as usize / 2).contains(&shown.len()) {
            let layout = Layout::of(shown, action);
            stored.outline = Outline::new(shown, &layout, number, &mut conversation.lexicon);
            conversation.code_read += if layout.is_code { shown.len() as f32 } else { 0.0 };
            stored.shown_facts = vec![true; stored.outline.facts.len()];
        }
        results.push(stored);
        results.len() - 1
    }

    /// 0 to leave the result whole, up to [`LAST_STAGE`] once nothing further will come.
    pub fn due_stage(&self, result: usize, age: usize) -> u8 {
        let stored = &self.results[result];
        match STAGE_AGES.partition_point(|&due| due <= age) as u8 {
            1.. if stored.outline.text.len() < LEAST_BYTES => LAST_STAGE,
            _ if stored.is_small && age < SMALL_RESULT_AGE => 0,
            stage => stage,
        }
    }

    /// About what fraction of its first-sent length the result's digest would be.
    ///
    /// Only the first estimate, and one for a hard stage, costs a trial. Others are extrapolated.
    pub fn estimate(&mut self, result: usize, stage: u8) -> f64 {
        if self.results[result].last_size.is_none_or(|(known, _)| stage > known.max(LAST_STAGE)) {
            self.choose(result, stage);
        }
        let stored = &self.results[result];
        let Some((known, fraction)) = stored.last_size else { return 1.0 };
        let floor = (LEAST_DIGEST_BYTES / stored.chars as f64).min(fraction);
        (known..stage).fold(fraction, |fraction, _| floor + (fraction - floor) * KEPT_BY_NEXT_STAGE)
    }

    /// The result as it is to be shown from now on, or `None` if it stays as it is.
    ///
    /// Each digest is shorter than the last, but derives from the whole result, so a unit may
    /// return when the work turns to it.
    pub fn digest(&mut self, result: usize, stage: u8) -> Option<Vec<u8>> {
        let (choice, digest) = self.choose(result, stage)?;
        let (stored, chars) = (&mut self.results[result], code_points(&digest));
        (chars < stored.shown_chars).then(|| {
            stored.show(stored.facts_in(&choice), &mut self.conversation.lexicon);
            stored.shown_chars = chars;
            digest
        })
    }

    /// Notes that a result is shown whole again.
    pub fn restore(&mut self, result: usize) {
        let stored = &mut self.results[result];
        stored.show(vec![true; stored.outline.facts.len()], &mut self.conversation.lexicon);
        stored.shown_chars = stored.chars;
    }

    /// Drops a result that has left the request. Returns its names that are shown nowhere else,
    /// the likeliest first, each with the chance for each model call that the agent uses it.
    pub fn forget(&mut self, result: usize) -> Vec<(Vec<u8>, f32)> {
        self.judge(result, NotableRows::of);
        self.results[result].show(Vec::new(), &mut self.conversation.lexicon);
        let stored = &self.results[result];
        let features = Features::new(&self.conversation, &self.calls[stored.call], stored);
        let facts = features.facts(|trace| trace.shown == 0 && trace.shape.is_name());
        let mut names = Vec::with_capacity(facts.len());
        features.fact_blocks(&facts, |block, filled| {
            for &chance in &self.scorer.facts.predict(block)[..filled] {
                let fact = &stored.outline.facts[facts[names.len()].0];
                names.push((stored.outline.full_spelling(fact).to_vec(), chance));
            }
        });
        names.sort_by(|a, b| b.1.total_cmp(&a.1));
        let stored = &mut self.results[result];
        (stored.outline, stored.outcome, stored.last_size) = Default::default();
        names
    }

    /// Finds how the call went, once. Most small results leave the run before that is needed.
    fn judge(&mut self, result: usize, notable_rows: impl FnOnce(&[u8]) -> NotableRows) {
        let stored = &mut self.results[result];
        if !std::mem::replace(&mut stored.is_judged, true) {
            let (outline, action) = (&stored.outline, &self.calls[stored.call].action);
            stored.outcome =
                Outcome::of(outline, action, stored.is_error, &notable_rows(&outline.text));
        }
    }

    /// What to keep and its digest, unless that would save too little to be worth its gaps.
    fn choose(&mut self, result: usize, stage: u8) -> Option<(Choice, Vec<u8>)> {
        if stage == 0 || self.results[result].outline.text.len() < LEAST_BYTES {
            return None;
        }
        self.judge(result, NotableRows::of);
        let shown = self.results[result].show(Vec::new(), &mut self.conversation.lexicon);
        let window = if stage >= HARD_STAGE { HARD_STAGE_FACTOR } else { 1.0 };
        let (stored, conversation) = (&self.results[result], &self.conversation);
        let (call, pressure) = (
            &self.calls[stored.call],
            Pressure::on(
                conversation,
                stored,
                self.hardness * window.max(self.firmness),
                self.batched,
            ),
        );
        let choice =
            Trial { conversation, scorer: &self.scorer, call, result: stored, pressure }.select();
        let digest = render::render(stored, &choice, call.action.shows_file());
        let fraction = code_points(&digest) as f64 / stored.chars as f64;
        let is_worthwhile = fraction <= if call.action.is_familiar { LARGEST_DIGEST } else { 1.0 };
        let stored = &mut self.results[result];
        stored.show(shown, &mut self.conversation.lexicon);
        stored.last_size = Some((stage, if is_worthwhile { fraction } else { 1.0 }));
        is_worthwhile.then_some((choice, digest))
    }
}
