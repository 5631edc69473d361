//! Applies a keep mask. Line breaks, indentation and the space around the whole text all stay.

use std::hint::select_unpredictable as either;

use bytemuck::Pod;
use fearless_simd::prelude::*;

use super::Words;
use super::bits::{Bits, each_block, low_bits, within};
use crate::text::{Text, TextBuf};

/// This many units are copied for every word, wanted or not: a fixed size needs no branch.
const STRIDE: usize = 32;

#[inline(always)]
pub fn apply<S: Simd>(simd: S, words: &Words<'_>, keep: &[bool]) -> TextBuf {
    let mut breaks = Bits::zeros(words.shadow.len());
    each_block(
        simd,
        &words.shadow,
        #[inline(always)]
        |index, block| {
            breaks.set_block(index, (within(block, 10, 13) | within(block, 28, 30)).to_bitmask());
        },
    );
    match words.text {
        Text::Ascii(units) => TextBuf::Ascii(copy_kept(units, &words.spans, keep, &breaks)),
        Text::Latin1(units) => TextBuf::Latin1(copy_kept(units, &words.spans, keep, &breaks)),
        Text::Ucs2(units) => TextBuf::Ucs2(copy_kept(units, &words.spans, keep, &breaks)),
        Text::Ucs4(units) => TextBuf::Ucs4(copy_kept(units, &words.spans, keep, &breaks)),
    }
}

#[inline(always)]
fn copy_kept<U: Pod>(units: &[U], spans: &[[u32; 2]], keep: &[bool], breaks: &Bits) -> Vec<U> {
    let mut out = bytemuck::zeroed_vec(units.len());
    let (mut filled, mut gap_start, mut line_has_word) = (0, 0, false);
    for (&[start, end], &kept) in spans.iter().zip(keep) {
        let (start, end) = (start as usize, end as usize);
        let new_line = (gap_start == 0) | any_within(breaks, gap_start, start);
        let from = either(new_line | kept & line_has_word, gap_start, start);
        let len = either(kept, end, start) - from;
        match (units[from..].first_chunk::<STRIDE>(), out[filled..].first_chunk_mut()) {
            (Some(source), Some(target)) if len <= STRIDE => *target = *source,
            _ => out[filled..filled + len].copy_from_slice(&units[from..from + len]),
        }
        (filled, gap_start, line_has_word) = (filled + len, end, kept | line_has_word & !new_line);
    }
    out.truncate(filled);
    out.extend_from_slice(&units[gap_start..]);
    out
}

#[inline(always)]
fn any_within(bits: &Bits, mut start: usize, end: usize) -> bool {
    while end - start > Bits::RUN {
        if bits.from(start) & low_bits(Bits::RUN) != 0 {
            return true;
        }
        start += Bits::RUN;
    }
    bits.from(start) & low_bits(end - start) != 0
}
