//! Text as CPython stores it: one code point a unit, so lone surrogates are as valid as the rest.

mod estimate;
pub mod tokens;
pub mod truncate;
pub mod words;

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::{BitOr, Range};

use fearless_simd::{Level, dispatch};
use xxhash_rust::xxh3::xxh3_64;

/// Borrowed text. Indices and lengths count code points.
#[derive(Clone, Copy, Debug)]
pub enum Text<'a> {
    Ascii(&'a [u8]),
    Latin1(&'a [u8]),
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
}

/// Owned text. It may be wider than its code points need.
#[derive(Clone, Debug)]
pub enum TextBuf {
    Ascii(Vec<u8>),
    Latin1(Vec<u8>),
    Ucs2(Vec<u16>),
    Ucs4(Vec<u32>),
}

/// Evaluates `$body` with `$units` bound to a [`Text`]'s slice, whatever its width.
#[macro_export]
macro_rules! with_units {
    ($text:expr, $units:ident => $body:expr) => {
        match $text {
            $crate::text::Text::Ascii($units) | $crate::text::Text::Latin1($units) => $body,
            $crate::text::Text::Ucs2($units) => $body,
            $crate::text::Text::Ucs4($units) => $body,
        }
    };
}

impl<'a> Text<'a> {
    pub fn len(self) -> usize {
        with_units!(self, units => units.len())
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Ascii(units) => Self::Ascii(&units[range]),
            Self::Latin1(units) => Self::Latin1(&units[range]),
            Self::Ucs2(units) => Self::Ucs2(&units[range]),
            Self::Ucs4(units) => Self::Ucs4(&units[range]),
        }
    }

    /// UTF-8, with a surrogate written as any other three-byte code point. Free for ASCII.
    pub fn utf8(self) -> Cow<'a, [u8]> {
        match self {
            Self::Ascii(bytes) => Cow::Borrowed(bytes),
            _ => Cow::Owned(
                dispatch!(Level::new(), _simd => with_units!(self, units => encode(units))),
            ),
        }
    }

    /// The highest code point of the narrowest of CPython's four widths that holds this text.
    #[inline(always)]
    pub fn ceiling(self) -> u32 {
        let all_bits = match self {
            Self::Ascii(_) => 0,
            _ => dispatch!(Level::new(), _simd => with_units!(self, units => any_bits(units))),
        };
        [0x7f, 0xff, 0xffff].into_iter().find(|&top| all_bits <= top).unwrap_or(char::MAX.into())
    }

    /// The same in every process for equal text of equal width.
    pub fn hash(self) -> u64 {
        xxh3_64(with_units!(self, units => bytemuck::cast_slice(units)))
    }
}

