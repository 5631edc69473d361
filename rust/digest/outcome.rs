//! Finds the lines that say how a call went. Every digest keeps them, so that a failure never
//! reads as a success.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::bytes::{leading, leading_number, starts_with_any};
use super::call::Action;
use super::outline::Outline;
use super::syntax::Role;

/// A tool reports the exit status within this many lines of either end.
const EDGE_LINES: usize = 10;
/// Of many errors, the first is often the cause and the last ones the verdict.
const LAST_ERRORS: usize = 2;

#[rustfmt::skip]
const STATUS: &[&str] = &[
    "returncode", "return code", "return_code", "exit code", "exit_code", "exitcode", "exit status",
    "exited with", "status:", "\"status\"", "<status>", "\"success\"", "success:", "\"ok\"", "timed out",
    "process running",
];
/// Only a report of an error is spelled like these.
#[rustfmt::skip]
const SURE_SIGNS: &[&str] = &[
    "Traceback (most", "Error:", "error:", "ERROR", "error[", "error TS", "\"error\"", "\"errors\"",
    "ERR!", "Exception:", "Exception in", "AssertionError", "FAIL", "not ok", "fatal:", "FATAL",
    "CRITICAL", "panic:", "panicked", "Segmentation fault", "Killed", "Aborted", "make: ***", "✗", "✕", "❌",
];
#[rustfmt::skip]
const LIKELY_SIGNS: &[&str] = &[
    "Error ", "failed", "Failed", "failure", "failing", "Fatal", "not found", "Not Found",
    "No such file", "denied", "refused", "timed out", "undefined reference", "Unauthorized",
    "Forbidden", ": False", "ismatch", "错误", "失败", "錯誤", "失敗", "エラー", "오류", "실패", "шибка", "Fehler", "rreur",
    "échec", "falló", "falhou",
];

static STATUS_FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(STATUS).expect("a few short patterns")
});
static ERROR_FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    // This kind of match, with at most 64 patterns, is what the SIMD searcher takes.
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst);
    builder.build([SURE_SIGNS, LIKELY_SIGNS].concat()).expect("a few short patterns")
});

#[derive(Default)]
pub struct Outcome {
    pub pinned: Vec<usize>,
    /// Every line that reports an error, in order.
    pub errors: Vec<usize>,
    pub failed: bool,
    /// How many lines stand above an exit status at the top: ids and timings that a tool adds.
    pub preamble: usize,
}

impl Outcome {
    pub fn of(outline: &Outline, action: Action, is_error: bool) -> Self {
        let mut outcome = Self { failed: is_error, ..Self::default() };
        outcome.pin_status(outline);
        outcome.pin_errors(outline, action);

        let mut content = (0..outline.lines.len()).filter(|index| {
            !matches!(outline.lines[*index].role, Role::Blank | Role::Frame)
                && (outcome.errors.binary_search(index).is_ok() || !outcome.pinned.contains(index))
        });
        let (first, last) = (content.next(), content.next_back());
        if (outcome.failed && outcome.errors.is_empty()) || !action.familiar {
            outcome.pinned.extend(first);
        }
        if outcome.failed || action.runs || !action.familiar {
            outcome.pinned.extend(last.or(first));
        }
        outcome
    }

    /// How many of these lines report an error.
    pub fn errors_among(&self, lines: Range<usize>) -> usize {
        let before = |end: usize| self.errors.partition_point(|&error| error < end);
        before(lines.end) - before(lines.start)
    }

    fn pin_status(&mut self, outline: &Outline) {
        let count = outline.lines.len();
        let ends_stream = |&index: &usize| {
            outline.lines[index].role == Role::Frame && outline.body(index).starts_with(b"</std")
        };
        let between_streams = (0..count).find(ends_stream).unwrap_or(0);
        let edges = [0, between_streams, count.saturating_sub(EDGE_LINES)];
        for index in edges.into_iter().flat_map(|start| start..count.min(start + EDGE_LINES)) {
            if outline.lines[index].is_numbered || self.pinned.contains(&index) {
                continue;
            }
            let body = outline.body(index);
            let Some(found) = STATUS_FINDER.find(body) else { continue };
            self.pinned.push(index);
            let rest = &body[found.end()..];
            let gap = leading(rest, |byte| b" :=>\"code".contains(byte) || *byte == b'-');
            if let Some((code, _)) = leading_number(&rest[gap..]) {
                self.failed |= !matches!(code, 0 | 200..=204);
                if index < EDGE_LINES.min(count / 2) {
                    self.preamble = index;
                }
            }
        }
    }

    fn pin_errors(&mut self, outline: &Outline, action: Action) {
        const READERS: &[&str] =
            &["cat:", "sed:", "head:", "tail:", "nl:", "grep:", "rg:", "fatal:"];
        // Source code is full of the words of failure.
        let defines = || outline.lines.iter().any(|line| line.role == Role::Definition);
        let is_source = (action.shows_file() || action.searches)
            && !action.runs
            && (action.names_source_files || defines());
        let mut sure = Vec::new();
        let mut at = 0;
        while let Some(found) = ERROR_FINDER.find(&outline.text[at..]) {
            let span = at + found.start()..at + found.end();
            at = span.end;
            if is_harmless(&outline.text, span.clone()) {
                continue;
            }
            let mut index = outline.line_at(span.start);
            if is_source && !starts_with_any(outline.body(index), READERS)
                || is_code(outline, index)
            {
                at = at.max(outline.start(index + 1));
                continue;
            }
            if found.pattern().as_usize() == 0 {
                // A traceback names its exception in the first line that is not indented.
                let indent = outline.lines[index].indent;
                let below =
                    outline.lines[index + 1..].iter().position(|line| line.indent <= indent);
                index += below.map_or(0, |below| below + 1);
                at = at.max(outline.start(index));
            }
            if self.errors.last() != Some(&index) {
                self.errors.push(index);
            }
            if found.pattern().as_usize() < SURE_SIGNS.len() && sure.last() != Some(&index) {
                sure.push(index);
            }
        }
        let telling = if sure.is_empty() { &self.errors } else { &sure };
        self.pinned.extend(telling.first().into_iter().chain(self.errors.last()));
        self.pinned.extend(telling.iter().rev().take(LAST_ERRORS));
    }
}

/// As in `0 failed`, `failures=0`, `"error":null` and `test_failed_login`.
fn is_harmless(text: &[u8], sign: Range<usize>) -> bool {
    let (before, after) = (&text[..sign.start], &text[sign.end..]);
    let rest = &after[leading(&after[..after.len().min(8)], u8::is_ascii_alphabetic)..];
    let gap = leading(&rest[..rest.len().min(3)], |byte| b" :=\"".contains(byte));
    let is_counted = rest[..gap].iter().any(|byte| b":=".contains(byte));
    let is_none = starts_with_any(&rest[gap..], &["null", "false", "[]", "0,", "0\n", "0 ", "0)"]);
    before.ends_with(b"_")
        || rest.starts_with(b"_")
        || (is_counted && is_none)
        || before
            .strip_suffix(b"0 ")
            .is_some_and(|count| count.last().is_none_or(u8::is_ascii_whitespace))
}

fn is_code(outline: &Outline, index: usize) -> bool {
    const STATEMENTS: &[&str] =
        &["except ", "raise ", "if ", "return ", "print(", "assert ", "self."];
    matches!(outline.lines[index].role, Role::Definition | Role::Import)
        || starts_with_any(outline.body(index), STATEMENTS)
}
