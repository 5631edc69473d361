//! What the provider's cache holds, and the bill so far with our edits and without.
//!
//! All costs are in ordinary input tokens.

use super::item::{Item, last_before};
use super::{Cache, Role, Terms};

/// Calls with no time are taken to be this many seconds apart. No call is taken to come sooner, so
/// that a run without pauses is planned alike with times and without.
const CALL_SECONDS: f64 = 15.0;
/// The provider looks for an entry within 20 blocks of a breakpoint, and a call adds up to four.
const LOOK_BACK_CALLS: usize = 4;
/// A shorter gap, or a smaller prefix, shows nothing of how long entries live.
const TELLING_SECONDS: f64 = 120.0;
const TELLING_TOKENS: f64 = 2048.0;

/// One request, in our tokens, beside the same request with no edits.
#[derive(Clone, Copy, Default)]
pub struct Forecast {
    pub tokens: f64,
    pub read: f64,
    pub bare_tokens: f64,
    pub bare_read: f64,
}

pub struct CacheLedger {
    pub terms: Terms,
    clock: f64,
    gap: f64,
    last_at: Option<u64>,
    /// The clock at each of the latest calls, the newest first.
    times: [f64; LOOK_BACK_CALLS],
    /// How many items the last request left in the cache, and the one before it.
    pub cached: usize,
    cached_before: usize,
    pub bill: f64,
    pub bare_bill: f64,
    /// The size of the request with no edits.
    pub bare_tokens: f64,
    last: Forecast,
    /// What the last request would have read if nothing had expired.
    unchanged: f64,
    has_read: bool,
}

impl CacheLedger {
    pub fn new(mut terms: Terms) -> Self {
        if terms.cache == Cache::None {
            (terms.read, terms.write) = (1.0, 1.0);
        }
        Self {
            terms,
            clock: 0.0,
            gap: 0.0,
            last_at: None,
            times: [0.0; _],
            cached: 0,
            cached_before: 0,
            bill: 0.0,
            bare_bill: 0.0,
            bare_tokens: terms.preamble_tokens,
            last: Forecast::default(),
            unchanged: 0.0,
            has_read: false,
        }
    }

    /// Moves on to a call that is made at this time.
    pub fn advance(&mut self, at: Option<u64>) {
        let gap = at.zip(self.last_at).map_or(0, |(at, last)| at.saturating_sub(last));
        (self.gap, self.last_at) = (CALL_SECONDS.max(gap as f64), at);
        self.times.rotate_right(1);
        self.times[0] = self.clock;
        self.clock += self.gap;
    }

    /// Whether every entry has expired, so that all is written again and any edit is free.
    pub fn has_expired(&self) -> bool {
        self.gap >= self.terms.life && self.terms.cache != Cache::None
    }

    /// How many items the request can read if none is edited.
    pub fn alive(&self) -> usize {
        if self.has_expired() { 0 } else { self.cached }
    }

    /// Whether an entry that ends on this item can be read, now and for `spare` of its lifetime.
    pub fn is_readable(&self, item: &Item, spare: f64) -> bool {
        let since = |start: f64| item.cached_at.is_some_and(|at| at > start);
        let oldest = self.clock - self.terms.life * (1.0 - spare);
        match self.terms.cache {
            Cache::NoBreakpoint => since(oldest.max(self.times[LOOK_BACK_CALLS - 1] - 1.0)),
            Cache::OneBreakpoint | Cache::AllBreakpoints => item.markable && since(oldest),
            _ => !self.has_expired(),
        }
    }

    pub fn size(&self, items: &[Item]) -> f64 {
        let drops_thinking = self.terms.drops_thinking();
        self.terms.preamble_tokens + items.iter().map(|item| item.size(drops_thinking)).sum::<f64>()
    }

    pub fn cost(&self, read: f64, tokens: f64) -> f64 {
        self.terms.read * read + self.terms.write * (tokens - read)
    }

    /// What the request with no edits would cost.
    pub fn bare_cost(&self) -> f64 {
        self.cost(self.bare_read(), self.bare_tokens)
    }

    fn bare_read(&self) -> f64 {
        if self.has_expired() { 0.0 } else { self.last.bare_tokens }
    }

