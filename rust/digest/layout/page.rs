//! Tells headings, table headers and the openings of records from the lines around them.

use rustc_hash::FxHashMap;

use super::{Line, Role};
use crate::tools::bytes::{contains, leading, opening, starts_with_any};

const LONGEST_HEADER: usize = 500;

pub struct Page<'a> {
    text: &'a [u8],
    pub lines: &'a [Line],
    starts: Vec<u32>,
}

impl<'a> Page<'a> {
    /// Also counts the lines that start alike.
    pub fn new(text: &'a [u8], lines: &'a mut [Line]) -> Self {
        let starts = Vec::from_iter(lines.iter().map(|line| start_of(line, text)));
        let mut counts = FxHashMap::<u32, u32>::default();
        starts.iter().for_each(|&start| *counts.entry(start).or_default() += 1);
        lines.iter_mut().zip(&starts).for_each(|(line, start)| line.alike = counts[start]);
        Self { text, lines, starts }
    }

    pub fn body(&self, index: usize) -> &[u8] {
        self.lines.get(index).map_or(&[], |line| line.body(self.text))
    }

    pub fn is_content(&self, index: usize) -> bool {
        let is_filler = |line: &Line| matches!(line.role, Role::Blank | Role::Frame | Role::Markup);
        self.lines.get(index).is_some_and(|line| !is_filler(line) && !line.is_piece)
    }

    pub fn starts_paragraph(&self, index: usize) -> bool {
        let is_break = |above: usize| {
            matches!(self.lines[above].role, Role::Blank | Role::Frame | Role::Heading)
                || is_rule(self.body(above))
        };
        index.checked_sub(1).is_none_or(is_break)
    }

    /// Which lines open a record: those that start as the first line to recur at a distance does.
    pub fn record_openers(&self) -> Vec<bool> {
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
    pub fn heading_level(&self, index: usize) -> Option<u32> {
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
    pub fn is_title(&self, index: usize) -> bool {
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
    pub fn leads(&self, index: usize) -> bool {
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
    pub fn wraps(&self, index: usize) -> bool {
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
pub fn is_rule(body: &[u8]) -> bool {
    body.len() >= 3 && body.iter().all(|byte| b"-=+|:*_~ ".contains(byte))
}

/// As `Subject: hello`.
pub fn is_field(body: &[u8]) -> bool {
    let key =
        leading(body, |byte| byte.is_ascii_alphabetic() || b"_-".contains(byte) || *byte > 127);
    (1..24).contains(&key) && matches!(body[key..], [b':', b' ' | b'\t', _, ..]) && body.len() < 160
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
