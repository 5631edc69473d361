use super::*;

pub const TERMS: Terms = Terms {
    cache: Cache::OneBreakpoint,
    read: 0.1,
    write: 1.25,
    life: 300.0,
    thinking: Thinking::Free,
    preamble_tokens: 0.0,
    window: f64::INFINITY,
    price_tier: f64::INFINITY,
    counter: Counter::Estimate,
    token_ratio: 1.0,
};
