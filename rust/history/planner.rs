//! Decides when due edits are worth the cache and the thinking that they cost.
//!
//! All costs are in ordinary input tokens. docs/caching.md explains the rules.

use super::item::{Due, Item, Now};
use super::thinking::Chain;
use super::{Cache, Role, Terms, Thinking};

/// A run that has lasted `n` calls is expected to last `BASE + SLOPE * n` more.
const HORIZON_BASE: f64 = 10.0;
const HORIZON_SLOPE: f64 = 0.3;
/// If the run ends right after a batch, or at `SHORTEST_RUN` calls if that is later, its bill may
/// be this much above the bill with no compression.
const OVERSPEND: f64 = 0.04;
const SHORTEST_RUN: usize = 12;
/// The wider margin for a batch that gives up thinking, and so is rare and large, or that should
/// save `WORTH_THE_RISK` of the bill so far. A run of large results could not afford one otherwise.
const WIDE_OVERSPEND: f64 = 0.08;
const WORTH_THE_RISK: f64 = 0.12;
/// A batch goes once the newest text that it rewrites costs less than this many calls' savings.
const PATIENCE: f64 = 5.0;
const CALLS_BETWEEN_BATCHES: usize = 3;
/// Giving up thinking costs its tokens and this much more, and is not done again for some calls.
const RESET_COST: f64 = 600.0;
const CALLS_BETWEEN_RESETS: usize = 16;
/// With no cache to make batches rare, it also waits until this many due tokens were sent in vain.
const WASTE_BEFORE_RESET: f64 = 20_000.0;
/// The provider looks for an entry within 20 blocks of a breakpoint, and a call adds up to four.
const LOOK_BACK_CALLS: usize = 4;
/// Past the first share of the window a sizeable batch goes whatever it costs; past the second, any.
const WINDOW_FILLING: f64 = 0.75;
const WINDOW_FULL: f64 = 0.9;
const SIZEABLE: f64 = 0.02;

#[derive(Default)]
pub struct Advice {
    /// Send the due edits from this item on.
    pub start: Option<usize>,
    /// Where a breakpoint serves this batch, or the likely next one.
    pub anchor: Option<usize>,
}

pub struct Planner {
    terms: Terms,
    /// How many items the last request left in the cache, and the one before it.
    cached: usize,
    cached_before: usize,
    /// The estimated bills so far, with our edits and without, and the size of the last bare request.
    bill: f64,
    bare_bill: f64,
    bare_tokens: f64,
    waste: f64,
    last_batch: Option<usize>,
    last_reset: Option<usize>,
    /// `sums[i]` is the tokens before item `i`. Kept only to spare the allocation.
    sums: Vec<f64>,
}

impl Planner {
    pub fn new(mut terms: Terms) -> Self {
        if terms.cache == Cache::None {
            (terms.read, terms.write) = (1.0, 1.0);
        }
        Self {
            terms,
            cached: 0,
            cached_before: 0,
            bill: 0.0,
            bare_bill: 0.0,
            bare_tokens: 0.0,
            waste: 0.0,
            last_batch: None,
            last_reset: None,
            sums: Vec::new(),
        }
    }

    /// Thinking that an edit loses is not written again, and is priced on its own.
    fn size(&self, item: &Item) -> f64 {
        item.tokens + if self.terms.thinking == Thinking::Free { item.thinking } else { 0.0 }
    }

    /// Whether a request can read a cache entry that ends on this item.
    fn is_readable(&self, item: &Item, now: Now) -> bool {
        let within = |calls| item.cached_at.is_some_and(|at| now.calls - at <= calls);
        match self.terms.cache {
            Cache::NoBreakpoint => within(LOOK_BACK_CALLS),
            Cache::OneBreakpoint | Cache::AllBreakpoints => {
                item.markable && within(self.terms.life)
            }
            _ => true,
        }
    }

