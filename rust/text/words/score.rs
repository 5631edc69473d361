//! The built-in scorer: how much a word is worth keeping, from its shape alone.

use std::hint::select_unpredictable;
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use memchr::memmem::Finder;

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
/// By length up to 7, as a longer word is rarer and says more; then the same for names.
const BY_SHAPE: [u8; 16] =
    [PUNCTUATION, 1, 3, 3, 4, 5, 6, 7, NAME, NAME, NAME, NAME, NAME, NAME, NAME, NAME];

/// Lower case, and matched on the first seven letters.
const NEGATIONS: &[u8] =
    b"no not nor never none neither nothing without cannot unable unless false";
const ERRORS: &[u8] = b"error errors exception traceback fail fails failed failure fatal panic \
    denied invalid missing refused timeout warning";
const FILLERS: &[u8] = b"a an the of to in on at by for with as from into is are was were be been \
    and or but so then than that this these it its we you i me my our has have had do does will \
    would can also just very let now there here which";

/// What a word may hold anywhere, as in `ValueError` and `isn't`.
static PARTS: LazyLock<[(Finder<'static>, u8); 3]> = LazyLock::new(|| {
    [("rror", ERROR), ("xception", ERROR), ("n't", NEGATION)]
        .map(|(part, score)| (Finder::new(part), score))
});

const SLOT_BITS: u32 = 10;

/// Each entry is seven letters above a byte of score.
struct Lexicon {
    multiplier: u64,
    entries: [u64; 1 << SLOT_BITS],
}

/// A perfect hash, searched for at compile time, so that a look-up has no branch.
static LEXICON: Lexicon = {
    let mut multiplier: u64 = 0x9e37_79b9_7f4a_7c15;
    loop {
        let mut lexicon = Lexicon { multiplier, entries: [u64::MAX; 1 << SLOT_BITS] };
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
                if self.entries[slot] != u64::MAX {
                    return false;
                }
                (self.entries[slot], key, len) = (key << 8 | score as u64, 0, 0);
            } else if len < 7 {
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
    // Two short loops run faster than one long one, whose steps would each wait on the last.
    let mut cores = vec![[0; 2]; spans.len()];
    for (core, &[start, end]) in cores.iter_mut().zip(spans) {
        let word = low_bits(((end - start) as usize).min(MAX_READ));
        let letters = wordy.from(start as usize) & word;
        let is_name = telling.from(start as usize) & word != 0;
        // The core is the word without the punctuation around it.
        let skip = letters.trailing_zeros() % 64;
        let len = (64 - (letters >> skip).leading_zeros()).min(7);
        *core = [start + skip, len | u32::from(is_name) << 3];
    }
    let mut scores = vec![0; spans.len()];
    for (score, &[start, shape]) in scores.iter_mut().zip(&cores) {
        let key = lower_case_at(bytes, start as usize) & low_bits(8 * (shape as usize & 7));
        let listed = LEXICON.entries[LEXICON.slot(key)] ^ key << 8;
        *score = select_unpredictable(listed < 256, listed as u8, BY_SHAPE[shape as usize & 15]);
    }
    for (part, worth) in &*PARTS {
        for at in part.find_iter(bytes) {
            scores[spans.partition_point(|&[_, end]| end as usize <= at)] = *worth;
        }
    }
    scores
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
