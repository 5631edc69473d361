//! A one-byte stand-in for each code point, so that one set of kernels serves every width.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch};

use crate::text::Text;
use crate::with_units;

const PIECE_CHARS: usize = 64 * 1024;

pub fn shadow(text: Text<'_>) -> Cow<'_, [u8]> {
    if let Text::Ascii(bytes) = text {
        return Cow::Borrowed(bytes);
    }
    let mut bytes = vec![0; text.len()];
    dispatch!(Level::new(), _simd => with_units!(text, units => fill(units, &mut bytes)));
    Cow::Owned(bytes)
}

#[inline(always)]
fn fill<U: Copy + Into<u32>>(units: &[U], bytes: &mut [u8]) {
    for (units, bytes) in units.chunks(64).zip(bytes.chunks_mut(64)) {
        let points = units.iter().map(|&unit| unit.into());
        if points.clone().fold(0, |all, point: u32| all | point) < 0x80 {
            bytes.iter_mut().zip(points).for_each(|(byte, point)| *byte = point as u8);
        } else {
            bytes.iter_mut().zip(points).for_each(|(byte, point)| *byte = stand_in(point));
        }
    }
}

// Written as selects on 16 bits, not as a `match`, so that it vectorises.
#[inline(always)]
fn stand_in(point: u32) -> u8 {
    let point = point.min(0xffff) as u16;
    let within = |first: u16, last: u16| point.wrapping_sub(first) <= last - first;
    let is = |value: u16| point == value;
    let space =
        is(0xa0) | is(0x1680) | within(0x2000, 0x200a) | is(0x202f) | is(0x205f) | is(0x3000);
    let line_break = is(0x85) | within(0x2028, 0x2029);
    // A "word" of Thai, Chinese or Japanese is a whole phrase, so it ranks with the identifiers.
    let unspaced = within(0x0e00, 0x109f) | within(0x3040, 0x9fff);
    let mut byte = if point < 0x80 { point } else { u16::from(b'x') };
    byte = if within(0x2000, 0x2bff) { u16::from(b'*') } else { byte };
    byte = if unspaced { u16::from(b'_') } else { byte };
    byte = if is(0x2019) { u16::from(b'\'') } else { byte };
    byte = if space { u16::from(b' ') } else { byte };
    (if line_break { u16::from(b'\n') } else { byte }) as u8
}

/// Where the first piece of a long text ends: at the end of a line.
pub fn piece_end(text: Text<'_>) -> usize {
    with_units!(text, units => {
        let later = units.get(PIECE_CHARS..).unwrap_or_default();
        // `contains` is vectorised, and `position` is not.
        let skipped = 64 * later.chunks(64).take_while(|units| !units.contains(&10)).count();
        let found = later.iter().skip(skipped).position(|&unit| unit == 10);
        found.map_or(units.len(), |at| PIECE_CHARS + skipped + at)
    })
}