    pub fn advise(
        &mut self,
        items: &[Item],
        due: &[Due],
        chain: &Chain,
        now: Now,
        head: f64,
    ) -> Advice {
        if due.is_empty() || !self.terms.batches() {
            return Advice::default();
        }
        let Terms { read, write, window, .. } = self.terms;
        let mut sums = std::mem::take(&mut self.sums);
        sums.clear();
        sums.push(0.0);
        let (mut total, mut bare) = (0.0, 0.0);
        for item in items {
            (total, bare) = (total + self.size(item), bare + self.bare_size(item));
            sums.push(total);
        }

        let horizon = HORIZON_BASE + HORIZON_SLOPE * (now.calls + 1) as f64;
        let sure_calls = SHORTEST_RUN.saturating_sub(now.calls + 1) as f64;
        let bare_by_then = self.bare_bill
            + self.cost(self.bare_tokens, bare)
            + self.cost(0.0, head)
            + read * (head * now.calls as f64 + sure_calls * (head + bare));
        let all_saved: f64 = due.iter().map(|due| due.tokens_saved).sum();
        let may_reset = (self.terms.cache != Cache::None
            || self.waste + all_saved >= WASTE_BEFORE_RESET)
            && self.last_reset.is_none_or(|last| now.calls - last >= CALLS_BETWEEN_RESETS);

        // What follows the last due edit is rewritten however few edits there are, so a batch waits
        // for a call at which that is small beside what waiting costs.
        let undue = sums[self.cached] - sums[self.cached.min(due[due.len() - 1].index + 1)];
        let has_rested = self.terms.cache == Cache::None
            || self.last_batch.is_none_or(|last| now.calls - last >= CALLS_BETWEEN_BATCHES);
        let is_ripe = |saved: f64| has_rested && read * saved * PATIENCE >= (write - read) * undue;

        // Each due edit is tried as the start, from the newest back: an old, small one may cost
        // more than it is worth, and is then left for a later batch or for good.
        let (mut best, mut wished) = ((0.0, Advice::default()), (f64::MIN, None));
        let (mut saved, mut lost) = (0.0, 0.0);
        let mut thinking = if self.terms.loses_thinking() { chain.valid() } else { &[] };
        let (mut readable, mut markable) = (items.len(), items.len());
        for due in due.iter().rev() {
            saved += due.tokens_saved;
            while let Some((&index, rest)) =
                thinking.split_last().filter(|(at, _)| **at >= due.index)
            {
                (lost, thinking) = (lost + items[index].thinking, rest);
            }
            let end_of = |limit: usize, test: &dyn Fn(&Item) -> bool| {
                items[..limit.min(due.index)].iter().rposition(test).map_or(0, |last| last + 1)
            };
            readable = end_of(readable, &|item| self.is_readable(item, now));
            markable = end_of(markable, &|item| item.markable);
            let extra_cost = |kept: usize| {
                self.cost(sums[kept.min(self.cached)], total - saved)
                    - self.cost(sums[self.cached], total)
            };
            let thinking_cost = if lost > 0.0 { lost + RESET_COST } else { 0.0 };
            let gain = |kept: usize| read * saved * horizon - extra_cost(kept) - thinking_cost;
            if gain(markable) > wished.0 {
                wished = (gain(markable), markable.checked_sub(1));
            }
            let repaid = sure_calls * read * (saved + bare - total);
            let is_large = lost > 0.0 || gain(readable) > WORTH_THE_RISK * bare_by_then;
            let margin = bare_by_then * if is_large { WIDE_OVERSPEND } else { OVERSPEND };
            let is_safe = write <= read
                || self.bill + extra_cost(readable) - repaid <= self.bare_bill + margin;
            if gain(readable) > best.0 && is_safe && is_ripe(saved) && (lost == 0.0 || may_reset) {
                let advice = Advice { start: Some(due.index), anchor: readable.checked_sub(1) };
                best = (gain(readable), advice);
            }
        }
        self.sums = sums;

        let kept_thinking: f64 = thinking.iter().map(|&index| items[index].thinking).sum();
        let fill = (head + total + lost + kept_thinking) / window;
        if fill > WINDOW_FULL || fill > WINDOW_FILLING && all_saved > SIZEABLE * window {
            return Advice { start: Some(due[0].index), anchor: readable.checked_sub(1) };
        }
        if best.1.start.is_some() { best.1 } else { Advice { start: None, anchor: wished.1 } }
    }

