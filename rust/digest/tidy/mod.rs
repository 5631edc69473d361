//! Rewrites a result more briefly before its first send. No fact is lost.

mod json;
mod lines;
mod tape;
mod terminal;

use std::borrow::Cow;

use crate::tools::bytes::code_points;
use crate::tools::{Action, paths};
use tape::Tape;

pub use json::{LONGEST_ROW, TABLE_HEADER};

/// The tidied text, if it is shorter.
///
/// `tool_wraps` remembers that the tool puts its output in a JSON envelope. Without that, an
/// envelope could not be told from a JSON file that looks like one.
pub fn tidy(text: &[u8], action: &Action, tool_wraps: &mut bool) -> Option<Vec<u8>> {
    let tidied = match Tape::parse(text) {
        Some(tape) => {
            let names_json_file =
                action.files.iter().any(|path| paths::has_extension(path, "json ipynb"));
            let is_envelope = json::has_output(&tape);
            let has_status = is_envelope && json::has_status(&tape);
            let is_no_file = !(action.shows_file() || names_json_file)
                || (is_envelope && action.names_only_source())
                || (has_status && (*tool_wraps || action.files.is_empty()));
            if !is_no_file {
                return None;
            }
            *tool_wraps |= has_status;
            json::rewrite(&tape, |output, out| out.extend_from_slice(&tidy_plain(output, action)))
        }
        None => match tidy_plain(text, action) {
            Cow::Borrowed(_) => return None,
            Cow::Owned(tidied) => tidied,
        },
    };
    let shorter = tidied.len() < text.len() && code_points(&tidied) < code_points(text);
    // Providers refuse a blank text.
    (shorter && !tidied.trim_ascii().is_empty()).then_some(tidied)
}

fn tidy_plain<'a>(text: &'a [u8], action: &Action) -> Cow<'a, [u8]> {
    let shown = if action.shows_file() { None } else { terminal::as_displayed(text) };
    let tidied = lines::rewrite(shown.as_deref().unwrap_or(text), action);
    tidied.or(shown).map_or(Cow::Borrowed(text), Cow::Owned)
}
