//! Which thinking is still valid.
//!
//! A block needs the prefix that it was made under, and the same block before it. So the valid
//! blocks form a stack: an edit pops those after it, and each new reply pushes its own.

use std::mem::take;

use super::item::{Item, Thought};
use super::{Record, Thinking};

#[derive(Default)]
pub struct Chain {
    /// The messages whose thinking has become void since the last plan.
    voided: Vec<usize>,
    /// The key of the latest reply that has thinking.
    newest: Option<u64>,
    /// What the thinking of the reply being read starts as.
    next: Thought,
}

impl Chain {
    pub fn has_begun(&self) -> bool {
        self.newest.is_some()
    }

    /// Takes note of a reply to a request whose messages now hash to `prefix`.
    ///
    /// `may_differ` tells whether other options could have made another request of them.
    pub fn replied(
        &mut self,
        items: &mut [Item],
        prefix: u64,
        record: Option<&Record>,
        may_differ: bool,
    ) {
        let Some(record) = record else {
            self.next = if may_differ { Thought::Unvouched } else { Thought::Valid };
            return;
        };
        // If the prefix differs, someone else has changed what the reply was made under.
        self.next = if record.prefix == prefix { Thought::Valid } else { Thought::Void };
        if record.recovered || record.prefix == prefix {
            let is_last_sent = |it: &Item| it.has_valid_thinking() && Some(it.key) == record.after;
            let sent = items.iter().rposition(is_last_sent);
            self.void(&mut items[sent.map_or(0, |last| last + 1)..]);
        }
    }

    pub fn add(&mut self, item: &mut Item, thinking: Thinking) {
        self.newest = Some(item.key);
        item.thought = match (self.next, thinking) {
            (Thought::Unvouched, Thinking::Strict) | (_, Thinking::Refused) => Thought::Void,
            (next, _) => next,
        };
        self.voided.extend(item.entry.filter(|_| item.thought == Thought::Void));
    }

    /// Voids the thinking of these items, and returns how many tokens that was.
    pub fn void(&mut self, items: &mut [Item]) -> f64 {
        let mut lost = 0.0;
        for item in items.iter_mut().filter(|item| item.has_valid_thinking()) {
            item.thought = Thought::Void;
            self.voided.extend(item.entry);
            lost += item.thinking;
        }
        lost
    }

    pub fn take_voided(&mut self) -> Vec<usize> {
        take(&mut self.voided)
    }

    /// The key of the last reply whose thinking is in the request.
    pub fn last_sent(&self, items: &[Item], drops_thinking: bool) -> Option<u64> {
        let newest = self.newest?;
        if !drops_thinking {
            return Some(newest);
        }
        items.iter().rfind(|item| item.has_valid_thinking()).map(|item| item.key)
    }
}
