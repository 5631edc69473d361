//! The steps of a request: each reply with its results, which a fold takes whole or not at all.

use super::Role;
use super::item::{Hold, Item, Now};

pub struct Step {
    /// Its reply and results, and the hints that came before the reply.
    pub items: Vec<usize>,
    pub tokens: f64,
    /// It has no result, as a reply to the user has none.
    is_answer: bool,
    must_stay: bool,
}

pub struct Steps(Vec<Step>);

impl Steps {
    pub fn of(items: &[Item], now: Now, drops_thinking: bool) -> Self {
        let (mut steps, mut hints) = (Vec::<Step>::new(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            if item.starts_step {
                let items = std::mem::take(&mut hints);
                steps.push(Step { items, tokens: 0.0, is_answer: true, must_stay: false });
            }
            match (item.role, steps.last_mut()) {
                (Role::Hint, _) if item.hold == Hold::Free => hints.push(index),
                (Role::Reply | Role::Result, Some(step)) => {
                    step.items.push(index);
                    step.tokens += item.size(drops_thinking);
                    step.is_answer &= item.role == Role::Reply;
                    step.must_stay |= item.hold != Hold::Free || item.is_unseen(now);
                }
                _ => {}
            }
        }
        Self(steps)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Those that a fold takes if it `keeps` this many of the latest. The last always stays.
    pub fn foldable(&self, keeps: usize, answers: bool) -> impl Iterator<Item = &Step> {
        let older = &self.0[..self.0.len().saturating_sub(keeps.max(1))];
        older.iter().filter(move |step| !step.must_stay && (answers || !step.is_answer))
    }

    pub fn foldable_tokens(&self, keeps: usize, answers: bool) -> f64 {
        self.foldable(keeps, answers).map(|step| step.tokens).sum()
    }
}
