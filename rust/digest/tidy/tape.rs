//! A JSON document as a flat list of spans, so that every value keeps its spelling.
//!
//! serde_json would refuse surrogates, respell numbers and merge repeated keys.

use crate::tools::bytes::leading;

const DEEPEST: usize = 64;

#[derive(Clone, Copy)]
struct Node {
    start: u32,
    end: u32,
    /// The index after this node's last descendant.
    next: u32,
}

pub struct Tape<'a> {
    text: &'a [u8],
    nodes: Vec<Node>,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    tape: &'a Tape<'a>,
    index: usize,
}

impl<'a> Tape<'a> {
    /// `None` unless the whole text is one object or array.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let text = text.trim_ascii();
        u32::try_from(text.len()).ok()?;
        if !matches!(text, [b'{', .., b'}'] | [b'[', .., b']']) {
            return None;
        }
        let mut tape = Self { text, nodes: Vec::new() };
        (tape.value(0, 0)? == text.len()).then_some(tape)
    }

    pub fn root(&self) -> Value<'_> {
        Value { tape: self, index: 0 }
    }

    /// Reads the value that starts at `start`, and returns where it ends.
    #[inline(always)]
    fn value(&mut self, start: usize, depth: usize) -> Option<usize> {
        let end = match self.text.get(start)? {
            b'{' => return self.container(start, b'}', depth),
            b'[' => return self.container(start, b']', depth),
            b'"' => self.string_end(start + 1)?,
            _ => self.scalar_end(start)?,
        };
        let next = self.nodes.len() as u32 + 1;
        self.nodes.push(Node { start: start as u32, end: end as u32, next });
        Some(end)
    }

    fn container(&mut self, start: usize, closer: u8, depth: usize) -> Option<usize> {
        if depth == DEEPEST {
            return None;
        }
        let index = self.nodes.len();
        self.nodes.push(Node { start: start as u32, end: 0, next: 0 });
        let mut at = self.skip_space(start + 1);
        while self.text.get(at) != Some(&closer) {
            if self.nodes.len() > index + 1 {
                at = self.expect(b',', at)?;
            }
            if closer == b'}' {
                self.text.get(at).filter(|&&byte| byte == b'"')?;
                at = self.value(at, depth)?;
                at = self.expect(b':', self.skip_space(at))?;
            }
            at = self.value(at, depth + 1)?;
            at = self.skip_space(at);
        }
        let next = self.nodes.len() as u32;
        self.nodes[index] = Node { start: start as u32, end: at as u32 + 1, next };
        Some(at + 1)
    }

    fn skip_space(&self, at: usize) -> usize {
        at + leading(&self.text[at..], u8::is_ascii_whitespace)
    }

    fn expect(&self, byte: u8, at: usize) -> Option<usize> {
        (self.text.get(at) == Some(&byte)).then(|| self.skip_space(at + 1))
    }

    fn string_end(&self, mut at: usize) -> Option<usize> {
        loop {
            at += find_quote_or_escape(self.text.get(at..)?)?;
            if self.text[at] == b'"' {
                return Some(at + 1);
            }
            at += 2;
        }
    }

    fn scalar_end(&self, start: usize) -> Option<usize> {
        let rest = &self.text[start..];
        let length = match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                leading(rest, |byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
            }
            _ => return None,
        };
        Some(start + length)
    }
}

impl<'a> Value<'a> {
    /// As it was written.
    pub fn raw(self) -> &'a [u8] {
        let node = self.tape.nodes[self.index];
        &self.tape.text[node.start as usize..node.end as usize]
    }

    pub fn is_object(self) -> bool {
        self.raw()[0] == b'{'
    }

    /// A string's text between its quotes, still escaped.
    pub fn string(self) -> Option<&'a [u8]> {
        self.raw().strip_prefix(b"\"")?.strip_suffix(b"\"")
    }

    /// An array's items, or an object's keys and values in turn.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let Self { tape, index } = self;
        let (mut child, end) = (index + 1, tape.nodes[index].next as usize);
        std::iter::from_fn(move || {
            let index = child;
            child = tape.nodes[..end].get(index)?.next as usize;
            Some(Self { tape, index })
        })
    }

    /// An object's keys with their values.
    pub fn fields(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children();
        std::iter::from_fn(move || children.next().zip(children.next()))
    }
}

/// Eight bytes at a time. They stand too close together for a call to memchr to pay.
#[inline(always)]
pub fn find_quote_or_escape(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, tail) = text.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let matches = |byte: u8| {
            let difference = u64::from_le_bytes(word) ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = matches(b'"') | matches(b'\\');
        if found != 0 {
            return Some(8 * index + found.trailing_zeros() as usize / 8);
        }
    }
    let at = tail.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
    Some(8 * words.len() + at)
}
