//! One bit for each byte of a text, made 64 at a time.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

#[inline(always)]
pub fn within<S: Simd>(block: u8x64<S>, first: u8, last: u8) -> mask8x64<S> {
    (block - first).simd_le(last - first)
}

/// Visits each block of 64 bytes. The last is padded with at least one space.
#[inline(always)]
pub fn each_block<S: Simd>(simd: S, bytes: &[u8], mut visit: impl FnMut(usize, u8x64<S>)) {
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut last = [b' '; 64];
    last[..rest.len()].copy_from_slice(rest);
    // One call of `visit`, so that it is inlined and compiled for the chosen instructions.
    for index in 0..=blocks.len() {
        visit(index, u8x64::from_slice(simd, blocks.get(index).unwrap_or(&last)));
    }
}

pub struct Bits(Vec<u64>);

impl Bits {
    /// How many bits [`Bits::from`] is sure to give.
    pub const RUN: usize = 56;

    pub fn zeros(bytes: usize) -> Self {
        Self(vec![0; bytes / 64 + 2])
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
