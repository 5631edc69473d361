//! Head and tail truncation. It costs the same for any size of input.

use crate::text::Text;

const BEFORE_COUNT: &[u8] = b"\n\n[... ";
const AFTER_COUNT: &[u8] = b" chars truncated ...]\n\n";

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub threshold: usize,
    pub head: usize,
    pub tail: usize,
}

/// What is left of a text, borrowed from it.
#[derive(Clone, Copy)]
pub struct Cut<'a> {
    pub head: Text<'a>,
    pub omitted: usize,
    pub tail: Text<'a>,
}

impl Limits {
    /// Limits that leave at most `chars`, marker included, with head and tail in our proportion.
    pub fn within(self, chars: usize) -> Self {
        let room = chars.saturating_sub(marker_len(usize::MAX));
        let ends = self.head as f64 + self.tail as f64;
        let share = if ends == 0.0 { 0.5 } else { self.head as f64 / ends };
        let head = ((room as f64 * share) as usize).min(room);
        Self { threshold: chars, head, tail: room - head }
    }

    /// `None` if the text is within the threshold, or if a cut would not make it shorter.
    #[inline]
    pub fn cut(self, text: Text<'_>) -> Option<Cut<'_>> {
        let len = text.len();
        let omitted = len.checked_sub(self.head)?.checked_sub(self.tail)?;
        (len > self.threshold && omitted > marker_len(omitted)).then(|| Cut {
            head: text.slice(0..self.head),
            omitted,
            tail: text.slice(len - self.tail..len),
        })
    }
}

fn marker_len(omitted: usize) -> usize {
    BEFORE_COUNT.len() + omitted.max(1).ilog10() as usize + 1 + AFTER_COUNT.len()
}

impl Cut<'_> {
    /// Hands the pieces of the cut text to `join`, so that they are copied only once.
    #[inline]
    pub fn join<T>(self, join: impl FnOnce(&[Text<'_>]) -> T) -> T {
        let mut digits = itoa::Buffer::new();
        let count = Text::Ascii(digits.format(self.omitted).as_bytes());
        join(&[self.head, Text::Ascii(BEFORE_COUNT), count, Text::Ascii(AFTER_COUNT), self.tail])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::TextBuf;

    #[test]
    fn a_cut_is_always_shorter_and_a_cap_always_holds() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes = [b'x'; 400];
        for _ in 0..20_000 {
            let text = Text::Ascii(&bytes[..random.usize(..400)]);
            let [threshold, head, tail] = [(); 3].map(|()| random.usize(..200));
            let limits = Limits { threshold, head, tail };
            let len = |cut: Cut<'_>| cut.join(TextBuf::concat).as_text().len();
            assert!(limits.cut(text).is_none_or(|cut| len(cut) < text.len()));
            let cap = random.usize(60..300);
            assert!(limits.within(cap).cut(text).map_or(text.len(), len) <= cap);
        }
    }
}
