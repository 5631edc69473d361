//! Removes colour codes and the frames of progress bars.

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter};

use crate::tools::bytes::{leading, leading_number, lines};
use crate::tools::failure;

const ESCAPE: u8 = 0x1b;

/// `None` if there is nothing to remove.
pub fn as_displayed(text: &[u8]) -> Option<Vec<u8>> {
    memchr2(ESCAPE, b'\r', text)?;
    let plain = without_escapes(text);
    without_redraws(plain.as_deref().unwrap_or(text)).or(plain)
}

// anstream would also drop other control bytes, and all that follows an unfinished sequence.
fn without_escapes(text: &[u8]) -> Option<Vec<u8>> {
    memchr(ESCAPE, text)?;
    let mut out = Vec::with_capacity(text.len());
    let mut copied = 0;
    for at in memchr_iter(ESCAPE, text) {
        if let Some(length) = sequence_length(&text[at + 1..]) {
            out.extend_from_slice(&text[copied..at]);
            copied = at + 1 + length;
        }
    }
    out.extend_from_slice(&text[copied..]);
    Some(out)
}

/// Only sequences that set a style, erase or hide the cursor. Others may separate two words.
fn sequence_length(after_escape: &[u8]) -> Option<usize> {
    match after_escape {
        [b'[', rest @ ..] => {
            let parameters = leading(rest, |byte| (b'0'..=b'?').contains(byte));
            matches!(rest.get(parameters)?, b'm' | b'K' | b'J' | b'h' | b'l')
                .then_some(parameters + 2)
        }
        [b'(', b'B', ..] => Some(2),
        _ => None,
    }
}

fn without_redraws(text: &[u8]) -> Option<Vec<u8>> {
    memchr_iter(b'\r', text).find(|&at| text.get(at + 1).is_some_and(|&next| next != b'\n'))?;
    let mut out = Vec::with_capacity(text.len());
    for line in lines(text) {
        let body = line.trim_ascii_end();
        let (mut shown, mut start): (&[u8], _) = (&[], 0);
        for end in memchr_iter(b'\r', body).chain([body.len()]) {
            let frame = &body[start..end];
            start = end + 1;
            if frame.trim_ascii().is_empty() {
                continue;
            }
            if !shown.is_empty() && !is_redrawn(shown, frame) {
                out.extend_from_slice(shown);
                out.push(b'\r');
            }
            shown = frame;
        }
        out.extend_from_slice(shown);
        out.extend_from_slice(&line[body.len()..]);
    }
    Some(out)
}

/// A message that a progress bar overwrote is a fact, and so is a row that ends in a bare return.
fn is_redrawn(frame: &[u8], next: &[u8]) -> bool {
    let is_row = || frame.windows(2).any(|pair| b",;\t".contains(&pair[0]) && pair[1] != b' ');
    let moves_on = match (meter(frame), meter(next)) {
        (Some((done, goal)), Some((next_done, next_goal))) => {
            goal == next_goal && done <= next_done
        }
        _ => !frame.iter().any(u8::is_ascii_digit) && words(frame).next().is_some(),
    };
    (moves_on || frame == next)
        && words(frame).eq(words(next))
        && !is_row()
        && failure::sign_of(frame).is_none()
}

/// `table_4` is a word, and `4.2MB` is not. Nor are the symbols from U+2000, which draw bars.
fn words(frame: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut symbol_bytes = 0u8;
    let parts = frame.split(move |&byte| {
        symbol_bytes = if byte == 0xe2 { 3 } else { symbol_bytes.saturating_sub(1) };
        symbol_bytes > 0 || (byte.is_ascii() && !byte.is_ascii_alphanumeric() && byte != b'_')
    });
    parts.filter(|part| part.first().is_some_and(|first| !first.is_ascii_digit()))
}

/// How far `12%` or `3/10` has come, and its goal. A date is no meter.
fn meter(frame: &[u8]) -> Option<(f32, u32)> {
    let after_digit = |at: &usize| *at > 0 && frame[at - 1].is_ascii_digit();
    let at = memchr2_iter(b'%', b'/', frame).find(after_digit)?;
    let start = frame[..at].iter().rposition(|byte| !byte.is_ascii_digit() && *byte != b'.');
    let done = str::from_utf8(&frame[start.map_or(0, |before| before + 1)..at]).ok()?;
    let done = done.rsplit("..").next()?.trim_start_matches('.').parse().ok()?;
    let (goal, digits) =
        if frame[at] == b'%' { (100, 0) } else { leading_number(&frame[at + 1..])? };
    (frame.get(at + 1 + digits) != Some(&b'/')).then_some((done, goal))
}
