//! The texts of a message: their originals, the size of their present forms, and what that saved.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::history::item::mix;
use crate::history::{Counter, Message, Source, ToolCall};
use crate::text::Text;
use crate::text::truncate::Limits;
use crate::tools::Action;

const BLOCK_OVERHEAD_TOKENS: f64 = 4.0;

/// A message counts once, however often it is edited or sent.
#[derive(Clone, Default, PartialEq)]
pub struct Saved {
    pub compressions: usize,
    pub chars: usize,
    pub word_compressions: usize,
    pub word_chars: usize,
    pub grade_reuses: usize,
    pub is_batch: bool,
    pub thinking_tokens: usize,
    pub images: usize,
    pub folded_steps: usize,
    /// Results that the agent asked for again after they had been shortened.
    pub asked_again: usize,
}

pub struct Part<S> {
    pub source: S,
    /// The limits for its first send.
    pub cap: Limits,
    pub digest_id: Option<usize>,
    pub first_tokens: f64,
    pub hash: u64,
    pub chars: usize,
    pub tokens: f64,
}

impl<S: Source> Part<S> {
    pub fn new(source: S, counter: Counter) -> Self {
        let text = source.text();
        let (hash, chars, tokens) = (text.hash(), text.len(), counter.tokens(text));
        let cap = Limits { threshold: usize::MAX, head: 0, tail: 0 };
        Self { source, cap, digest_id: None, first_tokens: tokens, hash, chars, tokens }
    }

    /// Takes on a new form, and returns how many characters shorter that is.
    pub fn replace(&mut self, text: Text<'_>, counter: Counter) -> usize {
        let before = self.chars;
        (self.hash, self.chars, self.tokens) = (text.hash(), text.len(), counter.tokens(text));
        before.saturating_sub(self.chars)
    }
}

/// A tool call, as far as its result and a fold's note need it.
#[derive(Default)]
pub struct Asked {
    pub action: Action,
    /// The tool and the start of its arguments.
    pub label: Vec<u8>,
    pub digest_id: Option<usize>,
}

pub struct Texts<S> {
    pub parts: Vec<Part<S>>,
    /// A hash of what is not text.
    pub frame: u64,
    /// For a result: its call, and how it went.
    pub asked: Option<Arc<Asked>>,
    pub is_error: bool,
    pub images: usize,
    pub recall_id: String,
    /// Some of it is no longer shown.
    pub omits: bool,
    pub compressed: bool,
    pub thinned: bool,
    /// Counted when it is first sent: what its first form saved, and whether it was asked again.
    pub first_saving: usize,
    pub is_repeat: bool,
}

impl<S> Texts<S> {
    /// The line that ends a shortened form. Empty if there is no recall tool.
    pub fn recall_footer(&self) -> String {
        match &self.recall_id[..] {
            "" => String::new(),
            id => format!("\n[recall id: {id}]"),
        }
    }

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
pub fn frame<S>(message: &Message<S>, counter: Counter) -> (u64, f64) {
    let mut hash = mix(message.role as u64, message.result.call_id);
    let mut tokens = BLOCK_OVERHEAD_TOKENS + message.other_tokens + message.result.image_tokens;
    for ToolCall { id, tool, args } in &message.reply.calls {
        hash = xxh3_64_with_seed(tool.as_bytes(), mix(hash, *id));
        tokens += BLOCK_OVERHEAD_TOKENS + 2.0;
        // A sum, as a store may hand the keys back in another order.
        for (key, value) in args {
            hash =
                hash.wrapping_add(xxh3_64_with_seed(value, xxh3_64_with_seed(key.as_bytes(), 0)));
            tokens += 4.0 + argument_tokens(value, counter);
        }
    }
    (hash, tokens)
}

/// An argument is sent as JSON, whose escapes cost more than what they stand for.
fn argument_tokens(utf8: &[u8], counter: Counter) -> f64 {
    let escapes = memchr::memchr2_iter(b'\n', b'"', utf8).count();
    let tokens = match utf8.is_ascii() {
        true => counter.tokens(Text::Ascii(utf8)),
        false => counter.tokens(crate::text::TextBuf::from_utf8(utf8.to_vec()).as_text()),
    };
    tokens + 0.5 * escapes as f64
}
