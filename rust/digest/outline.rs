//! A result as the units that a digest keeps or drops, each with its words and its facts.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::layout::{Layout, Line, Role};
use super::lexicon::{Id, Lexicon, NOTHING};
use super::words::{self, Shape};

/// A record, a passage, a block of code, or a line that stands by itself.
#[derive(Clone, Copy)]
pub struct Unit {
    end: u32,
    /// Where its share of the outline's `words`, `lines` and `holdings` ends.
    ends: [u32; 3],
    /// The unit above that it stands under.
    pub parent: Option<u32>,
    /// The units below that say which record this one opens.
    pub labels: [Option<u32>; 2],
    pub tokens: f32,
    /// How many lines of the result start as its first does. 0 in code.
    pub alike: u32,
    pub line_count: u8,
    pub indent: u8,
    /// In sixteenths.
    pub digit_share: u8,
    /// Of its first line, or `Definition` if it holds one.
    pub role: Role,
    pub is_numbered: bool,
}

/// A name or a number: something that the agent cannot guess if it is no longer shown.
#[derive(Clone, Copy)]
pub struct Fact {
    pub id: Id,
    /// Where it first stands.
    start: u32,
    pub length: u8,
    pub count: u8,
    pub is_member: bool,
    pub is_called: bool,
    pub is_defined: bool,
    /// It names a file or a folder.
    pub is_path: bool,
}

#[derive(Default)]
pub struct Outline {
    pub text: Vec<u8>,
    pub is_code: bool,
    pub line_count: usize,
    pub units: Vec<Unit>,
    pub facts: Vec<Fact>,
    words: Vec<Id>,
    lines: Vec<Id>,
    /// For each mention of a fact, its place in `facts`.
    holdings: Vec<u32>,
}

impl Outline {
    /// Reads result `number`, and notes in the lexicon that all of it is shown.
    pub fn new(text: &[u8], layout: &Layout, number: u32, lexicon: &mut Lexicon) -> Self {
        let mut spans = std::mem::take(&mut lexicon.spans);
        words::scan(text, &mut spans);
        let mut outline = Self {
            text: text.to_vec(),
            is_code: layout.is_code,
            line_count: layout.lines.len(),
            words: Vec::with_capacity(spans.len()),
            lines: Vec::with_capacity(layout.lines.len()),
            ..Self::default()
        };
        let mut unit_of = Vec::with_capacity(layout.lines.len());
        let mut rest = &spans[..];
        for lines in layout.lines.chunk_by(|_, next| !next.starts_unit) {
            for line in lines {
                let count = rest.iter().take_while(|span| span.start < line.end).count();
                outline.add_line(text, line, &rest[..count], number, lexicon);
                rest = &rest[count..];
                unit_of.push(outline.units.len() as u32);
            }
            outline.add_unit(lines);
        }
        let mut start = 0;
        dispatch!(Level::new(), _simd => for (index, unit) in outline.units.iter_mut().enumerate() {
            let other = |line: u32| Some(unit_of[line as usize]).filter(|&it| it != index as u32);
            unit.parent = unit.parent.and_then(other);
            unit.labels = unit.labels.map(|label| label.and_then(other));
            let (tokens, digits) = words::measure(&text[start..unit.end as usize]);
            unit.tokens = tokens.max(1.0);
            unit.digit_share = (16 * u64::from(digits) / (unit.end as u64 - start as u64)) as u8;
            start = unit.end as usize;
        });
        lexicon.spans = spans;
        outline
    }

