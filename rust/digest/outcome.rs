//! Finds the units that every digest keeps: those that say how the call went, so that a failure
//! never reads as a success, and those that take back what stands above them.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::layout::Role;
use super::outline::Outline;
use super::tables::NotableRows;
use crate::tools::bytes::{lines, phrases};
use crate::tools::{Act, Action, failure};

/// A tool reports the exit status within this many units of either end.
const EDGE_UNITS: usize = 8;
const MOST_CORRECTIONS: usize = 3;
/// A line is odd if it alone starts as it does, in a log where at most this many are like that.
const MOST_ODD_LINES: usize = 6;

static CORRECTIONS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "correction|corrected|no longer|supersede|scratch that|disregard|ignore my|ignore the|\
         my mistake|i meant|actually,|postpone|reschedul|moving it|moved it|moved to|now moved|\
         pushed back|pushed to|brought forward|changed to|change of plan|revised|amended|\
         withdrawn|retract|replaces the|update:|edit:|called off|obsolete|outdated|korrektur|\
         verschoben|nicht mehr|rectifi|reporté|n'est plus|corrección|ya no |aplaza|correção|\
         adiad|исправлени|перенес|更正|改为|改到|推迟|作废|不再|訂正|変更にな|延期|정정|변경",
    )
});

#[derive(Default)]
pub struct Outcome {
    pub pinned: Vec<usize>,
    /// The unit of each line that reports an error, in order.
    pub errors: Vec<usize>,
    /// Units that correct something, and so stay if anything above them does.
    pub corrections: Vec<usize>,
    pub failed: bool,
}

impl Outcome {
    pub fn of(outline: &Outline, action: &Action, is_error: bool, rows: &NotableRows) -> Self {
        let text = &outline.text;
        let reports = failure::reports(text, action);
        let failed = failure::has_failed(text, action, is_error, &reports);
        let mut outcome = Self { failed, ..Self::default() };
        for passage in failure::telling_passages(text, &reports) {
            outcome
                .pinned
                .extend(outline.unit_at(passage.start)..=outline.unit_at(passage.end - 1));
        }
        let failing = rows.failing.iter().take(1).chain(rows.failing.iter().rev().take(2));
        outcome.pinned.extend(failing.chain(&rows.rare).map(|&offset| outline.unit_at(offset)));

        let errors = reports.iter().filter(|report| report.sign.is_failure());
        let mut offsets =
            Vec::from_iter(errors.map(|it| it.span.start).chain(rows.failing.clone()));
        offsets.sort_unstable();
        offsets.dedup();
        outcome.errors = offsets.into_iter().map(|offset| outline.unit_at(offset)).collect();
        outcome.pin_edges(outline, action);
        if !outline.is_code && action.runs {
            outcome.pin_odd_lines(outline);
        }
        if !outline.is_code && !action.lists && !action.does(Act::Check) {
            outcome
                .corrections
                .extend(CORRECTIONS.find_iter(text).map(|it| outline.unit_at(it.start())));
            outcome.corrections.dedup();
            outcome.corrections.drain(..outcome.corrections.len().saturating_sub(MOST_CORRECTIONS));
        }
        outcome
    }

    /// How many lines of these units report an error.
    pub fn errors_among(&self, units: Range<usize>) -> usize {
        let before = |end: usize| self.errors.partition_point(|&error| error < end);
        before(units.end) - before(units.start)
    }

    /// The exit status, a program's last words, and the first of a failure in no words that we know.
    fn pin_edges(&mut self, outline: &Outline, action: &Action) {
        let (count, units) = (outline.units.len(), &outline.units);
        let has_status = action.runs || self.failed || !action.is_familiar;
        let is_status = |&index: &usize| {
            let near_frame = index > 0 && units[index - 1].role == Role::Frame;
            (index < EDGE_UNITS || index + EDGE_UNITS >= count || near_frame)
                && !units[index].is_numbered
                && lines(outline.text_of(index)).any(|line| {
                    line.len() < 100
                        && failure::is_status_line(line)
                        && (has_status || failure::exit_code(line).is_some_and(|code| code != 0))
                        && (action.is_familiar || units[index].alike <= 2)
                })
        };
        let statuses = Vec::from_iter((0..count).filter(is_status));
        let mut content = (0..count).filter(|index| {
            !matches!(units[*index].role, Role::Blank | Role::Frame | Role::Markup)
                && (self.errors.binary_search(index).is_ok() || !statuses.contains(index))
        });
        let (first, last) = (content.next(), content.next_back());
        if self.failed && self.errors.is_empty() {
            self.pinned.extend(first);
        }
        if self.failed || action.runs {
            self.pinned.extend(last.or(first));
        }
        self.pinned.extend(statuses);
    }

    /// A failure may be in words that we do not know, but it breaks the pattern of a log.
    fn pin_odd_lines(&mut self, outline: &Outline) {
        let is_odd = |&index: &usize| {
            let unit = &outline.units[index];
            unit.alike == 1 && unit.role == Role::Other && outline.words(index).len() >= 3
        };
        let odd = Vec::from_iter((0..outline.units.len()).filter(is_odd).take(MOST_ODD_LINES + 1));
        if odd.len() <= MOST_ODD_LINES && 10 * odd.len() <= outline.units.len() {
            self.pinned.extend(odd);
        }
    }
}