impl TextBuf {
    pub fn as_text(&self) -> Text<'_> {
        match self {
            Self::Ascii(units) => Text::Ascii(units),
            Self::Latin1(units) => Text::Latin1(units),
            Self::Ucs2(units) => Text::Ucs2(units),
            Self::Ucs4(units) => Text::Ucs4(units),
        }
    }

    /// The parts one after another, as wide as the widest.
    pub fn concat(parts: &[Text<'_>]) -> Self {
        let any = |wanted: fn(&Text<'_>) -> bool| parts.iter().any(wanted);
        if any(|part| matches!(part, Text::Ucs4(_))) {
            Self::Ucs4(join(parts, |point| point))
        } else if any(|part| matches!(part, Text::Ucs2(_))) {
            Self::Ucs2(join(parts, |point| point as u16))
        } else if any(|part| matches!(part, Text::Latin1(_))) {
            Self::Latin1(join(parts, |point| point as u8))
        } else {
            Self::Ascii(join(parts, |point| point as u8))
        }
    }

    /// The inverse of [`Text::utf8`].
    pub fn from_utf8(bytes: Vec<u8>) -> Self {
        match bytes.iter().copied().max().unwrap_or(0) {
            0..0x80 => Self::Ascii(bytes),
            0x80..0xf0 => Self::Ucs2(decode(&bytes, |point| point as u16)),
            _ => Self::Ucs4(decode(&bytes, |point| point)),
        }
    }
}

#[inline(always)]
fn any_bits<U: Copy + Default + BitOr<Output = U> + Into<u32>>(units: &[U]) -> u32 {
    units.iter().fold(U::default(), |all, &unit| all | unit).into()
}

fn join<U>(parts: &[Text<'_>], narrow: impl Fn(u32) -> U) -> Vec<U> {
    let len = parts.iter().map(|part| part.len()).sum();
    let mut joined = Vec::with_capacity(len);
    write(parts, &mut joined.spare_capacity_mut()[..len], narrow);
    // SAFETY: `write` has filled that many units.
    unsafe { joined.set_len(len) };
    joined
}

/// Fills `out`, which is as long as all the parts, converting each code point with `narrow`.
#[inline(always)]
pub fn write<U>(parts: &[Text<'_>], mut out: &mut [MaybeUninit<U>], narrow: impl Fn(u32) -> U) {
    #[inline(always)]
    fn copy<U>(
        from: &[impl Copy + Into<u32>],
        to: &mut [MaybeUninit<U>],
        narrow: impl Fn(u32) -> U,
    ) {
        for (slot, &unit) in to.iter_mut().zip(from) {
            slot.write(narrow(unit.into()));
        }
    }
    for &part in parts {
        let to = out.split_off_mut(..part.len()).expect("there is room for every part");
        match part {
            Text::Ascii(units) | Text::Latin1(units) => copy(units, to, &narrow),
            _ => {
                dispatch!(Level::new(), _simd => with_units!(part, units => copy(units, to, &narrow)))
            }
        }
    }
}

/// Even wide text is mostly ASCII, which is converted this many units at a time.
const RUN: usize = 32;

// `char` and `String` refuse surrogates, so the standard codec cannot be used here.
#[inline(always)]
fn encode<U: Copy + Into<u32>>(units: &[U]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.len() + units.len() / 8);
    for chunk in units.chunks(RUN) {
        if let Ok(run) = <&[U; RUN]>::try_from(chunk)
            && run.iter().fold(0, |all, &unit| all | unit.into()) < 0x80
        {
            bytes.extend_from_slice(&std::array::from_fn::<_, RUN, _>(|at| run[at].into() as u8));
            continue;
        }
        for point in chunk.iter().map(|&unit| unit.into()) {
            let low = |shift: u32| 0x80 | (point >> shift) as u8 & 0x3f;
            match point {
                0..0x80 => bytes.push(point as u8),
                0x80..0x800 => bytes.extend([0xc0 | (point >> 6) as u8, low(0)]),
                0x800..0x1_0000 => bytes.extend([0xe0 | (point >> 12) as u8, low(6), low(0)]),
                _ => bytes.extend([0xf0 | (point >> 18) as u8, low(12), low(6), low(0)]),
            }
        }
    }
    bytes
}

fn decode<U>(bytes: &[u8], narrow: impl Fn(u32) -> U) -> Vec<U> {
    let mut units = Vec::with_capacity(bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count());
    let mut rest = bytes;
    while let [lead, tail @ ..] = rest {
        if let Some((run, next)) = rest.split_first_chunk::<RUN>()
            && lead.is_ascii()
            && run.is_ascii()
        {
            units.extend(run.iter().map(|&byte| narrow(byte.into())));
            rest = next;
            continue;
        }
        let ones = lead.leading_ones().min(4);
        let (more, next) = tail.split_at((ones.saturating_sub(1) as usize).min(tail.len()));
        let first = u32::from(lead & (0x7f >> ones));
        let point = more.iter().fold(first, |point, byte| point << 6 | u32::from(byte & 0x3f));
        units.push(narrow(point.min(char::MAX as u32)));
        rest = next;
    }
    units
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf8_agrees_with_the_standard_codec_and_round_trips_surrogates() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5_000 {
            let top = [0x7f, 0xff, 0xffff, 0x10_ffff][random.usize(..4)];
            let (length, one_in) = (random.usize(..150), [1, 40][random.usize(..2)]);
            let point = |_| {
                let top = if random.usize(..one_in) == 0 { top } else { 0x7f };
                random.u32(..=top)
            };
            let points: Vec<u32> = (0..length).map(point).collect();
            let bytes = Text::Ucs4(&points).utf8().into_owned();
            let chars = points.iter().map(|&point| char::from_u32(point));
            if let Some(string) = chars.collect::<Option<String>>() {
                assert_eq!(bytes, string.as_bytes());
            }
            let back = TextBuf::from_utf8(bytes);
            assert_eq!(join(&[back.as_text()], |point| point), points);
        }
    }
}
