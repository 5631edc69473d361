//! The built-in scorer: how much a word is worth keeping, from its shape alone.

use fearless_simd::prelude::*;

use super::bits::{Bits, each_block, low_bits, within};

/// A longer word is judged by its start.
pub const MAX_READ: usize = Bits::RUN;
/// Scores are below this.
pub const LEVELS: usize = 16;

const FILLER: u8 = 0;
const PUNCTUATION: u8 = 2;
const NAME: u8 = 12; // a number, a path or an identifier
const ERROR: u8 = 14;
const NEGATION: u8 = 15;
const UNLISTED: u8 = u8::MAX;
/// Ordinary words, by length: a longer one is rarer and says more.
const PLAIN: [u8; 9] = [PUNCTUATION, 1, 3, 3, 4, 5, 6, 6, 7];

/// Lower case, and matched on the first eight letters.
const NEGATIONS: &[u8] =
    b"no not nor never none neither nothing without cannot unable unless false";
const ERRORS: &[u8] = b"error errors exception traceback fail fails failed failure fatal panic \
    denied invalid missing refused timeout warning";
const FILLERS: &[u8] = b"a an the of to in on at by for with as from into is are was were be been \
    and or but so then than that this these it its we you i me my our has have had do does will \
    would can also just very let now there here which";

const SLOT_BITS: u32 = 10;

struct Lexicon {
    multiplier: u64,
    keys: [u64; 1 << SLOT_BITS],
    scores: [u8; 1 << SLOT_BITS],
}

/// A perfect hash, searched for at compile time, so that a look-up has no branch.
static LEXICON: Lexicon = {
    let mut multiplier: u64 = 0x9e37_79b9_7f4a_7c15;
    loop {
        let (keys, scores) = ([0; 1 << SLOT_BITS], [UNLISTED; 1 << SLOT_BITS]);
        let mut lexicon = Lexicon { multiplier, keys, scores };
        if lexicon.insert_all(FILLER, FILLERS)
            && lexicon.insert_all(ERROR, ERRORS)
            && lexicon.insert_all(NEGATION, NEGATIONS)
        {
            break lexicon;
        }
        multiplier = multiplier.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(2);
    }
};

impl Lexicon {
    const fn slot(&self, key: u64) -> usize {
        (key.wrapping_mul(self.multiplier) >> (64 - SLOT_BITS)) as usize
    }

    /// False on a collision.
    const fn insert_all(&mut self, score: u8, words: &[u8]) -> bool {
        let (mut at, mut key, mut len) = (0, 0, 0);
        while at <= words.len() {
            if at == words.len() || words[at] == b' ' {
                let slot = self.slot(key);
                if self.keys[slot] != 0 {
                    return false;
                }
                (self.keys[slot], self.scores[slot], key, len) = (key, score, 0, 0);
            } else if len < 8 {
                (key, len) = (key | (words[at] as u64) << (8 * len), len + 1);
            }
            at += 1;
        }
        true
    }
}

#[inline(always)]
pub fn score<S: Simd>(simd: S, bytes: &[u8], spans: &[[u32; 2]]) -> Vec<u8> {
    let [mut wordy, mut telling] = [(); 2].map(|()| Bits::zeros(bytes.len()));
    let mut carries = 0;
    each_block(
        simd,
        bytes,
        #[inline(always)]
        |index, block| {
            let is = |byte: u8| block.simd_eq(byte);
            // Digits, slashes and underscores make a name wherever they stand.
            let strong = (within(block, b'/', b'9') | is(b'_') | is(b'\\')).to_bitmask();
            let letters = within(block | 0x20, b'a', b'z').to_bitmask();
            let capitals = within(block, b'A', b'Z').to_bitmask();
            let joiners = (is(b'.') | is(b':') | is(b'=') | is(b'(') | is(b'@')).to_bitmask();
            // So do a capital after a letter, and a letter after a letter and a joiner.
            let after_letter = letters << 1 | carries & 1;
            let joined = joiners & after_letter;
            let after_joiner = joined << 1 | carries >> 1;
            carries = letters >> 63 | (joined >> 63) << 1;
            wordy.set_block(index, letters | strong);
            telling.set_block(index, strong | capitals & after_letter | letters & after_joiner);
        },
    );
    let mut scores = vec![0; spans.len()];
    for (score, &[start, end]) in scores.iter_mut().zip(spans) {
        let (start, len) = (start as usize, ((end - start) as usize).min(MAX_READ));
        let letters = wordy.from(start) & low_bits(len);
        let is_name = telling.from(start) & low_bits(len) != 0;
        // The core is the word without the punctuation around it.
        let core_end = 64 - letters.leading_zeros() as usize;
        let core_start = (letters.trailing_zeros() as usize).min(core_end);
        *score = score_core(bytes, start + core_start, core_end - core_start, is_name);
    }
    scores
}

#[inline(always)]
fn score_core(bytes: &[u8], start: usize, len: usize, is_name: bool) -> u8 {
    use std::hint::select_unpredictable as either;
    const FIRST_BYTES: [u64; 9] = {
        let (mut masks, mut count) = ([u64::MAX; 9], 0);
        while count < 8 {
            (masks[count], count) = ((1 << (8 * count)) - 1, count + 1);
        }
        masks
    };
    let key = lower_case_at(bytes, start) & FIRST_BYTES[len.min(8)];
    let slot = LEXICON.slot(key);
    let listed = either(LEXICON.keys[slot] == key, LEXICON.scores[slot], UNLISTED);
    let ending = lower_case_at(bytes, start + len.saturating_sub(4)) as u32;
    let ends_in_error = (ending == u32::from_le_bytes(*b"rror"))
        | is_name & (ending == u32::from_le_bytes(*b"tion"));
    let contracts_not = (len > 3) & (ending >> 8 == u32::from_le_bytes(*b"n't\0"));

    let score = either(is_name, NAME, PLAIN[len.min(8)]);
    let score = either(listed == UNLISTED, score, listed);
    either(contracts_not, NEGATION, either(ends_in_error & (len > 4), ERROR, score))
}

#[inline(always)]
fn lower_case_at(bytes: &[u8], start: usize) -> u64 {
    let eight = bytes[start..].first_chunk().copied().unwrap_or_else(|| padded(&bytes[start..]));
    u64::from_le_bytes(eight) | 0x2020_2020_2020_2020
}

#[cold]
fn padded(few: &[u8]) -> [u8; 8] {
    let mut eight = [0; 8];
    eight[..few.len()].copy_from_slice(few);
    eight
}
