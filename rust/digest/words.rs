//! Finds the words and numbers of a text.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::text::words::bits::{Blocks, Shift, ones, within};
use crate::tools::bytes::lines;

const SHORTEST_WORD: usize = 3;
const LONGEST_WORD: usize = 80;

/// What kind of word it is. A name is what nobody could guess: an identifier of several parts, a
/// code, a long number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Plain,
    /// Of up to five digits, or with a decimal point.
    Number,
    /// A longer number, or a hash.
    Code,
    Lower,
    Upper,
    Mixed,
}

impl Shape {
    pub fn of(word: &[u8]) -> Self {
        let has = |test: fn(&u8) -> bool| word.iter().any(test);
        if word[0].is_ascii_digit() {
            let is_number = word.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
            return match word.len() {
                length if is_number && (length <= 5 || word.contains(&b'.')) => Self::Number,
                ..=5 => Self::Plain,
                _ => Self::Code,
            };
        }
        let is_compound = has(|byte| matches!(byte, b'0'..=b'9' | b'_'))
            || word.windows(2).any(|pair| is_hump(pair[0], pair[1]));
        if !is_compound || word.len() < 5 {
            return Self::Plain;
        }
        match (has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase)) {
            (true, true) => Self::Mixed,
            (true, false) => Self::Lower,
            (false, true) => Self::Upper,
            (false, false) => Self::Plain,
        }
    }

    pub fn is_name(self) -> bool {
        self == Self::Code || self.is_identifier()
    }

    pub fn is_identifier(self) -> bool {
        matches!(self, Self::Lower | Self::Upper | Self::Mixed)
    }
}

/// Calls `visit` with each name in a text.
pub fn names_in(text: &[u8], mut visit: impl FnMut(&[u8])) {
    let mut spans = Vec::new();
    for line in lines(text) {
        scan(line, &mut spans);
        let words = spans.iter().map(|span| &line[span.start as usize..span.end as usize]);
        words.filter(|word| Shape::of(word).is_name()).for_each(&mut visit);
    }
}

/// Replaces `spans` with those of the words. Where a script has no spaces, each pair of characters
/// counts as a word.
pub fn scan(text: &[u8], spans: &mut Vec<Range<u32>>) {
    spans.clear();
    dispatch!(Level::new(), simd => find_runs(simd, text, spans));
    if !text.is_ascii() {
        for run in std::mem::take(spans) {
            split_wide(text, run.start as usize..run.end as usize, spans);
        }
    }
    spans.retain(|span| span.len() <= LONGEST_WORD);
}

#[inline(always)]
fn find_runs<S: Simd>(simd: S, text: &[u8], spans: &mut Vec<Range<u32>>) {
    let blocks = Blocks::new(text, b' ');
    let (mut after_digit, mut after_word, mut open) = (Shift(0), Shift(0), None);
    for index in 0..blocks.count() {
        let (block, base) = (blocks.load(simd, index), index as u32 * 64);
        let digits = within(block, b'0', b'9').to_bitmask();
        let next_is_digit = text.get(base as usize + 64).is_some_and(u8::is_ascii_digit);
        let before_digit = digits >> 1 | u64::from(next_is_digit) << 63;
        let points = block.simd_eq(b'.').to_bitmask() & after_digit.next(digits) & before_digit;
        let letters = within(block | 0x20, b'a', b'z') | block.simd_eq(b'_') | block.simd_ge(0x80);
        let words = letters.to_bitmask() | digits | points;
        let shifted = after_word.next(words);
        let mut ends = ones(!words & shifted).map(|bit| base + bit as u32);
        let starts = ones(words & !shifted).map(|bit| base + bit as u32);
        // Each span is written, and kept only if it is long enough: a branch would mispredict.
        let mut filled = spans.len();
        spans.resize(filled + (words & !shifted).count_ones() as usize + 1, 0..0);
        for start in open.take().into_iter().chain(starts) {
            let Some(end) = ends.next() else {
                open = Some(start);
                break;
            };
            spans[filled] = start..end;
            filled += usize::from(end - start >= SHORTEST_WORD as u32);
        }
        spans.truncate(filled);
    }
}

