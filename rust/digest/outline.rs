//! A result as the lines that a digest keeps or drops, each with its words and its heading.

use std::ops::Range;

use super::lexicon::{Id, Lexicon, NOTHING};
use super::syntax::{self, Role};
use super::tidy::LONGEST_ROW;
use super::words;
use crate::tools::bytes::{lines, starts_code_point};

/// A longer line is kept or dropped in pieces of about this many bytes.
const PIECE: usize = 300;

/// A line, or a piece of a very long one.
#[derive(Clone, Copy)]
pub struct Line {
    end: u32,
    words_end: u32,
    pub id: Id,
    /// How far above stands the line without which this one would mislead: its function, file or
    /// table header. 0 if there is none.
    parent_distance: u32,
    pub tokens: u16,
    pub body_length: u8,
    pub indent: u8,
    /// In sixteenths of the body.
    pub letter_share: u8,
    pub numeric_share: u8,
    pub role: Role,
    pub is_numbered: bool,
}

/// A word in a line: its id, and in the top bits what stands around it.
#[derive(Clone, Copy)]
pub struct Mention(u32);

impl Mention {
    const MEMBER: u32 = 1 << 31;
    const CALLED: u32 = 1 << 30;
    const NAME: u32 = 1 << 29;

    fn new(id: Id, is_name: bool, text: &[u8], span: Range<usize>) -> Self {
        let member = if text[..span.start].ends_with(b".") { Self::MEMBER } else { 0 };
        let called = if text.get(span.end) == Some(&b'(') { Self::CALLED } else { 0 };
        Self(id | member | called | if is_name { Self::NAME } else { 0 })
    }

    pub fn id(self) -> Id {
        self.0 & (Self::NAME - 1)
    }

    pub fn is_name(self) -> bool {
        self.0 & Self::NAME != 0
    }

    pub fn is_member(self) -> bool {
        self.0 & Self::MEMBER != 0
    }

    pub fn is_called(self) -> bool {
        self.0 & Self::CALLED != 0
    }
}

#[derive(Default)]
pub struct Outline {
    pub text: Vec<u8>,
    pub lines: Vec<Line>,
    mentions: Vec<Mention>,
}

impl Outline {
    /// Reads result `number`, and notes in the lexicon that all of it is shown.
    pub fn new(text: Vec<u8>, number: u32, lexicon: &mut Lexicon) -> Self {
        let mut outline = Self::default();
        outline.mentions.reserve(text.len() / 12);
        lexicon.reserve(text.len());
        let mut nesting = Nesting::default();
        for line in lines(&text) {
            let first = outline.lines.len();
            let mut rest = line;
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(piece_length(rest));
                let index = outline.lines.len();
                let mut parts = syntax::split(piece);
                let (role, parent) = if index == first {
                    let role = syntax::role(&parts);
                    (role, nesting.place(index, role, &parts))
                } else {
                    parts = syntax::Parts { number: None, indent: 0, body: piece.trim_ascii() };
                    (Role::Other, Some(first))
                };
                let distance = parent.map_or(0, |parent| index - parent);
                outline.push(piece.len(), &parts, role, distance, number, lexicon);
            }
        }
        outline.text = text;
        outline
    }

    fn push(
        &mut self,
        length: usize,
        parts: &syntax::Parts<'_>,
        role: Role,
        parent_distance: usize,
        number: u32,
        lexicon: &mut Lexicon,
    ) {
        let body = parts.body;
        let measures = words::scan(body, |span| {
            let id = lexicon.word(&body[span.clone()]);
            lexicon.see(id, number);
            self.mentions.push(Mention::new(id, lexicon[id].shape != 0, body, span));
        });
        let id = lexicon.line(body);
        if id != NOTHING {
            lexicon.see(id, number);
        }
        let gutter_tokens = parts.number.map_or(0, |number| 2 + usize::from(number > 999));
        let margin_tokens = gutter_tokens + usize::from(parts.indent > 1) + 1;
        let share = |bytes: usize| (16 * bytes as u32 / body.len().max(1) as u32) as u8;
        self.lines.push(Line {
            end: (self.start(self.lines.len()) + length) as u32,
            words_end: self.mentions.len() as u32,
            id,
            parent_distance: parent_distance as u32,
            tokens: (measures.quarter_tokens / 4 + margin_tokens) as u16,
            body_length: body.len().min(255) as u8,
            indent: parts.indent.min(255) as u8,
            letter_share: share(measures.letters),
            numeric_share: share(measures.numeric),
            role,
            is_numbered: parts.number.is_some(),
        });
    }

    /// The offset of a line in the text. One past the last line is the text's end.
    pub fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.lines[before].end as usize)
    }

    pub fn text_of(&self, lines: Range<usize>) -> &[u8] {
        &self.text[self.start(lines.start)..self.start(lines.end)]
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.end as usize <= offset)
    }

    pub fn body(&self, index: usize) -> &[u8] {
        syntax::split(self.text_of(index..index + 1)).body
    }

    pub fn mentions(&self, index: usize) -> &[Mention] {
        let start = index.checked_sub(1).map_or(0, |before| self.lines[before].words_end);
        &self.mentions[start as usize..self.lines[index].words_end as usize]
    }

    pub fn names(&self, index: usize) -> impl Iterator<Item = Id> {
        self.mentions(index).iter().filter(|word| word.is_name()).map(|word| word.id())
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        let distance = self.lines[index].parent_distance as usize;
        (distance > 0).then(|| index - distance)
    }

    /// Adds `change` to how often each name and line is shown, for the lines that `kept` selects.
    pub fn count_shown(&self, kept: &[bool], change: i32, lexicon: &mut Lexicon) {
        for (index, line) in self.lines.iter().enumerate().filter(|&(index, _)| kept[index]) {
            for id in self.names(index).chain([line.id]) {
                lexicon[id].shown = lexicon[id].shown.wrapping_add_signed(change);
            }
        }
    }
}

