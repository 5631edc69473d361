//! What a mask leaves of a text, which is copied once, straight to where it is wanted.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64, u16x32, u32x16};

use super::bits::ones;
use crate::text::{Text, TextBuf};
use crate::with_units;

/// A text, and a bit for each code point of it that stays.
pub struct Kept<'a> {
    text: Text<'a>,
    stays: Vec<u64>,
    chars: usize,
}

/// One of the three sizes in which CPython stores a code point.
pub trait Unit: Copy + Default + Into<u32> {
    type Vector<S: Simd>: SimdBase<S, Element = Self>;

    fn narrow(point: u32) -> Self;
}

macro_rules! units {
    ($($unit:ty: $vector:ident),*) => {$(
        impl Unit for $unit {
            type Vector<S: Simd> = $vector<S>;

            #[inline(always)]
            fn narrow(point: u32) -> Self {
                point as Self
            }
        }
    )*};
}
units!(u8: u8x64, u16: u16x32, u32: u32x16);

impl<'a> Kept<'a> {
    #[inline(always)]
    pub(super) fn new(text: Text<'a>, stays: Vec<u64>) -> Self {
        let chars = stays.iter().map(|bits| bits.count_ones() as usize).sum();
        Self { text, stays, chars }
    }

    pub fn chars(&self) -> usize {
        self.chars
    }

    /// As [`Text::ceiling`]. The words that made the text wide may all have gone.
    pub fn ceiling(&self) -> u32 {
        match self.text {
            Text::Ascii(_) => 0x7f,
            text => dispatch!(Level::new(), _simd => {
                with_units!(text, units => ceiling(units, &self.stays))
            }),
        }
    }

    /// Fills all of `out`, which must have room for exactly [`Kept::chars`] units.
    pub fn write<U: Unit>(&self, out: &mut [MaybeUninit<U>]) {
        assert_eq!(out.len(), self.chars);
        dispatch!(Level::new(), simd => {
            with_units!(self.text, units => copy(simd, units, &self.stays, out));
        });
    }

    pub(super) fn to_buf(&self) -> TextBuf {
        match self.text {
            Text::Ascii(_) => TextBuf::Ascii(self.to_vec()),
            Text::Latin1(_) => TextBuf::Latin1(self.to_vec()),
            Text::Ucs2(_) => TextBuf::Ucs2(self.to_vec()),
            Text::Ucs4(_) => TextBuf::Ucs4(self.to_vec()),
        }
    }

    fn to_vec<U: Unit>(&self) -> Vec<U> {
        let mut units = Vec::with_capacity(self.chars);
        self.write(&mut units.spare_capacity_mut()[..self.chars]);
        // SAFETY: `write` has filled that many units.
        unsafe { units.set_len(self.chars) };
        units
    }
}

#[inline(always)]
fn ceiling<U: Unit>(units: &[U], stays: &[u64]) -> u32 {
    let mut ceiling = 0x7f;
    for (units, &stays) in units.chunks(64).zip(stays) {
        // Few blocks hold anything wider than what has been seen to stay.
        if units.iter().fold(0, |all, &unit| all | unit.into()) > ceiling {
            let highest = ones(stays).map(|at| units[at].into()).fold(ceiling, u32::max);
            ceiling =
                [0x7f, 0xff, 0xffff].into_iter().find(|&top| highest <= top).unwrap_or(u32::MAX);
        }
    }
    ceiling.min(char::MAX.into())
}

#[inline(always)]
pub fn copy<S: Simd, U: Unit, O: Unit>(
    simd: S,
    units: &[U],
    stays: &[u64],
    out: &mut [MaybeUninit<O>],
) {
    let (whole, rest) = units.as_chunks();
    let mut last = [U::default(); 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut filled = 0;
    for (index, &stays) in stays.iter().enumerate() {
        let (units, count) = (whole.get(index).unwrap_or(&last), stays.count_ones() as usize);
        if let Some(room) = out[filled..].first_chunk_mut() {
            pack(simd, units, stays, room);
        } else {
            let mut room = [MaybeUninit::uninit(); 64];
            pack(simd, units, stays, &mut room);
            out[filled..filled + count].copy_from_slice(&room[..count]);
        }
        filled += count;
    }
}

/// Puts the units that stay at the front of `room`. Writing whole vectors needs no branch.
#[inline(always)]
fn pack<S: Simd, U: Unit, O: Unit>(
    simd: S,
    units: &[U; 64],
    stays: u64,
    room: &mut [MaybeUninit<O>; 64],
) {
    let (lanes, mut used) = (64 / size_of::<U>(), 0);
    for first in (0..64).step_by(lanes) {
        let stays = stays >> first & u64::MAX >> (64 - lanes);
        let vector = U::Vector::from_slice(simd, &units[first..first + lanes]);
        let packed = vector.compress(SimdMask::from_bitmask(simd, stays));
        for (slot, &unit) in room[used..used + lanes].iter_mut().zip(packed.as_slice()) {
            slot.write(O::narrow(unit.into()));
        }
        used += stays.count_ones() as usize;
    }
}
