//! The words that the scorer knows by name.

use std::hint::select_unpredictable;

pub const FILLER: u8 = 0;
pub const ERROR: u8 = 14;
pub const NEGATION: u8 = 15;

/// Lower case, and matched on the first seven letters.
pub const NEGATIONS: &[u8] =
    b"no not nor never none neither nothing without cannot unable unless false";
pub const ERRORS: &[u8] =
    b"error errors exception traceback fail fails failed failure fatal panic \
    denied invalid missing refused timeout warning";
pub const FILLERS: &[u8] =
    b"a an the of to in on at by for with as from into is are was were be been \
    and or but so then than that this these it its we you i me my our has have had do does will \
    would can also just very let now there here which";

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

/// The score of the word whose first seven letters are the bytes of `key`, or else `unlisted`.
#[inline(always)]
pub fn score_or(key: u64, unlisted: u8) -> u8 {
    let listed = LEXICON.entries[LEXICON.slot(key)] ^ key << 8;
    select_unpredictable(listed < 256, listed as u8, unlisted)
}
