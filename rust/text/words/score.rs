//! The built-in scorer: how much a word is worth keeping, from its shape alone.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

use super::Edges;
use super::bits::{Bits, Blocks, Shift, any_of, low_bits, ones, within};
use super::lexicon::{self, ERROR, NEGATION};

/// A longer word is judged by its start.
pub const MAX_READ: usize = Bits::RUN;
/// Scores are below this.
pub const LEVELS: u8 = 16;

const PUNCTUATION: u8 = 2;
const NAME: u8 = 12; // a number, a path or an identifier
/// By length up to 7, as a longer word is rarer and says more; then the same for names.
const BY_SHAPE: [u8; 16] =
    [PUNCTUATION, 1, 3, 3, 4, 5, 6, 7, NAME, NAME, NAME, NAME, NAME, NAME, NAME, NAME];

/// A core's length up to 7, by how many of 64 bits lie outside it. `min` would compile to a branch.
static CORE_LENGTHS: [u8; 129] = {
    let (mut lengths, mut outside) = ([0; 129], 0);
    while outside < 64 {
        lengths[outside] = if outside < 57 { 7 } else { 64 - outside as u8 };
        outside += 1;
    }
    lengths
};

/// What a word may hold anywhere, as in `ValueError` and `isn't`. It overrides all else.
const PARTS: [(&[u8], u8); 3] = [(b"rror", ERROR), (b"xception", ERROR), (b"n't", NEGATION)];

#[inline(always)]
pub fn score<S: Simd>(simd: S, bytes: &[u8], edges: &Edges) -> Vec<u8> {
    let text = Blocks::new(bytes, b' ');
    let [wordy, telling] = classify(simd, &text);
    let mut scores = vec![0; edges.words()];
    let mut unscored = &mut scores[..];
    edges.each_batch(
        simd,
        #[inline(always)]
        |spans| {
            let scores = unscored.split_off_mut(..spans.len()).expect("each word has a score");
            // Each word needs four scattered loads, so doing eight at once in vectors gains little
            // with AVX-512 and loses with AVX2.
            for (score, &[start, end]) in scores.iter_mut().zip(spans) {
                let word = low_bits(((end - start) as usize).min(MAX_READ));
                let letters = wordy.from(start as usize) & word;
                let is_name = telling.from(start as usize) & word != 0;
                // The core is the word without the punctuation around it.
                let skip = letters.trailing_zeros();
                let len = usize::from(CORE_LENGTHS[(skip + letters.leading_zeros()) as usize]) % 8;
                let key = lower_case_at(bytes, (start + skip % 64) as usize) & low_bits(8 * len);
                *score = lexicon::score_or(key, BY_SHAPE[len + 8 * usize::from(is_name)]);
            }
        },
    );
    score_parts(simd, bytes, &text, edges, &mut scores);
    scores
}

/// Which bytes can be the ends of a word's core, and which make their word a name.
#[inline(always)]
fn classify<S: Simd>(simd: S, text: &Blocks<'_>) -> [Bits; 2] {
    let (mut wordy, mut telling) = (Bits::zeros(text.count()), Bits::zeros(text.count()));
    let (mut letter_before, mut joiner_before) = (Shift(0), Shift(0));
    for index in 0..text.count() {
        let block = text.load(simd, index);
        // Digits, slashes and underscores make a name wherever they stand.
        let strong = (within(block, b'/', b'9') | any_of(block, b"_\\")).to_bitmask();
        let letters = within(block | 0x20, b'a', b'z').to_bitmask();
        let capitals = within(block, b'A', b'Z').to_bitmask();
        // So do a capital after a letter, and a letter after a letter and a joiner.
        let after_letter = letter_before.next(letters);
        let after_joiner = joiner_before.next(any_of(block, b".:=(@").to_bitmask() & after_letter);
        wordy.set_block(index, letters | strong);
        telling.set_block(index, strong | capitals & after_letter | letters & after_joiner);
    }
    [wordy, telling]
}

/// Gives each word that holds any of the [`PARTS`] the score of the best that it holds.
#[inline(always)]
fn score_parts<S: Simd>(
    simd: S,
    bytes: &[u8],
    text: &Blocks<'_>,
    edges: &Edges,
    scores: &mut [u8],
) {
    let (mut previous, mut edges_before, mut last_word) = (u8x64::splat(simd, 0), 0, None);
    for (index, &edges) in edges.blocks.iter().enumerate() {
        // Three bytes of a part are seldom found without the rest.
        let third = text.load(simd, index);
        let (first, second) = (previous.slide::<62>(third), previous.slide::<63>(third));
        let mut likely = mask8x64::splat(simd, false);
        for (part, _) in PARTS {
            likely |= first.simd_eq(part[0]) & second.simd_eq(part[1]) & third.simd_eq(part[2]);
        }
        for bit in ones(likely.to_bitmask()) {
            let rest = &bytes[index * 64 + bit - 2..];
            if let Some(&(_, worth)) = PARTS.iter().find(|(part, _)| rest.starts_with(part)) {
                let word = (edges_before + (edges & low_bits(bit)).count_ones() as usize) / 2;
                let again = last_word.replace(word) == Some(word);
                scores[word] = if again { worth.max(scores[word]) } else { worth };
            }
        }
        (previous, edges_before) = (third, edges_before + edges.count_ones() as usize);
    }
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
