//! Fingerprints and similarity of steps, and the detectors that the monitors share.

mod behaviours;
mod call;
mod detectors;
mod lessons;
mod outcome;
mod thought;
mod trajectory;
mod volatile;
mod waiting;
mod words;

pub use crate::tools::{Tools, may_check};
pub use call::{Argument, Call};
pub use detectors::{Finding, Limits};
pub use lessons::Lesson;
pub use thought::difficulty;
pub use trajectory::Trajectory;
pub use words::Words;

use std::borrow::Cow;

use crate::text::Text;

/// How much of a call or of an error is kept for quoting.
const QUOTE_BYTES: usize = 400;

/// At most the first `chars` of a text, as UTF-8.
fn head(text: Text<'_>, chars: usize) -> Cow<'_, [u8]> {
    text.slice(0..text.len().min(chars)).utf8()
}

fn tail(text: Text<'_>, chars: usize) -> Cow<'_, [u8]> {
    text.slice(text.len().saturating_sub(chars)..text.len()).utf8()
}

/// The start and the end of a text, or all of it where they would meet.
fn ends(text: Text<'_>, chars: usize) -> Cow<'_, [u8]> {
    if text.len() <= 2 * chars {
        return text.utf8();
    }
    Cow::Owned([&head(text, chars), &b"\n"[..], &tail(text, chars)].concat())
}

fn quote(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes[..bytes.len().min(QUOTE_BYTES)].trim_ascii()).into_owned()
}
