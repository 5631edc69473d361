//! Removes colour codes, unless they say something that the words do not.

use memchr::{memchr, memchr_iter};

use crate::tools::bytes::{contains, leading, lines, starts_with_any};
use crate::tools::failure;

const ESCAPE: u8 = 0x1b;

/// `None` if there are none to remove.
///
/// anstream would also drop other control bytes, and all that follows an unfinished sequence.
pub fn without_colour(text: &[u8]) -> Option<Vec<u8>> {
    memchr(ESCAPE, text)?;
    // In a diff of words, colour alone tells the old from the new.
    if contains(text, "m@@ -") || sequences(text).any(|(start, end)| is_value(text, start, end)) {
        return None;
    }
    let mut out = Vec::with_capacity(text.len());
    for line in lines(text) {
        let (line_start, mut copied, mut is_flagged) = (out.len(), 0, false);
        for (start, end) in sequences(line) {
            out.extend_from_slice(&line[copied..start]);
            is_flagged |= flags(&line[start..end]);
            copied = end;
        }
        out.extend_from_slice(&line[copied..]);
        if is_flagged && !explains_itself(&out[line_start..]) {
            out.truncate(line_start);
            out.extend_from_slice(line);
        }
    }
    (out.len() < text.len()).then_some(out)
}

/// The start and end of each sequence that sets a style, erases or hides the cursor. Others may
/// separate two words.
fn sequences(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    memchr_iter(ESCAPE, text).filter_map(|at| match &text[at + 1..] {
        [b'[', rest @ ..] => {
            let parameters = leading(rest, |byte| (b'0'..=b'?').contains(byte));
            matches!(rest.get(parameters)?, b'm' | b'K' | b'J' | b'h' | b'l')
                .then_some((at, at + parameters + 3))
        }
        [b'(', b'B', ..] => Some((at, at + 3)),
        _ => None,
    })
}

/// As in `RED="\e[31m"`, where the code is the data.
fn is_value(text: &[u8], start: usize, end: usize) -> bool {
    match (&text[..start], &text[end..]) {
        ([.., open @ (b'"' | b'\'')], [close, ..]) => open == close,
        ([.., b'='], [] | [b'\n', ..]) => !text[..start].ends_with(b"=="),
        _ => false,
    }
}

/// Whether it turns on red, yellow, a background, reverse video or a line through the text.
fn flags(sequence: &[u8]) -> bool {
    let Some(parameters) = sequence[2..].strip_suffix(b"m") else { return false };
    parameters.split(|&byte| byte == b';').any(|code| {
        matches!(code, b"7" | b"9" | [b'3' | b'9', b'1' | b'3'] | [b'4', b'1'..=b'6'])
            || (parameters.starts_with(b"38;5;") && matches!(code, b"1" | b"160" | b"196"))
    })
}

/// Whether a flagged line says in words or signs what its colour does.
fn explains_itself(plain: &[u8]) -> bool {
    let (plain, words) = (plain.trim_ascii(), ["warn", "Warn", "WARN", "skip", "SKIP", "PASS"]);
    plain.is_empty()
        || starts_with_any(plain, &["- ", "E ", "> ", "commit ", "___", "==="])
        || words.iter().chain(&["^^", "~~"]).any(|word| contains(plain, word))
        || failure::sign_of(plain).is_some()
}
