//! Tells which results the agent must obey, and so must go on seeing whole.

mod conventions;
mod requests;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::action::Action;
use super::bytes::code_points;
use super::{failure, is_unchanged_stub};
use conventions::Kind;
pub use requests::is_question;
use requests::{Document, Requests};

/// In characters. A longer result is data, whatever it is called.
pub const LONGEST_INSTRUCTIONS: usize = 100_000;
/// How many of the latest documents a user's message may still turn into instructions.
const REMEMBERED_DOCUMENTS: usize = 256;
/// Up to this size, a failed read holds nothing but its error.
const LONGEST_ERROR: usize = 600;

/// One conversation, fed in transcript order.
///
/// Results with the same *subject* are copies of one document or plan, and the newest stands for all.
#[derive(Default)]
pub struct Instructions {
    requests: Requests,
    /// Results that are no instructions so far: the caller's number for each, and its subject.
    documents: std::collections::VecDeque<(usize, u64, Document)>,
    /// The size of the newest copy of each subject.
    sizes: FxHashMap<u64, usize>,
}

impl Instructions {
    /// Takes in a user's message. Returns the earlier results that it makes into instructions,
    /// oldest first, each with its subject.
    pub fn hear(&mut self, message: &[u8]) -> Vec<(usize, u64)> {
        self.requests.hear(message);
        let mut named = Vec::new();
        self.documents.retain(|(result, subject, document)| {
            let is_named = self.requests.ask_for(document);
            named.extend(is_named.then_some((*result, *subject)));
            !is_named
        });
        named
    }

    /// The subject of a result that the agent must obey. `result` is the caller's number for it.
    pub fn subject(
        &mut self,
        result: usize,
        action: &Action,
        text: &[u8],
        is_error: bool,
    ) -> Option<u64> {
        if text.len() > LONGEST_INSTRUCTIONS && code_points(text) > LONGEST_INSTRUCTIONS {
            return None;
        }
        let kind = conventions::kind(action, text);
        if kind == Some(Kind::Answer) {
            return Some(xxh3_64_with_seed(text, action.key));
        }
        let document = if kind.is_none() { Some(Document::of(action, text)?) } else { None };
        let failed = failure::has_failed(text, action, is_error, &[]);
        if (failed && text.len() <= LONGEST_ERROR) || is_unchanged_stub(action, text) {
            return None;
        }
        let subject = match kind {
            Some(Kind::Plan) if action.changes() || action.sources.is_empty() => action.tool,
            _ => action.key,
        };
        // A copy that broke off, or a mere receipt, stands only for others like it.
        let size = self.sizes.entry(subject).or_default();
        let is_partial = failed || 2 * text.len() < *size;
        *size = if is_partial { *size } else { text.len() };
        let subject = if is_partial { xxh3_64(&subject.to_le_bytes()) } else { subject };
        match document {
            Some(document) if !self.requests.ask_for(&document) => {
                if self.documents.len() == REMEMBERED_DOCUMENTS {
                    self.documents.pop_front();
                }
                self.documents.push_back((result, subject, document));
                None
            }
            _ => Some(subject),
        }
    }
}
