//! Text as CPython stores it: one code point a unit, so lone surrogates are as valid as the rest.

use std::borrow::Cow;
use std::ops::Range;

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
            _ => Cow::Owned(with_units!(self, units => encode(units))),
        }
    }

    /// The same in every process for equal text of equal width.
    pub fn hash(self) -> u64 {
        xxh3_64(with_units!(self, units => bytemuck::cast_slice(units)))
    }

    /// A quick estimate for planning: Chinese text costs about a token a character.
    pub fn estimated_tokens(self) -> f64 {
        const ASCII_CHARS_PER_TOKEN: f64 = 3.7;
        let wide = match self {
            Self::Ascii(_) => 0,
            _ => with_units!(self, units => units.iter().filter(|&&unit| unit > 0x7f).count()),
        };
        (self.len() - wide) as f64 / ASCII_CHARS_PER_TOKEN + wide as f64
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

fn join<U>(parts: &[Text<'_>], narrow: impl Fn(u32) -> U) -> Vec<U> {
    fn widen(unit: &(impl Copy + Into<u32>)) -> u32 {
        (*unit).into()
    }
    let mut joined = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
    for &part in parts {
        with_units!(part, units => joined.extend(units.iter().map(widen).map(&narrow)));
    }
    joined
}

// `char` and `String` refuse surrogates, so the standard codec cannot be used here.
fn encode<U: Copy + Into<u32>>(units: &[U]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.len() + units.len() / 8);
    for chunk in units.chunks(16) {
        let points = chunk.iter().map(|&unit| unit.into());
        if points.clone().fold(0, |all, point: u32| all | point) < 0x80 {
            bytes.extend(points.map(|point| point as u8));
            continue;
        }
        for point in points {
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
        let ones = lead.leading_ones().min(4);
        let (more, next) = tail.split_at((ones.saturating_sub(1) as usize).min(tail.len()));
        let first = u32::from(lead & (0x7f >> ones));
        let point = more.iter().fold(first, |point, byte| point << 6 | u32::from(byte & 0x3f));
        units.push(narrow(point.min(char::MAX as u32)));
        rest = next;
    }
    units
}
