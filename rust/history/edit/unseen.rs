//! The last resort: cutting results that the model has yet to see.

use super::Editor;
use super::parts::Part;
use crate::history::Source;
use crate::history::item::{Hold, Item, Now};
use crate::text::TextBuf;
use crate::tools::{cut_keeping_failures, failure};

/// Of the texts in the middle of a result, this many stay for saying what failed.
const MOST_FAILED_PARTS: usize = 3;

fn may_cut(item: &Item, now: Now) -> bool {
    item.is_unseen(now) && item.hold == Hold::Free && item.tokens > 0.0
}

impl<S: Source> Editor<S> {
    fn unseen_parts(&self, items: &[Item], now: Now) -> impl Iterator<Item = &Part<S>> {
        let entries = items.iter().filter(move |item| may_cut(item, now));
        entries.filter_map(|item| item.entry).flat_map(|entry| &self.texts[entry].parts)
    }

    pub fn unseen_tokens(&self, items: &[Item], now: Now) -> f64 {
        self.unseen_parts(items, now).map(|part| part.tokens).sum()
    }

    /// The most characters that each may keep, if all are to come to about this many tokens.
    pub fn chars_within(&self, items: &[Item], now: Now, tokens: f64) -> usize {
        let parts: Vec<_> = self.unseen_parts(items, now).filter(|part| part.chars > 0).collect();
        let tokens_at = |chars: usize| -> f64 {
            let share = |part: &Part<S>| chars.min(part.chars) as f64 / part.chars as f64;
            parts.iter().map(|part| part.tokens * share(part)).sum()
        };
        let (mut low, mut high) = (0, parts.iter().map(|part| part.chars).max().unwrap_or(0));
        while low + 1 < high {
            let middle = low.midpoint(high);
            *(if tokens_at(middle) <= tokens { &mut low } else { &mut high }) = middle;
        }
        low
    }

    /// How many texts the unseen result with the most of them has.
    pub fn most_parts(&self, items: &[Item], now: Now) -> usize {
        let entries = items.iter().filter(|item| may_cut(item, now)).filter_map(|item| item.entry);
        entries.map(|entry| self.texts[entry].parts.len()).max().unwrap_or(0)
    }

    pub fn cut_unseen(&mut self, items: &mut [Item], now: Now, chars: usize) -> Option<usize> {
        self.shorten_unseen(items, now, |editor, entry| {
            let numbers = 0..editor.texts[entry].parts.len();
            numbers.map(|number| editor.cut_to(entry, number, chars)).sum()
        })
    }

    /// For results that are long by their number of texts: only the first and the last stay.
    pub fn cut_parts(&mut self, items: &mut [Item], now: Now, keeps: usize) -> Option<usize> {
        self.shorten_unseen(items, now, |editor, entry| editor.keep_parts(entry, keeps))
    }

    /// `work` tells how many characters it took out. Returns the first item that changed.
    fn shorten_unseen(
        &mut self,
        items: &mut [Item],
        now: Now,
        work: impl Fn(&mut Self, usize) -> usize,
    ) -> Option<usize> {
        let mut first_changed = None;
        for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| may_cut(item, now)) {
            let has_changed = self.change(item, |editor, entry, item| {
                let shorter = work(editor, entry);
                editor.texts[entry].count(false, shorter, &mut editor.outbox.saved);
                item.can_shrink |= shorter > 0;
            });
            first_changed = first_changed.or(has_changed.then_some(index));
        }
        first_changed
    }

    fn keep_parts(&mut self, entry: usize, keeps: usize) -> usize {
        let texts = &self.texts[entry];
        let (parts, action) = (&texts.parts, &texts.asked.clone().unwrap_or_default().action);
        let says_failure = |number: &usize| {
            let reports = failure::reports(&parts[*number].source.text().utf8(), action);
            !failure::shows_only_source(action) && reports.iter().any(|it| it.sign.is_failure())
        };
        let middle = keeps.div_ceil(2)..parts.len().saturating_sub(keeps / 2);
        let failed: Vec<_> = middle.clone().filter(says_failure).take(MOST_FAILED_PARTS).collect();
        let gone: Vec<_> =
            middle.filter(|it| parts[*it].chars > 0 && !failed.contains(it)).collect();
        let marker = format!("[... {} parts truncated ...]{}", gone.len(), texts.recall_footer());
        if gone.iter().map(|&number| parts[number].chars - 1).sum::<usize>() <= marker.len() {
            return 0;
        }
        let before = texts.chars();
        // A provider refuses an empty text, so each after the marker leaves one character.
        let forms = std::iter::once(marker).chain(std::iter::repeat("…".into()));
        for (number, form) in gone.into_iter().zip(forms) {
            self.show(entry, number, TextBuf::from_utf8(form.into_bytes()));
        }
        self.texts[entry].omits = true;
        before - self.texts[entry].chars()
    }

    fn cut_to(&mut self, entry: usize, number: usize, chars: usize) -> usize {
        let texts = &mut self.texts[entry];
        let asked = texts.asked.clone().unwrap_or_default();
        let part = &mut texts.parts[number];
        if part.chars <= chars {
            return 0;
        }
        part.cap = self.options.limits.within(chars);
        let text = part.source.text();
        let form: Option<TextBuf> =
            part.cap.cut(text).map(|cut| cut_keeping_failures(text, cut, &asked.action));
        form.map_or(0, |form| self.show_less(entry, number, form))
    }
}
