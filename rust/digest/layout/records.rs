//! The units of anything but code: a small record whole, or else a line under its labels.
//!
//! Each line gets a rank, and stands under the nearest line above it of a lower one.

use rustc_hash::FxHashMap;

use super::{Line, Role, labels};
use crate::tools::bytes::{contains, leading, opening, starts_with_any};

/// A record up to this size is one unit.
const SMALL_RECORD_BYTES: u32 = 400;
/// How many `Key: value` lines after a record's first belong to its label.
const HEADER_LINES: usize = 4;

const LONGEST_HEADER: usize = 500;

const SECTION: u32 = 0;
/// Records that hold headings. The six levels of Markdown's headings come next.
const OUTER_RECORD: u32 = 1;
const RECORD: u32 = 8;
const TITLE: u32 = 9;
/// A line at the margin. A paragraph's or a table's first line ranks just above those below it.
const MARGIN: u32 = 12;

pub fn arrange(text: &[u8], lines: &mut [Line]) {
    let starts = Vec::from_iter(lines.iter().map(|line| start_of(line, text)));
    let mut counts = FxHashMap::<u32, u32>::default();
    starts.iter().for_each(|&start| *counts.entry(start).or_default() += 1);
    lines.iter_mut().zip(&starts).for_each(|(line, start)| line.alike = counts[start]);
    let page = Page { text, lines, starts };
    let places = page.nest();
    for (line, place) in lines.iter_mut().zip(&places) {
        (line.parent, line.starts_unit) = (line.parent.or(place.parent), place.starts_unit);
    }
    join_small_records(lines);
    labels::find(text, lines, &Vec::from_iter(places.iter().map(|place| place.opens_record)));
}

/// A hash of how a line starts: its indentation, its first sign and its first word.
fn start_of(line: &Line, text: &[u8]) -> u32 {
    let body = opening(line.body(text), 48);
    let sign = body.first().filter(|byte| byte.is_ascii_punctuation());
    let rest = &body[leading(body, |byte| byte.is_ascii() && !byte.is_ascii_alphabetic())..];
    let length = leading(rest, u8::is_ascii_alphabetic);
    let word = &rest[..if length == 0 { rest.len().min(4) } else { length }];
    let bytes = sign.into_iter().chain(word);
    bytes.fold(line.indent.into(), |hash: u32, &byte| {
        (hash ^ u32::from(byte)).wrapping_mul(16_777_619)
    })
}

struct Place {
    parent: Option<u32>,
    starts_unit: bool,
    opens_record: bool,
}

struct Page<'a> {
    text: &'a [u8],
    lines: &'a [Line],
    starts: Vec<u32>,
}

