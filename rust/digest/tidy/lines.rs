//! Unpads line numbers, groups search hits under their path, and counts repeated lines.

use std::io::Write;

use crate::tools::bytes::{first_line, leading, leading_number};
use crate::tools::{Action, paths};

/// Repeats shorter than this in all cost less than the note that would count them.
const LEAST_REPEATED_BYTES: usize = 64;
/// As `cat -n` and `nl` pad.
const GUTTER_WIDTH: usize = 6;
const LONGEST_PATH: usize = 300;

/// `None` if nothing changes.
pub fn rewrite(text: &[u8], action: &Action) -> Option<Vec<u8>> {
    let unpads = action.numbers_lines || !(action.is_shell && action.shows_file());
    let folds = !action.shows_file();
    if !unpads && !folds {
        return None;
    }
    let mut out = Vec::new();
    let (mut copied, mut at) = (0, 0);
    while at < text.len() {
        let rest = &text[at..];
        let line = first_line(rest);
        let next = &rest[line.len()..];
        let edit: fn(&[u8], &mut Vec<u8>) -> usize = if unpads && starts_gutter(line, next) {
            unpad
        } else if folds && !action.searches && repeats(line, next) > 0 {
            count_repeats
        } else if folds && shared_path(line, next).is_some() {
            group_hits
        } else {
            at += line.len();
            continue;
        };
        out.reserve(text.len().saturating_sub(out.len()));
        out.extend_from_slice(&text[copied..at]);
        at += edit(rest, &mut out);
        copied = at;
    }
    (copied > 0).then(|| {
        out.extend_from_slice(&text[copied..]);
        out
    })
}

/// A padded line number, and the width of its padding.
fn gutter(line: &[u8]) -> Option<(u32, usize)> {
    let (cell, after) = line.split_at_checked(GUTTER_WIDTH)?;
    if !after.starts_with(b"\t") && !after.starts_with("→".as_bytes()) {
        return None;
    }
    let padding = leading(cell, |&byte| byte == b' ');
    let (number, digits) = leading_number(&cell[padding..])?;
    (padding > 0 && padding + digits == GUTTER_WIDTH).then_some((number, padding))
}

fn starts_gutter(line: &[u8], next: &[u8]) -> bool {
    gutter(line).is_some_and(|(number, _)| gutter(next).is_some_and(|(n, _)| n == number + 1))
}

fn unpad(text: &[u8], out: &mut Vec<u8>) -> usize {
    let mut at = 0;
    while let Some((_, padding)) = gutter(&text[at..]) {
        let line = first_line(&text[at..]);
        out.extend_from_slice(&line[padding..]);
        at += line.len();
    }
    at
}

/// How often `line` is repeated at the start of `next`, or 0 if that is not worth counting.
fn repeats(line: &[u8], next: &[u8]) -> usize {
    if next.first() != line.first() {
        return 0;
    }
    let count = next.chunks_exact(line.len()).take_while(|&chunk| chunk == line).count();
    if count >= 2 && count * line.len() >= LEAST_REPEATED_BYTES { count } else { 0 }
}

fn count_repeats(text: &[u8], out: &mut Vec<u8>) -> usize {
    let line = first_line(text);
    let count = repeats(line, &text[line.len()..]);
    out.extend_from_slice(line);
    let _ = writeln!(out, "[line above repeated {count} more times]");
    line.len() * (count + 1)
}

/// The line number in `:12:` for a hit, or in `-12-` for a line of its context.
fn hit_number(after_path: &[u8]) -> Option<u32> {
    let (separator @ (b':' | b'-'), rest) = after_path.split_first()? else { return None };
    let (number, digits) = leading_number(rest)?;
    (rest.get(digits) == Some(separator)).then_some(number)
}

/// The path of a search hit, if the next line is from the same file.
fn shared_path<'a>(line: &'a [u8], next: &[u8]) -> Option<&'a [u8]> {
    let shared = line.iter().zip(next).take(LONGEST_PATH);
    let shared = shared.take_while(|&(a, b)| a == b && !matches!(a, b' ' | b'\t' | b':')).count();
    let is_path = |path: &[u8]| {
        path.iter().any(|byte| matches!(byte, b'/' | b'.'))
            && path.last().is_some_and(u8::is_ascii_alphabetic)
    };
    (3..=shared).rev().find_map(|end| {
        let (number, following) = (hit_number(&line[end..])?, hit_number(&next[end..])?);
        // Dashes and digits are common in file names, so lines of context must show more.
        let has_extension = || paths::extension(&line[..end]).is_some() && following == number + 1;
        ((line[end] == b':' || has_extension()) && is_path(&line[..end])).then(|| &line[..end])
    })
}

fn group_hits(text: &[u8], out: &mut Vec<u8>) -> usize {
    let line = first_line(text);
    let path = shared_path(line, &text[line.len()..]).unwrap_or_default();
    let is_hit = |text: &[u8]| text.strip_prefix(path).and_then(hit_number).is_some();
    out.extend_from_slice(path);
    out.extend_from_slice(b":\n");
    let mut rest = text;
    loop {
        let line = first_line(rest);
        if is_hit(line) {
            out.extend_from_slice(&line[path.len() + 1..]);
        } else if line == b"--\n" && is_hit(&rest[line.len()..]) {
            out.extend_from_slice(line);
        } else {
            break;
        }
        rest = &rest[line.len()..];
    }
    if rest.first().is_some_and(u8::is_ascii_digit) {
        out.push(b'\n'); // or that line would seem to belong to the group
    }
    text.len() - rest.len()
}