    /// The bill as a share of that with no edits, if a request of `tokens` changed item `first`.
    pub fn share_after(&self, items: &[Item], first: usize, tokens: f64) -> f64 {
        let kept = self.kept(items, Some(first));
        let read = if self.has_expired() { 0.0 } else { self.size(&items[..kept]) };
        (self.bill + self.cost(read, tokens)) / (self.bare_bill + self.bare_cost())
    }

    /// How many items a request reads from the cache, if `changed` is its first changed one.
    fn kept(&self, items: &[Item], changed: Option<usize>) -> usize {
        let readable = |first| last_before(items, first, |item| self.is_readable(item, 0.0));
        let end = changed.map_or(usize::MAX, |first| readable(first).map_or(0, |last| last + 1));
        self.alive().min(end)
    }

    /// Books a request whose first changed item is `changed`.
    pub fn book(
        &mut self,
        items: &mut [Item],
        changed: Option<usize>,
        breakpoint: Option<usize>,
    ) -> Forecast {
        let same = self.cached.min(changed.unwrap_or(usize::MAX));
        let kept = self.kept(items, changed);
        if let Some(first) = changed {
            items[first..].iter_mut().for_each(|item| item.cached_at = None);
        }
        let is_cold = self.has_expired() || self.last.tokens == 0.0;
        let read = if is_cold { 0.0 } else { self.size(&items[..kept]) };
        self.unchanged = if same == kept && !is_cold { read } else { self.size(&items[..same]) };
        let tokens = self.size(items);
        self.bill += self.cost(read, tokens);
        self.bare_bill += self.bare_cost();
        self.last =
            Forecast { tokens, read, bare_tokens: self.bare_tokens, bare_read: self.bare_read() };

        let end = last_before(items, items.len(), |item| item.role != Role::Hint);
        (self.cached_before, self.cached) = (self.alive(), end.map_or(0, |last| last + 1));
        for index in [breakpoint, end].into_iter().flatten() {
            items[index].cached_before = items[index].cached_at.replace(self.clock);
        }
        self.last
    }

    /// Corrects the lifetime by what the last request really read, in our tokens.
    pub fn observe(&mut self, read: f64) {
        // Other conversations keep the preamble alive, where the cache is the account's.
        let own = |tokens: f64| tokens - self.terms.preamble_tokens;
        let is_telling = own(self.unchanged) >= TELLING_TOKENS;
        let was_alive = own(read) > own(self.unchanged) / 2.0;
        if self.has_expired() && is_telling && was_alive {
            self.terms.life = 2.0 * self.gap;
        } else if !self.has_expired() && self.gap >= TELLING_SECONDS && self.has_read {
            let expected = own(self.last.read);
            if expected >= TELLING_TOKENS && own(read) < expected / 4.0 {
                self.terms.life = self.gap;
            }
        }
        self.has_read |= read > 0.0;
    }

    /// Amends the request just booked so that it does not write what the next call's batch will
    /// replace from `start` on. Returns its last breakpoint, if that loses no read.
    pub fn hold_back(
        &mut self,
        items: &mut [Item],
        start: usize,
        anchor: Option<usize>,
    ) -> Option<usize> {
        let last = last_before(items, start.max(self.cached_before), |item| item.markable)?;
        let stays_alive = |item: &Item| {
            let is_new = item.cached_at == Some(self.clock);
            let at = if is_new { item.cached_before } else { item.cached_at };
            at.is_some_and(|at| self.clock + CALL_SECONDS - at < self.terms.life)
        };
        let loses_anchor = anchor.is_some_and(|at| at < last && !stays_alive(&items[at]));
        if last + 1 < self.cached_before || last + 1 >= self.cached || loses_anchor {
            return None;
        }
        let unwritten = self.size(&items[last + 1..self.cached]) - self.terms.preamble_tokens;
        self.bill -= (self.terms.write - 1.0) * unwritten;
        items[self.cached - 1].cached_at = None;
        items[last].cached_at = Some(self.clock);
        self.cached = last + 1;
        Some(last)
    }

    /// As it would be at the next call, if that came soon and added nothing.
    pub fn next(&self) -> Self {
        let mut next = Self { ..*self };
        next.advance(None);
        next
    }
}
