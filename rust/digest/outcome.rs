//! Finds the lines that say how a call went. Every digest keeps them, so that a failure never
//! reads as a success.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::bytes::{leading, leading_number, starts_with_any};
use super::call::Action;
use super::outline::Outline;
use super::signs::{self, Sign, TRACEBACK};
use super::syntax::Role;
use super::tables::NotableRows;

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

static STATUS_FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(STATUS).expect("a few short patterns")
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
    pub fn of(outline: &Outline, action: Action, is_error: bool, rows: &NotableRows) -> Self {
        let mut outcome = Self { failed: is_error, ..Self::default() };
        outcome.pin_status(outline);
        outcome.pin_errors(outline, action, &rows.failing);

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
        outcome.pinned.extend(rows.rare.iter().map(|&offset| outline.line_at(offset)));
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

    fn pin_errors(&mut self, outline: &Outline, action: Action, failing_rows: &[usize]) {
        const READERS: &[&str] =
            &["cat:", "sed:", "head:", "tail:", "nl:", "grep:", "rg:", "fatal:"];
        let quotes_files = action.shows_file() || action.searches;
        // Source code is full of the words of failure.
        let defines = || outline.lines.iter().any(|line| line.role == Role::Definition);
        let is_source = quotes_files && !action.runs && (action.names_source_files || defines());
        let only_reads = (quotes_files || action.lists) && !action.runs;
        let mut found: [Vec<usize>; 3] = Default::default();
        found[0].extend(failing_rows.iter().map(|&offset| outline.line_at(offset)));
        for sign in [Sign::Sure, Sign::Likely, Sign::Loose] {
            if sign == Sign::Loose && only_reads {
                continue;
            }
            let lines = &mut found[sign as usize];
            let mut judged = 0;
            for span in signs::find(&outline.text, sign) {
                if span.start < judged {
                    continue;
                }
                let mut index = outline.line_at(span.start);
                judged = outline.start(index + 1);
                if is_source && !starts_with_any(outline.body(index), READERS)
                    || is_code(outline, index)
                    || sign == Sign::Loose && !is_message(outline, index)
                {
                    continue;
                }
                if &outline.text[span] == TRACEBACK.as_bytes() {
                    // A traceback names its exception in the first line that is not indented.
                    let indent = outline.lines[index].indent;
                    let below =
                        outline.lines[index + 1..].iter().position(|line| line.indent <= indent);
                    index += below.map_or(0, |below| below + 1);
                    judged = judged.max(outline.start(index));
                }
                lines.push(index);
            }
        }
        self.errors = found.concat();
        for lines in found.iter_mut().chain([&mut self.errors]) {
            lines.sort_unstable();
            lines.dedup();
        }
        let Some(telling) = found.iter().find(|lines| !lines.is_empty()) else { return };
        let [sure, likely, _] = &found;
        self.pinned.extend(telling.first().into_iter().chain(sure.last().max(likely.last())));
        self.pinned.extend(telling.iter().rev().take(LAST_ERRORS));
    }
}

/// A short, whole line that is no comment and no numbered line of a file.
fn is_message(outline: &Outline, index: usize) -> bool {
    let (start, end) = (outline.start(index), outline.start(index + 1));
    let is_edge = |at: usize| at == 0 || at == outline.text.len() || outline.text[at - 1] == b'\n';
    let line = &outline.lines[index];
    let is_quoted = line.is_numbered || (line.role == Role::Comment && line.indent > 0);
    is_edge(start) && is_edge(end) && line.body_length < u8::MAX && !is_quoted
}

fn is_code(outline: &Outline, index: usize) -> bool {
    const STATEMENTS: &[&str] =
        &["except ", "raise ", "if ", "return ", "print(", "assert ", "self."];
    matches!(outline.lines[index].role, Role::Definition | Role::Import)
        || starts_with_any(outline.body(index), STATEMENTS)
}
