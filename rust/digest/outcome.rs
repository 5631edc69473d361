//! Finds the lines that say how a call went. Every digest keeps them, so that a failure never
//! reads as a success.

use std::ops::Range;

use super::outline::Outline;
use super::syntax::Role;
use super::tables::NotableRows;
use crate::tools::{Action, failure};

/// A tool reports the exit status within this many lines of either end.
const EDGE_LINES: usize = 10;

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
    pub fn of(outline: &Outline, action: &Action, is_error: bool, rows: &NotableRows) -> Self {
        let mut outcome = Self { failed: is_error, ..Self::default() };
        outcome.pin_status(outline);
        outcome.pin_errors(outline, action, &rows.failing);

        let mut content = (0..outline.lines.len()).filter(|index| {
            !matches!(outline.lines[*index].role, Role::Blank | Role::Frame)
                && (outcome.errors.binary_search(index).is_ok() || !outcome.pinned.contains(index))
        });
        let (first, last) = (content.next(), content.next_back());
        if (outcome.failed && outcome.errors.is_empty()) || !action.is_familiar {
            outcome.pinned.extend(first);
        }
        if outcome.failed || action.runs || !action.is_familiar {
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
            if failure::is_status_line(body) {
                self.pinned.push(index);
                if failure::exit_code(body).is_some() && index < EDGE_LINES.min(count / 2) {
                    self.preamble = index;
                }
            }
        }
    }

    fn pin_errors(&mut self, outline: &Outline, action: &Action, failing_rows: &[usize]) {
        let reports = failure::reports(&outline.text, action);
        self.failed = failure::has_failed(&outline.text, action, self.failed, &reports);
        for passage in failure::telling_passages(&outline.text, &reports) {
            self.pinned.extend(outline.line_at(passage.start)..=outline.line_at(passage.end - 1));
        }
        let ends = failing_rows.iter().take(1).chain(failing_rows.iter().rev().take(2));
        self.pinned.extend(ends.map(|&offset| outline.line_at(offset)));
        let offsets = reports.iter().map(|report| &report.span.start).chain(failing_rows);
        self.errors = offsets.map(|&offset| outline.line_at(offset)).collect();
        self.errors.sort_unstable();
        self.errors.dedup();
    }
}