fn split_wide(text: &[u8], run: Range<usize>, spans: &mut Vec<Range<u32>>) {
    let is_letter = |at: usize| {
        matches!(
            text.get(at..at + 3),
            Some([0xe0 | 0xe1 | 0xe4..=0xed, ..] | [0xe3, 0x81..=0xbf, _])
        )
    };
    let mut at = run.start;
    while at < run.end {
        let narrow = text[at..run.end].iter().take_while(|&&byte| byte < 0xe0).count();
        let length = if narrow == 0 && is_letter(at) && is_letter(at + 3) { 6 } else { narrow };
        if length >= SHORTEST_WORD {
            spans.push(at as u32..(at + length) as u32);
        }
        at += if narrow == 0 { text[at].leading_ones() as usize } else { narrow };
    }
}

/// The same whether or not the word starts a sentence.
#[inline(always)]
pub fn hash(text: &[u8], span: Range<usize>) -> u64 {
    let capital = u8::from(text[span.start].is_ascii_uppercase()) * 0x20;
    let start = match text[span.start..].first_chunk::<16>() {
        Some(bytes) => u128::from_le_bytes(*bytes),
        None => text[span.start..].iter().rfold(0, |all, &byte| all << 8 | u128::from(byte)),
    };
    let start =
        (start | u128::from(capital)) & u128::MAX >> (8 * 16usize.saturating_sub(span.len()));
    let product = u128::from(start as u64 ^ 0x9e37_79b9_7f4a_7c15)
        * u128::from((start >> 64) as u64 ^ 0xc2b2_ae3d_27d4_eb4f);
    let hash = product as u64 ^ (product >> 64) as u64;
    if span.len() > 16 { xxh3_64_with_seed(&text[span.start + 16..span.end], hash) } else { hash }
}

/// The words within a name: `parse` and `Header` in `_parseHeader`.
pub fn parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.chunk_by(|&a, &b| a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && !is_hump(a, b))
        .filter(|part| part.len() > SHORTEST_WORD)
}

fn is_hump(first: u8, second: u8) -> bool {
    first.is_ascii_lowercase() && second.is_ascii_uppercase()
}

/// An estimate of a text's tokens, and how many of its bytes are digits.
#[inline(always)]
pub fn measure(text: &[u8]) -> (f32, u32) {
    // Weights are in sixteenths of a token, so that a chunk's sum is quick to vectorise.
    let (mut sixteenths, mut digits) = (0, 0);
    for chunk in text.chunks(2048) {
        let (mut weight, mut found) = (0u16, 0u16);
        for &byte in chunk {
            let is_digit = byte.is_ascii_digit();
            let is_letter = (byte | 0x20).is_ascii_lowercase();
            let other = if byte >= 0x80 {
                4
            } else if byte == b' ' {
                1
            } else {
                10
            };
            weight += u16::from(if is_digit {
                12u8
            } else if is_letter {
                3
            } else {
                other
            });
            found += u16::from(is_digit);
        }
        (sixteenths, digits) = (sixteenths + u32::from(weight), digits + u32::from(found));
    }
    (sixteenths as f32 / 16.0, digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_scan() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut spans = Vec::new();
        for _ in 0..3000 {
            let text: Vec<u8> =
                (0..random.usize(..200)).map(|_| random.choice(*b"aZ_19. -").unwrap()).collect();
            let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
            let in_word = |&at: &usize| match text[at] {
                b'.' => is_digit(at.wrapping_sub(1)) && is_digit(at + 1),
                byte => !b" -".contains(&byte),
            };
            let all = Vec::from_iter(0..text.len());
            let runs = all.split(|at| !in_word(at)).filter(|run| run.len() >= SHORTEST_WORD);
            let expected =
                Vec::from_iter(runs.map(|run| run[0] as u32..(run[0] + run.len()) as u32));
            scan(&text, &mut spans);
            assert_eq!(spans, expected);
        }
    }
}
