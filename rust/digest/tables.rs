//! Finds the rows of a table that a digest must not pass over in silence. Their keys stand in the
//! header, so nothing in `"ch_150",false` looks like a failure.

use std::ops::Range;

use memchr::memmem;

use super::tidy::TABLE_HEADER;
use crate::tools::bytes::{first_line, leading_number, lines};
use crate::tools::failure::Field;

/// A column is nearly constant if at most one row in this many differs.
const ROWS_PER_RARE_ROW: usize = 10;
const MOST_RARE_ROWS: usize = 8;

/// Offsets in the text, in order.
#[derive(Default)]
pub struct NotableRows {
    /// With a failing value in a column such as `status`.
    pub failing: Vec<usize>,
    /// With a rare value in a nearly constant column.
    pub rare: Vec<usize>,
}

impl NotableRows {
    /// Reads the tables that tidying made, or a text that is one table of comma-separated values.
    pub fn of(text: &[u8]) -> Self {
        let mut found = Self::default();
        let mut end = 0;
        for at in memmem::find_iter(text, TABLE_HEADER) {
            let digits = text[..at].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
            if let Some((count, _)) = leading_number(&text[at - digits..at]).filter(|_| at >= end) {
                end = found.read(text, at + TABLE_HEADER.len(), count as usize);
            }
        }
        if end == 0 {
            let mut widths = lines(text).map(|line| cells(line).take(256).count());
            let width = widths.next().filter(|width| (2..256).contains(width));
            let count = width.map_or(0, |width| widths.take_while(|&next| next == width).count());
            if count >= ROWS_PER_RARE_ROW {
                found.read(text, 0, count);
            }
        }
        found.rare.sort_unstable();
        found
    }

    /// Those in `span`, counted from its start.
    pub fn within(&self, span: &Range<usize>) -> Self {
        let part = |all: &[usize]| {
            let [start, end] =
                [span.start, span.end].map(|at| all.partition_point(|&row| row < at));
            all[start..end].iter().map(|row| row - span.start).collect()
        };
        Self { failing: part(&self.failing), rare: part(&self.rare) }
    }

    /// Returns where the table ends.
    fn read(&mut self, text: &[u8], header_start: usize, count: usize) -> usize {
        let header = first_line(&text[header_start..]);
        let mut end = header_start + header.len();
        let body = &text[end..];
        let mut columns: Vec<_> = cells(header).map(Column::named).collect();
        for row in lines(body).take(count) {
            columns.iter_mut().zip(cells(row)).for_each(|(column, cell)| column.vote(cell));
        }
        for row in lines(body).take(count) {
            let mut fails = false;
            for (column, cell) in columns.iter_mut().zip(cells(row)) {
                fails |= column.field.is_some_and(|field| field.is_failing(cell));
                column.compare(cell, end);
            }
            self.failing.extend(fails.then_some(end));
            end += row.len();
        }
        for column in columns.iter().filter(|column| column.others * ROWS_PER_RARE_ROW <= count) {
            self.rare.extend(column.rare.iter().map(|&(_, offset)| offset));
        }
        end
    }
}

#[derive(Default)]
struct Column<'a> {
    field: Option<Field>,
    /// The value of most rows, if there is one, by Boyer and Moore's vote.
    usual: &'a [u8],
    lead: usize,
    /// How many rows have another value, and the first of them.
    others: usize,
    rare: Vec<(&'a [u8], usize)>,
}

impl<'a> Column<'a> {
    fn named(name: &[u8]) -> Self {
        Self { field: Field::named(&name.to_ascii_lowercase()), ..Self::default() }
    }

    fn vote(&mut self, cell: &'a [u8]) {
        if self.lead == 0 {
            self.usual = cell;
        }
        self.lead = if cell == self.usual { self.lead + 1 } else { self.lead - 1 };
    }

    fn compare(&mut self, cell: &'a [u8], offset: usize) {
        if cell == self.usual {
            return;
        }
        self.others += 1;
        // Half the places are held for values that have not been seen.
        let is_new = || self.rare.iter().all(|&(seen, _)| seen != cell);
        if self.rare.len() < MOST_RARE_ROWS / 2 || (self.rare.len() < MOST_RARE_ROWS && is_new()) {
            self.rare.push((cell, offset));
        }
    }
}

/// The values between a row's commas, up to the bracket that closes its table.
fn cells(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(row.trim_ascii());
    std::iter::from_fn(move || {
        let text = rest?;
        let (mut depth, mut quoted, mut escaped) = (0, false, false);
        let end = text.iter().position(|&byte| {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = quoted,
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b',' | b']' if depth == 0 => return true,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            false
        });
        let (cell, after) = text.split_at(end.unwrap_or(text.len()));
        rest = after.strip_prefix(b",");
        Some(cell)
    })
}
