//! Which stage each text is due for, and what it becomes there. Every form derives from the original.

mod admit;

use std::collections::{BTreeMap, VecDeque};
use std::mem::take;

use rustc_hash::FxHashMap;

use super::item::{Due, Item, Now};
use super::parts::{Part, Saved, Texts};
use super::tiers::{Basis, MID, OLD};
use super::{Message, Options, Role, Source, Strategy};
use crate::digest::{Digester, LAST_STAGE};
use crate::text::truncate::Limits;
use crate::text::{Text, TextBuf};
use crate::tools::{Action, Instructions, cut_keeping_failures};

const CUT: u8 = 1;

/// A new form of one text of one message.
pub struct Edit {
    pub message: usize,
    pub part: usize,
    pub text: TextBuf,
    /// False if it was only tidied.
    pub omits: bool,
}

/// A text that a classifier has yet to grade, under the key that its grades are recorded by.
pub struct Wanted {
    pub key: u64,
    pub text: TextBuf,
}

pub struct Editor<S> {
    options: Options,
    digester: Option<Digester>,
    /// The tool of each unanswered call, and its number in the digester. Some providers reuse ids.
    calls: FxHashMap<u64, Vec<(String, Option<usize>, Action)>>,
    /// For each message.
    actions: Vec<Action>,
    instructions: Instructions,
    texts: Vec<Texts<S>>,
    sent: usize,
    grades: FxHashMap<u64, Vec<u8>>,
    outbox: BTreeMap<(usize, usize), Edit>,
    pub saved: Saved,
}

