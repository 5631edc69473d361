//! One bit for each byte of a text, made 64 at a time.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

#[inline(always)]
pub fn within<S: Simd>(block: u8x64<S>, first: u8, last: u8) -> mask8x64<S> {
    (block - first).simd_le(last - first)
}

#[inline(always)]
pub fn any_of<S: Simd, const N: usize>(block: u8x64<S>, bytes: &[u8; N]) -> mask8x64<S> {
    let mut found = mask8x64::splat(block.simd, false);
    for &byte in bytes {
        found |= block.simd_eq(byte);
    }
    found
}

/// A text in blocks of 64 bytes. The last is padded, with at least one byte.
pub struct Blocks<'a> {
    whole: &'a [[u8; 64]],
    last: [u8; 64],
}

impl<'a> Blocks<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], padding: u8) -> Self {
        let (whole, rest) = bytes.as_chunks();
        let mut blocks = Self { whole, last: [padding; 64] };
        blocks.last[..rest.len()].copy_from_slice(rest);
        blocks
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.whole.len() + 1
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, index: usize) -> u8x64<S> {
        u8x64::from_slice(simd, self.whole.get(index).unwrap_or(&self.last))
    }
}

/// Bits that can be read from any position.
pub struct Bits(Vec<u64>);

impl Bits {
    /// How many bits [`Bits::from`] is sure to give.
    pub const RUN: usize = 56;

    #[inline(always)]
    pub fn zeros(blocks: usize) -> Self {
        Self(vec![0; blocks + 1])
    }

    #[inline(always)]
    pub fn set_block(&mut self, index: usize, bits: u64) {
        self.0[index] = bits.to_le();
    }

    /// The bits from `start` on, lowest first.
    #[inline(always)]
    pub fn from(&self, start: usize) -> u64 {
        let bytes: &[u8] = bytemuck::cast_slice(&self.0);
        let word = bytes[start / 8..start / 8 + 8].try_into().expect("it is eight bytes");
        u64::from_le_bytes(word) >> (start % 8)
    }
}

#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    (1 << count) - 1
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Moves the bits of successive blocks up by one place. It holds the bit that enters next.
pub struct Shift(pub u64);

impl Shift {
    #[inline(always)]
    pub fn next(&mut self, bits: u64) -> u64 {
        bits << 1 | std::mem::replace(&mut self.0, bits >> 63)
    }
}

/// Spreads seeds upwards through successive blocks. It holds whether one enters the next block.
pub struct Spread(pub u64);

impl Spread {
    /// Each bit of `runs` that is a seed, or is above one in the same unbroken run.
    #[inline(always)]
    pub fn next(&mut self, seeds: u64, runs: u64) -> u64 {
        let seeds = (seeds | self.0) & runs;
        // Adding a seed carries through the rest of its run, and clears it.
        let reached = runs & !runs.wrapping_add(seeds) | seeds;
        self.0 = reached >> 63;
        reached
    }
}