/// The lines that are open above the current one.
#[derive(Default)]
struct Nesting {
    /// A heading, and whether only numbered lines belong to it.
    heading: Option<(usize, bool)>,
    /// Each block's first line and indentation.
    blocks: Vec<(usize, usize)>,
    last_number: Option<u32>,
}

impl Nesting {
    fn place(&mut self, index: usize, role: Role, parts: &syntax::Parts<'_>) -> Option<usize> {
        let follows = parts.number == self.last_number.map(|number| number + 1);
        self.last_number = parts.number;
        if !follows || role == Role::Heading || parts.body.starts_with(b"@@") {
            self.blocks.clear(); // lines were skipped, so what encloses this one is unknown
        }
        if role == Role::Heading {
            self.heading = Some((index, parts.body.ends_with(b":")));
            return None;
        }
        if parts.number.is_none() && parts.body != b"--" {
            self.heading.take_if(|&mut (_, numbered_only)| numbered_only);
        }
        if role == Role::Blank {
            return None;
        }
        if !matches!(parts.body, [b'{'] | [b')' | b'#', ..]) || self.blocks.is_empty() {
            while self.blocks.pop_if(|&mut (_, indent)| indent >= parts.indent).is_some() {}
        }
        let parent =
            self.blocks.last().map(|block| block.0).or(self.heading.map(|heading| heading.0));
        if matches!(role, Role::Definition | Role::Data) && parts.body != b"{" {
            self.blocks.push((index, parts.indent));
        }
        parent
    }
}

/// Where to cut a line: after a record if possible, then a sentence, a field, a word.
fn piece_length(line: &[u8]) -> usize {
    if line.len() <= LONGEST_ROW + PIECE / 3 {
        return line.len();
    }
    let quality = |end: usize| match &line[end - 3..=end] {
        [_, b'}' | b']', b',', _] => 5,
        [_, b'.' | b'!' | b'?', b' ', _] | [_, b'\\', b'n', _] | [0xe3, 0x80, 0x82, _] => 4,
        [_, _, b',', b'"'] | [_, b',', b' ', b'"'] => 3,
        [_, _, b' ' | b',' | b';' | b'>', _] => 2,
        [.., next] => u8::from(starts_code_point(*next)),
        [] => 0,
    };
    (PIECE / 3..PIECE).max_by_key(|&end| quality(end)).unwrap_or(PIECE)
}