    fn bare_size(&self, item: &Item) -> f64 {
        self.size(item) - item.tokens + item.original_tokens
    }

    fn cost(&self, cached: f64, total: f64) -> f64 {
        self.terms.read * cached + self.terms.write * (total - cached)
    }

    /// Books what a call leaves undone, or that it gave up thinking.
    pub fn note_thinking(&mut self, now: Now, due: &[Due], was_reset: bool) {
        self.waste += due.iter().map(|due| due.tokens_saved).sum::<f64>();
        if was_reset {
            (self.waste, self.last_reset) = (0.0, Some(now.calls));
        }
    }

    /// Books a request whose first changed item is `changed`, and returns our breakpoint.
    pub fn sent(
        &mut self,
        items: &mut [Item],
        now: Now,
        changed: Option<usize>,
        anchor: Option<usize>,
    ) -> Option<usize> {
        if !self.terms.batches() {
            return None;
        }
        let mut kept = self.cached;
        if let Some(first) = changed {
            self.last_batch = Some(now.calls).filter(|&calls| calls > 0);
            let readable = items[..first].iter().rposition(|item| self.is_readable(item, now));
            kept = kept.min(readable.map_or(0, |last| last + 1));
            items[first..].iter_mut().for_each(|item| item.cached_at = None);
        }
        let (mut read, mut total, mut bare) = (0.0, 0.0, 0.0);
        for (index, item) in items.iter().enumerate() {
            (total, bare) = (total + self.size(item), bare + self.bare_size(item));
            read = if index < kept { total } else { read };
        }
        self.bill += self.cost(read, total);
        self.bare_bill += self.cost(self.bare_tokens, bare);
        self.bare_tokens = bare;

        let end = items.iter().rposition(|item| item.role != Role::Hint).map_or(0, |last| last + 1);
        (self.cached_before, self.cached) = (self.cached, end);
        let has_breakpoint =
            matches!(self.terms.cache, Cache::OneBreakpoint | Cache::AllBreakpoints);
        let breakpoint = anchor.filter(|_| has_breakpoint);
        for index in [breakpoint, end.checked_sub(1)].into_iter().flatten() {
            items[index].cached_before = items[index].cached_at.replace(now.calls);
        }
        breakpoint
    }

    /// Amends the request just booked so that it does not write what the `next` call's batch will
    /// replace. Returns its last breakpoint, if that can be done without losing a read.
    pub fn hold_back(&mut self, items: &mut [Item], now: Now, next: &Advice) -> Option<usize> {
        let start = next.start?;
        let last = items[..start.max(self.cached_before)].iter().rposition(|item| item.markable)?;
        let stays_alive = |item: &Item| {
            let at =
                if item.cached_at == Some(now.calls) { item.cached_before } else { item.cached_at };
            at.is_some_and(|at| now.calls - at < self.terms.life)
        };
        let loses_anchor = next.anchor.is_some_and(|at| at < last && !stays_alive(&items[at]));
        if last + 1 < self.cached_before || last + 1 >= self.cached || loses_anchor {
            return None;
        }
        let unwritten: f64 = items[last + 1..self.cached].iter().map(|item| self.size(item)).sum();
        self.bill -= (self.terms.write - 1.0) * unwritten;
        items[self.cached - 1].cached_at = None;
        items[last].cached_at = Some(now.calls);
        self.cached = last + 1;
        Some(last)
    }
}
