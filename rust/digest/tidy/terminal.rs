//! Removes colour codes and the frames of progress bars.

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter};

use crate::digest::bytes::{leading, lines};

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
    fn label(frame: &[u8]) -> &[u8] {
        frame[..leading(frame, |byte| !byte.is_ascii_digit())].trim_ascii()
    }
    fn letters(frame: &[u8]) -> impl Iterator<Item = &u8> {
        frame.iter().filter(|byte| byte.is_ascii_alphabetic())
    }
    /// What a meter counts up to: `%`, or the total after a slash.
    fn goal(frame: &[u8]) -> Option<&[u8]> {
        let after_digit = |at: &usize| *at > 0 && frame[at - 1].is_ascii_digit();
        let at = memchr2_iter(b'%', b'/', frame).find(after_digit)?;
        Some(&frame[at..=at + leading(&frame[at + 1..], u8::is_ascii_digit)])
    }
    let advances = goal(frame).is_some() && goal(frame) == goal(next);
    let spins = || !frame.iter().any(u8::is_ascii_digit) && letters(frame).eq(letters(next));
    frame == next
        || (advances && letters(label(frame)).eq(letters(label(next))))
        || (letters(frame).next().is_some() && spins())
}
