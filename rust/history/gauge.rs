//! Turns our count of a request into the provider's, by the usage that it has reported.

use super::{Counter, Terms};

/// The assumed ratio counts for as much as this many tokens of reported growth.
const PRIOR_TOKENS: f64 = 1000.0;
/// Growth at a ratio outside this range has another cause, such as a change of tools.
const PLAUSIBLE: std::ops::Range<f64> = 0.4..3.0;
/// A report this many times what was expected may sum the rounds of a provider's own tool.
const SPIKE: f64 = 1.6;
const SHORTFALL_FADING: f64 = 0.9;

pub struct Gauge {
    /// How far our count of new text may be off.
    error: f64,
    /// The growth from one report to the next, in our tokens and in the provider's.
    ours: f64,
    theirs: f64,
    /// Our count and the provider's at the last report that was believed.
    last: Option<(f64, f64)>,
    doubted: bool,
    /// By how much reports have lately exceeded what was expected.
    shortfall: f64,
}

impl Gauge {
    pub fn new(terms: Terms) -> Self {
        let error = if terms.counter == Counter::Exact { 0.05 } else { 0.15 };
        let theirs = PRIOR_TOKENS * terms.token_ratio;
        Self { error, ours: PRIOR_TOKENS, theirs, last: None, doubted: false, shortfall: 0.0 }
    }

    pub fn ratio(&self) -> f64 {
        self.theirs / self.ours
    }

    pub fn report(&mut self, counted: f64, reported: f64) {
        let is_spike = self.last.is_some() && reported > SPIKE * self.likely(counted);
        self.doubted = is_spike && !self.doubted;
        if self.doubted || reported < counted / 4.0 {
            return;
        }
        let shortfall = self.last.map_or(0.0, |_| reported - self.likely(counted));
        self.shortfall = shortfall.max(SHORTFALL_FADING * self.shortfall);
        if let Some((ours, theirs)) = self.last.replace((counted, reported)) {
            let (ours, theirs) = (counted - ours, reported - theirs);
            if ours > 0.0 && PLAUSIBLE.contains(&(theirs / ours)) {
                (self.ours, self.theirs) = (self.ours + ours, self.theirs + theirs);
            }
        }
    }

    /// The preamble has changed since the last report, so that cannot show that we count too much.
    pub fn doubt_surplus(&mut self) {
        let ratio = self.ratio();
        self.last = self.last.map(|(ours, theirs)| (ours, theirs.max(ours * ratio)));
    }

    pub fn likely(&self, counted: f64) -> f64 {
        let (ours, theirs) = self.last.unwrap_or_default();
        theirs + (counted - ours) * self.ratio()
    }

    /// The largest count of ours that is sure to stay within `limit` of the provider's tokens.
    pub fn room(&self, limit: f64) -> f64 {
        let (ours, theirs) = self.last.unwrap_or_default();
        let sure = (0.98 * limit - self.shortfall).max(0.85 * limit);
        let spare = (sure - theirs) / self.ratio();
        ours + spare / if spare > 0.0 { 1.0 + self.error } else { 1.0 - self.error }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::tests::TERMS;

    fn fed(real: impl Fn(f64) -> f64) -> Gauge {
        let mut gauge = Gauge::new(TERMS);
        (1..=20)
            .map(|call| f64::from(call) * 2000.0)
            .for_each(|ours| gauge.report(ours, real(ours)));
        gauge
    }

    #[test]
    fn it_learns_a_hidden_preamble_and_another_tokenizer() {
        let real = |ours| 9000.0 + 1.4 * ours;
        let gauge = fed(real);
        assert!((gauge.likely(50_000.0) / real(50_000.0) - 1.0).abs() < 0.01);
        for limit in [40_000.0, 100_000.0] {
            assert!((0.85 * limit..limit).contains(&real(gauge.room(limit))));
        }
    }

    #[test]
    fn it_believes_no_lone_spike_and_no_token_count() {
        let mut gauge = fed(|ours| ours);
        gauge.report(41_000.0, 200_000.0);
        gauge.report(42_000.0, 1.0);
        assert!((gauge.likely(43_000.0) - 43_000.0).abs() < 10.0);
    }
}
