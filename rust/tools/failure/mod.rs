//! The one reader of failures: whether a call failed, and which lines say what went wrong or what
//! will be destroyed.

mod kinds;
mod line;
mod status;
mod vocabulary;

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};
use rustc_hash::FxHashSet;

use super::action::{Act, Action};
use super::bytes::{leading, opening, starts_with_any};
pub use line::{Sign, sign_of};
pub use status::{Field, exit_code, is_status_line, opens_with_error};

pub const TRACEBACK: &[u8] = b"Traceback (most";
/// A longer line is judged in pieces.
const LONGEST_LINE: usize = 400;
/// Of each kind of sign, how many of the first and of the last distinct reports are telling. The
/// first is often the cause, and the last ones the verdict.
const TELLING: [(Sign, usize, usize); 4] =
    [(Sign::Sure, 4, 3), (Sign::Destroys, 8, 2), (Sign::Likely, 2, 2), (Sign::Loose, 2, 1)];
/// With this many surer reports, a loose one adds nothing.
const ENOUGH_REPORTS: usize = 4;

/// A line that reports a failure or a destruction, without its ending.
#[derive(Clone, Debug)]
pub struct Report {
    pub span: Range<usize>,
    pub sign: Sign,
}

/// Source code is full of the words of failure, and reports none.
pub fn shows_only_source(action: &Action) -> bool {
    let is_log = |path: &String| super::paths::has_extension(path, "log out err txt jsonl");
    let searches_code = action.searches && !action.reads && !action.files.iter().any(is_log);
    !action.runs
        && (action.shows_file() || action.searches)
        && (action.names_only_source() || searches_code || (action.diffs && !action.reads))
}

/// Each line of a call's result that reports a failure or a destruction, in order.
pub fn reports(text: &[u8], action: &Action) -> Vec<Report> {
    const READERS: &[&str] = &["cat:", "sed:", "head:", "tail:", "nl:", "grep:", "rg:", "fatal:"];
    let is_source = shows_only_source(action);
    let quotes = action.shows_file() || action.searches || action.lists;
    let mut found = Vec::new();
    let mut traceback = None;
    for span in segments(text) {
        let line = &text[span.clone()];
        if is_source && !starts_with_any(line, READERS) {
            continue;
        }
        let indent = leading(line, u8::is_ascii_whitespace);
        let sign = match traceback {
            // A traceback names its exception in the first line that is not indented.
            Some(depth) if indent > depth => continue,
            Some(_) => traceback.take().map(|_| Sign::Sure),
            None if line[indent..].starts_with(TRACEBACK) && span.end < text.len() => {
                traceback = Some(indent);
                continue;
            }
            None if !action.searches && kinds::is_diagnostic(line) => Some(Sign::Sure),
            None => sign_of(line),
        };
        // Everyday words, and SQL that drops a table, tell nothing in a file.
        let is_quoted =
            |sign| quotes && !action.runs && matches!(sign, Sign::Loose | Sign::Destroys);
        found.extend(sign.filter(|&sign| !is_quoted(sign)).map(|sign| Report { span, sign }));
    }
    found
}

/// Whether the call failed. `is_error` is the tool's own flag.
pub fn has_failed(text: &[u8], action: &Action, is_error: bool, reports: &[Report]) -> bool {
    /// Up to this size, a result is a message about the call rather than content.
    const SHORT_BYTES: usize = 400;
    let (code, reads) = (exit_code(text), action.only(Act::Read));
    // A file or a page may quote any error, so there its words prove nothing.
    let words_count = action.does(Act::Check)
        || code.map_or(text.len() <= SHORT_BYTES && !reads, |code| code != 0);
    is_error
        || opens_with_error(text)
        // `grep` and `diff` exit with 1 to give an answer.
        || code.is_some_and(|code| code > u32::from(reads))
        || (words_count && reports.iter().any(|report| report.sign.is_failure()))
}

/// What no shortened form may leave out, in order: the few reports that tell the most, each with
/// the lines that complete it.
pub fn telling_passages(text: &[u8], reports: &[Report]) -> Vec<Range<usize>> {
    let mut passages = Vec::new();
    for (sign, first, last) in TELLING {
        if sign == Sign::Loose && passages.len() >= ENOUGH_REPORTS {
            break;
        }
        let mut seen = FxHashSet::default();
        let of_kind = || reports.iter().filter(|report| report.sign == sign);
        let mut is_new = |report: &&Report| seen.insert(wording(&text[report.span.clone()]));
        let mut chosen = Vec::from_iter(of_kind().filter(&mut is_new).take(first));
        chosen.extend(of_kind().rev().filter(&mut is_new).take(last));
        chosen.extend(of_kind().next_back());
        passages.extend(chosen.into_iter().map(|report| completed(text, report)));
    }
    passages.sort_unstable_by_key(|passage| (passage.start, passage.end));
    passages.dedup();
    passages
}

/// The same for lines that differ only in their numbers.
fn wording(line: &[u8]) -> u64 {
    let letters = line.iter().filter(|byte| !byte.is_ascii_digit());
    letters.fold(0, |hash: u64, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
}

/// A report with the lines that it introduces, or that it only passes judgement on.
fn completed(text: &[u8], report: &Report) -> Range<usize> {
    const MOST_LINES: usize = 2;
    let Range { mut start, mut end } = report.span;
    let line = &text[start..end];
    let indent = |line: &[u8]| leading(line, u8::is_ascii_whitespace);
    let is_bare = line.trim_ascii().len() < 10 || line.trim_ascii().ends_with(b":");
    let below = &text[end..text.len().min(end + (MOST_LINES + 2) * LONGEST_LINE)];
    let next_lines = segments(below).skip(1).filter(|span| !span.is_empty());
    for (count, span) in next_lines.take(MOST_LINES).enumerate() {
        let next = &below[span.clone()];
        let belongs = indent(next) > indent(line) || (is_bare && count == 0);
        if !belongs || span.end == below.len() && report.span.end + span.end < text.len() {
            break;
        }
        end = report.span.end + span.end;
    }
    // A place in a file, or a word from `make`, says nothing of which file or why.
    if kinds::only_judges(line) && start > 0 && text[start - 1] == b'\n' {
        let above = memrchr(b'\n', text[..start].trim_ascii_end()).map_or(0, |at| at + 1);
        start = if start - above <= LONGEST_LINE { above } else { start };
    }
    start..end
}

/// The lines of a text. A long one is split at escaped line breaks, or else between sentences.
fn segments(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut start, mut line_end, mut is_long) = (0, 0, false);
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        if start >= line_end {
            line_end = start + memchr(b'\n', rest).unwrap_or(rest.len());
            is_long = line_end - start > LONGEST_LINE;
        }
        let (mut length, mut skipped) = (line_end - start, 1);
        if is_long {
            let window = opening(&rest[..length], LONGEST_LINE);
            if let Some(at) = memmem::find(window, b"\\n") {
                (length, skipped) = (at, 2);
            } else if window.len() < length {
                let after = |mark: &str| memmem::rfind(window, mark.as_bytes()).map(|at| at + 2);
                let end = ["},", ". ", ", ", ",\""].into_iter().find_map(after);
                (length, skipped) = (end.unwrap_or(window.len().max(1)), 0);
            }
        }
        let span = start..start + length;
        start = span.end + skipped;
        Some(span)
    })
}
