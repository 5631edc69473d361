//! Removes the frames of progress bars.

use memchr::{memchr_iter, memchr2_iter};

use crate::tools::bytes::{leading_number, lines};
use crate::tools::failure;

/// `None` if there are none to remove.
pub fn without_redraws(text: &[u8]) -> Option<Vec<u8>> {
    memchr_iter(b'\r', text).find(|&at| text.get(at + 1).is_some_and(|&next| next != b'\n'))?;
    let mut out = Vec::with_capacity(text.len());
    for line in lines(text) {
        // A bar ends its line when it is done. Rows that end in a bare return never do.
        if line.ends_with(b"\r") {
            out.extend_from_slice(line);
            continue;
        }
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
        (Some((label, done, goal)), Some((next_label, next_done, next_goal))) => {
            digits(label).eq(digits(next_label)) && goal == next_goal && done <= next_done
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

fn digits(text: &[u8]) -> impl Iterator<Item = &u8> {
    text.iter().filter(|byte| byte.is_ascii_digit())
}

/// What stands before `12%` or `3/10`, how far that has come, and its goal. A date is no meter.
fn meter(frame: &[u8]) -> Option<(&[u8], f32, u32)> {
    let after_digit = |at: &usize| *at > 0 && frame[at - 1].is_ascii_digit();
    let at = memchr2_iter(b'%', b'/', frame).find(after_digit)?;
    let start = frame[..at].iter().rposition(|byte| !byte.is_ascii_digit() && *byte != b'.');
    let done = str::from_utf8(&frame[start.map_or(0, |before| before + 1)..at]).ok()?;
    let done = done.rsplit("..").next()?.trim_start_matches('.').parse().ok()?;
    let (goal, digits) =
        if frame[at] == b'%' { (100, 0) } else { leading_number(&frame[at + 1..])? };
    (frame.get(at + 1 + digits) != Some(&b'/')).then_some((
        &frame[..start.unwrap_or(0)],
        done,
        goal,
    ))
}
