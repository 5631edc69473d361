//! Which stage each text is due for, and what it becomes there. Every form derives from the original.

mod admit;
mod grades;
mod note;
mod parts;
mod tiers;
mod unseen;

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::grades::Wanted;
use self::note::Folded;
pub use self::note::Note;
pub use self::parts::Saved;
use self::parts::{Asked, Part, Texts};
use self::tiers::{Basis, MID, OLD};
use super::item::{Due, Hold, Item, Now, mix};
use super::{Counter, Options, Pace, Role, Source, Strategy};
use crate::digest::{Digester, HARD_STAGE};
use crate::text::truncate::Limits;
use crate::text::{Text, TextBuf};
use crate::tools::{Action, Instructions, cut_keeping_failures, middle_with_failures};

const CUT: u8 = 1;
/// The latest images in results, which stay.
const LATEST_IMAGES: usize = 3;
const IMAGE_NOTE_TOKENS: f64 = 12.0;

/// How badly room is needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    None,
    /// Old images go under either strategy.
    Window,
    Hard,
    /// Even the latest results are shortened, once the model has seen them.
    Recent,
}

/// A new form of one text of one message.
pub struct Edit {
    pub message: usize,
    pub part: usize,
    pub text: TextBuf,
}

/// What has changed since the last plan.
#[derive(Default)]
pub struct Outbox {
    pub edits: BTreeMap<(usize, usize), Edit>,
    /// Results whose images give way to a note.
    pub unpictured: Vec<usize>,
    pub folded: Vec<usize>,
    pub note: Option<Note>,
    pub saved: Saved,
}

pub struct Editor<S> {
    options: Options,
    counter: Counter,
    digester: Option<Digester>,
    instructions: Instructions,
    /// The calls of the latest reply, and whether one of its results went to code.
    calls: Vec<Arc<Asked>>,
    is_in_program: bool,
    /// The newest result for each subject that is obeyed, and for each thing that was asked for.
    obeyed: FxHashMap<u64, usize>,
    answers: FxHashMap<u64, (usize, u64)>,
    /// Shortened results that the user has since made into instructions.
    to_restore: Vec<usize>,
    texts: Vec<Texts<S>>,
    source_bytes: usize,
    sent: usize,
    grades: FxHashMap<u64, Vec<u8>>,
    folded: Folded,
    outbox: Outbox,
    /// What was counted before a call that is not to be counted.
    uncounted: Option<Saved>,
}

impl<S: Source> Editor<S> {
    pub fn new(options: Options, counter: Counter) -> Self {
        let digester = match options.strategy {
            Strategy::Digest { strength } => {
                let mut digester = Digester::new(strength);
                digester.set_threshold(options.limits.threshold);
                Some(digester)
            }
            _ => None,
        };
        Self {
            options,
            counter,
            digester,
            instructions: Instructions::default(),
            calls: Vec::new(),
            is_in_program: false,
            obeyed: FxHashMap::default(),
            answers: FxHashMap::default(),
            to_restore: Vec::new(),
            texts: Vec::new(),
            source_bytes: 0,
            sent: 0,
            grades: FxHashMap::default(),
            folded: Folded::default(),
            outbox: Outbox::default(),
            uncounted: None,
        }
    }

    pub fn is_on(&self) -> bool {
        !matches!(self.options.strategy, Strategy::Off)
    }

    pub fn bytes(&self) -> usize {
        const PER_MESSAGE: usize = 700;
        // The digester has a copy of each result, an index of its words, and the digest is held too.
        let copies = if self.digester.is_some() { 6 } else { 1 };
        self.source_bytes * copies + self.texts.len() * PER_MESSAGE
    }

    /// A call that is replayed was counted when it was made, so what it saves does not `count`.
    pub fn start_call(&mut self, pace: Pace, counts: bool) {
        if let Some(digester) = &mut self.digester {
            digester.set_batched(pace != Pace::AtOnce);
            digester.set_firmness(pace.firmness());
        }
        let saved = &mut self.outbox.saved;
        if let Some(before) = self.uncounted.take() {
            *saved = before;
        }
        self.uncounted = (!counts).then(|| saved.clone());
        saved.is_batch = false;
        for texts in &mut self.texts[self.sent..] {
            texts.count(false, texts.first_saving, saved);
            saved.asked_again += usize::from(texts.is_repeat);
        }
        self.sent = self.texts.len();
    }

