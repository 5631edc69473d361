//! A quick estimate of a text's tokens, from where its runs of letters, digits and signs begin.

use fearless_simd::{Level, dispatch};

use super::Text;
use crate::with_units;

/// The weights below are in these parts of a token. They are a least-squares fit to o200k, over
/// real tool output, numbers, hex and base64.
const PARTS: f64 = 32.0;

impl Text<'_> {
    /// Within about 15% of o200k, for dense text too.
    pub fn estimated_tokens(self) -> f64 {
        let parts = dispatch!(Level::new(), _simd => with_units!(self, units => weigh(units)));
        parts as f64 / PARTS
    }
}

#[inline(always)]
fn weigh<U: Copy + Into<u32>>(units: &[U]) -> u64 {
    // A chunk's sum fits in 16 bits, so that it vectorises well.
    const CHUNK: usize = 256;
    let Some((&first, rest)) = units.split_first() else { return 0 };
    let mut sum = u64::from(weight(b' ', narrow(first)));
    for (before, chunk) in units.chunks(CHUNK).zip(rest.chunks(CHUNK)) {
        let weights = before.iter().zip(chunk).map(|(&a, &b)| weight(narrow(a), narrow(b)));
        sum += u64::from(weights.map(u16::from).sum::<u16>());
    }
    sum
}

const ALPHABETIC: u8 = 0x80;
const IDEOGRAPHIC: u8 = 0x81;
const ASTRAL: u8 = 0x82;

#[inline(always)]
fn narrow(unit: impl Into<u32>) -> u8 {
    let point = unit.into();
    point.min(ALPHABETIC.into()) as u8 + u8::from(point >= 0x900) + u8::from(point > 0xffff)
}

#[inline(always)]
fn weight(before: u8, byte: u8) -> u8 {
    let is_letter = |byte: u8| (byte | 0x20).wrapping_sub(b'a') < 26;
    let (letter, digit) = (is_letter(byte), byte.is_ascii_digit());
    let sign = !letter & !digit & (byte != b' ') & (byte < ALPHABETIC);
    let when = |test: bool, weight: u8| if test { weight } else { 0 };
    when(letter, 1)
        + when(letter & !is_letter(before), 29)
        + when(byte.is_ascii_uppercase() & before.is_ascii_lowercase(), 60)
        + when(digit, 8)
        + when(digit & !before.is_ascii_digit(), 26)
        + when(digit & (before == b' '), 40)
        + when(sign & (byte != before), 20)
        + when(byte == ALPHABETIC, 13)
        + when(byte == IDEOGRAPHIC, 27)
        + when(byte == ASTRAL, 72)
}

#[cfg(test)]
mod tests {
    use crate::text::{TextBuf, tokens};

    #[test]
    fn it_is_near_the_real_count_for_prose_and_dense_text() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut many = |make: fn(&mut fastrand::Rng) -> String| {
            (0..200).map(|_| make(&mut random)).collect::<String>()
        };
        for sample in [
            many(|_| "The handler returns a value when the request is ready.\n".into()),
            many(|random| format!("{:.3},", random.f64() * 900.0)),
            many(|random| format!("{:032x}\n", random.u128(..))),
            many(|random| (0..40).map(|_| random.alphanumeric()).collect()),
            many(|_| "甲方应当按照约定履行义务。".into()),
        ] {
            let text = TextBuf::from_utf8(sample.into_bytes());
            let ratio = text.as_text().estimated_tokens() / tokens::count(text.as_text()) as f64;
            assert!((0.8..1.25).contains(&ratio), "{ratio}");
        }
    }
}
