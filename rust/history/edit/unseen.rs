//! The last resort: cutting results that the model has yet to see.

use super::Editor;
use super::parts::Part;
use crate::history::Source;
use crate::history::item::{Hold, Item, Now};
use crate::text::TextBuf;
use crate::tools::cut_keeping_failures;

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

    /// Returns the first item that changed.
    pub fn cut_unseen(&mut self, items: &mut [Item], now: Now, chars: usize) -> Option<usize> {
        let mut first_changed = None;
        for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| may_cut(item, now)) {
            let has_changed = self.change(item, |editor, entry, item| {
                for number in 0..editor.texts[entry].parts.len() {
                    let shorter = editor.cut_to(entry, number, chars);
                    editor.texts[entry].count(false, shorter, &mut editor.outbox.saved);
                    item.can_shrink |= shorter > 0;
                }
            });
            first_changed = first_changed.or(has_changed.then_some(index));
        }
        first_changed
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
