//! Word splitting, scoring and thinning. The words are those of Python's `str.split()`.

pub(crate) mod bits;
mod kept;
mod lexicon;
mod mask;
mod score;
mod select;
mod shadow;
mod split;
#[cfg(test)]
mod twins;

use std::borrow::Cow;
use std::sync::OnceLock;

use fearless_simd::{Level, dispatch};

pub use self::kept::{Kept, Unit};
pub use self::split::{Edges, MAX_CHARS};
use crate::text::{Text, TextBuf};

/// A classifier's opinion of a word: 0 drops it, and a higher grade is kept before a lower.
pub type Grade = u8;
pub const TOP_GRADE: Grade = 2;

/// A text that has been split.
pub struct Words<'a> {
    text: Text<'a>,
    shadow: Cow<'a, [u8]>,
    edges: Edges,
    spans: OnceLock<Vec<[u32; 2]>>,
}

impl<'a> Words<'a> {
    /// The text may have at most [`MAX_CHARS`] code points.
    pub fn new(text: Text<'a>) -> Self {
        let shadow = shadow::shadow(text);
        let edges = Edges::of_bytes(&shadow);
        Self { text, shadow, edges, spans: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.edges.words()
    }

    pub fn text(&self) -> Text<'a> {
        self.text
    }

    pub fn spans(&self) -> &[[u32; 2]] {
        self.spans.get_or_init(|| self.edges.spans())
    }

    /// Which words to keep: at most `ratio` of them, the most useful first.
    pub fn choose(&self, ratio: f64, grades: Option<&[Grade]>) -> Vec<bool> {
        let scores = dispatch!(Level::new(), simd => score::score(simd, &self.shadow, &self.edges));
        dispatch!(Level::new(), simd => select::select(simd, scores, ratio, grades))
    }

    /// The text without the words that `keep`, one flag a word, leaves out.
    pub fn masked(&self, keep: &[bool]) -> TextBuf {
        self.kept(keep).to_buf()
    }

    /// The same as [`Words::masked`], not yet copied.
    pub fn kept(&self, keep: &[bool]) -> Kept<'a> {
        assert_eq!(keep.len(), self.count());
        dispatch!(Level::new(), simd => Kept::new(self.text, mask::apply(simd, &self.shadow, keep)))
    }
}

/// Thins a text with the built-in scorer, a piece at a time so that the work stays in cache.
/// `None` if it has fewer than `min_words`, or would lose them all.
pub fn thin(text: Text<'_>, ratio: f64, min_words: usize) -> Option<Vec<Kept<'_>>> {
    let (mut pieces, mut rest, mut seen, mut kept) = (Vec::new(), text, 0, 0);
    while !rest.is_empty() {
        let end = shadow::piece_end(rest);
        let words = Words::new(rest.slice(0..end));
        rest = rest.slice(end..rest.len());
        seen += words.count();
        if rest.is_empty() && seen < min_words {
            return None;
        }
        // What rounding took from the earlier pieces is made up here.
        let quota = select::quota(seen, ratio).saturating_sub(kept).min(words.count());
        kept += quota;
        pieces.push(words.kept(&words.choose(quota as f64 / words.count().max(1) as f64, None)));
    }
    (kept > 0).then_some(pieces)
}

/// The built-in scorer's choice among loose words, which need not be free of whitespace.
pub fn choose_among(words: &[Text<'_>], ratio: f64) -> Vec<bool> {
    let mut joined = Vec::new();
    for &word in words {
        // A star says nothing to the scorer. It keeps a word whole, and an empty one in its place.
        let shadow = shadow::shadow(word.slice(0..word.len().min(score::MAX_READ)));
        joined.extend(shadow.iter().map(|&byte| if byte <= b' ' { b'*' } else { byte }));
        joined.extend(b"* ");
    }
    Words::new(Text::Ascii(&joined)).choose(ratio, None)
}
