//! Finds the texts that a classifier has to grade before a call can be planned.

use std::collections::VecDeque;

use super::tiers::MID;
use super::{Editor, Urgency};
use crate::history::item::{Hold, Item, Now};
use crate::history::{Message, Role, Source};
use crate::text::truncate::Limits;
use crate::text::{Text, TextBuf};

/// A text that a classifier has yet to grade, under the key that its grades are recorded by.
pub struct Wanted {
    pub key: u64,
    pub text: TextBuf,
}

impl<S: Source> Editor<S> {
    pub fn set_grades(&mut self, key: u64, grades: Vec<u8>) {
        self.grades.entry(key).or_insert(grades);
    }

    /// If a due text needs grades, asks for those of every text at hand, so that requests are few.
    pub fn wanted(
        &self,
        items: &[Item],
        now: Now,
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
        let of_item = |item: &Item| -> Vec<Wanted> {
            let entry = item.entry.filter(|_| item.can_shrink && item.hold == Hold::Free);
            let parts = entry.into_iter().flat_map(|entry| &self.texts[entry].parts);
            parts.filter_map(|part| ungraded(item.role, part.source.text(), part.cap)).collect()
        };
        let needs_grades = |item: &Item| {
            let is_due = |entry| self.due_stage(entry, item, now, Urgency::None) >= MID;
            item.stage < MID
                && self.is_open(item, now, Urgency::None)
                && item.entry.is_some_and(is_due)
                && !of_item(item).is_empty()
        };
        let first = items.iter().position(needs_grades)?;
        let mut wanted: Vec<Wanted> = items[first..].iter().flat_map(of_item).collect();
        let cap = self.options.limits.within(self.options.max_result_chars);
        for message in queue.iter().filter(|it| !it.is_kept && !it.result.is_for_code) {
            let texts = message.texts.iter();
            wanted.extend(texts.filter_map(|text| ungraded(message.role, text.text(), cap)));
        }
        Some(wanted)
    }
}
