//! The texts of a message: their originals, the size of their present forms, and what that saved.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::item::mix;
use super::{Message, Source};
use crate::text::truncate::Limits;
use crate::text::{Text, TextBuf};

const BLOCK_OVERHEAD_TOKENS: f64 = 4.0;

/// A message counts once, however often it is edited or sent.
#[derive(Clone, Default, PartialEq)]
pub struct Saved {
    pub compressions: usize,
    pub chars: usize,
    pub word_compressions: usize,
    pub word_chars: usize,
    pub grade_reuses: usize,
    pub batches: usize,
    pub thinking_tokens: usize,
}

pub struct Part<S> {
    pub source: S,
    /// The limits for its first send.
    pub cap: Limits,
    pub digest_id: Option<usize>,
    pub first_tokens: f64,
    hash: u64,
    pub chars: usize,
    pub tokens: f64,
}

impl<S: Source> Part<S> {
    pub fn new(source: S) -> Self {
        let text = source.text();
        let (hash, chars, tokens) = (text.hash(), text.len(), text.estimated_tokens());
        let cap = Limits { threshold: usize::MAX, head: 0, tail: 0 };
        Self { source, cap, digest_id: None, first_tokens: tokens, hash, chars, tokens }
    }

    /// Takes on a new form, and returns how many characters shorter that is.
    pub fn replace(&mut self, form: &TextBuf) -> usize {
        let (text, before) = (form.as_text(), self.chars);
        (self.hash, self.chars, self.tokens) = (text.hash(), text.len(), text.estimated_tokens());
        before.saturating_sub(self.chars)
    }
}

pub struct Texts<S> {
    pub parts: Vec<Part<S>>,
    /// A hash of what is not text, and is never edited.
    pub frame: u64,
    pub compressed: bool,
    pub thinned: bool,
    /// What its first form saved, which is counted when it is first sent.
    pub first_saving: usize,
}

impl<S> Texts<S> {
    pub fn hash(&self) -> u64 {
        let texts = self.parts.iter().filter(|part| part.chars > 0);
        texts.fold(self.frame, |hash, part| mix(hash, part.hash))
    }

    pub fn chars(&self) -> usize {
        self.parts.iter().map(|part| part.chars).sum()
    }

    pub fn tokens(&self) -> f64 {
        self.parts.iter().map(|part| part.tokens).sum()
    }

    pub fn count(&mut self, by_words: bool, chars: usize, saved: &mut Saved) {
        let (counted, messages, total) = if by_words {
            (&mut self.thinned, &mut saved.word_compressions, &mut saved.word_chars)
        } else {
            (&mut self.compressed, &mut saved.compressions, &mut saved.chars)
        };
        *messages += usize::from(chars > 0 && !std::mem::replace(counted, true));
        *total += chars;
    }
}

/// The hash and the tokens of all that is not text in a message.
pub fn frame<S>(message: &Message<S>) -> (u64, f64) {
    let (mut hash, mut tokens) = (mix(message.role as u64, message.call_id), BLOCK_OVERHEAD_TOKENS);
    for call in &message.calls {
        hash = xxh3_64_with_seed(call.tool.as_bytes(), mix(hash, call.id));
        tokens += BLOCK_OVERHEAD_TOKENS;
        // A sum, as a store may hand the keys back in another order.
        for (key, value) in &call.args {
            hash =
                hash.wrapping_add(xxh3_64_with_seed(value, xxh3_64_with_seed(key.as_bytes(), 0)));
            tokens += 2.0 + Text::Ascii(value).estimated_tokens();
        }
    }
    (hash, tokens)
}
