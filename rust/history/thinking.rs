//! Which thinking is still valid.
//!
//! A block needs the prefix that it was made under, and the same block before it. So the valid
//! blocks form a stack: an edit pops those after it, and each new reply pushes its own.

use std::mem::take;

use super::item::Item;
use super::{Record, Thinking};

#[derive(Default)]
pub struct Chain {
    valid: Vec<usize>,
    dropped: Vec<usize>,
    newest: Option<usize>,
    /// Someone else has changed what the latest reply was made under.
    reply_is_unbound: bool,
}

impl Chain {
    pub fn valid(&self) -> &[usize] {
        &self.valid
    }

    pub fn has_begun(&self) -> bool {
        self.newest.is_some()
    }

    /// Takes note of a reply to a request whose messages now hash to `prefix`.
    pub fn replied(&mut self, prefix: u64, record: Option<Record>, items: &[Item]) {
        self.reply_is_unbound = record.is_some_and(|record| record.prefix != prefix);
        let Some(record) = record else { return };
        if record.recovered || !self.reply_is_unbound {
            let sent = self.valid.iter().rposition(|&index| Some(items[index].key) == record.after);
            self.dropped.extend(self.valid.drain(sent.map_or(0, |last| last + 1)..));
        }
    }

    pub fn add(&mut self, index: usize) {
        self.newest = Some(index);
        if self.reply_is_unbound { &mut self.dropped } else { &mut self.valid }.push(index);
    }

    /// Drops the thinking from item `first` on, and returns how many tokens that was.
    pub fn invalidate(&mut self, first: usize, items: &[Item]) -> f64 {
        let lost = self.valid.split_off(self.valid.partition_point(|&index| index < first));
        self.dropped.extend(&lost);
        lost.iter().map(|&index| items[index].thinking).sum()
    }

    /// The replies whose thinking has to be left out, and was not at the last plan.
    pub fn take_dropped(&mut self, thinking: Thinking) -> Vec<usize> {
        let dropped = take(&mut self.dropped);
        match thinking {
            Thinking::Free | Thinking::Fragile => Vec::new(),
            Thinking::Bound => dropped,
            Thinking::Refused => [dropped, take(&mut self.valid)].concat(),
        }
    }

    pub fn last_sent(&self, thinking: Thinking) -> Option<usize> {
        match thinking {
            Thinking::Free | Thinking::Fragile => self.newest,
            Thinking::Bound => self.valid.last().copied(),
            Thinking::Refused => None,
        }
    }
}
