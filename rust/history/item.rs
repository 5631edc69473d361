//! What the planner knows of a message: its size, its hashes and its place in the run.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Role;

/// How many model calls, tool results and images in results there have been.
#[derive(Clone, Copy, Default)]
pub struct Now {
    pub calls: usize,
    pub results: usize,
    pub images: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Hold {
    #[default]
    Free,
    /// The agent must obey it, until a newer copy comes.
    Obeyed,
    Kept,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Thought {
    #[default]
    None,
    Valid,
    /// Valid if its request was the one that we derive, which no record confirms.
    Unvouched,
    Void,
}

/// A message that is in the request. Folded ones are not.
#[derive(Default)]
pub struct Item {
    /// Its number among all the messages. The note of a fold has none.
    pub entry: Option<usize>,
    pub role: Role,
    pub starts_step: bool,
    pub starts_turn: bool,
    /// It is part of the reply before it.
    pub is_inline: bool,
    /// The counts just after it arrived, or was last pointed to.
    pub born: Now,
    /// A hash of the original, by which records name it.
    pub key: u64,
    /// A hash of its present form, and of all the present forms up to and including it.
    pub hash: u64,
    pub prefix: u64,
    pub tokens: f64,
    pub thinking: f64,
    pub thought: Thought,
    /// The part of `tokens` that is images which may be left out.
    pub image_tokens: f64,
    pub hold: Hold,
    /// How far it has been edited, and the stage that was last sized, with what that would save.
    pub stage: u8,
    pub estimate: (u8, f64),
    pub can_shrink: bool,
    /// Whether it can carry a cache breakpoint.
    pub markable: bool,
    /// When a cache entry that ends here was last written or used, and the time before.
    pub cached_at: Option<f64>,
    pub cached_before: Option<f64>,
}

/// An edit that is due.
#[derive(Clone, Copy)]
pub struct Due {
    pub index: usize,
    pub stage: u8,
    pub drops_images: bool,
    pub tokens_saved: f64,
}

pub fn mix(seed: u64, value: u64) -> u64 {
    xxh3_64_with_seed(&value.to_le_bytes(), seed)
}

impl Item {
    pub fn extend(&self, prefix: u64) -> u64 {
        if self.role == Role::Hint { prefix } else { mix(prefix, self.hash) }
    }

    pub fn is_unseen(&self, now: Now) -> bool {
        self.role == Role::Result && self.born.calls == now.calls
    }

    pub fn has_valid_thinking(&self) -> bool {
        matches!(self.thought, Thought::Valid | Thought::Unvouched)
    }

    /// With its thinking, if that is sent.
    pub fn size(&self, drops_thinking: bool) -> f64 {
        self.tokens + if drops_thinking && !self.has_valid_thinking() { 0.0 } else { self.thinking }
    }
}

pub fn rehash(items: &mut [Item], first: usize) {
    let mut prefix = first.checked_sub(1).map_or(0, |before| items[before].prefix);
    for item in &mut items[first..] {
        prefix = item.extend(prefix);
        item.prefix = prefix;
    }
}

/// The first item that an edit of item `index` changes the meaning of.
pub fn first_touched(items: &[Item], index: usize) -> usize {
    if !items.get(index).is_some_and(|item| item.is_inline) {
        return index;
    }
    items[..index].iter().rposition(|item| item.role == Role::Reply).unwrap_or(index)
}

/// The last item before `index` that passes the test.
pub fn last_before(items: &[Item], index: usize, test: impl Fn(&Item) -> bool) -> Option<usize> {
    items[..index].iter().rposition(test)
}
