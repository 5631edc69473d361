//! Splits a text into lines, and a very long line into pieces.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem};

use super::Line;
use super::syntax::{self, Role};
use crate::digest::tidy::LONGEST_ROW;
use crate::tools::bytes::{contains, opening, starts_code_point, starts_with_any};

/// A longer line than [`LONGEST_ROW`] is kept or dropped in pieces of up to this many bytes.
const PIECE: usize = 300;
const BLOCK_TAGS: &[&str] = &["<p", "<h", "<li", "<tr", "<div", "<sec", "<art", "<dt", "<tab"];

/// If the text `may_be_page`, each of a web page's styles and scripts becomes a single line.
pub fn split(text: &[u8], may_be_page: bool) -> Vec<Line> {
    let start = opening(text, 1000);
    let marks = ["<html", "<HTML", "<!doctype", "<!DOCTYPE", "<style", "<body", "<head>"];
    let is_page =
        may_be_page && start.contains(&b'<') && marks.iter().any(|mark| contains(start, mark));
    let mut lines = Vec::with_capacity(text.len() / 32);
    let mut at = 0;
    for unseen in if is_page { unseen_parts(text) } else { Vec::new() } {
        add_lines(text, at..unseen.start, &mut lines);
        let (is_piece, body) = (text[..unseen.start].last() != Some(&b'\n'), 0..0);
        let line = syntax::read(text, unseen.clone());
        lines.push(Line { role: Role::Markup, is_piece, body, ..line });
        at = unseen.end;
    }
    add_lines(text, at..text.len(), &mut lines);
    lines
}

fn add_lines(text: &[u8], span: Range<usize>, lines: &mut Vec<Line>) {
    let mut start = span.start;
    let ends = memchr_iter(b'\n', &text[span.clone()]).map(|at| span.start + at + 1);
    for end in ends.chain([span.end]) {
        if end - start > LONGEST_ROW + PIECE / 3 {
            add_pieces(text, start..end, lines);
        } else if end > start {
            lines.push(syntax::read(text, start..end));
        }
        start = end;
    }
}

/// A piece's parent is the piece in which its record opens, or else its heading or the line's start.
fn add_pieces(text: &[u8], mut span: Range<usize>, lines: &mut Vec<Line>) {
    let first = lines.len() as u32;
    let is_json =
        starts_with_any(text[span.clone()].trim_ascii_start(), &["{", "[{", "[[", "[\"", "\""]);
    let (mut brackets, mut heading) = (Brackets::default(), first);
    while !span.is_empty() {
        let index = lines.len() as u32;
        // Every other piece needs the first, so that one is short.
        let most = if index == first && !is_json { PIECE / 2 } else { PIECE };
        let rest = &text[span.clone()];
        let length = is_json.then(|| brackets.piece_length(rest)).flatten();
        let end = span.start + length.unwrap_or_else(|| piece_length(rest, most));
        let piece = &text[span.start..end];
        let mut line = syntax::read(text, span.start..end);
        if index > first {
            let is_heading = matches!(piece, [b'<', b'h', b'1'..=b'6', ..]);
            let parent = if is_heading { first } else { *brackets.open.last().unwrap_or(&heading) };
            heading = if is_heading { index } else { heading };
            let body = span.start as u32..end as u32;
            (line.parent, line.role, line.is_piece) = (Some(parent), Role::Other, true);
            (line.body, line.number) = (body, None);
        }
        if is_json {
            brackets.read(piece, index);
        }
        lines.push(line);
        span.start = end;
    }
}

#[derive(Default)]
struct Brackets {
    /// The piece that holds each bracket which is still open.
    open: Vec<u32>,
    quoting: Quoting,
}

#[derive(Clone, Copy, Default)]
struct Quoting {
    is_quoted: bool,
    is_escaped: bool,
}

impl Quoting {
    /// Whether the next byte is part of the structure, and no part of a string.
    fn is_structure(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' => self.is_escaped = true,
            b'"' => self.is_quoted = !self.is_quoted,
            _ => return !self.is_quoted,
        }
        false
    }
}

impl Brackets {
    fn read(&mut self, piece: &[u8], index: u32) {
        for &byte in piece {
            match byte {
                _ if !self.quoting.is_structure(byte) => {}
                b'{' | b'[' => self.open.push(index),
                b'}' | b']' => drop(self.open.pop()),
                _ => {}
            }
        }
    }

    /// A piece holds whole records or a part of one. So it ends with the record that it starts in,
    /// or where a list of records starts, or else at its outermost comma.
    fn piece_length(&self, rest: &[u8]) -> Option<usize> {
        let (mut quoting, mut depth, mut best) = (self.quoting, 0, None::<(i32, usize)>);
        for (at, &byte) in rest.iter().enumerate().take(PIECE) {
            let end = at + 1 + usize::from(rest.get(at + 1) == Some(&b' '));
            match byte {
                _ if !quoting.is_structure(byte) => {}
                b'[' if self.open.is_empty() && rest.get(at + 1) == Some(&b'{') => {
                    return Some(end);
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b',' if depth < 0 => return Some(end),
                b',' if best.is_none_or(|(least, _)| depth <= least) => best = Some((depth, end)),
                _ => {}
            }
        }
        best.map(|(_, end)| end).filter(|_| rest.len() > PIECE)
    }
}

/// Where to cut a line: before a heading or a record if possible, then a sentence, a field, a word.
fn piece_length(line: &[u8], most: usize) -> usize {
    if line.len() <= most + PIECE / 3 {
        return line.len();
    }
    let is_heading = |&at: &usize| at > 0 && matches!(line[at + 1..], [b'h', b'1'..=b'6', ..]);
    if let Some(at) = memchr_iter(b'<', &line[..most]).find(is_heading) {
        return at;
    }
    let quality = |end: usize| match &line[end - 3..=end] {
        [.., b'<'] if starts_with_any(&line[end..], BLOCK_TAGS) => 6,
        [_, b'.' | b'!' | b'?', b' ', _] | [_, b'\\', b'n', _] | [0xe3, 0x80, 0x82, _] => 5,
        [_, b'}' | b']', b',', _] => 4,
        [_, _, b',', b'"'] | [_, b',', b' ', b'"'] | [_, b';', b' ', _] => 3,
        [_, _, b' ' | b',' | b';' | b'>', _] => 2,
        [.., next] => u8::from(starts_code_point(*next)),
        [] => 0,
    };
    (most / 4..most).max_by_key(|&end| quality(end)).unwrap_or(most)
}

/// The styles, scripts and drawings of a web page, in order.
fn unseen_parts(text: &[u8]) -> Vec<Range<usize>> {
    let (mut parts, mut at) = (Vec::new(), 0);
    while let Some(found) = memchr(b'<', &text[at..]) {
        let start = at + found;
        at = start + 1;
        let is_at = |tag: &&str| {
            text.get(at..at + tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag.as_bytes()))
        };
        // A script that holds JSON is data.
        let is_data = || contains(opening(&text[at..], 60), "json");
        if let Some(tag) = ["style", "script", "svg"].into_iter().find(is_at).filter(|_| !is_data())
        {
            let closer = [b"</", &text[at..at + tag.len()], b">"].concat();
            let Some(length) = memmem::find(&text[at..], &closer) else { break };
            at += length + closer.len();
            at += usize::from(text.get(at) == Some(&b'\n'));
            parts.push(start..at);
        }
    }
    parts
}
