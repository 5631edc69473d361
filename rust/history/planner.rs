//! Decides when due edits are worth the cache and the thinking that they cost.
//!
//! All costs are in ordinary input tokens. docs/caching.md explains the rules.

use super::Cache;
use super::cache::CacheLedger;
use super::item::{Due, Item, Now, first_touched, last_before};

/// A run that has lasted `n` calls is expected to last `BASE + SLOPE * n` more.
const HORIZON_BASE: f64 = 10.0;
const HORIZON_SLOPE: f64 = 0.36;
/// If the run ends right after a batch, or at `SHORTEST_RUN` calls if that is later, its bill may
/// be this much above the bill with no compression.
const OVERSPEND: f64 = 0.04;
const SHORTEST_RUN: usize = 12;
/// The wider margin for a batch that should save `WORTH_THE_RISK` of the bill so far. A run of
/// large results could not afford one otherwise.
const WIDE_OVERSPEND: f64 = 0.08;
const WORTH_THE_RISK: f64 = 0.12;
/// A batch goes once the newest text that it rewrites costs less than this many calls' savings.
const PATIENCE: f64 = 8.0;
const CALLS_BETWEEN_BATCHES: usize = 3;
/// Giving up thinking of the open turn costs its tokens and this much more, and is not done again
/// for some calls. That of finished turns costs a share of the same.
const RESET_COST: f64 = 600.0;
const CALLS_BETWEEN_RESETS: usize = 16;
const FINISHED_SHARE: f64 = 0.25;
/// With no cache to make batches rare, it also waits until this many due tokens were sent in vain.
const WASTE_BEFORE_RESET: f64 = 20_000.0;

#[derive(Default)]
pub struct Advice {
    /// Send the due edits from this item on.
    pub start: Option<usize>,
    /// Where a breakpoint serves this batch, or the likely next one.
    pub anchor: Option<usize>,
}

#[derive(Default)]
pub struct Planner {
    waste: f64,
    last_batch: Option<usize>,
    last_reset: Option<usize>,
}

/// What a batch from some item on would do.
#[derive(Default)]
struct Batch {
    saved: f64,
    /// The thinking that it voids: of the open turn, and in all.
    open_thinking: f64,
    thinking: f64,
}

impl Planner {
    pub fn advise(&self, items: &[Item], due: &[Due], ledger: &CacheLedger, now: Now) -> Advice {
        let Some(newest) = due.last() else { return Advice::default() };
        let terms = ledger.terms;
        let (read, write, drops_thinking) = (terms.read, terms.write, terms.drops_thinking());
        // `sums[i]` is the tokens before item `i`.
        let mut total = 0.0;
        let mut sums = vec![0.0];
        sums.extend(items.iter().map(|item| {
            total += item.size(drops_thinking);
            total
        }));
        let cached = ledger.alive();

        let horizon = HORIZON_BASE + HORIZON_SLOPE * (now.calls + 1) as f64;
        let sure_calls = SHORTEST_RUN.saturating_sub(now.calls + 1) as f64;
        let bare_bill = ledger.bare_bill + ledger.bare_cost();
        let bare_by_then = bare_bill + read * sure_calls * ledger.bare_tokens;
        let preamble_cost = terms.preamble_tokens * if cached == 0 { write } else { read };
        let spared = ledger.bare_tokens - terms.preamble_tokens - total;

        let all_saved: f64 = due.iter().map(|due| due.tokens_saved).sum();
        let has_waited = |last: Option<usize>, calls: usize| {
            ledger.has_expired() || last.is_none_or(|last| now.calls - last >= calls)
        };
        let may_reset = has_waited(self.last_reset, CALLS_BETWEEN_RESETS)
            && (terms.cache != Cache::None || self.waste + all_saved >= WASTE_BEFORE_RESET);
        // What follows the last due edit is rewritten however few edits there are, so a batch waits
        // for a call at which that is small beside what waiting costs.
        let undue = sums[cached] - sums[cached.min(newest.index + 1)];
        let has_rested =
            terms.cache == Cache::None || has_waited(self.last_batch, CALLS_BETWEEN_BATCHES);
        let is_ripe = |saved: f64| has_rested && read * saved * PATIENCE >= (write - read) * undue;

        // Each due edit is tried as the start, from the newest back: an old, small one may cost
        // more than it is worth, and is then left for a later batch or for good.
        let turn_start = last_before(items, items.len(), |item| item.starts_turn).unwrap_or(0);
        let (mut best, mut wished) = ((0.0, Advice::default()), (f64::MIN, None));
        let mut batch = Batch::default();
        let (mut counted, mut readable, mut markable) = (items.len(), items.len(), items.len());
        for due in due.iter().rev() {
            let first = first_touched(items, due.index).min(counted);
            batch.saved += due.tokens_saved;
            for (index, item) in (first..).zip(&items[first..counted]) {
                if terms.loses_thinking() && item.has_valid_thinking() {
                    batch.thinking += item.thinking;
                    batch.open_thinking += if index > turn_start { item.thinking } else { 0.0 };
                }
            }
            counted = first;
            let end_of = |last: Option<usize>| last.map_or(0, |last| last + 1);
            readable = match cached {
                0 => 0,
                _ => end_of(last_before(items, readable.min(first), |it| {
                    ledger.is_readable(it, 0.0)
                })),
            };
            markable = end_of(last_before(items, markable.min(first), |item| item.markable));

            let removed = batch.saved + if drops_thinking { batch.thinking } else { 0.0 };
            let cost = |kept: usize| ledger.cost(sums[kept.min(cached)], total - removed);
            let gain = |kept: usize| {
                let extra = cost(kept) - ledger.cost(sums[cached], total);
                // Not writing the open turn's thinking again is no gain, or it would pay to lose it.
                let unearned = if drops_thinking { write * batch.open_thinking } else { 0.0 };
                read * batch.saved * horizon - extra - unearned - batch.thinking_cost()
            };
            if gain(markable) > wished.0 {
                wished = (gain(markable), markable.checked_sub(1));
            }
            let bill = ledger.bill + preamble_cost + cost(readable);
            let repaid = sure_calls * read * (removed + spared);
            let is_large = gain(readable) > WORTH_THE_RISK * bare_by_then;
            let margin = bare_by_then * if is_large { WIDE_OVERSPEND } else { OVERSPEND };
            let is_safe = write <= read || cached == 0 || bill - repaid <= bare_bill + margin;
            let keeps_pace = may_reset || batch.thinking == 0.0;
            if gain(readable) > best.0 && is_safe && is_ripe(batch.saved) && keeps_pace {
                let anchor = if cached == 0 { markable } else { readable }.checked_sub(1);
                best = (gain(readable), Advice { start: Some(due.index), anchor });
            }
        }
        if best.1.start.is_some() { best.1 } else { Advice { start: None, anchor: wished.1 } }
    }

    /// Books what a call left undone, or that it made a batch or gave up thinking.
    pub fn book(&mut self, now: Now, due: &[Due], was_batch: bool, was_reset: bool) {
        self.waste += due.iter().map(|due| due.tokens_saved).sum::<f64>();
        if was_batch && now.calls > 0 {
            self.last_batch = Some(now.calls);
        }
        if was_reset {
            (self.waste, self.last_reset) = (0.0, Some(now.calls));
        }
    }
}

impl Batch {
    fn thinking_cost(&self) -> f64 {
        let share = if self.open_thinking > 0.0 { 1.0 } else { FINISHED_SHARE };
        if self.thinking > 0.0 { self.open_thinking + share * RESET_COST } else { 0.0 }
    }
}
