//! Small helpers for text held as bytes.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use memchr::{memchr, memchr_iter, memmem};

pub fn contains(text: &[u8], needle: &str) -> bool {
    // To prepare a search costs more than to look through a line.
    match needle.as_bytes() {
        needle @ [first, ..] if text.len() < 256 => {
            memchr_iter(*first, text).any(|at| text[at..].starts_with(needle))
        }
        needle => memmem::find(text, needle).is_some(),
    }
}

pub fn starts_with_any(text: &[u8], prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
}

/// The length of the run of bytes at the start that pass `test`.
pub fn leading(text: &[u8], test: impl Fn(&u8) -> bool) -> usize {
    text.iter().position(|byte| !test(byte)).unwrap_or(text.len())
}

/// The number at the start and how many digits it has, if it could be a line number.
pub fn leading_number(text: &[u8]) -> Option<(u32, usize)> {
    let digits = leading(&text[..text.len().min(9)], u8::is_ascii_digit);
    let value = text[..digits].iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
    (1..9).contains(&digits).then_some((value, digits))
}

/// With its line ending.
pub fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr(b'\n', text).map_or(text.len(), |at| at + 1)]
}

/// Each with its line ending.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let line = first_line(text);
        text = &text[line.len()..];
        (!line.is_empty()).then_some(line)
    })
}

pub fn starts_code_point(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

pub fn code_points(text: &[u8]) -> usize {
    // A chunk's count fits in a byte, so that it vectorises well.
    let count =
        |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(starts_code_point(byte))).sum::<u8>();
    text.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

/// Whether `word` is in a list that is written with spaces between its entries.
pub fn is_among(word: &str, list: &str) -> bool {
    let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == b' ');
    let bytes = list.as_bytes();
    word.as_bytes().first().is_some_and(|&first| {
        memchr_iter(first, bytes).any(|at| {
            is_edge(bytes[..at].last())
                && is_edge(bytes.get(at + word.len()))
                && bytes[at..].starts_with(word.as_bytes())
        })
    })
}

/// A finder of the phrases in a list that is written with `|` between them, in any ASCII case.
pub fn phrases(list: &str) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
    builder.kind(Some(AhoCorasickKind::DFA));
    builder.build(list.split('|')).expect("the lists are small and fixed")
}

/// At most the first `length` bytes, and no part of a code point.
pub fn opening(text: &[u8], length: usize) -> &[u8] {
    let is_edge = |&end: &usize| text.get(end).is_none_or(|&byte| starts_code_point(byte));
    &text[..(0..=length.min(text.len())).rfind(is_edge).unwrap_or(0)]
}

/// At most `length` bytes from each end. They do not overlap, and hold no part of a code point.
pub fn both_ends(text: &[u8], length: usize) -> [&[u8]; 2] {
    let head = opening(text, length);
    let tail = &text[head.len().max(text.len().saturating_sub(length))..];
    [head, &tail[leading(tail, |&byte| !starts_code_point(byte))..]]
}

/// The words of a name in lower case: `readFile` and `fs.read_file` both hold `read` and `file`.
pub fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len() + 4);
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower = letter.is_ascii_lowercase();
        spaced.extend(if letter.is_alphanumeric() { letter } else { ' ' }.to_lowercase());
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
