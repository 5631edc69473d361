//! Chooses the best-scoring words up to a quota, in linear time.

use fearless_simd::prelude::*;

use super::bits::{Blocks, ones};
use super::score::LEVELS;
use super::{Grade, TOP_GRADE};

pub fn quota(words: usize, ratio: f64) -> usize {
    // Without the nudge, 0.29 of 100 would be 28.
    let quota = (words as f64 * ratio + 1e-6) as usize;
    quota.max(usize::from(ratio > 0.0)).min(words)
}

#[inline(always)]
pub fn select<S: Simd>(
    simd: S,
    mut ranks: Vec<u8>,
    ratio: f64,
    grades: Option<&[Grade]>,
) -> Vec<bool> {
    let (mut lowest_rank, mut top_rank) = (0, LEVELS - 1);
    if let Some(grades) = grades {
        for (rank, &grade) in ranks.iter_mut().zip(grades) {
            *rank += grade.min(TOP_GRADE) * LEVELS;
        }
        (lowest_rank, top_rank) = (LEVELS, top_rank + TOP_GRADE * LEVELS);
    }
    // The bar is the lowest rank with no more than the quota above it, found by bisection.
    let (quota, blocks) = (quota(ranks.len(), ratio), Blocks::new(&ranks, 0));
    let mut bar = top_rank;
    while lowest_rank < bar {
        let middle = (lowest_rank + bar) / 2;
        if count_above(simd, &blocks, middle) <= quota {
            bar = middle;
        } else {
            lowest_rank = middle + 1;
        }
    }
    let above = count_above(simd, &blocks, bar);
    let ties =
        bar.checked_sub(1).map_or(ranks.len(), |below| count_above(simd, &blocks, below)) - above;

    // The words at the bar share the room evenly, so that no part of the text is left bare.
    // This steps a 32.32 fixed-point sum, and keeps a word each time that it passes a whole number.
    let step = (((quota - above).min(ties) as u64) << 32).div_ceil(ties.max(1) as u64);
    let mut sum = 0;
    for ranks in ranks.chunks_mut(64) {
        let tied = Blocks::new(ranks, u8::MAX).load(simd, 0).simd_eq(bar).to_bitmask();
        for word in ones(tied) {
            sum = (sum & u64::from(u32::MAX)) + step;
            ranks[word] = bar + (sum >> 32) as u8;
        }
    }
    ranks.into_iter().map(|rank| rank > bar).collect()
}

#[inline(always)]
fn count_above<S: Simd>(simd: S, ranks: &Blocks<'_>, bar: u8) -> usize {
    let mut count = 0;
    for index in 0..ranks.count() {
        count += ranks.load(simd, index).simd_gt(bar).to_bitmask().count_ones() as usize;
    }
    count
}
