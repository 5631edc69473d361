//! What the conversation has done so far with each word, line and file name.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{syntax, words};
use crate::tools::bytes::lines;
use crate::tools::paths::file_names;

/// Indexes a [`Trace`].
pub type Id = u32;
/// Stands for any line too short to tell from others, and for a missing part of a name.
pub const NOTHING: Id = 0;
const SHORTEST_LINE: usize = 16;

/// Turns count from 1, so 0 means never.
#[derive(Clone, Copy, Default)]
pub struct Trace {
    /// The last turn in which the agent wrote it.
    pub said_turn: u32,
    /// The last result that held it, counting from 1.
    pub last_result: u32,
    /// For a name or a line: how many times it stands in the results as they are now shown.
    pub shown: u32,
    /// The longest words within a name.
    pub parts: [Id; 2],
    /// In how many results it came.
    pub results: u8,
    /// In how many turns the agent wrote it.
    pub said_turns: u8,
    pub from_user: bool,
    /// For a file name: whether a call changed the file.
    pub edited: bool,
    /// See [`words::name_shape`].
    pub shape: u8,
    pub length: u8,
}

impl Trace {
    /// Whether it stands in a message that is never cut.
    pub fn is_said(&self) -> bool {
        self.said_turn > 0 || self.from_user
    }
}

#[derive(Clone, Copy)]
pub enum Speaker {
    User,
    Agent { turn: u32 },
}

pub struct Lexicon {
    ids: FxHashMap<u64, Id>,
    traces: Vec<Trace>,
}

impl Default for Lexicon {
    fn default() -> Self {
        Self { ids: FxHashMap::default(), traces: vec![Trace::default()] }
    }
}

impl Lexicon {
    #[inline(always)]
    pub fn word(&mut self, word: &[u8]) -> Id {
        let (id, is_new) = self.intern(xxh3_64(word));
        if is_new {
            self.describe(id, word);
        }
        id
    }

    /// `body` is a line without its number, indentation and ending.
    pub fn line(&mut self, body: &[u8]) -> Id {
        // The hash is inverted so that a line of one word is not that word.
        if body.len() < SHORTEST_LINE { NOTHING } else { self.intern(!xxh3_64(body)).0 }
    }

    /// Makes room for a text of this many bytes, which is quicker than growing by steps.
    pub fn reserve(&mut self, bytes: usize) {
        const BYTES_PER_NEW_ENTRY: usize = 48;
        const MOST: usize = 1 << 14;
        self.ids.reserve((bytes / BYTES_PER_NEW_ENTRY).min(MOST));
    }

    pub fn file(&mut self, name: &[u8]) -> Id {
        self.intern(xxh3_64(name)).0
    }

    /// Notes a text that is not a result. `heard` gets each of its words.
    pub fn hear(&mut self, text: &[u8], speaker: Speaker, mut heard: impl FnMut(Id)) {
        for line in lines(text) {
            let id = self.line(syntax::without_diff_sign(line).trim_ascii());
            self.mark(id, speaker);
        }
        words::scan(text, |span| {
            let id = self.word(&text[span]);
            self.mark(id, speaker);
            for part in self[id].parts {
                self.mark(part, speaker);
            }
            heard(id);
        });
        for name in file_names(text) {
            let id = self.file(name);
            self.mark(id, speaker);
        }
    }

    /// Notes that result `number` shows `id` once more.
    #[inline(always)]
    pub fn see(&mut self, id: Id, number: u32) {
        let trace = &mut self[id];
        trace.results = trace.results.saturating_add(u8::from(trace.last_result != number));
        trace.last_result = number;
        trace.shown = trace.shown.wrapping_add(1);
    }

    fn mark(&mut self, id: Id, speaker: Speaker) {
        let trace = &mut self[id];
        match speaker {
            _ if id == NOTHING => {}
            Speaker::User => trace.from_user = true,
            Speaker::Agent { turn } => {
                trace.said_turns =
                    trace.said_turns.saturating_add(u8::from(trace.said_turn != turn));
                trace.said_turn = turn;
            }
        }
    }

    #[inline(always)]
    fn intern(&mut self, hash: u64) -> (Id, bool) {
        self.ids.get(&hash).copied().map_or_else(|| (self.add(hash), true), |id| (id, false))
    }

    #[inline(never)]
    fn add(&mut self, hash: u64) -> Id {
        let id = self.traces.len() as Id;
        self.traces.push(Trace::default());
        self.ids.insert(hash, id);
        id
    }

    #[inline(never)]
    fn describe(&mut self, id: Id, word: &[u8]) {
        let shape = words::name_shape(word);
        self[id].shape = shape;
        self[id].length = word.len().min(255) as u8;
        if shape == 0 {
            return;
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
            _ if part.iter().all(u8::is_ascii_lowercase) => self.word(part),
            _ => self.word(&part.to_ascii_lowercase()),
        });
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
