//! Applies a keep mask. Line breaks, indentation and the space around the whole text all stay.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

use super::bits::{Blocks, Shift, Spread, low_bits, within};
use super::split::spaces;

/// A bit for each byte that stays: the kept words, each gap that holds a line break, and the gap
/// before a kept word that is not the first kept on its line.
#[inline(always)]
pub fn apply<S: Simd>(simd: S, bytes: &[u8], keep: &[bool]) -> Vec<u64> {
    let (text, mut flags) = (Blocks::new(bytes, b' '), Flags::new(keep));
    let (mut stays, mut gaps) = (vec![0; text.count()], vec![0; text.count()]);
    // The text is read as if a line break came before it, and another after it.
    let (mut space_before, mut from_break) = (Shift(1), Spread(1));
    let (mut through_word, mut through_line, mut word_before) = (Spread(0), Spread(0), Shift(0));
    for (index, (stays, gaps)) in stays.iter_mut().zip(&mut gaps).enumerate() {
        let block = text.load(simd, index);
        let spaces = spaces(block);
        let breaks = (within(block, 10, 13) | within(block, 28, 30)).to_bitmask();
        let starts = !spaces & space_before.next(spaces);
        let kept_starts = flags.deal(simd, starts);
        let line_has_word = word_before.next(through_line.next(kept_starts, !breaks));
        *stays = through_word.next(kept_starts, !spaces) | from_break.next(breaks, spaces);
        // The first byte of a word that needs its gap counts as the end of that gap.
        *gaps = spaces | kept_starts & line_has_word;
    }
    // A gap whose end stays, stays whole. That spreads downwards, so the bits are reversed.
    let mut through_gap = Spread(1);
    reverse_each(&mut stays);
    reverse_each(&mut gaps);
    for (stays, gaps) in stays.iter_mut().zip(gaps).rev() {
        *stays |= through_gap.next(*stays, gaps);
    }
    reverse_each(&mut stays);
    stays[bytes.len() / 64] &= low_bits(bytes.len() % 64);
    stays
}

/// A loop of its own, so that it is vectorised.
#[inline(always)]
fn reverse_each(blocks: &mut [u64]) {
    for bits in blocks {
        *bits = bits.reverse_bits();
    }
}

/// The flags of the words that have not started yet.
struct Flags<'a> {
    rest: &'a [u8],
    /// The first half ends with the last flags, so that a whole block can be read from any of them.
    tail: [u8; 128],
}

impl<'a> Flags<'a> {
    #[inline(always)]
    fn new(keep: &'a [bool]) -> Self {
        let (rest, mut tail): (&[u8], _) = (bytemuck::cast_slice(keep), [0; 128]);
        let few = rest.len().min(64);
        tail[64 - few..64].copy_from_slice(&rest[rest.len() - few..]);
        Self { rest, tail }
    }

    /// Deals a flag to each bit of `starts`, lowest first.
    #[inline(always)]
    fn deal<S: Simd>(&mut self, simd: S, starts: u64) -> u64 {
        let next = self.rest.get(..64).unwrap_or_else(|| &self.tail[64 - self.rest.len()..][..64]);
        let flags = u8x64::from_slice(simd, next);
        self.rest = &self.rest[starts.count_ones() as usize..];
        // Where there is AVX2, one instruction does this on bits.
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = simd.level().as_avx2() {
            return deposit(avx2, flags.simd_gt(0).to_bitmask(), starts);
        }
        flags.expand(mask8x64::from_bitmask(simd, starts)).simd_gt(0).to_bitmask()
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn deposit(avx2: Avx2, bits: u64, places: u64) -> u64 {
        std::arch::x86_64::_pdep_u64(bits, places)
    }
);
