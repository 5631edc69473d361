//! The units of anything but code: a small record whole, or else a line under its labels.
//!
//! Each line gets a rank, and stands under the nearest line above it of a lower one.

use super::page::{Page, is_field, is_rule};
use super::{Line, Role, labels, last_under};
use crate::tools::bytes::starts_with_any;

/// A record up to this size is one unit.
const SMALL_RECORD_BYTES: u32 = 400;
/// How many `Key: value` lines after a record's first belong to its label.
const HEADER_LINES: usize = 4;

const SECTION: u32 = 0;
/// Records that hold headings. The six levels of Markdown's headings come next.
const OUTER_RECORD: u32 = 1;
const RECORD: u32 = 8;
const TITLE: u32 = 9;
/// A line at the margin. A paragraph's or a table's first line ranks just above those below it.
const MARGIN: u32 = 12;

pub fn arrange(text: &[u8], lines: &mut [Line]) {
    let places = Page::new(text, lines).nest();
    for (line, place) in lines.iter_mut().zip(&places) {
        (line.parent, line.starts_unit) = (line.parent.or(place.parent), place.starts_unit);
    }
    join_small_records(lines);
    labels::find(text, lines, &Vec::from_iter(places.iter().map(|place| place.opens_record)));
}

struct Place {
    parent: Option<u32>,
    starts_unit: bool,
    opens_record: bool,
}

impl Page<'_> {
    fn nest(&self) -> Vec<Place> {
        let openers = self.record_openers();
        let (mut open, mut places) = (Vec::<(u32, u32)>::new(), Vec::new());
        let (mut record_rank, mut header_lines, mut unit_start) = (None, 0, 0);
        let mut after_rule = false;
        for (index, line) in self.lines.iter().enumerate() {
            let body = self.body(index);
            let above = open.last().copied();
            if !self.is_content(index) || is_rule(body) {
                let underlines = above.is_some_and(|(at, rank)| {
                    let is_header = rank < RECORD || rank % 2 == 1;
                    let opens = is_header && self.starts_paragraph(at as usize);
                    at as usize + 1 == index && (opens || body.contains(&b'|'))
                });
                after_rule |= is_rule(body) && !underlines && line.indent == 0;
                let starts_unit = line.role != Role::Blank && !(is_rule(body) && underlines);
                let parent = above.filter(|_| !starts_unit).map(|it| it.0);
                places.push(Place { parent, starts_unit, opens_record: false });
                header_lines = 0;
                continue;
            }
            let is_opener = std::mem::take(&mut after_rule) || openers.get(index) == Some(&true);
            let level = self.heading_level(index);
            if level.is_some() {
                record_rank.get_or_insert(RECORD);
            }
            let depth = MARGIN + 2 * (u32::from(line.indent) + u32::from(body.starts_with(b"- ")));
            let joins_header = header_lines > 0 && !is_opener && line.indent == 0 && is_field(body);
            if joins_header
                || (line.body.end - unit_start < SMALL_RECORD_BYTES && self.wraps(index))
            {
                places.push(Place {
                    parent: above.map(|it| it.0),
                    starts_unit: false,
                    opens_record: false,
                });
                header_lines -= usize::from(joins_header);
                continue;
            }
            let rank = match level {
                _ if line.role == Role::Heading => SECTION,
                Some(level) => OUTER_RECORD + level,
                _ if is_opener => *record_rank.get_or_insert(OUTER_RECORD),
                _ if self.is_title(index) => TITLE,
                _ if starts_with_any(body, &[")", "}", "]", "</"]) => depth + 2,
                _ => depth - u32::from(self.leads(index)),
            };
            // A title right under another is its subtitle.
            let is_subtitle = rank == TITLE && above.is_some_and(|it| it.1 == TITLE);
            let rank = if is_subtitle { MARGIN } else { rank };
            let closes =
                if self.starts_paragraph(index) && rank == depth { rank - 1 } else { rank };
            while open.pop_if(|it| it.1 >= closes).is_some() {}
            places.push(Place {
                parent: open.last().map(|it| it.0),
                starts_unit: true,
                opens_record: is_opener,
            });
            open.push((index as u32, rank));
            (header_lines, unit_start) =
                (if is_opener { HEADER_LINES } else { 0 }, line.body.start);
        }
        places
    }
}

fn join_small_records(lines: &mut [Line]) {
    let last = last_under(lines.len(), |index| lines[index].parent);
    let mut index = 0;
    while index < lines.len() {
        if lines[last[index]].end - lines[index].body.start.min(lines[index].end)
            <= SMALL_RECORD_BYTES
        {
            lines[index + 1..=last[index]].iter_mut().for_each(|line| line.starts_unit = false);
            index = last[index];
        }
        index += 1;
    }
}