    pub fn count_thinking(&mut self, lost: f64) {
        self.outbox.saved.thinking_tokens += lost.ceil() as usize;
    }

    pub fn take(&mut self) -> Outbox {
        if let Some(before) = self.uncounted.take() {
            self.outbox.saved = before;
        }
        take(&mut self.outbox)
    }

    /// The words of a digest are never thinned, as its lines are promised to be exact.
    fn is_tiered(&self, role: Role) -> bool {
        self.options.tiers.is_some()
            && (role == Role::Reply || role == Role::Result && self.digester.is_none())
    }

    fn can_shrink(&self, role: Role, part: &Part<S>) -> bool {
        let basis = self.basis(role, part.source.text(), part.cap);
        let min_words = self.options.tiers.map_or(0, |tiers| tiers.min_words);
        part.digest_id.is_some()
            || basis.is_cut()
            || self.is_tiered(role) && basis.has_words(min_words)
    }

    fn basis<'a>(&self, role: Role, text: Text<'a>, cap: Limits) -> Basis<'a> {
        let cuts = role == Role::Result && matches!(self.options.strategy, Strategy::HeadTail);
        let limits = self.options.limits;
        let cut = [limits, cap].into_iter().filter_map(|limits| limits.cut(text).filter(|_| cuts));
        Basis::new(text, cut.max_by_key(|cut| cut.omitted), role == Role::Result)
    }

    fn due_stage(&self, entry: usize, item: &Item, now: Now, urgency: Urgency) -> u8 {
        let (age, is_result) = (now.calls - item.born.calls, item.role == Role::Result);
        if let Some(digester) = self.digester.as_ref().filter(|_| is_result) {
            let ids = self.texts[entry].parts.iter().filter_map(|part| part.digest_id);
            let stage = |id| {
                if urgency >= Urgency::Hard { HARD_STAGE } else { digester.due_stage(id, age) }
            };
            return ids.map(stage).max().unwrap_or(0);
        }
        match self.options.tiers {
            Some(tiers) if age >= tiers.ages[1].max(tiers.ages[0]) => OLD,
            Some(tiers) if age >= tiers.ages[0] => MID,
            _ if is_result => CUT,
            _ => 0,
        }
    }

    /// Whether the item may be edited now, if it has a stage due.
    fn is_open(&self, item: &Item, now: Now, urgency: Urgency) -> bool {
        let is_recent =
            item.role == Role::Result && now.results - item.born.results < self.options.keep_recent;
        item.hold == Hold::Free
            && !item.is_unseen(now)
            && (!is_recent || urgency == Urgency::Recent)
    }

    pub fn due(&mut self, items: &mut [Item], now: Now, urgency: Urgency) -> Vec<Due> {
        let takes_images = self.digester.is_some() || urgency > Urgency::None;
        let mut due = Vec::new();
        for (index, item) in items.iter_mut().enumerate() {
            let has_more = item.can_shrink || item.image_tokens > 0.0;
            let Some(entry) = item.entry.filter(|_| has_more && self.is_open(item, now, urgency))
            else {
                continue;
            };
            let is_old =
                now.images - item.born.images >= LATEST_IMAGES || urgency == Urgency::Recent;
            let drops_images = takes_images && item.image_tokens > 0.0 && is_old;
            let mut tokens_saved = if drops_images { item.image_tokens } else { 0.0 };
            let stage = if item.can_shrink { self.due_stage(entry, item, now, urgency) } else { 0 };
            if stage > item.stage {
                if item.estimate.0 != stage {
                    item.estimate = (stage, self.estimate_saving(entry, item.role, stage));
                }
                tokens_saved += item.estimate.1;
            }
            if stage > item.stage || drops_images {
                due.push(Due { index, stage, drops_images, tokens_saved });
            }
        }
        due
    }

    fn estimate_saving(&mut self, entry: usize, role: Role, stage: u8) -> f64 {
        let mut saving = 0.0;
        for part in &self.texts[entry].parts {
            let tokens = match (&mut self.digester, part.digest_id) {
                (Some(digester), Some(id)) => digester.estimate(id, stage) * part.first_tokens,
                _ => {
                    let basis = self.basis(role, part.source.text(), part.cap);
                    basis.tokens(self.options.tiers, stage, self.counter)
                }
            };
            saving += (part.tokens - tokens).max(0.0);
        }
        saving
    }

    /// Makes the edits, and returns the first item that changed.
    pub fn apply(&mut self, items: &mut [Item], batch: &[Due]) -> Option<usize> {
        let mut first_changed = None;
        for due in batch {
            let has_changed = self.change(&mut items[due.index], |editor, entry, item| {
                if due.stage > item.stage {
                    editor.shorten(entry, item, due.stage);
                }
                if due.drops_images {
                    editor.drop_images(entry, item);
                }
            });
            first_changed = first_changed.or(has_changed.then_some(due.index));
        }
        self.outbox.saved.is_batch |= first_changed.is_some();
        first_changed
    }

    /// Lets `work` change an item's texts, and tells whether it did.
    fn change(&mut self, item: &mut Item, work: impl FnOnce(&mut Self, usize, &mut Item)) -> bool {
        let Some(entry) = item.entry else { return false };
        let (hash, tokens) = (item.hash, self.texts[entry].tokens());
        work(self, entry, item);
        item.hash = self.texts[entry].hash();
        item.tokens += self.texts[entry].tokens() - tokens;
        item.hash != hash
    }

    fn drop_images(&mut self, entry: usize, item: &mut Item) {
        let texts = &mut self.texts[entry];
        item.tokens += IMAGE_NOTE_TOKENS * texts.images as f64 - take(&mut item.image_tokens);
        texts.frame = mix(texts.frame, texts.images as u64);
        self.outbox.saved.images += texts.images;
        self.outbox.unpictured.push(entry);
    }

    fn shorten(&mut self, entry: usize, item: &mut Item, stage: u8) {
        let asked = self.texts[entry].asked.clone().unwrap_or_default();
        for number in 0..self.texts[entry].parts.len() {
            let part = &self.texts[entry].parts[number];
            let forms = match (&mut self.digester, part.digest_id) {
                (Some(digester), Some(id)) => {
                    [digester.digest(id, stage).map(TextBuf::from_utf8), None]
                }
                _ => self.cut_and_thinned(entry, number, item, stage, &asked.action),
            };
            for (form, by_words) in forms.into_iter().zip([false, true]) {
                if let Some(form) = form {
                    let chars = self.show_less(entry, number, form);
                    self.texts[entry].count(by_words, chars, &mut self.outbox.saved);
                }
            }
        }
        item.stage = stage;
    }

    fn cut_and_thinned(
        &mut self,
        entry: usize,
        number: usize,
        item: &Item,
        stage: u8,
        action: &Action,
    ) -> [Option<TextBuf>; 2] {
        let part = &self.texts[entry].parts[number];
        let text = part.source.text();
        let basis = self.basis(item.role, text, part.cap);
        let cut = basis.cut().filter(|_| item.stage == 0);
        let thinned = self.options.tiers.filter(|_| stage >= MID).and_then(|tiers| {
            let grades = self.grades.get(&basis.key()).map(Vec::as_slice);
            self.outbox.saved.grade_reuses += usize::from(item.stage == MID && grades.is_some());
            let middle = basis.cut().and_then(|cut| middle_with_failures(text, cut, action));
            basis.thinned(tiers, stage, grades, middle)
        });
        [cut.map(|cut| cut_keeping_failures(text, cut, action)), thinned]
    }

    /// Shows a form that leaves something out, if it is shorter. Returns by how many characters.
    fn show_less(&mut self, entry: usize, number: usize, mut form: TextBuf) -> usize {
        let texts = &mut self.texts[entry];
        let footer = texts.recall_footer();
        if !footer.is_empty() {
            form = TextBuf::concat(&[form.as_text(), Text::Ascii(footer.as_bytes())]);
        }
        if form.as_text().len() >= texts.parts[number].chars {
            return 0;
        }
        texts.omits = true;
        self.show(entry, number, form)
    }

    fn show(&mut self, message: usize, part: usize, text: TextBuf) -> usize {
        let shorter = self.texts[message].parts[part].replace(text.as_text(), self.counter);
        self.outbox.edits.insert((message, part), Edit { message, part, text });
        shorter
    }
}
