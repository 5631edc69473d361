//! Finds the lines that say how a call went. Every digest keeps them, so that a failure never
//! reads as a success.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::bytes::starts_with_any;
use super::call::Action;
use super::outline::Outline;
use super::syntax::Role;

/// A tool reports the exit status within this many lines of either end.
const EDGE_LINES: usize = 6;
/// Of many errors, the first is often the cause and the last ones the verdict.
const LAST_ERRORS: usize = 2;

#[rustfmt::skip]
const STATUS: &[&str] = &[
    "returncode", "return code", "return_code", "exit code", "exit_code", "exitcode", "exit status",
    "exited with", "status:", "\"status\"", "<status>", "\"success\"", "success:", "\"ok\"", "timed out",
    "process running",
];
#[rustfmt::skip]
const ERRORS: &[&str] = &[
    "Error:", "error:", "ERROR", "error[", "error TS", "Error ", "\"error\"", "\"errors\"", "ERR!", "Exception:",
    "Exception in", "AssertionError", "FAIL", "failed", "Failed", "failure", "failing", "not ok", "fatal",
    "FATAL", "Fatal", "CRITICAL", "panic", "Segmentation fault", "Killed", "Aborted", "not found", "Not Found",
    "No such file", "denied", "refused", "timed out", "undefined reference", "Unauthorized", "Forbidden",
    "✗", "✕", "❌", "错误", "失败", "錯誤", "失敗", "エラー", "오류", "실패", "шибка", "Fehler", "rreur", "échec", "falló",
];

static STATUS_FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build(STATUS).expect("a few short patterns")
});
static ERROR_FINDER: LazyLock<AhoCorasick> =
    LazyLock::new(|| AhoCorasick::new(ERRORS).expect("a few short patterns"));

#[derive(Default)]
pub struct Outcome {
    pub pinned: Vec<usize>,
    /// Every line that reports an error, in order.
    pub errors: Vec<usize>,
    pub failed: bool,
}

impl Outcome {
    pub fn of(outline: &Outline, action: Action, is_error: bool) -> Self {
        let count = outline.lines.len();
        let mut outcome = Self { failed: is_error, ..Self::default() };
        let edges = (0..count.min(EDGE_LINES))
            .chain(count.saturating_sub(EDGE_LINES).max(EDGE_LINES)..count);
        for index in edges.filter(|&index| !outline.lines[index].is_numbered) {
            let body = outline.body(index);
            if let Some(found) = STATUS_FINDER.find(body) {
                let code = body[found.end()..].iter().take(4).find(|byte| byte.is_ascii_digit());
                outcome.failed |= code.is_some_and(|&digit| digit != b'0');
                outcome.pinned.push(index);
            }
        }
        // Source code is full of the words of failure.
        let is_source = (action.shows_file() || action.searches)
            && !(action.runs || outcome.failed)
            && outline
                .lines
                .iter()
                .any(|line| matches!(line.role, Role::Definition | Role::Import));
        outcome.errors = error_lines(outline, is_source);
        outcome.pinned.extend(outcome.errors.first());
        outcome.pinned.extend(outcome.errors.iter().rev().take(LAST_ERRORS));

        let mut content = (0..count).filter(|index| {
            !matches!(outline.lines[*index].role, Role::Blank | Role::Frame)
                && !outcome.pinned.contains(index)
        });
        let (first, last) = (content.next(), content.next_back());
        let unexplained = outcome.failed && outcome.errors.is_empty();
        if unexplained || action.is_unfamiliar() {
            outcome.pinned.extend(first);
        }
        let ends_pinned = outcome.errors.last().is_some_and(|&error| Some(error) > last);
        if (outcome.failed || action.runs || action.is_unfamiliar()) && !ends_pinned {
            outcome.pinned.extend(last);
        }
        outcome
    }
}

fn error_lines(outline: &Outline, is_source: bool) -> Vec<usize> {
    const CODE: &[&str] = &["except ", "raise ", "if ", "return ", "print", "assert ", "self."];
    const TOOLS: &[&str] = &["cat:", "sed:", "head:", "tail:", "nl:", "grep:", "rg:", "fatal:"];
    let mut errors = Vec::new();
    let mut at = 0;
    while let Some(found) = ERROR_FINDER.find(&outline.text[at..]) {
        let index = outline.line_at(at + found.start());
        at = outline.start(index + 1);
        let body = outline.body(index);
        let is_code = matches!(outline.lines[index].role, Role::Definition | Role::Import)
            || starts_with_any(body, CODE);
        if if is_source { starts_with_any(body, TOOLS) } else { !is_code } {
            errors.push(index);
        }
    }
    errors
}
