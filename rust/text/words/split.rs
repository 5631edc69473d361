//! Finds where words start and end, with vector instructions chosen at run time.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::bits::{each_block, within};
use super::shadow::shadow;
use crate::text::Text;

/// Offsets are 32 bits, which halves the memory that splitting writes.
pub const MAX_CHARS: usize = i32::MAX as usize;

/// For each byte, the positions of its set bits.
static POSITIONS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut rest, mut count) = (byte as u8, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros();
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        byte += 1;
    }
    table
};

/// A bit wherever whitespace meets a word. Starts and ends alternate, so in order they are spans.
pub struct Edges {
    blocks: Vec<u64>,
    count: usize,
}

impl Edges {
    pub fn of(text: Text<'_>) -> Self {
        Self::of_bytes(&shadow(text))
    }

    pub(super) fn of_bytes(bytes: &[u8]) -> Self {
        assert!(bytes.len() <= MAX_CHARS);
        dispatch!(Level::new(), simd => find(simd, bytes))
    }

    pub fn words(&self) -> usize {
        self.count / 2
    }

    /// Fills all of `offsets`, which must have room for exactly two a word.
    pub fn write(&self, offsets: &mut [MaybeUninit<u32>]) {
        assert_eq!(offsets.len(), self.count);
        dispatch!(Level::new(), _simd => write(&self.blocks, offsets));
    }

    pub(super) fn spans(&self) -> Vec<[u32; 2]> {
        let mut spans = Vec::<[u32; 2]>::with_capacity(self.words());
        // SAFETY: the capacity is `words` pairs, which is `count` offsets, and `write` fills them.
        unsafe {
            self.write(std::slice::from_raw_parts_mut(spans.as_mut_ptr().cast(), self.count));
            spans.set_len(self.words());
        }
        spans
    }
}

#[inline(always)]
fn find<S: Simd>(simd: S, bytes: &[u8]) -> Edges {
    let mut blocks = Vec::with_capacity(bytes.len() / 64 + 1);
    let (mut count, mut space_before) = (0, 1);
    each_block(
        simd,
        bytes,
        #[inline(always)]
        |_, block| {
            let spaces = (within(block, 9, 13) | within(block, 28, 32)).to_bitmask();
            let edges = spaces ^ (spaces << 1 | space_before);
            space_before = spaces >> 63;
            count += edges.count_ones() as usize;
            blocks.push(edges);
        },
    );
    Edges { blocks, count }
}

#[inline(always)]
fn write(blocks: &[u64], offsets: &mut [MaybeUninit<u32>]) {
    let mut filled = 0;
    for (index, &edges) in blocks.iter().enumerate() {
        let base = index as u32 * 64;
        // Eight slots are written for each byte, used or not: a loop over bits would mispredict.
        if let Some(room) = offsets[filled..].first_chunk_mut::<64>() {
            let mut used = 0;
            for (step, byte) in (0..).zip(edges.to_le_bytes()) {
                let found = POSITIONS[usize::from(byte)].map(|bit| base + step * 8 + bit);
                room[used..used + 8].copy_from_slice(&found.map(MaybeUninit::new));
                used += byte.count_ones() as usize;
            }
            filled += used;
        } else {
            let mut rest = edges;
            while rest != 0 {
                offsets[filled].write(base + rest.trailing_zeros());
                (rest, filled) = (rest & (rest - 1), filled + 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn naive(bytes: &[u8]) -> Vec<[u32; 2]> {
        let mut spans: Vec<[u32; 2]> = Vec::new();
        for (at, _) in (0..).zip(bytes).filter(|(_, byte)| !matches!(byte, 9..=13 | 28..=32)) {
            match spans.last_mut() {
                Some([_, end]) if *end == at => *end += 1,
                _ => spans.push([at, at + 1]),
            }
        }
        spans
    }

    #[test]
    fn the_baseline_and_the_best_instructions_agree_with_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5_000 {
            let top = random.u8(10..128);
            let bytes: Vec<u8> = (0..random.usize(..400)).map(|_| random.u8(..=top)).collect();
            for level in [Level::baseline(), Level::new()] {
                assert_eq!(dispatch!(level, simd => find(simd, &bytes)).spans(), naive(&bytes));
            }
        }
    }
}
