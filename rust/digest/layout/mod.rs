//! Finds a result's units, which a digest keeps or drops whole, and the label that each needs.

mod code;
mod labels;
mod page;
mod pieces;
mod records;
mod syntax;

use std::ops::Range;

use crate::tools::{Action, paths};
pub use syntax::{Role, without_diff_sign};

/// A line, or a piece of a very long one.
#[derive(Clone)]
pub struct Line {
    pub end: u32,
    /// What an agent would quote: no line number, diff sign, indentation or ending.
    pub body: Range<u32>,
    pub number: Option<u32>,
    pub indent: u16,
    pub role: Role,
    /// It goes on from the piece before it.
    pub is_piece: bool,
    pub starts_unit: bool,
    /// The line above without which this one would mislead: its function, heading or record.
    pub parent: Option<u32>,
    /// For a line that opens a record, the lines below that say which record it is.
    pub labels: [Option<u32>; 2],
    /// How many lines of the result start as this one does. 0 in code.
    pub alike: u32,
}

impl Line {
    pub fn body<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.body.start as usize..self.body.end as usize]
    }
}

pub struct Layout {
    pub lines: Vec<Line>,
    /// Source code or search hits, rather than records, prose or a log.
    pub is_code: bool,
}

impl Layout {
    pub fn of(text: &[u8], action: &Action) -> Self {
        let names_source = action.files.iter().any(|path| paths::is_source(path));
        let shows_source = (action.shows_file() && names_source) || action.diffs;
        let mut lines = pieces::split(text, !shows_source);
        syntax::mark_preamble(text, &mut lines);
        let definitions = lines.iter().filter(|line| line.role == Role::Definition).count();
        let names_prose = action.files.iter().any(|path| paths::is_prose(path));
        let is_code = shows_source
            || (action.searches && !action.reads)
            || (action.is_familiar && !names_prose && definitions > 1 + lines.len() / 60);
        if is_code {
            code::arrange(text, &mut lines, action.searches && !action.reads);
        } else {
            records::arrange(text, &mut lines);
        }
        Self { lines, is_code }
    }
}

/// For each line or unit, given its parent: the last that stands under it, or else itself.
pub fn last_under(count: usize, parent_of: impl Fn(usize) -> Option<u32>) -> Vec<usize> {
    let mut last = Vec::from_iter(0..count);
    for index in (0..count).rev() {
        if let Some(parent) = parent_of(index) {
            last[parent as usize] = last[parent as usize].max(last[index]);
        }
    }
    last
}
