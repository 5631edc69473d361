//! What the conversation has done so far with each word, line and file name.

use std::ops::{Index, IndexMut, Range};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::words::{self, Shape};

/// Indexes a [`Trace`].
pub type Id = u32;
/// Stands for any line too short to tell from others, and for a missing part of a name.
pub const NOTHING: Id = 0;
/// Room for a short run, which is quicker than growing by steps.
const USUAL_ENTRIES: usize = 3000;
const SHORTEST_LINE: usize = 16;

/// Turns, results and the user's messages count from 1, so 0 means never.
#[derive(Clone, Copy, Default)]
pub struct Trace {
    /// The last turn in which the agent wrote it, or for a file, changed it.
    pub said_turn: u32,
    /// The last result that held it, and its place among that result's facts.
    pub last_result: u32,
    pub place: u32,
    /// The longest words within a name.
    pub parts: [Id; 2],
    /// The last of the user's messages that asked about it.
    pub asked_in: u32,
    /// For a fact: how many results show it now.
    pub shown: u32,
    /// In how many results it came.
    pub results: u8,
    /// In how many turns the agent wrote it.
    pub said_turns: u8,
    pub from_user: bool,
    pub shape: Shape,
    /// It stands in most results of most runs, and so says nothing of any.
    pub is_common: bool,
}

impl Trace {
    /// Whether it stands in a message that is never cut.
    pub fn is_said(&self) -> bool {
        self.said_turn > 0 || self.from_user
    }

    /// Notes that it stands in result `number`, and tells whether that is news.
    #[inline(always)]
    pub fn see(&mut self, number: u32) -> bool {
        let is_first = self.last_result != number;
        self.results = self.results.saturating_add(is_first.into());
        self.last_result = number;
        is_first
    }

    pub fn say(&mut self, turn: u32) {
        self.said_turns = self.said_turns.saturating_add(u8::from(self.said_turn != turn));
        self.said_turn = turn;
    }
}

#[derive(Clone)]
pub struct Lexicon {
    ids: FxHashMap<u64, Id>,
    traces: Vec<Trace>,
    /// Room for the spans of a text's words, kept to spare the allocation.
    pub spans: Vec<Range<u32>>,
}

impl Default for Lexicon {
    fn default() -> Self {
        static FRESH: LazyLock<Lexicon> = LazyLock::new(|| {
            let (ids, traces) = (FxHashMap::default(), vec![Trace::default()]);
            let mut lexicon = Lexicon { ids, traces, spans: Vec::new() };
            for word in include_str!("common_words.txt").split_whitespace() {
                let id = lexicon.whole_word(word.as_bytes());
                lexicon[id].is_common = true;
            }
            lexicon
        });
        let mut lexicon = FRESH.clone();
        lexicon.ids.reserve(USUAL_ENTRIES);
        lexicon.traces.reserve(USUAL_ENTRIES);
        lexicon
    }
}

impl Lexicon {
    #[inline(always)]
    pub fn word(&mut self, text: &[u8], span: Range<usize>) -> Id {
        let hash = words::hash(text, span.clone());
        self.ids.get(&hash).copied().unwrap_or_else(|| self.add_word(hash, &text[span]))
    }

    pub fn whole_word(&mut self, word: &[u8]) -> Id {
        self.word(word, 0..word.len())
    }

    /// `body` is a line without its number, indentation and ending.
    #[inline(always)]
    pub fn line(&mut self, body: &[u8]) -> Id {
        if body.len() < SHORTEST_LINE { NOTHING } else { self.intern(xxh3_64(body)) }
    }

    /// Stands for mentions of a file's name.
    pub fn file(&mut self, name: &[u8]) -> Id {
        self.intern(xxh3_64_with_seed(name, 1))
    }

    /// Stands for changes to a file.
    pub fn change(&mut self, name: &[u8]) -> Id {
        self.intern(xxh3_64_with_seed(name, 2))
    }

    #[inline(always)]
    fn intern(&mut self, hash: u64) -> Id {
        *self.ids.entry(hash).or_insert_with(|| {
            self.traces.push(Trace::default());
            self.traces.len() as Id - 1
        })
    }

    #[inline(never)]
    fn add_word(&mut self, hash: u64, word: &[u8]) -> Id {
        let (id, shape) = (self.intern(hash), Shape::of(word));
        self[id].shape = shape;
        if !shape.is_identifier() {
            return id;
        }
        let mut longest: [&[u8]; 2] = [&[]; 2];
        for part in words::parts(word) {
            if part.len() > longest[0].len() {
                longest = [part, longest[0]];
            } else if part.len() > longest[1].len() {
                longest[1] = part;
            }
        }
        self[id].parts = longest.map(|part| match part {
            [] => NOTHING,
            [_, b'A'..=b'Z', ..] => self.whole_word(&part.to_ascii_lowercase()),
            _ => self.whole_word(part),
        });
        id
    }
}

impl Index<Id> for Lexicon {
    type Output = Trace;

    fn index(&self, id: Id) -> &Trace {
        &self.traces[id as usize]
    }
}

impl IndexMut<Id> for Lexicon {
    fn index_mut(&mut self, id: Id) -> &mut Trace {
        &mut self.traces[id as usize]
    }
}
