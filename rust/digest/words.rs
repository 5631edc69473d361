//! Finds the words of a line, and measures it on the way.

use std::ops::Range;

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const DIGIT: u8 = 4;
const UNDERSCORE: u8 = 8;
/// Part of a two-byte code point: accented Latin, Greek, Cyrillic, Hebrew, Arabic.
const ACCENTED: u8 = 16;
const IN_WORD: u8 = 31;
/// Starts a longer code point. Most such scripts put no spaces between words.
const WIDE: u8 = 32;
const SYMBOL: u8 = 64;

const SHORTEST_WORD: usize = 4;
const NAME_LENGTHS: Range<usize> = 5..80;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' => LOWER,
            b'A'..=b'Z' => UPPER,
            b'0'..=b'9' => DIGIT,
            b'_' => UNDERSCORE,
            0x80..0xe0 => ACCENTED,
            0xe0.. => WIDE,
            b' ' | b'\n' | b'\r' => 0,
            _ => SYMBOL,
        };
        byte += 1;
    }
    classes
};

#[derive(Default)]
pub struct Measures {
    /// An estimate, in quarters of a token.
    pub quarter_tokens: usize,
    pub letters: usize,
    /// Bytes in words that hold a digit.
    pub numeric: usize,
}

/// Calls `visit` with the span of each word. Where a script has no spaces, each pair of characters
/// counts as a word.
#[inline]
pub fn scan(text: &[u8], mut visit: impl FnMut(Range<usize>)) -> Measures {
    let class_at = |at: usize| text.get(at).map_or(0, |&byte| CLASSES[usize::from(byte)]);
    let mut measures = Measures::default();
    let mut at = 0;
    while at < text.len() {
        let mut classes = class_at(at);
        if classes & (IN_WORD | WIDE) == 0 {
            measures.quarter_tokens += 2 * usize::from(classes == SYMBOL);
            at += 1;
        } else if classes == WIDE {
            let is_letter = |at: usize| {
                matches!(
                    text.get(at..at + 3),
                    Some([0xe0 | 0xe1 | 0xe4..=0xed, ..] | [0xe3, 0x81..=0xbf, _])
                )
            };
            if is_letter(at) && is_letter(at + 3) {
                visit(at..at + 6);
                measures.letters += 3;
            }
            measures.quarter_tokens += 3;
            at += text[at].leading_ones() as usize;
        } else {
            let start = at;
            while class_at(at) & IN_WORD != 0 {
                classes |= class_at(at);
                at += 1;
            }
            let length = at - start;
            if classes & DIGIT == 0 {
                measures.letters += length;
                measures.quarter_tokens += 2 + (length / 2).max(2);
            } else {
                measures.numeric += length;
                measures.quarter_tokens += 4 + 2 * length;
            }
            if length >= SHORTEST_WORD + usize::from(classes == DIGIT) {
                visit(start..at);
            }
        }
    }
    measures
}

/// What kinds of character a name has, or 0 for an ordinary word. A name is what nobody could
/// guess: an identifier of several parts, a code, a long number.
pub fn name_shape(word: &[u8]) -> u8 {
    let classes = word.iter().fold(0, |all, &byte| all | CLASSES[usize::from(byte)]);
    let compound = classes & (DIGIT | UNDERSCORE) != 0 || word.windows(2).any(is_hump);
    let is_name = compound && classes != UNDERSCORE && NAME_LENGTHS.contains(&word.len());
    if is_name { classes } else { 0 }
}

pub fn has_digit(shape: u8) -> bool {
    shape & DIGIT != 0
}

pub fn has_lower(shape: u8) -> bool {
    shape & LOWER != 0
}

pub fn has_upper(shape: u8) -> bool {
    shape & UPPER != 0
}

/// The words within a name: `parse` and `Header` in `_parseHeader`.
pub fn parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.chunk_by(|&a, &b| a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && !is_hump(&[a, b]))
        .filter(|part| part.len() >= SHORTEST_WORD)
}

fn is_hump(pair: &[u8]) -> bool {
    pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
}
