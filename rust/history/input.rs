//! What a [`History`](super::History) is given.

use std::fmt;
use std::str::FromStr;

use crate::text::truncate::Limits;
use crate::text::{Text, tokens};

/// A text that someone else owns. A clone shares it.
pub trait Source: Clone {
    fn text(&self) -> Text<'_>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    System,
    #[default]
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
    /// A further item of the same model call, or a summary within a user turn.
    pub continues: bool,
    /// It is never shortened or folded.
    pub is_kept: bool,
    /// Of all that is neither text, a call, thinking nor an image that may be left out.
    pub other_tokens: f64,
    pub reply: Reply,
    pub result: ToolResult,
}

/// What only a reply has.
#[derive(Default)]
pub struct Reply {
    pub calls: Vec<ToolCall>,
    pub thinking: f64,
    pub record: Option<Record>,
    pub usage: Option<Usage>,
}

/// What only a result has.
#[derive(Default)]
pub struct ToolResult {
    pub call_id: u64,
    /// Which of its reply's calls it answers.
    pub call: Option<usize>,
    pub is_error: bool,
    /// The provider ran the tool within a reply, so the model has seen the result already.
    pub is_inline: bool,
    /// It goes to the model's own program, and is not billed.
    pub is_for_code: bool,
    /// It is the recall tool's, and so is sent whole the first time.
    pub is_recalled: bool,
    pub images: usize,
    pub image_tokens: f64,
    /// Empty if there is no recall tool.
    pub recall_id: String,
}

impl<S> Message<S> {
    pub fn starts_call(&self) -> bool {
        self.role == Role::Reply && !self.continues
    }
}

/// What the provider reported of a request, in its own tokens.
#[derive(Clone, Copy)]
pub struct Usage {
    pub input: f64,
    pub cache_read: f64,
}

/// In [`Record::edits`]: every edit that was due.
pub const ALL_EDITS: u64 = 0;

/// What a reply remembers of its request. Messages are named by a hash of their content.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The preamble, the first message and the first reply.
    pub preamble: u64,
    /// Every message, as it was sent.
    pub prefix: u64,
    /// The last reply whose thinking was sent.
    pub after: Option<u64>,
    /// The due edits went out from this message on.
    pub edits: Option<u64>,
    pub pace: Option<Pace>,
    /// What was done after those edits to make the request fit.
    pub relief: Vec<Relief>,
    /// When the call was made, in seconds.
    pub at: Option<u64>,
    /// The provider refused the thinking, and the request went again without any.
    pub recovered: bool,
}

/// How edits go out at a call. The rarer the chance to edit, the harder a digest is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    AtOnce,
    Batched,
    /// In batches that cost thinking too.
    Rare,
    /// After a pause, when all that is kept is written to the cache anew.
    Paused,
}

impl Pace {
    pub const ALL: [Self; 4] = [Self::AtOnce, Self::Batched, Self::Rare, Self::Paused];

    /// As a record has it.
    pub fn name(self) -> &'static str {
        ["at once", "batched", "rare", "paused"][self as usize]
    }

    pub fn firmness(self) -> f32 {
        [1.0, 1.0, 1.7, 2.5][self as usize]
    }
}

/// One step that makes a request smaller, whatever it costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relief {
    /// Every edit that is due, and old images.
    Due,
    /// Harder digests.
    Harder,
    /// The same for the latest results that the model has seen.
    Recent,
    /// All steps go but the last `keeps`. Replies that call no tool go only with `answers`.
    Fold { keeps: usize, answers: bool, note_tokens: usize },
    /// Each text that the model has yet to see is cut to this many characters.
    Cut(usize),
    /// Each result that the model has yet to see keeps this many of its texts.
    Parts(usize),
}

impl fmt::Display for Relief {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Due => write!(out, "due"),
            Self::Harder => write!(out, "harder"),
            Self::Recent => write!(out, "recent"),
            Self::Fold { keeps, answers, note_tokens } => {
                write!(out, "fold{} {keeps} {note_tokens}", if answers { "-all" } else { "" })
            }
            Self::Cut(chars) => write!(out, "cut {chars}"),
            Self::Parts(keeps) => write!(out, "parts {keeps}"),
        }
    }
}

impl FromStr for Relief {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let number = |word: &str| word.parse::<u32>().map(|value| value as usize).map_err(drop);
        Ok(match text.split(' ').collect::<Vec<_>>()[..] {
            ["due"] => Self::Due,
            ["harder"] => Self::Harder,
            ["recent"] => Self::Recent,
            [kind @ ("fold" | "fold-all"), keeps, note] => Self::Fold {
                keeps: number(keeps)?,
                answers: kind == "fold-all",
                note_tokens: number(note)?,
            },
            ["cut", chars] => Self::Cut(number(chars)?),
            ["parts", keeps] => Self::Parts(number(keeps)?),
            _ => return Err(()),
        })
    }
}

/// What is known of the call to be planned, beside its messages.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Moment {
    /// A hash of the system prompt and the tools.
    pub preamble: u64,
    /// In seconds.
    pub at: Option<u64>,
    /// The provider has refused this call as too long, at this size. 0 if it gave none.
    pub refused_at: Option<f64>,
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
    /// The same, and no refusal would reach us. So only what a record vouches for is sent.
    Strict,
    /// The provider may refuse it or may need it, so nothing is edited once there is any.
    Unknown,
    /// Something that we cannot see edits every request, so none can be sent.
    Refused,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Estimate,
    /// o200k, which is slower and needs its vocabulary in memory.
    Exact,
}

impl Counter {
    pub fn tokens(self, text: Text<'_>) -> f64 {
        // A text this long fits no window, so its exact count would only take time.
        const LONGEST_COUNTED: usize = 4 << 20;
        match self {
            Self::Exact if text.len() <= LONGEST_COUNTED => tokens::count(text) as f64,
            _ => text.estimated_tokens(),
        }
    }
}

/// What edits cost and what a request may hold. Under other terms a history is read afresh.
#[derive(Clone, Copy)]
pub struct Terms {
    pub cache: Cache,
    /// The prices of a cached token, as multiples of an ordinary one.
    pub read: f64,
    pub write: f64,
    /// For how many seconds an entry that nothing uses is kept.
    pub life: f64,
    pub thinking: Thinking,
    pub preamble_tokens: f64,
    /// The most that a request may hold, and the size above which it costs more.
    pub window: f64,
    pub price_tier: f64,
    pub counter: Counter,
    /// The provider's tokens for one of ours, until its usage has shown that.
    pub token_ratio: f64,
}

impl Terms {
    pub fn loses_thinking(self) -> bool {
        !matches!(self.thinking, Thinking::Free | Thinking::Refused)
    }

    /// Whether thinking that an edit voids is ours to leave out.
    pub fn drops_thinking(self) -> bool {
        !matches!(self.thinking, Thinking::Free | Thinking::Fragile)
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

#[derive(Clone, Copy)]
pub struct Options {
    pub strategy: Strategy,
    pub limits: Limits,
    pub max_result_chars: usize,
    pub keep_recent: usize,
    pub tiers: Option<Tiers>,
}