    #[inline(always)]
    fn add_line(
        &mut self,
        text: &[u8],
        line: &Line,
        spans: &[Range<u32>],
        number: u32,
        lexicon: &mut Lexicon,
    ) {
        if matches!(line.role, Role::Frame | Role::Markup) {
            return;
        }
        let id = lexicon.line(line.body(text));
        if id != NOTHING {
            lexicon[id].see(number);
            self.lines.push(id);
        }
        let mut is_first_fact = true;
        for span in spans.iter().filter(|span| span.start >= line.body.start) {
            let (start, end) = (span.start as usize, span.end as usize);
            let id = lexicon.word(text, start..end);
            let trace = &mut lexicon[id];
            if trace.is_common && self.is_code {
                continue;
            }
            self.words.push(id);
            let is_new = trace.see(number);
            if trace.shape == Shape::Plain || trace.is_said() {
                continue;
            } else if is_new {
                (trace.place, trace.shown) = (self.facts.len() as u32, trace.shown + 1);
                self.facts.push(Fact::new(id, span));
            }
            self.holdings.push(trace.place);
            let (fact, before) = (&mut self.facts[trace.place as usize], text[..start].last());
            fact.count = fact.count.saturating_add(1);
            fact.is_member |= before == Some(&b'.');
            fact.is_called |= text.get(end) == Some(&b'(');
            fact.is_path |= before == Some(&b'/') || text.get(end) == Some(&b'/');
            fact.is_defined |= line.role == Role::Definition && std::mem::take(&mut is_first_fact);
        }
    }

    /// Its parent and labels are still lines.
    fn add_unit(&mut self, lines: &[Line]) {
        let first = &lines[0];
        let defines = lines.iter().any(|line| line.role == Role::Definition);
        self.units.push(Unit {
            end: lines[lines.len() - 1].end,
            ends: [&self.words, &self.lines, &self.holdings].map(|list| list.len() as u32),
            parent: first.parent,
            labels: first.labels,
            tokens: 0.0,
            alike: first.alike,
            line_count: lines.len().min(255) as u8,
            indent: first.indent.min(255) as u8,
            digit_share: 0,
            role: if defines { Role::Definition } else { first.role },
            is_numbered: first.number.is_some(),
        });
    }

    pub fn span(&self, units: Range<usize>) -> Range<usize> {
        let start = |index: usize| index.checked_sub(1).map_or(0, |it| self.units[it].end as usize);
        start(units.start)..start(units.end)
    }

    pub fn text_of(&self, index: usize) -> &[u8] {
        &self.text[self.span(index..index + 1)]
    }

    pub fn unit_at(&self, offset: usize) -> usize {
        self.units.partition_point(|unit| unit.end as usize <= offset)
    }

    #[inline(always)]
    fn share(&self, index: usize, list: usize) -> Range<usize> {
        let start = index.checked_sub(1).map_or(0, |before| self.units[before].ends[list]);
        start as usize..self.units[index].ends[list] as usize
    }

    pub fn words(&self, index: usize) -> &[Id] {
        &self.words[self.share(index, 0)]
    }

    /// Those that are long enough to tell from others.
    pub fn lines(&self, index: usize) -> &[Id] {
        &self.lines[self.share(index, 1)]
    }

    /// Places in `facts`.
    pub fn holdings(&self, index: usize) -> &[u32] {
        &self.holdings[self.share(index, 2)]
    }

    pub fn spelling(&self, fact: &Fact) -> &[u8] {
        &self.text[fact.start as usize..][..fact.length.into()]
    }

    /// A fact's spelling, with the extension if it is a file's name.
    pub fn full_spelling(&self, fact: &Fact) -> &[u8] {
        let rest = &self.text[fact.start as usize..];
        let after = rest[fact.length.into()..].strip_prefix(b".").unwrap_or_default();
        let letters = after.iter().take(6).take_while(|byte| byte.is_ascii_lowercase()).count();
        let is_file = (1..5).contains(&letters) && matches!(after.get(letters), Some(b':' | b'\n'));
        &rest[..usize::from(fact.length) + if is_file { 1 + letters } else { 0 }]
    }

    /// The units that must stand wherever this one does, directly.
    pub fn needs(&self, index: usize) -> impl Iterator<Item = usize> {
        let Unit { parent, labels: [first, second], .. } = self.units[index];
        [parent, first, second].into_iter().flatten().map(|unit| unit as usize)
    }
}

impl Fact {
    fn new(id: Id, span: &Range<u32>) -> Self {
        let (start, length) = (span.start, span.len() as u8);
        let [is_member, is_called, is_defined, is_path] = [false; 4];
        Self { id, start, length, count: 0, is_member, is_called, is_defined, is_path }
    }
}
