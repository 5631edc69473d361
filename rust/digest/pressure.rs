//! How hard a digest is to be. A price is the least chance of use, in each model call, for which a
//! token is kept.
//!
//! The prices were set on tasks left out of training. docs/strategies.md has the figures.

use super::conversation::Conversation;
use super::{SMALL_RESULT_AGE, Stored};

/// For the sake of a name or a number, and of a line that the agent may quote.
const FACT_PRICE: f32 = 3.3e-5;
const QUOTE_PRICE: f32 = 0.86e-5;
/// What a batch keeps is written to the cache again, and is seldom cut further.
const BATCHED_FACT_FACTOR: f32 = 1.25;
const BATCHED_QUOTE_FACTOR: f32 = 6.0;
/// An agent that only answers a question seldom quotes code as an edit must.
const QUESTION_FACTOR: f32 = 2.5;
/// The length of a run, and the code read lately, at which the prices hold as they are.
const USUAL_CALLS: f32 = 20.0;
const USUAL_READING_BYTES: f32 = 48_000.0;
/// The size of an unfamiliar tool's digest: no more than the default head and tail.
const ANSWER_BYTES: f32 = 1600.0;

#[derive(Clone, Copy)]
pub struct Pressure {
    /// 1 at the default strength, in a window with room to spare.
    pub hardness: f32,
    pub fact_price: f32,
    pub quote_price: f32,
    pub answer_bytes: f32,
}

impl Pressure {
    pub fn on(conversation: &Conversation, result: &Stored, hardness: f32, batched: bool) -> Self {
        let age = (conversation.turn - result.turn) as f32;
        // A run that has lasted long will go on for long, and pays for each token many times.
        let length = (conversation.turn as f32 / USUAL_CALLS).min(5.0).sqrt();
        let (fact_factor, quote_factor) = if batched {
            (BATCHED_FACT_FACTOR, BATCHED_QUOTE_FACTOR * length)
        } else {
            // The next stage can cut further at no cost, but nothing brings a passage back whole.
            (1.0, length.sqrt() * (4.0 + age) / 14.5)
        };
        // The more code the agent reads, the less of it will it quote.
        let reading = conversation.code_read / USUAL_READING_BYTES;
        let crowding = reading.max(1.0) * (reading / 1.5).max(1.0);
        let only_answers = conversation.was_asked_question && conversation.edits == 0;
        let quote_factor = quote_factor * if only_answers { QUESTION_FACTOR } else { 1.0 };
        let fading = (age / SMALL_RESULT_AGE as f32).max(1.0);
        let bytes_per_char = result.outline.text.len() as f32 / result.chars as f32;
        Self {
            hardness,
            fact_price: FACT_PRICE * hardness * fact_factor,
            quote_price: QUOTE_PRICE * hardness * quote_factor * crowding,
            answer_bytes: ANSWER_BYTES * bytes_per_char.sqrt() / hardness / fading,
        }
    }
}
