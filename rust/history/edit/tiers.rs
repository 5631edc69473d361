//! The word tiers: a text, or the head and tail that truncation leaves of it, with words left out.

use crate::history::item::mix;
use crate::history::{Counter, Tiers};
use crate::text::truncate::Cut;
use crate::text::words::{Edges, Grade, MAX_CHARS, Words};
use crate::text::{Text, TextBuf};

pub const MID: u8 = 2;
pub const OLD: u8 = 3;
const ABRIDGED: Text<'_> = Text::Ascii(b"[abridged: words were left out, so do not quote this]\n");

/// What the keep ratios are measured against.
#[derive(Clone, Copy)]
pub struct Basis<'a> {
    text: Text<'a>,
    cut: Option<Cut<'a>>,
    is_result: bool,
}

impl<'a> Basis<'a> {
    pub fn new(text: Text<'a>, cut: Option<Cut<'a>>, is_result: bool) -> Self {
        Self { text, cut, is_result }
    }

    fn pieces(self) -> [Text<'a>; 2] {
        self.cut.map_or([self.text, Text::Ascii(b"")], |cut| [cut.head, cut.tail])
    }

    pub fn is_cut(self) -> bool {
        self.cut.is_some()
    }

    pub fn cut(self) -> Option<Cut<'a>> {
        self.cut
    }

    pub fn key(self) -> u64 {
        let [head, tail] = self.pieces();
        mix(head.hash(), tail.hash())
    }

    pub fn has_words(self, least: usize) -> bool {
        let count = |text: Text<'_>| Edges::of(text).words();
        self.text.len() <= MAX_CHARS
            && self.pieces().map(count).iter().sum::<usize>() >= least.max(1)
    }

    /// A text whose words are those to be graded.
    pub fn words_text(self) -> TextBuf {
        let [head, tail] = self.pieces();
        TextBuf::concat(&[head, Text::Ascii(b"\n"), tail])
    }

    pub fn tokens(self, tiers: Option<Tiers>, stage: u8, counter: Counter) -> f64 {
        let tokens = match self.cut {
            Some(cut) => cut.join(|parts| parts.iter().map(|&part| counter.tokens(part)).sum()),
            None => counter.tokens(self.text),
        };
        // The words that stay are the longer ones, and the indentation stays too.
        let tiers = tiers.filter(|_| stage >= MID);
        tokens * tiers.map_or(1.0, |tiers| tiers.ratio(stage).sqrt())
    }

    /// With no grades, or none that fit, the built-in scorer decides alone.
    /// `middle` is what stands between a cut's head and tail, if that is more than its marker.
    pub fn thinned(
        self,
        tiers: Tiers,
        stage: u8,
        grades: Option<&[Grade]>,
        middle: Option<TextBuf>,
    ) -> Option<TextBuf> {
        if !self.has_words(tiers.min_words) {
            return None;
        }
        let [head, tail] = self.pieces().map(Words::new);
        let text = self.words_text();
        let all = Words::new(text.as_text());
        let keep = all.choose(tiers.ratio(stage), grades.filter(|it| it.len() == all.count()));
        // A provider refuses an empty text block, and a reply has no line that says it is abridged.
        if !keep.contains(&false) || !self.is_result && !keep.contains(&true) {
            return None;
        }
        let (in_head, in_tail) = keep.split_at(head.count());
        let (head, tail) = (head.masked(in_head), tail.masked(in_tail));
        let notice = if self.is_result { ABRIDGED } else { Text::Ascii(b"") };
        let join = |parts: &[Text<'_>]| TextBuf::concat(&[&[notice], parts].concat());
        let (head, tail) = (head.as_text(), tail.as_text());
        Some(match (self.cut, middle) {
            (Some(_), Some(middle)) => join(&[head, middle.as_text(), tail]),
            (Some(cut), None) => Cut { head, tail, ..cut }.join(join),
            (None, _) => join(&[head]),
        })
    }
}

impl Tiers {
    fn ratio(self, stage: u8) -> f64 {
        self.ratios[usize::from(stage >= OLD)]
    }
}