impl Page<'_> {
    fn body(&self, index: usize) -> &[u8] {
        self.lines.get(index).map_or(&[], |line| line.body(self.text))
    }

    fn is_content(&self, index: usize) -> bool {
        let is_filler = |line: &Line| matches!(line.role, Role::Blank | Role::Frame | Role::Markup);
        self.lines.get(index).is_some_and(|line| !is_filler(line) && !line.is_piece)
    }

    fn starts_paragraph(&self, index: usize) -> bool {
        let is_break = |above: usize| {
            matches!(self.lines[above].role, Role::Blank | Role::Frame | Role::Heading)
                || is_rule(self.body(above))
        };
        index.checked_sub(1).is_none_or(is_break)
    }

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
                    at as usize + 1 == index
                        && (rank < RECORD || rank % 2 == 1)
                        && self.starts_paragraph(at as usize)
                        || at as usize + 1 == index && body.contains(&b'|')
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

    /// Which lines open a record: those that start as the first line to recur at a distance does.
    fn record_openers(&self) -> Vec<bool> {
        let count = self.lines.len();
        let content = || (0..count).filter(|&index| self.is_content(index));
        let paragraphs = content().filter(|&index| self.starts_paragraph(index)).count();
        let candidates = content().enumerate().take(40).filter(|&(order, index)| {
            let (line, body) = (&self.lines[index], self.body(index));
            (order < 3 || self.starts_paragraph(index))
                && (line.indent == 0 && line.role == Role::Other && line.alike >= 2)
                && 5 * line.alike as usize <= 2 * count
                && !(body.ends_with(b".") || body.starts_with(b"- ") || is_rule(body))
        });
        let candidates = Vec::from_iter(candidates.take(4));
        let at_top = candidates.iter().filter(|&&(order, _)| order < 3);
        let most = at_top.map(|&(_, index)| self.lines[index].alike).max().unwrap_or(0);
        for (order, candidate) in candidates {
            let is_like = |&index: &usize| self.starts[index] == self.starts[candidate];
            let found = Vec::from_iter(content().filter(is_like));
            let mostly = |test: &dyn Fn(usize) -> bool| {
                4 * found.iter().filter(|&&index| test(index)).count() > 3 * found.len()
            };
            let opens_paragraphs = mostly(&|index| self.starts_paragraph(index));
            if 3 * found.len() > most as usize
                && mostly(&|index| self.starts.get(index + 1) != Some(&self.starts[index]))
                && (opens_paragraphs || 2 * paragraphs <= found.len())
            {
                // Where a record opens with its name, only the lines below that recur.
                let is_name =
                    |index: usize| 2 * (self.lines[index].alike as usize) < found.len().max(3);
                let above = |index: usize, up: usize| {
                    (0..=index).rev().filter(|&it| self.is_content(it)).nth(up)
                };
                let names_at = |&up: &usize| mostly(&|index| above(index, up).is_some_and(is_name));
                let shift =
                    (1..=order).take(2).find(names_at).filter(|_| !opens_paragraphs).unwrap_or(0);
                let mut openers = vec![false; count];
                found
                    .iter()
                    .filter_map(|&index| above(index, shift))
                    .for_each(|it| openers[it] = true);
                return openers;
            }
        }
        Vec::new()
    }

    /// Of a heading in Markdown, HTML or a configuration file.
    fn heading_level(&self, index: usize) -> Option<u32> {
        let body = self.body(index);
        let hashes = leading(body, |&byte| byte == b'#');
        // A comment at the margin does not end the indented block that it stands in.
        let is_comment = || self.lines.get(index + 1).is_some_and(|next| next.indent > 0);
        match body {
            [b'<', b'h', level @ b'1'..=b'6', ..] => Some(u32::from(level - b'0')),
            _ if self.lines[index].indent > 0 => None,
            _ if self.is_underlined(index) => Some(1 + u32::from(self.body(index + 1)[0] != b'=')),
            [b'h', level @ b'1'..=b'6', b'.', b' ', ..] => Some(u32::from(level - b'0')),
            [b'#', ..] if hashes <= 6 && body.get(hashes) == Some(&b' ') => {
                (hashes > 1 || !is_comment()).then_some(hashes as u32)
            }
            [b'[', b'A'..=0xff | b'"', .., b']'] if body.len() < 80 && !body.contains(&b',') => {
                Some(5)
            }
            _ => None,
        }
    }

    fn is_underlined(&self, index: usize) -> bool {
        let (body, next) = (self.body(index), self.body(index + 1));
        is_rule(next)
            && next.iter().all(|&byte| byte == next[0])
            && body.len() <= 80
            && self.starts_paragraph(index)
    }

    /// A short line that stands alone, and is no sentence.
    fn is_title(&self, index: usize) -> bool {
        let (body, next) = (self.body(index), self.body(index + 1));
        self.lines[index].indent == 0
            && next.is_empty()
            && body.len() <= 80
            && self.starts_paragraph(index)
            && matches!(body, [b'A'..=b'Z' | b'*' | b'0'..=b'9' | 0x80..=0xff, ..])
            && !contains(body, ": ")
            && !matches!(body, [.., b'.' | b',' | b'!' | b';'] | [.., 0xe3, 0x80, 0x82])
    }

    /// Whether it is the header of a table, or the first line of a paragraph that it names.
    fn leads(&self, index: usize) -> bool {
        let (line, body) = (&self.lines[index], self.body(index));
        let Some(next) = self.lines.get(index + 1).filter(|_| self.is_content(index + 1)) else {
            return false;
        };
        if is_rule(self.body(index + 1)) {
            return self.starts_paragraph(index)
                || self.body(index + 1).iter().any(|it| b"|+ ".contains(it));
        } else if self.starts_paragraph(index) && !body.ends_with(b".") && !body.starts_with(b"- ")
        {
            let is_like_next = self.starts[index] == self.starts[index + 1];
            return next.indent == line.indent && (!is_like_next || self.heads_columns(index));
        }
        line.alike <= 2 && self.heads_columns(index)
    }

    fn heads_columns(&self, index: usize) -> bool {
        let body = self.body(index);
        let is_shouted = || contains(body, "  ") && !body.iter().any(u8::is_ascii_lowercase);
        let opens_run = |separator: &u8| {
            let cells =
                |index: usize| self.body(index).iter().filter(|&it| it == separator).count();
            let count = cells(index);
            count > 0
                && (index == 0 || cells(index - 1) != count)
                && (1..4).all(|below| cells(index + below) == count)
        };
        let is_row = body.len() > LONGEST_HEADER || starts_with_any(body, &["{", "["]);
        !is_row
            && ((is_shouted() && !body.iter().any(u8::is_ascii_digit))
                || b",\t|;".iter().any(opens_run))
    }

    /// Whether it goes on with a sentence that the line above it began.
    fn wraps(&self, index: usize) -> bool {
        let (Some(above), body) = (index.checked_sub(1), self.body(index)) else { return false };
        let is_prose = |body: &[u8]| body.iter().filter(|&&byte| byte == b' ').count() >= 9;
        self.lines[index].alike <= 2 + self.lines.len() as u32 / 10
            && body[0].is_ascii_lowercase()
            && matches!(self.body(above), [.., b'a'..=b'z' | b','])
            && is_prose(self.body(above))
            && !is_field(body)
    }
}

/// As `-----` and `|---|---|`.
fn is_rule(body: &[u8]) -> bool {
    body.len() >= 3 && body.iter().all(|byte| b"-=+|:*_~ ".contains(byte))
}

/// As `Subject: hello`.
fn is_field(body: &[u8]) -> bool {
    let key =
        leading(body, |byte| byte.is_ascii_alphabetic() || b"_-".contains(byte) || *byte > 127);
    (1..24).contains(&key) && matches!(body[key..], [b':', b' ' | b'\t', _, ..]) && body.len() < 160
}

fn join_small_records(lines: &mut [Line]) {
    let mut last = Vec::from_iter(0..lines.len());
    for index in (0..lines.len()).rev() {
        if let Some(parent) = lines[index].parent {
            last[parent as usize] = last[parent as usize].max(last[index]);
        }
    }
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
