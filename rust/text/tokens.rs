//! Exact measures of text, for reports: token counts, and which texts hold a quoted string.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::contiguous::NFA;
use aho_corasick::{Anchored, BuildError};
use bpe_openai::o200k_base;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_128;

use crate::text::Text;

/// The o200k tokens of a text. The vocabulary loads on first use.
pub fn count(text: Text<'_>) -> usize {
    let bytes = text.utf8();
    let tokenizer = o200k_base();
    let count_piece = |piece| remembered(&PIECES, piece, || tokenizer.bpe.count(piece.as_bytes()));
    lines(&String::from_utf8_lossy(&bytes))
        .map(|line| remembered(&LINES, line, || tokenizer.split(line).map(count_piece).sum()))
        .sum()
}

/// Splits after those line breaks that no token spans: a token may run on over blank lines, and
/// from punctuation over a break into slashes.
fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let ends_token = |&end: &usize| {
            let rest = &text[end..];
            let unindented = rest.trim_start_matches([' ', '\t']);
            !rest.starts_with('/') && !unindented.starts_with(char::is_whitespace)
        };
        let mut ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line;
        (line, text) = text.split_at(ends.find(ends_token).unwrap_or(text.len()));
        (!line.is_empty()).then_some(line)
    })
}

/// Slots that hold 48 bits of a text's hash above 16 bits of its count.
type Memo = [AtomicU64; 1 << 17];

// A shortened result is mostly lines of its original, and most words come again.
static LINES: Memo = [const { AtomicU64::new(0) }; _];
static PIECES: Memo = [const { AtomicU64::new(0) }; _];

fn remembered(memo: &Memo, text: &str, count: impl FnOnce() -> usize) -> usize {
    let hash = xxh3_128(text.as_bytes());
    let (slot, tag) = (&memo[(hash >> 64) as usize % memo.len()], hash as u64 >> 16);
    let held = slot.load(Relaxed);
    if held >> 16 == tag {
        return usize::from(held as u16);
    }
    let tokens = count();
    if let Ok(tokens) = u16::try_from(tokens) {
        slot.store(tag << 16 | u64::from(tokens), Relaxed);
    }
    tokens
}

/// For each quote, the indices of the texts that contain it, in order.
pub fn holders(quotes: &[Text<'_>], texts: &[Text<'_>]) -> Result<Vec<Vec<usize>>, BuildError> {
    let finder = NFA::new(quotes.iter().map(|quote| quote.utf8()))?;
    let start = finder.start_state(Anchored::No).expect("an NFA has both kinds of start");
    let mut holders = vec![Vec::new(); quotes.len()];
    for (index, text) in texts.iter().enumerate() {
        // `find_overlapping_iter` would report hundreds of quotes at each byte of a run of zeros.
        let mut reported = FxHashSet::default();
        let mut state = start;
        for &byte in text.utf8().iter() {
            state = finder.next_state(Anchored::No, state, byte);
            if finder.is_match(state) && reported.insert(state) {
                for nth in 0..finder.match_len(state) {
                    let held_by = &mut holders[finder.match_pattern(state, nth).as_usize()];
                    if held_by.last() != Some(&index) {
                        held_by.push(index);
                    }
                }
            }
        }
    }
    Ok(holders)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::TextBuf;

    #[test]
    fn counting_by_line_equals_counting_the_whole() {
        let parts = [
            "\n", "\n", "\r\n", "\r", " ", "  ", "\t", "/", "//", ":", ");", "word", "Name", "'s",
            "1234", "é", "漢字", "🙂", "\u{a0}", "\u{85}", "\u{2028}", "\u{b}", "\u{1c}", "\0",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..50_000 {
            let length = random.usize(..16);
            let text: String = (0..length).map(|_| parts[random.usize(..parts.len())]).collect();
            let owned = TextBuf::from_utf8(text.clone().into_bytes());
            assert_eq!(count(owned.as_text()), o200k_base().count(text.as_str()), "{text:?}");
        }
    }

    #[test]
    fn a_count_too_large_for_the_memo_stays_exact() {
        let line = "a1".repeat(40_000);
        for _ in 0..2 {
            assert_eq!(count(Text::Ascii(line.as_bytes())), 80_000);
        }
    }

    #[test]
    fn overlapping_quotes_are_each_found_once_a_text() {
        let quotes = [b"abc".as_slice(), b"bc", b"z"].map(Text::Ascii);
        let texts = [b"abcabc".as_slice(), b"", b"bc"].map(Text::Ascii);
        assert_eq!(holders(&quotes, &texts).unwrap(), [vec![0], vec![0, 2], vec![]]);
    }
}
