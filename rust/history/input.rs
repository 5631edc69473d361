//! What a [`History`](super::History) is given.

use rustc_hash::FxHashSet;

use crate::text::Text;
use crate::text::truncate::Limits;

/// A text that someone else owns.
pub trait Source {
    fn text(&self) -> Text<'_>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Reply,
    Result,
    /// Hints are rendered from records, so nothing that is decided here may depend on them.
    Hint,
}

pub struct ToolCall {
    pub id: u64,
    pub tool: String,
    /// Each string or number in the arguments, under its nearest key.
    pub args: Vec<(String, Vec<u8>)>,
}

pub struct Message<S> {
    pub role: Role,
    pub texts: Vec<S>,
    pub calls: Vec<ToolCall>,
    /// The call that a result answers, and its tool where the result itself says.
    pub call_id: u64,
    pub tool: String,
    pub is_error: bool,
    pub thinking_chars: usize,
    /// A further item of the same model call.
    pub continues: bool,
    pub record: Option<Record>,
}

impl<S> Message<S> {
    pub fn starts_call(&self) -> bool {
        self.role == Role::Reply && !self.continues
    }
}

/// In [`Record::edits`]: every edit that was due.
pub const ALL_EDITS: u64 = 0;

/// What a reply remembers of its request. Messages are named by a hash of their content.
#[derive(Clone, Copy, Default)]
pub struct Record {
    /// The tools, the system prompt, the first message and the first reply.
    pub head: u64,
    /// Every message, as it was sent.
    pub prefix: u64,
    /// The last reply whose thinking was sent.
    pub after: Option<u64>,
    /// The due edits went out from this message on.
    pub edits: Option<u64>,
    /// The provider refused the thinking, and the request went again without any.
    pub recovered: bool,
}

/// The tools and the system prompt of the current call.
#[derive(Clone, Copy)]
pub struct Head {
    pub hash: u64,
    pub tokens: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    None,
    /// The longest unchanged prefix is read.
    Prefix,
    /// Entries exist only at breakpoints, and none is ours to place.
    NoBreakpoint,
    OneBreakpoint,
    AllBreakpoints,
    /// The provider holds the history, and old messages are not sent at all.
    Remote,
}

/// What an edit does to the thinking after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thinking {
    Free,
    /// The provider drops it by itself.
    Fragile,
    /// The provider refuses it, so it must be left out.
    Bound,
    /// Something that we cannot see edits every request, so none can be sent.
    Refused,
}

#[derive(Clone, Copy)]
pub struct Terms {
    pub cache: Cache,
    /// The prices of a cached token, as multiples of an ordinary one.
    pub read: f64,
    pub write: f64,
    /// For how many calls an entry that nothing uses can be relied on.
    pub life: usize,
    pub thinking: Thinking,
    pub window: f64,
}

impl Terms {
    pub fn loses_thinking(self) -> bool {
        matches!(self.thinking, Thinking::Bound | Thinking::Fragile)
    }

    pub fn batches(self) -> bool {
        self.cache != Cache::None || self.loses_thinking()
    }
}

#[derive(Clone, Copy)]
pub enum Strategy {
    Off,
    HeadTail,
    Digest { strength: f64 },
}

#[derive(Clone, Copy)]
pub struct Tiers {
    /// The ages at which the mid and the old tier start, and their keep ratios.
    pub ages: [usize; 2],
    pub ratios: [f64; 2],
    pub min_words: usize,
    /// Whether a classifier grades the words. If not, the built-in scorer works alone.
    pub graded: bool,
}

#[derive(Clone)]
pub struct Options {
    pub strategy: Strategy,
    pub limits: Limits,
    pub max_result_chars: usize,
    pub keep_recent: usize,
    pub excluded: FxHashSet<String>,
    /// A tool whose results are sent whole the first time, whatever their size.
    pub recall_tool: Option<String>,
    pub tiers: Option<Tiers>,
}
