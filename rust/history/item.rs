//! What the planner knows of a message: its size, its hashes and its place in the run.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Role;

/// How many model calls and tool results there have been.
#[derive(Clone, Copy, Default)]
pub struct Now {
    pub calls: usize,
    pub results: usize,
}

pub struct Item {
    pub role: Role,
    /// The counts just after it arrived.
    pub born: Now,
    /// A hash of the original, by which records name it.
    pub key: u64,
    /// A hash of its present form, and of all the present forms up to and including it.
    pub hash: u64,
    pub prefix: u64,
    pub original_tokens: f64,
    pub tokens: f64,
    pub thinking: f64,
    /// How far it has been edited, and the stage that was last sized, with that size.
    pub stage: u8,
    pub estimate: (u8, f64),
    pub editable: bool,
    /// Whether it can carry a cache breakpoint.
    pub markable: bool,
    /// The last call that wrote or used a cache entry which ends here, and the one before.
    pub cached_at: Option<usize>,
    pub cached_before: Option<usize>,
}

/// An edit that is due.
#[derive(Clone, Copy)]
pub struct Due {
    pub index: usize,
    pub stage: u8,
    pub tokens_saved: f64,
}

pub fn mix(seed: u64, value: u64) -> u64 {
    xxh3_64_with_seed(&value.to_le_bytes(), seed)
}

impl Item {
    pub fn extend(&self, prefix: u64) -> u64 {
        if self.role == Role::Hint { prefix } else { mix(prefix, self.hash) }
    }
}

pub fn rehash(items: &mut [Item], first: usize) {
    let mut prefix = first.checked_sub(1).map_or(0, |before| items[before].prefix);
    for item in &mut items[first..] {
        prefix = item.extend(prefix);
        item.prefix = prefix;
    }
}