impl<S: Source> Editor<S> {
    pub fn new(options: Options) -> Self {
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
            digester,
            calls: FxHashMap::default(),
            actions: Vec::new(),
            instructions: Instructions::default(),
            texts: Vec::new(),
            sent: 0,
            grades: FxHashMap::default(),
            outbox: BTreeMap::new(),
            saved: Saved::default(),
        }
    }

    pub fn set_batched(&mut self, batched: bool) {
        if let Some(digester) = &mut self.digester {
            digester.set_batched(batched);
        }
    }

    pub fn set_grades(&mut self, key: u64, grades: Vec<u8>) {
        self.grades.entry(key).or_insert(grades);
    }

    pub fn take(&mut self) -> (Vec<Edit>, Saved) {
        (take(&mut self.outbox).into_values().collect(), take(&mut self.saved))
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

    fn due_stage(&self, index: usize, item: &Item, now: Now) -> u8 {
        let age = now.calls - item.born.calls;
        let is_result = item.role == Role::Result;
        if is_result && (age == 0 || now.results - item.born.results < self.options.keep_recent) {
            return 0;
        }
        if let Some(digester) = self.digester.as_ref().filter(|_| is_result) {
            let ids = self.texts[index].parts.iter().filter_map(|part| part.digest_id);
            return ids.map(|id| digester.due_stage(id, age)).max().unwrap_or(0);
        }
        match self.options.tiers {
            Some(tiers) if age >= tiers.ages[0] => {
                if age >= tiers.ages[1] {
                    OLD
                } else {
                    MID
                }
            }
            _ => {
                if is_result {
                    CUT
                } else {
                    0
                }
            }
        }
    }

    fn last_stage(&self, role: Role) -> u8 {
        match (self.is_tiered(role), &self.digester) {
            (true, _) => OLD,
            (false, Some(_)) => LAST_STAGE,
            (false, None) => CUT,
        }
    }

    pub fn due(&mut self, items: &mut [Item], pending: &[usize], now: Now) -> Vec<Due> {
        let mut due = Vec::with_capacity(pending.len());
        for &index in pending {
            let item = &mut items[index];
            let stage = self.due_stage(index, item, now);
            if stage > item.stage {
                if item.estimate.0 != stage {
                    item.estimate = (stage, self.estimate_saving(index, item.role, stage));
                }
                due.push(Due { index, stage, tokens_saved: item.estimate.1 });
            }
        }
        due
    }

    fn estimate_saving(&mut self, index: usize, role: Role, stage: u8) -> f64 {
        let mut saving = 0.0;
        for part in &self.texts[index].parts {
            let tokens = match (&mut self.digester, part.digest_id) {
                (Some(digester), Some(id)) => digester.estimate(id, stage) * part.first_tokens,
                _ => {
                    self.basis(role, part.source.text(), part.cap).tokens(self.options.tiers, stage)
                }
            };
            saving += (part.tokens - tokens).max(0.0);
        }
        saving
    }

    /// If the batch needs grades, asks for those of every text at hand, so that requests are few.
    pub fn wanted(
        &self,
        items: &[Item],
        batch: &[Due],
        queue: &VecDeque<Message<S>>,
    ) -> Option<Vec<Wanted>> {
        let tiers = self.options.tiers.filter(|tiers| tiers.graded)?;
        let ungraded = |role: Role, text: Text<'_>, cap: Limits| {
            let basis = self.basis(role, text, cap);
            let key = basis.key();
            (self.is_tiered(role)
                && !self.grades.contains_key(&key)
                && basis.has_words(tiers.min_words))
            .then(|| Wanted { key, text: basis.words_text() })
        };
        let of_item = |index: usize| {
            let parts = self.texts[index].parts.iter().filter(move |_| items[index].editable);
            parts.filter_map(move |part| ungraded(items[index].role, part.source.text(), part.cap))
        };
        let first =
            batch.iter().find(|due| due.stage >= MID && of_item(due.index).next().is_some())?;
        let mut wanted: Vec<Wanted> = (first.index..items.len()).flat_map(of_item).collect();
        // A queued result may yet prove to be excluded, and then must not leave the process.
        let cap = self.options.limits.within(self.options.max_result_chars);
        for message in queue.iter().filter(|_| self.options.excluded.is_empty()) {
            wanted.extend(
                message.texts.iter().filter_map(|it| ungraded(message.role, it.text(), cap)),
            );
        }
        Some(wanted)
    }

    /// Makes the edits, and returns the first item that changed.
    pub fn apply(&mut self, items: &mut [Item], batch: &[Due], counts: bool) -> Option<usize> {
        let before = (!counts).then(|| self.saved.clone());
        for texts in &mut self.texts[self.sent..] {
            texts.count(false, texts.first_saving, &mut self.saved);
        }
        self.sent = self.texts.len();
        let mut first_changed = None;
        for due in batch {
            if self.edit(due.index, &mut items[due.index], due.stage) {
                first_changed = first_changed.or(Some(due.index));
            }
        }
        self.saved.batches += usize::from(first_changed.is_some());
        if let Some(before) = before {
            self.saved = before;
        }
        first_changed
    }

    fn edit(&mut self, index: usize, item: &mut Item, stage: u8) -> bool {
        let (hash, tokens) = (item.hash, self.texts[index].tokens());
        for number in 0..self.texts[index].parts.len() {
            let part = &self.texts[index].parts[number];
            let mut steps = [None, None];
            if let (Some(digester), Some(id)) = (&mut self.digester, part.digest_id) {
                steps[0] = digester.digest(id, stage).map(TextBuf::from_utf8);
            } else {
                let basis = self.basis(item.role, part.source.text(), part.cap);
                steps[0] = basis
                    .cut()
                    .filter(|_| item.stage == 0)
                    .map(|cut| cut_keeping_failures(part.source.text(), cut, &self.actions[index]));
                if let Some(tiers) = self.options.tiers.filter(|_| stage >= MID) {
                    let grades = self.grades.get(&basis.key()).map(Vec::as_slice);
                    self.saved.grade_reuses += usize::from(item.stage == MID && grades.is_some());
                    steps[1] = basis.thinned(tiers, stage, grades);
                }
            }
            for (text, by_words) in steps.into_iter().zip([false, true]) {
                let texts = &mut self.texts[index];
                let part = &mut texts.parts[number];
                if let Some(text) = text.filter(|text| text.as_text().len() < part.chars) {
                    let chars = part.replace(&text);
                    texts.count(by_words, chars, &mut self.saved);
                    let edit = Edit { message: index, part: number, text, omits: true };
                    self.outbox.insert((index, number), edit);
                }
            }
        }
        item.stage = stage;
        item.editable = stage < self.last_stage(item.role);
        item.hash = self.texts[index].hash();
        item.tokens += self.texts[index].tokens() - tokens;
        item.hash != hash
    }
}
