//! Rewrites a result more briefly before its first send. No fact is lost.

mod colour;
mod json;
mod lines;
mod progress;
mod table;
mod tape;

use std::borrow::Cow;

use crate::tools::bytes::{code_points, lines as each_line};
use crate::tools::{Action, paths};
use tape::Tape;

pub use json::LONGEST_ROW;
pub use table::TABLE_HEADER;

/// Whether a tool puts its output in a JSON envelope, going by its results so far. Without that, an
/// envelope could not be told from a JSON file that looks like one.
#[derive(Default)]
pub struct Wrapping {
    /// The results that were envelopes, less those that were not.
    lead: i32,
}

/// The tidied text, if it is shorter.
pub fn tidy(text: &[u8], action: &Action, wrapping: &mut Wrapping) -> Option<Vec<u8>> {
    let tidied = match Tape::parse(text) {
        Some(tape) => tidy_json(&tape, action, wrapping)?,
        None if action.is_program => tidy_envelopes(text, action),
        None => {
            wrapping.lead = wrapping.lead.saturating_sub(1);
            match tidy_plain(text, action) {
                Cow::Borrowed(_) => return None,
                Cow::Owned(tidied) => tidied,
            }
        }
    };
    let shorter = tidied.len() < text.len() && code_points(&tidied) < code_points(text);
    // Providers refuse a blank text.
    (shorter && !tidied.trim_ascii().is_empty()).then_some(tidied)
}

fn tidy_json(tape: &Tape<'_>, action: &Action, wrapping: &mut Wrapping) -> Option<Vec<u8>> {
    let names_json_file = action.files.iter().any(|it| paths::has_extension(it, "json ipynb"));
    let (has_output, has_status) = (json::has_output(tape), json::has_status(tape));
    let names_file = !(if action.is_shell { &action.sources } else { &action.files }).is_empty();
    let is_known = wrapping.lead > 0 || action.is_program || action.runs || !names_file;
    let is_no_file = !(action.shows_file() || names_json_file)
        || (has_output && action.names_only_source())
        || (has_output && has_status && is_known);
    wrapping.lead = wrapping.lead.saturating_add((has_status && is_no_file).into());
    is_no_file.then(|| unwrapped(tape, action))
}

fn unwrapped(tape: &Tape<'_>, action: &Action) -> Vec<u8> {
    json::rewrite(tape, |output, out| out.extend_from_slice(&tidy_plain(output, action)))
}

/// A program that calls tools prints each one's envelope on a line of its own.
fn tidy_envelopes(text: &[u8], action: &Action) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for line in each_line(text) {
        match Tape::parse(line).filter(|tape| json::has_output(tape) && json::has_status(tape)) {
            Some(tape) => {
                out.extend(unwrapped(&tape, action));
                out.extend_from_slice(&line[line.trim_ascii_end().len()..]);
            }
            None => out.extend_from_slice(line),
        }
    }
    if out.len() == text.len() { tidy_plain(text, action).into_owned() } else { out }
}

fn tidy_plain<'a>(text: &'a [u8], action: &Action) -> Cow<'a, [u8]> {
    let mut text = Cow::Borrowed(text);
    // In a file's lines, a control character is data.
    if !action.shows_file() && !action.searches {
        text = colour::without_colour(&text).map_or(text, Cow::Owned);
        text = progress::without_redraws(&text).map_or(text, Cow::Owned);
    }
    lines::rewrite(&text, action).map_or(text, Cow::Owned)
}
