//! Finds where words start and end, with vector instructions chosen at run time.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64, u32x8};

use super::bits::{Blocks, Shift, ones, within};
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
    pub(super) blocks: Vec<u64>,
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
        dispatch!(Level::new(), simd => write(simd, &self.blocks, 0, offsets, MaybeUninit::new));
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

    /// Visits the spans a few at a time, so that they stay in cache and need no room of their own.
    #[inline(always)]
    pub(super) fn each_batch<S: Simd>(&self, simd: S, mut visit: impl FnMut(&[[u32; 2]])) {
        const BATCH: usize = 32;
        // There is room for every edge of a batch, and for one carried in or out.
        let (mut offsets, mut open) = ([0; BATCH * 64 + 2], 0);
        for (index, blocks) in self.blocks.chunks(BATCH).enumerate() {
            let filled = open + write(simd, blocks, index * BATCH, &mut offsets[open..], |at| at);
            visit(offsets[..filled].as_chunks().0);
            // The start of a word that has not ended goes into the next batch.
            open = filled % 2;
            offsets[0] = offsets[filled - open];
        }
    }
}

#[inline(always)]
pub fn spaces<S: Simd>(block: u8x64<S>) -> u64 {
    (within(block, 9, 13) | within(block, 28, 32)).to_bitmask()
}

#[inline(always)]
pub fn find<S: Simd>(simd: S, bytes: &[u8]) -> Edges {
    let text = Blocks::new(bytes, b' ');
    let (mut blocks, mut count, mut after_space) = (vec![0; text.count()], 0, Shift(1));
    for (index, edges) in blocks.iter_mut().enumerate() {
        let spaces = spaces(text.load(simd, index));
        *edges = spaces ^ after_space.next(spaces);
        count += edges.count_ones() as usize;
    }
    Edges { blocks, count }
}

/// Writes the offsets of the edges in `blocks`, which start at block `first`, and counts them.
#[inline(always)]
pub fn write<S: Simd, T: Copy>(
    simd: S,
    blocks: &[u64],
    first: usize,
    offsets: &mut [T],
    slot: fn(u32) -> T,
) -> usize {
    let mut filled = 0;
    for (index, &edges) in (first..).zip(blocks) {
        let base = index as u32 * 64;
        if let Some(room) = offsets[filled..].first_chunk_mut() {
            write_block(simd, base, edges, room, slot);
            filled += edges.count_ones() as usize;
        } else {
            for bit in ones(edges) {
                offsets[filled] = slot(base + bit as u32);
                filled += 1;
            }
        }
    }
    filled
}

/// Slots are written in groups, used or not: a loop over bits would mispredict.
#[inline(always)]
fn write_block<S: Simd, T: Copy>(
    simd: S,
    base: u32,
    edges: u64,
    room: &mut [T; 64],
    slot: fn(u32) -> T,
) {
    // Only here is `compress` one instruction. Elsewhere the table is faster.
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() && edges.count_ones() <= 32 {
        let bits = u8x64::from_fn(simd, |bit| bit as u8);
        let bits = bits.compress(SimdMask::from_bitmask(simd, edges));
        let (low, high) = bits.widen().0.widen();
        room[..16].copy_from_slice(&(low + base).to_array().map(slot));
        room[16..32].copy_from_slice(&(high + base).to_array().map(slot));
        return;
    }
    let (mut base, mut used) = (u32x8::splat(simd, base), 0);
    for byte in edges.to_le_bytes() {
        let found = base + u32x8::from_slice(simd, &POSITIONS[usize::from(byte)]);
        room[used..used + 8].copy_from_slice(&found.to_array().map(slot));
        (base, used) = (base + 8, used + byte.count_ones() as usize);
    }
}
